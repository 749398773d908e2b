"""The expanding compiler, and the cut into a precomputation and an online phase."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets import random_probing as gadgets
from mask_kernels.gadgets.boolean import isw_multiply
from mask_kernels.gadgets.compilers import expand, precomputable

record = mk.Circuit.record
PRODUCT = record(lambda a, b: [a[0] * b[0]], n_shares=1, field=256)
STEPS = {
    mk.GF(256): [
        lambda x, y: x ^ y,
        lambda x, y: x * y,
        lambda x, y: x * 3,
        lambda x, y: x ^ 0x63,
        lambda x, y: x**2,
        lambda x, y: x**7,
    ],
    mk.Words(4): [
        lambda x, y: x ^ y,
        lambda x, y: x & y,
        lambda x, y: x | y,
        lambda x, y: x + y,
        lambda x, y: x - y,
        lambda x, y: x + 5,
        lambda x, y: ~x,
        lambda x, y: x >> 1,
        lambda x, y: x.rotate_left(3),
    ],
}


@st.composite
def circuits(draw):
    field = draw(st.sampled_from([*STEPS]))
    step = st.tuples(st.sampled_from(STEPS[field]), st.integers(0, 9), st.integers(0, 9))
    steps = draw(st.lists(step, min_size=2, max_size=5))

    def program(a, b):
        values = [a[0], b[0]]
        for operation, left, right in steps:
            values.append(operation(values[left % len(values)], values[right % len(values)]))
        return [values[-1]], [values[-2]]

    return record(program, n_shares=1, field=field)


@settings(max_examples=30)
@given(circuits(), st.integers(0, 99))
def test_both_compilers_keep_the_function_of_any_circuit(circuit, seed):
    inputs = np.random.default_rng(seed).integers(circuit.field.size, size=(2, 32))
    expected = circuit.evaluate(*inputs).decoded
    expanded = expand(circuit).evaluate(*inputs, seed=seed, wires=False).decoded
    np.testing.assert_array_equal(expanded, expected)
    phases = precomputable(circuit)
    np.testing.assert_array_equal(phases.precompute(32, seed=seed).run(*inputs), expected)
    assert phases.online.count().randoms == 0


@pytest.mark.parametrize("expansions", [1, 2, 3])
def test_a_product_stores_4l_words_and_takes_6l_operations_and_one_more(expansions):
    phases, n = precomputable(PRODUCT, expansions), 3**expansions
    assert (phases.n_shares, phases.stored_words) == (n, 4 * n)
    assert phases.online.count().gates == 6 * n + 1
    assert phases.precomputation.count().randoms == [78, 1962, 44118][expansions - 1]
    assert phases.precompute(seed=0).run(0x57, 0x83)[0].tolist() == [0xC1]


def test_expanding_twice_is_expanding_the_expansion():
    once_more, twice = expand(expand(PRODUCT)), expand(PRODUCT, 2)
    assert once_more.count() == twice.count()
    tape = np.random.default_rng(0).integers(256, size=(1, twice.count().randoms))
    shares = [np.arange(9)[None], np.arange(9, 18)[None]]
    first, second = (c.evaluate(shares=shares, tape=tape, wires=False) for c in (once_more, twice))
    np.testing.assert_array_equal(first.outputs, second.outputs)


@pytest.mark.parametrize(
    ("expansions", "options", "n_shares", "randoms"),
    [
        (1, {"multiply": isw_multiply}, 3, 3),
        (1, {"multiply": record(isw_multiply, n_shares=4, field=256)}, 4, 6),
        (2, {"n_shares": 2}, 4, 6 * 2 + 4 * 6 + 14 * 2 + 10 * 2),
    ],
)
def test_any_base_gadgets_will_do(expansions, options, n_shares, randoms):
    expanded = expand(PRODUCT, expansions, **options)
    assert (len(expanded.inputs[0].wires), expanded.count().randoms) == (n_shares, randoms)
    assert expanded.evaluate(0x57, 0x83, seed=0).decoded[0].tolist() == [0xC1]
    ready = precomputable(PRODUCT, expansions, **options).precompute(seed=0)
    assert ready.run(0x57, 0x83)[0].tolist() == [0xC1]


def test_the_two_phases_give_the_shares_of_algorithm_3_on_one_tape():
    phases, rng = precomputable(PRODUCT), np.random.default_rng(0)
    (a, b), tape = rng.integers(256, size=(2, 4)), rng.integers(256, size=78)
    masks, stored = phases.precomputation.evaluate(shares=[a[:3], b[:3]], tape=tape[None]).outputs
    (public,) = phases.online.evaluate(shares=[a[3:], b[3:], stored]).outputs
    elements = ([*map(mk.GF(256), shares)] for shares in (a, b))
    expected = gadgets.multiply_p(*elements, mk.Randomness(tape=tape))
    assert [*masks[0], *public[0]] == [*map(int, expected)]


def largest_bias(phases):
    """How far any online wire's mean moves between the secrets (0, 0) and (1, 1)."""
    rng, n_runs, means = np.random.default_rng(0), 4000, []
    for secret in (0, 1):
        masks = rng.integers(2, size=(2, n_runs, 3))
        _, stored = phases.precomputation.evaluate(shares=list(masks), seed=secret).outputs
        public = secret ^ np.bitwise_xor.reduce(masks, axis=2)
        run = phases.online.evaluate(shares=[*public, stored])
        means.append([run[name].mean() for name in phases.online.wire_names])
    return np.abs(np.subtract(*means)).max()


