import os
import pickle
import shutil
import struct

import h5py
import numcodecs
import numpy as np
import pytest
import zarr
from numpy.lib import format as npy

import mask_kernels as mk

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9999\n"
FORMATS = ["npy", "npz", "trs", "h5", "cwp", "zarr"]


def written(traces, folder, suffix):
    """The path to open, and the file that holds the samples."""
    path = folder / f"t.{suffix}"
    if suffix == "npy":
        np.save(path, traces.samples)
    elif suffix == "npz":
        np.savez_compressed(path, traces=traces.samples, **traces.metadata)
    elif suffix == "h5":
        with h5py.File(path, "w") as file:
            file["traces"], file["plaintext"] = traces.samples, traces.plaintexts
    else:
        traces.save(path)
    inner = {"cwp": "t_data/traces/segment0_traces.npy", "zarr": "t.zarr/samples/c/0/0"}
    return path, folder / inner.get(suffix, path.name)


def read_everything(path):
    traces = mk.open_traces(path)
    return np.asarray(traces.samples), dict(traces.metadata)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.99])
def test_a_truncated_file(suffix, share, made, tmp_path):
    path, holder = written(made, tmp_path, suffix)
    os.truncate(holder, int(holder.stat().st_size * share))
    with pytest.raises(ValueError, match="truncated"):
        read_everything(path)


@pytest.mark.parametrize("suffix", ["npy", "trs", "cwp"])
def test_the_whole_traces_of_a_truncated_file_can_be_rescued(suffix, made, tmp_path, assert_same):
    path, holder = written(made, tmp_path, suffix)
    os.truncate(holder, holder.stat().st_size - 1)
    with pytest.raises(ValueError, match="n_traces=19"):
        mk.open_traces(path)
    assert_same(mk.open_traces(path, n_traces=19), made[:19], [])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_git_lfs_pointer(suffix, made, tmp_path):
    path, holder = written(made, tmp_path, suffix)
    holder.write_text(POINTER)
    with pytest.raises(ValueError, match=r"Git LFS pointer.*git lfs pull"):
        read_everything(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_damage_anywhere_gives_data_or_a_clear_error(suffix, made, tmp_path, rng):
    path, holder = written(made, tmp_path, suffix)
    whole, n_refused = np.fromfile(holder, np.uint8), 0
    for _ in range(60):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 200), size=2)] = rng.integers(256, size=2)
        holder.unlink()
        damaged.tofile(holder)
        try:
            read_everything(path)
        except (ValueError, TypeError) as refusal:
            assert path.name in str(refusal) or holder.name in str(refusal)
            n_refused += 1
    assert n_refused > 10


@pytest.mark.parametrize(
    "name", ["segment0_textin.npy", "segment0_traces.npy", "config_segment0_.cfg"]
)
def test_a_missing_companion(name, made, tmp_path):
    path, holder = written(made, tmp_path, "cwp")
    holder.with_name(name).unlink()
    with pytest.raises(FileNotFoundError, match=f"companion file .*{name}"):
        mk.open_traces(path)


def test_a_store_with_a_missing_chunk_or_array(made, tmp_path):
    path, chunk = written(made, tmp_path, "zarr")
    chunk.unlink()
    with pytest.raises(ValueError, match=r"samples in t.zarr is truncated"):
        mk.open_traces(path)
    shutil.rmtree(path / "metadata/keys")
    with pytest.raises(FileNotFoundError, match="missing its array metadata/keys"):
        mk.open_traces(path)


def test_counts_that_disagree(made, tmp_path):
    np.savez(tmp_path / "t.npz", traces=made.samples, textin=made.plaintexts[:19], time=range(30))
    with pytest.raises(ValueError, match=r"20 traces, but textin.npy in t.npz has 19"):
        mk.open_traces(tmp_path / "t.npz")
    with pytest.raises(ValueError, match="20 traces, but 3 plaintexts"):
        mk.open_traces(tmp_path / "t.npz", plaintexts=made.plaintexts[:3])
    with pytest.raises(KeyError, match="has 30 rows of time"):
        mk.open_traces(tmp_path / "t.npz", plaintexts=made.plaintexts)["time"]

    path, holder = written(made, tmp_path, "cwp")
    config = holder.with_name("config_segment0_.cfg")
    config.write_text(config.read_text().replace("numTraces = 20", "numTraces = 21"))
    with pytest.raises(ValueError, match=r"counts disagree: t.cwp has 21 traces"):
        mk.open_traces(path)

    path, _ = written(made, tmp_path, "trs")
    path.write_bytes(path.read_bytes() + bytes(500))
    with pytest.raises(ValueError, match=r"counts disagree.*claims 20 traces"):
        mk.open_traces(path)


def test_pickles_are_never_loaded(made, tmp_path, monkeypatch, assert_same):
    objects = np.array([{"some": "object"}] * 20)
    path, holder = written(made, tmp_path, "cwp")
    np.save(holder.with_name("segment0_knownkey.npy"), objects)
    np.save(tmp_path / "objects.npy", objects)
    np.savez(tmp_path / "t.npz", traces=made.samples, plaintexts=objects)
    group = zarr.create_group(tmp_path / "p.zarr", zarr_format=2)
    group.create_array("traces", data=made.samples, compressors=numcodecs.Pickle())
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("A pickle was loaded."))

    assert_same(mk.open_traces(path), made)
    for name in ("objects.npy", "p.zarr"):
        with pytest.raises(ValueError, match="pickled"):
            mk.open_traces(tmp_path / name)
    with pytest.warns(UserWarning, match="plaintexts were left out"):
        traces = mk.open_traces(tmp_path / "t.npz")
    with pytest.raises(ValueError, match="pickled"):
        mk.cpa(traces)


@pytest.mark.parametrize("shape", [(2 * 10**9, 10**8), (10**9, 5000), (5, 2**31 - 1)])
def test_a_header_that_claims_an_absurd_size(shape, tmp_path):
    with (tmp_path / "t.npy").open("wb") as stream:
        npy.write_array_header_1_0(stream, {"descr": "<i2", "fortran_order": False, "shape": shape})
    tags = struct.pack("<BBiBBi", 0x41, 4, shape[0], 0x42, 4, shape[1]) + b"\x43\x01\x02\x5f\x00"
    (tmp_path / "t.trs").write_bytes(tags)
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file.create_dataset("traces", shape, "i2", chunks=(1, 100))
    zarr.create_array(tmp_path / "t.zarr", shape=shape, dtype="i2", chunks=(1, 100))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"claims.*header|header.*claims"):
            mk.open_traces(path)


def test_nan_in_a_file_is_reported_where_it_is(tmp_path):
    samples = np.zeros((30, 9))
    samples[17, 4] = np.nan
    np.save(tmp_path / "t.npy", samples)
    traces = mk.open_traces(tmp_path / "t.npy", groups=np.arange(30) % 2, plaintexts=np.eye(30))
    for assess in (mk.ttest, mk.snr, mk.cpa):
        with pytest.raises(ValueError, match="Sample 4 of trace 17 is NaN"):
            assess(traces)


def test_what_is_no_file_of_traces(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        mk.open_traces(tmp_path / "absent.trs")
    with pytest.raises(ValueError, match=r"holds no .npy files"):
        mk.open_traces(tmp_path)
    for name, text, message in (("a.xyz", "x", "must end in .cwp"), ("b.trs", "", "is empty")):
        (tmp_path / name).write_text(text)
        with pytest.raises(ValueError, match=message):
            mk.open_traces(tmp_path / name)
