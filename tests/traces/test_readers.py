"""Each format, as its own tool writes it."""

import shutil
import tracemalloc
import warnings

import chipwhisperer as cw
import h5py
import numpy as np
import pytest
import trsfile
import zarr
from trsfile import Header, SampleCoding
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter, IntegerArrayParameter

import mask_kernels as mk

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_a_project_that_chipwhisperer_wrote_and_zipped(made, tmp_path, assert_same):
    project = cw.create_project(str(tmp_path / "lab"))
    project.traces.seg_len = 8
    for row in zip(made.samples, made.plaintexts, made.ciphertexts, made.keys, strict=True):
        project.traces.append(cw.Trace(row[0], *map(bytearray, row[1:])))
    project.export(str(tmp_path / "export.zip"))
    for path in (tmp_path / "lab.cwp", tmp_path / "export.zip", tmp_path):
        assert_same(mk.open_traces(path), made)


def test_the_measured_project_has_no_padding_row(shared):
    traces = mk.open_traces(shared / "traces/cwp/Tutorial_B5.cwp")
    assert traces.samples.shape == (50, 5000)
    assert np.asarray(traces.samples).any(axis=1).all()
    assert traces.keys[49].tobytes().hex() == "2b7e151628aed2a6abf7158809cf4f3c"
    assert traces.ciphertexts.shape == traces.plaintexts.shape == (50, 16)


def test_a_disabled_segment_is_mentioned_and_can_be_opened(tmp_path):
    path = tmp_path / "p.cwp"
    mk.Traces(np.arange(10_003)[:, None]).save(path)
    path.write_text(path.read_text().replace("enabled0 = True", "enabled0 = False"))
    with pytest.warns(UserWarning, match=r"disabled.*0 \(10,000 traces\).*part='0'"):
        traces = mk.open_traces(path)
    assert traces.samples[:, 0].tolist() == [10_000, 10_001, 10_002]
    assert traces.provenance["disabled_segments"] == {"0": 10_000}
    assert len(mk.open_traces(path, part="0")) == 10_000
    path.write_text(path.read_text().replace("True", "False"))
    with pytest.raises(ValueError, match=r"Every segment.*disabled.*1 \(3 traces\)"):
        mk.open_traces(path)


@pytest.mark.parametrize("config", ["config_segment0_.cfg", "copy.cfg"])
def test_a_segment_listed_twice_is_read_once(config, made, tmp_path, assert_same):
    path, home = tmp_path / "p.cwp", tmp_path / "p_data/traces"
    made.save(path)
    shutil.copy(home / "config_segment0_.cfg", home / "copy.cfg")
    again = f"tracefile1 = .\\p_data\\traces\\{config}\nenabled1 = True\n[ChipWhisperer]"
    path.write_text(path.read_text().replace("[ChipWhisperer]", again))
    assert_same(mk.open_traces(path), made)


@pytest.mark.parametrize("suffix", ["cwp", "trs"])
def test_an_export_keeps_its_provenance(suffix, made, tmp_path):
    made.provenance = {"source": "bench 2", "scope": {"gain_db": 25}, "masks": False}
    made.save(tmp_path / f"t.{suffix}")
    assert made.provenance.items() <= mk.open_traces(tmp_path / f"t.{suffix}").provenance.items()


@pytest.mark.parametrize(("scale", "offset"), [(0.01, 1e6), (1e40, 0), (1e-50, 0)])
def test_trs_refuses_a_rounding_that_would_blur_the_signal(scale, offset, tmp_path, rng):
    noise = rng.normal(size=(3, 2000))
    with pytest.raises(ValueError, match="would blur sample"):
        mk.Traces(noise * scale + offset).save(tmp_path / "t.trs")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="rounded"):
        mk.Traces(noise).save(tmp_path / "t.trs")


def appended(path, arrays):
    with path.open("wb") as stream:
        for array in arrays:
            np.save(stream, array)
    return path


@pytest.mark.parametrize("cuts", [None, range(1, 20), [5, 10, 15], [1, 8, 19]])
def test_arrays_saved_one_after_another(cuts, made, tmp_path, assert_same):
    groups = np.arange(20) % 2
    for name, values in {"traces": made.samples, "pt": made.plaintexts}.items():
        appended(tmp_path / f"{name}.npy", values if cuts is None else np.split(values, cuts))
    appended(tmp_path / "groups.npy", groups)
    traces = mk.open_traces(tmp_path)
    assert_same(traces, made.with_metadata(groups=groups), ["plaintexts", "groups"])

    (tmp_path / "traces.npy").write_bytes((tmp_path / "traces.npy").read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"truncated.*n_traces=19"):
        mk.open_traces(tmp_path)
    assert_same(mk.open_traces(tmp_path, n_traces=19), made[:19], ["plaintexts"])


