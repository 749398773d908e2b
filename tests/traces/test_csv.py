import numpy as np
import pandas as pd
import pytest

import mask_kernels as mk

SAMPLES = [[0.5, -1.25, 3.0], [2.0, 0.125, -4.5], [1.5, 7.0, 0.25]]
TEXTS = ["00" * 15 + "10", "1" * 30 + "e5", "ab" * 16]
HEADER = "plaintext,group,s0,s1,s2\n"
ROWS = "".join(
    f"{text},{group},{','.join(map(str, row))}\n"
    for text, group, row in zip(TEXTS, ["fixed", "random", "fixed"], SAMPLES, strict=True)
)
CLEAN = HEADER + ROWS


@pytest.fixture
def opened(tmp_path):
    def open_text(text, encoding="utf-8", **hints):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return mk.open_traces(tmp_path / "t.csv", **hints)

    return open_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("-", "−"),
        "Bench 2, 14 March\nGain,25\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN + "# end\n",
        CLEAN.replace("ab", "\n" + HEADER + "ab", 1),
        "\n".join(",".join(f'"{cell}"' for cell in row.split(",")) for row in CLEAN.split()),
    ],
)
def test_a_file_as_people_save_it(text, opened):
    traces = opened(text)
    assert traces.samples.tolist() == SAMPLES
    assert [row.tobytes().hex() for row in traces.plaintexts] == TEXTS
    assert traces.groups.tolist() == [0, 1, 0]


def test_what_numpy_and_pandas_write(made, tmp_path, assert_same):
    path, exact = tmp_path / "t.csv", mk.Traces(made.samples / 7)
    for write in (
        lambda: np.savetxt(path, exact.samples),
        lambda: np.savetxt(path, exact.samples, delimiter=","),
        lambda: pd.DataFrame(exact.samples).to_csv(path),
        lambda: pd.DataFrame(exact.samples).to_csv(path, index=False),
    ):
        write()
        assert_same(mk.open_traces(path), exact)


def test_a_column_for_each_byte(made, tmp_path, assert_same):
    path, table = tmp_path / "t.csv", np.hstack([made.plaintexts, made.samples[:, :9]])
    names = [f"pt{byte}" for byte in range(16)] + [f"sample_{at}" for at in range(9)]
    pd.DataFrame(table, columns=names).to_csv(path, index=False)
    assert_same(mk.open_traces(path), made[:, :9], ["plaintexts"])
    np.savetxt(path, table, "%d", ",")
    hinted = mk.open_traces(path, plaintexts=slice(0, 16), samples=slice(16, None))
    assert_same(hinted, made[:, :9], ["plaintexts"])


def test_texts_without_a_header_need_a_hint(opened):
    traces = opened(ROWS, plaintexts="column_0", groups="column_1")
    assert traces.samples.tolist() == SAMPLES
    assert traces.plaintexts[2, 0] == 0xAB


