"""Section 4 and appendix E: Table 3 and the t-tests, from the emulated images."""

from typing import Any

import numpy as np
import pandas as pd

from ...charts.costs import adder_cycles
from ...ciphers import ADDITIONS_PER_BLOCK
from .._claims import Figure, Row, Section, published_claims
from .._ttests import stacked
from ._images import COSTS, N_TRACES, TESTS

_CLAIMS = published_claims("arx", "firmware")
_ADDERS = {"chacha20-threshold": "Algorithm 8", "chacha20-threshold-optimized": "Algorithm 11"}
# Table 3's figure for the faster masked ChaCha20 of Adomnicai, Fournier and Masson.
_EARLIER_CYCLES = 93_993


def table_3(*, full: bool = False) -> Figure:
    """One block on an emulated Cortex-M4. It is read from `data/results/`, or with `full` made."""
    costs = COSTS.results(full)
    rows = [
        {
            "cipher": row["cipher"],
            "code, bytes": row["code"],
            "stack, bytes": row["stack"],
            "state, bytes": row["state"],
            "cycles": row["cycles"],
            "over unmasked": round(row["cycles"] / costs[0]["cycles"], 1),
            "random bytes": row["random bytes"],
        }
        for row in costs
    ]
    return Figure("table-3", pd.DataFrame(rows))


def block_cycles(*, full: bool = False) -> Figure:
    """The cycles of Table 3, for the ciphers in assembly, split at the edge of the adder."""
    published = [_CLAIMS[name].published[-1] for name in ("unmasked", "threshold", "optimized")]
    rows = []
    for costs, theirs in zip(COSTS.results(full), [*published, None], strict=False):
        # Each instruction of an adder takes one cycle, and an unmasked adder is one instruction.
        inside = ADDITIONS_PER_BLOCK * (costs["adder"] or 1)
        rows.append((costs["cipher"], inside, costs["cycles"] - inside, theirs))
    data = pd.DataFrame(rows, columns=["cipher", "inside the adder", "around it", "published"])
    return Figure("block-cycles", data, adder_cycles(data))


def _test(name: str, setting: str, full: bool) -> Any:
    return TESTS.result(name, setting, N_TRACES[setting], full=full)


def leakage_tests(*, full: bool = False) -> Figure:
    """First-order t-tests on a quarter round, with the model of the pipeline off and on."""
    curves = {
        f"{adder}, pipeline {setting}": np.array(_test(name, setting, full)["t"])
        for setting in ("off", "on")
        for name, adder in _ADDERS.items()
    }
    title = "A quarter round of ChaCha20, a million traces of each"
    about = "Emulated Cortex-M4 with no noise: values and overwrites"
    return stacked("leakage-tests", "test", curves, title, about)


def _rows(full: bool) -> list[Row]:
    plain, first, optimized, refreshed, _ = COSTS.results(full)
    tests = [{setting: _test(name, setting, full) for setting in N_TRACES} for name in _ADDERS]

    def absolute(name: str, costs: dict[str, Any]) -> Row:
        note = (
            "Another implementation, and emulated where the paper's is measured. Ours keeps "
            f"{costs['state']} bytes of state outside the stack, and includes the window marks."
        )
        ours = [costs["code"], costs["stack"], costs["cycles"]]
        return _CLAIMS[name].not_comparable(ours, note)

    def slowdown(name: str, costs: dict[str, Any]) -> Row:
        note = f"{costs['cycles']:,} cycles against {plain['cycles']:,}."
        return _CLAIMS[name].emulated(costs["cycles"] / plain["cycles"], note)

    def largest(setting: str) -> str:
        return " and ".join(f"{test[setting]['largest']:,}" for test in tests)

    saved = first["cycles"] - optimized["cycles"]
    quiet = ("off", "long chain", "block")
    return [
        absolute("unmasked", plain),
        absolute("threshold", first),
        absolute("optimized", optimized),
        _CLAIMS["ranking"].emulated(
            optimized["code"] < first["code"] and optimized["cycles"] < first["cycles"]
        ),
        slowdown("threshold_time", first),
        slowdown("optimized_time", optimized),
        _CLAIMS["code_growth"].emulated(
            [costs["code"] / plain["code"] for costs in (first, optimized)],
            "Our masked code loops over quarter rounds, and our unmasked code has eight in a row.",
        ),
        _CLAIMS["faster"].emulated(
            100 * saved / first["cycles"],
            f"We save {saved / ADDITIONS_PER_BLOCK:g} cycles an addition. Table 3 implies 36, "
            "though the paper's two listings differ by 16 instructions.",
        ),
        _CLAIMS["over_earlier_work"].not_comparable(
            100 * (1 - optimized["cycles"] / _EARLIER_CYCLES),
            f"Our emulated cycles against their {_EARLIER_CYCLES:,} on a chip.",
        ),
        _CLAIMS["instructions"].emulated(
            [first["adder"], optimized["adder"]],
            f"Our own assembly. The repaired adder has {refreshed['adder']}.",
        ),
        _CLAIMS["no_overwrite_leak"].emulated(
            not any(test[setting]["n_leaking"] for test in tests for setting in quiet),
            f"Our assembly, not the paper's listings. With no noise |t| reaches {largest('off')} "
            f"in a million quarter rounds, {largest('long chain')} in a million additions where "
            f"all bits propagate, and {largest('block')} in 100,000 blocks.",
        ),
        _CLAIMS["pipeline_leak"].needs_hardware(
            all(test["on"]["n_leaking"] for test in tests),
            f"With the model's two operand registers, |t| reaches {largest('on')}.",
        ),
    ]


SECTION = Section([table_3, block_cycles, leakage_tests], [_rows])
