"""The census and the proofs by linear algebra, against each other and against planted faults."""

import operator

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels.gadgets import arx
from mask_kernels.papers import arx as paper
from mask_kernels.papers.arx import _entropy, _widths, census
from mask_kernels.papers.arx._cosets import prove
from mask_kernels.papers.arx._small_cases import product_weights
from mask_kernels.papers.arx._wires import ADDERS, every_value, recorded
from mask_kernels.views.arx import carry_explorer, sharing_explorer


def repair_with(spoil):
    def gadget(x, y, rand):
        fresh = iter(spoil(rand(), rand()))
        return arx.refreshed_add(x, y, lambda: next(fresh))

    return gadget


@pytest.mark.parametrize("name", ["Algorithm 8", "Algorithm 11", "Algorithm 12"])
def test_census_verifier_and_proof_agree_on_words(name):
    circuit, found = recorded(ADDERS[name], 4), census(ADDERS[name], 4, operator.add)
    assert found.is_correct and found.is_uniform and not found.leaking_bits
    assert len(found.leaking_words) == (0 if name == "Algorithm 12" else 2)
    assert bool(mk.verify(circuit, "probing")) == (not found.leaking_words)
    doubtful = prove(circuit, operator.add, every_value([4, 4])).doubtful
    assert all(any(wire.endswith(leak) for wire in doubtful) for leak in found.leaking_words)


def test_the_repair_is_clean_by_brute_force_too():
    secrets = [[0, 0], [0, 15], [15, 15], [1, 15], [5, 3], [8, 6]]
    found = census(arx.refreshed_add, 4, operator.add, secrets=secrets)
    assert found.is_correct and found.is_uniform and not found.leaking_words


def test_the_proof_misses_neither_fresh_word_nor_a_wrong_sum():
    def proof(spoil, function=operator.add):
        return prove(recorded(repair_with(spoil), 8), function, _widths._sampled_pairs(8))

    assert proof(lambda m, r: (m, r)) == (True, [], 16)
    assert len(proof(lambda m, r: (m, r & 0)).doubtful) == 4
    assert proof(lambda m, r: (m & 0, r)).doubtful
    assert not proof(lambda m, r: (m, r), operator.xor).is_correct


def test_the_proof_refuses_a_degree_above_two():
    cubic = recorded(lambda x, y: [x[0] & y[0] & (x[0] << 1), x[1]], 4)
    with pytest.raises(ValueError, match="degree above two"):
        prove(cubic, operator.add, every_value([4, 4]))


def test_the_stored_proofs_cover_every_width_and_fit_todays_gadgets():
    rows = {(row["gadget"], row["bits"]): row for row in _widths.RUN.results()}
    assert all(row["correct"] for row in rows.values())
    for bits in range(1, 33):
        row = rows["Refreshed", bits]
        assert (row["words not cleared"], row["joint mask entropy"]) == (0, 2 * bits)
        assert row["secrets tried"] == (4**bits if bits <= 8 else 48)
    sample = [key for key in rows if key[1] == 4] + [("Refreshed", 16), ("Algorithm 10", 8)]
    for key in sample:
        assert _widths.checked(*key) == rows[key], _widths.RUN.command


@pytest.mark.parametrize("n_ones", [0, 1, 7, 16])
def test_a_cross_terms_variance_has_its_closed_form(n_ones):
    def moments(term):
        law = product_weights(term, n_ones)
        mean = law["weight"] @ law["probability"]
        return mean, (law["weight"] - mean) ** 2 @ law["probability"]

    inner_ones = np.clip(n_ones - 1, 0, 14)
    assert moments(1) == pytest.approx((15 / 4, (73 - 4 * inner_ones) / 16))
    assert moments(0) == pytest.approx((15 / 4, 73 / 16))


def test_the_rank_is_the_entropy_of_a_tied_mask():
    (x, y), u = _entropy.unit_sharings([0, 0])
    z, _ = arx.threshold_add(x, y, u)
    assert _entropy.entropy([x[1], y[1], u]) == 65
    assert (_entropy.entropy([z[1]]), _entropy.entropy([z[1], y[1]])) == (32, 33)


def test_only_the_papers_adders_lose_the_masks_of_the_state():
    left = paper.mask_entropy().data.query("round == 20").set_index("adder")["bits"]
    assert set(left[left < 512].index) == {"Algorithm 8", "Algorithm 11"}
    assert left.min() > 256


@pytest.mark.parametrize(("x", "y"), [(127, 1), (107, 54), (85, 170), (255, 255)])
def test_the_carry_explorer_ends_on_the_sum(x, y):
    cells = carry_explorer()._compute(x=x, y=y, step=4)
    assert int("".join(cells["text"][cells["row"] == 6])[::-1], 2) == (x + y) % 256


def test_pooling_the_secrets_hides_a_broken_gate():
    good, broken = (
        sharing_explorer()._compute(gate=gate).set_index(["secrets", "z"])["share"].sort_index()
        for gate in ("a fresh bit m", "the secret y as m")
    )
    assert good["all together"].equals(broken["all together"])
    assert set(good.drop("all together")) == {0.5} and broken.max() == 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: census(arx.sec_and_opt, 9), ValueError, "bits must be"),
        (lambda: census(arx.sec_and_opt, 8), ValueError, "past the limit"),
        (lambda: census(arx.sec_and_opt, 2, secrets=[[0, 4], [1, 1]]), ValueError, "from 0 to 3"),
        (lambda: census(arx.sec_and_opt, 2, secrets=[[0, 1]]), ValueError, "two or more rows"),
        (lambda: census(arx.threshold_add, 4), TypeError, "with_fresh_guard"),
        (lambda: census("adder", 4), TypeError, "callable"),
        (lambda: paper.mask_entropy(-1), ValueError, "seed must be"),
    ],
)
def test_bad_input_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()
