"""Measure how a wide table's held-out scores differ from the scores of new rows."""

import numpy as np

from priorly.anomaly.calibration.held_out import Drift, log_scores
from priorly.anomaly.hotelling.wide import FEWEST_ROWS, ShrunkDistance
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array

# The drift fades as 1 / n while a refit grows dearer, so more rows get fewer refits.
_REFITS_TIMES_ROWS = 400
_FEWEST_REFITS = 5
# Log scores that spread less than this are tied but for rounding.
_TIED = 1e-8


def measure_drift(rows: Array, distance: ShrunkDistance, held_out: Array) -> Drift:
    """By nested cross-validation: drop a row, then refit and hold out each of the rest.

    Three things set held-out scores apart. They come from a shortcut, which the refit's score of
    the dropped row checks. They come from one row fewer, and the refit's own held-out scores show
    what the row before that was worth. And they are dependent: a far row is scored by a fit that is
    tighter for the lack of it, which spreads them by n / (n - 1).
    """
    count, logs = len(rows), log_scores(held_out)
    refits = min(count, max(_FEWEST_REFITS, _REFITS_TIMES_ROWS // count))
    dropped = np.argsort(logs)[((np.arange(refits) + 0.5) * count / refits).astype(int)]
    shift, stretch, variance = 0.0, (count - 1) / count, 0.0
    if count > FEWEST_ROWS:
        exact, rises, widenings = np.array([_refit(rows, i, distance, logs) for i in dropped]).T
        errors = exact - logs[dropped]
        # On a learning curve in 1 / n, the n-th row is worth this share of the one before.
        worth = (count - 2) / count
        shift = errors.mean() - worth * rises.mean()
        stretch *= np.exp(_widening(logs[dropped], exact) - worth * widenings.mean())
        # The jackknife's variance of what the shortcut holds fixed, such as the prior's weight.
        variance = (count - 1) * errors.var()
    # Narrowing the scores must not make their mean seem better known.
    variance += max(1 - stretch**2, 0) * logs.var(ddof=1) / count
    return Drift(float(shift), float(stretch), float(np.sqrt(variance)))


def _refit(rows: Array, row: int, full: ShrunkDistance, logs: Array) -> tuple[float, float, float]:
    """Without ``row``: its log score, and the change in the mean and the spread of the others."""
    rest, before = np.delete(rows, row, axis=0), np.delete(logs, row)
    rounding = Standardiser.lenient(rest).rounding
    if not rounding.varies.any():
        return logs[row], 0.0, 0.0
    distance, held_out = ShrunkDistance.with_held_out_scores(rest, rounding)
    score = distance.as_lenient_as(full).score(rows[[row]])
    after = log_scores(held_out)
    return log_scores(score)[0], after.mean() - before.mean(), _widening(before, after)


def _widening(before: Array, after: Array) -> float:
    """The log of the ratio of two spreads, or zero if ties leave nothing to compare."""
    return (
        float(np.log(after.std() / before.std())) if min(before.std(), after.std()) > _TIED else 0.0
    )
