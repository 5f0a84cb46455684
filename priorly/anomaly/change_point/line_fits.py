"""Fit a level, a line and a parabola, with white or AR(1) noise, to many stretches at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorly.anomaly.change_point.stretches import Stretch, norms, time_variance
from priorly.arrays import Array


@dataclass(frozen=True)
class LineFit:
    """Generalised least squares for level + slope × t + curvature × t², t from the middle row.

    A weight is the precision of its coefficient in units of the innovations' precision, and is 0
    for a term that is left out. The level's is given the curvature, and it falls by ``sag`` for
    each unit by which that rises.
    """

    misfit: Array
    level: Array
    level_weight: Array
    slope: Any = 0.0
    slope_weight: Any = 0.0
    curvature: Any = 0.0
    curvature_weight: Any = 0.0
    sag: Any = 0.0
    correlation: Any = 0.0


def fits(stretch: Stretch) -> Iterator[LineFit]:
    """For each degree: with white noise, then with AR(1) at the residuals' own autocorrelation."""
    count, slope, curvature = stretch.count, stretch.slope, stretch.curvature
    half, (line, bow), sag = (count - 1) / 2, norms(count), time_variance(count)
    line_misfit = stretch.misfit + bow * curvature**2
    first, last, steps = stretch.first - stretch.mean, stretch.last - stretch.mean, stretch.steps
    yield (fit := LineFit(line_misfit + line * slope**2, stretch.mean, count))
    yield _correlated(fit, 0, first, last, steps)

    steps = steps - 2 * slope * (last - first - half * slope)
    first, last = first + half * slope, last - half * slope
    yield (fit := replace(fit, misfit=line_misfit, slope=slope, slope_weight=line))
    yield _correlated(fit, 1, first, last, steps)

    at_ends = curvature * _bow_at_ends(count)
    steps = steps - 2 * count * curvature * (first + last - at_ends)
    level = stretch.mean - sag * curvature
    yield (fit := LineFit(stretch.misfit, level, count, slope, line, curvature, bow, sag))
    yield _correlated(fit, 2, first - at_ends, last - at_ends, steps)


def _correlated(white: LineFit, degree: int, first: Array, last: Array, steps: Array) -> LineFit:
    """From the residuals of ``white``: the first, the last, and their squared differences."""
    count, ends, steps = white.level_weight, first**2 + last**2, np.maximum(steps, 0)
    # The 1 is a row's worth of noise, which settles a stretch with no residuals.
    rho = (white.misfit - (ends + steps) / 2) / (np.maximum(white.misfit - ends, 0) + 1)
    rho = np.clip(rho, 0, count / (count + 1))
    # AR(1)'s quadratic form is inner × Σe² + rho × Σ(Δe)² + edge × (e_first² + e_last²). Only
    # the two end residuals then pull a coefficient off its least-squares value.
    inner, edge, both = (1 - rho) ** 2, rho * (1 - rho), first + last
    level_weight, level_pull = inner * count + 2 * edge, edge * both
    shift = level_pull / level_weight
    misfit = inner * white.misfit + rho * steps + edge * ends - shift * level_pull
    level = white.level + shift
    terms: dict[str, Array] = {}
    if degree > 0:
        lever = rho + edge * (count - 1) / 2
        weight, pull = inner * white.slope_weight + (count - 1) * lever, lever * (last - first)
        tilt = pull / (weight + (count == 1))
        misfit -= tilt * pull
        terms |= {"slope": white.slope + tilt, "slope_weight": weight}
    if degree > 1:
        height = _bow_at_ends(count)
        lean = 2 * edge * height / level_weight
        lever = rho * count + edge * (height - lean)
        weight, pull = inner * white.curvature_weight + 2 * height * lever, lever * both
        bend, sag = pull / (weight + (count <= 2)), white.sag + lean
        misfit, level = misfit - bend * pull, level - sag * bend
        terms |= {"curvature": white.curvature + bend, "curvature_weight": weight, "sag": sag}
    return LineFit(np.maximum(misfit, 0), level, level_weight, correlation=rho, **terms)


def _bow_at_ends(count: Array) -> Array:
    """The curvature's term at the first row and the last."""
    return (count - 1) * (count - 2) / 6
