"""Teledyne LeCroy's `.trc` files: one waveform, or a sequence. RigolWFM parses the header."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from RigolWFM.lecroy_2_3_be_trc import Lecroy23BeTrc
from RigolWFM.lecroy_2_3_le_trc import Lecroy23LeTrc

from .._files import File, library_errors
from .._stored import InFile, Stored
from . import Contents, Part

_MARK = b"WAVEDESC"
# Single sweeps, interleaved ones, and the old sequences. The rest are histograms, pairs and so on.
_WAVEFORMS = (0, 1, 7, 8)


class _Volts(Stored):
    """Codes mean nothing beside those of a file with another gain or offset."""

    def __init__(self, codes: Stored, gain: float, offset: float) -> None:
        fits_single = abs(offset) < 2**20 * abs(gain)
        super().__init__(codes.label, codes.shape, np.float32 if fits_single else np.float64)
        self._codes, self._gain, self._offset = codes, gain, offset
        self.n_present, self.reach = codes.n_present, codes.reach

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        return self._codes.read(rows, columns).astype(self.dtype) * self._gain - self._offset


def read_trc(path: Path) -> Contents:
    file = File(path)
    head = file.head(512)
    # A count of bytes, such as #9000001350, may come first.
    start = head.find(_MARK, 0, 64)
    if start < 0 or not head[start + 16 :].startswith(b"LECROY_2_"):
        raise ValueError(
            f"{path.name} does not begin as a LeCroy waveform of template 2 does, so it is "
            "truncated, damaged or of another kind. Export it from the oscilloscope again."
        )
    order = "<" if head[start + 34 : start + 35] == b"\1" else ">"
    with library_errors(path.name):
        header = (
            (Lecroy23LeTrc if order == "<" else Lecroy23BeTrc).from_bytes(head[start:]).wavedesc
        )
    if header.record_type not in _WAVEFORMS or header.wave_array_2_len:
        raise ValueError(
            f"{path.name} holds a histogram, a spectrum, pairs of extremes or the like, and not "
            "plain waveforms. Save a channel in real-time or sequence mode."
        )
    dtype = np.dtype(f"{order}i{1 + header.is_16bit}")
    n_traces, n_values = max(1, header.subarray_count), header.wave_array_count
    before_times = (header.wave_descriptor, header.user_text_len, header.res_desc1)
    before_values = (header.trigtime_array_len, header.ris_time_array_len, header.res_array1)
    gain, offset = header.vertical_gain, header.vertical_offset
    if (
        min(*before_times, *before_values, n_values - 1) < 0
        or n_values % n_traces
        or n_values * dtype.itemsize != header.wave_array_1_len
        or not (gain and np.isfinite([gain, offset]).all())
    ):
        raise ValueError(
            f"The header of {path.name} claims {n_values:,} values in {n_traces:,} segments and "
            f"{header.wave_array_1_len:,} bytes, at a gain of {gain:g}, so it is damaged."
        )
    times = start + sum(before_times)
    length, first = n_values // n_traces, times + sum(before_values)
    codes = InFile(file, (n_traces, length), dtype, first)
    # The oscilloscope pads a record that does not fill its screen.
    low, high = header.first_valid_pnt, header.last_valid_pnt
    if n_traces == 1 and 0 <= low < high < length and codes.n_present:
        codes = InFile(file, (1, high + 1 - low), dtype, first + low * dtype.itemsize)
    arrays: dict[str, Stored] = {"samples": _Volts(codes, gain, offset)}
    if header.trigtime_array_len == 16 * n_traces:
        arrays["trigger_time"] = InFile(file, (n_traces,), f"{order}f8", times, 16)
    settings = {
        "instrument": header.instrument_name.split(b"\0")[0].decode("ascii", "replace"),
        "sample_interval": header.horiz_interval,
    }
    return Contents([Part(arrays=arrays)], settings)
