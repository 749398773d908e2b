"""Prove a recorded gadget secure, or find the probes that break it."""

from ._clock import Clock as Clock
from ._expansion import (
    expanded_bounds as expanded_bounds,
    expansion_costs as expansion_costs,
    worst_bound as worst_bound,
)
from ._failures import Failures as Failures, Tolerance as Tolerance
from ._observe import Observation as Observation, observe
from ._random import random_probing
from ._sample import Leaks as Leaks, sample_failures
from ._system import flat_circuit as flat_circuit
from ._verdict import Verdict as Verdict, listed as listed
from ._verify import verify

__all__ = ["observe", "random_probing", "sample_failures", "verify"]
