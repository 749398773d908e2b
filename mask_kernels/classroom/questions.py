"""What a rehearsal asks of a capture, to compare the board with the book."""

from collections.abc import Mapping
from functools import partial

from ..assessment import cpa, ttest
from ..traces import Traces
from ._plan import Question

__all__ = ["FINDS_BYTE", "FINDS_BYTE_IN_PAIRS", "FINDS_KEY", "LEAKS"]

# As in labs 1 and 3: how far from the S-box's output the second-order attack looks.
_CYCLES_AROUND = 12


def _leaks(traces: Traces, _earlier: Mapping[str, Traces]) -> tuple[bool | None, str]:
    test = ttest(traces)
    figure = f"largest |t| {test.max_t:.1f}, threshold {test.corrected_threshold:.1f}"
    return None if test.verdict == "inconclusive" else test.leaks, figure


def _finds_key(traces: Traces, _earlier: Mapping[str, Traces]) -> tuple[bool, str]:
    n_right = int((cpa(traces, steps=1).ranks == 1).sum())
    return n_right == 16, f"{n_right} of 16 bytes"


def _finds_byte(order: int, traces: Traces, earlier: Mapping[str, Traces]) -> tuple[bool, str]:
    if traces.groups is not None:
        traces = traces[traces.groups == 1]
    if order == 2:
        peak = int(cpa(earlier["masks off"], key_bytes=[0], steps=1).peaks[0])
        reach = _CYCLES_AROUND * traces.provenance["scope"]["samples_per_cycle"]
        traces = traces[:, max(peak - reach, 0) : peak + reach]
    attack = cpa(traces, key_bytes=[0], order=order, steps=1)
    rank, score = int(attack.ranks[0]), float(attack.scores[0].max())
    # One time in 256 a blind attack guesses right, so the guess must stand out of the noise too.
    is_found = rank == 1 and score > attack.chance_level
    return is_found, f"rank {rank}, best correlation {score:.2f}, noise {attack.chance_level:.2f}"


LEAKS = Question("The t-test finds a first-order leak", _leaks)
FINDS_KEY = Question("CPA finds the key", _finds_key)
FINDS_BYTE = Question("First-order CPA finds key byte 0", partial(_finds_byte, 1))
FINDS_BYTE_IN_PAIRS = Question("Second-order CPA finds key byte 0", partial(_finds_byte, 2))
