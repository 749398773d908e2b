"""Section 5: cycles on an AVR. Table 2 is of assembly, and Figure 2 of C."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ... import avr
from ...avr import tables, with_assembly, with_plain_c
from ...charts.costs import sbox_cycles
from ...ciphers import cipher
from ...images import Recipe, cipher_recipe
from .._claims import Figure, Row, Section, published_claims
from .._fingerprints import aes_on_avr
from .._runs import StoredRun

_CLAIMS = published_claims("inner-product", "cycles")
# By the names that their claims begin with: a label, a cipher, and its parameters.
_SCHEMES: dict[str, tuple[str, str, dict[str, int]]] = {
    "inner_product_1": ("Inner product, IPMult(1)", "aes-inner-product", {}),
    "inner_product_2": ("Inner product, IPMult(2)", "aes-inner-product", {"multiplication": 2}),
    "rivain_prouff": ("Boolean, Rivain-Prouff", "aes-rivain-prouff", {}),
    "quadratic_chain": ("Boolean, quadratic chain", "aes-quadratic-chain", {}),
}
_UNTABULATED, _TABULATED, _BOOLEAN = "Inner product", "Inner product, tables for L", "Boolean"
# Each curve's scheme, and whether it has tables for L.
_CURVES = {
    _UNTABULATED: ("inner_product_1", False),
    _TABULATED: ("inner_product_1", True),
    _BOOLEAN: ("rivain_prouff", False),
}
_SHARES_IN_ASSEMBLY, _SHARES_IN_C = (2, 3), range(2, 9)
_SBOXES_PER_BLOCK = 200

Counts = dict[str, Any]


def _run(scheme: str, n_shares: int, swap: Callable[[Recipe], Recipe]) -> tuple[Recipe, avr.Run]:
    """One block with the S-box that `swap` puts in, once its shares are seen to be the kernel's."""
    _, name, parameters = _SCHEMES[scheme]
    parameters = parameters | {"order": n_shares - 1}
    rng = np.random.default_rng(0)
    key, plaintext, tape = rng.bytes(16), rng.bytes(16), rng.bytes(1 << 16)
    # IPMult(2) is only timed here, so its flaw is beside the point.
    with warnings.catch_warnings(action="ignore"):
        program, kernel = cipher_recipe(name, parameters), cipher(name, tape=tape, **parameters)
    run = avr.build(swap(program)).run(key, plaintext, tape)
    if run.output_shares != kernel.encrypt_to_shares(key, plaintext).tobytes():
        raise ValueError(f"On the AVR, {name} does not give the shares that it gives on the host.")
    return program, run


def _in_assembly(scheme: str, n_shares: int) -> Counts:
    program, run = _run(scheme, n_shares, with_assembly)
    return {
        "scheme": scheme,
        "n_shares": n_shares,
        "inversion": run.parts["inversion"].cycles // _SBOXES_PER_BLOCK,
        "sbox": run.parts["sbox"].cycles // run.parts["sbox"].count,
        "aes": run.cycles,
        "tables": sum(map(len, tables(program).values())),
        "random_bytes": run.random_bytes,
    }


