"""The outputs that a program should give."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..ciphers import cipher
from ..images import Image, Program
from ._emulator import Emulator


class Reference:
    """The right outputs: the cipher on the host, or else the image, emulated with masks off."""

    def __init__(self, program: Program, key: bytes, image: Image | None) -> None:
        self._key = key
        self._cipher = cipher(program.reference) if program.reference else None
        self._firmware = None
        if image and image.is_emulated and not self._cipher:
            self._firmware = Emulator(image).firmware
            self._firmware.configure("all", "off")
            if key:
                self._firmware.set_key(key)

    def outputs(self, inputs: NDArray[np.uint8]) -> Sequence[bytes | None]:
        """One for each row. They are None where only a real chip can run the program."""
        if self._cipher:
            return self._cipher.replies(self._key, inputs)
        return [self._firmware.run(row.tobytes()) if self._firmware else None for row in inputs]
