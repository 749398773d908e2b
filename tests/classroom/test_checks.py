"""A planted mistake in a solution must fail its check, with the hint that fits it."""

import traceback

import numpy as np
import pandas as pd
import pytest

from mask_kernels.classroom import Lab
from mask_kernels.classroom._lab import attempt
from mask_kernels.classroom._notebooks import code_of, student_copy
from mask_kernels.classroom._plan import plan_of

MISTAKES = [
    (
        1,
        "predict",
        "return WEIGHT[SBOX[np",
        "return WEIGHT[np.array(range(256))[np",
        "S-box's input",
    ),
    (1, "predict", "None] ^ plaintexts]]", "None] ^ plaintexts]].T", "Transpose"),
    (1, "predict", "return WEIGHT[SBOX[np", "WEIGHT[SBOX[np", "`return` missing"),
    (1, "correlate", " / deviations", "", "covariance"),
    (1, "correlate", " / len(samples)", "", "number of traces"),
    (1, "mask", "integers(256,", "integers(255,", "No mask is ever 255"),
    (1, "mask", "size=len(secrets))", "size=1).repeat(len(secrets))", "One mask serves"),
    (1, "mask", "masks = rng.", "masks = np.random.default_rng(0).", "same masks"),
    (1, "mask", "256, size=len(secrets))", "256)", "One mask serves"),
    (1, "mask", "secrets ^ masks, masks", "secrets ^ masks", "one share"),
    (1, "combine", "centred = samples - samples.mean(axis=0)", "centred = samples", "mean off"),
    (1, "combine", "shape[1], 1)", "shape[1])", "each pair once"),
    (1, "mask", "integers(256,", "integers(1, 256,", "allow 0"),
    (1, "mask", "integers(256,", "integers(2,", "single bits"),
    (
        1,
        "correlate",
        "rows.std(axis=1), columns.std(",
        "rows.var(axis=1), columns.var(",
        "variances",
    ),
    (2, "welch", "/ len(group)", "/ group.size", "not `size`"),
    (2, "bit_scores", "((masks >> bit) & 1)", "(masks & 1 << bit)", "Count 1 for each"),
    (3, "choose", "min(candidates", "min(range(160, 170)", "one of the candidates"),
    (4, "kogge_stone", "return x ^ y ^ (g << 1)", "return (x + y) % 2**bits", "no `%`"),
    (4, "kogge_stone", "while d < bits:", "while False:", "Short carries"),
    (4, "masked_and", "r = rand()", "r = rand", "with brackets"),
    (4, "masked_add", "return xor(xor(x, y), shift(g, 1))", "return [x[0] + y[0], x[1]]", "`+`"),
    (5, "chance_to_win", "np.prod([min", "np.array([min", "one number"),
    (6, "steal", "x += 1 << bit", "x += 128 >> bit", "reverse order"),
    (2, "welch", "gap / np.sqrt(spread)", "gap / spread", "square root"),
    (2, "welch", "/ len(group)", "/ len(fixed)", "its own n"),
    (2, "mean_weights", "mask_values].mean(", "mask_values].sum(", "Take the mean"),
    (2, "bit_scores", "(masks >> bit)", "(masks >> 7 - bit)", "reversed"),
    (2, "random_bytes", "200 * 6", "160 * 6", "key schedule"),
    (3, "first_share", "TIMES[L2, masks]", "L2 * masks", "multiplies integers"),
    (3, "joint_table", "WEIGHT[firsts], WEIGHT[masks]", "WEIGHT[masks], WEIGHT[firsts]", "swapped"),
    (3, "information", "np.log2", "np.log", "nats"),
    (3, "choose", "min(candidates", "max(candidates", "leaks the most"),
    (3, "choose", "L2: bits(L2, noise_variance)", "L2: bits(L2, 1)", "noise_variance that comes"),
    (4, "kogge_stone", "return x ^ y ^ (g << 1)", "return x + y", "uses `+`"),
    (4, "kogge_stone", "return x ^ y ^ (g << 1)", "return x ^ y ^ g", "one place higher"),
    (4, "kogge_stone", "return x ^ y ^ (g << 1)", "return p ^ (g << 1)", "first p"),
    (4, "kogge_stone", "while d < bits:", "while 2 * d < bits:", "Short carries"),
    (
        4,
        "masked_and",
        "(r ^ (a[0] & b[1])) ^ (a[1] & b[0])",
        "a[0] & b[1] ^ a[1] & b[0] ^ r",
        "meet",
    ),
    (4, "masked_add", "refresh(shift(p, d), rand)", "shift(p, d)", "refresh one side"),
    (4, "blame", "pd.Series(np.abs(t))", "pd.Series(t)", "negative t"),
    (4, "blame", "ascending=False", "ascending=True", "wrong order"),
    (5, "chance_to_win", "min(count, width)", "count", "certainty"),
    (5, "failure_probability", " * (1 - p) ** (s - i)", "", "factor 1 - p"),
    (5, "expansions", "if f(p) >= p:", "if False:", "does not end"),
    (5, "attack_reuse", "np.abs(effects).sum(axis=0)", "np.sum(effects, axis=0)", "magnitudes"),
    (6, "plain_select", "z ^ (x & (y ^ z))", "x & y | ~x & z", "every AND or OR"),
    (6, "select", "boolean.pairwise_refresh(differences, rand)", "differences", "not 1-PINI"),
    (6, "select", "multiply(x,", "multiply(boolean.pairwise_refresh(x, rand),", "budget"),
    (6, "select", "in zip(z, flips)", "in zip(y, flips)", "y where x is 1"),
    (6, "steal", "< 0.25", "> 0.25", "inverted"),
    (6, "repaired", "other", "t", "follow each other"),
]


