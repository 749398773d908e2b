"""From a t-test's samples to the instructions behind them."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._emulation._chip import COMPONENTS
from .._emulation._decode import NONE, Instruction, code_of
from .._emulation._listing import source_map
from ..assessment._base import Result, counted
from ..assessment._moments import Reals
from ..assessment._ttest_result import TTestResult
from ..images import Image
from ..images._targets import TARGETS

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_CONTROL_FLOW = "control flow"
_N_NAMED_IN_TEXT = 10
# A register that has not been written for so long is not worth a longer search.
_MOST_LOOKED_BACK = 2000


def _registers_written(instruction: Instruction) -> set[int]:
    return {*instruction.written, *(instruction.moved if instruction.loads else ())}


class LeakReport(Result):
    """Each instruction of a window beside the largest |t| of its cycles, over all its executions.

    One that passes `threshold` has the `component` that leaks most, and its `cause`: the earlier
    instruction whose value it replaces in a register, an operand latch or the bus.
    """

    def __init__(
        self,
        image: Image,
        path: NDArray[np.uint32],
        test: TTestResult,
        components: Reals,
        changing_operands: NDArray[np.bool_],
        branches: Collection[int],
    ) -> None:
        import pandas as pd

        self.threshold, self.warnings = (
            test.corrected_threshold,
            (*dict.fromkeys([*test.blind_spots, *test.warnings]),),
        )
        self._test, self._components = test, components
        self._changing_operands = changing_operands
        self._places = source_map(image)
        known = code_of(TARGETS[image.target], image._flash).instructions
        starts = np.append(True, path[1:] != path[:-1])
        self._executed = [known[address] for address in path[starts].tolist()]
        cycles = pd.DataFrame(
            {"address": path, "t": np.abs(test.t), "turn": starts.cumsum() - 1, "leaks": False}
        ).rename_axis("cycle")
        cycles.loc[test.leaking_samples, "leaks"] = True
        self._first_cycles = np.flatnonzero(starts)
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
            component = COMPONENTS[int(strengths.argmax())]
            cause = self._cause(component, peak.turn, peak.cycle)
        if peak.address in branches:
            component, cause = _CONTROL_FLOW, "where it goes depends on the data or the masks"
        return {
            "address": peak.address,
            **self._places.place(peak.address)._asdict(),
            "instruction": instruction.text,
            "t": peak.t,
            "component": component,
            "cause": cause,
            "cycle": peak.cycle,
            "n_executions": peak.n_executions,
            "n_leaking": peak.n_leaking,
            **dict(zip(COMPONENTS, strengths, strict=True)),
        }

    def _last(self, turn: int, matches: Callable[[Instruction], bool]) -> str:
        earlier = reversed(self._executed[max(0, turn - _MOST_LOOKED_BACK) : turn])
        if (found := next(filter(matches, earlier), None)) is None:
            return "earlier code"
        return f"`{found.text}` (line {self._places.place(found.address).line})"

    def _cause(self, component: str, turn: int, cycle: int) -> str:
        instruction = self._executed[turn]
        # Of a transfer's registers, the first crosses the bus in its second cycle.
        position = max(cycle - int(self._first_cycles[turn]) - 1, 0)
        moved = instruction.moved[position : position + 1]
        if component == "value":
            return f"the value that it {'moves' if moved else 'computes'} depends on the input"
        if component == "bus" and position and moved:
            return f"r{moved[0]} follows r{instruction.moved[position - 1]}"
        if component == "bus":
            return f"its data follows that of {self._last(turn, lambda other: bool(other.moved))}"
        if component == "overwrite":
            registers = sorted({*moved} if instruction.loads else instruction.written)
            return "; ".join(self._overwritten(turn, register) for register in registers)
        latches = [k for k, register in enumerate(instruction.operands) if register != NONE]
        changing = [latch for latch in latches if self._changing_operands[cycle, latch]]
        return "; or ".join(self._latched(turn, latch) for latch in changing or latches)

    def _overwritten(self, turn: int, register: int) -> str:
        writer = self._last(turn, lambda other: register in _registers_written(other))
        return f"r{register} still holds the result of {writer}"

    def _latched(self, turn: int, latch: int) -> str:
        reader = self._last(turn, lambda other: other.operands[latch] != NONE)
        register = self._executed[turn].operands[latch]
        return f"r{register} follows the {('first', 'second')[latch]} operand of {reader}"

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
        from ..views._leaks import report_chart

        return report_chart(self._headline, self._test.t, self._components, self.threshold)

    @property
    def _headline(self) -> str:
        counts = self.leaks["component"].value_counts()
        kinds = ", ".join(f"{name} {count}" for name, count in counts.items())
        is_plain = kinds or self._test.verdict == "no leakage detected"
        doubt = "" if is_plain else f", but the verdict is: {self._test.verdict}"
        return (
            f"{self._test._name.capitalize()}, {self._test.n_traces:,} traces: "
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
        from ..views._leaks import listing

        return listing(self._headline, self._table, self.warnings)
