from functools import reduce
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import chisquare

import mask_kernels as mk
from mask_kernels.circuits import register
from mask_kernels.gadgets import boolean, inner_product, shuffling as gadgets
from mask_kernels.shuffling import _networks, _regions, mask_regions, shuffle
from mask_kernels.shuffling._pure import built

AND = mk.Circuit.record(lambda a, b: [a[0] * b[0]], n_shares=1)
each_gate = pytest.mark.parametrize("gate", ["lookup", "circuit", "sorting"])
STEPS = [
    lambda x, y, rand: x ^ y,
    lambda x, y, rand: x * y,
    lambda x, y, rand: x ^ 1,
    lambda x, y, rand: ~x,
    lambda x, y, rand: register(x),
    lambda x, y, rand: (x ^ (r := rand())) ^ (y ^ r),
]
programs = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(0, 9), st.integers(0, 9)), max_size=4
)


def circuit_of(program, field):
    def function(a, b, rand):
        wires = [a[0], b[0]]
        for step, x, y in program:
            wires.append(step(wires[x % len(wires)], wires[y % len(wires)], rand))
        return [wires[-1]], [a[0]], [1]

    return mk.Circuit.record(function, n_shares=1, field=field)


def same_outputs(transformed, circuit, size):
    secrets = np.random.default_rng(0).integers(size, size=(len(circuit.inputs), 60), dtype="u8")
    ours, theirs = transformed.evaluate(*secrets, seed=1), circuit.evaluate(*secrets, seed=2)
    return np.array_equal(ours.decoded, theirs.decoded)


@settings(max_examples=15)
@given(programs, st.sampled_from([mk.GF(2), mk.GF(256), mk.Words(64)]), st.integers(0, 2))
def test_masking_and_then_shuffling_keep_any_function(program, field, n_probes):
    circuit = circuit_of(program, field)
    masked = mask_regions(circuit, n_probes)
    assert {len(port.wires) for port in masked.outputs} == {2 * n_probes + 1}
    assert len(set(masked.wire_names)) == len(masked.wire_names)
    assert same_outputs(masked, circuit, field.size)
    assert same_outputs(shuffle(masked, 5), circuit, field.size)


@pytest.mark.parametrize("gate", ["circuit", "sorting"])
@settings(max_examples=8)
@given(programs, st.sampled_from([mk.GF(2), mk.GF(256), mk.Words(64)]))
def test_the_pure_gates_keep_any_function_even_when_keys_collide(gate, program, field):
    circuit = circuit_of(program, field)
    shuffled = shuffle(circuit, 8, gate=gate, key_bits=1)
    assert same_outputs(shuffled, circuit, field.size)
    assert len(set(shuffled.circuit.wire_names)) == len(shuffled.circuit.wire_names)


@each_gate
def test_other_encodings_and_gates_can_be_shuffled(gate):
    encoding = mk.InnerProduct([1, 7])
    multiply = mk.Circuit.record(inner_product.multiply, encoding=encoding)
    assert same_outputs(shuffle(multiply, 4, gate=gate, key_bits=2), multiply, 256)
    words = mk.Circuit.record(
        lambda a, b: [(a[0] + b[0]).rotate_left(3) | a[0] >> 1], n_shares=1, field=mk.Words(8)
    )
    assert same_outputs(shuffle(words, 4, gate=gate, key_bits=2), words, 256)


@pytest.mark.parametrize("gate", ["lookup", "circuit"])
def test_positions_are_uniform_and_independent(gate):
    run = shuffle(AND, 4, gate=gate).evaluate(np.ones(8000, int), 1, seed=0)
    joint = reduce(lambda so_far, name: 4 * so_far + run[name].position, AND.wire_names, 0)
    assert chisquare(np.bincount(joint, minlength=64)).pvalue > 1e-3


def test_the_sorting_gates_position_does_not_follow_its_operands():
    run = shuffle(AND, 4, gate="sorting").evaluate(np.ones(8000, int), 1, seed=0)
    a, b, out = (run[name].position for name in AND.wire_names)
    assert chisquare(np.bincount((4 * a + out)[a == b], minlength=16)).pvalue > 1e-3
    assert chisquare(np.bincount((3 * a + out)[a != b], minlength=12)).pvalue > 1e-3


@pytest.mark.parametrize("gate", ["lookup", "circuit"])
def test_every_slot_is_that_of_the_readable_gadget(gate):
    circuit = mk.Circuit.record(lambda a, rand: [rand() * rand() ^ a[0]], n_shares=1, field=256)
    run, field = shuffle(circuit, 8, gate=gate).evaluate([7], seed=0), mk.GF(256)
    _, r, s, product_, _ = (run[name] for name in circuit.wire_names)
    rand = mk.Randomness(tape=[0, 32 * int(product_.position[0])])
    x, y = (gadgets.Shuffled(int(w.position[0]), (*map(field, w.slots[0]),), rand) for w in (r, s))
    assert [*map(int, (x * y).slots)] == product_.slots[0].tolist()


@pytest.mark.parametrize(("n", "width"), [(2, 1), (3, 7), (6, 60)])
def test_the_counted_operations_are_those_of_section_6(n, width):
    shuffled = shuffle(mk.Circuit.record(boolean.isw_multiply, n_shares=n), width)
    assert shuffled.n_operations == n * (n - 1) // 2 * (width + 1) + n * (3 * n - 2) * (
        5 * width + 3
    )


