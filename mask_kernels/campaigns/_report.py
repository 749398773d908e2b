"""From a t-test's samples to the instructions behind them."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._emulation import Component, Hidden, Instruction, Leak, code_of, source_map
from .._results import Result, counted
from ..assessment import TTestResult
from ..assessment.moments import Reals
from ..images import TARGETS
from ._plan import Plan

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_CONTROL_FLOW = "control flow"
_N_NAMED_IN_TEXT = 10
# A register that has not been written for so long is not worth a longer search.
_MOST_LOOKED_BACK = 2000


class LeakReport(Result):
    """Each instruction of a window beside the largest |t| of its cycles, over all its executions.

    One that passes `threshold` has the `component` that leaks most, and its `cause`: the earlier
    instruction whose value it replaces in a register, an operand latch or the bus.
    """

    def __init__(
        self,
        plan: Plan,
        test: TTestResult,
        components: Reals,
        changing: Mapping[Hidden, NDArray[np.bool_]],
        branches: Collection[int],
    ) -> None:
        import pandas as pd

        image, path, self._model = plan.experiment.setting.image, plan.path, plan.experiment.model
        self.threshold = test.corrected_threshold
        self.warnings = tuple(dict.fromkeys([*test.blind_spots, *test.warnings]))
        self._test, self._components, self._changing = test, components, changing
        self._places, code = source_map(image), code_of(TARGETS[image.target], image.flash)
        starts = np.append(True, path[1:] != path[:-1])
        self._executed = [code.at(address) for address in path[starts].tolist()]
        cycles = pd.DataFrame(
            {"address": path, "t": np.abs(test.t), "turn": starts.cumsum() - 1, "leaks": False}
        ).rename_axis("cycle")
        cycles.loc[test.leaking_samples, "leaks"] = True
        self._first_cycles = np.append(np.flatnonzero(starts), len(path))
        turns = cycles.loc[cycles.groupby("turn")["t"].idxmax()].reset_index()
        by_address = turns.assign(leaks=cycles.groupby("turn")["leaks"].any()).groupby(
            "address", sort=False
        )
        peaks = turns.loc[by_address["t"].idxmax()].assign(
            n_executions=by_address.size().to_numpy(),
            n_leaking=by_address["leaks"].sum().to_numpy(),
        )
        self._table = pd.DataFrame([self._row(peak, branches) for peak in peaks.itertuples()])

    def _row(self, peak: Any, branches: Collection[int]) -> dict[str, Any]:
        instruction, strengths = self._executed[peak.turn], self._components[peak.cycle]
        component = cause = ""
        if peak.n_leaking:
            strongest = self._model.components[int(strengths.argmax())]
            component, cause = strongest.name, self._causes(strongest, peak.turn, peak.cycle)
        if peak.address in branches:
            component, cause = _CONTROL_FLOW, "where it goes depends on the data or the masks"
        row = {
            "address": peak.address,
            **self._places.place(peak.address)._asdict(),
            "instruction": instruction.text,
            "t": peak.t,
            "component": component,
            "cause": cause,
            "cycle": peak.cycle,
            "n_executions": peak.n_executions,
            "n_leaking": peak.n_leaking,
        }
        # A component may well be called "address".
        columns = (f"{name}_t" if name in row else name for name in self._model.names)
        return row | dict(zip(columns, strengths, strict=True))

    def _last(self, turn: int, matches: Callable[[Instruction], bool]) -> str:
        earlier = reversed(self._executed[max(0, turn - _MOST_LOOKED_BACK) : turn])
        if (found := next(filter(matches, earlier), None)) is None:
            return "earlier code"
        return f"`{found.text}` (line {self._places.place(found.address).line})"

    def _causes(self, component: Component, turn: int, cycle: int) -> str:
        instruction, (first, end) = self._executed[turn], self._first_cycles[turn : turn + 2]
        leaks, n_cycles = [*component.leaks(instruction)], min(end - first, instruction.cycles)
        now = [at for at, leak in enumerate(leaks) if first + leak.cycle % n_cycles == cycle]
        still = [hidden for hidden, changes in self._changing.items() if not changes[cycle]]
        changing = [at for at in now if leaks[at].against not in still]
        causes = (self._cause(component, turn, leaks[at], leaks[:at]) for at in changing or now)
        return "; or ".join(dict.fromkeys(causes))

    def _cause(self, component: Component, turn: int, leak: Leak, before: list[Leak]) -> str:
        register, against = leak.signal.register, leak.against
        if against is None:
            verb = "moves" if register in self._executed[turn].moved else "computes"
            return f"the value that it {verb} depends on the input"
        if not isinstance(against, Hidden):
            writer = self._last(turn, lambda other: against.register in other.changed)
            return f"r{against.register} still holds the result of {writer}"
        if own := [each for each in before if each.against == against]:
            return f"r{register} follows r{own[-1].signal.register}"
        earlier = self._last(
            turn, lambda other: any(each.against == against for each in component.leaks(other))
        )
        return against.cause.format(register=f"r{register}", earlier=earlier)

    @property
    def leaks(self) -> "pd.DataFrame":
        """The rows of `to_frame` that leak, the strongest first."""
        leaking = self._table[self._table["component"] != ""]
        return leaking.sort_values("t", ascending=False, kind="stable", ignore_index=True)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each instruction, in the order of first execution. `t` is a magnitude."""
        return self._table.copy()

    def chart(self) -> "alt.TopLevelMixin":
        """|t| against the cycles, coloured by the component that leaks."""
        from ..charts.leaks import report_chart

        return report_chart(
            self._headline, self._model.names, self._test.t, self._components, self.threshold
        )

    @property
    def _headline(self) -> str:
        counts = self.leaks["component"].value_counts()
        kinds = ", ".join(f"{name} {count}" for name, count in counts.items())
        is_plain = kinds or self._test.verdict == "no leakage detected"
        doubt = "" if is_plain else f", but the verdict is: {self._test.verdict}"
        return (
            f"{self._test.name.capitalize()}, {self._test.n_traces:,} traces: "
            f"{counts.sum() or 'none'} of {counted(len(self._table), 'instruction')} beyond "
            f"|t| = {self.threshold:.2f}{f' ({kinds})' if kinds else ''}{doubt}"
        )

    def _findings(self) -> list[str]:
        return [f"{self._headline}."] + [
            f"|t| = {leak.t:.1f}, {leak.component}: `{leak.instruction}` at {leak.file}, "
            f"line {leak.line}: {leak.cause}."
            for leak in self.leaks.head(_N_NAMED_IN_TEXT).itertuples()
        ]

    def _repr_html_(self) -> str:
        from ..charts.leaks import listing

        return listing(self._headline, self._model.names, self._table, self.warnings)
