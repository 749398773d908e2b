"""Matching a real chip's cycles to the emulator's, where the two do not keep step.

The chip and the emulator run the same inputs with the same masks. Across those runs, a measured
cycle correlates with the emulated one that handled the same values. The match is the path through
these correlations that never goes back and has the greatest likelihood: dynamic time warping.
"""

import numpy as np
from numpy.typing import NDArray

from .._emulation import checkpoint

# The path is sought a block of measured cycles at a time, this far around where it has got to.
_BLOCK = 128
_REACH = 128
# The trigger and the converter each have a delay of their own.
_MOST_LATENCY = 8
# In log-likelihood: the price of a cycle that the model lacks, or has too many.
_SLIP = 4.0
# Chance gives this much evidence to one pair of cycles in some ten million.
_CLEAR = 17.0
_LEAST_CLEAR_SHARE = 0.02
_LEAST_EXPLAINED_SHARE = 0.7
_STRETCH = 32


def matched_cycles(
    samples: NDArray[np.int16], rate: int, components: NDArray[np.uint8], window_cycles: int
) -> NDArray[np.intp] | None:
    """The emulated cycle for each measured one, or None if the traces do not bear a match out.

    `samples` is runs by samples, at `rate` a cycle. `components` is runs by emulated cycles by the
    emulator's components of leakage. The match is judged on the first `window_cycles` of those.
    """
    n_measured, n_emulated = samples.shape[1] // rate, components.shape[1]
    scores = np.full(n_emulated, -np.inf)
    scores[:_MOST_LATENCY] = 0
    blocks = []
    for start in range(0, n_measured, _BLOCK):
        checkpoint()
        low = max(0, int(scores.argmax()) - _REACH)
        band = slice(low, min(low + 2 * _REACH + _BLOCK, n_emulated))
        news = _news(samples, rate, start, min(start + _BLOCK, n_measured))
        evidence = _evidence(news, components[:, band])
        steps, ways = np.empty(evidence.shape, np.int8), np.full((3, evidence.shape[1]), -np.inf)
        within = scores[band]
        for row, gains in enumerate(evidence):
            # A measured cycle stays on the last emulated one, moves on by one, or skips one.
            ways[0], ways[1, 1:], ways[2, 2:] = within - _SLIP, within[:-1], within[:-2] - _SLIP
            if start + row == 0:
                ways[0], ways[1:] = within, -np.inf
            steps[row], within = ways.argmax(axis=0), ways.max(axis=0) + gains
        scores[:] = -np.inf
        scores[band] = within
        blocks.append((low, steps, evidence.clip(max=255).astype(np.uint8)))

    at, path = int(scores.argmax()), []
    for low, steps, kept in reversed(blocks):
        for step, gains in zip(steps[::-1], kept[::-1], strict=True):
            path.append((at, gains[at - low], gains.max()))
            at -= int(step[at - low])
    cycles, found, best = np.array(path[::-1], np.intp).reshape(-1, 3).T
    inside = cycles < window_cycles
    return cycles if _is_borne_out(found[inside], best[inside]) else None


def _news(samples: NDArray[np.int16], rate: int, start: int, stop: int) -> NDArray[np.float32]:
    """Cycles by samples by runs: what each adds to the cycle before, whose signal lingers."""
    first = max(start - 1, 0)
    block = samples[:, first * rate : stop * rate].T.astype(np.float32)
    block = (block - block.mean(axis=1, keepdims=True)).reshape(stop - first, rate, -1)
    before = np.concatenate([np.zeros_like(block[:1]), _unit(block[:-1, -1:])[:, [0] * rate]])
    news = block - before * (block * before).sum(axis=2, keepdims=True)
    return _unit(news[start - first :])


def _evidence(news: NDArray[np.float32], components: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The log-likelihood ratio of each measured cycle, against each emulated one and against none.

    A chip weighs the components in its own way, so the best of each and of their sum counts.
    """
    n_cycles, rate, n_runs = news.shape
    models = components.transpose(2, 1, 0).astype(np.float32)
    models = np.concatenate([models, models.sum(axis=0, keepdims=True)])
    models = _unit(models - models.mean(axis=2, keepdims=True))
    correlations = news.reshape(-1, n_runs) @ models.reshape(-1, n_runs).T
    squares = (correlations**2).reshape(n_cycles, rate * len(models), -1).max(axis=1)
    return -n_runs / 2 * np.log1p(-squares.clip(max=0.99))


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-3)


def _is_borne_out(found: NDArray[np.intp], best: NDArray[np.intp]) -> bool:
    """Whether enough cycles show their data clearly, and all along, the path explains them."""
    is_clear = best >= _CLEAR
    if is_clear.sum() < max(3, _LEAST_CLEAR_SHARE * len(best)):
        return False
    is_explained = (found >= best / 2)[is_clear]
    stretches = np.array_split(is_explained, max(1, len(is_explained) // _STRETCH))
    return all(stretch.mean() >= _LEAST_EXPLAINED_SHARE for stretch in stretches)
