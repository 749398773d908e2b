import json

import numpy as np
import pytest
import vl_convert
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.assessment import aes_intermediate, bivariate_ttest, fit_templates
from mask_kernels.charts.parts.peaks import peak_cells, peak_positions


def rows_with(chart, field):
    return [row for rows in chart.to_dict()["datasets"].values() for row in rows if field in row]


@given(st.integers(1, 3000), st.integers(1, 40), st.integers(0, 99))
def test_every_value_lies_between_kept_values_of_its_own_stretch(length, n_stretches, seed):
    values = np.random.default_rng(seed).normal(size=length)
    kept = peak_positions(values, n_stretches)
    assert len(kept) <= 2 * n_stretches + 2
    is_near = abs(np.arange(length)[:, None] - kept) <= length / n_stretches
    assert (is_near & (values[kept] >= values[:, None])).any(axis=1).all()
    assert (is_near & (values[kept] <= values[:, None])).any(axis=1).all()


def test_a_coarse_grid_keeps_each_cell_s_peak(rng):
    table = rng.normal(size=(333, 130))
    for top, bottom, left, right, row, column, peak in zip(
        *peak_cells(table).values(), strict=True
    ):
        assert peak == abs(table[top:bottom, left:right]).max() == abs(table[row, column])


def test_a_chart_of_500_000_samples_is_small_and_keeps_lone_peaks(rng):
    samples, groups = rng.integers(99, size=(40, 500_000), dtype=np.int16), np.arange(40) % 2
    planted = [0, 123_457, 250_001, 499_999]
    samples[:, planted] += np.outer(groups, [400, -400, 900, -700]).astype(np.int16)
    for result, name in ((mk.ttest(samples, groups), "t"), (mk.snr(samples, groups), "snr")):
        drawn = {row["sample"]: row[name] for row in rows_with(result.chart(), name)}
        assert len(drawn) < 1300
        assert [drawn[at] for at in planted] == getattr(result, name)[planted].tolist()
    assert len(rows_with(mk.Traces(samples).chart(8), "value")) < 5000


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("noise", [0, 1])
def test_every_chart_draws_and_has_a_description(noise, rng, key, weights):
    groups = rng.integers(2, size=600)
    plaintexts = rng.integers(256, size=(600, 16))
    leaked = weights[aes_intermediate(plaintexts, key)]
    samples = np.c_[leaked, groups] + rng.normal(0, noise, (600, 17))
    traces = mk.Traces(samples, plaintexts=plaintexts, keys=key, groups=groups)
    templates = fit_templates(traces, leaked[:, 0], points=1)
    results = [
        traces,
        mk.ttest(traces),
        bivariate_ttest(traces, between=([0, 4, 16], slice(3, 17, 2))),
        mk.snr(traces),
        mk.cpa(traces),
        templates,
        templates.perceived_information(traces, leaked[:, 0]),
        templates.attack(traces, byte=0, classes=weights.clip(1, 7)),
    ]
    charts = [result.chart() for result in results]
    charts += [results[1].evolution_chart(), results[4].evolution_chart(), results[4].chart(3)]
    charts.append(mk.cpa(traces, order=2, key_bytes=1).chart(1))
    for chart in charts:
        specification = chart.to_dict()
        assert specification["description"]
        text = json.dumps(specification, allow_nan=False)
        assert "role-mark" in vl_convert.vegalite_to_svg(text, vl_version="5.21")
    assert all(len(result.to_frame()) and "<p>" in result._repr_html_() for result in results)
