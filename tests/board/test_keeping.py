"""A capture with no path loses nothing, however it ends."""

import errno
import os
import shutil
from itertools import count

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels.board import _keeping
from mask_kernels.traces import _store

CALL = {"window": "gadget", "samples_per_cycle": 1, "seed": 0}


@pytest.fixture
def device(plug_in):
    return plug_in(scope="pro")


@pytest.fixture
def board(device):
    with mk.connect("usb", "stm32f3") as board:
        board.flash("aes-rivain-prouff")
        yield board


def at_trigger(device, number, act):
    seen, rises = device.bench.wiring.on_trigger, count(1)

    def on_trigger(is_high):
        if is_high and next(rises) == number:
            act()
        seen(is_high)

    device.bench.wiring.on_trigger = on_trigger


def test_ctrl_c_leaves_a_store_that_the_same_call_continues(
    board, tmp_path, seconds_to_stop, capsys
):
    board.capture(1, **CALL)
    assert seconds_to_stop(lambda: board.capture(10**6, **CALL), after=1) < 1
    (path,) = tmp_path.iterdir()
    kept = np.array(board.unfinished.samples)
    assert f"The {len(kept):,} traces so far are in {path}." in capsys.readouterr().err
    traces = board.capture(len(kept) + 3, path=path, **CALL)
    np.testing.assert_array_equal(traces.samples[:-3], kept)
    assert traces.provenance["session_starts"] == [0, len(kept)]


def test_any_other_failure_says_where_the_traces_are(board, device, tmp_path):
    whole = board.capture(60, **CALL)
    at_trigger(device, 70, lambda: setattr(device, "is_plugged_in", False))
    with pytest.raises(ConnectionError) as caught:
        board.capture(100, **CALL)
    (path,) = tmp_path.iterdir()
    assert str(path) in caught.value.__notes__[0]
    kept = mk.open_traces(path)
    assert 40 < len(kept) <= 60
    np.testing.assert_array_equal(kept.samples[:], whole.samples[: len(kept)])
    np.testing.assert_array_equal(kept.plaintexts, whole.plaintexts[: len(kept)])


def test_a_long_capture_is_on_the_disk_while_it_runs_and_leaves_nothing(
    board, device, tmp_path, monkeypatch
):
    monkeypatch.setattr(_keeping, "_SECONDS_IN_MEMORY_ALONE", 0)
    monkeypatch.setattr(_store, "_SECONDS_BETWEEN_COMMITS", 0)
    as_a_kill_leaves_it = tmp_path / "copy"
    at_trigger(device, 90, lambda: shutil.copytree(*tmp_path.iterdir(), as_a_kill_leaves_it))
    traces = board.capture(100, **CALL)
    assert [*tmp_path.iterdir()] == [as_a_kill_leaves_it]
    kept = mk.open_traces(as_a_kill_leaves_it)
    assert len(kept) > 32
    np.testing.assert_array_equal(kept.samples[:], traces.samples[: len(kept)])


def test_a_folder_that_takes_nothing_costs_no_trace(board, device, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_keeping, "_SECONDS_IN_MEMORY_ALONE", 0)
    monkeypatch.setattr(os, "fsync", full)
    assert len(board.capture(40, **CALL)) == 40
    at_trigger(device, 50, lambda: setattr(device, "is_plugged_in", False))
    with pytest.raises(ConnectionError, match=r"No space left.*board\.unfinished"):
        board.capture(100, **CALL)
    assert len(board.unfinished) > 20
