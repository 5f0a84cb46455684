"""Scores of windows that are drawn at random from independent rows, each against the others."""

import math

import numpy as np

from priorly.anomaly.calibration.held_out import log_scores
from priorly.anomaly.calibration.order_statistics import tail_excesses
from priorly.anomaly.covariance_change.reference import BLOCK_VALUES, centred, largest_scatter
from priorly.arrays import EPSILON, Array, invert_lower, row_blocks
from priorly.threads import in_threads

_FEWEST_WINDOWS, _MOST_WINDOWS = 400, 2000
_WORK = 4e8
_MOST_LOG_STRETCH = 50


def resampled_scores(whitened: Array, length: int) -> Array:
    """From (n, r) rows of mean 0 and covariance I. The seed is constant, so no alarm is by chance.

    Under a heavy tail a window's score is that of its farthest row, and a new window often holds
    one farther than any of these. So that row is stretched, along a power law fitted to the rows'
    distances, to a random place between its own rank and the next.
    """
    (count, rank), rng = whitened.shape, np.random.default_rng(0)
    wanted = np.clip(_WORK / (length * rank * min(length, rank)), _FEWEST_WINDOWS, _MOST_WINDOWS)
    members = _partitions(count, length, int(wanted), rng)
    distances = _held_out_distances(whitened)
    order = np.argsort(-distances, kind="stable")
    places = np.empty(count, dtype=np.intp)
    places[order] = np.arange(1, count + 1)
    farthest, first = places[members].argmin(axis=1), places[members].min(axis=1)
    excesses = tail_excesses(log_scores(distances[order]))
    powers = excesses.sum() / rng.gamma(len(excesses), size=len(members))
    rises = -powers * np.log1p(-rng.random(len(members)) / first)
    stretches = np.exp(np.minimum(rises, _MOST_LOG_STRETCH) / 2)

    def of_block(block: slice) -> Array:
        factors = np.where(np.arange(length) == farthest[block, None], stretches[block, None], 1)
        return left_out_scores(whitened[members[block]], count, factors[..., None])

    blocks = row_blocks(len(members), length * rank, BLOCK_VALUES)
    return np.concatenate(list(in_threads(of_block, blocks)))


def _partitions(count: int, length: int, wanted: int, rng: np.random.Generator) -> Array:
    """Rows' positions, as (windows, length). Whole shuffles use every row about equally often."""
    each = count // length
    orders = np.broadcast_to(np.arange(count), (math.ceil(wanted / each), count))
    return rng.permuted(orders, axis=1)[:, : each * length].reshape(-1, length)


def _held_out_distances(whitened: Array) -> Array:
    """In proportion to each row's T² from a fit without it."""
    count = len(whitened)
    own = np.einsum("ij,ij->i", whitened, whitened) * count / (count - 1) ** 2
    return own / np.maximum(1 - own, 1 / count)


def left_out_scores(windows: Array, count: int, stretches: Array | float = 1.0) -> Array:
    """Of windows among ``count`` whitened, independent rows, with no refit.

    The whole scatter less a window's own is a reference with count - length degrees of freedom.
    """
    _, length, rank = windows.shape
    if rank > length:
        windows = np.linalg.qr(windows.mT, mode="r").mT
    own = centred(windows)
    rest = (count - 1) * (1 + np.sqrt(EPSILON)) * np.eye(windows.shape[2]) - own.mT @ own
    relative = centred(windows * stretches) @ invert_lower(np.linalg.cholesky(rest)).mT
    return largest_scatter(relative) * (count - length) / (length - 1)