def _in_c(curve: str, n_shares: int) -> Counts:
    scheme, tables_of_L = _CURVES[curve]
    sbox = _run(scheme, n_shares, partial(with_plain_c, tables_of_L=tables_of_L))[1].parts["sbox"]
    return {"curve": curve, "n_shares": n_shares, "cycles": sbox.cycles // sbox.count}


def _count(language: str, name: str, n_shares: int) -> Counts:
    return (_in_c if language == "c" else _in_assembly)(name, n_shares)


RUN = StoredRun(
    "inner-product/avr-cycles.json",
    "emulated",
    _count,
    [*product(["assembly"], _SCHEMES, _SHARES_IN_ASSEMBLY), *product(["c"], _CURVES, _SHARES_IN_C)],
    lambda: (
        aes_on_avr("sbox.S", "plain_sbox.c")
        | {"two small counts": [_in_assembly("inner_product_1", 2), _in_c(_TABULATED, 2)]}
    ),
    avr.tool_versions,
)


def _counts(language: str, full: bool) -> pd.DataFrame:
    return pd.DataFrame([RUN.result(*job, full=full) for job in RUN.jobs if job[0] == language])


def table_2(*, full: bool = False) -> Figure:
    """Cycles of our assembly on an ATmega644P, beside the paper's.

    They are read from `data/results/`. With `full` they are counted anew, by the AVR tools.
    """
    columns = {"inversion": "x²⁵⁴, cycles", "aes": "AES, cycles", "tables": "tables, bytes"}
    rows = []
    for ours in _counts("assembly", full).to_dict("records"):
        row = {"masking": _SCHEMES[ours["scheme"]][0], "shares": ours["n_shares"]}
        for name, title in columns.items():
            published = _CLAIMS[f"{ours['scheme']}_{name}"].published
            row[f"{title}: paper"] = published[_SHARES_IN_ASSEMBLY.index(ours["n_shares"])]
            row[f"{title}: ours"] = ours[name]
        rows.append(row)
    return Figure("table-2", pd.DataFrame(rows))


def figure_2(*, full: bool = False) -> Figure:
    """Cycles of one S-box in plain C, against the number of shares. `full` is as for `table_2`."""
    counts = _counts("c", full)
    boolean = counts[counts.curve == _BOOLEAN].set_index("n_shares").cycles
    counts["over_boolean"] = counts.cycles / counts.n_shares.map(boolean)
    return Figure("figure-2", counts, sbox_cycles(counts, "Figure 2: one S-box, in C"))


def _table_rows(full: bool) -> list[Row]:
    counts = _counts("assembly", full).pivot(index="n_shares", columns="scheme")
    notes = {
        "aes": "Our S-box is assembly and our linear layers are C. A random byte costs one load.",
        "inversion": "With the saving of registers and the loading of shares.",
        "tables": "The paper does not say what it counts. Ours are the S-box's tables.",
    }
    rows = [
        _CLAIMS[f"{scheme}_{name}"].not_comparable(counts[name][scheme], note)
        for scheme in _SCHEMES
        for name, note in notes.items()
    ]
    aes = counts["aes"]
    rest = aes - _SBOXES_PER_BLOCK * counts["inversion"]
    published = ["quadratic_chain", "rivain_prouff", "inner_product_1", "inner_product_2"]
    chains = (aes.rivain_prouff / aes.quadratic_chain).round(2).tolist()
    return [
        *rows,
        _CLAIMS["ranking"].emulated(
            [bool(row.is_monotonic_increasing) for _, row in aes[published].iterrows()]
        ),
        _CLAIMS["gap_on_one_chain"].emulated(
            aes.inner_product_1 / aes.rivain_prouff,
            "Both have the same linear layers, in C, and their larger share narrows our ratio.",
        ),
        _CLAIMS["gap_to_the_fastest"].emulated(
            aes.inner_product_1 / aes.quadratic_chain,
            "We look each factor's logarithms up once, which makes a product nearly as cheap as a "
            f"look-up. So the quadratic chain gains only {chains[0]} and {chains[1]} times on "
            "Rivain and Prouff's.",
        ),
        _CLAIMS["gap_is_in_the_inversion"].emulated(rest.inner_product_1 / rest.rivain_prouff),
    ]


def _figure_rows(full: bool) -> list[Row]:
    in_c = _counts("c", full).pivot(index="n_shares", columns="curve", values="cycles")
    in_assembly = _counts("assembly", full).pivot(index="n_shares", columns="scheme", values="sbox")
    gap, tabulated = (in_c[curve] / in_c[_BOOLEAN] for curve in (_UNTABULATED, _TABULATED))
    slowdowns = pd.concat(
        (in_c[curve] / in_assembly[_CURVES[curve][0]]).dropna()
        for curve in (_UNTABULATED, _BOOLEAN)
    )
    span = (
        f"From {gap.min():.2f} to {gap.max():.2f}, over {gap.index[0]} to {gap.index[-1]} shares."
    )
    return [
        _CLAIMS["gap_in_c"].emulated(
            gap.iloc[-1],
            "For each pair of shares, IPMult(1) makes six products where ISW makes two. The rest, "
            "loops and memory, is much the same in both.",
        ),
        _CLAIMS["gap_is_constant"].emulated(gap.max() / gap.min(), span),
        _CLAIMS["c_is_slower"].emulated(
            slowdowns.min() >= 1.5, f"From {slowdowns.min():.1f} to {slowdowns.max():.1f} times."
        ),
        _CLAIMS["tables_narrow_the_gap"].emulated(
            (tabulated < gap).all(),
            f"With them it is {tabulated.min():.2f} to {tabulated.max():.2f}.",
        ),
    ]


SECTION = Section([table_2, figure_2], [_table_rows, _figure_rows])
