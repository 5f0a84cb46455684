"""Hold whole numbers to their exact totals, however large: they have no rounding to excuse."""

from dataclasses import dataclass

import numpy as np

from priorly.anomaly.distances import Distance, SpanDistance, breach
from priorly.anomaly.rounding import SAMPLE_ROWS, TOLERATED_STEPS, Rounding, fits_float32
from priorly.arrays import EPSILON, Array, centred_blocks, scaled_spectrum

# In counts: well under one, and well over the error of an eigenvector.
_SLACK = 0.01
_LAST_EXACT_FLOAT32 = 2**24
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class ExactTotals(Distance):
    """``span``, but with tighter ``constraints`` on ``columns`` for rows that were never rounded.

    ``centre`` is a training row, so that whole numbers subtract from it exactly.
    """

    span: SpanDistance
    columns: Array
    constraints: Array

    def score(self, values: Array) -> Array:
        return np.maximum(self.span.score(values), super().score(values))

    def _score_centred(self, centred: Array) -> Array:
        counts = centred[:, self.columns]
        charges = breach(counts @ self.constraints)
        (suspects,) = np.nonzero(charges)
        rows = counts[suspects] + self.centre[self.columns]
        is_large = (np.abs(rows) >= _LAST_EXACT_FLOAT32).any(axis=1)
        may_be_rounded = (rows % 1).any(axis=1) | (is_large & fits_float32(rows).all(axis=1))
        charges[suspects[may_be_rounded]] = 0
        return charges


def with_exact_totals(
    span: SpanDistance, rows: Array, covariance: Array, rounding: Rounding
) -> Distance:
    """``span`` itself, unless its allowance for rounding could hide a miscount."""
    sample = rows[:SAMPLE_ROWS]
    (columns,) = np.nonzero(rounding.varies & ~(sample % 1).any(axis=0))
    has_relations = span.constraints.shape[1] > np.sum(~rounding.varies)
    if not has_relations or not (rounding.tolerance[columns] > _SLACK).any():
        return span
    scales, variances, vectors = scaled_spectrum(covariance[np.ix_(columns, columns)])
    null = vectors[:, variances == 0] / scales[:, None]
    if not null.size:
        return span
    # Orthonormal in counts, or a total of small columns would drown one of large columns.
    _, sizes, turn = np.linalg.svd(null, full_matrices=False)
    null = null @ turn.T / np.maximum(sizes, EPSILON * sizes[0])
    # The covariance is too coarse to show that a total is exact, so ask every row.
    worst = np.zeros(null.shape[1])
    for _, centred in centred_blocks(rows, sample[0], _BLOCK_ROWS):
        worst = np.maximum(worst, np.abs(centred[:, columns] @ null).max(axis=0))
    tolerances = TOLERATED_STEPS * worst + _SLACK * np.linalg.norm(null, axis=0)
    return ExactTotals(sample[0].copy(), span, columns, null / tolerances)
