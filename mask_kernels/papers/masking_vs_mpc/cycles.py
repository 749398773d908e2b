"""Sections 2.2 and 4.2: the cycles of each scheme, with free random bytes and with paid ones."""

import math
from numbers import Real

from .._claims import Figure, Row, Section, published_claims
from ._evidence import always_above, degree
from ._race import (
    PACKED,
    PLAIN,
    SINGLE,
    best_packing,
    by_order,
    cycle_counts,
    cycles_figure,
    first_order_that_packing_wins,
)

_CLAIMS = published_claims("masking-vs-mpc", "race")
_FIVE = ["GPQ", "KHL", "RivP", "RocP*", "RocP"]
_UNPACKED = ["GPQ", "KHL", "RivP", "RocP*", SINGLE]
_BEST = "Best packing"
_PRICE = 10


def figure_1(*, full: bool = False) -> Figure:
    """Cycles of a block against the order, for the five schemes with their loops unrolled.

    They are read from `data/results/`. With `full` they are counted anew, by the AVR tools.
    """
    return cycles_figure(
        1, "a block of AES, unrolled", by_order("cycles", "unrolled", full=full)[_FIVE]
    )


def figure_2(*, full: bool = False) -> Figure:
    """The same as `figure_1`, with the loops kept."""
    return cycles_figure(
        2, "a block of AES, compact", by_order("cycles", "compact", full=full)[_FIVE]
    )


def figure_8(price: float = _PRICE, *, full: bool = False) -> Figure:
    """Cycles of a compact block, if a random byte takes `price` cycles to make."""
    if not isinstance(price, Real) or not 0 <= price < math.inf:
        raise ValueError(f"price must be a number of cycles, 0 or more; got {price!r}.")
    counts = by_order("cycles", price=price, full=full)
    shown = counts[_UNPACKED].assign(**{_BEST: best_packing(counts)})
    return cycles_figure(8, f"a block of AES, at {price:g} cycles a random byte", shown)


def _all_counts(full: bool) -> Figure:
    return Figure("cycle-counts", cycle_counts(full=full))


def _ranking_rows(style: str, shown_order: int, full: bool) -> list[Row]:
    counts = by_order("cycles", style, full=full)
    plain = counts[PLAIN] / counts["KHL"]
    return [
        _CLAIMS[f"{style}_counts"].not_comparable(
            [int(counts[scheme][shown_order]) for scheme in _FIVE],
            "With the key schedule, and two cycles to load each random byte.",
        ),
        always_above(_CLAIMS[f"{style}_gpq"], counts[_FIVE[1:]].min(axis=1) / counts["GPQ"], 1),
        always_above(
            _CLAIMS[f"{style}_khl"],
            counts["RivP"] / counts["KHL"],
            1,
            "Our RivP keeps each share's logarithm, so that a product is one look-up, as in KHL. "
            f"Without that it takes {plain.min():.2f} to {plain.max():.2f} times KHL's cycles.",
        ),
        always_above(_CLAIMS[f"{style}_gap"], counts["RocP"] / counts["RivP"], 2),
        always_above(
            _CLAIMS[f"{style}_star"],
            counts["RocP"] / counts["RocP*"],
            1,
            "At low orders, Algorithm 1 costs about as much as the smaller sharing saves.",
        ),
    ]


def _style_rows(full: bool) -> list[Row]:
    compact, unrolled = (by_order("cycles", s, full=full)[_FIVE] for s in ("compact", "unrolled"))
    fitting = unrolled.dropna().index
    gains = [(c["RocP"] / c["RocP*"])[fitting].mean() for c in (unrolled, compact)]
    savings = (1 - unrolled / compact).mean()
    return [
        _CLAIMS["unrolled_fit"].not_comparable(
            int(fitting.max()), "We unroll each gadget, and call it."
        ),
        _CLAIMS["star_gains_more_unrolled"].emulated(
            gains[0] > gains[1],
            f"It is {gains[0]:.2f} times faster unrolled, and {gains[1]:.2f} times compact. The "
            "difference is slight, since our Algorithm 1 needs one look-up a term in both styles.",
        ),
        _CLAIMS["unrolling_matters"].emulated(
            savings.min() >= 0.1, f"It saves {savings.min():.0%} to {savings.max():.0%}."
        ),
        _CLAIMS["compact_fit"].emulated(compact.notna().to_numpy().all()),
    ]


def _price_rows(full: bool) -> list[Row]:
    free, paid = (by_order("cycles", price=price, full=full) for price in (0, _PRICE))
    draws = by_order("random_bytes", full=full)
    moved = free[_UNPACKED].rank(axis=1) != paid[_UNPACKED].rank(axis=1)
    movers = " and ".join(moved.columns[moved.any()])
    before, after = map(first_order_that_packing_wins, (free, paid))
    polynomial = paid[["RocP*", SINGLE, *PACKED]].min(axis=1)
    gain = float((paid["RocP"] / polynomial).iloc[-1])
    return [
        _CLAIMS["randomness_is_quadratic"].exact(
            [*(degree(draws[s]) for s in _UNPACKED), max(degree(draws[s]) for s in PACKED)]
        ),
        _CLAIMS["price_keeps_the_ranking"].emulated(
            not movers,
            f"Only {movers} change places, and they are close either way." if movers else "",
        ),
        _CLAIMS["price_delays_packing"].emulated(
            after - before,
            f"It pays from order {before} with free bytes, and from {after} with paid ones. Near "
            "there, our packed code draws about as many bytes as the other. We did not change the "
            "addition chain for this figure, as the paper does without giving the new one.",
        ),
        always_above(_CLAIMS["gap_remains"], polynomial / paid["RivP"], 2),
        _CLAIMS["gap_is_reduced"].emulated(gain >= 2, f"It is {gain:.1f} times faster."),
    ]


def _rows(full: bool) -> list[Row]:
    rows = [
        *_ranking_rows("unrolled", 1, full),
        *_ranking_rows("compact", 10, full),
        *_style_rows(full),
        *_price_rows(full),
    ]
    return sorted(rows, key=lambda row: row.item)


SECTION = Section([figure_1, figure_2, figure_8, _all_counts], [_rows])
