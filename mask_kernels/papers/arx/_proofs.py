"""The lemmas, the theorems and the printed algorithms, by enumeration at small widths."""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from ...ciphers import cipher
from ...gadgets import arx
from ...words import Words
from .._claims import Claim, Row, Section, published_claims
from . import _entropy, _widths
from ._census import Census, census
from ._wires import (
    ADDERS,
    Gadget,
    every_value,
    random_widths,
    recorded,
    shared_and,
    shared_propagates,
    subtractors,
    wire_values,
)

_CLAIMS = published_claims("arx", "proofs")
_BITS = 4


def _three(claim: Claim, found: list[Census], note: str = "") -> Row:
    """Correct, non-complete and uniform."""
    ours = [
        all(each.is_correct for each in found),
        not any(each.leaking_bits for each in found),
        all(each.is_uniform for each in found),
    ]
    widths = ", ".join(map(str, sorted({each.bits for each in found})))
    cases = f"Every secret and mask at k = {widths}: {sum(f.n_cases for f in found):,} cases."
    return claim.exact(ours, f"{cases} {note}".strip())


def _and_shift(i: int) -> Census:
    gadget = lambda x, rand: arx.sec_and_shift(x, rand() & 1, i)  # noqa: E731
    return census(gadget, _BITS, lambda x: x & x << i)


def _pooled_test_is_sound(claim: Claim) -> Row:
    def masked_by_a_secret(x: Any, y: Any) -> Any:
        return arx.sec_and(x, y, y[0] ^ y[1])

    circuit = recorded(masked_by_a_secret, 1)
    values = wire_values(circuit, every_value([1, 1]), every_value([1, 1]))
    z0, z1 = (values[wire] for wire in circuit.outputs[0].wires)
    counts = np.bincount((2 * z0 + z1).ravel())
    passes = counts[0] == counts[3] and counts[1] == counts[2]
    note = (
        f"A gate whose mask is the secret y gives the pooled counts {counts.tolist()}, and so "
        "passes. The lemmas hold all the same."
    )
    return claim.exact(not passes or census(masked_by_a_secret, 1).is_uniform, note)


def _lemmas() -> list[Row]:
    words = Words(_BITS)
    pairs = list(product(map(words, range(words.size)), repeat=2))
    all_pairs = f"Every pair of {_BITS}-bit words."
    propagates = census(shared_propagates, _BITS, lambda x, y: (x ^ y) & (x ^ y) << 1)
    zero = words(0)
    tops = [arx.propagates([x, zero], [y, zero], zero) for x, y in pairs]
    is_whole_and = [(p0 ^ p1) >> (_BITS - 1) for p0, p1 in tops] == [x == ~y for x, y in pairs]
    return [
        _CLAIMS["algorithm_1"].exact(
            all(arx.kogge_stone_add(x, y) == x + y for x, y in pairs), all_pairs
        ),
        _CLAIMS["algorithm_2"].exact(
            all(arx.kogge_stone_subtract(x, y) == x - y for x, y in pairs), all_pairs
        ),
        _three(_CLAIMS["lemma_1"], [census(shared_and, 1, operator.and_)]),
        _three(_CLAIMS["lemma_2"], [census(arx.sec_and_xor, 1, lambda x, y, u: x & y ^ u)]),
        _pooled_test_is_sound(_CLAIMS["pooled"]),
        _three(_CLAIMS["lemma_3"], [census(shared_and, k, operator.and_) for k in (2, 3, 4)]),
        _three(_CLAIMS["lemma_4"], [_and_shift(i) for i in range(1, _BITS)]),
        _CLAIMS["shift_zero"].exact(
            not _and_shift(0).leaking_bits,
            "A cross term then joins the two shares of one bit. The adders never shift by 0.",
        ),
        _three(_CLAIMS["lemma_5"], [propagates], "Correct as the AND of 2^(n-1) propagate bits."),
        _CLAIMS["all_propagates"].exact(
            is_whole_and, "Only of the top 2^(n-1), which is all that the adders need."
        ),
    ]


def _theorem(name: str, adder: str, full: bool) -> list[Row]:
    found = [census(ADDERS[adder], bits, operator.add) for bits in (2, 3, 4, 5)[: 3 + full]]
    stored = _widths.RUN.result(adder, 8)
    proof = f"Linear algebra finds it {'' if stored['correct'] else 'not '}correct at k = 8 too."
    words = found[2].leaking_words
    note = (
        f"At k = 4 these leak: {', '.join(words) or 'none'}. Each holds both shares of p, at "
        "different bits. Its mean weight is constant, and its variance is not."
    )
    return [
        _three(_CLAIMS[name], found, proof),
        _CLAIMS[f"{name}_words"].exact(not words, note),
    ]