def test_no_online_wire_shows_a_secret_and_a_planted_loss_of_r1_and_r2_is_caught():
    bits = record(lambda a, b: [a[0] * b[0]], n_shares=1)
    assert largest_bias(precomputable(bits)) < 0.05

    def unmasked_submultiply(a, b, rand, parts):
        zeros = [r ^ r for r in (rand() for _ in range(6))]
        return honest(a, b, lambda: zeros.pop() if zeros else rand(), parts)

    honest = gadgets.submultiply
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gadgets, "submultiply", unmasked_submultiply)
        # With a gadget of its own, so that no cache hands the fault on.
        faulty = precomputable(bits, multiply=record(gadgets.multiply, n_shares=3))
    assert largest_bias(faulty) > 0.4


def test_a_precomputation_is_good_for_one_use_and_is_then_wiped():
    ready = precomputable(PRODUCT).precompute(3, seed=0)
    assert ready.run([2, 3], [2, 2])[0].tolist() == [4, 6]
    with pytest.raises(ValueError, match="has 1 left, not 2"):
        ready.run([1, 1], [1, 1])
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(TypeError, match="used twice"):
            duplicate(ready)
    assert ready.run(5, 1)[0].tolist() == [5]
    assert not ready._masks.any() and not ready._results.any()
    with pytest.raises(ValueError, match="is spent"):
        ready.run(5, 1)


@pytest.mark.parametrize("inputs", [(1,), (1, 256), ([1, 2], [1]), ("x", 1)])
def test_bad_inputs_spend_nothing(inputs):
    ready = precomputable(PRODUCT).precompute(2, seed=0)
    with pytest.raises((TypeError, ValueError)):
        ready.run(*inputs)
    assert ready.n_left == 2


@pytest.mark.parametrize("compiler", [expand, precomputable])
@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((isw_multiply,), {}, "Record the unmasked function"),
        ((PRODUCT, 0), {}, "expansions"),
        ((PRODUCT, 6), {}, "limit is 256"),
        ((PRODUCT,), {"times": isw_multiply}, "no gadget 'times'"),
        ((PRODUCT,), {"copy": gadgets.refresh}, "2 output"),
        ((PRODUCT,), {"multiply": record(isw_multiply, n_shares=3)}, r"over GF\(256\)"),
    ],
)
def test_a_bad_request_names_its_cause(compiler, arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compiler(*arguments, **options)


def test_ctrl_c_stops_a_precomputation(seconds_to_stop):
    phases = precomputable(record(lambda x: [x[0] ** 254], n_shares=1, field=256), 3)
    assert seconds_to_stop(phases.precompute, after=0.1) < 1
