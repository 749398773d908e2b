"""Clock, port A, UART0 and watchdog of the SAM4S."""

from functools import partial

from ._decode import ChipFault
from ._peripherals import LineFormat, Peripherals, Wiring

_PMC, _UART, _FLASH_MODE, _PIO, _WATCHDOG_MODE = (
    0x400E_0400,
    0x400E_0600,
    0x400E_0A00,
    0x400E_0E00,
    0x400E_1454,
)
_CLOCKS_ON, _OSCILLATOR, _MASTER_CLOCK, _CLOCK_STATUS = (
    _PMC + at for at in (0x18, 0x20, 0x30, 0x68)
)
_MODE, _STATUS, _RECEIVED, _TO_SEND, _DIVISOR = (_UART + at for at in (4, 0x14, 0x18, 0x1C, 0x20))
_OWNED, _DRIVEN, _LEVELS, _SELECT_1, _SELECT_2 = (_PIO + at for at in (8, 0x18, 0x38, 0x70, 0x74))

_INTERNAL_HZ = 4e6
_OSCILLATOR_KEY = 0x37
_TRIGGER_PIN = 7
_PINS_AND_ENABLES = {"receive": (9, 4), "send": (10, 6)}
_PARITIES = ("even", "odd", "space", "mark", "none", "none", "none", "none")


class SAM4S(Peripherals):
    """The peripherals of the SAM4S2A."""

    def __init__(self, wiring: Wiring) -> None:
        blocks = {_PMC: 0x100, _UART: 0x128, _PIO: 0xE8}
        zeros = {a: 0 for start, size in blocks.items() for a in range(start, start + size, 4)}
        at_reset = {
            _OSCILLATOR: 0x8,
            _MASTER_CLOCK: 1,
            _FLASH_MODE: 1 << 26,
            _OWNED: 0xFFFF_FFFF,
            _WATCHDOG_MODE: 0x3FFF_2FFF,
        }
        super().__init__(wiring, zeros | at_reset)
        # Port A drives its pins without a clock, and needs one only to read them.
        self._clock_gates = [(range(_UART, _UART + 0x200), "UART0", _CLOCKS_ON, 8)]
        self._readers = {
            _CLOCK_STATUS: self._clock_status,
            _STATUS: lambda: 1 << 9 | 1 << 1 | bool(self._received),
            _RECEIVED: self._take_byte,
        }
        self._writers = {
            _OSCILLATOR: self._control_oscillator,
            _UART: self._control_uart,
            _TO_SEND: self._send_byte,
        }
        # Each of these is set through the register 8 bytes before it, and cleared through the next.
        for status in (_CLOCKS_ON, _OWNED, _DRIVEN, _LEVELS):
            self._writers[status - 8] = partial(self._change, status, cleared=0)
            self._writers[status - 4] = partial(self._change, status, 0)

    def _change(self, address: int, raised: int, cleared: int) -> None:
        self._registers[address] = self._registers[address] & ~cleared | raised

    @property
    def core_hz(self) -> float:
        if self._bits(_MASTER_CLOCK, 0, 2) != 1:
            raise ChipFault("a core that does not run from the main clock is not modelled")
        main = self.wiring.clock_hz if self._uses_external_clock() else _INTERNAL_HZ
        prescaler = self._bits(_MASTER_CLOCK, 4, 3)
        return main / (3 if prescaler == 7 else 1 << prescaler)

    def _uses_external_clock(self) -> bool:
        is_bypassed = self._bits(_OSCILLATOR, 0, 2) == 2
        return bool(is_bypassed and self._bits(_OSCILLATOR, 24) and self.wiring.clock_hz)

    def _control_oscillator(self, value: int) -> None:
        if value >> 16 & 0xFF != _OSCILLATOR_KEY:
            raise ChipFault("the oscillator's register was written without its key")
        self._registers[_OSCILLATOR] = value & ~(0xFF << 16)
        if self._bits(_OSCILLATOR, 24) and not self._uses_external_clock():
            self._complain("its external clock is missing, or was started without the bypass")

    def _clock_status(self) -> int:
        has_switched = not self._bits(_OSCILLATOR, 24) or self._uses_external_clock()
        return 1 << 17 | has_switched << 16 | has_switched << 3 | self._uses_external_clock()

    def _control_uart(self, value: int) -> None:
        # Each direction has a bit that enables it, and above that one that disables it.
        self._change(_UART, value & 0x50 & ~(value >> 1), value >> 1 & 0x50)

    def _trigger_is_high(self) -> bool:
        is_high = all(self._bits(status, _TRIGGER_PIN) for status in (_OWNED, _DRIVEN, _LEVELS))
        if is_high and not self._bits(_WATCHDOG_MODE, 15):
            raise ChipFault("the watchdog still runs, and would reset the chip during a capture")
        return is_high

    def _line_format(self, direction: str) -> LineFormat | None:
        pin, enable = _PINS_AND_ENABLES[direction]
        is_routed = not any(self._bits(status, pin) for status in (_OWNED, _SELECT_1, _SELECT_2))
        if not (is_routed and self._bits(_UART, enable) and self._registers[_DIVISOR]):
            return None
        baud = self.core_hz / 16 / self._registers[_DIVISOR]
        return LineFormat(baud, _PARITIES[self._bits(_MODE, 9, 3)])
