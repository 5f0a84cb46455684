"""Tell whether rows depend on those before them, and how much that leaves of their number."""

import numpy as np
from scipy import fft, special

from priorly.anomaly.calibration.sort_keys import (
    find_sort_keys,
    find_sorted_rows,
    is_categorical,
    is_clock,
)
from priorly.arrays import Array

# For each of the three tests: together they take independent rows for dependent 1% of the time.
_LEVEL = 0.004
_MOST_PAIRS = 4000
_MOST_VALUES = 2**20
# Fewer alarms than this cannot show how alarms cluster.
_FEWEST_EVENTS = 25
_FEWEST_INDEPENDENT = 4
_WINDOW_ROWS = 10
_MAX_DEGREE, _RUNS_PER_DEGREE = 6, 3
# Half of what a random walk gives.
_MIN_WINDOWED_CORRELATION = 0.3
# Of a column's range. Less than this is rounding error.
_MIN_RESIDUAL = 1e-6


def why_dependent(rows: Array, scores: Array | None = None, are_counts: bool = False) -> str | None:
    """The evidence that neighbouring rows, or their held-out scores, are alike. None if weak.

    Rare events that never fall side by side would pass for a negative correlation, so of counts
    only a positive one is evidence. Columns that the table is sorted by are no evidence.
    """
    rows, keys = find_sorted_rows(rows)
    if len(keys) == rows.shape[1]:
        return None
    products = _compute_products_given_keys(rows, keys) if keys else _lagged_products(rows)
    # Removing the keys' effect makes neighbors negatively correlated.
    only_positive = are_counts or bool(keys)
    is_any = _tail(products, only_positive).min() < _LEVEL / products.shape[1]
    if is_any or _tail(products.sum(axis=1), only_positive) < _LEVEL:
        correlations = np.clip(products.mean(axis=0), -1, 1)
        return f"a column's lag-1 autocorrelation reaches {max(correlations, key=abs):.2f}"
    # Scores follow the sort keys, which they are computed from.
    if scores is None or keys:
        return None
    # Ranks, so that a few huge scores do not decide.
    marks = np.sort(scores[:: max(1, len(scores) // _MOST_PAIRS)])
    products = _lagged_products(scores[:, None], marks)
    if _tail(products) < _LEVEL:
        return f"their scores' lag-1 autocorrelation is {products.mean():.2f}"
    return None


def memory(rows: Array) -> int:
    """The rows over which a column forgets its past, on average over the columns."""
    times = _estimate_autocorrelation_times(_drop_sort_keys(rows))
    return int(times.sum() / max(1, len(times)))


def estimate_slow_autocorrelation_time(rows: Array) -> float:
    """The columns' mean time, weighted by the times, so that fast columns cannot hide slow ones.

    Only columns that also drift within short windows count. A table that is grouped by some class
    has long times too, but its new rows come from the same classes.
    """
    rows = _drop_sort_keys(rows)
    if not rows.size:
        return 0.0
    drifts = _compute_windowed_products(rows, []).mean(axis=0) > _MIN_WINDOWED_CORRELATION
    # Kendall's correction: a series that is short against its time understates the correlation.
    times = _estimate_autocorrelation_times(rows[:, drifts], bias=4 / len(rows))
    return float(times @ times / times.sum()) if len(times) else 0.0


def variance_inflation(scores: Array, share: float) -> float:
    """The integrated autocorrelation time of being among the top ``share`` of the scores."""
    count = len(scores)
    rarest = min(0.5, _FEWEST_EVENTS / count)
    events = scores > np.quantile(scores, 1 - np.clip(share, rarest, 1 - rarest))
    if not events.any():
        return 1.0
    power = np.abs(fft.rfft(events - events.mean(), 2 * count)) ** 2
    covariances = fft.irfft(power)[: count - count % 2]
    # Geyer's rule: sum pairs of lags until noise makes one negative.
    pairs = covariances.reshape(-1, 2).sum(axis=1) / covariances[0]
    kept = np.argmax(np.append(pairs, -1) <= 0)
    # Centring on the sample's own mean hides about this share of the sum.
    hidden = min(0.5, 4 * kept / count)
    time = (2 * pairs[:kept].sum() - 1) / (1 - hidden)
    return float(np.clip(time, 1, max(1, count / _FEWEST_INDEPENDENT)))


def _drop_sort_keys(rows: Array) -> Array:
    keys = find_sort_keys(rows)
    return np.delete(rows, keys, axis=1) if keys else rows


def _estimate_autocorrelation_times(rows: Array, bias: float = 0.0) -> Array:
    """For each column that varies, as for an AR(1) series."""
    if not rows.size:
        return np.empty(0)
    products = _lagged_products(rows)
    correlations = np.abs(products.mean(axis=0)[products.any(axis=0)])
    return -1 / np.log(np.clip(correlations * (1 + bias), 1e-9, 1 - 1 / len(rows)))


def _compute_products_given_keys(rows: Array, keys: list[int]) -> Array:
    """Lag-1 products of the other columns, less the likeness that sorting alone would cause."""
    primary = rows[:, keys[0]]
    if is_clock(primary):
        return _lagged_products(np.delete(rows, keys, axis=1))
    run_count = 1 + np.diff(rows[:, keys], axis=0).any(axis=1).sum()
    if run_count * _WINDOW_ROWS > len(rows):
        return _compute_windowed_products(rows, keys)
    # A category may have any mean. Other runs are batches, whose own means are a dependence.
    starts = np.flatnonzero(np.append(True, np.diff(primary) * is_categorical(primary)))
    sizes = np.diff(starts, append=len(rows))
    centered = rows - np.repeat(np.add.reduceat(rows, starts) / sizes[:, None], sizes, axis=0)
    ranges = np.ptp(rows, axis=0)
    centered /= np.where(ranges > 0, ranges, 1)
    centered[:, np.ptp(centered, axis=0) < _MIN_RESIDUAL] = 0
    design, others = centered[:, keys], np.delete(centered, keys, axis=1)
    # A smooth curve in the key is no batch effect.
    degree = min(_MAX_DEGREE, int(run_count) // _RUNS_PER_DEGREE)
    design = np.hstack([design, np.polynomial.chebyshev.chebvander(design[:, 0], degree)])
    residuals = others - design @ np.linalg.lstsq(design, others)[0]
    return _lagged_products(residuals * (np.ptp(residuals, axis=0) > _MIN_RESIDUAL))


def _compute_windowed_products(rows: Array, keys: list[int]) -> Array:
    """Durbin and Watson's lag-1 products, after regressing short windows on the sort keys.

    Sorting makes a column follow its mean given the keys, which may have any shape but is nearly
    linear within a window. Independent rows give mean zero, and a serial dependence remains.
    """
    size = min(_WINDOW_ROWS, len(rows))
    window_count = min(len(rows), _count_pairs(rows)) // size
    starts = np.linspace(0, len(rows) - size, window_count).astype(int)
    windows = rows[starts[:, None] + np.arange(size)]
    windows = windows - windows[:, :1]
    windows -= windows.mean(axis=1, keepdims=True)
    ranges = np.ptp(windows, axis=1, keepdims=True)
    windows /= np.where(ranges > 0, ranges, 1)
    design = windows[..., keys]
    projections = np.eye(size) - 1 / size - design @ np.linalg.pinv(design, _MIN_RESIDUAL)
    residuals = projections @ np.delete(windows, keys, axis=2)
    degrees_of_freedom = np.maximum(np.linalg.trace(projections), 1)[:, None, None]
    variances = np.square(residuals).sum(axis=1, keepdims=True) / degrees_of_freedom
    has_residual = variances > _MIN_RESIDUAL**2
    products = residuals[:, :-1] * residuals[:, 1:] / np.where(has_residual, variances, 1)
    products -= np.linalg.diagonal(projections, offset=1)[..., None]
    return (products * has_residual).reshape(-1, products.shape[2])


def _count_pairs(rows: Array) -> int:
    return min(_MOST_PAIRS, max(_MOST_VALUES // rows.shape[1], _MOST_PAIRS // 16))


def _lagged_products(rows: Array, marks: Array | None = None) -> Array:
    """Of standardised neighbours, in pairs spread over the table. Shuffled rows give mean zero."""
    step = -(-(len(rows) - 1) // _count_pairs(rows))
    both = np.array([rows[:-1:step], rows[1::step]])
    both = both - both[0, 0] if marks is None else np.searchsorted(marks, both).astype(float)
    both -= both.mean(axis=(0, 1))
    variances = np.square(both).mean(axis=(0, 1))
    distinct = len(rows) if step == 1 else 2 * both.shape[1]
    return (both[0] * both[1] + variances / (distinct - 1)) / np.where(variances > 0, variances, 1)


def _tail(products: Array, only_positive: bool = False) -> Array:
    """Scaled by the products' own size, which keeps it valid under heavy tails."""
    size = np.sqrt(np.square(products).sum(axis=0))
    total = products.sum(axis=0)
    return 2 * special.ndtr(
        -(total if only_positive else np.abs(total)) / np.where(size > 0, size, 1)
    )
