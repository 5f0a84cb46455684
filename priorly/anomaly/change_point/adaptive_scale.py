"""A `Scale` that ignores huge jumps and floating-point error, and follows a fall in the noise."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from priorly.anomaly.change_point import scale
from priorly.anomaly.change_point.scale import REACH, Scale
from priorly.arrays import EPSILON, Array

# The relative error of a few operations, and that of a difference of much larger numbers.
_RELATIVE_TOLERANCE, CANCELLATION_TOLERANCE = 4 * EPSILON, 256 * EPSILON
_MAX_EXACT_INTEGER = 2.0**53
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)
_MAX_JUMP_SDS = 30.0
# The sd of a short window must be this many times below the column's to lower the prior.
_NOISE_DROP_MARGIN = 3.0
_SIDE_INDICES = np.arange(REACH + 1) + np.array([[0], [REACH]])
# Bowley's skewness of the deciles is 0 for any symmetric noise, and 0.46 for exponential noise.
_MIN_SKEWNESS, _MIN_SKEWED_ROWS, _SD_PER_DECILE_RANGE = 0.41, 80, 0.39


def are_equal(first: Array, second: Array, tolerance: float = _RELATIVE_TOLERANCE) -> Array:
    """Elementwise, within a relative ``tolerance``. Integers are exact, and NaN equals nothing."""
    difference, magnitude = np.abs(first - second), np.maximum(np.abs(first), np.abs(second))
    is_equal = difference <= tolerance * magnitude
    if (is_unit_apart := is_equal & (difference >= 1)).any():
        is_equal &= ~is_unit_apart | (magnitude > _MAX_EXACT_INTEGER)
    is_near = ~is_equal & (difference <= _SINGLE_EPSILON * magnitude)
    if is_near.any():
        # Fractions that single precision holds exactly were computed in it.
        with np.errstate(over="ignore"):
            is_single = (first.astype(np.float32) == first) & (second.astype(np.float32) == second)
        is_equal |= is_near & is_single & (difference < 1)
    return is_equal


@dataclass(frozen=True)
class AdaptiveScale(Scale):
    """``blur`` has no lower bound, since the bound follows the local noise.

    ``local_noise`` is the typical sd in a short window, in units of ``noise``. It is below 1 where
    a varying slope inflates ``noise``.
    """

    local_noise: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls.from_columns(list(values.T))

    @classmethod
    def from_columns(cls, columns: Sequence[Array]) -> Self:
        """The columns may differ in length, but none is empty."""
        return cls(*np.array([_estimate_column(values) for values in columns]).T)

    def select_columns(self, indices: Array) -> Self:
        return type(self)(*(part[indices] for part in vars(self).values()))

    def replace_column(self, index: int, values: Array, centre: float | None) -> Self:
        """Estimate one column again from ``values``. A ``centre`` that is given is kept."""
        parts = np.array(astuple(self))
        parts[:, index] = _estimate_column(values)
        if centre is not None:
            parts[0, index] = centre
        return type(self)(*parts)

    def compute_blur_variance(self, roughness: Array) -> Array:
        return np.maximum(self.blur**2, scale.MIN_BLUR**2 * np.minimum(roughness, 1))

    def compute_local_moments(self, values: Array, block: slice) -> tuple[Array, ...]:
        scaled, expected, noise, windows, offsets = self._measure_neighbors(values, block)
        if windows.shape[-1] <= 2 * REACH:
            return super().compute_local_moments(values, block)
        # One-sided estimates hold up to the first and the last row of a low-noise segment.
        sides = windows[..., _SIDE_INDICES]
        trends, side_sds = scale.estimate_trend_and_noise(np.diff(sides))
        levels = scale.compute_median(sides - trends[..., None] * offsets[:, None, _SIDE_INDICES])
        origin = np.abs(self.centre) / np.where(self.noise > 0, self.noise, np.inf)
        # Ties carry no information about the size of the noise.
        side_sds[side_sds <= _RELATIVE_TOLERANCE * (np.abs(levels) + origin[:, None])] = np.nan
        min_sd = np.fmin(np.fmax.reduce(side_sds, axis=-1) / self.local_noise, scale.MIN_LOCAL_SD)
        sd = np.maximum(noise, np.maximum(self.blur, min_sd))
        # A side counts only for a row that lies near its level.
        deviations = np.abs(scale.clip_outliers(scaled, expected, sd)[..., None] - levels)
        side_sds = np.maximum(side_sds, deviations / _NOISE_DROP_MARGIN)
        low_sd = np.maximum(np.fmin.reduce(side_sds, axis=-1), self.blur)
        noise_ratio = np.fmin(_NOISE_DROP_MARGIN * low_sd / self.local_noise, 1)
        return scaled, expected, sd, scale.compute_roughness(sd) * noise_ratio**2


def _estimate_column(values: Array) -> tuple[float, ...]:
    """Return the fields of the `AdaptiveScale` of one column."""
    is_step = ~are_equal(values[1:], values[:-1])
    steps = np.diff(values) * is_step
    # A run counts once, so that a fill value cannot become the origin and cancel all digits.
    run_values = values[np.append(True, is_step)]
    centre = run_values[np.argsort(np.abs(run_values))[(len(run_values) - 1) // 2]]
    if not is_step.any():
        return centre, 0.0, scale.MIN_SPREAD, 1.0, 1.0
    errors = CANCELLATION_TOLERANCE * np.maximum(np.abs(values[1:]), np.abs(values[:-1])) * is_step
    errors = np.append(errors, 0)[np.argsort(np.append(steps, 0))]
    min_step = np.abs(steps[is_step]).min()
    tolerances = np.minimum((errors[1:] + errors[:-1]) / 4, min_step / 2)
    rounding = scale.estimate_rounding(steps, tolerances)
    trend, noise = map(float, scale.estimate_trend_and_noise(scale.drop_constant_runs(steps)))
    # A blur keeps ties and one-sided spikes from being read as changes in the variance.
    non_normal_noise = _estimate_skewed_noise(values, trend)
    # If most nonzero steps are one grid step, rounding explains any number of ties.
    if np.median(np.abs(steps[is_step])) > 1.4 * min_step:
        non_normal_noise = max(non_normal_noise, scale.estimate_noise_among_ties(steps, rounding))
    noise = max(noise, rounding, non_normal_noise)
    rounding = max(rounding, scale.TIED_BLUR * non_normal_noise)
    max_jump = _MAX_JUMP_SDS * (noise + abs(trend))
    jumps = np.diff(scale.compute_running_medians(values[:, None])[:, 0], prepend=np.nan)
    extent = np.ptp(np.nan_to_num(jumps).clip(-max_jump, max_jump).cumsum())
    noise = max(noise, scale.FINEST_SHARE * extent) or np.abs(steps).max()
    spread = max(extent / noise / np.sqrt(2 * np.pi), scale.MIN_SPREAD)
    return centre, noise, spread, rounding / noise, _estimate_local_noise(steps / noise)


def _estimate_local_noise(steps: Array) -> float:
    """The upper quartile of the sds of short windows, at most 1."""
    windows = scale.extract_windows(steps[:, None], np.arange(len(steps)), REACH)[0]
    sds = scale.estimate_trend_and_noise(windows)[1]
    return float(np.clip(np.quantile(sds, 0.75), EPSILON, 1))


def _estimate_skewed_noise(values: Array, trend: float) -> float:
    """The sd that the deciles of the residuals imply, if the noise is skewed. Else 0."""
    if len(values) < _MIN_SKEWED_ROWS:
        return 0.0
    detrended = values - trend * np.arange(len(values))
    residuals = detrended - scale.compute_running_medians(detrended[:, None], REACH)[:, 0]
    low, high = np.quantile(residuals, [0.1, 0.9])
    edge = high if high > -low else low
    # The tolerance keeps rounded values that tie with the decile on one side of it.
    is_in_tail = residuals * np.sign(edge) >= abs(edge) * (1 - scale.FINEST_SHARE)
    # Consecutive rows in the tail are short segments, or peaks of a smooth curve.
    is_scattered = 2 * np.count_nonzero(is_in_tail[1:] & is_in_tail[:-1]) < is_in_tail.sum()
    is_skewed = abs(high + low) > _MIN_SKEWNESS * (high - low)
    return _SD_PER_DECILE_RANGE * (high - low) if is_skewed and is_scattered else 0.0
