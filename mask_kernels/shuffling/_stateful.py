"""Section 5: a circuit that keeps a secret from one run to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import one_of, whole_number
from ..circuits import Circuit
from ..circuits.gates import Values, dtype_of
from ._lookup import Bundle, LookupMachine
from ._regions import flat_circuit, mask_regions
from ._shuffle import require_power_of_two, require_room, share_inputs, shuffle

MEMORIES = ("plain", "shifts", "network")
MAX_SHIFTS = 4096
MAX_DEVICES = 1 << 24
# What a probe could see, by name. Cells have the shape (N, ℓ, 2): a flag, clear for $, and a value.
Seen = dict[str, Values]


def shift_cells(cells: Values, n_shifts: int, machine: LookupMachine, seen: Seen) -> Values:
    """Section 5.1: random cyclic shifts, one after the other."""
    for k in range(1, n_shifts + 1):
        seen[f"shift{k}"] = amount = machine.draw_position()
        seen[f"after_shift{k}"] = cells = machine.shift(cells, amount)
    return cells


def permute_cells(cells: Values, machine: LookupMachine, seen: Seen) -> Values:
    """Section 5.2: one random shift, and then layer m may swap slots i and i + 2^m."""
    cells = shift_cells(cells, 1, machine, seen)
    for layer in range(machine.width.bit_length() - 1):
        low, high = swapped_slots(machine.width, layer)
        coins = machine.counted(machine.generator.integers(2, size=(machine.size, len(low))))
        swaps, before, cells = coins[..., None] == 1, cells, cells.copy()
        cells[:, low] = np.where(swaps, before[:, high], before[:, low])
        cells[:, high] = np.where(swaps, before[:, low], before[:, high])
        seen[f"coins{layer}"] = coins.astype(np.uint8)
        seen[f"after_layer{layer}"] = machine.counted(cells)
    return cells


def swapped_slots(width: int, layer: int) -> tuple[Values, Values]:
    """The lower and the higher slot of each swap. Only i with bit m clear starts a pair."""
    low = np.flatnonzero(np.arange(width) >> layer & 1 == 0)
    return low, low + 2**layer


@dataclass(frozen=True, repr=False, eq=False)
class StatefulRun:
    """One run of N devices."""

    #: The N values of each public output.
    outputs: tuple[Values, ...]
    #: What probes on the memory could see, with a row for each device. A masked entry is a $.
    wires: dict[str, Any]

    def __repr__(self) -> str:
        return f"Stateful run: outputs {self.outputs}, and {len(self.wires):,} named wires"


class Stateful:
    """Devices that keep `state` in memory, masked, refreshed and shuffled anew in each run.

    The first inputs of `circuit`, one for each entry of `state`, are read from memory, and as many
    of its first outputs are written back. The rest are public. It is masked by `mask_regions`
    with 2 * `order` + 1 shares, and shuffled among `width` slots.

    `memory` says how a share is put away: "plain" leaves it where its last gate put it, "shifts"
    moves it `n_shifts` times (t + 1, against t probes), and "network" swaps slots at random.

    >>> cipher = Circuit.record(lambda key, x: (key, [key[0] ^ x[0]]), n_shares=1, field=256)
    >>> device = Stateful(cipher, [0x2B], order=1, width=8)
    >>> [hex(device.run(x).outputs[0][0]) for x in (0x00, 0xFF)]
    ['0x2b', '0xd4']
    """

    def __init__(
        self,
        circuit: Circuit,
        state: Sequence[ArrayLike],
        *,
        order: int,
        width: int,
        memory: str = "network",
        n_shifts: int | None = None,
        n_devices: int = 1,
        seed: int | None = None,
    ) -> None:
        plain = flat_circuit(circuit)
        self.memory = one_of(memory, "memory", MEMORIES)
        self._masked = mask_regions(plain, whole_number(order, "order", 0)).flatten()
        self._shuffled = shuffle(self._masked, width)
        self.width = self._shuffled.width
        if self.memory == "network":
            require_power_of_two(self.width, 'memory="network"', 'memory="shifts"')
        if (self.memory == "shifts") != (n_shifts is not None):
            raise ValueError(
                'memory="shifts" needs n_shifts, t + 1 for t probes; no other takes it.'
            )
        self._n_shifts = whole_number(
            0 if n_shifts is None else n_shifts, "n_shifts", 0, MAX_SHIFTS
        )
        self.n_devices = whole_number(n_devices, "n_devices", 1, MAX_DEVICES)
        self._n_kept = _checked_state(plain, state)

        self._machine = self._shuffled._machine(self.n_devices, np.random.default_rng(seed))
        kept = self._masked.inputs[: self._n_kept]
        self._names = [f"{port.name}[{i}]" for port in kept for i in range(len(port.wires))]
        n_stages = 3 + self._n_shifts + self.width.bit_length()
        cell_bytes = 3 * dtype_of(plain.field).itemsize
        require_room(self.n_devices, len(self._names) * n_stages, self.width, cell_bytes)
        zeros = [0] * (len(plain.inputs) - self._n_kept)
        self._cells = [*map(self._as_cells, self._encode([*state, *zeros])[: len(self._names)])]

    def run(self, *inputs: ArrayLike) -> StatefulRun:
        """Run every device once, on the public `inputs`: one value each, or one for each device."""
        n_public, n_shares = len(self._masked.inputs) - self._n_kept, len(self._names)
        if len(inputs) != n_public:
            raise ValueError(
                f"{self._masked.name} has {n_public} public input(s); got {len(inputs)}."
            )
        public = self._encode([*[0] * self._n_kept, *inputs])[n_shares:]
        # The position is worked out again only now, when this run's probes are already placed.
        loaded = [Bundle(cells[..., 0].argmax(axis=1), cells[..., 1]) for cells in self._cells]
        run = self._shuffled._run([*loaded, *public], self._machine)

        wires: dict[str, Any] = {}
        stored = []
        outputs = self._masked.output_wires
        for name, cells, wire in zip(self._names, self._cells, outputs, strict=False):
            seen = {"loaded": cells, "position": run._bundles[wire].position}
            seen["stored"] = self._hide(self._as_cells(run._bundles[wire]), seen)
            stored.append(seen["stored"])
            wires |= {f"{name}.{stage}": _shown(values) for stage, values in seen.items()}
        self._cells = stored
        return StatefulRun(run.decoded[self._n_kept :], wires)

    def _encode(self, secrets: list[ArrayLike]) -> list[Bundle]:
        shares = share_inputs(self._masked, secrets, self._machine.generator)
        if (got := len(shares[0])) not in (1, self.n_devices):
            raise ValueError(
                f"Give one value, or one for each of n_devices={self.n_devices:,}; got {got:,}."
            )
        if got < self.n_devices:  # each device still needs masks of its own
            repeated = [np.repeat(np.ravel(values), self.n_devices) for values in secrets]
            shares = share_inputs(self._masked, repeated, self._machine.generator)
        return [*map(self._machine.encode, shares)]

    def _as_cells(self, bundle: Bundle) -> Values:
        flags = self._machine.counted(np.arange(self.width) == bundle.position[:, None])
        return np.stack([flags, bundle.slots * flags], axis=-1)

    def _hide(self, cells: Values, seen: Seen) -> Values:
        if self.memory == "network":
            return permute_cells(cells, self._machine, seen)
        return shift_cells(cells, self._n_shifts, self._machine, seen)

    def __repr__(self) -> str:
        return (
            f"Stateful {self._masked.name}: {len(self._names)} share(s) in memory, each among "
            f"{self.width} slots, with memory={self.memory!r}; {self.n_devices:,} device(s)"
        )


def _shown(values: Values) -> Any:
    return np.ma.masked_array(values[..., 1], values[..., 0] == 0) if values.ndim == 3 else values


def _checked_state(plain: Circuit, state: Any) -> int:
    """The number of inputs that are read from memory."""
    if not isinstance(state, list | tuple) or not state:
        raise TypeError("state must be a list, with a first value for each input that is kept.")
    shares_in, shares_out = (
        [len(p.wires) for p in ports] for ports in (plain.inputs, plain.outputs)
    )
    if len(state) > len(shares_in) or shares_in[: len(state)] != shares_out[: len(state)]:
        raise ValueError(
            f"With {len(state)} value(s) of state, {plain.name} must take that many first inputs "
            f"and return them, changed or not, as its first outputs; got {plain}."
        )
    return len(state)
