import functools
import inspect

import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.circuits import GadgetError
from mask_kernels.gadgets import inner_product
from mask_kernels.gadgets.boolean import isw_multiply, simple_refresh

record = mk.Circuit.record


@given(st.integers(0, 10**6))
def test_a_circuit_computes_what_its_gadget_does(random_gadget, seed):
    gadget, domain = random_gadget(seed)
    circuit = record(gadget, n_shares=2, field=domain)
    rand = mk.Randomness(domain, seed=seed)
    a, b = [rand(), rand()], [rand(), rand()]
    drawn = []

    def noted(**options):
        drawn.append(rand(**options))
        return drawn[-1]

    wanted = gadget(a, b, noted)
    assert circuit(a, b, mk.Randomness(domain, tape=drawn)) == wanted
    batch = circuit.evaluate(shares=[[a] * 3, b], tape=drawn)
    assert [shares.tolist() for shares in batch.outputs] == [[shares] * 3 for shares in wanted]
    assert len(set(circuit.wire_names)) == len(circuit.wire_names) == batch.wires.shape[1]


def test_wires_are_named_after_their_variables_or_formulas():
    circuit = record(isw_multiply, n_shares=2)
    assert circuit.wire_names == (
        *("a[0]", "a[1]", "b[0]", "b[1]", "c[0]#1", "c[1]#1", "r", "c[0]#2", "a[0]*b[1]"),
        *("r ^ a[0]*b[1]", "a[1]*b[0]", "(r ^ a[0]*b[1]) ^ a[1]*b[0]", "c[1]#2"),
    )
    lines, first = inspect.getsourcelines(isw_multiply)
    drawing = first + next(k for k, line in enumerate(lines) if "rand()" in line)
    row = circuit.to_frame().set_index("wire").loc["r"]
    assert row.tolist() == ["rand()", "random", f"boolean.py, line {drawing}"]


def test_the_callers_names_win_and_calls_are_numbered():
    names = record(inner_product.inverse, encoding=mk.InnerProduct([1, 7])).wire_names
    assert {"x12[1]", "multiply#2.T[0,1]", "multiply#4.U[1,0]"} <= set(names)


def test_a_gadget_with_no_source_file():
    scope = {}
    exec("def f(a, rand):\n    r = rand()\n    return [a[0] ^ r, a[1] ^ r]", scope)
    assert record(scope["f"], n_shares=2).to_frame().loc[2].tolist() == [
        "r",
        "rand()",
        "random",
        "f, line 2",
    ]


@pytest.mark.parametrize(
    "gadget",
    [
        lambda a, rng: simple_refresh(a, rng),
        lambda a, draw: simple_refresh(a, draw),
        lambda *arguments: simple_refresh(*arguments),
        lambda a, *, rand: tuple(simple_refresh(a, rand)),
        functools.partial(simple_refresh),
        record(simple_refresh, n_shares=3),
    ],
)
def test_ways_to_take_rand(gadget):
    assert record(gadget, inputs=1, n_shares=3).count().randoms == 2


def test_keywords_and_the_vector_reach_the_gadget():
    circuit = record(inner_product.multiply_dependent, encoding=mk.InnerProduct([1, 7]), exponent=4)
    assert circuit.evaluate(range(256)).decoded[0].tolist() == [
        mk.GF(256)(x) ** 5 for x in range(256)
    ]


def test_counts_of_isw():
    counts = record(isw_multiply, n_shares=5).count()
    assert (counts.additions, counts.multiplications, counts.randoms) == (40, 25, 10)
    assert (counts.copies, counts.gates) == (2 * 5 * 4 + 10, 65)
    assert counts.to_frame().set_index("kind").loc["wires", "count"] == 180


def branches(a, rand):
    r = rand()
    if a[0]:  # here
        return [a[0], a[1]]
    return [a[0] ^ r, a[1] ^ r]


def compares(a):
    return [share ^ (share == 1) for share in a]  # here


def indexes(a):
    return [[1, 0][a[0]], a[1]]  # here


def indexes_an_array(a):
    return [np.array([1, 0])[a[0]], a[1]]  # here


def drops_a_share(a, rand):
    if len(a) == 2:
        return [a[0] ^ a[1]]  # here
    return a


def only_slices(a):
    return a[:1]  # here


