"""The default model's statistics: a least-squares parabola through consecutive rows.

Its terms are 1, t and t² − the mean of t², with t counted from the middle row. They are
orthogonal, so the same coefficients serve a level and a line.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.arrays import Array


@dataclass(frozen=True)
class Stretch:
    """The last axis is the columns'.

    ``misfit`` sums the squared residuals, ``steps`` the squared differences between rows, and
    ``roughness`` the variance that each row's neighbours suggest.
    """

    count: Array
    mean: Array
    slope: Array
    curvature: Array
    misfit: Array
    steps: Array
    first: Array
    last: Array
    roughness: Array

    @classmethod
    def of(cls, values: Array, roughness: Array) -> Self:
        count, mean = np.array([float(len(values))]), values.mean(axis=0)
        times = np.arange(len(values)) - (count - 1) / 2
        residuals, coefficients = values - mean, []
        for term in times, times**2 - time_variance(count):
            coefficients.append(term @ residuals / (term @ term or 1))
            residuals = residuals - term[:, None] * coefficients[-1]
        misfit, steps = ((part**2).sum(axis=0) for part in (residuals, np.diff(values, axis=0)))
        slope, curvature = coefficients
        ends = values[0], values[-1]
        return cls(count, mean, slope, curvature, misfit, steps, *ends, roughness.sum(axis=0))

    @classmethod
    def of_each(cls, values: Array, roughness: Array) -> Self:
        count, zeros = np.ones((len(values), 1)), np.zeros_like(values)
        return cls(count, values, zeros, zeros, zeros, zeros, values, values, roughness)

    def merge(self, later: Self) -> Self:
        """Fit one parabola to the two. Its gaps from them add to the misfit, so nothing cancels."""
        count, gap = self.count + later.count, later.mean - self.mean
        variance, (slope_norm, curvature_norm) = time_variance(count), norms(count)
        parts, slope, curvature = [], np.zeros(()), np.zeros(())
        for own, other in (self, -later.count), (later, self.count):
            # How far its middle row, its mean and its mean of t² lie from those of the whole.
            shift, rise = other / 2, gap * (other / count)
            lift = shift**2 + time_variance(own.count) - variance
            line, bow = norms(own.count)
            pull, weighted = line * own.slope, own.count * rise
            slope = slope + pull + shift * weighted
            curvature = curvature + bow * own.curvature + 2 * shift * pull + lift * weighted
            parts.append((own, shift, rise, lift, line, bow))
        slope, curvature = slope / slope_norm, curvature / (curvature_norm + (count == 2))
        misfit = self.misfit + later.misfit
        for own, shift, rise, lift, line, bow in parts:
            misfit += own.count * (rise - shift * slope - lift * curvature) ** 2
            misfit += line * (own.slope - slope - 2 * shift * curvature) ** 2
            misfit += bow * (own.curvature - curvature) ** 2
        return type(self)(
            count,
            self.mean + gap * (later.count / count),
            slope,
            curvature,
            misfit,
            self.steps + later.steps + (later.first - self.last) ** 2,
            self.first,
            later.last,
            self.roughness + later.roughness,
        )


def time_variance(count: Array) -> Array:
    return (count * count - 1) / 12


def norms(count: Array) -> tuple[Array, Array]:
    """The sums of squares of the slope's term, and of the curvature's."""
    line = count * time_variance(count)
    return line, line * (count * count - 4) / 15
