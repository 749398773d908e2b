"""The virtual board against a real one's pace, its tracer against a Python hook, and the cache."""

import os
import tempfile

import unicorn
from timing import cpu_seconds, report
from unicorn import arm_const

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator, profile

N_TRACES = 300
# The low end of what users' logs show. No board was at hand to time.
REAL_TRACES_A_SECOND = 50


def captures() -> None:
    for target in ("stm32f3", "stm32f4", "sam4s", "stm32f0"):
        with mk.connect("virtual", target) as board:
            board.flash("aes-rivain-prouff", order=1)
            seconds = cpu_seconds(lambda: board.capture(N_TRACES, window="subbytes"), repeats=2)
        work = f"One trace of masked subbytes on the virtual {target}"
        report(work, seconds / N_TRACES, "a real board", 1 / REAL_TRACES_A_SECOND, goal=1)


def tracing() -> None:
    image = mk.images.build("aes-rivain-prouff", "stm32f3", order=1)
    block = profile(image, "all")

    def ready(most_recorded: int) -> Emulator:
        emulator = Emulator(image, most_recorded)
        emulator.firmware.seed(bytes(32), 0)
        return emulator

    ours, theirs = ready(block.cycles), ready(0)
    # The least that a hook in Python could do: read one register for each instruction.
    engine = theirs.chip._engine
    engine.hook_add(unicorn.UC_HOOK_CODE, lambda *_: engine.reg_read(arm_const.UC_ARM_REG_R0))
    engine.ctl_flush_tb()
    report(
        f"Leakage of one masked block, {block.instructions:,} instructions",
        cpu_seconds(lambda: ours.firmware.run(bytes(16))),
        "Unicorn with a Python hook",
        cpu_seconds(lambda: theirs.firmware.run(bytes(16)), repeats=2),
    )


def building() -> None:
    def seconds_to_build() -> float:
        before = sum(os.times()[:4])
        mk.images.build("aes-inner-product", "stm32f3")
        return sum(os.times()[:4]) - before

    with tempfile.TemporaryDirectory() as empty:
        os.environ["MASK_KERNELS_CACHE"] = empty
        cold = seconds_to_build()
        cached = cpu_seconds(lambda: mk.images.build("aes-inner-product", "stm32f3"))
    report("An image from the cache", cached, "compiling it", cold)


if __name__ == "__main__":
    captures()
    tracing()
    building()
