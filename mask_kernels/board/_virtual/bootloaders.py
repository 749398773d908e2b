"""The bootloaders in the chips' ROM, as far as the library's programmers use them.

Each is a generator that is sent the host's bytes one at a time.
"""

import binascii
import re
from collections.abc import Callable, Generator
from functools import reduce
from operator import xor
from typing import TypeVar

from ...images import RAM_START, Target

Result = TypeVar("Result")
Reading = Generator[None, int, Result]
Send = Callable[[bytes], None]


class Flash:
    """A flash memory. Writing can only clear bits; only erasing sets them."""

    def __init__(self, target: Target) -> None:
        self.addresses = range(target.flash_start, target.flash_start + target.flash_bytes)
        # The SAM4S's non-volatile bit that makes it start from flash rather than from ROM.
        self.is_bootable = False
        self.written = bytearray()

    def erase(self) -> None:
        """All of it."""
        self.written = bytearray()

    def read(self, address: int, n_bytes: int) -> bytes:
        """Erased bytes read as 0xFF."""
        start = address - self.addresses.start
        return bytes(self.written[start : start + n_bytes].ljust(n_bytes, b"\xff"))

    def write(self, address: int, data: bytes) -> None:
        """At an address in `addresses`."""
        start = address - self.addresses.start
        merged = bytes(a & b for a, b in zip(self.read(address, len(data)), data, strict=True))
        self.written = self.written.ljust(start, b"\xff")
        self.written[start : start + len(data)] = merged


def _read(n_bytes: int) -> Reading[bytes]:
    received = bytearray()
    while len(received) < n_bytes:
        received.append((yield))
    return bytes(received)


_ACK, _NACK = b"\x79", b"\x1f"
_SYNC, _GET, _GET_ID, _READ, _WRITE, _ERASE = 0x7F, 0x00, 0x02, 0x11, 0x31, 0x44


def stm32_bootloader(flash: Flash, chip_id: int, send: Send) -> Reading[None]:
    """The STM32's USART protocol."""

    def accepted(is_valid: bool) -> bool:
        send(_ACK if is_valid else _NACK)
        return is_valid

    while (yield) != _SYNC:
        pass
    send(_ACK)
    commands = bytes([_GET, _GET_ID, _READ, _WRITE, _ERASE])
    while True:
        command, complement = yield from _read(2)
        if not accepted(command ^ complement == 0xFF and command in commands):
            continue
        if command == _GET:
            send(bytes([len(commands), 0x31]) + commands + _ACK)
        elif command == _GET_ID:
            send(b"\x01" + chip_id.to_bytes(2) + _ACK)
        elif command == _ERASE:
            if accepted((yield from _read(3)) == b"\xff\xff\x00"):
                flash.erase()
        else:
            encoded = yield from _read(5)
            address = int.from_bytes(encoded[:4])
            if not accepted(reduce(xor, encoded) == 0 and address in flash.addresses):
                continue
            last = yield
            if command == _READ:
                if accepted((yield) ^ last == 0xFF):
                    send(flash.read(address, last + 1))
                continue
            data = yield from _read(last + 2)
            if accepted(reduce(xor, data) == last and address + last in flash.addresses):
                flash.write(address, data[:-1])


_START_OF_BLOCK, _END_OF_TRANSFER, _XMODEM_ACK, _XMODEM_NACK = b"\x01", b"\x04", b"\x06", b"\x15"
_BLOCK_BYTES, _PAGE_BYTES = 128, 512
_CHIP_ID_REGISTER = 0x400E_0740
_FLASH_COMMAND, _FLASH_STATUS, _FLASH_RESULT = 0x400E_0A04, 0x400E_0A08, 0x400E_0A0C
_WRITE_PAGE, _ERASE_ALL, _SET_BIT = 1, 5, 11


class SamBa:
    """The SAM4S's monitor. The programmer's applet copies words, which is done in Python."""

    def __init__(self, flash: Flash, target: Target, send: Send) -> None:
        self._flash, self._chip_id, self._send = flash, target.ids[0], send
        self._ram = bytearray(target.ram_bytes)
        self._page = b"\xff" * _PAGE_BYTES

    def serve(self) -> Reading[None]:
        """Commands are a letter, hexadecimal numbers and a #."""
        while True:
            text = bytearray()
            while (byte := (yield)) != ord("#"):
                text.append(byte)
            letter = chr(text[0]) if text else ""
            numbers = [int(digits, 16) for digits in re.findall(rb"[0-9A-F]+", text[1:])]
            match letter, numbers:
                case "w", [address, _]:
                    self._send(self._word_at(address).to_bytes(4, "little"))
                case "W", [address, word]:
                    self._store_word(address, word)
                case "S", [address, n_bytes]:
                    self._store(address, (yield from self._receive_blocks())[:n_bytes])
                case "R", [address, n_bytes]:
                    yield from self._send_blocks(self._load(address, n_bytes))
                case "G", [address]:
                    to, source, n_words = (self._word_at(address + at) for at in (8, 12, 16))
                    self._store(to, self._load(source, 4 * n_words))
                case _:
                    self._send(b"\n\r" if letter == "N" else b"\n\r>")

    def _load(self, address: int, n_bytes: int) -> bytes:
        if address in self._flash.addresses:
            return self._flash.read(address, n_bytes)
        start = address - RAM_START
        return bytes(self._ram[start : start + n_bytes]) if start >= 0 else b""

    def _store(self, address: int, data: bytes) -> None:
        if address in self._flash.addresses:
            self._page = data
        elif 0 <= (start := address - RAM_START) <= len(self._ram) - len(data):
            self._ram[start : start + len(data)] = data

    def _word_at(self, address: int) -> int:
        registers = {
            _CHIP_ID_REGISTER: self._chip_id,
            _FLASH_STATUS: 1,
            _FLASH_RESULT: self._flash.is_bootable << 1,
        }
        return registers.get(address, int.from_bytes(self._load(address, 4), "little"))

    def _store_word(self, address: int, word: int) -> None:
        command, argument = word & 0xFF, word >> 8 & 0xFFFF
        if address != _FLASH_COMMAND:
            self._store(address, word.to_bytes(4, "little"))
        elif command == _WRITE_PAGE:
            self._flash.write(self._flash.addresses[argument * _PAGE_BYTES], self._page)
        elif command == _ERASE_ALL:
            self._flash.erase()
        elif (command, argument) == (_SET_BIT, 1):
            self._flash.is_bootable = True

    def _receive_blocks(self) -> Reading[bytes]:
        self._send(b"C")
        received = b""
        while (yield from _read(1)) == _START_OF_BLOCK:
            block = (yield from _read(_BLOCK_BYTES + 4))[2:]
            is_intact = binascii.crc_hqx(block, 0) == 0
            received += block[:-2] if is_intact else b""
            self._send(_XMODEM_ACK if is_intact else _XMODEM_NACK)
        self._send(_XMODEM_ACK)
        return received

    def _send_blocks(self, data: bytes) -> Reading[None]:
        yield
        for number, start in enumerate(range(0, len(data), _BLOCK_BYTES), start=1):
            block = data[start : start + _BLOCK_BYTES].ljust(_BLOCK_BYTES, b"\0")
            heading = _START_OF_BLOCK + bytes([number & 0xFF, ~number & 0xFF])
            answer = b""
            while answer != _XMODEM_ACK:
                self._send(heading + block + binascii.crc_hqx(block, 0).to_bytes(2))
                answer = yield from _read(1)
        self._send(_END_OF_TRANSFER)
        yield
