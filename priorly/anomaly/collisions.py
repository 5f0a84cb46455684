"""The probability that independent rows collide, that is, are equal in every column."""

import numpy as np
from scipy import ndimage, special

from priorly.arrays import Array, diagonal, outer

_MAX_COLUMNS = 100
_MIN_RESIDUAL = 1e-6
_SPACING_WINDOW = 7


def select_informative_columns(distinct: Array) -> Array:
    """The columns that vary, less those that the others determine linearly, such as a total."""
    (varying,) = np.nonzero(np.ptp(distinct, axis=0))
    # Leaving columns out can only raise the probability of a collision.
    columns = distinct[:, varying[:: max(1, -(-len(varying) // _MAX_COLUMNS))]]
    # Any few rows obey some exact relation.
    if len(columns) <= 2 * columns.shape[1]:
        return columns
    # A total has more levels than its parts, so it comes after them.
    columns = columns[:, np.argsort([len(np.unique(column)) for column in columns.T])]
    scaled = (columns - columns.mean(axis=0)) / np.ptp(columns, axis=0)
    residual_norms = np.abs(diagonal(np.linalg.qr(scaled, mode="r")))
    return columns[:, residual_norms > _MIN_RESIDUAL * np.linalg.norm(scaled, axis=0)]


def estimate_repeat_probabilities(distinct: Array, counts: Array) -> Array:
    """For each of the ``distinct`` rows, seen ``counts`` times: that it would repeat by chance."""
    columns = distinct[:, np.ptp(distinct, axis=0) > 0]
    if not columns.size:
        return np.ones(len(counts))
    if columns.shape[1] == 1:
        return _estimate_grid_occupancy(columns[:, 0])
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns.T])
    log_probabilities = _estimate_log_probabilities(ranks, counts / counts.sum())
    expected_counts = counts.sum() * np.exp(np.minimum(log_probabilities, 0))
    # A Poisson count is above 1, given that it is above 0.
    modeled = 1 - 1 / special.exprel(expected_counts)
    # Clusters are denser than any copula expects.
    return np.maximum(modeled, _compute_adjacent_occupancy(ranks))


def _compute_adjacent_occupancy(ranks: Array) -> Array:
    """The fraction of the cells one rank away from each row that hold another row."""
    strides = np.random.default_rng(0).integers(2**63, size=ranks.shape[1:])
    keys = ranks @ strides
    order = np.argsort(keys)
    keys, occupied = keys[order], np.zeros(len(keys))
    for step in np.append(strides, -strides):
        adjacent = keys + step
        occupied[order] += keys.take(np.searchsorted(keys, adjacent), mode="clip") == adjacent
    return occupied / (2 * strides.size)


def _estimate_log_probabilities(ranks: Array, weights: Array) -> Array:
    """From each column's frequencies: the larger of their product, and of a Gaussian copula's."""
    masses, scores = np.empty(ranks.shape), np.empty(ranks.shape)
    for index, levels in enumerate(ranks.T):
        frequencies = np.bincount(levels, weights)
        masses[:, index] = frequencies[levels]
        scores[:, index] = special.ndtri(np.cumsum(frequencies) - frequencies / 2)[levels]
    scores -= weights @ scores
    covariance = (scores.T * weights) @ scores
    sds = np.sqrt(diagonal(covariance))
    scores /= sds
    # Rounding adds variance. That caps the gain from a redundant column at about the inverse of
    # its own frequency of ties.
    tie_frequencies = weights @ masses
    smoothed = covariance / outer(sds) + np.diag(tie_frequencies**2)
    correlation = smoothed / outer(np.sqrt(diagonal(smoothed)))
    quadratic = (scores * (np.linalg.solve(correlation, scores.T).T - scores)).sum(axis=1)
    log_copula = -(np.linalg.slogdet(correlation)[1] + quadratic) / 2
    return np.log(masses).sum(axis=1) + np.maximum(log_copula, 0)


def _estimate_grid_occupancy(column: Array) -> Array:
    """A single column's value repeats about as often as the grid cell beside it is occupied.

    The grid's step is the smallest spacing nearby, which allows for transformed counts.
    """
    levels, ranks = np.unique(column, return_inverse=True)
    spacings = np.diff(levels)
    ratios = ndimage.minimum_filter1d(spacings, _SPACING_WINDOW) / spacings
    return np.convolve(np.pad(ratios, 1, "edge"), [0.5, 0.5], "valid")[ranks]
