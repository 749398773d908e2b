"""The proofs of `_cosets` for each gadget and width: a long run, so it is stored."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...circuits.gates import Values
from ...gadgets import arx
from .._fingerprints import gates_of
from .._runs import StoredRun
from ._cosets import prove
from ._wires import (
    ADDERS,
    Gadget,
    every_value,
    recorded,
    shared_and,
    shared_propagates,
    subtractors,
)

_WIDEST_FOR_ALL_SECRETS = 8
_N_SAMPLED = 48

Checked = dict[str, tuple[Gadget, Callable[..., Values]]]

# With what each computes at 8 bits. Algorithm 4 works bit by bit, so Lemma 2 covers every width.
_GATES: Checked = {
    "Algorithm 3": (shared_and, operator.and_),
    "Algorithm 5": (lambda x, rand: arx.sec_and_shift(x, rand() & 1, 1), lambda x: x & x << 1),
    "Algorithm 6": (lambda x, y: arx.sec_and_shift_xor(x, y, 1), lambda x, y: x & y << 1 ^ y),
    "Algorithm 7": (
        shared_propagates,
        lambda x, y: np.bitwise_and.reduce([(x ^ y) << i for i in range(4)]),
    ),
    "Algorithm 9": (arx.sec_and_opt, operator.and_),
    "Algorithm 10": (lambda x: arx.sec_and_shift_opt(x, 1), lambda x: x & x << 1),
}
_ARITHMETIC: Checked = {
    **{name: (gadget, operator.add) for name, gadget in ADDERS.items()},
    **{name: (gadget, operator.sub) for name, gadget in subtractors().items()},
}


def _sampled_pairs(bits: int) -> Values:
    """Half of them have one long run of propagate bits, or none."""
    rng, ones = np.random.default_rng(bits), (1 << bits) - 1
    x, p = rng.integers(ones, size=(2, _N_SAMPLED), dtype=np.uint64, endpoint=True)
    runs = [ones >> int(a) << int(b) & ones for a, b in rng.integers(bits // 2, size=(20, 2))]
    x[:4], p[: _N_SAMPLED // 2] = [0, 0, ones, ones], [0, ones, 0, ones, *runs]
    return np.stack([x, x ^ p])


def checked(name: str, bits: int) -> dict[str, Any]:
    """One row of the table."""
    gadget, function = (_GATES | _ARITHMETIC)[name]
    circuit = recorded(gadget, bits)
    is_narrow = bits <= _WIDEST_FOR_ALL_SECRETS
    secrets = every_value([bits] * len(circuit.inputs)) if is_narrow else _sampled_pairs(bits)
    proof = prove(circuit, function, secrets)
    return {
        "gadget": name,
        "bits": bits,
        "secrets tried": secrets.shape[1],
        "correct": proof.is_correct,
        "words not cleared": len(proof.doubtful),
        "joint mask entropy": proof.joint_entropy,
    }


def _made_by() -> dict[str, Any]:
    parts: dict[str, Any] = {
        f"the gates of {name}": [gates_of(recorded(gadget, k)) for of, k in _JOBS if of == name]
        for name, (gadget, _) in (_GATES | _ARITHMETIC).items()
    }
    return parts | {"two small proofs": [checked("Algorithm 8", 4), checked("Refreshed", 9)]}


_JOBS = [
    *((name, 8) for name in _GATES),
    *((name, bits) for name in _ARITHMETIC if name != "Refreshed" for bits in (4, 8, 32)),
    *(("Refreshed", bits) for bits in (*range(1, 33), 48, 64)),
]
RUN = StoredRun("arx/widths.json", "exact", checked, _JOBS, _made_by)
