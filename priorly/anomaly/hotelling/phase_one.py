"""The phase I review: which of a chart's own training rows are outliers."""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.anomaly.distances import squared_norms
from priorly.anomaly.hotelling.clusters import separate_cluster
from priorly.anomaly.hotelling.robust import distances_from, mcd_cutoff, mcd_distances, subset_size
from priorly.arrays import Array

# In short tables a clean row, once trimmed, tends to be flagged too, so trimming follows alpha.
_TRIMMED_PER_ALARM = 2.5
_MOST_TRIMMED = 0.025
_MOST_COPIED = 0.15
# Of the bulk's variance. A finer grid puts less than _MOST_COPIED of a Gaussian in any cell.
_MIN_COARSE_VARIANCE = 0.01
_RAREST = 1e-100
# Rows with p-values in this range adjoin the bulk. Outliers that stand apart lie beyond it.
_ADJOINING_P_VALUES = (0.025, 1e-6)
# Beyond twice alpha. Any larger fraction of outliers must stand apart from the bulk.
_MAX_EXCESS_FRACTION = 0.05
# Strict, since the rows of a short table are flagged together.
_TEST_LEVEL = 1e-6
# The fit is to two thirds of the rows, so it cannot tell more than the rest from the bulk.
_BREAKDOWN_FRACTION = 1 / 3


def review(
    whitened: Array, alpha: float, robust: bool, dither: Array | float = 0.0
) -> tuple[Array, float]:
    """The score of each row, and the limit that a share ``alpha`` of Gaussian rows exceed.

    The (n, r) rows must have mean 0 and sample covariance I. Robust scores depend on ``alpha``,
    and their fit is to the rows plus ``dither``.
    """
    if robust:
        return _robust_review(whitened, whitened + dither, alpha)
    limit = _member_law(*whitened.shape).isf(alpha)
    return squared_norms(whitened), float(limit)


def draw_dither(values: Array) -> Array:
    """Noise that spreads rounded values over their grid cells: a robust fit collapses onto ties.

    It is 0 in a column with no ties, or with two values, whose gap need not be a rounding step.
    """
    steps = np.zeros(values.shape[1])
    for index, column in enumerate(values.T):
        if 2 < len(levels := np.unique(column)) < len(column):
            steps[index] = np.diff(levels).min()
    dither = np.empty(values.shape)
    # In sorted order and from a constant seed, so that the review depends on the set of rows alone.
    dither[np.lexsort(values.T)] = np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)
    return dither * steps


def _robust_review(whitened: Array, dithered: Array, alpha: float) -> tuple[Array, float]:
    """Cerioli's (2010) reweighted MCD test, with its two reference laws put on one scale."""
    count, width = whitened.shape
    if count < (fewest := 2 * width + 4):
        raise ValueError(
            f"A robust review of {width} independent column(s) needs at least {fewest} rows, but "
            f"there are {count}. Add rows, drop columns, or pass robust=False."
        )
    _, groups, sizes = np.unique(whitened.round(12), False, True, True, axis=0)
    if sizes.max() > max(_MOST_COPIED * count, 2) and not _is_coarsely_rounded(whitened, dithered):
        raise ValueError(
            f"{sizes.max():,} of the {count:,} rows are copies of one row, which a robust fit "
            "would shrink toward. Drop the copies, or pass robust=False."
        )
    trimmed = min(_TRIMMED_PER_ALARM * alpha, _MOST_TRIMMED)
    # Equal rows are trusted together, so that they get equal scores.
    (trusted,) = np.nonzero(np.isin(groups, groups[_trusted_rows(dithered, trimmed)]))
    scores = distances_from(whitened, dithered[trusted], 1 - trimmed)
    # A trusted row pulled the fit towards itself: give it an outsider's score of equal rarity.
    tails = _member_law(len(trusted), width).sf(scores[trusted])
    scores[trusted] = _outsider_score(len(trusted), width, tails)
    limit, trimming_limit = _outsider_score(len(trusted), width, [alpha, trimmed])
    if np.median(scores) > max(limit, trimming_limit):
        raise ValueError(
            "Most rows are far from the robust fit, so they have no single bulk to be judged "
            "against. Drop the copies of a repeated row, review each group on its own, or pass "
            "robust=False."
        )
    _require_separate_outliers(scores, limit, alpha, len(trusted), width)
    return scores, float(limit)


def _is_coarsely_rounded(whitened: Array, dithered: Array) -> bool:
    """Whether rounding can explain many equal rows."""
    noise, deviations = dithered - whitened, dithered - np.median(dithered, axis=0)
    bulk_variance = np.quantile(squared_norms(deviations), 1 - _BREAKDOWN_FRACTION)
    return bool(squared_norms(noise).mean() > _MIN_COARSE_VARIANCE * bulk_variance)


def _require_separate_outliers(
    scores: Array, limit: float, alpha: float, trusted_count: int, column_count: int
) -> None:
    """Refuse to cut off the tail of a non-Gaussian bulk: a refit would flag as many new rows."""
    low, high = _outsider_score(trusted_count, column_count, _ADJOINING_P_VALUES)
    is_flagged = scores > limit
    flagged_fraction = is_flagged.mean()
    is_continuum = flagged_fraction > 2 * alpha + _MAX_EXCESS_FRACTION and _exceeds_fraction(
        (scores > low) & (scores < high), _ADJOINING_P_VALUES[0]
    )
    if is_continuum or _exceeds_fraction(is_flagged, _BREAKDOWN_FRACTION + alpha):
        raise ValueError(
            f"Too many rows differ from the robust fit to be outliers: it flags "
            f"{flagged_fraction:.1%} at significance_level={alpha:g}. "
            "The rows are not one Gaussian cluster, as with heavy tails, drift, several regimes or "
            "many copies of one row. Keep them all, which the default calibration allows for, or "
            "review each regime on its own."
        )


def _exceeds_fraction(flags: Array, fraction: float) -> bool:
    return bool(stats.binom.sf(flags.sum() - 1, len(flags), fraction) < _TEST_LEVEL)


def _trusted_rows(whitened: Array, trimmed: float) -> Array:
    count, width = whitened.shape
    cluster = separate_cluster(whitened, largest=count - subset_size(count, width))
    rest = np.delete(np.arange(count), cluster)
    return rest[mcd_distances(whitened[rest]) <= mcd_cutoff(len(rest), width, trimmed)]


def _member_law(count: int, width: int) -> Any:
    """The law of the squared distance of one of the ``count`` rows that were fitted."""
    return stats.beta(width / 2, (count - width - 1) / 2, scale=(count - 1) ** 2 / count)


def _outsider_score(count: int, width: int, tail: Any) -> Any:
    """The squared distance that a row left out of the fit exceeds with probability ``tail``."""
    # SciPy's F quantile goes through 1 - tail, and is infinite below 1e-16.
    remainder = special.betaincinv((count - width) / 2, width / 2, np.maximum(tail, _RAREST))
    return (count**2 - 1) / count * (1 / remainder - 1)
