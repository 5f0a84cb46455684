"""Tell the variation in a column from the rounding of its numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.arrays import EPSILON, Array
from priorly.limits import SPREAD

SAMPLE_ROWS = 256
"""Rows that are enough to tell whether a column was ever stored as float32."""

TOLERATED_STEPS = 6
"""How many times its usual rounding error a new row may be off."""

_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
# Far from zero, float32's step would swallow real variation. These cap it, in column sds: for a
# column seen to be float32, and for one whose new rows merely might be.
_SEEN_CAP = 1e-2
_UNSEEN_CAP = 5e-4
# A float32 column that wobbles by its last bit is constant, unless its sd passes this.
_WOBBLE_CAP = 1e-4


@dataclass(frozen=True)
class Rounding:
    """For each column, in its own units: what rounding can explain.

    ``noise`` bounds the rounding in the training rows, and ``tolerance`` that in a new row.
    """

    noise: Array
    tolerance: Array
    varies: Array

    @classmethod
    def of(cls, mean: Array, sd: Array, sample: Array) -> Self:
        """From the (d,) means and sds, and the first few rows."""
        if sd.min() < SPREAD:
            _require_squarable(np.ptp(sample, axis=0))
        magnitude = np.abs(mean) + 3 * sd
        fine, coarse = EPSILON * magnitude, _FLOAT32_EPSILON * magnitude
        is_float32 = fits_float32(sample).all(axis=0)
        varies = sd > np.maximum(fine, is_float32 * np.minimum(coarse, _WOBBLE_CAP))
        noise = np.maximum(fine, (is_float32 & varies) * np.minimum(coarse, _SEEN_CAP * sd))
        step = np.maximum(noise, np.minimum(coarse, _UNSEEN_CAP * np.where(varies, sd, 1)))
        # A column of zeros has no scale of its own, so it borrows the finest there is.
        step = np.where(step > 0, step, EPSILON * sd[varies].min(initial=1))
        return cls(noise, TOLERATED_STEPS * step, varies)


def _require_squarable(ranges: Array) -> None:
    if (is_tiny := (ranges > 0) & (ranges < SPREAD)).any():
        raise ValueError(
            f"data's column {np.argmax(is_tiny)} varies by less than the limit of {SPREAD:g}, "
            "where its squares vanish. Rescale it."
        )


def fits_float32(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32) == values
