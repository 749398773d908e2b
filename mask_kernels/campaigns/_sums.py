"""All that a campaign keeps of its traces. The terms of a sample are its components, and noise."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from .._emulation import LeakageModel
from ..assessment import varies
from ..assessment.moments import PowerSums, Reals
from ..assessment.welch import (
    RANDOM,
    Counts,
    Scores,
    confirmed,
    farthest,
    inputs_tested,
    t_of,
    welch,
)
from ._tally import N_QUANTILES

# Noise is one of these, each as likely as the next: the normal law, in whole 256ths.
QUANTILES = np.rint(256 * ndtri((np.arange(N_QUANTILES) + 0.5) / N_QUANTILES)).astype(np.int16)
_QUANTILES_STD = float(QUANTILES.std())
_ROUNDING = 1e-11


def weights_of(model: LeakageModel) -> Reals:
    """What each term counts for in a sample, which is in bits."""
    return np.array([*model.weights, model.noise_bits / _QUANTILES_STD])


def n_sums(model: LeakageModel) -> int:
    """Of the terms, and of their products."""
    n_terms = len(model.components) + 1
    return n_terms * (n_terms + 3) // 2


def _of_products(weights: Reals) -> Reals:
    """What each covariance of two terms counts for in a sample's variance."""
    firsts, seconds = np.triu_indices(len(weights))
    return weights[firsts] * weights[seconds] * np.where(firsts == seconds, 1, 2)


class Contrast(NamedTuple):
    """By fixed input and cycle: the mean terms less the random group's, and their covariances."""

    differences: Reals
    covariances: Reals

    def t(self, model: LeakageModel) -> Reals:
        """Welch's first-order t, had the same traces been taken under `model`."""
        weights = weights_of(model)
        difference = np.einsum("fck,k->fc", self.differences, weights)
        difference[np.abs(difference) < _ROUNDING] = 0
        variance = np.einsum("fck,k->fc", self.covariances, _of_products(weights))
        return farthest([*welch(difference, [variance], [2])])

    def t_of_components(self, model: LeakageModel) -> Reals:
        """A column for each component: |t| if it leaked alone, or 0 if `model` leaves it out."""
        alone = (replace(model, weights=tuple(row)) for row in np.diag(model.weights))
        return np.abs([self.t(each) * any(each.weights) for each in alone]).T


@dataclass(frozen=True)
class Sums:
    """By group and cycle: the sums of `_tally.h`. The last group has the random inputs."""

    counts: NDArray[np.int64]
    products: NDArray[np.int64]
    powers: Reals

    @classmethod
    def zeros(
        cls, n_fixed_inputs: int, n_cycles: int, max_order: int, model: LeakageModel
    ) -> "Sums":
        shape, n_powers = (n_fixed_inputs + 1, n_cycles), 2 * max_order if max_order > 1 else 0
        products = np.zeros((*shape, n_sums(model)), np.int64)
        return cls(np.zeros(shape[0], np.int64), products, np.zeros((*shape, n_powers)))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.counts + other.counts, self.products + other.products, self.powers + other.powers
        )

    @property
    def sizes(self) -> Counts:
        return tuple(self.counts.tolist())

    def _means_and_covariances(self, group: int) -> tuple[Reals, Reals]:
        averages = self.products[group] / max(self.counts[group], 1)
        # There are n (n + 3) / 2 sums of n terms.
        n_terms = isqrt(2 * averages.shape[1]) - 1
        means, (firsts, seconds) = averages[:, :n_terms], np.triu_indices(n_terms)
        return means, averages[:, n_terms:] - means[:, firsts] * means[:, seconds]

    def contrast(self) -> Contrast:
        groups = [*inputs_tested(self.sizes), RANDOM]
        means, covariances = map(
            np.array, zip(*map(self._means_and_covariances, groups), strict=True)
        )
        of_means = covariances / (self.counts[groups] - 1)[:, None, None]
        return Contrast(means[:-1] - means[-1], of_means[:-1] + of_means[-1])

    def shares_of_variance(self, model: LeakageModel) -> Reals:
        """A column for each component: its part of the widest gap between the groups' variances."""
        weights, random = weights_of(model), self._means_and_covariances(RANDOM)[1]
        groups, n_cycles = self._power_sums(2, model), len(random)
        tested = inputs_tested(self.sizes)
        widest = np.abs([t_of([groups[k], groups[RANDOM]], 2) for k in tested]).argmax(axis=0)
        fixed = np.array([self._means_and_covariances(k)[1] for k in tested])[
            widest, range(n_cycles)
        ]
        table = np.empty((n_cycles, len(weights), len(weights)))
        firsts, seconds = np.triu_indices(len(weights))
        table[:, firsts, seconds] = table[:, seconds, firsts] = fixed - random
        parts = np.einsum("cij,i,j->ci", table, weights, weights)
        total = parts.sum(axis=1, keepdims=True)
        return np.divide(parts, total, np.zeros_like(parts), where=total != 0)[:, :-1]

    def _power_sums(self, order: int, model: LeakageModel) -> list[PowerSums]:
        if order > 1:
            centre = np.zeros(self.powers.shape[1])
            return [
                PowerSums.of(n, centre, p.T) for n, p in zip(self.sizes, self.powers, strict=True)
            ]
        weights, groups = weights_of(model), []
        for group, count in enumerate(self.sizes):
            means, covariances = self._means_and_covariances(group)
            scatter = count * np.einsum("ck,k", covariances, _of_products(weights))
            centre = np.einsum("ck,k", means, weights)
            groups.append(PowerSums.of(count, centre, np.array([0 * scatter, scatter])))
        return groups

    def t(self, order: int, model: LeakageModel) -> Reals:
        """Welch's t at each cycle, as `ttest` defines it."""
        return (
            self.contrast().t(model) if order == 1 else t_of(self._power_sums(order, model), order)
        )

    def scores(self, order: int, model: LeakageModel) -> Scores:
        return confirmed(self.t(order, model), self._power_sums(order, model), order)

    def varies(self, model: LeakageModel) -> bool:
        """Whether any two traces differ."""
        return bool(model.noise) or varies(self._power_sums(1, model))
