"""The race on the ATmega644P: every scheme at orders 1 to 10, compact and unrolled, in simavr."""

from typing import Any

import numpy as np
import pandas as pd

from ... import avr
from ...charts.costs import curves_frame, cycle_curves
from ...ciphers import cipher
from .._claims import Figure
from .._fingerprints import aes_on_avr
from .._firmware import CIPHERTEXT, KEY, PLAINTEXT
from .._runs import StoredRun

ORDERS = range(1, 11)
SINGLE = "Algorithm 2, 1 secret"
PACKED = {f"Packed, {t} secrets": t for t in (2, 4, 8, 16)}
# The portable ISW, which takes both logarithms anew for each product.
PLAIN = "RivP, plain products"
SCHEMES: dict[str, tuple[str, dict[str, int]]] = {
    "GPQ": ("aes-switching", {}),
    "KHL": ("aes-kim-hong-lim", {}),
    "RivP": ("aes-rivain-prouff", {}),
    "RocP*": ("aes-roche-prouff-star", {}),
    "RocP": ("aes-roche-prouff", {}),
    SINGLE: ("aes-packed", {"n_secrets": 1}),
    **{label: ("aes-packed", {"n_secrets": t}) for label, t in PACKED.items()},
    PLAIN: ("aes-rivain-prouff", {}),
}
# Unrolling takes out every loop that has a fixed length and holds no call. A gadget that serves
# two packings is first copied for each, so that its lengths are fixed.
STYLES = {
    "compact": (),
    "unrolled": (
        "-DUNROLLED",
        "-fpeel-loops",
        "--param=max-completely-peeled-insns=100000",
        "--param=max-completely-peel-times=64",
        "--param=max-peel-branches=10000",
        "-fipa-cp-clone",
        "--param=ipa-cp-eval-threshold=1",
        "--param=ipcp-unit-growth=1000",
    ),
}

_COUNTS = ("cycles", "inversion_cycles", "random_bytes", "flash_bytes", "ram_bytes")


def measure(scheme: str, order: int, style: str) -> dict[str, Any]:
    """Build one entry, encrypt a block with it, and check its ciphertext and its shares."""
    name, options = SCHEMES[scheme]
    entry: dict[str, Any] = {"scheme": scheme, "order": order, "style": style}
    flags = [*STYLES[style], *(["-DWITHOUT_KEPT_LOGARITHMS"] if scheme == PLAIN else [])]
    length = cipher(name, order=order, **options).random_bytes_per_block
    tape = np.random.default_rng(0).bytes(length)
    try:
        build = avr.build(name, flags=flags, order=order, **options)  # type: ignore[arg-type]
        run = build.run(KEY, PLAINTEXT, tape)
    except avr.DoesNotFit as misfit:
        return entry | {
            "too_large_for": misfit.memory,
            f"{misfit.memory.lower()}_bytes": misfit.needed,
        }

    shares = cipher(name, order=order, tape=tape, **options).encrypt_to_shares(KEY, PLAINTEXT)
    if (run.output, run.output_shares) != (CIPHERTEXT, shares.tobytes()):
        raise RuntimeError(f"The {style} build of {scheme} at order {order} gave a wrong result.")
    entry |= {count: getattr(run, count) for count in _COUNTS if count != "inversion_cycles"}
    if (part := run.parts.get("inversion")) and part.count:
        entry["inversion_cycles"] = part.cycles // part.count * 16 // options.get("n_secrets", 1)
    return entry


RUN = StoredRun(
    "masking-vs-mpc/race.json",
    "emulated",
    measure,
    [(scheme, order, style) for style in STYLES for scheme in SCHEMES for order in ORDERS],
    lambda: (
        aes_on_avr("aes_mpc.c")
        | {"the styles' flags": STYLES, "one small build": measure("RocP*", 1, "compact")}
    ),
    avr.tool_versions,
    in_threads=True,
)


def cycle_counts(*, full: bool = False) -> pd.DataFrame:
    """One row for each scheme, order and style. `full` builds and runs them all anew.

    `cycles` and `random_bytes` are those of one block with its key schedule, from shares to shares,
    and `inversion_cycles` those of 16 inversions on polynomial shares. A build that does not fit
    has no counts, and names the memory in `too_large_for`.
    """
    columns = ["scheme", "order", "style", *_COUNTS, "too_large_for"]
    table = pd.DataFrame(RUN.results(full), columns=columns)
    return table.astype(dict.fromkeys(_COUNTS, "Int64")).fillna({"too_large_for": ""})


def by_order(
    column: str, style: str = "compact", price: float = 0, *, full: bool = False
) -> pd.DataFrame:
    """A count, with a row for each order and a column for each scheme; NaN if it does not fit.

    Each of the block's random bytes adds `price` to it.
    """
    table = cycle_counts(full=full)
    table = table[table["style"] == style].set_index(["order", "scheme"])
    counts = (table[column] + price * table.random_bytes).astype(float).unstack()
    return pd.DataFrame(counts[list(SCHEMES)])


def cycles_figure(number: int, title: str, counts: pd.DataFrame) -> Figure:
    """A curve against the order for each column."""
    frame = curves_frame(counts)
    return Figure(f"figure-{number}", frame, cycle_curves(frame, f"Figure {number}: {title}"))


def best_packing(counts: pd.DataFrame) -> "pd.Series[float]":
    return counts[list(PACKED)].min(axis=1)


def first_order_that_packing_wins(counts: pd.DataFrame) -> int:
    """The least order from which one secret a polynomial stays behind: 11 if it never does."""
    behind = counts.index[best_packing(counts) >= counts[SINGLE]]
    return int(max(behind, default=0)) + 1
