"""A belief with a non-conjugate prior: it samples when first read, once for each set of data."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from priorly.alerts import ConvergenceError
from priorly.arrays import Array, row_blocks
from priorly.distributions.drawn import DrawnMarginals, Empirical
from priorly.distributions.marginals import Marginals
from priorly.distributions.seeding import fold_data
from priorly.families.base import Declare, Family, Likelihood, Symbols
from priorly.families.next_direction import NextDirection
from priorly.families.rows import Rows
from priorly.families.spherical import Spherical
from priorly.mcmc import sampler
from priorly.mcmc.constants import likelihood_constants
from priorly.mcmc.declaration import Declaration
from priorly.mcmc.predictive import drawn_predictive
from priorly.mcmc.target import Target
from priorly.results import Axes, Draws, flatten, unflatten

SIZE = (4, 2000)
"""The chains and draws behind every answer of a sampled posterior."""

_MOST_PARETO_K = 0.7


@dataclass(frozen=True)
class Sampled(Family):
    """``declare_prior`` works in the PyMC model at hand. ``statistics`` is None before data.

    ``spelling`` is the prior that it declares, for saving.
    """

    declare_prior: Callable[[], Declaration] = field(compare=False)
    likelihood: Likelihood
    declared: Any
    statistics: Any = None
    seed: int = field(default=0, compare=False)
    progressbar: bool = field(default=True, compare=False)
    spelling: Any = field(default=None, compare=False)
    is_exact: ClassVar[bool] = False
    is_vectorised: ClassVar[bool] = False

    @classmethod
    def of(cls, declare_prior: Any, likelihood: Likelihood, *state: Any) -> Self:
        from priorly.mcmc.declared import declare_once

        return cls(declare_prior, likelihood, declare_once(declare_prior, likelihood), *state)

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled functions do not pickle. They are made again, and the seed repeats the draws.
        return self.of, tuple(getattr(self, f.name) for f in fields(self) if f.name != "declared")

    def update(self, statistics: Any) -> Self:
        merged = statistics if self.statistics is None else self.statistics.merge(statistics)
        return replace(self, statistics=merged)

    @property
    def is_drawn(self) -> bool:
        return "_variables" in vars(self)

    @cached_property
    def target(self) -> Target:
        statistics = self.likelihood.no_statistics() if self.statistics is None else self.statistics
        return Target(self.declared, self.likelihood, statistics)

    def log_normalizer(self) -> float:
        return self._log_normalizer[0]

    def log_normalizer_error(self) -> float:
        return self._log_normalizer[1]

    def why_improper(self) -> str | None:
        if self.statistics is None and self.declared.pilot is None:
            return "the prior is flat or has a potential, so it has no draws of its own. Add rows"
        return None

    def conflict(self, statistics: Any) -> str | None:
        return self.update(statistics).target.conflict() if self.statistics is None else None

    def log_density(self, parameters: Draws) -> Draws:
        leading = self._leading_shape(parameters)
        flat = {name: a.reshape(-1, *a.shape[len(leading) :]) for name, a in parameters.items()}
        terms = self.declared.log_terms(self.target.points(flat))
        first = next(iter(terms))
        if self.statistics is not None:
            terms[first] = (
                terms[first] + self.target.log_likelihood(flat) - self.statistics.log_base
            )
            terms[first] -= self.log_normalizer()
        terms[first] = terms[first] - self.declared.log_mass[0]
        return {name: term.reshape(leading) for name, term in terms.items()}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        draws = self._flat_draws
        count = SIZE[0] * SIZE[1]
        scores = np.empty(len(rows))
        for block in row_blocks(len(rows), count * self.likelihood.width, 2**21):
            logs = (self.likelihood.log_likelihood(draws, rows[block]) * powers[block]).T
            scores[block] = special.logsumexp(logs, axis=1) - np.log(count)
            if (removed := powers[block] < 0).any():
                scores[block][removed] = _smoothed_log_mean(logs[removed])
        return scores

    @property
    def axes(self) -> Axes:
        return self.declared.axes

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        count = int(np.prod(size))
        if self.statistics is None:
            draws = self.declared.draw(rng, count)
        elif len(size) == 2:
            return dict(self._chains(size).draws)
        else:
            available = SIZE[0] * SIZE[1]
            chosen = np.linspace(0, available - 1, count).astype(int)
            draws = {name: values[chosen] for name, values in self._flat_draws.items()}
        return unflatten(draws, size)

    def fold_into(self, rng: np.random.Generator) -> np.random.Generator:
        """Return a generator seeded by ``rng``, the prior and the data. It runs no sampler."""
        constants = likelihood_constants(self.likelihood, self.target.statistics)
        # The offset does not affect the posterior, and its last digits depend on the batches.
        del constants["offset"]
        return fold_data(rng, *self.declared.probe, *constants.values())

    def sample_stats(self, size: tuple[int, int]) -> Draws:
        return {} if self.statistics is None else self._chains(size).sample_stats

    def marginals(self, name: str) -> Marginals:
        return DrawnMarginals(self._variables[name])

    def frozen(self) -> Any:
        shown = self.likelihood.primary
        if len(shown) == 1:
            return DrawnVariable(self._variables[shown[0]], self)
        return DrawnVariables(self)

    def predictive(self, size: float) -> Any:
        if isinstance(self.likelihood, Spherical):
            return NextDirection(self)
        return drawn_predictive(self.likelihood, self._flat_draws, size, self._generator("rows"))

    def constants(self, guide: Self) -> Draws:
        return {}

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from priorly.mcmc.models import add_pooled_potential

        declaration = self.declare_prior()
        declaration.enforce_ranges()
        if self.statistics is not None:
            add_pooled_potential(
                "earlier_rows", self.likelihood, declaration.parameters, self.statistics
            )
        return declaration.parameters

    @cached_property
    def _runs(self) -> dict[tuple[int, ...], sampler.Run]:
        return {}

    def _chains(self, size: tuple[int, ...]) -> sampler.Run:
        """The one run that every answer shares, thinned; or a longer one, if that is asked for."""
        needed = max(size[0], SIZE[0]), max(size[1], SIZE[1])
        if needed not in self._runs:
            for longer in self._runs.keys() - {SIZE}:
                del self._runs[longer]
            self._runs[needed] = self.target.sample(
                self._generator("run"), self.progressbar, needed
            )
        run = self._runs[needed]
        if run.doubts:
            raise ConvergenceError(
                f"MCMC did not converge, even with smaller steps: {' and '.join(run.doubts)}. The "
                "posterior may have separate modes, a funnel or no finite mass. Try a prior that "
                "is less flat or less at odds with the data, or a non-centred hierarchy, as in "
                "mu + sigma * pm.Normal('offset') or Prior('Normal', ..., centered=False). "
                "verify().idata holds such a run, to look at."
            )
        chosen = np.s_[: size[0], : size[1] * (step := needed[1] // size[1]) : step]
        draws, stats = (
            {k: a[chosen].copy() for k, a in g.items()} for g in (run.draws, run.sample_stats)
        )
        return sampler.Run(draws, stats, ())

    @cached_property
    def _flat_draws(self) -> Draws:
        return flatten(self.draw(self._generator("prior"), SIZE))

    @cached_property
    def _variables(self) -> Draws:
        return self.variables(self._flat_draws)

    @cached_property
    def _log_normalizer(self) -> tuple[float, float]:
        if self.statistics is None:
            return 0.0, 0.0
        value, error = self.target.log_evidence(
            lambda: self._flat_draws, SIZE, self._generator("z")
        )
        return value - self.statistics.log_base, error

    def _leading_shape(self, parameters: Draws) -> tuple[int, ...]:
        name, one = next(iter(self.declared.start.items()))
        return parameters[name].shape[: parameters[name].ndim - one.ndim + 1]

    def _generator(self, purpose: str) -> np.random.Generator:
        return self.fold_into(np.random.default_rng([self.seed, zlib.crc32(purpose.encode())]))


class DrawnVariable(Empirical):
    """The posterior of a model's one parameter. It can serve as a prior."""

    def __init__(self, draws: Array, family: Sampled) -> None:
        super().__init__(draws)
        self.family = family


class DrawnVariables(dict[str, Empirical]):
    """The posterior of each parameter, by name. It can serve as a prior."""

    def __init__(self, family: Sampled) -> None:
        super().__init__({name: Empirical(draws) for name, draws in family._variables.items()})
        self.family = family

    def rvs(self, size: Any = None, random_state: Any = None) -> tuple[Array, ...]:
        """Joint draws of each parameter, as from the conjugate law."""
        each = [self[name].draws for name in self.family.likelihood.primary]
        chosen = np.random.default_rng(random_state).integers(len(each[0]), size=size)
        return tuple(draws[chosen] for draws in each)


def _smoothed_log_mean(log_weights: Array) -> Array:
    """Of importance weights along the last axis, with their tail Pareto-smoothed."""
    from arviz_stats.base import array_stats

    # A weight that does not vary has no tail to fit.
    varies = np.ptp(log_weights, axis=1) > 1e-12
    result = log_weights[:, 0].copy()
    if varies.any():
        smoothed, k = array_stats.psislw(-log_weights[varies])
        score = special.logsumexp(smoothed - log_weights[varies], axis=1)
        result[varies] = np.where(k < _MOST_PARETO_K, -score, np.nan)
    return result
