import pytest

import mask_kernels as mk
from mask_kernels.charts.parts.display import specification
from mask_kernels.views import board as charts


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    path = mk.images.write_template(tmp_path_factory.mktemp("gadget") / "and.S")
    with mk.connect("virtual", leakage="overwrite") as board:
        board.flash(path, inputs=2, n_shares=2, randoms=1)
        traces = board.capture(200, plan="fixed-vs-random", seed=0, path=path.with_suffix(".zarr"))
    return traces, mk.ttest(traces)


def test_the_bars_name_the_instructions_that_leak(leaky):
    chart = specification(charts.instructions(*leaky, function="gadget"))
    assert chart["title"]["text"] == "2 of 21 instructions beyond the threshold"
    assert chart["description"].endswith("ldr r3, [r1, #4]; movs r6, r3")


def test_the_bands_cover_the_trace(leaky):
    bands = charts.annotated_trace(leaky[0]).layer[0].data
    assert [*bands["start"], leaky[0].n_samples] == [0, *bands["end"]]
    assert bands["function"].tolist().count("gadget") == 1


def test_the_explorer_keeps_each_results_peak(leaky):
    quiet = mk.ttest(leaky[0][:, :40])
    explorer = charts.ttest_explorer({("a", "x"): leaky[1], ("a", "y"): quiet}, ("One", "Two"))
    peaks = [max(row["t"]) for row in explorer._static_spec()["data"]["values"]]
    assert peaks == pytest.approx([leaky[1].max_t, quiet.max_t], rel=1e-4)


def test_what_cannot_be_mapped_to_instructions_is_refused(leaky):
    traces, result = leaky
    with pytest.raises(ValueError, match="Do not select"):
        charts.annotated_trace(traces[:, 8:])
    with pytest.raises(ValueError, match="No function 'main'"):
        charts.instructions(traces, result, function="main")
    with pytest.raises(ValueError, match=r"board\.capture took"):
        mk.board.listing(mk.Traces(traces.samples[:]))