def _theorem_2() -> list[Row]:
    def twice(x: Any, y: Any, rand: Callable[[], Any]) -> Any:
        add = arx.chained(arx.threshold_add, rand() & 1)
        return add(add(x, y), y)

    def then_fresh(x: Any, y: Any, w: Any, rand: Callable[[], Any]) -> Any:
        add = arx.chained(arx.threshold_add, rand() & 1)
        return add(add(x, y), w)

    def with_guard(x: Any, y: Any, rand: Callable[[], Any]) -> Any:
        z, u = arx.threshold_add(x, y, rand() & 1)
        return z, [u, u]

    some = np.random.default_rng(0).integers(2**_BITS, size=(48, 3))
    fresh = census(then_fresh, _BITS, lambda x, y, w: x + y + w, secrets=some)
    again = census(twice, _BITS, lambda x, y: x + 2 * y)

    wide = []
    for secrets in np.random.default_rng(0).integers(2**32, size=(32, 2)).tolist():
        (x, y), u = _entropy.unit_sharings(secrets)
        z, u = arx.threshold_add(x, y, u)
        wide.append(_entropy.entropy([z[1], u]))
    narrow = census(with_guard, _BITS).mask_entropy
    left = [_entropy.along_the_rounds(name, 0)[-1] for name in _entropy.ADDERS]
    return [
        _CLAIMS["theorem_2_correct"].exact(
            [fresh.is_correct and again.is_correct, fresh.is_uniform],
            f"(x + y) + w with a fresh w, at k = 4: every mask, for {len(some)} sets of secrets.",
        ),
        _CLAIMS["theorem_2_bits"].exact(
            not (fresh.leaking_bits or again.leaking_bits),
            f"At k = 4, single bits leak in {len(again.leaking_bits)} wires of (x + y) + y, and in "
            f"{len(fresh.leaking_bits)} of (x + y) + w. The sum's mask is tied to that of y.",
        ),
        _CLAIMS["theorem_2_guard"].exact(
            [narrow == _BITS + 1, min(wide) == 33],
            f"Their joint entropy is {narrow:g} of 5 bits for the worst secrets at k = 4, and at "
            f"least {min(wide)} of 33 for {len(wide)} random pairs at k = 32.",
        ),
        _CLAIMS["theorem_2_state"].exact(
            left[0],
            f"From one random state, with Algorithm 8. Algorithm 11 keeps {left[1]}, or {left[2]} "
            "with its operands exchanged. Our t-tests on ChaCha20 found no leak that follows.",
        ),
    ]


def _printed() -> list[Row]:
    def is_right(claim: Claim, found: Census, cause: str) -> Row:
        note = f"{found.wrong_fraction:.0%} of the results are wrong at k = {_BITS}. {cause}"
        return claim.exact(found.is_correct, note)

    printed: Gadget = lambda x, y: arx.biryukov_add(x, y, as_printed=True)  # noqa: E731
    adder = census(printed, _BITS, operator.add)
    rows = [
        is_right(_CLAIMS["algorithm_12"], adder, "Line 18 assigns to p, and should to z."),
        _CLAIMS["algorithm_12_bits"].exact(
            not adder.leaking_bits,
            "With a SecXor that works share by share, the first remasking of p leaks. The paper "
            "does not define SecXor, and the original was not at hand. Ours starts p under the "
            "mask of y.",
        ),
    ]
    cause = "The carry-in is taken from y, and should be from p, so every odd x goes wrong."
    for name, repaired in subtractors().items():
        key, found = name.lower().replace(" ", "_"), census(repaired, _BITS, operator.sub)
        ours = [found.is_correct, not found.leaking_bits]
        rows += [
            is_right(_CLAIMS[key], census(subtractors(True)[name], _BITS, operator.sub), cause),
            _CLAIMS[f"{key}_repaired"].exact(ours, "Every secret and mask at k = 4."),
        ]
    return rows


def _random_bits(claim: Claim) -> Row:
    def shares(tape: int) -> bytes:
        chacha = cipher(name, tape=tape.to_bytes(n_bytes, "little"))
        return bytes(chacha.encrypt_to_shares(bytes(32), bytes(64), nonce=bytes(12)))

    name = "chacha20-threshold-optimized"
    n_bytes = cipher(name).random_bytes_per_block
    unmasked = shares(0)
    of_state = sum(shares(1 << bit) != unmasked for bit in range(8 * n_bytes))
    guard = sum(random_widths(recorded(ADDERS["Algorithm 11"], 32)))
    note = (
        f"{of_state} bits of the kernel's tape change the output's shares. The guard is {guard} "
        "more, and only masks top bits that the last shift drops."
    )
    return claim.exact(of_state + guard, note)


def _rows(full: bool) -> list[Row]:
    shifted = census(lambda x: arx.sec_and_shift_opt(x, 1), _BITS)
    return [
        *_lemmas(),
        *_theorem("theorem_1", "Algorithm 8", full),
        *_theorem_2(),
        *_theorem("theorem_3", "Algorithm 11", full),
        _CLAIMS["theorem_3_step"].exact(
            shifted.is_uniform,
            f"Its mask has {shifted.mask_entropy:g} of {_BITS} bits after a shift by 1: the low "
            "bit is constant in both shares. That bit is always 0, so nothing leaks from it.",
        ),
        *_printed(),
        _random_bits(_CLAIMS["random_bits"]),
    ]


SECTION = Section([], [_rows])
