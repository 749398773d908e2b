"""What oscilloscopes save. The files are made here, in the layouts of real ones."""

import struct

import numpy as np
import pytest

import mask_kernels as mk

WAVES = np.random.default_rng(0).normal(size=(6, 40)).round(3)
TIMES = np.arange(-10, 30) * 2e-9


def rows(form, waves=WAVES[:1]):
    """`form` takes the sample's number, its time and its value."""
    return "".join(
        form.format(at, TIMES[at], value) + "\n" for wave in waves for at, value in enumerate(wave)
    )


PLAIN = rows("{1:.6e},{2}")
TDS = rows(",,,{1:17.12f},{2:10},").replace(",,,", "Record Length,4.000000e+01,,", 1)
LECROY = (
    "LECROYWR640Zi,1,Waveform\nSegments,{0},SegmentSize,40\nSegment,TrigTime,TimeSinceSegment1\n"
)
STAMP = "#1,28-Dec-2020 13:34:10,0   \n"
EXPORTS = {
    "Tektronix TDS": TDS.replace("\n,,,", "\nSample Interval,2.0e-09,,", 1),
    "Tektronix MDO": "Model,MDO3014\nVersion,1.26\n\nRecord Length,40\nGating,0.0% to 100.0%\n"
    f"Vertical Scale,0.5\n,\nLabel,\nTIME,CH1\n{PLAIN}",
    "Keysight": f"x-axis,1\nsecond,Volt\n-22.0E-09,\n{PLAIN}+60.0E-09,\n",
    "Keysight, few digits": "x-axis,1\nsecond,Volt\n" + rows("{1:.0e},{2:+.3E}"),
    "Rigol": "X,CH1,Start,Increment,\nSequence,Volt,-2.0e-08,2.0e-09\n" + rows("{0},{2},"),
    "Rigol, older": ",CH2\nSecond,Volt\n" + rows("{1:.5e},{2}, "),
    "Siglent": "Record Length,Analog:40\nVertical Units,CH1:V,,,\nHorizontal Scale,20.0,,,\n"
    f"Source,CH1\nSecond,Value\n{PLAIN}",
    "LeCroy": LECROY.format(1) + STAMP + "Time,Ampl\n" + PLAIN,
    "LeCroy, with spaces": (LECROY.format(1) + STAMP + "Time,Ampl\n" + PLAIN).replace(",", " "),
    "PicoScope": "Time,Channel A\n(us),(mV)\n\n" + PLAIN,
    "PicoScope, in German": "Zeit;Kanal A\n(us);(mV)\n\n" + rows("{1:.9f};{2}").replace(".", ","),
    "Rohde & Schwarz": "in s,C1 in V\n" + PLAIN,
    "no header": rows("{1:.6e} {2}"),
    "settings and no header": "Model,A\n\nRate,5e8\nGain,25\n" + PLAIN,
    "a title and no header": "Model,A\n" + PLAIN,
    "more settings than samples": "Scale,0.5\n" * 90 + "TIME,CH1\n" + PLAIN,
    "the times last": "Output,Time\n" + rows("{2},{1:.6e}"),
    "a lone column": rows("{2}"),
    "a lone column with a name": "Volts\n" + rows("{2}"),
    "numbered": "Sample,Volts\n" + rows("{0},{2}"),
}
TWO_CHANNELS = "x-axis,1,2\nsecond,Volt,Volt\n" + rows("{1:.6e},{0},{2}")


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **hints):
        (tmp_path / "C1.dat").write_text(text)
        return mk.open_traces(tmp_path / "C1.dat", **hints)

    return open_text


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_one_trace(name, opened):
    assert opened(EXPORTS[name]).samples.tolist() == WAVES[:1].tolist()


def test_a_lone_column_can_be_one_sample_a_trace(opened):
    assert opened(rows("{2}"), transpose=False).samples.shape == (40, 1)
    assert opened("group,power\n" + "0,1.5\n1,2.5\n" * 9).samples.shape == (18, 1)


def test_one_of_several_channels_must_be_chosen(opened):
    with pytest.raises(ValueError, match=r"channels \['1', '2'\].*samples='1'.*transpose=True"):
        opened(TWO_CHANNELS)
    assert opened(TWO_CHANNELS, samples="2").samples.tolist() == WAVES[:1].tolist()
    assert opened(TWO_CHANNELS, transpose=True).samples.tolist() == [[*range(40)], [*WAVES[0]]]
    with pytest.raises(ValueError, match="samples='CH1'"):
        opened("CH1,CH2\n" + rows("{2},{2}"))


@pytest.mark.parametrize(
    "above",
    [LECROY.format(6) + STAMP * 6, "Record Length,40\nFastFrame Count,6\n", ""],
)
def test_segments_are_traces(above, opened):
    text = above + "Time,Ampl\n" + rows("{1:.6e},{2}", WAVES)
    assert opened(text).samples.tolist() == WAVES.tolist()
    with pytest.raises(ValueError, match="truncated"):
        opened("\n".join(text.splitlines()[:-6]))


def test_an_export_that_lacks_values_is_refused(opened):
    cut = "\n".join(EXPORTS["Siglent"].splitlines()[:-3])
    with pytest.raises(ValueError, match=r"should hold 1 × 40 samples.*37 rows.*header="):
        opened(cut)
    assert opened(cut, header=5).samples.tolist() == WAVES[:1, :37].tolist()
    with pytest.raises(ValueError, match=r"Line 13, column 2 .*over range"):
        opened(EXPORTS["PicoScope"].replace(f",{WAVES[0, 9]}\n", ",-∞\n"))
    with pytest.raises(ValueError, match="Line 13 "):
        opened(EXPORTS["PicoScope"].replace(f",{WAVES[0, 9]}\n", ",\n"))


