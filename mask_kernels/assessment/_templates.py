"""Gaussian templates, the information that they extract, and the attack that uses them."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from .._checks import whole_number
from .._results import Result, counted
from .._runtime import progress
from ..traces import Traces, check_fits_in_memory, positions
from ._aes import BEFORE_SHIFT, BYTES, intermediate_named
from ._base import Accumulator
from ._known_key import KnownKey
from ._ranking import KeyRanking
from ._snr import SNRResult, labels_of, numbered_classes, snr
from ._streaming import as_traces, batches, checkpoints
from .moments import Reals

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

MAX_POINTS = 1000
MAX_CLASSES = 4096
# Added to each variance, as a share of the point's total variance, so that noise-free or
# repeated points still have a density.
_RIDGE = 1e-9
_CHANCE_OF_NOISE_AS_POINT = 1e-4
_PRODUCTS_A_BATCH = 1 << 29


def _one_label(traces: Traces, labels: Any, n_classes: int) -> NDArray[np.intp]:
    array = labels_of(traces, labels, "A template")
    if array.size != len(array):
        raise ValueError(
            f"Templates take one label a trace; got shape {array.shape}. Pick a column, as in "
            "aes_intermediate(traces.plaintexts, traces.keys)[:, 0]."
        )
    return numbered_classes(array.reshape(-1), n_classes).astype(np.intp)


class PerceivedInformation(Result):
    """`bits` is H(label) + the mean of log₂ Pr[true label | trace] under the templates.

    `interval` is its 95% confidence interval, and `entropy` the most that it could be. It is
    negative when the templates mislead more than they inform.
    """

    def __init__(self, sums: Reals, templates: "Templates") -> None:
        self._counts, self._totals, self._classes = sums[0], sums[1], templates.classes
        count, total, squares = sums.sum(axis=1)
        self.n_traces, self.bits = int(count), float(total / count)
        margin = 1.96 * float(np.sqrt(max(squares / count - self.bits**2, 0) / max(count - 1, 1)))
        self.interval = (self.bits - margin, self.bits + margin)
        self.entropy = float(-templates.priors @ np.log2(templates.priors))

    def _findings(self) -> list[str]:
        return [
            f"Perceived information: {self.bits:.3g} bits a trace, of {self.entropy:.3g}.",
            f"95% interval: {self.interval[0]:.3g} to {self.interval[1]:.3g}, from "
            f"{counted(self.n_traces, 'trace')}.",
        ]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each class that occurred: its traces, and their mean bits."""
        import pandas as pd

        seen = self._counts > 0
        counts, bits = self._counts[seen].astype(int), self._totals[seen] / self._counts[seen]
        return pd.DataFrame({"label": self._classes[seen], "n_traces": counts, "bits": bits})

    def chart(self) -> "alt.TopLevelMixin":
        """The information gained in each class, beside the mean."""
        from ..charts.key_recovery import information_chart

        return information_chart(self)


class TemplateAttack(KeyRanking):
    """`scores[0, guess]` is the log-likelihood of that guess, less that of the best."""

    def _log_likelihoods(self, n_traces: int) -> Reals:
        return self._history[n_traces]

    def chart(self) -> "alt.TopLevelMixin":
        """The rank of the key byte against the number of traces."""
        return self.evolution_chart()


