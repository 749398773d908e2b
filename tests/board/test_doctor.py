"""`maskbook doctor`, with virtual scopes where it looks for real ones."""

import json
import sys

import pytest
import usb1
from click.testing import CliRunner

from mask_kernels.board import _doctor
from mask_kernels.board._virtual.device import _VERSIONS
from mask_kernels.cli.doctor import doctor


@pytest.fixture
def examine(plug_in, tmp_path, monkeypatch):
    """Call it with options, for the exit status, the text, and each check in the saved report."""
    monkeypatch.setattr(_doctor, "_N_TRACES", 120)

    def run(*options):
        path = tmp_path / "report.json"
        result = CliRunner().invoke(
            doctor, [*options, "--report", str(path)], catch_exceptions=False
        )
        report = json.loads(path.read_text())
        assert report["format_version"] == 1
        text = " ".join(result.stdout.split())
        return result.exit_code, text, {check["name"]: check for check in report["checks"]}

    return run


def outcomes(checks):
    return [check["outcome"] for check in checks.values()]


def test_no_board_is_a_failure_only_if_one_was_expected(examine):
    status, text, checks = examine()
    assert (status, outcomes(checks)) == (0, ["ok", "ok", "no board"])
    assert 'connect("virtual")' in text
    assert examine("--target", "stm32f0")[0] == 1


def test_a_good_board_is_flashed_and_gives_up_its_key(examine, plug_in):
    plug_in("stm32f0")
    status, text, checks = examine("--target", "stm32f0")
    assert (status, outcomes(checks)) == (0, ["ok"] * 5)
    assert "Nano, serial number A1" in text
    details = checks["Known leak"]["details"]
    assert details["key_bytes_found"] == 16
    assert len(details["first_trace"]) == details["emulated_window_cycles"]


def test_without_a_target_nothing_is_flashed(examine, plug_in):
    device = plug_in("sam4s")
    status, text, checks = examine()
    assert (status, checks["USB"]["outcome"]) == (1, "not chosen")
    assert "with --target and one of" in text
    assert not device.bench.flash.written


def test_no_permission_a_busy_board_and_the_wrong_target_are_told_apart(
    examine, plug_in, monkeypatch
):
    device = plug_in("stm32f4", scope="pro")
    status, text, checks = examine("--target", "stm32f0")
    assert (status, checks["Flashing"]["outcome"]) == (1, "wrong target")
    assert "--target stm32f4" in text

    device.open().claimInterface(0)
    assert examine("--target", "stm32f0")[2]["USB"]["outcome"] == "busy"

    def refuse():
        raise usb1.USBErrorAccess

    monkeypatch.setattr(device, "open", refuse)
    monkeypatch.setattr(sys, "platform", "linux")
    status, text, checks = examine("--target", "stm32f0")
    assert (status, checks["USB"]["outcome"]) == (1, "no permission")
    assert "/etc/udev/rules.d/" in text


def test_old_firmware_is_named_and_a_board_without_a_signal_fails(examine, plug_in, monkeypatch):
    monkeypatch.setitem(_VERSIONS, "nano", (0, 30, 0))
    plug_in("stm32f0", leakage=[])
    status, _, checks = examine("--target", "stm32f0")
    assert (status, outcomes(checks)) == (1, ["ok"] * 3 + ["outdated", "ok", "no leak"])


def test_the_report_replaces_no_other_file(examine, tmp_path):
    (tmp_path / "report.json").write_text("my results")
    with pytest.raises(FileExistsError, match="not a doctor's report"):
        examine()
    assert (tmp_path / "report.json").read_text() == "my results"


def test_a_missing_extra_is_a_finding_and_not_a_crash(examine, monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    status, text, checks = examine()
    assert (status, outcomes(checks)) == (1, ["incomplete"])
    assert "extra 'board'" in text