def test_unlike_arrays_in_one_file(made, tmp_path, assert_same):
    path = appended(tmp_path / "t.npy", [made.plaintexts, made.samples])
    with pytest.raises(ValueError, match=r"arr_0 \(20, 16\), arr_1 \(20, 30\)"):
        mk.open_traces(path)
    assert_same(mk.open_traces(path, samples="arr_1", plaintexts="arr_0"), made, ["plaintexts"])
    with pytest.raises(ValueError, match="20 arrays that differ in shape"):
        mk.open_traces(appended(path, [*made.samples[:19], made.samples[19, :7]]))
    path.write_bytes(appended(path, [made.samples[:5]]).read_bytes() + made.samples[5:].tobytes())
    with pytest.raises(ValueError, match="goes on for 900 bytes"):
        mk.open_traces(path)


def test_a_second_series_of_npy_files_is_not_dropped(made, tmp_path, assert_same):
    for number, trace in enumerate(made.samples):
        np.save(tmp_path / f"{'fixed' if number < 8 else 'random'}_{number}.npy", trace)
    with pytest.raises(ValueError, match=r"different names.*groups='part'"):
        mk.open_traces(tmp_path)
    both = mk.open_traces(tmp_path, groups="part")
    assert_same(both, made.with_metadata(groups=np.arange(20) >= 8), ["groups"])


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_chipwhisperer_s_zarr_is_cut_to_its_length(zarr_format, made, tmp_path, assert_same):
    group = zarr.create_group(tmp_path / "p", zarr_format=zarr_format, attributes={"len": 20})
    for name, values in {"traces": made.samples, **made.metadata}.items():
        shape, chunks = (64, values.shape[1]), (8, values.shape[1])
        group.create_array(name, shape=shape, chunks=chunks, dtype=values.dtype)[:20] = values
    flat = shutil.make_archive(tmp_path / "flat", "zip", tmp_path / "p")
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, "p")
    for path in (tmp_path / "p", flat, nested):
        assert_same(mk.open_traces(path), made)


def test_riscure_s_sample_file(shared):
    traces = mk.open_traces(shared / "traces/trs/90x500xfloat.trs")
    assert traces.samples.shape == (90, 500)
    assert traces.samples[0, :3] == pytest.approx([64.36563, 246.33212, 97.83284])
    assert traces["data"][0].tobytes().hex() == "43b94e34d3a221b27640c5ad87fbe5df"


def test_trs_data_bytes_are_placed_by_hints_or_by_the_header(made, tmp_path, assert_same):
    def write(name, headers):
        warnings.filterwarnings("ignore", "Creating a trace parameter")
        with trsfile.open(tmp_path / name, "w", headers=headers) as file:
            for samples, *texts in zip(
                made.samples, made.plaintexts, made.ciphertexts, strict=True
            ):
                file.append(trsfile.Trace(SampleCoding.SHORT, samples, raw_data=b"".join(texts)))
        return tmp_path / name

    bare = write("bare.trs", {})
    with pytest.raises(ValueError, match=r"they hold titles, data.*plaintexts=slice\(0, 16\)"):
        mk.cpa(mk.open_traces(bare))
    hinted = mk.open_traces(
        bare, plaintexts=slice(16), ciphertexts=slice(16, 32), keys=made.keys[0]
    )
    assert_same(hinted, made)
    with pytest.raises(ValueError, match="not a run of the 32 values"):
        mk.open_traces(bare, plaintexts=slice(20, 36))
    placed = write("placed.trs", {Header.OUTPUT_OFFSET: 16, Header.OUTPUT_LENGTH: 16})
    assert_same(mk.open_traces(placed), made, ["ciphertexts"])


def test_trs_parameters_by_name(made, tmp_path, assert_same):
    with trsfile.open(tmp_path / "t.trs", "w") as file:
        for row in range(20):
            named = TraceParameterMap()
            named["COUNTER"] = IntegerArrayParameter([-row])
            named["INPUT"] = ByteArrayParameter(made.plaintexts[row].tobytes())
            file.append(
                trsfile.Trace(SampleCoding.INT, made.samples[row], named, f"trace {row}"[:7])
            )
    traces = mk.open_traces(tmp_path / "t.trs")
    assert_same(traces, made, ["plaintexts"])
    assert (traces["COUNTER"][3], traces["titles"][3]) == (-3, "trace 3")


def test_ascad(made, tmp_path, assert_same):
    kinds = [
        ("plaintext", "u1", 16),
        ("key", "u1", 16),
        ("masks", "u1", 18),
        ("desync", "u4", (1,)),
    ]
    metadata = np.zeros(20, kinds)
    metadata["plaintext"], metadata["key"] = made.plaintexts, made.keys
    metadata["desync"][:, 0] = range(20)
    with h5py.File(tmp_path / "ascad.h5", "w") as file:
        for name, rows in (("Profiling_traces", slice(15)), ("Attack_traces", slice(15, 20))):
            file[f"{name}/traces"], file[f"{name}/metadata"] = made.samples[rows], metadata[rows]
            file[f"{name}/labels"] = np.arange(20)[rows]
    with h5py.File(tmp_path / "raw.h5", "w") as file:
        file["traces"], file["metadata"] = made.samples, metadata

    both = mk.open_traces(tmp_path / "ascad.h5")
    for traces in (both, mk.open_traces(tmp_path / "raw.h5")):
        assert_same(traces, made, ["plaintexts", "keys"])
        assert (traces["masks"].shape, traces["desync"].tolist()) == ((20, 18), [*range(20)])
    assert both["part"][[14, 15]].tolist() == ["Profiling_traces", "Attack_traces"]
    attack = mk.open_traces(tmp_path / "ascad.h5", part="attack")
    assert attack["labels"].tolist() == [15, 16, 17, 18, 19]
    with pytest.raises(ValueError, match=r"no part 'test'.*Profiling_traces"):
        mk.open_traces(tmp_path / "ascad.h5", part="test")


