"""Finding, before a capture, which instruction each of its cycles will belong to."""

import hashlib
from dataclasses import replace

import numpy as np

from .._emulation import COMPONENTS, profile
from .._runtime import progress
from ._listing import Code, refusal
from ._pilot import Findings, fitted
from ._scopes import Nano
from ._session import Session
from ._tables import MANY_PATHS, code_at, emulated_code, emulated_runs, estimated_seconds
from ._timing import matched_cycles

_N_RUNS = 128
_MOST_SECONDS = 30
# How much longer than the emulated window a Nano looks for the end of the real one.
_MOST_SLOWDOWN = 1.5


def find_code(
    session: Session, pilots: Findings, is_measured: bool, may_resize: bool
) -> tuple[Code | None, Findings]:
    """The listing for a capture with the pilots' settings, and their findings, corrected.

    A Nano cannot count a window's cycles, so its length too comes from the match of the two
    timings. If `may_resize`, the number of samples then follows it.
    """
    request, settings = session.request, pilots.settings
    image, emulated = request.image, request.window_cycles
    if image is None or emulated is None or pilots.window_cycles is None:
        return None, pilots
    shortest, longest = pilots.window_cycles
    n_cycles = -(-settings.n_samples // settings.samples_per_cycle)
    code = emulated_code(image, request.window, request.masks, n_cycles)
    if "refusal" in code or longest - shortest > 1:
        return refusal(MANY_PATHS), pilots
    is_counted = not isinstance(session.scope, Nano)
    if abs(longest - code["window_cycles"]) <= 1 and (is_counted or not is_measured):
        return code, pilots

    trouble = "A Nano cannot tell whether its chip keeps step with the emulator"
    if is_counted:
        trouble = f"The window lasted {longest:,} cycles, and {emulated:,} in the emulator"
    model, run_cycles = session.scope.model, profile(image, request.window).run_cycles
    if _N_RUNS * estimated_seconds(model, run_cycles, settings.n_samples) > _MOST_SECONDS:
        return refusal(f"{trouble}, and this image is too slow to align the two."), pilots
    try:
        aligned = _aligned(session, pilots, is_counted, may_resize)
    finally:
        session.use(settings)
    if aligned is None:
        cause = (
            f"{trouble}, and {_N_RUNS} traces did not show the data clearly enough to align them."
        )
        return refusal(f"{cause} A virtual board or a campaign can list this image."), pilots
    session.use(aligned[1].settings)
    return aligned


def _aligned(
    session: Session, pilots: Findings, is_counted: bool, may_resize: bool
) -> tuple[Code, Findings] | None:
    request, model, settings = session.request, session.scope.model, pilots.settings
    image, emulated, rate = request.image, request.window_cycles, settings.samples_per_cycle
    assert image and emulated and pilots.window_cycles
    window_cycles, probing = pilots.window_cycles[1], settings
    if not is_counted:
        _, n_samples = fitted(model, int(_MOST_SLOWDOWN * emulated) + 16)
        probing = replace(settings, n_samples=n_samples)

    # With a fixed group, every cycle that handles data would resemble every other.
    replayable = replace(request, plan="random", fixed=(), has_known_masks=True)
    secret = hashlib.sha256(session.secret + b"alignment").digest()
    own = Session(session.scope, session.line, replayable, secret)
    own.use(probing)
    n_recorded = 2 * probing.n_samples // rate + 64
    samples = np.empty((_N_RUNS, probing.n_samples), np.int16)
    components = np.zeros((_N_RUNS, n_recorded, len(COMPONENTS)), np.uint8)
    with progress(2 * _N_RUNS, "Aligning the chip with the emulator", "runs") as bar:
        runs = []
        for row in range(_N_RUNS):
            trace = own.take()
            samples[row] = trace.samples
            runs.append((trace.input, trace.stream))
            bar.update()
        session.retries += own.retries
        shape = (image, request.window, request.masks, n_recorded)
        for row, emulator in enumerate(emulated_runs(*shape, runs, request.key, secret)):
            recording = emulator.chip.recording
            components[row, : len(recording.addresses)] = recording.components
            bar.update()

    cycles = matched_cycles(samples, rate, components, emulated)
    if cycles is None:
        return None
    n_inside = int(np.count_nonzero(cycles < emulated))
    if not is_counted:
        # Where the buffer ended first, the rest of the window is taken to keep the same pace.
        found = round(n_inside * emulated / min(int(cycles[-1]) + 1, emulated))
        window_cycles = found if abs(found - emulated) > 1 else emulated
        if may_resize and request.n_samples is None:
            settings = replace(settings, n_samples=fitted(model, window_cycles)[1])
    # After the window, the chip waits on its serial line in a way of its own.
    cycles = np.pad(cycles, (0, 1), "edge")[: max(window_cycles, n_inside)]
    addresses = recording.addresses.take(cycles, mode="clip")
    code = code_at(emulator, image, addresses, window_cycles) | {"aligned": True}
    return code, Findings(settings, (window_cycles, window_cycles))
