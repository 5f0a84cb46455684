"""A declared prior times the likelihood of some data: sample it, integrate it, and look it over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly.arrays import Array, row_blocks
from priorly.families.base import Likelihood
from priorly.families.jeffreys import jeffreys
from priorly.mcmc import integration, sampler
from priorly.mcmc.constants import CONSTANTS, likelihood_constants, pack
from priorly.results import Draws, flatten, unflatten

_CANDIDATES = 50
_NO_PROBABILITY = "prior gives these data no probability anywhere. Widen the prior."
_IMPORTANCE_DRAWS, _IMPORTANCE_VALUES = 100_000, 5_000_000


@dataclass(frozen=True)
class Target:
    """``prior`` is a ``DeclaredPrior``, whose points these methods use."""

    prior: Any
    likelihood: Likelihood
    statistics: Any

    def log_likelihood(self, parameters: Draws) -> Array:
        """Of all the data, through the pooled rows."""
        rows = self.likelihood.pool(self.statistics)
        rows = rows[rows.all_weights != 0]
        total = np.full(len(next(iter(parameters.values()))), self._constants["offset"])
        for block in row_blocks(len(total), rows.values.size, 2**20):
            some = {name: values[block] for name, values in parameters.items()}
            total[block] += self.likelihood.pooled.log_likelihood(some, rows) @ rows.all_weights
        return total

    def log_density(self, points: Array) -> Array:
        density, parameters = self.prior.evaluate(points)
        with np.errstate(all="ignore"):
            density = density + self.log_likelihood(parameters)
        return np.where(np.isfinite(density), density, -np.inf)

    def points(self, parameters: Draws) -> Array:
        return self.prior.points(self._named(parameters))

    def sample(
        self, rng: np.random.Generator, progressbar: bool, size: tuple[int, int]
    ) -> sampler.Run:
        """A run whose draws are the parameters."""
        compiled = self.prior.compiled(progressbar).with_data(**{CONSTANTS: pack(self._constants)})
        starts = self._starts()
        compiled = sampler.starting_from(compiled, lambda rng: rng.choice(starts))
        free, has_wall = self.prior.free_names, self.likelihood.has_wall
        run = sampler.sample(compiled, free, rng, progressbar, size, has_wall=has_wall)
        flat = flatten(run.draws)
        _, parameters = self.prior.evaluate(self.prior.points(flat))
        draws = unflatten(parameters, size)
        return sampler.Run(draws, run.sample_stats, run.doubts or self._missed_mass(flat))

    @cached_property
    def by_quadrature(self) -> integration.Integral:
        """For a prior of one free scalar."""
        if (
            self.likelihood.has_wall
            and not np.isfinite(self.log_density(np.vstack(self._hints))).any()
        ):
            raise ValueError(_NO_PROBABILITY)
        return integration.by_quadrature(self.log_density, [hint[:, 0] for hint in self._hints])

    def by_importance(self, draws: Draws, rng: np.random.Generator) -> integration.Integral:
        count = min(_IMPORTANCE_DRAWS, _IMPORTANCE_VALUES // self.prior.size)
        return integration.by_importance(self.log_density, self.points(draws), count, rng)

    def log_evidence(
        self, draws: Callable[[], Draws], size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[float, float]:
        """With its error. Only more than one free scalar needs the ``draws``."""
        if self.prior.size == 1:
            value, error = self.by_quadrature.log_value, self.by_quadrature.error
        else:
            chains = self.points(draws()).reshape(*size, -1)
            value, error = integration.by_bridge(
                self.log_density, chains, sampler.effective_size, rng
            )
        log_mass, mass_error = self.prior.log_mass
        return value - log_mass, float(np.hypot(error, mass_error))

    def conflict(self) -> str | None:
        """Whether the data lie beyond all the prior's draws, where it pulls hard on them."""
        if self.likelihood.has_wall and self.prior.size == 1:
            self.by_quadrature  # noqa: B018  Rows that the prior rules out are refused at once.
        if self.prior.pilot is None or self._from_data is None:
            return None
        density = self.prior.evaluate(self._with_data_in_place(self.prior.start))[0]
        finite = density[np.isfinite(density)]
        if len(finite) > 1 and finite.std() < 2:
            return None
        expected = self.likelihood.variables(self.prior.pilot[0])
        for name in (name for name in expected if name not in ("precision", "covariance")):
            prior, data = (a.reshape(len(a), -1) for a in (expected[name], self._from_data[name]))
            apart = (data.min(0) > prior.max(0)) | (data.max(0) < prior.min(0))
            if apart.any():
                found, wanted = (np.median(a[:, np.argmax(apart)]) for a in (data, prior))
                return f"the data put {name} near {found:.2g}, but the prior expects {wanted:.2g}"
        return None

    @cached_property
    def _constants(self) -> Draws:
        return likelihood_constants(self.likelihood, self.statistics)

    @cached_property
    def _from_data(self) -> Draws | None:
        """Draws of the variables as the data alone place them."""
        if not self.statistics.weight:
            return None
        rough = jeffreys(self.likelihood).update(self.statistics)
        if rough.why_improper():
            return None
        return self.likelihood.variables(rough.draw(np.random.default_rng(0), (_CANDIDATES,)))

    @cached_property
    def _hints(self) -> list[Array]:
        """Points where the prior has mass, and points where the data do."""
        start = self.prior.start
        pilot = start if self.prior.pilot is None else self.prior.pilot[0]
        jitter = np.random.default_rng(0).uniform(-1, 1, (_CANDIDATES, self.prior.size))
        some = {name: values[:_CANDIDATES] for name, values in pilot.items()}
        hints = [np.vstack([self.points(some), self.points(start) + jitter])]
        if self._from_data is not None:
            hints.append(self._with_data_in_place(some))
        return [hint[np.isfinite(hint).all(axis=1)] for hint in hints]

    def _with_data_in_place(self, parameters: Draws) -> Array:
        """Points at the data's own estimates, with any further levels as in ``parameters``."""
        named = self._named(parameters)
        repeated = {name: np.resize(a, (_CANDIDATES, *a.shape[1:])) for name, a in named.items()}
        return self.prior.points(repeated | (self._from_data or {}))

    def _named(self, parameters: Draws) -> Draws:
        own = {name: parameters[name] for name in self.prior.axes.dims}
        with np.errstate(all="ignore"):
            return self.likelihood.variables(parameters) | own

    def _starts(self) -> Array:
        """The best points near the prior and near the data, so that R-hat can see two modes."""
        if self.prior.size == 1:
            found = self.by_quadrature
            shares = np.linspace(0.02, 0.98, 25)
            return found.points[np.cumsum(found.weights).searchsorted(shares)]
        hints = [hint for hint in self._hints if len(hint)]
        points = np.vstack([hint[np.argsort(-self.log_density(hint))[:4]] for hint in hints])
        density = self.log_density(points)
        if not np.isfinite(density.max()):
            raise ValueError(_NO_PROBABILITY)
        return points[density > density.max() - 10 - 2 * self.prior.size]

    def _missed_mass(self, variables: Draws) -> tuple[str, ...]:
        """Chains that all sit in one mode look sound, which quadrature can expose."""
        if self.prior.size > 1:
            return ()
        draws, found = np.sort(self.prior.points(variables)[:, 0]), self.by_quadrature
        below = np.interp(draws, found.points[:, 0], np.cumsum(found.weights))
        gap = np.abs(below - np.linspace(0, 1, len(draws))).max()
        return (f"the draws misplace {gap:.0%} of the posterior's mass",) if gap > 0.1 else ()