@pytest.mark.parametrize(("number", "name", "old", "new", "hint"), MISTAKES)
def test_a_mistake_gets_its_hint(solved, number, name, old, new, hint):
    function = solved(number, (old, new))[name]
    mistake = attempt(plan_of(number), name, function, np.random.default_rng(0))
    assert isinstance(mistake, AssertionError) and hint in str(mistake)


@pytest.mark.parametrize("number", range(1, 7))
def test_nothing_written_or_nothing_returned_passes_no_check(number):
    plan, blank = plan_of(number), {}
    for cell in code_of(student_copy(plan.master)):
        if cell.startswith("def ") and cell.endswith("NotImplementedError()"):
            exec(cell, blank)
    for name in plan.checks:
        assert "Put your code" in str(attempt(plan, name, blank[name], np.random.default_rng(0)))
        mistake = attempt(plan, name, lambda *_, **__: None, np.random.default_rng(0))
        assert "`return` missing" in str(mistake), name


@pytest.mark.parametrize("form", [pd.DataFrame, np.ndarray.tolist, iter, np.float32])
def test_a_right_result_passes_in_any_container(solved, form):
    Lab(1).check("predict", lambda plaintexts: form(solved(1)["predict"](plaintexts)))


def test_every_check_has_a_planted_mistake():
    checks = {(number, name) for number in range(1, 7) for name in plan_of(number).checks}
    assert {mistake[:2] for mistake in MISTAKES} == checks


@pytest.mark.parametrize(
    ("number", "name", "function", "error"),
    [
        (1, "predict", lambda plaintexts: plaintexts[99], IndexError),
        (4, "kogge_stone", lambda x, y, bits: 1 / 0, ZeroDivisionError),
        (5, "expansions", lambda f, p, target: f("p"), TypeError),
    ],
)
def test_a_crash_shows_her_own_error_and_nothing_of_the_check(number, name, function, error):
    with pytest.raises(error) as crash:
        Lab(number).check(name, function)
    frames = [frame.name for frame in traceback.extract_tb(crash.tb)]
    assert frames[1:] == ["check", "<lambda>"]
    assert crash.value.__context__ is crash.value.__cause__ is None
