from fractions import Fraction
from math import comb

import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets.boolean import isw_multiply
from mask_kernels.shuffling import parameters, shuffle


def test_the_papers_parameters_and_the_smaller_ones_of_the_exact_tail():
    assert [parameters(167 * width).chernoff[:2] for width in (4, 60)] == [(668, 4), (668, 60)]
    found = parameters(10**9)
    assert (found.exact.order, found.best.order) == (536, 128)


def test_the_failure_probability_is_the_binomial_tail():
    t = 700
    order, width, _, failure = parameters(t, 2**-40).best
    ways = sum(comb(t, hits) * (width - 1) ** (t - hits) for hits in range(order // 2 + 1, t + 1))
    assert failure == pytest.approx(float(Fraction(ways, width**t)), rel=1e-9, abs=0)


@given(st.integers(1, 10**6), st.sampled_from([1, 2, 10, 40, 80, 128, 512]))
def test_every_choice_meets_the_goal_and_the_best_is_cheapest(t, bits):
    found = parameters(t, 2.0**-bits)
    choices = (found.chernoff, found.exact, found.best)
    assert all(choice.failure <= 2.0**-bits for choice in choices)
    assert found.best.operations == min(choice.operations for choice in choices)


def test_the_costs_are_those_of_the_counted_circuits():
    found = parameters(9, 0.01)
    counts = mk.Circuit.record(isw_multiply, n_shares=10).count()
    assert found.masking.operations == counts.gates + counts.randoms
    circuit = mk.Circuit.record(isw_multiply, n_shares=found.best.order + 1)
    assert found.best.operations == shuffle(circuit, found.best.width).n_operations
    assert "2^-" in parameters(5000)._repr_html_()
    assert found.chart().to_dict()["layer"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "n_probes must be"),
        ((100, 80), "such as 2\\*\\*-80"),
        ((100, 0), "probability from"),
        ((100, float("nan")), "probability from"),
        ((100, "2^-80"), "probability from"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        parameters(*arguments)
