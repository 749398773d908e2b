"""Finding a scope on the USB, and telling apart the reasons why there is none to use."""

import errno
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import usb1

from ._library import current
from ._models import SCOPES, UDEV_RULE, USB_GROUP, VENDOR_ID, ScopeModel

_NO_BOARD = (
    "No ChipWhisperer is attached. Check the cable, which must carry data; in a virtual machine or "
    'WSL, pass the device through. To work without one, use connect("virtual").'
)
_NO_LIBUSB = (
    "The USB library libusb is missing, so no real board can be reached. Install it (in Debian, "
    'libusb-1.0-0; with conda, libusb). To work without a board, use connect("virtual").'
)
_NO_PERMISSION = (
    "A {product} is attached, but you have no permission to open it. Put the line\n"
    "    {rule}\n"
    "in /etc/udev/rules.d/50-chipwhisperer.rules, and run\n"
    f"    sudo groupadd --system --force {USB_GROUP}\n"
    f"    sudo usermod --append --groups {USB_GROUP} $USER\n"
    "    sudo udevadm control --reload\n"
    "Then log out and in again, and plug the board in again."
)
_NO_DRIVER = (
    "A {product} is attached, but cannot be opened ({error}). Plug it in again. On Windows it "
    "needs the WinUSB driver, which it gets by itself once its own firmware is up to date."
)
_BUSY = (
    "The {product} is in use by another program, most likely another notebook. Run board.close() "
    "there, or shut its kernel down, or plug the board in again."
)


class NoBoard(FileNotFoundError):
    """No scope is attached, or none with the serial number asked for."""


class BoardBusy(OSError):
    """Another program holds the scope."""


@dataclass(frozen=True)
class Attached:
    """A scope on the bus. `problem` says why it cannot be used, if it cannot."""

    model: ScopeModel
    serial_number: str | None
    problem: OSError | None


def attached_scopes(is_meant: Callable[[str], bool] = lambda _serial: False) -> list[Attached]:
    """Every ChipWhisperer scope. Nothing is sent to any target.

    Only one that `is_meant` is claimed for a moment, to see if it is free: that could make another
    program's connection fail.
    """
    models = {model.product_id: model for model in SCOPES.values()}
    try:
        context = current().usb_context()
        context.open()
    except OSError:
        raise NoBoard(_NO_LIBUSB) from None
    except usb1.USBError:
        # As in a container that has no USB at all.
        return []
    with closing(context):
        return [
            _examine(device, models[device.getProductID()], is_meant)
            for device in context.getDeviceIterator(skip_on_error=True)
            if device.getVendorID() == VENDOR_ID and device.getProductID() in models
        ]


def _examine(device: Any, model: ScopeModel, is_meant: Callable[[str], bool]) -> Attached:
    serial_number = None
    try:
        with closing(device.open()) as handle:
            serial_number = handle.getSerialNumber()
            if is_meant(serial_number):
                handle.claimInterface(0)
    except usb1.USBError as error:
        return Attached(model, serial_number, _explained(error, model.product))
    return Attached(model, serial_number, None)


def _explained(error: Any, product: str) -> OSError:
    is_refused = isinstance(error, usb1.USBErrorAccess)
    # Only Linux has permissions on USB devices. Elsewhere, a refusal means that one is taken.
    if isinstance(error, usb1.USBErrorBusy) or (is_refused and sys.platform != "linux"):
        return BoardBusy(_BUSY.format(product=product))
    if is_refused:
        return PermissionError(_NO_PERMISSION.format(product=product, rule=UDEV_RULE))
    return OSError(errno.EIO, _NO_DRIVER.format(product=product, error=error))


def find_scope(serial_number: str | None) -> Attached:
    """The one scope that is meant, ready to be opened."""
    scopes = attached_scopes(lambda serial: serial_number in (None, serial))
    if not scopes:
        raise NoBoard(_NO_BOARD)
    listed = "; ".join(f"{s.model.product}, {s.serial_number or 'unreadable'}" for s in scopes)
    if serial_number is None and len(scopes) > 1:
        raise ValueError(f"Several scopes are attached. Give serial_number=, from: {listed}.")
    meant = [s for s in scopes if serial_number in (None, s.serial_number)]
    meant = meant or [s for s in scopes if s.serial_number is None]
    if not meant:
        raise NoBoard(f"No scope has the serial number {serial_number!r}. Attached: {listed}.")
    if meant[0].problem:
        raise meant[0].problem
    return meant[0]
