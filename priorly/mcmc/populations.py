"""Sample the mean and strength of the population that groups of counts come from."""

from typing import Any

import numpy as np

from priorly import limits
from priorly.alerts import ConvergenceError
from priorly.families.populations import Population, Rates, Shares
from priorly.mcmc import sampler


def sample_population(
    population: Population, rng: np.random.Generator, size: tuple[int, int], progressbar: bool
) -> sampler.Run:
    """A sound run, whose draws are ``mean`` and ``strength``."""
    counts, mode = population.counts, population.mode
    limits.require_sampleable(len(mode))
    if isinstance(population, Shares):
        commonest = population.commonest
        counts = np.column_stack([np.delete(counts, commonest, axis=1), counts[:, commonest]])
    are_rates, strength = isinstance(population, Rates), np.exp(mode[-1])
    unshrunk = population.worth(strength) * (1 + population.typical_size / strength)
    values = {
        "counts": np.ascontiguousarray(counts),
        "sizes": np.ascontiguousarray(population.sizes),
        "scales": np.array([population.typical_size, getattr(population, "highest", 1.0)]),
        "centre": mode,
        "information": population.guess(strength)[1] * unshrunk,
    }

    def build() -> Any:
        from priorly.mcmc.population_models import collapsed_model

        return collapsed_model(are_rates, values)

    compiled = sampler.compile_once((type(population), len(mode)), build, progressbar)
    compiled = sampler.starting_from(
        compiled.with_data(**values), lambda rng: rng.uniform(-1, 1, len(mode))
    )
    # A short run could not show that it is sound.
    needed = max(size[0], sampler.CHAINS), max(size[1], sampler.DRAWS)
    run = sampler.sample(compiled, ["free"], rng, progressbar, needed)
    if run.doubts:
        raise ConvergenceError(
            f"MCMC did not converge, even with smaller steps: {' and '.join(run.doubts)}. "
            "Try another random_seed, or more draws. pooled() needs no sampler."
        )
    kept = np.s_[: size[0], : size[1]]
    points = run.draws["point"][kept]
    draws = {"mean": population.mean_at(points[..., :-1]), "strength": np.exp(points[..., -1])}
    return sampler.Run(draws, {name: a[kept] for name, a in run.sample_stats.items()}, ())