def test_batchers_network_sorts_every_string_of_bits():
    bits = np.array([*product((0, 1), repeat=16)], np.uint8).T
    for low, high in _networks.comparisons(16):
        bits[low], bits[high] = bits[low] & bits[high], bits[low] | bits[high]
    assert (bits[:-1] <= bits[1:]).all()


def test_the_network_as_a_circuit_takes_a_value_anywhere_with_equal_chance():
    def network(inputs, rand):
        return [wire for rail in _networks.randomizing_network(*inputs, rand) for wire in rail]

    circuit = built(network, 2, 4, mk.GF(2))
    tape = [*product((0, 1), repeat=circuit.count().randoms)]
    (out,) = circuit.evaluate(shares=[[0, 1, 0, 0]] * 2, tape=tape).outputs
    assert (out[:, :4] == out[:, 4:]).all()
    assert out[:, :4].sum(axis=0).tolist() == [len(tape) // 4] * 4


def one_probe_a_region_leaks(masked):
    """Exactly: some XOR of probes, one a region, has a bias that depends on the secret."""
    flat = masked.flatten()
    every = np.array([*product((0, 1), repeat=3 + flat.count().randoms)], np.uint8)
    signs = 1.0 - 2 * flat.evaluate(shares=[every[:, :3]], tape=every[:, 3:]).wires
    secret = signs[:, :3].prod(axis=1)
    regions = {}
    for wire, gate in enumerate(flat.gates):
        # A region holds its gates, and the wires that enter them.
        regions.setdefault(gate.block, set()).update([wire, *gate.operands] if gate.block else [])
    regions = [signs[:, sorted(wires)] for wires in regions.values() if wires]
    assert len(regions) == 2
    alone = [secret @ region for region in regions]
    together = [(x.T * secret) @ y for x, y in combinations(regions, 2)]
    return any(biases.any() for biases in alone + together)


def test_three_shares_withstand_a_probe_in_each_region_but_not_without_refreshes(monkeypatch):
    square = mk.Circuit.record(lambda a: [a[0] * a[0]], n_shares=1)
    assert mask_regions(square, 1).count().randoms == 3 + 3 + 3 + 3
    assert not one_probe_a_region_leaks(mask_regions(square, 1))
    no_refresh = mk.Circuit.record(lambda a: a, n_shares=3)
    monkeypatch.setattr(_regions, "_refresh", lambda n, domain: no_refresh)
    assert one_probe_a_region_leaks(mask_regions(square, 1))


def test_hits_count_the_probes_on_signals_and_the_charts_draw():
    run = shuffle(AND, 4).evaluate([0, 1] * 50, 1, seed=0)
    assert (run.hits([(name, s) for name in ("a[0]", "out[0]") for s in range(4)]) == 2).all()
    assert (run.hits([("b[0]", 2)] * 2) == (run["b[0]"].position == 2)).all()
    assert run.to_frame(1).query("is_signal")["value"].tolist() == [1, 1, 1]
    assert run.chart().to_dict()["layer"]
    assert mask_regions(AND, 1).chart(blocks=True).to_dict()["layer"]
    assert "void " in shuffle(AND, 2, gate="circuit").circuit.to_c()


def recorded(function, **options):
    return mk.Circuit.record(function, **{"n_shares": 1, "field": mk.Words(8)} | options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: shuffle(boolean.isw_multiply, 4), "recorded first"),
        (lambda: shuffle(AND, 0), "from 1 to 4,096"),
        (lambda: shuffle(AND, 6, gate="circuit"), "power of two, such as 8"),
        (lambda: shuffle(AND, 2, gate="sorting"), "from 4 to 128"),
        (lambda: shuffle(AND, 4, gate="table"), "'lookup', 'circuit', 'sorting'"),
        (lambda: shuffle(AND, 4).circuit, 'gate="circuit"'),
        (lambda: shuffle(AND, 4).evaluate(), "one array for each input"),
        (lambda: shuffle(AND, 4).evaluate([2], [0]), "values of GF"),
        (lambda: shuffle(AND, 4096).evaluate(np.zeros(10**5, int), 0), "past the limit"),
        (lambda: shuffle(AND, 4).evaluate(0, 0).hits([("a[0]", 4)]), "from 0 to 3"),
        (lambda: shuffle(AND, 4).evaluate(0, 0).hits(["a[0]"]), "pairs of a wire and a slot"),
        (lambda: shuffle(AND, 4).evaluate(0, 0)["a0"], "no wire 'a0'"),
        (lambda: shuffle(mask_regions(AND, 9), 1024, gate="circuit"), "past the limit"),
        (lambda: shuffle(recorded(lambda a, b: [a[0] - b[0]]), 4, gate="sorting"), "difference"),
        (lambda: mask_regions(recorded(lambda a, b: [a[0] + b[0]]), 1), "not linear"),
        (lambda: mask_regions(AND, 129), "from 0 to 128"),
        (
            lambda: mask_regions(
                mk.Circuit.record(lambda a: a, encoding=mk.InnerProduct([1, 7])), 1
            ),
            "n_shares=1",
        ),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
