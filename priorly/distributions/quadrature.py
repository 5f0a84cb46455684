"""Integrate a density of one peak over one or two real coordinates, by the trapezoid rule.

Nodes are even in t, where a coordinate is centre + unit × sinh(t). The rule's error then falls
exponentially with their number, whatever the tails.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import integrate, special

from priorly.arrays import Array

type LogDensity = Callable[[Array], Array]
"""Takes points of shape (curves, k), and gives each curve's log height at its own."""

NODES = 65
_REACH = 400.0
_SEARCH = np.linspace(0, 1, 33)
_MOST_ZOOMS = 12
_PROBES = 1.5 ** np.arange(2, 64)
_NEGLIGIBLE = 36


@dataclass(frozen=True)
class Rule:
    """Nodes for each of several curves. ``log_masses`` sum to a curve's area."""

    centre: Array
    unit: Array
    steps: Array
    log_masses: Array

    @classmethod
    def of(cls, log_density: LogDensity, curves: int = 1, nodes: int = NODES) -> Self:
        def heights(points: Array) -> Array:
            with np.errstate(all="ignore"):
                logs = log_density(points)
            return np.where(np.isfinite(logs), logs, -np.inf)

        centre, unit, peak = _find_peak(heights, curves)
        ends = []
        for side in (-1, 1):
            probes = np.clip(centre + side * unit * _PROBES, -_REACH, _REACH)
            probes = probes[:, : np.argmax((np.abs(probes) == _REACH).all(axis=0)) + 1 or None]
            is_past = heights(probes) < peak - _NEGLIGIBLE
            is_past[:, -1] = True
            end = np.take_along_axis(probes, is_past.argmax(axis=1)[:, None], axis=1)
            ends.append(np.arcsinh((end - centre) / unit))
        steps = ends[0] + (ends[1] - ends[0]) * np.linspace(0, 1, nodes)
        widths = unit * np.cosh(steps) * (ends[1] - ends[0]) / (nodes - 1)
        return cls(centre, unit, steps, heights(centre + unit * np.sinh(steps)) + np.log(widths))

    @property
    def points(self) -> Array:
        return self.at(self.steps)

    def at(self, steps: Array) -> Array:
        return self.centre + self.unit * np.sinh(steps)

    @property
    def log_areas(self) -> Array:
        return special.logsumexp(self.log_masses, axis=1)

    def quantiles(self, levels: Array) -> Array:
        """One for each curve."""
        masses = special.softmax(self.log_masses, axis=1)
        below = integrate.cumulative_trapezoid(masses, initial=0)
        targets = levels[:, None] * below[:, -1:]
        cell = np.maximum((below < targets).sum(axis=1, keepdims=True), 1) + np.array([-1, 0])
        (start, stop), (low, high) = (np.take_along_axis(a, cell, 1).T for a in (self.steps, below))
        share = (targets[:, 0] - low) / np.maximum(high - low, np.finfo(float).tiny)
        return self.at((start + share * (stop - start))[:, None])[:, 0]


def _find_peak(heights: LogDensity, curves: int) -> tuple[Array, Array, Array]:
    """Each curve's mode, about one sd, and its height. Grids close in on what is near the top."""
    ends = np.tile([-_REACH, _REACH], (curves, 1))
    for _ in range(_MOST_ZOOMS):
        grid = ends[:, :1] + np.diff(ends) * _SEARCH
        logs = heights(grid)
        peak = logs.max(axis=1, keepdims=True)
        # Far from any mass a curve may be all rounding error, and its width no matter.
        is_high = logs >= peak - 1 - 1e-12 * np.abs(peak)
        first, last = is_high.argmax(axis=1), len(_SEARCH) - 1 - is_high[:, ::-1].argmax(axis=1)
        around = np.clip(np.column_stack([first - 1, last + 1]), 0, len(_SEARCH) - 1)
        ends = np.take_along_axis(grid, around, axis=1)
        if (last - first >= 6).all():
            break
    mode = np.take_along_axis(grid, logs.argmax(axis=1)[:, None], axis=1)
    return mode, np.clip(np.diff(ends) / 2, 1e-9, 1), peak


@dataclass(frozen=True)
class Grid:
    """``points`` has an array for each coordinate, in the shape of ``log_masses``.

    ``first`` is the rule for the first coordinate, with any second one integrated out.
    """

    first: Rule
    points: tuple[Array, ...]
    log_masses: Array

    @classmethod
    def of(cls, log_density: Callable[..., Array], coordinates: int) -> Self:
        if coordinates == 1:
            first = Rule.of(log_density, nodes=2 * NODES - 1)
            return cls(first, (first.points[0],), first.log_masses[0])
        first = Rule.of(lambda points: given_first(log_density, points[0]).log_areas[None])
        second = given_first(log_density, first.points[0])
        with np.errstate(invalid="ignore"):
            log_masses = first.log_masses.T + special.log_softmax(second.log_masses, axis=1)
        points = np.broadcast_arrays(first.points.T, second.points)
        return cls(first, tuple(points), np.where(np.isnan(log_masses), -np.inf, log_masses))

    def doubt(self, shares: Array) -> Array:
        """For masses that sum to 1 over the leading axes: their change at half the nodes, and what
        lies at the grid's edge."""
        axes = tuple(range(len(self.points)))
        coarse = shares[(np.s_[::2],) * len(axes)].sum(axes) * 2 ** len(axes)
        return np.abs(coarse - 1) ** 2 + np.abs(1 - shares[(np.s_[1:-1],) * len(axes)].sum(axes))


def given_first(log_density: Callable[..., Array], firsts: Array, nodes: int = NODES) -> Rule:
    """The rule for the second coordinate, at each of ``firsts``."""
    return Rule.of(lambda seconds: log_density(firsts[:, None], seconds), len(firsts), nodes)