@pytest.mark.parametrize(
    "header",
    [
        np.arange(20),
        np.arange(1, 21),
        np.arange(100, 120),
        np.arange(-5, 15) * 2e-9,
        (np.arange(20) / 3).round(2),
        [f"{at * 0.5} ns" for at in range(-3, 17)],
        [f"t={at}e-9" for at in range(20)],
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_a_header_of_numbers_is_no_trace(header, index, made, opened, assert_same):
    text = pd.DataFrame(made.samples[:, :20], columns=header).to_csv(index=index)
    assert_same(opened(text), made[:, :20], [])
    assert_same(opened("Bench 2\n\n" + text), made[:, :20], [])


@pytest.mark.parametrize("header", ["1,2,3", "12,57,300", "1,2,4,8,16,32,64,128"])
def test_a_first_row_that_only_rises_needs_a_word(header, opened):
    rows = np.resize([0.5, -1.25, 3.0, 2.0, -7.5], (3, header.count(",") + 1)).tolist()
    text = header + "".join("\n" + ",".join(map(str, row)) for row in rows)
    with pytest.raises(ValueError, match=r"line 1 .*header=1.*header=False"):
        opened(text)
    assert opened(text, header=1).samples.tolist() == rows
    assert opened(text, header=True).samples.tolist() == rows
    assert opened(text, header=False).samples[1:].tolist() == rows


@pytest.mark.parametrize("n_rows", [2, 6, 20])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "spell",
    [
        np.ndarray.tolist,
        lambda row: np.array2string(row, 40),
        lambda row: tuple(row.tolist()),
        lambda row: " ".join(map(str, row)),
        lambda row: "|".join(map(str, row)),
        lambda row: row.tobytes().hex(" "),
    ],
)
def test_a_column_of_lists_is_not_the_samples(n_rows, separator, spell, made, opened, assert_same):
    frame = pd.DataFrame(made.samples[:n_rows, :3] / 4).add_prefix("s")
    frame.insert(0, "plaintext", [spell(row) for row in made.plaintexts[:n_rows]])
    expected = mk.Traces(made.samples[:n_rows, :3] / 4, plaintexts=made.plaintexts[:n_rows])
    assert_same(opened(frame.to_csv(sep=separator, index=False)), expected)


def test_traces_as_lists(made, opened, assert_same):
    frame = pd.DataFrame({"pt": made.plaintexts.tolist(), "trace": made.samples.tolist()})
    assert_same(opened(frame.to_csv()), made, ["plaintexts"])
    assert_same(opened(frame.to_csv().replace('"', "")), made, ["plaintexts"])


def test_the_separator_and_the_decimal_mark_can_be_named(opened):
    assert opened("1:2,5\n4:3\n", separator=":").samples.tolist() == [[1, 2.5], [4, 3]]
    assert opened("3;2\n1,234;0\n", decimal=",").samples.tolist() == [[3, 2], [1.234, 0]]
    pairs = "7,5\n2,25\n"
    with pytest.raises(ValueError, match=r"7,5 could be one number or two.*decimal=.*separator="):
        opened(pairs)
    assert opened(pairs, decimal=",").samples.tolist() == [[7.5, 2.25]]
    assert opened(pairs, separator=",").samples.tolist() == [[7, 5], [2, 25]]
    for hints in ({"separator": "ab"}, {"decimal": ";"}, {"header": 0}, {"header": 9}):
        with pytest.raises(ValueError, match=next(iter(hints))):
            opened(pairs, **hints)


def test_columns_that_may_not_be_samples_are_not_taken_for_them(made, opened, assert_same):
    table = pd.DataFrame(np.hstack([made.plaintexts, made.samples[:, :9] / 4]))
    with pytest.raises(ValueError, match=r"Columns 1 to 16 .* hold bytes"):
        opened(table.to_csv(header=False, index=False))
    table.columns = [f"mask{at}" for at in range(16)] + [f"em{at}" for at in range(9)]
    with pytest.raises(ValueError, match=r"which columns.*'mask', 'em'.*samples="):
        opened(table.to_csv(index=False))
    traces = opened(table.to_csv(index=False), samples="EM")
    assert_same(traces, mk.Traces(made.samples[:, :9] / 4, mask=made.plaintexts))
    assert_same(opened(pd.DataFrame(made.samples).to_csv(header=False)), made, [])


def test_a_very_wide_file(tmp_path, rng):
    samples = rng.integers(-999, 999, (4, 100_000))
    np.savetxt(tmp_path / "t.csv", samples, "%d", ",")
    np.testing.assert_array_equal(mk.open_traces(tmp_path / "t.csv").samples, samples)


def test_a_file_of_several_batches(tmp_path, rng):
    samples = rng.integers(-999, 999, (5000, 250))
    pd.DataFrame(samples).add_prefix("s").assign(label=range(5000)).to_csv(tmp_path / "t.csv")
    traces = mk.open_traces(tmp_path / "t.csv")
    np.testing.assert_array_equal(traces.samples, samples)
    assert traces["label"].tolist() == list(range(5000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-8], r"Line 4 .*and has 4.*truncated"),
        (CLEAN.replace("0.125", "0.125,9"), r"Line 3 .*and has 6"),
        (CLEAN.replace("0.125", "NaN"), r"Line 3, column 4 .* is NaN"),
        (CLEAN.replace("0.125", ""), r"Line 3, column 4 .* is empty"),
        (CLEAN.replace("0.125", "n/a"), r"Line 3, column 4 .* is 'n/a'"),
        ("1,n/a,3\n4,5,6\n", r"Line 1, column 2 .* is 'n/a'"),
        ("1,2,3\n#N/A,5,6\n7,8,9\n", r"Line 2, column 1 .* is '#N/A'"),
        ("a,b\nabout 1,0.5\n2,1.5\n3,4\n", r"Line 2, column 1 .* is 'about 1'"),
        ("2b,7e,15,0.5\n3c,4f,16,1.5\n", "'3c' among its numbers"),
        ("1;2;3\n1,234;5;6\n", "thousands separator"),
        (HEADER, "no rows of numbers"),
    ],
)
def test_a_bad_file_names_its_line(text, message, opened):
    with pytest.raises(ValueError, match=message):
        opened(text)


def test_utf_16_is_refused(opened):
    with pytest.raises(ValueError, match="not UTF-8"):
        opened(CLEAN, "utf-16")
