"""Rows that a capture made room for and never wrote."""

import numpy as np
import pytest

import mask_kernels as mk


def with_blanks(rng, rows):
    samples = rng.integers(1, 100, (60, 80), np.int8)
    plaintexts = rng.integers(256, size=(60, 16), dtype=np.uint8)
    samples[rows], plaintexts[rows] = 0, 0
    return samples, plaintexts


@pytest.mark.parametrize("rows", [slice(30), slice(40, 60), slice(17, 18)])
@pytest.mark.parametrize("suffix", ["trs", "cwp", "npz"])
def test_blank_rows_are_refused_skipped_or_kept(rows, suffix, rng, tmp_path, assert_same):
    path, (samples, plaintexts) = tmp_path / f"t.{suffix}", with_blanks(rng, rows)
    if suffix == "npz":
        np.savez_compressed(path, traces=samples, plaintexts=plaintexts)
    else:
        mk.Traces(samples, plaintexts=plaintexts).save(path)
    with pytest.raises(ValueError, match=rf"Trace (59|{rows.start or 0}) of t.* blank='skip'"):
        mk.ttest(mk.open_traces(path)[:, 70:], np.arange(60) % 2)

    whole = mk.Traces(samples, plaintexts=plaintexts)
    skipped = mk.open_traces(path, blank="skip")
    assert_same(skipped, whole[samples.any(axis=1)])
    assert skipped.provenance["blank_traces_skipped"] == 60 - len(skipped)
    assert_same(mk.open_traces(path, blank="keep"), whole)
    assert skipped.groups is whole.groups is None


def test_values_may_be_given_for_all_rows_or_for_the_written(rng, tmp_path):
    samples, plaintexts = with_blanks(rng, slice(30))
    plaintexts[30::2] = 9
    np.save(tmp_path / "t.npy", samples)
    for given in (plaintexts, plaintexts[30:]):
        traces = mk.open_traces(tmp_path / "t.npy", plaintexts=given, blank="skip")
        assert traces.groups.tolist() == [0, 1] * 15


def test_zeros_in_part_of_a_trace_or_in_a_plaintext_are_data(rng, tmp_path):
    samples, plaintexts = with_blanks(rng, slice(30))
    samples[:30, -1] = 1
    np.savez(tmp_path / "t.npz", traces=samples, plaintexts=plaintexts)
    traces = mk.open_traces(tmp_path / "t.npz")
    np.testing.assert_array_equal(traces[:, :70].samples, samples[:, :70])
    assert traces.groups.tolist() == [0] * 30 + [1] * 30
