"""Put columns on their own scale, and rein in stray values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from priorly.arrays import EPSILON, Array

REACH = 12
"""A row's trend and noise are judged from so many rows on each side."""

# The median of so many rows on each side ignores a burst of up to as many odd ones.
_NEAR = 3
_HELD_SDS, OUTLIER_SDS = 2.5, 6.0
_SD_PER_MEDIAN_STEP = 1.4826 / np.sqrt(2)
MIN_SPREAD = 4.0
# A window can understate the noise by half.
MIN_LOCAL_SD = 0.5
MIN_BLUR = 0.05
FINEST_SHARE = 1e-7
_FEWEST_TIED_RUNS, _LONGEST_TIED_RUN, TIED_BLUR = 8, 15, 0.6
_FARTHEST = 1e100


@dataclass(frozen=True)
class Scale:
    """For each column: a centre, and the sd of its noise, which is 0 while it has not varied.

    In units of that sd, ``spread`` is how far levels lie apart, and ``blur`` is the sd of
    rounding, without which a run of equal values would be infinitely likely.
    """

    centre: Array
    noise: Array
    spread: Array
    blur: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        centre = compute_median(values.T)
        levels = compute_running_medians(values)
        extent = np.ptp(levels, axis=0)
        steps, finest = np.diff(values, axis=0).T, FINEST_SHARE * extent
        rounding = np.array(
            list(
                map(
                    estimate_rounding, steps, 64 * EPSILON * np.abs(levels).max(axis=0), strict=True
                )
            )
        )
        noises = [estimate_trend_and_noise(drop_constant_runs(own))[1] for own in steps]
        noise = np.max([noises, rounding, finest], axis=0)
        of_ties = np.array(list(map(estimate_noise_among_ties, steps, rounding, strict=True)))
        noise, rounding = np.maximum(noise, of_ties), np.maximum(rounding, TIED_BLUR * of_ties)
        unit = np.where(noise > 0, noise, 1)
        spread = np.maximum(extent / unit / np.sqrt(2 * np.pi), MIN_SPREAD)
        blur = np.where(noise > 0, np.maximum(rounding / unit, MIN_BLUR), 1)
        return cls(centre, noise, spread, blur)

    def completed(self, values: Array, block: slice) -> Self:
        """With a unit for columns that vary in ``block`` for the first time.

        Their earlier rows were 0 in any unit, so nothing that was computed from them changes.
        """
        wakes = (self.noise == 0) & (values[block] != self.centre).any(axis=0)
        if not wakes.any():
            return self
        found = self.of(np.vstack([self.centre, values])).noise
        return replace(self, noise=np.where(wakes, found, self.noise))

    def cleaned(self, values: Array, block: slice) -> tuple[Array, Array]:
        """``values[block]`` standardised and held near their neighbours, and their roughness."""
        scaled, expected, sd, roughness = self.compute_local_moments(values, block)
        return clip_outliers(scaled, expected, sd), roughness

    def outliers(self, values: Array, block: slice) -> Array:
        scaled, expected, sd, _ = self.compute_local_moments(values, block)
        return np.abs(scaled - expected) > OUTLIER_SDS * sd

    def compute_blur_variance(self, roughness: Array) -> Array:
        """What each row adds to the squared residuals of a segment of this mean ``roughness``."""
        return self.blur**2

    def compute_local_moments(self, values: Array, block: slice) -> tuple[Array, ...]:
        """Each standardised value, the median of its neighbours about their trend, their sd, and
        the roughness: the variance that the prior of the noise expects there.
        """
        scaled, expected, noise, _, _ = self._measure_neighbors(values, block)
        sd = np.maximum(noise, np.maximum(self.blur, MIN_LOCAL_SD))
        return scaled, expected, sd, compute_roughness(sd)

    def _measure_neighbors(self, values: Array, block: slice) -> tuple[Array, ...]:
        """The standardised values, medians and unbounded sds, and the windows with their offsets.

        A median leaves a step as it is.
        """
        left = max(0, block.start - 2 * REACH)
        scaled = self.standardize_values(values[left : block.stop + 2 * REACH])
        rows = np.arange(block.start, block.stop) - left
        windows, window_offsets = extract_windows(scaled, rows, REACH)
        trend, noise = estimate_trend_and_noise(np.diff(windows))
        near, offsets = extract_windows(scaled, rows, _NEAR)
        expected = compute_median(near - trend[..., None] * offsets[:, None])
        return scaled[rows], expected, noise, windows, window_offsets

    def standardize_values(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / np.where(self.noise > 0, self.noise, np.inf)
        return np.clip(scaled, -_FARTHEST, _FARTHEST)


def clip_outliers(values: Array, expected: Array, sd: Array) -> Array:
    return np.clip(values, expected - _HELD_SDS * sd, expected + _HELD_SDS * sd)


def compute_roughness(sd: Array) -> Array:
    """Half the sd, so that only a real rise in the noise moves the prior off the column's scale."""
    return np.maximum(sd / 2, 1) ** 2


def compute_running_medians(values: Array, reach: int = _NEAR) -> Array:
    return compute_median(extract_windows(values, np.arange(len(values)), reach)[0])


def extract_windows(values: Array, rows: Array, reach: int) -> tuple[Array, Array]:
    """Rows by columns by neighbours, and their offsets. At either end a window moves inward."""
    size = min(2 * reach + 1, len(values))
    neighbours = np.clip(rows - reach, 0, len(values) - size)[:, None] + np.arange(size)
    return values[neighbours].mT, neighbours - rows[:, None]


def estimate_rounding(steps: Array, tolerance: float | Array) -> float:
    """The sd of rounding to the grid that the steps lie on. Rows that seldom move have less."""
    gaps = np.diff(np.sort(np.append(steps, 0)))
    if not (gaps > tolerance).any():
        return 0.0
    return gaps[gaps > tolerance].min() * np.sqrt(min(1 / 12, np.mean(steps != 0) / 2))


def drop_constant_runs(steps: Array) -> Array:
    """The steps of the rows outside constant stretches."""
    is_still = np.pad(steps == 0, 1, constant_values=True)
    return steps[~(is_still[:-2] & is_still[1:-1] & is_still[2:])]


def estimate_noise_among_ties(steps: Array, rounding: float) -> float:
    """The noise of rows that tie now and then by nature, as dry days do. For others, 0.

    Their runs of equal values are then no sign that the noise has stopped.
    """
    is_tie = steps == 0
    runs = np.count_nonzero(is_tie[:-1] & ~is_tie[1:])
    if runs < _FEWEST_TIED_RUNS or is_tie.sum() > _LONGEST_TIED_RUN * runs:
        return 0.0
    noise = _SD_PER_MEDIAN_STEP * float(compute_median(np.abs(steps[~is_tie])))
    # Rounding alone ties about this share of the steps.
    return noise if is_tie.mean() > 0.05 + 2 * rounding / noise else 0.0


def estimate_trend_and_noise(steps: Array) -> tuple[Array, Array]:
    """Along the last axis, from the steps between rows, few of which any change touches."""
    if not steps.shape[-1]:
        steps = np.zeros((*steps.shape[:-1], 1))
    trend = compute_median(steps)
    return trend, _SD_PER_MEDIAN_STEP * compute_median(np.abs(steps - trend[..., None]))


def compute_median(values: Array) -> Array:
    """Along the last axis. On short ones it is several times faster than NumPy's."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
