"""The maximum mean discrepancy (MMD) between rows and masked rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.anomaly.distances import squared_norms
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array

_WIDEST, _BANDWIDTHS = 4, 5


def about_medians(values: Array) -> Array:
    """In sds from the median, which is where a mask puts a column, and where a sparse one rests."""
    sds = Standardiser.lenient(values).sds
    return (values - np.median(values, axis=0)) / np.where(sds > 0, sds, np.inf)


@dataclass(frozen=True)
class Kernel:
    """The sum over k = -2, ..., 2 of exp(-‖x - y‖² / (2^k ``bandwidth``))."""

    bandwidth: float

    @classmethod
    def of(cls, rows: Array) -> Self:
        """With the mean squared distance between two of the rows."""
        return cls(2 * float(rows.var(axis=0, ddof=1).sum()) or 1.0)

    def between(self, left: Array, right: Array) -> tuple[Array, Array]:
        """The kernel for each pair of rows, and its derivative in their squared distance."""
        squares = squared_norms(left)[:, None] + squared_norms(right) - 2 * left @ right.T
        rate = 1 / (_WIDEST * self.bandwidth)
        term = np.exp(-rate * np.maximum(squares, 0))
        values, slopes = term.copy(), -rate * term
        for _ in range(_BANDWIDTHS - 1):
            term *= term
            rate *= 2
            values += term
            slopes -= rate * term
        return values, slopes

    def gradient(self, rows: Array, masked: Array) -> Array:
        """Of the biased MMD² between as many ``rows`` as ``masked`` rows, in the latter."""
        pooled = np.vstack([masked, rows])
        pulls = self.between(masked, pooled)[1]
        pulls[:, len(masked) :] *= -1
        return 4 / len(rows) ** 2 * (pulls.sum(axis=1)[:, None] * masked - pulls @ pooled)
