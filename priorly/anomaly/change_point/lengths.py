"""The prior of a segment's length."""

from dataclasses import dataclass

import numpy as np

from priorly.arrays import Array

MEDIAN_LENGTH = 100


@dataclass(frozen=True)
class Lengths:
    """``hazard`` is the chance that a segment ends after any one row.

    If it is None, each segment has a hazard of its own, drawn from Beta(1, `MEDIAN_LENGTH`). The
    longer one has lasted the more evidence it takes to end it, so false changes do not pile up
    along a quiet stream.
    """

    hazard: float | None = None

    def log_reaching(self, length: Array) -> Array:
        """log P(a segment has at least ``length`` rows)."""
        if self.hazard is None:
            return -np.log1p((length - 1) / MEDIAN_LENGTH)
        return (length - 1) * np.log1p(-self.hazard)

    def log_hazard(self, length: Array) -> Array:
        """log P(it has no more, given that it has ``length``)."""
        if self.hazard is None:
            return -np.log(MEDIAN_LENGTH + length)
        return np.full(np.shape(length), np.log(self.hazard))
