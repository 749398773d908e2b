import numpy as np
import pytest
import scalib.metrics
from scipy import stats

import mask_kernels as mk
from mask_kernels.assessment import BivariateAccumulator, bivariate_ttest


def scipy_t(samples, groups):
    def products(x):
        x = x - x.astype(float).mean(0)
        return x[:, :, None] * x[:, None, :]

    halves = [products(samples[groups == group]) for group in (0, 1)]
    return stats.ttest_ind(*halves, equal_var=False).statistic


def test_agrees_with_scipy_for_every_type(full_range, rng):
    samples, groups = full_range(300, 9), rng.integers(2, size=300)
    t = bivariate_ttest(samples, groups).t
    np.testing.assert_allclose(t, scipy_t(samples, groups), atol=1e-9)
    np.testing.assert_allclose(np.diag(t), mk.ttest(samples, groups, order=2).t, atol=1e-9)


def test_agrees_with_scalib(rng):
    samples = rng.normal(0, 99, (2000, 12)).astype(np.int16)
    groups, pairs = rng.permutation(2000).astype(np.uint16) % 2, np.triu_indices(12, 1)
    peer = scalib.metrics.MTtest(2, np.array(pairs, np.uint32))
    peer.fit_u(samples, groups)
    expected = peer.get_ttest() * np.sqrt(999 / 1000)
    np.testing.assert_allclose(bivariate_ttest(samples, groups).t[pairs], expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore:Clipping")
def test_an_offset_and_a_constant_sample_change_nothing(rng):
    samples, groups = rng.normal(1e6, 1, (2000, 5)), rng.integers(2, size=2000)
    expected = scipy_t(samples - 1e6, groups)
    samples[:, 2], expected[2], expected[:, 2] = 0.1, 0, 0
    np.testing.assert_allclose(bivariate_ttest(samples, groups).t, expected, atol=1e-8)


def test_shares_at_two_times_leak_only_as_a_pair(rng, weights):
    groups, masks = rng.integers(2, size=4000), rng.integers(256, size=4000)
    samples = rng.normal(size=(4000, 60))
    samples[:, 11] += weights[masks]
    samples[:, 47] += weights[masks ^ rng.integers(256, size=4000) * groups]
    assert not mk.ttest(samples, groups, order=2).leaks
    assert bivariate_ttest(samples, groups).leaking_samples.tolist() == [[11, 47]]
    narrow = bivariate_ttest(samples, groups, between=(slice(10, 20), [47, 3]))
    assert (narrow.t.shape, narrow.peak) == ((10, 2), (11, 47))
    assert narrow.to_frame().sort_values("t").iloc[-1][["first", "second"]].tolist() == [11, 47]
    assert not bivariate_ttest(samples, groups, between=(slice(12, 30), slice(40, 60))).leaks


def test_tiles_and_merges_equal_the_whole(rng, on_disk):
    samples, groups = rng.normal(5, 1, (90, 450)), rng.integers(2, size=90)
    whole = bivariate_ttest(samples, groups)
    assert len(whole.to_frame()) == 450 * 451 // 2
    tiled = bivariate_ttest(on_disk(samples), groups, memory_mb=16)
    np.testing.assert_allclose(tiled.t, whole.t, atol=1e-9)
    between = (slice(0, 300), slice(100, 450))
    narrowed = bivariate_ttest(samples, groups, between=between, memory_mb=16)
    np.testing.assert_allclose(narrowed.t, whole.t[between], atol=1e-9)
    merged = BivariateAccumulator(between)
    for rows in (slice(0, 1), slice(1, 40), slice(40, 90)):
        merged.merge(BivariateAccumulator(between).update(samples[rows], groups[rows]))
    np.testing.assert_allclose(merged.result().t, whole.t[between], atol=1e-9)
