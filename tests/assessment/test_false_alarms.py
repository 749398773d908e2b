"""The promised rate of false alarms, by simulation, and that keeping it costs few real leaks."""

import numpy as np
import pytest
from scipy import stats

import mask_kernels as mk
from mask_kernels.assessment import BivariateAccumulator, TTestAccumulator
from mask_kernels.assessment._confirmation import confirmation

pytestmark = pytest.mark.filterwarnings("ignore:The groups were not|Clipping")

NOISES = {
    "normal": lambda rng, shape: rng.standard_normal(shape, np.float32),
    "skewed": lambda rng, shape: rng.standard_exponential(shape, np.float32),
    "a coin": lambda rng, shape: rng.integers(2, size=shape, dtype=np.int8),
    "a coarse converter": lambda rng, shape: (rng.standard_normal(shape, np.float32) / 3).round(),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("sizes", [(3, 3), (8, 8), (30, 30), (8, 100), (50, 1000), (300, 20)])
def test_noise_alone_keeps_to_the_rate(sizes, noise, rng):
    groups = np.repeat([0, 1], sizes)
    samples = NOISES[noise](rng, (len(groups), min(40_000, 6_000_000 // len(groups))))
    for order in range(1, 5 if min(sizes) >= 8 else 2):
        result = mk.ttest(samples, groups, order=order, steps=1)
        assert not result.leaks and not len(result.leaking_samples)
        # The promise is too small a chance to see, so each sample is also tried at a larger one.
        for score in (4.6, 5):
            passing = (np.abs(result.t) > score) & (result._confirmation > score)
            assert passing.sum() <= stats.poisson.isf(1e-4, 2 * stats.norm.sf(score) * len(passing))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("sizes", [(4, 4), (8, 100), (50, 1000)])
def test_pairs_of_noise_raise_no_alarm(sizes, noise, rng):
    groups = np.repeat([0, 1], sizes)
    samples = NOISES[noise](rng, (len(groups), 150))
    assert not mk.bivariate_ttest(samples, groups, steps=1).leaks
    assert not BivariateAccumulator().update(samples, groups).result().leaks


def test_a_peak_that_a_small_group_explains_is_explained(rng):
    groups = np.repeat([0, 1], (50, 1000))
    result = mk.ttest(rng.standard_exponential((1050, 5000)), groups, order=2)
    assert result.max_t > result.corrected_threshold and result.verdict == "no leakage detected"
    assert "Not counted as leaks" in result.summary and "chance alone" not in result.summary
    assert "could be chance" in str(result.chart().to_dict()["title"])


@pytest.mark.parametrize("sizes", [(12, 12), (10, 200), (40, 1000)])
def test_the_confirmation_is_near_fishers_exact_test(sizes, rng):
    for _ in range(100):
        ones = [rng.integers(size + 1) for size in sizes]
        shares = [count / size for count, size in zip(ones, sizes, strict=True)]
        tails = stats.hypergeom(sum(sizes), sum(ones), sizes[0])
        exact = stats.norm.isf(min(tails.cdf(ones[0]), tails.sf(ones[0] - 1)))
        if exact > 3:
            assert confirmation(shares, shares, sizes) == pytest.approx(exact, abs=0.25)


@pytest.mark.parametrize("sizes", [(40, 40), (50, 1000), (1000, 50)])
def test_small_groups_see_their_smallest_effect(sizes, rng):
    groups = np.repeat([0, 1], sizes)
    samples = rng.normal(size=(len(groups), 1000))
    effect = mk.ttest(samples, groups).smallest_effect
    found = mk.ttest(samples + effect * groups[:, None], groups).leaking_samples
    assert 0.8 < len(found) / 1000 < 0.97


@pytest.mark.parametrize("spread", [0.1, 10])
def test_a_real_second_order_leak_shows_in_unequal_groups(spread, rng):
    groups = np.repeat([0, 1], (200, 1000))
    samples = rng.normal(0, 8, (1200, 100))
    samples[:200, 7] *= spread
    test = TTestAccumulator(2).update(samples.round(), groups)
    assert test.result().leaking_samples.tolist() == [7] and not test.result(1).leaks


def test_each_fixed_input_is_tested_on_its_own(rng):
    groups, numbers = rng.integers(2, size=4000), rng.integers(2, size=4000)
    samples = rng.normal(size=(4000, 6))
    # Taken together, the two inputs cancel.
    sign = (groups == 0) * (2 * numbers - 1)
    samples[:, 1] += 0.5 * sign
    samples[:, 4] += sign * samples[:, 3]
    traces = mk.Traces(samples, groups=groups, fixed_number=numbers)
    pooled, apart = mk.ttest(traces, groups), mk.ttest(traces)
    assert not pooled.leaks and apart.leaking_samples.tolist() == [1]
    assert apart.corrected_threshold == pytest.approx(
        stats.t.isf(stats.norm.sf(4.5) / 12, np.bincount(numbers[groups == 0]).min() - 1)
    )
    assert "6 samples and 2 fixed inputs" in apart.summary
    first, second = (TTestAccumulator().update(traces[numbers == k]) for k in (0, 1))
    restored = TTestAccumulator.from_state(first.merge(second).state())
    np.testing.assert_allclose(restored.result().t, apart.t)
    for result in (mk.bivariate_ttest(traces), BivariateAccumulator().update(traces).result()):
        assert [3, 4] in result.leaking_samples.tolist()
    assert [3, 4] not in mk.bivariate_ttest(traces, groups).leaking_samples.tolist()
