"""The covariance that windows are compared with, and their scores against it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.anomaly.distances import SpanDistance
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array, row_blocks
from priorly.families.moments import Moments
from priorly.threads import in_threads

BLOCK_VALUES = 2**18
# The weight of the diagonal in a covariance from too few rows to invert.
_SHRINKAGE = 0.5
# In sds. Sums of squares of larger values would overflow.
_FARTHEST = 1e100


@dataclass(frozen=True)
class Reference:
    """``whitener`` (d, rank) gives coordinates in which the ``covariance`` is I.

    Windows have shape (k, rows, d).
    """

    standardiser: Standardiser
    covariance: Array
    whitener: Array

    @classmethod
    def of(cls, moments: Moments, standardiser: Standardiser, is_shrunk: bool) -> Self:
        covariance = moments.covariance
        if is_shrunk:
            covariance = covariance * (1 - _SHRINKAGE + _SHRINKAGE * np.eye(len(covariance)))
        span = SpanDistance.of(moments.mean, covariance, standardiser.rounding)
        return cls(standardiser, covariance, span.whitener)

    @property
    def rank(self) -> int:
        return int(self.whitener.shape[1])

    def whiten(self, values: Array) -> Array:
        rows = values.reshape(-1, values.shape[-1]) - self.standardiser.centre
        with np.errstate(over="ignore"):
            whitened = rows @ self.whitener
        np.clip(whitened, -_FARTHEST, _FARTHEST, out=whitened)
        return whitened.reshape(*values.shape[:-1], self.rank)

    def score(self, windows: Array) -> Array:
        def of_block(block: slice) -> Array:
            return self._growth(windows[block]) + self._charge(windows[block])

        count, length, width = windows.shape
        parts = in_threads(of_block, row_blocks(count, length * width, BLOCK_VALUES))
        return np.concatenate([np.empty(0), *parts])

    def directions(self, windows: Array) -> Array:
        """Unit vectors along which the rows have spread, in sds of each column."""
        sds, found = self.standardiser.sds, np.zeros(windows.shape[::2])
        # The eigenvector weighs the columns. This turns it into the way that they move.
        moves = self.covariance @ self.whitener / np.where(sds > 0, sds, np.inf)[:, None]
        for block in row_blocks(len(windows), windows.shape[1] * len(sds), BLOCK_VALUES):
            part = windows[block]
            _, roots, axes = np.linalg.svd(centred(self.whiten(part)), full_matrices=False)
            found[block] = axes[:, 0] @ moves.T
            for place in np.flatnonzero(
                self._charge(part) * (part.shape[1] - 1) > roots[:, 0] ** 2
            ):
                blame = self.standardiser.blame(part[place])
                found[block][place] = np.sqrt((blame / blame.max()).sum(axis=0))
        found /= np.linalg.norm(found, axis=1, keepdims=True)
        return found * np.sign(np.take_along_axis(found, np.abs(found).argmax(axis=1)[:, None], 1))

    def _growth(self, windows: Array) -> Array:
        if not self.rank:
            return np.zeros(len(windows))
        return largest_scatter(centred(self.whiten(windows))) / (windows.shape[1] - 1)

    def _charge(self, windows: Array) -> Array:
        """For rows that move a constant column, or break a relation such as c = a + b."""
        count, length, width = windows.shape
        if self.rank == width:
            return np.zeros(count)
        charges = np.minimum(self.standardiser.charge(windows.reshape(-1, width)), _FARTHEST**2)
        return charges.reshape(count, length).sum(axis=1) / (length - 1)


def centred(windows: Array) -> Array:
    length = windows.shape[1]
    return windows - np.full((1, length), 1 / length) @ windows


def largest_scatter(windows: Array) -> Array:
    """The largest eigenvalue of each XᵀX, by way of XXᵀ if that is smaller."""
    _, length, width = windows.shape
    squares = windows.mT @ windows if width <= length else windows @ windows.mT
    return np.linalg.eigvalsh(squares)[:, -1]
