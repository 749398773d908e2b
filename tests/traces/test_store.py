"""The store and the exports."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import chipwhisperer as cw
import numpy as np
import pytest
import trsfile
import zarr

import mask_kernels as mk
from mask_kernels.traces import _store

ENDLESS_WRITER = """
import sys, numpy as np, mask_kernels as mk
with mk.TraceWriter(sys.argv[1]) as writer:
    while True:
        numbers = np.arange(len(writer), len(writer) + 37)
        writer.append(np.tile(numbers[:, None], 3000), number=numbers)
        print(len(writer), flush=True)
"""


@pytest.fixture
def full_disk(unavailable):
    """Call it, and no file can grow beyond 20 kB until the function that it returns is called."""
    if sys.platform == "win32":
        unavailable("Windows has no limit on a file's size.")
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def free():
        resource.setrlimit(resource.RLIMIT_FSIZE, before)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
        return free

    yield fill
    free()


def test_appends_of_any_size_read_back_with_their_provenance(made, tmp_path, assert_same):
    path, origin = tmp_path / "t.zarr", {"firmware_hash": b"\xab", "seeds": (np.int64(1), 2)}
    made = made.with_metadata(**{"../odd name": np.zeros((20, 2, 3)), "note": ["a", "é✓"] * 10})
    with mk.TraceWriter(path, provenance=origin) as writer:
        assert len(mk.open_traces(path)) == 0
        writer.append(
            made.samples[0], **{name: values[0] for name, values in made.metadata.items()}
        )
        writer.append(made[1:9])
        writer.record(retries=3)
    with mk.TraceWriter(path, provenance=origin) as writer:
        writer.append(made[len(writer) :])
    traces = mk.open_traces(path)
    assert_same(traces, made)
    assert traces.samples.dtype == np.int16
    recorded = [traces.provenance[name] for name in ("firmware_hash", "seeds", "retries")]
    assert recorded == ["ab", [1, 2], 3]
    assert traces.provenance["versions"]["numpy"] == np.__version__
    np.testing.assert_array_equal(zarr.open(path, mode="r")["samples"][:], made.samples)
    assert [entry.name for entry in tmp_path.iterdir()] == ["t.zarr"]


def test_a_store_of_version_1_is_as_the_manual_describes(made, tmp_path, assert_same):
    header = {"format": "mask-kernels traces", "format_version": 1, "n_traces": 18}
    header |= {"fields": {"plaintexts": "metadata/plaintexts"}, "provenance": {"source": "hand"}}
    group = zarr.create_group(tmp_path / "t.zarr", attributes=header)
    group["samples"], group["metadata/plaintexts"] = made.samples, made.plaintexts
    assert_same(mk.open_traces(tmp_path / "t.zarr"), made[:18], ["plaintexts"])
    group.attrs["format_version"] = 2
    for opener in (mk.open_traces, mk.TraceWriter):
        with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
            opener(tmp_path / "t.zarr")


def test_what_does_not_belong_is_refused_and_nothing_is_lost(made, tmp_path, assert_same):
    path = tmp_path / "t.zarr"
    with mk.TraceWriter(path, provenance={"scope": {"gain": 25}}) as writer:
        writer.append(made)
        with pytest.raises(BlockingIOError, match="Another writer"):
            mk.TraceWriter(path)
        with pytest.raises(ValueError, match=r"shape \(30,\)"):
            writer.append(made[:, 1:])
        with pytest.raises(ValueError, match="has the fields"):
            writer.append(made.samples)
        with pytest.raises(ValueError, match="int16, which cannot hold"):
            writer.append(made.samples / 7, **made.metadata)
    with pytest.raises(ValueError, match="closed"):
        writer.append(made)
    with pytest.raises(ValueError, match=r"made with scope = \{'gain': 25\}"):
        mk.TraceWriter(path, provenance={"scope": {"gain": 30}})
    with pytest.raises(FileExistsError, match="not a store"):
        mk.TraceWriter(tmp_path)
    with pytest.raises(FileExistsError, match="already exists"):
        made[:3].save(path)
    assert_same(mk.open_traces(path), made)


def test_a_killed_writer_leaves_every_finished_chunk(tmp_path):
    path, held = tmp_path / "t.zarr", 0
    for delay in (0, 0.013, 0.031):
        command = [sys.executable, "-c", ENDLESS_WRITER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                appended = max(int(process.stdout.readline()) for _ in range(9))
                with pytest.raises(BlockingIOError, match="Another writer"):
                    mk.TraceWriter(path)
                time.sleep(delay)
            finally:
                process.kill()
        traces, chunk = mk.open_traces(path), zarr.open(path, mode="r")["samples"].chunks[0]
        assert len(traces) >= appended // chunk * chunk > held
        held = len(traces)
        assert traces["number"].tolist() == list(range(held))
        assert (traces.samples == np.arange(held)[:, None]).all()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not sync folders.")
def test_a_power_cut_at_any_moment_leaves_every_trace_that_the_count_vouches_for(
    made, tmp_path, monkeypatch, assert_same
):
    """The disk is modelled as holding what was synced, and of the rest only the newest count."""
    home, contents, names, cuts = tmp_path / "home", {}, {}, []
    home.mkdir()

    def fsync(descriptor):
        inode = os.fstat(descriptor).st_ino
        path = next(p for p in [home, *home.rglob("*")] if identity(p) == inode)
        if path.is_dir():
            names[inode] = {entry.name: held(entry) for entry in path.iterdir()}
        else:
            contents[held(path)] = path.read_bytes()
        if (header := home / "t.zarr" / "zarr.json").exists() and "t.zarr" in names.get(root, ()):
            cuts.append(
                survivors(root, Path()) | {header.relative_to(home): contents[held(header)]}
            )

    def identity(path):
        return path.stat().st_ino

    def held(path):
        """An open file's number is not given to another."""
        stack.callback(os.close, os.open(path, os.O_RDONLY))
        return identity(path)

    def survivors(inode, path):
        if inode in contents:
            return {path: contents[inode]}
        inside = (survivors(entry, path / name) for name, entry in names.get(inode, {}).items())
        return {name: data for files in inside for name, data in files.items()}

    root = identity(home)
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(_store, "_MAX_CHUNK_TRACES", 8)
    monkeypatch.setattr(_store._SyncedStore, "_write", one_at_a_time(_store._SyncedStore._write))
    with ExitStack() as stack, mk.TraceWriter(home / "t.zarr") as writer:
        for rows in (slice(5), slice(5, 20)):
            writer.append(made[rows])
            writer.flush()

    counts = set()
    for number, files in enumerate([*cuts, survivors(root, Path())]):
        for name, data in files.items():
            (path := tmp_path / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        if traces := mk.open_traces(tmp_path / str(number) / "t.zarr"):
            assert_same(traces, made[: len(traces)])
        counts.add(len(traces))
    assert (counts, len(traces)) == ({0, 5, 20}, 20)


def one_at_a_time(function):
    lock = threading.Lock()

    def locked(*arguments):
        with lock:
            return function(*arguments)

    return locked


def test_a_full_disk_keeps_the_store_and_leaves_no_export(made, tmp_path, full_disk, assert_same):
    many = made[np.arange(2000) % 20]
    writer = mk.TraceWriter(tmp_path / "t.zarr")
    writer.append(many[:20])
    writer.flush()
    free = full_disk()
    try:
        with pytest.raises(OSError, match="still opens with its first 20 traces"), writer:
            writer.append(many[20:])
        for suffix in ("zarr", "cwp", "trs"):
            with pytest.raises(OSError, match=f"export.{suffix} was not saved"):
                many.save(tmp_path / f"export.{suffix}")
    finally:
        free()
    assert [entry.name for entry in tmp_path.iterdir()] == ["t.zarr"]
    assert_same(mk.open_traces(tmp_path / "t.zarr"), made)
    with mk.TraceWriter(tmp_path / "t.zarr") as writer:
        writer.append(many[len(writer) :])
    assert_same(mk.open_traces(tmp_path / "t.zarr"), many)


@pytest.mark.parametrize("suffix", ["zarr", "cwp", "trs"])
def test_ctrl_c_leaves_no_export(suffix, tmp_path, seconds_to_stop):
    endless = mk.Traces(np.broadcast_to(np.arange(500, dtype=np.int8), (50_000_000, 500)))
    assert seconds_to_stop(lambda: endless.save(tmp_path / f"t.{suffix}"), after=0.2) < 1
    assert not (tmp_path / f"t.{suffix}").exists()


def test_chipwhisperer_reads_an_export_of_several_segments(made, tmp_path, assert_same):
    many = made[np.arange(10_007) % 20].with_metadata(masks=np.arange(10_007))
    many.save(tmp_path / "my run.cwp")
    project = cw.open_project(str(tmp_path / "my run.cwp"))
    assert len(project.traces) == 10_007
    for row in (0, 9999, 10_000, 10_006):
        ours = (many.samples, many.plaintexts, many.ciphertexts, many.keys)
        for theirs, table in zip(project.traces[row], ours, strict=True):
            np.testing.assert_array_equal(theirs, table[row])
    assert_same(mk.open_traces(tmp_path / "my run.cwp"), many)

    mk.Traces(made.samples).save(tmp_path / "bare.cwp")
    assert cw.open_project(str(tmp_path / "bare.cwp")).waves[3].tolist() == [*made.samples[3]]
    assert mk.open_traces(tmp_path / "bare.cwp").plaintexts is None


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int64", "float64"])
def test_trsfile_reads_an_export(dtype, made, tmp_path, assert_same):
    fields = {"groups": np.arange(20) % 2, "volts": np.arange(20) / 3, "note": ["é", "bb"] * 10}
    traces = mk.Traces(
        made.samples.astype(dtype), provenance={"seeds": 4}, **made.metadata, **fields
    )
    traces.save(tmp_path / "t.trs")
    with trsfile.open(tmp_path / "t.trs") as file:
        np.testing.assert_array_equal([trace.samples for trace in file], traces.samples)
        assert bytes(file[7].get_input()) == traces.plaintexts[7].tobytes()
        assert bytes(file[7].get_key()) == bytes(range(16))
        assert list(file[7].parameters["volts"].value) == [7 / 3]
        assert json.loads(file.get_header(trsfile.Header.DESCRIPTION)) == {"seeds": 4}
    assert_same(mk.open_traces(tmp_path / "t.trs"), traces)


def test_trs_never_changes_a_sample_in_silence(tmp_path):
    with pytest.warns(UserWarning, match="rounded to 32-bit"):
        mk.Traces([[1e6 + 0.001]]).save(tmp_path / "a.trs")
    with pytest.raises(ValueError, match="do not fit"):
        mk.Traces([[2**40]]).save(tmp_path / "b.trs")
    assert [entry.name for entry in tmp_path.iterdir()] == ["a.trs"]


def test_a_store_that_is_moved_while_open_is_not_read_as_zeros(tmp_path):
    mk.Traces(np.ones((3, 5), np.int16)).save(tmp_path / "run.zarr")
    traces = mk.open_traces(tmp_path / "run.zarr")
    (tmp_path / "run.zarr").rename(tmp_path / "kept.zarr")
    with pytest.raises(FileNotFoundError, match="moved or deleted"):
        traces.samples[:]
