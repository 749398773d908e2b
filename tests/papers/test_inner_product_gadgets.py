import pytest

from mask_kernels.charts.parts.display import save_svg
from mask_kernels.papers._claims import published_claims
from mask_kernels.papers.inner_product.gadgets import SECTION, figure_1, table_1


@pytest.fixture(scope="module")
def rows():
    claims = published_claims("inner-product", "gadgets")
    by_claim = {row.claim: row for row in SECTION.rows(False)}
    assert len(by_claim) == len(claims)
    return {name: by_claim[claim.claim] for name, claim in claims.items()}


def test_figure_1_is_the_addition_chain(tmp_path):
    figure = figure_1()
    assert figure.data["exponent"].tolist() == [254, 252, 240, 12, 15, 3, 2]
    save_svg(figure.chart, tmp_path / "figure.svg")
    assert "G5: IPMult(2)" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("gadget", "formulas"),
    [
        ("IPMult(1)", lambda n: [2 * n * n - n, 3 * n * n, n * (n - 1) // 2]),
        ("IPMult(2)", lambda n: [4 * n * n - n, 3 * n * n + 2 * n, n * (n + 1) // 2]),
        ("SecIPRefresh", lambda n: [2 * n * (n - 1), n * (n - 1), n * (n - 1)]),
    ],
)
def test_table_1_matches_counts_by_hand(gadget, formulas):
    table = table_1().data
    for n, cells in table[table["gadget"] == gadget].groupby("shares"):
        assert cells["with zeros"].tolist() == formulas(n)


def test_which_lemmas_hold(rows):
    lemmas = {name: row.verdict for name, row in rows.items() if row.item.startswith("Lemma")}
    assert {name for name, verdict in lemmas.items() if verdict != "reproduced"} == {
        "lemma_5",
        "lemma_6",
    }
    assert rows["inversion_with_refreshes"].verdict == "reproduced"


def test_lemma_5_fails_for_every_vector_and_shows_its_witness(rows):
    assert "Refuted in 108 of 108 cases" in rows["lemma_5"].note
    assert "depend on a[0], a[1] and a[2]" in rows["lemma_5"].note


def test_two_probes_find_the_secret_only_where_entries_repeat(rows):
    """Of the 49 vectors (1, x, y) in GF(8), 6 × 5 have three distinct entries."""
    assert f"Refuted in {49 - 6 * 5} of 49" in rows["dependent_probing"].note


def test_randomness(rows):
    assert rows["randoms_against_refresh"].ours == "as many, fewer, fewer"
    assert rows["randoms_against_tables"].verdict == "reproduced"
