"""What `maskbook doctor` checks: installation, the virtual board, USB, flashing, a known leak."""

import platform
import re
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

from ..assessment import cpa
from ..images import DEFAULT_TARGET, build
from ._connect import connect, require_extra

if TYPE_CHECKING:
    from ._board import Board

FORMAT = "maskbook doctor"
FORMAT_VERSION = 1
_N_TRACES = 500
# Chance gets one byte in 256 right. A weak board may miss a few and still be fit for the book.
_LEAST_KEY_BYTES = 12
_PACKAGES = ("mask-kernels", "numpy", "chipwhisperer", "libusb1", "ziglang", "unicorn", "capstone")


@dataclass(frozen=True)
class Check:
    """`outcome` is "ok", or one or two words for what is wrong. `advice` says more."""

    name: str
    outcome: str
    advice: str
    is_failure: bool = False
    details: dict[str, Any] = field(default_factory=dict)


def examine(target: str | None, serial_number: str | None) -> Iterator[Check]:
    """Each check as it is done. A real target is flashed only if `target` names it."""
    try:
        require_extra("A board")
        image = build("aes-unmasked", target or DEFAULT_TARGET)
    except (ImportError, OSError, ValueError) as error:
        yield Check("Installation", "incomplete", str(error), is_failure=True)
        return
    yield Check("Installation", "ok", f"Firmware builds with {image.compiler}.")

    with connect("virtual", image.target if image.is_emulated else None) as board:
        board.flash("aes-unmasked")
        yield _find_leak("Virtual board", board)
    yield from _examine_real_board(target, serial_number)


def _examine_real_board(target: str | None, serial_number: str | None) -> Iterator[Check]:
    from ._flashing import WrongTarget
    from ._usb import BoardBusy, NoBoard

    outcomes = {
        NoBoard: "no board",
        PermissionError: "no permission",
        BoardBusy: "busy",
        WrongTarget: "wrong target",
        ValueError: "not chosen",
    }
    step = "USB"
    try:
        # Old firmware is reported below, as a check.
        with warnings.catch_warnings(action="ignore"):
            board = connect("usb", target, serial_number=serial_number)
        with board:
            scope = board._scope
            found = f"{scope.model.product}, serial number {scope.serial_number}"
            yield Check(step, "ok", f"{found}, firmware {scope.library.fw_version_str}.")
            if scope.firmware_advice:
                yield Check("Scope's firmware", "outdated", scope.firmware_advice)
            step = "Flashing"
            yield Check(step, "ok", f"{board.flash('aes-unmasked')}.")
            step = "Known leak"
            yield _find_leak(step, board)
    except (OSError, ValueError) as error:
        outcome = outcomes.get(type(error), "failed")
        advice = str(error).replace("serial_number=", "--serial-number")
        advice = re.sub(r'target=(?:"(\w+)")?', _as_option, advice)
        # Most readers have no board, and ask only whether the book will run.
        is_expected = outcome == "no board" and target is None and serial_number is None
        yield Check(step, outcome, advice, is_failure=not is_expected)


def _as_option(argument: re.Match[str]) -> str:
    return f"--target {argument[1] or ''}".strip()


def _find_leak(name: str, board: "Board") -> Check:
    start = time.monotonic()
    traces = board.capture(_N_TRACES, window="subbytes")
    seconds = time.monotonic() - start
    provenance = dict(traces.provenance)
    code = provenance.pop("code") or {"refusal": "not emulated"}
    n_found = sum(a == b for a, b in zip(cpa(traces).key, traces["keys"][0], strict=True))
    windows = board.windows()["emulated_cycles"] if board._target.is_emulated else None
    details = {
        "key_bytes_found": int(n_found),
        "traces_a_second": round(_N_TRACES / seconds, 1),
        "emulated_window_cycles": None if windows is None else int(windows["subbytes"]),
        "timing": code.get("refusal", "aligned" if code.get("aligned") else "as emulated"),
        "provenance": provenance,
        "first_trace": traces.samples[0].tolist(),
    }
    found = (
        f"CPA found {n_found} of 16 key bytes of unmasked AES in {_N_TRACES} "
        f"{provenance['evidence']} traces."
    )
    if n_found >= _LEAST_KEY_BYTES:
        return Check(name, "ok", found, details=details)
    advice = (
        "The target runs, but its signal does not arrive. Check the cable to the measure input."
    )
    return Check(name, "no leak", f"{found} {advice}", is_failure=True, details=details)


def report(checks: list[Check]) -> dict[str, Any]:
    """What an owner of a board can send back."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "made": datetime.now(UTC).isoformat(timespec="seconds"),
        "system": platform.platform(),
        "versions": {"python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
        "checks": [*map(asdict, checks)],
    }


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
