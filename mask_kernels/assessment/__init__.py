"""Leakage assessment: t-tests, signal-to-noise ratio, correlation attacks and templates.

Each function streams a whole trace set. Each accumulator does the same job on traces that come in
batches, and merges with another.
"""

from ._aes import BITS as BITS, BYTES as BYTES, SBOX as SBOX, WEIGHTS as WEIGHTS, aes_intermediate
from ._bivariate import BivariateAccumulator, bivariate_ttest
from ._cpa import CPAAccumulator, cpa
from ._cpa_result import CPAResult as CPAResult
from ._diagnostics import (
    BEGUN_WITH_ONE_INPUT as BEGUN_WITH_ONE_INPUT,
    NOTHING_VARIES as NOTHING_VARIES,
)
from ._snr import SNRAccumulator, SNRResult as SNRResult, snr
from ._streaming import Pairs as Pairs
from ._templates import (
    PerceivedInformation as PerceivedInformation,
    TemplateAccumulator,
    Templates as Templates,
    fit_templates,
)
from ._ttest import MAX_ORDER as MAX_ORDER, TTestAccumulator, ttest, varies as varies
from ._ttest_result import TTestResult as TTestResult

__all__ = [
    "BivariateAccumulator",
    "CPAAccumulator",
    "SNRAccumulator",
    "TTestAccumulator",
    "TemplateAccumulator",
    "aes_intermediate",
    "bivariate_ttest",
    "cpa",
    "fit_templates",
    "snr",
    "ttest",
]