def trc(codes, gain=0.25, offset=1.0, order="<", interval=1e-9, note=b"", record_type=0):
    """A file by the template LECROY_2_3, whose fields lie at these offsets."""
    header, times = bytearray(346), b""
    if len(codes) > 1:
        times = np.repeat(np.arange(len(codes)) / 2, 2).astype(f"{order}f8").tobytes()
    for at, form, *values in [
        (0, "16s16shh", b"WAVEDESC", b"LECROY_2_3", codes.itemsize - 1, order == "<"),
        (36, "iiii", 346, len(note), 0, len(times)),
        (60, "i", codes.nbytes),
        (116, "iiii", codes.size, codes.size, 0, codes.size - 1),
        (144, "i", len(codes)),
        (156, "ff", gain, offset),
        (176, "f", interval),
        (316, "h", record_type),
    ]:
        struct.pack_into(order + form, header, at, *values)
    body = header + note + times + codes.astype(codes.dtype.newbyteorder(order)).tobytes()
    return b"#9%09d" % len(body) + body


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_a_lecroy_sequence_in_volts(order, dtype, tmp_path):
    codes, path = (WAVES * 30).astype(dtype), tmp_path / "C1.trc"
    path.write_bytes(trc(codes, order=order, note=b"a note"))
    traces = mk.open_traces(path)
    np.testing.assert_array_equal(traces.samples, codes / 4 - 1)
    assert traces["trigger_time"].tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"truncated.*n_traces=5"):
        mk.open_traces(path)


def test_a_lecroy_file_that_holds_no_waveform(tmp_path):
    whole = trc(np.ones((1, 40), np.int8))
    for content, message in (
        (trc(np.ones((1, 40), np.int8), record_type=2), "histogram"),
        (whole[:200], "truncated"),
        (whole.replace(b"WAVEDESC", b"wavedesc"), "does not begin as a LeCroy"),
        (trc(np.ones((1, 40), np.int8), gain=np.nan), "damaged"),
    ):
        (tmp_path / "t.trc").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            mk.open_traces(tmp_path / "t.trc")


def test_a_folder_of_lecroy_files_with_two_channels_and_gains(tmp_path):
    codes = (WAVES * 30).astype(np.int16)
    for number, batch in enumerate(np.split(codes, 3), 1):
        (tmp_path / f"C1Trace{number:05}.trc").write_bytes(trc(batch * 0))
        (tmp_path / f"C2Trace{number:05}.trc").write_bytes(trc(batch * 2**number, 2**-number))
    with pytest.raises(ValueError, match=r"channels C1, C2.*part='C1'"):
        mk.open_traces(tmp_path)
    np.testing.assert_array_equal(mk.open_traces(tmp_path, part="C2").samples, codes - 1)
    (tmp_path / "C2Trace00004.trc").write_bytes(trc(codes, interval=2e-9))
    with pytest.raises(ValueError, match="different sampling rates"):
        mk.open_traces(tmp_path, part="C2")


@pytest.mark.parametrize("name", ["F{:04}CH1.CSV", "C{}.csv", "wave ({}).txt", "{}.dat"])
@pytest.mark.parametrize("spell", [bytes.hex, lambda text: ",".join(map(str, text))])
def test_a_folder_of_exports_with_its_companions(name, spell, made, tmp_path):
    for number, wave in enumerate(WAVES, 7):
        (tmp_path / name.format(number)).write_text("Time,V\n" + rows("{1},{2}", [wave]))
    (tmp_path / "plaintexts.txt").write_text("\n".join(map(spell, map(bytes, made.plaintexts[:6]))))
    np.save(tmp_path / "key.npy", made.keys[0])
    np.save(tmp_path / "times.npy", TIMES)
    if not name.endswith(".txt"):
        (tmp_path / "README.txt").write_text("Taken on Monday.")
    traces = mk.open_traces(tmp_path)
    assert traces.samples.tolist() == WAVES.tolist()
    assert traces["file"][3] == name.format(10)
    np.testing.assert_array_equal(traces.plaintexts, made.plaintexts[:6])
    np.testing.assert_array_equal(traces.keys, made.keys[:6])
    assert len(mk.open_traces(tmp_path, n_traces=4).plaintexts) == 4


def test_two_series_in_a_folder_are_joined_only_as_groups(tmp_path):
    for number, wave in enumerate(WAVES):
        name = f"{'random' if number % 2 else 'fixed'}_{number}.csv"
        (tmp_path / name).write_text(rows("{2}", [wave]))
    with pytest.raises(ValueError, match=r"'fixed', 'random'.*part=.*groups='part'"):
        mk.open_traces(tmp_path)
    assert mk.open_traces(tmp_path, part="random").samples.tolist() == WAVES[1::2].tolist()
    assert mk.open_traces(tmp_path, groups="part").groups.tolist() == [0, 0, 0, 1, 1, 1]


def test_exports_in_different_units_are_not_joined(tmp_path):
    (tmp_path / "w_1.csv").write_text(EXPORTS["PicoScope"])
    (tmp_path / "w_2.csv").write_text(EXPORTS["PicoScope"].replace("(mV)", "(V)"))
    with pytest.raises(ValueError, match=r"w_1.csv and w_2.csv have different units"):
        mk.open_traces(tmp_path)
