from dataclasses import replace

import jupytext
import numpy as np
import pytest

from mask_kernels.papers.inner_product import leakage_tests


def test_claims_about_the_chip_need_hardware():
    rows = leakage_tests.SECTION.rows(False)
    assert {row.verdict for row in rows if row.item.startswith("Figure")} == {"needs hardware"}
    assert {row.evidence for row in rows} == {"emulated"}


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    """The four campaigns, stopped after 10,000 traces, written and read back."""
    jobs = [(scheme, masks, 10_000) for scheme, masks, _ in leakage_tests.RUN.jobs]
    folder = tmp_path_factory.mktemp("results")
    run = replace(leakage_tests.RUN, jobs=jobs, made_by=dict, folder=folder)
    run.write()
    return run


@pytest.mark.parametrize("scheme", leakage_tests._SCHEMES)
@pytest.mark.parametrize(("masks", "n_traces"), [("off", 10_000), ("on", 1_000_000)])
def test_the_stored_runs_have_the_papers_sizes_and_begin_as_todays(
    short_run, scheme, masks, n_traces
):
    stored = leakage_tests.RUN.result(scheme, masks, n_traces)
    assert stored["provenance"]["n_traces"] == n_traces
    long, short = stored["test"], short_run.result(scheme, masks, 10_000)["test"]
    np.testing.assert_allclose(short["growth"], long["growth"][: len(short["growth"])], rtol=1e-9)
    # A leak's t grows as the root of the number of traces, and the rest is noise.
    expected = long["t"] * np.sqrt(10_000 / n_traces)
    slack = {"rtol": 1e-3} if masks == "off" else {"rtol": 0.1, "atol": 8}
    np.testing.assert_allclose(short["t"], expected, **slack)


def test_a_full_run_is_stored_and_read_back(short_run, monkeypatch):
    monkeypatch.setattr(leakage_tests, "_N_TRACES", {"on": 10_000})
    monkeypatch.setattr(leakage_tests, "RUN", short_run)
    stored, fresh = (leakage_tests.figure_6(full=full) for full in (False, True))
    assert stored.name == "figure-6" and stored.data["scheme"].nunique() == 2
    np.testing.assert_allclose(stored.data["t"], fresh.data["t"], rtol=1e-3, atol=1e-4)


def test_the_chapters_repair_and_its_prediction_hold(repository):
    """Its prose rests on the compiler's choice of registers, which a new release may change."""
    chapter = jupytext.read(repository / "book" / "inner-product" / "a-million-traces.md")
    sources = [cell.source for cell in chapter.cells if cell.cell_type == "code"]
    names = {}
    for source in sources:
        if "import" in source or "def " in source or source.startswith("after ="):
            exec(source.replace("1_000_000", "200_000").replace("100_000", "100"), names)
    before, half_way, after = (names[n].report().leaks for n in ("before", "half_way", "after"))
    line = before["line"][0]
    assert (before["source"][0], before["component"][0]) == (names["LINE"], "overwrite")
    assert set(half_way["component"][half_way["line"] == line]) == {"pipeline", "bus"}
    assert after["function"].tolist() == ["isw_multiply"]

    for L2, components in ((7, ["pipeline"]), (23, [])):
        leaks = names["one_sbox"]("aes-inner-product", L=[1, L2]).report().leaks
        assert leaks["component"].tolist() == components
        assert sum(names["bare_bits"](L2, power) > 0 for power in (2, 4, 16)) == len(components)
