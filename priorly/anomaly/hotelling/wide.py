"""T² for rows that are too few to show their own span, and those rows' held-out scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from priorly.anomaly.distances import Distance, breach, squared_norms
from priorly.anomaly.rounding import Rounding
from priorly.anomaly.standardiser import FLAT_SHARE, variance_shares
from priorly.arrays import EPSILON, Array, invert_lower

FEWEST_ROWS = 3
"""One row to hold out, and two to give each column a scale."""

# A spike or two may be accidents, in any units. This many rows with one show a sparse table.
_FEWEST_SPARSE_ROWS = 3


@dataclass(frozen=True)
class ShrunkDistance(Distance):
    """T² under a covariance shrunk toward its diagonal.

    The correlation matrix is (1 - shrinkage) R + shrinkage I: the posterior mean under an
    inverse-Wishart prior centred on independent columns. Its inverse is held in low-rank form, as
    (I - factors @ factors.T) / shrinkage. Columns marked ``is_fixed`` must not move, and their
    ``scales`` are what rounding could explain.
    """

    scales: Array
    is_fixed: Array
    factors: Array
    shrinkage: float

    @classmethod
    def with_held_out_scores(cls, rows: Array, rounding: Rounding) -> tuple[Self, Array]:
        """The distance fitted to (n, d) rows, and each row's score from a fit without it."""
        varies, freedom = rounding.varies, len(rows) - 1
        from_first = rows - rows[0]
        offset = from_first.mean(axis=0)
        scales = np.where(varies, from_first.std(axis=0, ddof=1), rounding.tolerance)
        standard = (from_first - offset) * (varies / scales)
        gram = standard @ standard.T / freedom
        shrinkage = _oracle_approximating_shrinkage(gram, int(varies.sum()))
        odds = (1 - shrinkage) / shrinkage
        lower = np.linalg.cholesky(np.eye(len(rows)) + odds * gram)
        factors = standard.T @ invert_lower(lower).T * np.sqrt(odds / freedom)
        distance = cls(rows[0] + offset, scales, ~varies, factors, shrinkage)

        shares = variance_shares(standard, len(rows))
        is_flat = shares < FLAT_SHARE
        lone_shares = _lone_shares(scales, is_flat)
        held_out = distance._held_out_scores(standard, np.where(is_flat, lone_shares, shares))
        return distance._loosened(rows, is_flat), held_out

    def as_lenient_as(self, full: Self) -> Self:
        """For a fit on some of the rows of ``full``: a move by the others breaks no constraint."""
        scales = np.where(self.is_fixed, full.scales, self.scales)
        return replace(self, scales=scales, is_fixed=self.is_fixed & full.is_fixed)

    def contributions(self, values: Array) -> Array:
        """Non-negative parts of each score, by the symmetric root of the inverse correlation."""
        standard = np.clip((values - self.centre) / self.scales, -1e100, 1e100)
        charges = breach(standard.reshape(-1, 1)).reshape(standard.shape)
        standard[:, self.is_fixed] = 0
        axes, sizes, _ = np.linalg.svd(self.factors, full_matrices=False)
        whitened = standard - (standard @ axes * (1 - np.sqrt(1 - sizes**2))) @ axes.T
        return np.where(self.is_fixed, charges, whitened**2 / self.shrinkage)

    def _held_out_scores(self, standard: Array, shares: Array) -> Array:
        """Take each row out of the mean and the scatter (Sherman-Morrison), then of the prior."""
        count = len(standard)
        stretch = count / (count - 1)
        solved = (standard - (standard @ self.factors) @ self.factors.T) / self.shrinkage
        own = np.einsum("ij,ij->i", standard, solved)
        gain = stretch / (1 - (1 - self.shrinkage) * stretch / (count - 1) * own)
        # The row also widened the prior's scales. This term is right to first order in that
        # change, and exact at full shrinkage.
        rescaling = self.shrinkage * (solved**2 * (1 / shares - 1)).sum(axis=1)
        return stretch * gain * own + gain**2 * rescaling

    def _loosened(self, rows: Array, is_lone: Array) -> Self:
        """Take the constant columns of a sparse table for sparse ones that have yet to move.

        Otherwise nearly every new row would break a constraint. ``is_lone`` (n, d) marks where a
        column moves in one row alone. Such columns lend their scale to those that rest at the same
        value, or at zero, where centring puts a constant.
        """
        movers, columns = np.nonzero(is_lone)
        resting = rows[movers - 1, columns]
        is_one_count = np.abs(rows[movers, columns] - resting) == 1
        scales, is_fixed = self.scales.copy(), self.is_fixed.copy()
        for value in np.unique(rows[0, self.is_fixed]):
            is_peer = (resting == value) | (value == 0)
            if len(np.unique(movers[is_peer])) < _FEWEST_SPARSE_ROWS:
                is_peer &= is_one_count
            if is_peer.any():
                is_alike = self.is_fixed & (rows[0] == value)
                typical = np.median(self.scales[columns[is_peer]])
                scales[is_alike], is_fixed[is_alike] = np.maximum(typical, scales[is_alike]), False
        return replace(self, scales=scales, is_fixed=is_fixed)

    def _score_centred(self, centred: Array) -> Array:
        standard = centred / self.scales
        charge = breach(standard[:, self.is_fixed])
        standard[:, self.is_fixed] = 0
        unexplained = squared_norms(standard) - squared_norms(standard @ self.factors)
        return unexplained / self.shrinkage + charge


def _lone_shares(scales: Array, is_lone: Array) -> Array | float:
    """The variance share of a column that is held flat: in a sparse table, what others lend it."""
    if is_lone.any(axis=1).sum() < _FEWEST_SPARSE_ROWS:
        return 1.0
    # The held-out shortcut holds for a scale that narrows, not for one that widens.
    return np.clip(np.median(scales[is_lone.any(axis=0)]) / scales, EPSILON, 1) ** 2


def distinct_rows(rows: Array) -> Array:
    """Each row once: a held-out row would score too well against its own copy."""
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    return np.array(list({row.tobytes(): row for row in rows + 0.0}.values()))


def _oracle_approximating_shrinkage(gram: Array, width: int) -> float:
    """The prior's weight, by the OAS rule. It is at least 1 / rows, so the prior is proper."""
    squared_trace, trace_of_square = np.trace(gram) ** 2, np.vdot(gram, gram)
    signal = len(gram) * (trace_of_square - squared_trace / width)
    noise = trace_of_square + squared_trace
    return float(noise / signal) if signal > noise else 1.0
