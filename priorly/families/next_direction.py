"""The predictive distribution of a unit vector, under any belief about its mean and kappa."""

from functools import cached_property
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed
from priorly.distributions.drawn import Empirical
from priorly.distributions.sphere import angles_of, law_around, length_and_direction, on_circle
from priorly.families.base import Family
from priorly.families.rows import Rows
from priorly.inputs import read_generator

_PILOT_DRAWS = 2000
_INTERVAL_DRAWS, _INTERVAL_VALUES = 40_000, 2**23


class NextDirection:
    """Its density is for each unit of the sphere's area."""

    def __init__(self, belief: Family) -> None:
        self._belief, self.dim = belief, belief.likelihood.width

    def logpdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        if points.shape[-1:] != (self.dim,):
            remedy = " For angles, use predictive.angle." * (self.dim == 2)
            raise ValueError(f"x must have {self.dim} columns, not shape {points.shape}.{remedy}")
        lengths, directions = length_and_direction(points.reshape(-1, self.dim))
        if not np.all(lengths > 0):
            raise ValueError("x has a row that is missing or zero, and so has no direction.")
        scores = self._belief.log_predictive(Rows(directions), np.ones(len(directions)))
        return scores.reshape(points.shape[:-1])[()]

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: Any = 1, random_state: Seed = None) -> Array:
        shape, rng = () if size is None else np.atleast_1d(size), read_generator(random_state)
        limits.require_drawable(count := int(np.prod(shape)), self.dim)
        draws = self._belief.draw(rng, (count,))
        return self._belief.likelihood.simulate(draws, np.ones(1), rng).reshape(*shape, self.dim)

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """Return the equal-tailed bounds of each coordinate, from draws with a constant seed."""
        draw_count = int(np.clip(_INTERVAL_VALUES // self.dim, _PILOT_DRAWS, _INTERVAL_DRAWS))
        return Empirical(self.rvs(draw_count, 0)).interval(confidence)

    @cached_property
    def angle(self) -> Any:
        """On the circle: the law of the angle in radians, within π of its centre."""
        if self.dim != 2:
            raise AttributeError("Only rows on the circle have an angle.")
        length, centre = length_and_direction(self.rvs(_PILOT_DRAWS, 0).mean(axis=0))
        concentration = 1 / max(1 - float(length), 1e-15)
        return law_around(
            float(angles_of(centre)), concentration, lambda at: self.logpdf(on_circle(at))
        )

    def __repr__(self) -> str:
        return f"<the predictive of a unit vector with {self.dim} coordinates>"
