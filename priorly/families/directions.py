"""A belief about von Mises-Fisher rows. Given kappa, the mean is von Mises-Fisher too."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.distributions.bessel import tilt
from priorly.distributions.curves import EachMarginals
from priorly.distributions.marginals import Marginals
from priorly.distributions.sphere import (
    angles_of,
    coordinate_law,
    law_around,
    length_and_direction,
)
from priorly.distributions.von_mises_fisher import VonMisesFisher, draw_directions, log_area
from priorly.families.base import CONFLICT_TAIL, Declare, Symbols
from priorly.families.integrated import Integrated
from priorly.families.integrated_law import IntegratedLaw
from priorly.families.next_direction import NextDirection
from priorly.families.rows import Rows
from priorly.families.spherical import Spherical
from priorly.families.sums import Sums
from priorly.results import Axes, Draws


@dataclass(frozen=True)
class Directions(Integrated):
    """``pull`` is the mean's prior: its direction times its concentration."""

    likelihood: Spherical
    pull: Array

    @property
    def axes(self) -> Axes:
        return Axes({"angle": ()} if self._has_mean and self.likelihood.width == 2 else {})

    def log_normalizer(self) -> Any:
        unseen = 0.0 if self.statistics.weight else float(self._log_kernel({"kappa": np.zeros(())}))
        return super().log_normalizer() + unseen

    def conflict(self, statistics: Sums) -> str | None:
        alone: Any = self.likelihood.objective().update(statistics)
        if self._has_mean and not alone.why_improper():
            (firm, expected), (sure, found) = self._typical, alone._typical
            # The two directions differ by a von Mises-Fisher error, of about this concentration.
            both = firm * sure / ((firm + sure) or 1)
            half = (self.likelihood.width - 1) / 2
            if special.gammaincc(half, both * (1 - expected @ found)) < CONFLICT_TAIL:
                apart = np.degrees(np.arccos(np.clip(expected @ found, -1, 1)))
                return f"the data's mean direction lies {apart:.3g}° from the prior's"
        return super().conflict(statistics)

    def log_density(self, parameters: Draws) -> Draws:
        terms = super().log_density(parameters)
        if self._has_mean:
            terms["mean"] = terms.get("mean", 0) + self._mean_prior.logpdf(parameters["mean"])
        return terms

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        draws = super().draw(rng, size)
        if self._has_mean:
            lengths, centres = self._given(np.broadcast_to(self._kappa(draws), size).ravel())
            draws["mean"] = draw_directions(centres, lengths, rng).reshape(*size, -1)
        return draws | {name: angles_of(draws["mean"], self._angle) for name in self.axes.dims}

    def marginals(self, name: str) -> Marginals:
        if name == "kappa":
            return super().marginals(name)
        lengths, centres, log_weights = self._mixture
        if name == "mean":
            of_entry = partial(coordinate_law, centres, lengths, log_weights)
            return EachMarginals(of_entry, self.likelihood.width)

        def log_density(angles: Array) -> Array:
            gaps = 2 * np.sin((angles[:, None] - angles_of(centres)) / 2) ** 2
            logs = log_weights - lengths * gaps - tilt(2, lengths).log_mean_weight
            return special.logsumexp(logs, axis=1)

        return EachMarginals(lambda _: law_around(self._angle, self._typical[0], log_density))

    def profile_of_angle(self) -> Any:
        """The likelihood of the rows so far, around this belief's own centre."""
        if self.likelihood.objective().update(self.statistics).why_improper():
            return None
        angles = self.marginals("angle").frozen(0).dist.law.points[::8]
        apart = angles - angles_of(self.statistics.sums)
        return self.likelihood.profile_of_mean(self.statistics, angles, apart)

    def frozen(self) -> Any:
        if not self.starts:
            return VonMisesFisher(*self._typical[::-1])
        of_mean = {"mean": self._mean_prior} if self._has_mean else {}
        return IntegratedLaw(of_mean | super().frozen().start, self)

    def predictive(self, size: float) -> Any:
        return NextDirection(self)

    def constants(self, guide: Self) -> Draws:
        if not self._has_mean:
            return super().constants(guide)
        (firm, expected), (sure, centre) = length_and_direction(self.pull), guide._typical
        return super().constants(guide) | {
            "mean_concentration": firm,
            "mean_direction": expected,
            "mean_centre": centre,
            "mean_angle": np.asarray(guide._angle),
            "mean_spread": 0.5 / np.sqrt(sure + self.likelihood.width / 2 - 0.75),
        }

    def _declare_unknowns(self, constants: Symbols, variable: Declare) -> dict[str, Any]:
        import pymc as pm
        import pytensor.tensor as pt

        from priorly.symbolic import directions

        declared = super()._declare_unknowns(constants, variable)
        if not self._has_mean:
            return declared
        centre, firm = constants["mean_centre"], constants["mean_concentration"]
        prior = directions.VonMisesFisher.dist(constants["mean_direction"], firm, centre)
        mean = variable("mean", prior, directions.Stereographic(centre, constants["mean_spread"]))
        for name in self.axes.dims:
            turn = pt.arctan2(centre[0] * mean[1] - centre[1] * mean[0], (centre * mean).sum())
            pm.Deterministic(name, constants["mean_angle"] + turn)
        return declared | {"mean": mean}

    def _log_kernel(self, scalars: Draws) -> Array:
        if not self._has_mean:
            return super()._log_kernel(scalars)
        kappa, seen, width = self._kappa(scalars), self.statistics, self.likelihood.width
        (firm, expected), (length, found) = map(length_and_direction, (self.pull, seen.sums))
        apart, sure = ((expected - found) ** 2).sum(), kappa * length
        # The length of pull + kappa × sums, and how far it falls short of the two lengths' sum.
        both = np.hypot(firm - sure, np.sqrt(firm * sure * max(4 - apart, 0)))
        short = firm * sure * apart / np.maximum(firm + sure + both, np.finfo(float).tiny)
        of_mean, of_row = tilt(width, np.stack([both, kappa])).log_mean_weight
        return of_mean - short - kappa * (seen.weight - length) - seen.weight * of_row

    def _log_change(self, scalars: Draws, rows: Rows, powers: Array) -> Array:
        if not self._has_mean:
            return super()._log_change(scalars, rows, powers)
        kappa, width = np.atleast_1d(self._kappa(scalars)), self.likelihood.width
        lengths, centres = self._given(kappa)
        before, added = lengths[:, None], kappa[:, None] * powers
        growth = added * (2 * before * (centres @ rows.values.T) + added)
        after = np.sqrt(np.maximum(before**2 + growth, 0))
        change = tilt(width, after).log_mean_weight - tilt(width, before).log_mean_weight
        change += growth / np.maximum(after + before, np.finfo(float).tiny) - added
        return change - powers * (tilt(width, kappa).log_mean_weight[:, None] + log_area(width))

    @property
    def _has_mean(self) -> bool:
        return self.likelihood.mean is None

    @property
    def _mean_prior(self) -> VonMisesFisher:
        length, direction = length_and_direction(self.pull)
        return VonMisesFisher(direction, float(length))

    def _kappa(self, scalars: Draws) -> Array:
        return (scalars | self.likelihood.known)["kappa"]

    def _given(self, kappas: Array) -> tuple[Array, Array]:
        """The mean's concentration and centre at each kappa."""
        return length_and_direction(self.pull + kappas[:, None] * self.statistics.sums)

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array]:
        """The mean's concentrations, centres and log weights."""
        if not self.statistics.weight:
            return *self._given(np.zeros(1)), np.zeros(1)
        nodes, log_weights = self._weighty_nodes
        return *self._given(np.atleast_1d(self._kappa(nodes))[::2]), log_weights[::2]

    @property
    def _typical(self) -> tuple[Any, Array]:
        lengths, centres, log_weights = self._mixture
        return lengths[np.argmax(log_weights)], centres[np.argmax(log_weights)]

    @property
    def _angle(self) -> float:
        """The centre of the mean's angle, within π of the prior's."""
        return float(angles_of(self._typical[1], angles_of(self.pull)))
