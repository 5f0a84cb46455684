"""Squared Mahalanobis distance, taken within the span of the training rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from priorly.anomaly.rounding import TOLERATED_STEPS, Rounding
from priorly.arrays import EPSILON, Array, centred_blocks, noise_floor, row_blocks, scaled_spectrum
from priorly.limits import MAGNITUDE
from priorly.threads import run_in_threads, shares_of_rows

_LARGEST_SCORE = float(np.finfo(float).max)
# A block stays in the cache, unless that would leave too few rows for a fast matrix product.
_BLOCK_VALUES = 2**16
_FEWEST_BLOCK_ROWS = 512
_PANEL_COLUMNS = 48


@dataclass(frozen=True)
class Distance(ABC):
    """A squared distance from ``centre``."""

    centre: Array

    def score(self, values: Array) -> Array:
        """Finite scores of (n, d) rows, in bounded blocks."""
        rows, width = values.shape
        scores = np.empty(rows)
        block_rows = max(_BLOCK_VALUES // max(1, width), _FEWEST_BLOCK_ROWS)

        def score_share(share: slice) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                for block, centred in centred_blocks(values[share], self.centre, block_rows):
                    scores[share][block] = self._score_centred(centred)

        run_in_threads(score_share, shares_of_rows(rows, width))
        return np.fmin(scores, _LARGEST_SCORE, out=scores)

    @abstractmethod
    def _score_centred(self, centred: Array) -> Array: ...


@dataclass(frozen=True)
class SpanDistance(Distance):
    """T² within the span of the training rows, plus a steep charge for leaving that span.

    ``whitener`` (d, rank) gives coordinates of unit variance. ``constraints`` (d, d - rank) gives
    the departures from the span, in units of what rounding could explain. The charge for them is at
    most ``ceiling``.
    """

    whitener: Array
    constraints: Array
    ceiling: float = np.inf

    @classmethod
    def of(cls, mean: Array, covariance: Array, rounding: Rounding) -> Self:
        varies = rounding.varies
        whitener, constraints = np.empty((len(mean), 0)), _constant_columns(rounding)
        if not varies.any():
            return cls(mean, whitener, constraints)
        scales, variances, vectors = scaled_spectrum(covariance[np.ix_(varies, varies)])
        directions = np.zeros((len(mean), len(scales)))
        directions[varies] = vectors / scales[:, None]
        sds = np.sqrt(variances)
        is_real = sds > np.linalg.norm(directions * rounding.noise[:, None], axis=0)
        null = directions[:, ~is_real]
        # A direction may vary by less than an eigendecomposition can see.
        unresolved = TOLERATED_STEPS * np.sqrt(noise_floor(variances))
        tolerances = np.linalg.norm(null * rounding.tolerance[:, None], axis=0) + unresolved
        whitener = directions[:, is_real] / sds[is_real]
        return cls(mean, whitener, np.hstack([constraints, null / tolerances]))

    @property
    def rank(self) -> int:
        return int(self.whitener.shape[1])

    def contributions(self, values: Array, sds: Array, scores: Array) -> Array:
        """Non-negative parts of each of ``scores``, by column.

        T² is split by the whitening that keeps closest to the standardised columns (Garthwaite and
        Koch). The rest goes to the columns of the constraints that the row breaks.
        """
        left, _, right = np.linalg.svd(sds[:, None] * self.whitener, full_matrices=False)
        whitened = np.clip((values - self.centre) @ self.whitener, -MAGNITUDE, MAGNITUDE)
        parts = np.square(whitened @ (left @ right).T)
        rest = scores - parts.sum(axis=1)
        (breaking,) = np.nonzero(rest > 1e-9 * scores)
        loadings = self.constraints * np.where(sds > 0, sds, 1)[:, None]
        departures = np.clip((values[breaking] - self.centre) @ self.constraints, -1e70, 1e70)
        blame = np.square(departures @ (loadings / np.linalg.norm(loadings, axis=0)).T)
        totals = np.maximum(blame.sum(axis=1, keepdims=True), EPSILON)
        parts[breaking] += blame / totals * rest[breaking, None]
        return parts

    @cached_property
    def _panels(self) -> list[tuple[int, Array]]:
        """The whitener, turned to a triangle and cut so that most of its zeros are skipped."""
        if self.rank < 2 * _PANEL_COLUMNS:
            return [(0, self.whitener)]
        lower = np.linalg.qr(self.whitener.T, mode="r").T
        cuts = row_blocks(self.rank, 1, max(_PANEL_COLUMNS, self.rank // 8))
        return [(cut.start, lower[cut.start :, cut].copy()) for cut in cuts]

    def _score_centred(self, centred: Array) -> Array:
        scores = np.zeros(len(centred))
        for first, panel in self._panels:
            whitened = centred[:, first:] @ panel
            scores += np.square(whitened, out=whitened) @ np.ones(panel.shape[1])
        if self.constraints.size:
            scores += np.minimum(breach(centred @ self.constraints), self.ceiling)
        return scores


def _constant_columns(rounding: Rounding) -> Array:
    (columns,) = np.nonzero(~rounding.varies)
    constraints = np.zeros((len(rounding.varies), len(columns)))
    constraints[columns, np.arange(len(columns))] = 1 / rounding.tolerance[columns]
    return constraints


def is_alone(own_scores: Array, count: int) -> Array:
    """From training rows' own T²: whether the others barely vary in a row's direction."""
    return own_scores > (1 - 1e-8) * (count - 1) ** 2 / count


def breach(departures: Array) -> Array:
    """Nothing within the tolerance, and past it a charge that no usable limit reaches."""
    return squared_norms(np.where(np.abs(departures) <= 1, 0, departures)) / EPSILON


def squared_norms(rows: Array) -> Array:
    return np.square(rows) @ np.ones(rows.shape[1])
