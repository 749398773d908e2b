"""The ARX paper's tables and rows, and the stored runs behind them."""

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels.papers import arx as paper
from mask_kernels.papers.arx import _images
from mask_kernels.papers.arx._counting import arm, generic
from mask_kernels.papers.arx._wires import recorded


@pytest.fixture(scope="module")
def card():
    return mk.papers.scorecard("arx").to_frame()


def test_every_published_claim_has_one_row(card, repository):
    published = (repository / "data" / "published" / "arx").glob("*.toml")
    assert len(card) == sum(path.read_text("utf-8").count("\n[claims.") for path in published)
    assert not card.duplicated(["item", "claim"]).any()


@pytest.mark.parametrize(
    ("item", "verdicts"),
    [
        ("Lemma 1", "r"),
        ("Lemma 2", "r"),
        ("Lemma 3", "r"),
        ("Lemma 5", "r"),
        ("Theorem 1", "rd"),
        ("Theorem 2", "rddd"),
        ("Theorem 3", "rdd"),
        ("Algorithm 14", "dr"),
        ("Algorithm 15", "dr"),
        ("Section 5", "r"),
        ("Appendix E", "rrn"),
    ],
)
def test_the_verdicts_that_the_chapters_report(card, item, verdicts):
    assert "".join(card["verdict"][card["item"] == item].str[0]) == verdicts


@pytest.mark.parametrize(
    ("share", "counts"),
    [
        (lambda a, b: a & (b << 4), (2, 1)),
        (lambda a, b: a | ~(b << 4), (3, 1)),
        (lambda a, b: a ^ ~b, (2, 2)),
        (lambda a, b: (a << 1) & (b << 4), (3, 2)),
        (lambda a, b: (a & b) ^ ((a & b) << 1), (4, 2)),
    ],
)
def test_what_arm_gets_for_nothing(share, counts):
    circuit = recorded(lambda x, y: [share(x[0], y[0]), x[1]], 32)
    assert (generic(circuit), arm(circuit)) == counts


def test_the_assembly_has_the_counted_instructions():
    counted = paper.table_2().data.set_index("gadget")["ARM, 32 bits"]
    adders = [f"{name}: x + y" for name in ("Algorithm 8", "Algorithm 11", "Our repair")]
    written = [costs["adder"] for costs in _images.COSTS.results()[1:4]]
    assert written == counted[adders].tolist() == [94, 78, 84]


@pytest.mark.parametrize("stored", _images.COSTS.results(), ids=lambda c: c["cipher"])
def test_the_stored_costs_fit_todays_firmware(stored):
    assert _images.costs(stored["cipher"]) == stored, _images.COSTS.command


def test_a_stored_t_test_fits_todays_firmware():
    name = "chacha20-threshold-optimized"
    stored = _images.TESTS.result(name, "on", 1_000_000)
    assert stored["provenance"]["n_traces"] == 1_000_000
    fresh = _images.t_test(name, "on", 10_000)
    # A leak's t grows as the root of the number of traces, and the rest is noise.
    expected = np.array(stored["t"]) / 10
    np.testing.assert_allclose(
        fresh["t"], expected, rtol=0.1, atol=5, err_msg=_images.TESTS.command
    )
