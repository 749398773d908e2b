"""The subfield, switching, polynomial and packed gadgets: values, draws and proofs."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets import packed, polynomial, switching, tower
from mask_kernels.gadgets.polynomial import stable_sharing

record, FIELD = mk.Circuit.record, mk.GF(256)
low_orders = pytest.mark.parametrize("d", [1, 2])


def status(circuit, model="value", **options):
    return mk.verify(circuit, "probing", model=model, **options).status


def extension(d):
    points = polynomial.product_points(stable_sharing(d))
    longer = mk.Shamir(order=d, points=points)
    return record(polynomial.extend, encoding=stable_sharing(d), outputs=longer, points=points)


def on_all_players(gadget, d):
    return record(gadget, encoding=stable_sharing(d, 2 * d + 1))


POLYNOMIAL = {
    "multiply": (partial(on_all_players, polynomial.multiply), lambda d: d * (2 * d + 1)),
    "refresh": (partial(on_all_players, polynomial.refresh), lambda d: d),
    "extend": (extension, lambda d: d * (d + 1)),
    "multiply_star": (
        lambda d: record(polynomial.multiply_star, encoding=stable_sharing(d)),
        lambda d: d * (4 * d + 3),
    ),
}


@settings(max_examples=15)
@given(st.integers(1, 4), st.lists(st.integers(0, 255), min_size=2, max_size=4), st.integers(0, 99))
def test_packing_inverting_and_unpacking_inverts_each_secret(d, secrets, seed):
    encoding, rand = packed.packing(d, len(secrets)), mk.Randomness(seed=seed)
    single = packed.unpacked(encoding)
    x = packed.pack([single.encode(secret, rand) for secret in secrets], rand, encoding)
    assert encoding.decode(x) == secrets
    results = packed.unpack(packed.inverse(x, rand, encoding), rand, encoding)
    assert [*map(single.decode, results)] == [FIELD(secret) ** 254 for secret in secrets]


def test_the_boolean_sboxes_are_right_on_every_byte():
    encoding, rand = mk.Boolean(n_shares=2), mk.Randomness(seed=0)
    sharings = [encoding.encode(byte, rand) for byte in range(256)]
    expected = []
    for byte in range(256):
        y = int(FIELD(byte) ** 254) * 0x101
        expected.append((y ^ y >> 4 ^ y >> 5 ^ y >> 6 ^ y >> 7 ^ 0x63) & 0xFF)
    assert [encoding.decode(tower.sbox(x, rand)) for x in sharings] == expected
    assert [*map(encoding.decode, switching.sub_bytes(sharings, rand))] == expected


@low_orders
def test_the_subfield_inversion_withstands_probes_and_not_glitches(d):
    circuit = record(tower.inverse, n_shares=d + 1, field=16, outputs=2)
    assert circuit.count().randoms == 7 * d * (d + 1) // 2
    assert status(circuit) == "proved"
    assert status(circuit, "glitch") == "refuted"


def test_the_subfield_inversion_needs_its_refreshes(monkeypatch):
    monkeypatch.setattr(tower, "pairwise_refresh", lambda x, rand: x)
    assert status(record(tower.inverse, n_shares=2, field=16, outputs=2)) == "refuted"


@low_orders
def test_switching_hides_every_secret_but_zero(d):
    circuit = record(switching.inverse_of_nonzero, n_shares=d + 1, field=4)
    assert circuit.count().randoms == d + d * d
    assert mk.verify(circuit, "correct", function=lambda x: x**2, secrets=[1, 2, 3])
    assert status(circuit, secrets=[1, 2, 3]) == "proved"
    assert status(circuit, "glitch", secrets=[1, 2, 3]) == "refuted"
    assert status(circuit) == "refuted"


@low_orders
def test_the_dirac_function_is_sni(d):
    circuit = record(lambda *given: switching.dirac(given[:8], given[8]), inputs=8, n_shares=d + 1)
    assert circuit.count().randoms == 7 * d * (d + 1) // 2
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0)
    assert circuit.evaluate(*bits, seed=0).decoded[0].tolist() == [1] + [0] * 255
    assert mk.verify(circuit, "sni")
    assert status(circuit, "glitch") == "refuted"


@pytest.mark.parametrize("name", POLYNOMIAL)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_polynomial_gadgets_withstand_glitches(name, d):
    make, n_randoms = POLYNOMIAL[name]
    circuit = make(d)
    assert circuit.count().randoms == n_randoms(d)
    function = (lambda a, b: a * b) if "multiply" in name else (lambda x: x)
    assert mk.verify(circuit, "correct", function=function)
    assert (status(circuit), status(circuit, "glitch")) == ("proved", "proved")


@pytest.mark.parametrize("name", ["multiply", "extend"])
def test_without_their_registers_they_fall_to_a_glitch(name, monkeypatch):
    monkeypatch.setattr(polynomial, "register", lambda value: value)
    circuit = POLYNOMIAL[name][0](1)
    assert (status(circuit), status(circuit, "glitch")) == ("proved", "refuted")


def test_the_polynomial_sbox_withstands_one_glitch_and_its_affine_layer_not_two():
    for gadget in (polynomial.inverse, polynomial.affine):
        assert status(on_all_players(gadget, 1), "glitch") == "proved"
    assert status(on_all_players(polynomial.affine, 2), "glitch") == "refuted"


def rank(rows):
    basis = []
    for row in rows:
        for known in basis:
            row = min(row, row ^ known)
        basis += [row] if row else []
    return len(basis)


@pytest.mark.parametrize("n_shares", [3, 5])
def test_the_affine_layer_withstands_two_probes_on_values(n_shares):
    # Its wires are affine in the bits of the secret and of four masks. Probes hide the secret
    # exactly if its bits add nothing to their rank.
    encoding = stable_sharing(2, n_shares)
    units = np.packbits(np.eye(41, 40, dtype=np.uint8), axis=1)
    shares = [
        [*map(int, encoding.encode(int(row[0]), mk.Randomness(tape=row[1:3].tobytes())))]
        for row in units
    ]
    circuit = record(polynomial.affine, encoding=encoding)
    wires = circuit.evaluate(shares=[shares], tape=units[:, 3:]).wires.astype(np.uint8)
    bits = np.unpackbits((wires[:-1] ^ wires[-1])[:, :, None], axis=2).astype(np.int64)
    forms = {tuple(wire) for wire in np.tensordot(1 << np.arange(40), bits, 1).tolist()}

    def leaks(*probes):
        rows = [row for probe in probes for row in probe]
        return rank(rows) > rank(row >> 8 for row in rows)

    assert not any(leaks(*pair) for pair in combinations(forms, 2))
    assert any(leaks(*triple) for triple in combinations(forms, 3))
    assert status(circuit) == "proved"


def test_three_probes_on_values_break_the_affine_layer_on_seven_shares():
    circuit, rng = on_all_players(polynomial.affine, 3), np.random.default_rng(0)
    probes = ["y[4]", "total[3]#3 ^ term[3]#3*249", "total[3]#6 ^ term[3]#6*1"]
    secrets = rng.integers(256, size=100)
    run = circuit.evaluate(secrets, seed=0)
    # Affine in bits: a sum of the probes' bits and a constant gives a sum of the secret's bits.
    seen = [np.ones(100, int), *(run[name] >> bit & 1 for name in probes for bit in range(8))]
    hidden = [secrets >> bit & 1 for bit in range(8)]
    seen, hidden = ([int("".join(map(str, row)), 2) for row in rows] for rows in (seen, hidden))
    assert rank(seen + hidden) < rank(seen) + rank(hidden)


@low_orders
@pytest.mark.parametrize("t", [1, 2])
def test_algorithm_2_withstands_probes_and_not_glitches_at_low_orders(d, t):
    encoding = packed.packing(d, t, 16) if t > 1 else stable_sharing(d, field=16)
    circuit, n = record(packed.multiply, encoding=encoding), d + t
    assert circuit.count().randoms == n + 3 * n * (n - 1) + d
    assert (status(circuit), status(circuit, "glitch")) == ("proved", "refuted")


@low_orders
def test_algorithm_2_may_square_with_no_refresh(d):
    encoding = packed.packing(d, 2, 16)
    square = record(lambda x, rand: packed.multiply(x, x, rand, encoding), encoding=encoding)
    assert status(square) == "proved"


def test_the_whole_packed_inversion_withstands_one_probe():
    assert status(record(packed.inverse, encoding=packed.packing(1, 2, 16))) == "proved"


@low_orders
def test_algorithms_3_and_4_withstand_probes(d):
    both = packed.packing(d, 2, 16)
    single = packed.unpacked(both)
    pack = record(lambda a, b, rand: packed.pack([a, b], rand, both), encoding=single, outputs=both)
    unpack = record(packed.unpack, encoding=both, outputs=[single, single])
    assert (pack.count().randoms, unpack.count().randoms) == (2 * (d + 1), 2 * (3 * d + 2))
    assert (status(pack), status(unpack)) == ("proved", "proved")


def test_a_sharing_that_a_gadget_cannot_take_is_refused():
    rand, counting = mk.Randomness(seed=0), mk.Shamir(order=1)
    x = counting.encode(1, rand)
    with pytest.raises(ValueError, match="multiply_star"):
        polynomial.multiply(x, x, rand, counting)
    with pytest.raises(ValueError, match="stable_sharing"):
        polynomial.power(x, 2, counting)
    with pytest.raises(ValueError, match="Expected 2 sharings"):
        packed.pack([x], rand, packed.packing(1, 2))
