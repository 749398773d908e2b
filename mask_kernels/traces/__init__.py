"""Sets of traces: reading other tools' files, selecting and aligning lazily, and keeping them."""

from ._metadata import (
    as_bytes as as_bytes,
    check_count as check_count,
    find_groups as find_groups,
    refuse_masked as refuse_masked,
)
from ._open import open_traces
from ._samples import (
    Positions as Positions,
    Samples as Samples,
    as_index as as_index,
    positions as positions,
)
from ._set import Traces
from ._store import TraceWriter, as_json as as_json
from ._stored import check_fits_in_memory as check_fits_in_memory

__all__ = ["TraceWriter", "Traces", "open_traces"]
