"""The ARX paper's algorithms compute what they should, for every sharing and any word size."""

import operator

import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets import arx
from mask_kernels.papers.arx import census
from mask_kernels.papers.arx._wires import ADDERS, recorded, subtractors


def guarded(gate, *after):
    return lambda x, rand: gate(x, rand() & 1, *after)


GADGETS = {
    "Algorithm 1": (
        lambda x, y: [arx.kogge_stone_add(x[0] ^ x[1], y[0] ^ y[1]) ^ x[1], x[1]],
        operator.add,
    ),
    "Algorithm 2": (
        lambda x, y: [arx.kogge_stone_subtract(x[0] ^ x[1], y[0] ^ y[1]) ^ x[1], x[1]],
        operator.sub,
    ),
    "Algorithm 3": (lambda x, y, rand: arx.sec_and(x, y, rand() & 1), operator.and_),
    "Algorithm 4": (lambda x, y: arx.sec_and_xor(x, y, y[::-1]), lambda x, y: x & y ^ y),
    "Algorithm 5": (guarded(arx.sec_and_shift, 2), lambda x: x & x << 2),
    "Algorithm 6": (lambda x, y: arx.sec_and_shift_xor(x, y, 2), lambda x, y: x & y << 2 ^ y),
    "Algorithm 9": (arx.sec_and_opt, operator.and_),
    "Algorithm 10": (lambda x: arx.sec_and_shift_opt(x, 1), lambda x: x & x << 1),
    **{name: (gadget, operator.add) for name, gadget in ADDERS.items()},
    **{name: (gadget, operator.sub) for name, gadget in subtractors().items()},
}


@pytest.mark.parametrize("name", GADGETS)
def test_every_sharing_at_4_bits(name):
    gadget, function = GADGETS[name]
    circuit = recorded(gadget, 4)
    n_inputs, n_randoms = len(circuit.inputs), circuit.count().randoms
    # The repair's two words are not enumerated here: tests/papers/ proves it for all of them.
    cases = np.indices([16] * 2 * n_inputs + [2], np.uint8).reshape(2 * n_inputs + 1, -1)
    shares = [cases[2 * i : 2 * i + 2].T for i in range(n_inputs)]
    randoms = {"tape": cases[-1:].T} if n_randoms == 1 else {"seed": 0}
    result = circuit.evaluate(shares=shares, wires=False, **randoms).decoded[0]
    assert np.array_equal(result, function(*(s[:, 0] ^ s[:, 1] for s in shares)) & 15)


@pytest.mark.parametrize("name", GADGETS)
def test_every_operand_at_8_bits(name):
    gadget, function = GADGETS[name]
    circuit = recorded(gadget, 8)
    n_inputs = len(circuit.inputs)
    secrets = np.tile(np.indices([256] * n_inputs, np.uint8).reshape(n_inputs, -1), 8)
    result = circuit.evaluate(*secrets, seed=0, wires=False).decoded[0]
    assert np.array_equal(result, function(*secrets))


def test_algorithm_4_with_three_operands_of_its_own():
    found = census(arx.sec_and_xor, 3, lambda x, y, u: x & y ^ u)
    assert found.is_correct and found.is_uniform and not found.leaking_words


@pytest.mark.parametrize(("bits", "span"), [(4, 2), (8, 4)])
def test_algorithm_7_finds_runs_of_propagate_bits(bits, span):
    circuit = recorded(lambda x, y, rand: arx.propagates(x, y, rand() & 1), bits)
    x, y = np.indices([2**bits] * 2).reshape(2, -1)
    expected = np.bitwise_and.reduce([(x ^ y) << i for i in range(span)])
    assert np.array_equal(circuit.evaluate(x, y, seed=0).decoded[0], expected)


@given(st.integers(1, 64), st.data())
def test_any_word_size_with_the_guard_passed_on(bits, data):
    words = mk.Words(bits)
    value = st.sampled_from([0, 1, words.size - 1]) | st.integers(0, words.size - 1)
    x, y, w = (words(data.draw(value)) for _ in range(3))
    rand = mk.Randomness(words, seed=bits)

    def shared(secret):
        mask = rand()
        return [secret ^ mask, mask]

    for function, operations in {
        operator.add: [
            arx.chained(arx.threshold_add, rand() & 1),
            arx.chained(arx.optimized_add, rand() & 1),
            arx.biryukov_add,
            lambda x, y: arx.refreshed_add(x, y, rand),
        ],
        operator.sub: [
            arx.chained(arx.threshold_subtract, rand() & 1),
            arx.chained(arx.optimized_subtract, rand() & 1),
            arx.biryukov_subtract,
        ],
    }.items():
        for operation in operations:
            z = operation(operation(shared(x), shared(y)), shared(w))
            assert z[0] ^ z[1] == function(function(x, y), w)


def test_a_chain_hands_each_guard_to_the_next_addition():
    byte, guards = mk.Words(8), []

    def watched(x, y, u):
        guards.append(u)
        return arx.optimized_add(x, y, u)

    add = arx.chained(watched, byte(1))
    for x0 in (0x10, 0x11, 0x13, 0x20):
        add([byte(x0), byte(7)], [byte(3), byte(5)])
    assert guards == [1, 0, 1, 1]


@pytest.mark.parametrize("adder", [arx.threshold_add, arx.optimized_add])
def test_a_stuck_guard_still_adds_and_is_caught(adder):
    found = census(lambda x, y: adder(x, y, x[0] & 0)[0], 4, operator.add)
    assert found.is_correct and found.leaking_bits


@pytest.mark.parametrize("subtract", [arx.threshold_subtract, arx.optimized_subtract])
def test_as_printed_a_subtraction_is_two_short_for_odd_x(subtract):
    gadget = arx.with_fresh_guard(lambda x, y, u: subtract(x, y, u, as_printed=True))
    assert census(gadget, 4, lambda x, y: x - y - 2 * (x % 2)).is_correct


def test_plain_integers_are_refused_with_the_fix():
    with pytest.raises(TypeError, match=r"Words\(32\)\(5\)"):
        arx.kogge_stone_add(5, 3)
