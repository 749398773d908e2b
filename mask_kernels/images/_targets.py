"""The chips that an image can be built for."""

from dataclasses import dataclass, field

from .._checks import one_of

RAM_START = 0x2000_0000
# A bound on an 8-bit core's cycles for each of a Cortex-M's, for time-outs.
AVR_SLOWDOWN = 16


@dataclass(frozen=True)
class Target:
    """A chip, as the build, the emulator and the programmer need to know it.

    Its `repr` is part of each image's hash, which stored runs depend on.
    """

    name: str
    chip: str
    core: str
    flash_start: int
    flash_bytes: int
    ram_bytes: int
    hal_sources: tuple[str, ...]
    # What an STM32's bootloader may call itself.
    bootloader_ids: tuple[int, ...] = ()
    has_generator: bool = False
    # Those of larger chips of the family, which run the same image.
    larger_ids: tuple[int, ...] = field(default=(), repr=False)

    def answers_to(self, chip_id: int) -> bool:
        """Whether the STM32 whose bootloader gives this id runs this target's images."""
        return chip_id in self.bootloader_ids + self.larger_ids

    @property
    def is_avr(self) -> bool:
        """An AVR is built for by avr-gcc, programmed over PDI, and not emulated."""
        return self.core.startswith("atxmega")

    def require_emulator(self, purpose: str) -> None:
        """Refuse `purpose` on a chip that cannot be emulated."""
        if self.is_avr:
            raise ValueError(
                f"{purpose} needs an emulator, and the {self.name} has none: it can only be "
                'flashed and captured from on a real board, with connect("usb", "xmega"). '
                'To go without a board, use target="stm32f3".'
            )


_STM32 = ("hal/stm32.c",)
_K = 1024

TARGETS = {
    target.name: target
    for target in (
        # Nanos carry an F030F4 or an F042, so images are linked for the smaller.
        Target(
            "stm32f0",
            "STM32F030",
            "cortex-m0",
            0x0800_0000,
            16 * _K,
            4 * _K,
            _STM32,
            (0x444, 0x445),
        ),
        # A CW308T carries an F303RC or an F303RD.
        Target(
            "stm32f3",
            "STM32F303",
            "cortex-m4",
            0x0800_0000,
            256 * _K,
            40 * _K,
            _STM32,
            (0x422,),
            larger_ids=(0x446,),
        ),
        Target(
            "stm32f4",
            "STM32F415",
            "cortex-m4",
            0x0800_0000,
            1024 * _K,
            128 * _K,
            (*_STM32, "hal/stm32f4/random.c"),
            (0x413,),
            has_generator=True,
        ),
        Target(
            "sam4s", "SAM4S2A", "cortex-m4", 0x0040_0000, 128 * _K, 64 * _K, ("hal/sam4s/sam4s.c",)
        ),
        Target(
            "xmega", "ATxmega128D4", "atxmega128d4", 0, 128 * _K, 8 * _K, ("hal/xmega/xmega.c",)
        ),
    )
}


def target_named(name: str) -> Target:
    """The target of that name, or an error that lists them."""
    return TARGETS[one_of(name, "target", TARGETS)]
