import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk

TABLE = np.arange(12 * 9000, dtype=np.int32).reshape(12, 9000)


def selections(length):
    numbers = st.integers(-length, length - 1)
    return st.slices(length) | st.lists(numbers, max_size=6)


@pytest.fixture(scope="module", params=["memory", "npy", "fortran", "npz", "zarr", "trs"])
def table(request, tmp_path_factory):
    folder, traces = tmp_path_factory.mktemp("table"), mk.Traces(TABLE)
    if request.param in ("npy", "fortran"):
        np.save(folder / "t.npy", TABLE if request.param == "npy" else np.asfortranarray(TABLE))
    elif request.param == "npz":
        np.savez_compressed(folder / "t.npz", TABLE)
    elif request.param != "memory":
        traces.save(folder / f"t.{request.param}")
    for path in folder.iterdir():
        traces = mk.open_traces(path)
    return traces.with_metadata(number=range(12))


@given(data=st.data())
def test_selecting_twice_equals_numpy(table, data):
    part, expected, numbers = table, TABLE, np.arange(12)
    for _ in range(2):
        if expected.size:
            rows, columns = (data.draw(selections(length)) for length in expected.shape)
            part, expected, numbers = part[rows, columns], expected[rows][:, columns], numbers[rows]
    np.testing.assert_array_equal(np.asarray(part.samples), expected)
    assert part["number"].tolist() == numbers.tolist()


def test_samples_act_like_an_array(table):
    samples = table.samples
    keys = [3, -1, (2, 5), np.s_[:, 7], np.s_[..., :3], ([1, 2], [8, 9]), TABLE[:, 0] > 9000, None]
    for key in keys:
        np.testing.assert_array_equal(samples[key], TABLE[key], strict=True)
    assert (samples.shape, samples.dtype, len(list(samples))) == (TABLE.shape, TABLE.dtype, 12)
    assert (samples * 2 - TABLE == samples).all()
    assert samples.mean(axis=0).tolist() == np.mean(samples, axis=0).tolist() == [*TABLE.mean(0)]


def test_selecting_and_aligning_read_nothing(made, tmp_path):
    np.save(tmp_path / "t.npy", made.samples)
    traces = mk.open_traces(tmp_path / "t.npy")
    (tmp_path / "t.npy").write_bytes(b"")
    part = traces[::2, 5:].align((5, 15), reference=made.samples[0, 5:])[[1, 3], :10]
    assert (len(part), part.n_samples) == (2, 10)
    with pytest.raises(ValueError, match="truncated"):
        np.asarray(part.samples)


def test_a_read_larger_than_memory_is_refused():
    huge = mk.Traces(np.broadcast_to(np.int16(0), (10**8, 10**6)))[::2]
    with pytest.raises(ValueError, match=r"100,000.0 GB of memory"):
        np.asarray(huge.samples)


def test_texts_may_be_spelt_in_many_ways():
    rows = [bytes(range(200, 216)), bytes(16)]
    array = np.array([list(row) for row in rows], np.uint8)
    hexadecimal = [row.hex() for row in rows]
    spellings = [
        rows,
        [bytearray(row) for row in rows],
        hexadecimal,
        np.array(hexadecimal, "S32"),
        np.array(rows, "S16"),
        ["0x" + row.hex(" ").upper() for row in rows],
        array.view(np.int8),
        array.astype(float),
    ]
    for spelt in spellings:
        traces = mk.Traces(np.eye(2), plaintexts=spelt)
        np.testing.assert_array_equal(traces.plaintexts, array, strict=True)


def test_groups_are_given_named_or_derived(made):
    expected = [0, 1, 1, 0] * 5
    words = np.array(["Fixed", "random "])[expected]
    assert made.groups is None
    assert made.with_metadata(groups=words).groups.tolist() == expected
    named = made.with_metadata(kind=np.add(expected, 4)).with_metadata(groups="kind")
    assert named.groups.tolist() == expected

    plaintexts = np.where(np.c_[expected], made.plaintexts, 7)
    mixed = made.with_metadata(plaintexts=plaintexts)
    assert mixed.with_metadata(fixed_plaintext="07" * 16).groups.tolist() == expected
    assert mixed.groups.tolist() == expected
    assert mixed[2:4].groups.tolist() == expected[2:4]
    with pytest.raises(ValueError, match="fixed group is empty"):
        mixed.with_metadata(fixed_plaintext=bytes(16))