def forgets_to_return(a):
    a[0] ^= 1  # here


def has_a_large_constant(a):
    return [a[0] ^ 0x63, a[1]]  # here


def has_a_short_table(a):
    return [a[0].lookup([1]), a[1]]  # here


def forgets_to_call(a, rand):
    return [a[0] ^ rand, a[1]]  # here


@pytest.mark.parametrize(
    ("gadget", "message"),
    [
        (branches, "branches on a share"),
        (compares, "compares"),
        (indexes, r"share\.lookup"),
        (indexes_an_array, r"share\.lookup"),
        (drops_a_share, "returns 1 share"),
        (only_slices, "returns 1 share"),
        (forgets_to_return, "got None"),
        (has_a_large_constant, r"GF\(2\)"),
        (has_a_short_table, "needs 2 entries"),
        (forgets_to_call, "a share or a constant"),
    ],
)
def test_an_error_points_at_the_line(gadget, message):
    lines, first = inspect.getsourcelines(gadget)
    number = first + next(k for k, line in enumerate(lines) if line.endswith("# here\n"))
    with pytest.raises(GadgetError, match=message) as error:
        record(gadget, inputs=1, n_shares=2)
    assert str(error.value).startswith(f"test_record.py, line {number}: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give n_shares="),
        ({"inputs": 1, "n_shares": 2}, "cannot be called with 1 input"),
        ({"inputs": 3, "n_shares": 2}, "cannot be called with 3 input"),
        ({"n_shares": 2, "outputs": 2}, "Expected 2 output"),
        ({"n_shares": 3, "encoding": mk.InnerProduct([1, 7])}, "contradicts"),
        ({"inputs": [mk.Boolean(n_shares=2), mk.Boolean(n_shares=2, field=4)]}, "one field"),
        ({"encoding": mk.Boolean(n_shares=2, mask_values=[1, 2])}, "masks are uniform"),
    ],
)
def test_bad_declarations(options, message):
    with pytest.raises(ValueError, match=message):
        record(isw_multiply, **options)


def test_a_wire_cannot_cross_into_another_recording():
    kept = []
    record(lambda a: kept.extend(a) or a, n_shares=2)
    for gadget in (lambda a: [a[0] ^ kept[0], a[1]], lambda a: kept):
        with pytest.raises(GadgetError, match="another recording"):
            record(gadget, n_shares=2)


@pytest.mark.parametrize(
    "encoding",
    [
        mk.InnerProduct([1, 7, 91]),
        mk.Shamir(order=1, n_shares=3),
        mk.Multiplicative(n_shares=3, divide=True),
        mk.Packed(order=1, n_secrets=2),
    ],
)
def test_secrets_are_shared_afresh_in_each_execution(encoding):
    secret = [9, 200] if isinstance(encoding, mk.Packed) else 9
    run = record(lambda a: a, encoding=encoding).evaluate([secret] * 5000, seed=1)
    assert run.decoded[0].tolist() == [secret] * 5000
    assert encoding.decode(run.outputs[0][0].tolist()) == secret
    assert len(set(run["a[0]"].tolist())) >= 255


def test_leakage_of_words():
    run = record(lambda a: [~a[0]], n_shares=1, field=mk.Words(64)).evaluate([0, 2**63 + 5])
    assert run.hamming_weights().tolist() == [[0, 64], [3, 61]]
    assert run.to_frame().columns.tolist() == ["a[0]", "out[0]"]


@pytest.mark.parametrize(
    ("secrets", "options", "message"),
    [
        ([[0, 1]], {}, "one array for each"),
        ([[0, 2], [0, 1]], {}, r"values of GF\(2\)"),
        ([[0, -1], [0, 1]], {}, r"values of GF\(2\)"),
        ([[0.5], [0]], {}, "whole numbers"),
        ([[0, 1], [0, 1, 1]], {}, "one row an execution"),
        ([], {"shares": [[[0, 1, 1]], [[0, 1]]]}, r"shape \(N, 2\)"),
        ([0, 0], {"tape": [[0, 1]]}, r"tape must have shape \(N, 1\)"),
        ([], {}, "either the secrets"),
    ],
)
def test_bad_batches(secrets, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        record(isw_multiply, n_shares=2).evaluate(*secrets, **options)
