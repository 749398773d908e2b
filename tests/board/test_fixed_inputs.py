"""A capture of a reader's own code tries several fixed inputs, as a campaign does."""

import pytest

import mask_kernels as mk

# With the input zero, the last value has the mean weight of a random word.
HIDES_FROM_ZERO = """\
.syntax unified; .thumb; .global gadget; gadget:
ldrd r2, r3, [r1]; strd r2, r3, [r0]; eor r2, r2, #0x63636363; eors r2, r3; bx lr
"""
PLAN = {"plan": "fixed-vs-random", "seed": 0}


@pytest.fixture
def board(tmp_path):
    (tmp_path / "hiding.S").write_text(HIDES_FROM_ZERO)
    with mk.connect("virtual", leakage="value") as board:
        board.flash(tmp_path / "hiding.S", inputs=1, n_shares=2, randoms=0)
        yield board


def test_a_leak_that_hides_from_zero_is_found(board):
    traces = board.capture(1000, **PLAN)
    assert mk.ttest(traces).leaks and mk.ttest(traces).n_fixed_inputs == 6
    assert not mk.ttest(traces[traces["fixed_number"] <= 0]).leaks
    for number, fixed in enumerate(traces.provenance["fixed"]):
        chosen = traces[traces["fixed_number"] == number]
        assert {row.tobytes().hex() for row in chosen.plaintexts} == {fixed}
        assert len(chosen) == pytest.approx(50 if number else 250, rel=0.4)


@pytest.mark.filterwarnings("ignore:This run was begun")
def test_a_long_store_that_began_with_one_input_does_not_clear_the_code(board):
    board.capture(20, path="run.zarr", **PLAN)
    for n_traces in (250, 100):
        assert mk.ttest(board.capture(n_traces, path="run.zarr", **PLAN)).verdict == "inconclusive"
    asked = board.capture(250, path="run.zarr", fixed=bytes(4), **PLAN)
    assert mk.ttest(asked).verdict == "no leakage detected"


@pytest.mark.parametrize(("first", "n_inputs"), [(20, 1), (200, 2)])
def test_a_store_keeps_the_inputs_that_it_began_with(board, first, n_inputs):
    board.capture(first, path="run.zarr", **PLAN)
    longer = board.capture(first + 200, path="run.zarr", **PLAN)
    assert len({row.tobytes() for row in longer.plaintexts[longer.groups == 0]}) == n_inputs
    with pytest.raises(ValueError, match="made with fixed"):
        board.capture(first + 201, path="run.zarr", fixed=b"mine", **PLAN)
