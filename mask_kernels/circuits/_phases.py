"""A circuit with a public share, as a precomputation and an online phase."""

from html import escape

import numpy as np
from numpy.typing import ArrayLike

from .._checks import whole_number
from .._runtime import progress
from .._single_use import SingleUse
from ._circuit import Circuit
from ._evaluate import MAX_BYTES, MAX_EXECUTIONS, _rows, run, uniform_draws
from ._split import split
from .gates import Values, dtype_of


class Phases:
    """What `precomputable` returns. In `circuit`, each sharing has `n_shares` and a public share.

    `precomputation` takes the other shares of the inputs, and gives those of the outputs and then
    `stored_words` more. `online` takes the inputs' public shares and the stored words.
    """

    def __init__(self, circuit: Circuit, n_shares: int) -> None:
        self.circuit, self.n_shares = circuit, n_shares
        is_public = [k % (n_shares + 1) == n_shares for k in range(circuit.n_input_wires)]
        halves = split(circuit, is_public)
        self.precomputation, self.online, self._output_is_late, self.stored_words = halves

    def precompute(self, n_runs: int = 1, *, seed: int | None = None) -> "Precomputation":
        """Draw the masks of `n_runs` future inputs, and do all the work that needs only those."""
        n_runs = whole_number(n_runs, "n_runs", 1, MAX_EXECUTIONS)
        early, domain = self.precomputation, self.circuit.field
        if (needed := n_runs * len(early.gates) * dtype_of(domain).itemsize) > MAX_BYTES:
            raise ValueError(
                f"{n_runs:,} precomputations take {needed / 2**30:,.1f} GiB, and the limit is "
                f"{MAX_BYTES >> 30}. Precompute fewer at a time."
            )
        draw = uniform_draws(domain, n_runs, np.random.default_rng(seed))
        masks = [draw(False) for _ in range(early.n_input_wires)]
        with progress(early.tally.n_flat_gates, "Precomputing", "gates") as bar:
            values = run(early.gates, domain, masks, draw, bar.update)
        results = [np.broadcast_to(values[wire], n_runs) for wire in early.output_wires]
        return Precomputation(self, np.array(masks), np.array(results))

    def __repr__(self) -> str:
        early, late = self.precomputation.count(), self.online.count()
        return (
            f"{self.circuit.name} on {self.n_shares} shares and a public one. Precomputation: "
            f"{early.gates:,} gates, {early.randoms:,} randoms. Stored: {self.stored_words:,} "
            f"words. Online: {late.gates:,} gates."
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>"


class Precomputation(SingleUse):
    """The masks and stored words of `n_left` runs. Each run wipes its own."""

    def __init__(self, phases: Phases, masks: Values, results: Values) -> None:
        super().__init__(masks.shape[1])
        self._phases, self._masks, self._results = phases, masks, results

    def run(self, *inputs: ArrayLike) -> tuple[Values, ...]:
        """Mask N values of each input, run the online phase, and unmask each output.

        Where the circuit that was compiled had several wires in an input or output, that one has
        the shape (N, wires).
        """
        phases = self._phases
        whole, n = phases.circuit, phases.n_shares
        if len(inputs) != len(whole.inputs):
            raise ValueError(f"{whole.name} has {len(whole.inputs)} input(s); got {len(inputs)}.")
        arrays = [
            _rows(values, port.name, len(port.wires) // (n + 1), whole.field)
            for port, values in zip(whole.inputs, inputs, strict=True)
        ]
        if len(lengths := {len(array) for array in arrays}) > 1:
            raise ValueError(f"Each input needs one row a run; got {sorted(lengths)} rows.")
        size = lengths.pop()
        spent = self._spend(size)
        masks, results = self._masks[:, spent].copy(), self._results[:, spent].copy()
        self._masks[:, spent] = self._results[:, spent] = 0

        public = np.hstack(arrays).T ^ np.bitwise_xor.reduce(
            masks.reshape(len(masks) // n, n, size), 1
        )
        given = [*public, *results[len(results) - phases.stored_words :]]
        # The online phase has no random gate, so it never calls for a draw.
        values = run(phases.online.gates, whole.field, given, lambda _: public[0])
        halves = {False: iter(results), True: (values[w] for w in phases.online.output_wires)}
        shares = (next(halves[is_late]) for is_late in phases._output_is_late)
        outputs = []
        for port in whole.outputs:
            wires = np.reshape(
                [next(shares) for _ in port.wires], (len(port.wires) // (n + 1), n + 1, size)
            )
            plain = np.bitwise_xor.reduce(wires, axis=1)
            outputs.append(plain[0] if len(plain) == 1 else plain.T)
        return tuple(outputs)

    def __repr__(self) -> str:
        return f"<Precomputation of {self._phases.circuit.name}: good for {self.n_left:,} run(s)>"