@pytest.mark.parametrize("labels", [("static", "Random"), ("semi-fixed", "rnd"), ("fixed", "any")])
def test_the_fixed_group_is_0_whatever_sorts_first(labels):
    assert mk.Traces(np.eye(2), groups=labels).groups.tolist() == [0, 1]


def test_a_fixed_key_among_random_ones_makes_groups(rng):
    plaintexts, keys = rng.integers(256, size=(2, 200, 16), dtype=np.uint8)
    groups = rng.integers(2, size=200)
    keys[groups == 0] = 7
    traces = mk.Traces(rng.normal(size=(200, 20)), plaintexts=plaintexts)
    assert traces.groups is None
    keyed = traces.with_metadata(keys=keys)
    assert keyed.groups.tolist() == groups.tolist()
    # Neither a profiling set beside an attack set nor a few stray keys is such an experiment.
    assert mk.Traces(traces.samples, keys=keys, part=groups).groups is None
    keys[5:] = 7
    assert traces.with_metadata(keys=keys).groups is None


@pytest.mark.parametrize("n_values", [12, 16, 32])
def test_random_inputs_with_few_values_make_no_groups(n_values, rng):
    for plaintexts in rng.integers(n_values, size=(100, 60, 1)):
        assert mk.Traces(np.ones((60, 1)), plaintexts=plaintexts).groups is None


def test_a_mask_that_hides_something_is_refused(made):
    hidden = np.ma.masked_equal(np.arange(20) % 2 * np.arange(20), 3)
    samples = np.ma.masked_greater(made.samples, 400)
    for attempt in (
        lambda: mk.Traces(samples),
        lambda: mk.Traces(list(samples)),
        lambda: mk.ttest(samples, np.arange(20) % 2),
        lambda: mk.ttest(made, hidden > 0),
        lambda: made.with_metadata(number=hidden),
        lambda: made.with_metadata(plaintexts=np.ma.masked_less(made.plaintexts, 9)),
    ):
        with pytest.raises(ValueError, match=r"masked.*compress_rows"):
            attempt()
    np.testing.assert_array_equal(mk.Traces(np.ma.array(made.samples)).samples, made.samples)


def test_bad_selections_and_metadata_name_their_cause(made):
    with pytest.raises(IndexError, match="no trace 20"):
        made[20]
    with pytest.raises(TypeError, match="mask of 20"):
        made[[True, False]]
    with pytest.raises(KeyError, match="no masks; they hold plaintexts"):
        made["masks"]
    with pytest.raises(ValueError, match="20 traces, but 19 masks"):
        made.with_metadata(masks=range(19))


def test_a_name_stays_text_in_a_page():
    shown = mk.Traces(np.eye(2), provenance={"source": "<script>"}, **{"<b>": [1, 2]})._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "<b>" not in shown


@pytest.mark.parametrize("dtype", ["int16", "float64"])
def test_alignment_undoes_known_shifts(dtype, rng):
    wave, shifts = rng.normal(0, 300, 900), np.r_[0, rng.integers(-40, 41, 59)]
    samples = np.array([np.roll(wave, shift) for shift in shifts]) + rng.normal(0, 60, (60, 900))
    samples = samples * rng.uniform(0.5, 2, (60, 1)) + (1e6 if dtype == "float64" else 0)
    aligned = mk.Traces(samples.astype(dtype)).align(slice(300, 400), max_shift=40)
    for row in (7, 30):
        expected = samples.astype(dtype)[row, (np.arange(900) + shifts[row]).clip(0, 899)]
        np.testing.assert_array_equal(aligned.samples[row], expected, strict=True)
        np.testing.assert_array_equal(aligned[:, 880:].samples[row], expected[880:])
    assert aligned["shifts"].tolist() == shifts.tolist()


def test_alignment_of_flat_or_missing_samples(rng):
    samples = np.vstack([rng.normal(size=50), np.zeros(50), np.full(50, np.nan)])
    assert mk.Traces(samples[:2]).align((10, 20))["shifts"].tolist() == [0, 0]
    with pytest.raises(ValueError, match="Trace 2 holds NaN"):
        mk.Traces(samples).align((10, 20))["shifts"]
    with pytest.raises(ValueError, match="reference is flat"):
        mk.Traces(samples).align((10, 20), reference=1)
    with pytest.raises(ValueError, match=r"window's end.*to 50; got 70"):
        mk.Traces(samples).align((10, 70))
