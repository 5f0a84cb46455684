"""Distances from the minimum covariance determinant (MCD) fit, and their law for Gaussian rows."""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, diagonal, invert_lower, log_determinant, root_of_sum

_RANDOM_STARTS = 30
# How many starts go on after each trial step.
_SURVIVORS = (8, 4, 1)
_MOST_STEPS = 30
_SETTLED_LOG_DETERMINANT = 1e-4
# Starts are compared on about this many rows, or ten a column, which keeps the time linear.
_TRIAL_ROWS = 1500
# Whitened rows have an sd of 1, so a subset with less than this lies on a hyperplane.
_SMALLEST_SD = 1e-12

# The weights of ``mcd_cutoff``, from ``fit_null_law`` in tests/benchmarks/phase_one.py. They
# describe this search, so a change to it needs a new fit.
NULL_LAW = np.array([[1.66, 0.994, -1.749, 1.508, 0.404], [0.846, -0.868, 0.023, -0.898, 0.12]])


def subset_size(count: int, width: int) -> int:
    """Two thirds of the rows: half is far noisier, and is more often captured by a cluster."""
    return max(-(-2 * count // 3), (count + width + 1) // 2)


def mcd_cutoff(count: int, width: int, share: Any, law: Array = NULL_LAW) -> Any:
    """The MCD distance that about ``share`` of Gaussian rows exceed.

    The tail is a scaled F, as in Hardin and Rocke (2005), and tends to chi-squared in long tables.
    """
    size = subset_size(count, width)
    terms = [1, *np.log([size - width, width, size / count]), np.log(width) ** 2]
    df, log_scale = np.exp(law @ terms)
    return np.exp(log_scale) * width * stats.f.isf(share, width, df)


def mcd_distances(whitened: Array) -> Array:
    """Squared distances from the subset of the least determinant that the search finds."""
    count, width = whitened.shape
    size = subset_size(count, width)
    # Starts are taken in order of distance, so that the order of the rows does not matter.
    order = np.argsort(distances_from(whitened, whitened, 1))
    members = _best_start(whitened[order[:: max(1, count // max(_TRIAL_ROWS, 10 * width))]])
    centre, root = _fit(members)
    for _ in range(_MOST_STEPS):
        previous = log_determinant(root)
        members = _nearest(whitened, centre, root)
        centre, root = _fit(members)
        if abs(previous - log_determinant(root)) < _SETTLED_LOG_DETERMINANT:
            break
    return distances_from(whitened, members, size / count)


def distances_from(whitened: Array, members: Array, share: float) -> Array:
    """Squared distances from ``members``, taken to be the central ``share`` of a Gaussian."""
    centre, root = _fit(members)
    if diagonal(root).min() < 2 * _SMALLEST_SD:
        raise ValueError(
            "A robust review needs the bulk of the rows to vary in every direction, but most of "
            "these lie on one hyperplane, as happens with a 0/1 or nearly constant column, with "
            "many copies of one row, or beside an outlier of over 1e12 sd. Drop such columns or "
            "rows, or pass robust=False."
        )
    width = whitened.shape[1]
    variance_left = special.chdtr(width + 2, special.chdtri(width, 1 - share)) / share
    return _distances(whitened, centre, root) * variance_left


def _best_start(ordered: Array) -> Array:
    """The tightest subset that a few steps reach, from the central rows and from random ones."""
    count, width = ordered.shape
    picks = np.random.default_rng(0).random((_RANDOM_STARTS, count)).argsort()[:, : width + 1]
    # One step's head start keeps the central rows in the race against distant outliers.
    central = _nearest(ordered, *_fit(ordered[None, : subset_size(count, width)]))
    subsets = np.concatenate([central, _nearest(ordered, *_fit(ordered[picks]))])
    for survivors in _SURVIVORS:
        centres, roots = _fit(subsets)
        best = log_determinant(roots).argsort()[:survivors]
        subsets = _nearest(ordered, centres[best], roots[best])
    return subsets[0]


def _nearest(rows: Array, centre: Array, root: Array) -> Array:
    size = subset_size(*rows.shape)
    return rows[_distances(rows, centre, root).argpartition(size - 1)[..., :size]]


def _fit(members: Array) -> tuple[Array, Array]:
    """The mean, and a root of the covariance that can be inverted even on a hyperplane."""
    count, width = members.shape[-2:]
    centre = members.mean(axis=-2, keepdims=True)
    residuals = (members - centre).mT / np.sqrt(count - 1)
    return centre, root_of_sum(residuals, _SMALLEST_SD * np.eye(width))


def _distances(rows: Array, centre: Array, root: Array) -> Array:
    standard = (rows - centre) @ invert_lower(root).mT
    return np.einsum("...i,...i", standard, standard)