def test_ets(made, tmp_path, assert_same):
    with h5py.File(tmp_path / "t.ets", "w") as file:
        file.create_dataset("traces", data=made.samples, chunks=(3, 7), compression="gzip")
        file["metadata/plain_text"], file["metadata/key"] = made.plaintexts, made.keys
        file["metadata/ciphertext"] = [row.tobytes().hex() for row in made.ciphertexts]
        file["metadata/operator"] = ["é"] * 20
    traces = mk.open_traces(tmp_path / "t.ets")
    assert_same(traces, made)
    assert traces["operator"][0] == "é"


def test_npy_with_its_companions(made, tmp_path, assert_same):
    arrays = {"traces": made.samples, "textin": made.plaintexts, "key": made.keys[0]}
    for name, values in (arrays | {"masks": np.arange(20)}).items():
        np.save(tmp_path / f"lab4_{name}.npy", values)
    for path in (tmp_path, tmp_path / "lab4_traces.npy"):
        traces = mk.open_traces(path)
        assert_same(traces, made, ["plaintexts", "keys"])
        assert traces["masks"][19] == 19


def test_a_folder_of_batches_is_joined_in_natural_order(made, tmp_path, assert_same):
    for number, start in zip((2, 9, 10, 11), range(0, 20, 5), strict=True):
        np.save(tmp_path / f"traces_{number}.npy", made.samples[start : start + 5])
        np.save(tmp_path / f"Plaintexts_{number}.npy", made.plaintexts[start : start + 5])
    np.save(tmp_path / "key.npy", made.keys[0])
    np.save(tmp_path / "ciphertexts.npy", made.ciphertexts)
    assert_same(mk.open_traces(tmp_path), made)
    assert_same(mk.open_traces(tmp_path, n_traces=7), made[:7])
    (tmp_path / "Plaintexts_10.npy").unlink()
    with pytest.raises(FileNotFoundError, match=r"'10' has no plaintexts.*companion"):
        mk.open_traces(tmp_path)


@pytest.mark.parametrize("stem", ["trace_", "capture", ""])
def test_a_folder_with_a_file_for_each_trace(stem, made, tmp_path, assert_same):
    for number, trace in enumerate(made.samples):
        np.save(tmp_path / f"{stem}{number}.npy", trace)
    np.save(tmp_path / "plaintexts.npy", made.plaintexts)
    assert_same(mk.open_traces(tmp_path), made, ["plaintexts"])


def test_a_file_for_each_group(made, tmp_path):
    np.save(tmp_path / "fixed_traces.npy", made.samples[:8])
    np.save(tmp_path / "random_traces.npy", made.samples[8:])
    assert mk.open_traces(tmp_path, groups="part").groups.tolist() == [0] * 8 + [1] * 12


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_with_names_of_its_own(save, made, tmp_path, assert_same):
    data = np.hstack([made.plaintexts, made.ciphertexts])
    save(tmp_path / "t.npz", em=made.samples.astype(">i2"), data=data)
    with pytest.raises(ValueError, match=r"which array.*em \(20, 30\).*samples=.*plaintexts="):
        mk.open_traces(tmp_path / "t.npz")
    np.save(tmp_path / "k.npy", made.keys)
    hints = {"plaintexts": slice(0, 16), "ciphertexts": ("data", slice(16, 32)), "keys": "k.npy"}
    assert_same(mk.open_traces(tmp_path / "t.npz", samples="EM", **hints), made)


def test_a_column_for_each_trace(made, tmp_path, assert_same):
    np.savez(tmp_path / "t.npz", traces=made.samples.T.copy(), pt=made.plaintexts)
    with pytest.raises(ValueError, match=r"counts disagree.*transpose=True"):
        mk.open_traces(tmp_path / "t.npz")
    assert_same(mk.open_traces(tmp_path / "t.npz", transpose=True), made, ["plaintexts"])


def test_a_compressed_archive_is_streamed(tmp_path):
    samples = np.tile(np.arange(30_000, dtype=np.int16)[:, None] % 97 + 1, 2000)
    np.savez_compressed(tmp_path / "t.npz", traces=samples, groups=np.arange(30_000) % 2)
    expected = mk.ttest(samples, np.arange(30_000) % 2).t
    tracemalloc.start()
    t = mk.ttest(mk.open_traces(tmp_path / "t.npz"), memory_mb=32).t
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(t, expected)
    assert peak < samples.nbytes / 3
    assert [path.name for path in tmp_path.iterdir()] == ["t.npz"]