class Templates(Result):
    """A normal distribution of the samples `points` for each label in `classes`.

    `means` has a row for each class. `covariances` has a matrix for each class, or a single one if
    they are pooled. `priors` is each class's share of the profiling traces.
    """

    def __init__(self, fitted: "TemplateAccumulator", points: NDArray[np.intp], n_samples: int):
        self.points, self._n_samples, self.n_traces = points, n_samples, fitted.n_traces
        self.classes = np.flatnonzero(fitted._counts)
        counts, self.pooled = fitted._counts[self.classes], fitted._pooled
        if len(counts) < 2:
            raise ValueError("Every trace has the same label, and templates need two or more.")
        freedom = np.array([counts.sum() - len(counts)]) if self.pooled else counts - 1
        if freedom.min() < len(points):
            scarce = self.classes[counts.argmin()]
            raise ValueError(
                f"{self.n_traces:,} traces in {len(counts)} classes are too few for "
                f"{counted(len(points), 'point')}; class {scarce} has {counts.min()}. Use more "
                f"traces, or fewer classes or points{'' if self.pooled else ', or pooled=True'}."
            )
        self.priors, self._centre = counts / counts.sum(), fitted._centre
        self._offsets = fitted._means[self.classes]
        self.means = self._centre + self._offsets
        scatters = fitted._scatters if self.pooled else fitted._scatters[self.classes]
        self.covariances = scatters / freedom[:, None, None]

        spread = np.diagonal(self.covariances, axis1=1, axis2=2).mean(axis=0) + self._offsets.var(0)
        ridge = np.diag(np.where(spread > 0, _RIDGE * spread, 1))
        self._whiteners = np.empty_like(self.covariances)
        self._log_scales = np.empty(len(self.covariances))
        for number, covariance in enumerate(self.covariances):
            root = np.linalg.cholesky(covariance + ridge)
            self._whiteners[number] = np.linalg.inv(root).T
            self._log_scales[number] = np.log(np.diag(root) * np.sqrt(2 * np.pi)).sum()

    def _log_densities(self, block: NDArray[Any]) -> Reals:
        centred = block - self._centre
        if self.pooled:
            x, means = centred @ self._whiteners[0], self._offsets @ self._whiteners[0]
            distances = (x**2).sum(axis=1)[:, None] - 2 * x @ means.T + (means**2).sum(axis=1)
        else:
            classes = zip(self._offsets, self._whiteners, strict=True)
            distances = np.column_stack(
                [(((centred - m) @ w) ** 2).sum(axis=1) for m, w in classes]
            )
        return -distances / 2 - self._log_scales

    def _stream(self, traces: Traces, stops: Sequence[int] = ()) -> Iterator[tuple[slice, Reals]]:
        if traces.n_samples != self._n_samples:
            raise ValueError(
                f"The templates were fitted on traces of {self._n_samples:,} samples; "
                f"got {traces.n_samples:,}."
            )
        widest = max(256, len(self.classes), len(self.points))
        n_rows = max(1, min(_PRODUCTS_A_BATCH // self.covariances.size, (1 << 20) // widest))
        with progress(len(traces), "Matching templates", "traces") as bar:
            for rows, block in batches(traces.table, self.points, n_rows, stops):
                yield rows, self._log_densities(block)
                bar.update(len(block))

    def _columns_of(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        if len(unseen := np.setdiff1d(labels, self.classes)):
            raise ValueError(
                f"No profiling trace had the label {unseen[0]:g}, so it has no template. Profile "
                "on more traces, or check that the labels mean the same."
            )
        return np.searchsorted(self.classes, labels)

    def log_likelihoods(self, traces: Any) -> Reals:
        """The natural logarithm of each trace's density, with a column for each of `classes`."""
        return np.concatenate([densities for _, densities in self._stream(as_traces(traces))])

    def perceived_information(self, traces: Any, labels: Any) -> PerceivedInformation:
        """What one trace tells these templates of its label. Use traces that they have not seen."""
        traces = as_traces(traces)
        columns = self._columns_of(_one_label(traces, labels, MAX_CLASSES))
        sums = np.zeros((3, len(self.classes)))
        for rows, densities in self._stream(traces):
            own = densities[np.arange(len(densities)), columns[rows]]
            bits = (own - logsumexp(densities, axis=1, b=self.priors)) / np.log(2)
            sums += [np.bincount(columns[rows], bits**k, len(self.classes)) for k in range(3)]
        return PerceivedInformation(sums, self)

    def attack(
        self,
        traces: Any,
        texts: Any = None,
        *,
        byte: int = 0,
        intermediate: str = "sbox",
        classes: Any = None,
        key: Any = None,
        steps: int | Sequence[int] = 20,
    ) -> TemplateAttack:
        """Rank the guesses of one AES key byte by their likelihood.

        The templates' labels are the values of `intermediate`, or `classes[value]` if that table
        of 256 is given, as when they were Hamming weights. The rest is as for `cpa`.
        """
        chosen, byte = intermediate_named(intermediate), whole_number(byte, "byte", 0, 15)
        traces = as_traces(traces, **{chosen.text: texts})
        texts = traces.require(chosen.text, "A template attack")
        if texts.shape[1] < (16 if chosen.overwritten else byte + 1):
            raise ValueError(f"The {chosen.text} have only {counted(texts.shape[1], 'byte')}.")
        classes = BYTES if classes is None else np.asarray(classes)
        if classes.shape != (256,):
            raise ValueError(
                f"classes must have a label for each of 256 bytes; got {classes.shape}."
            )
        columns = self._columns_of(classes)
        known = KnownKey.of(traces, key, chosen, [byte])

        stops, scores, history = checkpoints(steps, len(traces), 1), np.zeros(256), {}
        for rows, densities in self._stream(traces, stops):
            values = chosen.table[texts[rows, byte, None] ^ BYTES]
            if chosen.overwritten:
                values ^= texts[rows, BEFORE_SHIFT[byte], None]
            scores += np.take_along_axis(densities, columns[values], axis=1).sum(axis=0)
            if rows.stop in stops:
                history[rows.stop] = scores[None] - scores.max()
        return TemplateAttack("Template attack", chosen, [byte], history, known, ())._warn()

    def _findings(self) -> list[str]:
        shown = ", ".join(map(str, self.points[:12])) + ", ..." * (len(self.points) > 12)
        covariance = "one pooled covariance" if self.pooled else "a covariance for each class"
        return [
            f"Gaussian templates of {len(self.classes)} classes, from {self.n_traces:,} traces.",
            f"They use {covariance}, at {counted(len(self.points), 'sample')}: {shown}.",
        ]

    def to_frame(self) -> "pd.DataFrame":
        """The mean and the standard deviation of each class at each point."""
        import pandas as pd

        variances = np.diagonal(self.covariances, axis1=1, axis2=2)
        return pd.DataFrame(
            {
                "label": np.repeat(self.classes, len(self.points)),
                "sample": np.tile(self.points, len(self.classes)),
                "mean": self.means.ravel(),
                "std": np.sqrt(np.broadcast_to(variances, self.means.shape)).ravel(),
            }
        )

    def chart(self) -> "alt.TopLevelMixin":
        """The mean and the spread of each class, at the point where the means differ most."""
        from ..charts.key_recovery import templates_chart

        return templates_chart(self, self.points[self.means.var(axis=0).argmax()])


class TemplateAccumulator(Accumulator):
    """`fit_templates` for traces that come in batches. Every sample given is a point."""

    def __init__(self, n_classes: int = 256, *, pooled: bool = True) -> None:
        super().__init__(None)
        self._n_classes = whole_number(n_classes, "n_classes", 2, MAX_CLASSES)
        self._pooled = bool(pooled)

    def update(self, traces: Any, labels: Any) -> Self:
        """Add traces, with a label from 0 to `n_classes` − 1 for each."""
        traces = as_traces(traces)
        return self._update(traces, _one_label(traces, labels, self._n_classes))

    def result(self) -> Templates:
        """The templates of the traces so far."""
        self._check_has_traces()
        return Templates(self, np.arange(self._n_samples), self._n_samples)

    def _settings(self) -> dict[str, Any]:
        return {"n_classes": self._n_classes, "pooled": self._pooled}

    def _start(self, n_samples: int) -> None:
        whole_number(n_samples, "The number of points in a template", 1, MAX_POINTS)
        shape = (1 if self._pooled else self._n_classes, n_samples, n_samples)
        check_fits_in_memory(
            40 * int(np.prod(shape)), "These templates", "Take fewer points, or pooled=True."
        )
        self._counts = np.zeros(self._n_classes, np.int64)
        self._means, self._scatters = np.zeros((self._n_classes, n_samples)), np.zeros(shape)

    def _add(self, block: NDArray[Any], labels: NDArray[Any]) -> None:
        if not self.n_traces:
            self._centre = block[0].astype(float)
        order = np.argsort(labels, kind="stable")
        found, starts = np.unique(labels[order], return_index=True)
        for label, rows in zip(found, np.split(order, starts[1:]), strict=True):
            centred = block[rows] - self._centre
            mean = centred.mean(axis=0)
            centred -= mean
            self._scatters[0 if self._pooled else label] += centred.T @ centred
            self._move_mean(label, len(rows), mean)

    def _move_mean(self, label: int, count: int, mean: Reals) -> None:
        """Count traces with this mean; the gap between the two means adds to the scatter."""
        gap, share = mean - self._means[label], count / (self._counts[label] + count)
        self._scatters[0 if self._pooled else label] += np.outer(
            gap, gap * share * self._counts[label]
        )
        self._means[label] += gap * share
        self._counts[label] += count

    def _merge(self, other: Self) -> None:
        self._scatters += other._scatters
        means = other._means + (other._centre - self._centre)
        for label in np.flatnonzero(other._counts):
            self._move_mean(label, other._counts[label], means[label])


def _check_is_signal(ratios: SNRResult) -> None:
    needed = float(ratios._level(_CHANCE_OF_NOISE_AS_POINT)[0])
    if not ratios.snr.max() > needed:
        raise ValueError(
            "No sample's mean depends on the labels, so any points would be noise: the highest "
            f"SNR is {ratios.snr.max():.2g}, and chance alone could give {needed:.2g}. Check the "
            "labels and the alignment, or take more traces. A masked value shows in no mean: list "
            "the samples of its shares as points=[...], with pooled=False."
        )


def fit_templates(traces: Any, labels: Any, *, points: Any = 5, pooled: bool = True) -> Templates:
    """Fit a multivariate normal distribution to the traces of each label.

    `labels` has a whole number for each trace, or names such a field. `points` lists the samples to
    use, or says how many to take of those with the highest SNR. With `pooled`, all classes share
    one covariance; masked leakage lies in the covariances, and needs `pooled=False`.

    >>> rng = np.random.default_rng(0)
    >>> bits = rng.integers(2, size=2000)
    >>> samples = rng.normal(size=(2000, 10)) + np.outer(bits, np.arange(10) == 3) * 20
    >>> templates = fit_templates(samples[:1000], bits[:1000], points=1)
    >>> information = templates.perceived_information(samples[1000:], bits[1000:])
    >>> templates.points, round(information.bits, 1)
    (array([3]), 1.0)
    """
    traces = as_traces(traces)
    labels = _one_label(traces, labels, MAX_CLASSES)
    ratios = None
    if isinstance(points, Integral):
        count = min(whole_number(points, "points", 1, MAX_POINTS), traces.n_samples)
        ratios = snr(traces, labels) if count < traces.n_samples else None
        points = ratios.points(count) if ratios else slice(None)
    points = np.asarray(positions(points, traces.n_samples, "sample"), np.intp)
    whole_number(len(points), "The number of points in a template", 1, MAX_POINTS)
    fitted = TemplateAccumulator(max(2, int(labels.max()) + 1), pooled=pooled)
    with progress(len(traces), "Fitting templates", "traces") as bar:
        for rows, block in batches(traces.table, points, min((1 << 22) // len(points), 1 << 16)):
            fitted._take(block, labels[rows])
            bar.update(len(block))
    templates = Templates(fitted, points, traces.n_samples)
    if ratios:
        _check_is_signal(ratios)
    return templates
