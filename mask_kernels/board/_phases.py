"""The two phases of a flashed `aes-precomputed`, each run and timed on its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from .._checks import whole_number
from .._emulation import profile
from .._single_use import SingleUse
from ..ciphers import generator_key, sized_bytes
from ..images import TARGETS, Image
from ._line import QUICK_REPLY_SECONDS, Line
from ._models import DEFAULT_GAIN_DB
from ._request import program_in
from ._scopes import Scope, Settings

Reply = TypeVar("Reply")
# Only the trigger's length is wanted, and no trace.
_N_SAMPLES = 24


class BoardPrecomputation(SingleUse):
    """What the target holds after `Board.precompute`.

    The cycles are counted by the scope while the trigger is high. They are None on a Nano, which
    has no counter, and `online_cycles` is None until `encrypt` has run.
    """

    def __init__(
        self,
        image: Image | None,
        scope: Scope,
        line: Line,
        operating: Callable[[], AbstractContextManager[None]],
        key: Any,
        seed: int | None,
    ) -> None:
        program = program_in(image)
        if image is None or not program.has_precomputation:
            raise ValueError(
                f'{program.scheme} has no precomputation. Flash "aes-precomputed" first.'
            )
        super().__init__(1)
        key = program.checked_key(key)
        secret = generator_key(None if seed is None else whole_number(seed, "seed", 0))
        self._scope, self._line, self._operating = scope, line, operating
        self._rate = min(scope.model.rates)
        self._seconds = 0.5 + 3 * profile(image, "all").run_cycles / scope.model.clock_hz
        self.online_cycles: int | None = None
        self._why_lost = ""
        with operating():
            scope.apply(Settings(self._rate, _N_SAMPLES, scope.gains_db and DEFAULT_GAIN_DB))
            line.restart_target()
            has_generator = TARGETS[image.target].has_generator
            line.firmware.configure("all", "hardware" if has_generator else "seeded")
            line.firmware.seed(secret, 0)
            line.firmware.set_key(key)
            _, self.precomputation_cycles = self._timed(line.firmware.precompute)

    def encrypt(self, plaintext: Any) -> bytes:
        """Run the online phase on 16 bytes. Any other use of the board first loses the masks."""
        block = sized_bytes(plaintext, "plaintext", 16).tobytes()
        with self._operating():
            if self._why_lost:
                raise ValueError(f"{self._why_lost} Precompute again, and encrypt at once.")
            self._spend(1)
            reply, self.online_cycles = self._timed(lambda: self._line.firmware.run_online(block))
        return reply

    def _discard(self, why: str = "") -> None:
        self._why_lost = why if self.n_left else self._why_lost
        self._n_spent = self._n_rows

    def _timed(self, command: Callable[[], Reply]) -> tuple[Reply, int | None]:
        self._scope.arm()
        self._line.reply_seconds = self._seconds
        try:
            reply = command()
        finally:
            self._line.reply_seconds = QUICK_REPLY_SECONDS
            self._scope.fetch()
        n_samples = self._scope.window_samples()
        return reply, n_samples and round(n_samples / self._rate)

    def __repr__(self) -> str:
        phases = {"precomputation": self.precomputation_cycles, "online": self.online_cycles}
        timed = "".join(f", {name} {n:,} cycles" for name, n in phases.items() if n)
        return f"<Precomputation on a board: {'ready' if self.n_left else 'spent'}{timed}>"
