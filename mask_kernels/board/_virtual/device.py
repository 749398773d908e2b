"""A ChipWhisperer as `usb1` shows it: the requests that every scope's microcontroller answers."""

import struct
from abc import ABC, abstractmethod
from typing import Any

import usb1

from ..._emulation import LineFormat
from .._models import VENDOR_ID, ScopeModel
from .bench import Bench

_READ_BULK, _WRITE_BULK, _READ_MEMORY, _WRITE_MEMORY = 0x10, 0x11, 0x12, 0x13
_FPGA_STATUS, _VERSION, SERIAL_DATA, _SERIAL_SETTINGS = 0x15, 0x17, 0x1A, 0x1B
_CONFIGURE, _BYTES_WAITING = 0x10, 0x14
_PARITIES = ("none", "odd", "even", "mark", "space")
# Those that come with version 6.0 of the library.
_VERSIONS = {
    "nano": (0, 66, 0),
    "lite": (0, 65, 0),
    "pro": (1, 62, 0),
    "husky": (1, 5, 0),
    "husky-plus": (1, 0, 0),
}


class Device(ABC):
    """A scope on the bus. The methods in camel case are `usb1.USBDevice`'s."""

    def __init__(self, model: ScopeModel, bench: Bench, serial_number: str) -> None:
        self.model, self.bench, self.serial_number = model, bench, serial_number
        self.is_plugged_in = True
        self.claimed_by: object = None
        self._pending_read: tuple[int, int] | None = None
        self._pending_write = 0

    def getVendorID(self) -> int:
        return VENDOR_ID

    def getProductID(self) -> int:
        return self.model.product_id

    def getProduct(self) -> str:
        return self.model.product

    def getSerialNumber(self) -> str:
        return self.open().getSerialNumber()

    def open(self) -> "Handle":
        return Handle(self)

    @abstractmethod
    def read_memory(self, address: int, n_bytes: int) -> bytes:
        """An FPGA's register, or the samples."""

    @abstractmethod
    def write_memory(self, address: int, data: bytes) -> None:
        """An FPGA's register."""

    def write_request(self, request: int, value: int, data: bytes) -> None:
        """A control transfer from the host."""
        if request == SERIAL_DATA:
            self.bench.send(data)
        elif request == _SERIAL_SETTINGS and value & 0xFF == _CONFIGURE:
            baud, _stop_bits, parity = struct.unpack_from("<IBB", data)
            self.bench.wiring.line = LineFormat(baud, _PARITIES[parity])
        elif request in (_READ_BULK, _READ_MEMORY):
            self._pending_read = struct.unpack_from("<II", data)[::-1]
        elif request == _WRITE_MEMORY:
            self.write_memory(struct.unpack_from("<II", data)[1], data[8:])
        elif request == _WRITE_BULK:
            self._pending_write = struct.unpack_from("<II", data)[1]

    def read_request(self, request: int, value: int, n_bytes: int) -> bytes:
        """A control transfer to the host. It is padded with zeros, except for serial data."""
        waiting = self.bench.to_host
        if request == SERIAL_DATA:
            data, waiting[:] = bytes(waiting[:n_bytes]), waiting[n_bytes:]
            return data
        if request == _READ_MEMORY:
            return self.read_bulk()
        answer = {_VERSION: bytes(_VERSIONS[self.model.name]), _FPGA_STATUS: b"\1"}.get(
            request, b""
        )
        if request == _SERIAL_SETTINGS and value & 0xFF == _BYTES_WAITING:
            if not waiting:
                self.bench.poll()
            answer = bytes([len(waiting)])
        return answer.ljust(n_bytes, b"\0")

    def read_bulk(self) -> bytes:
        """What the last request asked for."""
        pending, self._pending_read = self._pending_read, None
        if pending is None:
            raise usb1.USBErrorTimeout
        return self.read_memory(*pending)

    def write_bulk(self, data: bytes) -> None:
        """To where the last request said."""
        self.write_memory(self._pending_write, data)


class Handle:
    """`usb1.USBDeviceHandle`, as far as the library uses it.

    While one handle has claimed the device, no other can transfer anything, as on Windows and
    macOS. A bulk transfer claims it unasked, as on Linux.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._is_open = True

    def _reached(self) -> Device:
        if not (self._is_open and self._device.is_plugged_in):
            raise usb1.USBErrorNoDevice
        return self._device

    def _ours(self) -> Device:
        if self._reached().claimed_by not in (None, self):
            raise usb1.USBErrorBusy
        return self._device

    def getProduct(self) -> str:
        return self._reached().getProduct()

    def getSerialNumber(self) -> str:
        return self._reached().serial_number

    def claimInterface(self, _number: int) -> None:
        self._ours().claimed_by = self

    def close(self) -> None:
        self._is_open = False
        if self._device.claimed_by is self:
            self._device.claimed_by = None

    def controlWrite(
        self, _kind: int, request: int, value: int, _index: int, data: Any, timeout: int = 0
    ) -> None:
        self._ours().write_request(request, value, bytes(data))

    def controlRead(
        self, _kind: int, request: int, value: int, _index: int, length: int, timeout: int = 0
    ) -> bytearray:
        return bytearray(self._ours().read_request(request, value, length))

    def bulkRead(self, _endpoint: int, length: int, timeout: float = 0) -> bytearray:
        self.claimInterface(0)
        return bytearray(self._device.read_bulk()[:length])

    def bulkWrite(self, _endpoint: int, data: Any, timeout: float = 0) -> None:
        self.claimInterface(0)
        self._device.write_bulk(bytes(data))
