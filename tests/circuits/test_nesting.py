import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mask_kernels as mk
from mask_kernels.circuits import GadgetError
from mask_kernels.gadgets import compilers
from mask_kernels.gadgets.aes import add
from mask_kernels.gadgets.boolean import isw_multiply, pairwise_refresh

record = mk.Circuit.record
REFRESH = record(pairwise_refresh, n_shares=3)
GADGETS = {
    "add": record(lambda a, b: add(REFRESH(a), REFRESH(b)), n_shares=3),
    "copy": record(lambda a: (REFRESH(a), REFRESH(a)), n_shares=3),
    "multiply": record(isw_multiply, n_shares=3),
}


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_nested_and_flat_circuits_agree(random_gadget, seed):
    gadget, domain = random_gadget(seed)

    def twice(a, b, rand, part):
        c, d = part(a, b, rand)
        return part(d, c, rand)

    nested = record(twice, n_shares=2, field=domain, part=record(gadget, n_shares=2, field=domain))
    inlined = record(twice, n_shares=2, field=domain, part=gadget)
    assert nested.count() == nested.flatten().count()
    assert nested.count().gates == inlined.count().gates
    assert len(set(nested.wire_names)) == len(nested.wire_names)
    runs = [c.evaluate([0, 1], [1, 1], seed=seed, wires=False) for c in (nested, inlined)]
    runs.append(nested.evaluate([0, 1], [1, 1], seed=seed))
    assert all(np.array_equal(run.outputs, runs[0].outputs) for run in runs)


def test_nested_wires_keep_their_names_and_lines():
    frame = GADGETS["copy"].to_frame().set_index("wire")
    assert frame.loc["pairwise_refresh#2.r#3", "line"].startswith("boolean.py")
    assert mk.verify(GADGETS["copy"], "sni")


def test_expansion_follows_the_matrix_of_gate_counts():
    def vector(circuit):
        counts = circuit.count()
        return np.array([counts.additions, counts.copies, counts.multiplications, counts.randoms])

    matrix = np.array([*map(vector, GADGETS.values()), [0, 0, 0, 3]])
    for circuit in GADGETS.values():
        for _ in range(3):
            expanded = circuit.expand(**GADGETS)
            assert (vector(expanded) == vector(circuit) @ matrix).all()
            circuit = expanded


def test_an_expanded_circuit_computes_the_same():
    def mixed(x, y, rand):
        r = rand()
        return [(x[0] * y[0]) ** 2 ^ x[0] * 3 ^ r ^ ~r ^ 5], [x[0] >> 1]

    gadgets = {"multiply": isw_multiply, "refresh": pairwise_refresh}
    gadgets["copy"] = lambda a, rand: (pairwise_refresh(a, rand), pairwise_refresh(a, rand))
    gadgets = {role: record(gadget, n_shares=2, field=16) for role, gadget in gadgets.items()}
    plain = record(mixed, n_shares=1, field=16)
    masked = plain.expand(**gadgets).expand(**gadgets)
    x, y = np.divmod(np.arange(256), 16)
    assert masked.outputs[0].encoding == mk.Boolean(n_shares=4, field=16)
    assert np.array_equal(masked.evaluate(x, y).decoded, plain.evaluate(x, y).decoded)
    assert len(set(masked.wire_names)) == len(masked.wire_names)
    assert mk.verify(plain.expand(**gadgets), "probing")


def test_a_cipher_sized_circuit_at_27_shares_is_never_written_out():
    def sbox(x, y):
        for k in range(115):
            x, y = y, [x[0] * y[0] if k % 4 == 0 else x[0] ^ y[0]]
        return x, y

    part = record(sbox, n_shares=1)

    def cipher(x, y):
        for _ in range(200):
            x, y = part(x, y)
        return x, y

    circuit = record(cipher, n_shares=1).expand(**GADGETS).expand(**GADGETS).expand(**GADGETS)
    assert len(circuit.inputs[0].wires) == 27
    assert circuit.count().gates > 70_000_000
    assert circuit.count().multiplications == 200 * 29 * 9**3
    assert len(circuit.to_c()) < 5_000_000
    with pytest.raises(ValueError, match="keep the nesting"):
        circuit.flatten()


def test_mistakes():
    with pytest.raises(GadgetError, match=r"(?s)test_nesting.py, line.*takes inputs of \[3\]"):
        record(lambda a: REFRESH(a), n_shares=2)
    with pytest.raises(GadgetError, match=r"works on GF\(2\)"):
        record(lambda a: REFRESH(a), n_shares=3, field=4)
    with pytest.raises(TypeError, match="pass rand"):
        REFRESH([0, 1, 1])
    with pytest.raises(ValueError, match="needs multiply="):
        GADGETS["multiply"].expand(add=GADGETS["add"])
    with pytest.raises(ValueError, match="copy must have 1 input"):
        REFRESH.expand(copy=REFRESH)
    with pytest.raises(ValueError, match="not linear"):
        record(lambda a, b: [a[0] | b[0]], n_shares=1).expand(**GADGETS)


@pytest.mark.parametrize("expander", [mk.Circuit.expand, compilers.expand, compilers.precomputable])
def test_a_gadget_that_does_not_compute_its_gate_is_refused(expander):
    sharewise = record(lambda a, b: [x * y for x, y in zip(a, b, strict=True)], n_shares=3)
    with pytest.raises(ValueError, match="given as multiply=, had a wrong result"):
        expander(REFRESH, multiply=sharewise)
    with pytest.raises(ValueError, match="given as copy=, had a wrong result"):
        expander(REFRESH, copy=record(lambda a: (a, [a[0], a[1], a[1]]), n_shares=3))
