import numpy as np
import pytest
from click.testing import CliRunner

import mask_kernels as mk
from mask_kernels.cli import main

KEY = bytes(range(16))


@pytest.fixture
def assess(tmp_path, monkeypatch):
    """Runs the command beside `run.npz`, whose data bytes are a group and then a plaintext."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    data = rng.integers(256, size=(600, 17), dtype=np.uint8)
    data[:, 0] %= 2
    samples = rng.normal(size=(600, 30))
    samples[:, :16] += mk.hamming_weight()[mk.aes_intermediate(data[:, 1:], KEY)]
    samples[:, 22] += data[:, 0]
    np.savez("run.npz", traces=samples, data=data)
    return lambda *arguments: CliRunner().invoke(main, ["assess", *arguments])


def test_groups_give_a_t_test_and_its_chart(assess, tmp_path):
    result = assess("run.npz", "--groups", "0:1")
    assert result.exit_code == 0
    assert "t-test: leakage detected with 600 traces" in result.output
    assert "at sample 22" in (tmp_path / "run-ttest.svg").read_text(encoding="utf-8")
    assert "no leakage detected" in assess("run.npz", "--groups", "0:1", "--window", ":20").output


def test_plaintexts_give_the_key(assess, tmp_path):
    result = assess("run.npz", "--plaintexts", "data:1:17", "--chart", "key.png")
    assert KEY.hex() in result.output
    assert (tmp_path / "key.png").read_bytes().startswith(b"\x89PNG")
    assert "16 of 16 labels" in assess("run.npz", "--plaintexts", "1:", "--test", "snr").output


def test_a_table_s_layout_can_be_named(assess, tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 3)).round(2)
    text = "1:2:3\n" + "".join(":".join(map(str, row)) + "\n" for row in rows)
    (tmp_path / "t.dat").write_text(text.replace(".", ","))
    (tmp_path / "groups.txt").write_text("0\n1\n" * 20)
    named = ["t.dat", "--groups", "groups.txt", "--separator", ":", "--decimal", ","]
    assert "--separator" in assess("t.dat").output
    assert "--header 1 if it is a header, or --header none" in assess(*named).output
    assert "41 traces, but 40 groups" in assess(*named, "--header", "none").output
    result = assess(*named, "--header", "1")
    assert (result.exit_code, result.output[:22]) == (0, "40 traces of 3 samples")


def test_the_measured_jittered_project(assess, shared):
    result = assess(str(shared / "traces/cwp/jittertime.cwp"), "--align", "1300:1700")
    assert "2b7e151628aed2a6abf7158809cf4f3c" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.trs"], "no file or folder"),
        (["run.npz"], "--groups or --plaintexts"),
        (["run.npz", "--test", "cpa"], "--plaintexts 0:16"),
        (["run.npz", "--groups", "0:1", "--order", "5"], "from 1 to 4"),
        (["run.npz", "--header", "top"], "a line's number"),
        (["run.npz", "--separator", ";"], "are for text"),
        (["run.npz", "--max-shift", "9"], "needs --align"),
        (["run.npz", "--test", "snr", "--order", "2"], "--order is for"),
        (["run.npz", "--window", "wide"], "START:STOP"),
        (["run.npz", "--chart", "run.npz"], "must end in"),
    ],
)
def test_bad_input_gets_a_message_and_no_chart(arguments, message, assess, tmp_path):
    result = assess(*arguments)
    assert result.exit_code != 0
    assert message in result.output
    assert [entry.name for entry in tmp_path.iterdir()] == ["run.npz"]


def test_the_default_chart_replaces_an_earlier_one_and_nobody_elses(assess, tmp_path):
    assert [assess("run.npz", "--groups", "0:1").exit_code for _ in range(2)] == [0, 0]
    (chart := tmp_path / "run-ttest.svg").write_text(mine := '<?xml version="1.0"?><svg/>')
    result = assess("run.npz", "--groups", "0:1")
    assert "leakage detected" in result.output and "so it stays" in result.output
    assert (result.exit_code, chart.read_text()) == (1, mine)
