"""Where a threshold's posterior gets its parameters: the closed form, or NUTS to check it."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.families.base import Family
from priorly.families.multinomial import Categorical, Dirichlet
from priorly.families.rows import Totals
from priorly.mcmc import sampler
from priorly.mcmc.verification import sample_family
from priorly.results import Draws, flatten

MOST_CELLS = 32
"""Cells in one Dirichlet. NUTS pads to this many, so that one compiled model serves them all."""

_NO_PRIOR_MASS = 1e-9
_PADDING_MASS = 50.0


class Source:
    """``size`` independent draws from closed-form posteriors."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng

    def parameters(self, prior: Family, statistics: Any) -> Draws:
        return prior.update(statistics).draw(self.rng, (self.size,))

    def shares(self, prior: Array, counts: Array) -> Array:
        """The Bayesian bootstrap of counted cells, as (size, cells). An empty cell gets nothing."""
        is_used = prior + counts > 0
        shares = np.zeros((self.size, len(counts)))
        shares[:, is_used] = self._dirichlet(prior[is_used], counts[is_used])
        return shares

    def _dirichlet(self, prior: Array, counts: Array) -> Array:
        family = Dirichlet(np.maximum(prior, _NO_PRIOR_MASS), Categorical(len(counts)))
        return self.parameters(family, Totals(counts.sum(), counts, 0.0))["p"]


class SampledSource(Source):
    """NUTS on prior × likelihood. Draws are in (chain, draw) order, and ``runs`` keeps each run."""

    def __init__(self, rng: np.random.Generator, progressbar: bool) -> None:
        super().__init__(sampler.CHAINS * sampler.DRAWS, rng)
        self.progressbar = progressbar
        self.runs: list[sampler.Run] = []

    def parameters(self, prior: Family, statistics: Any) -> Draws:
        posterior = prior.update(statistics)
        return self.keep(sample_family(prior, statistics, posterior, self.rng, self.progressbar))

    def keep(self, run: sampler.Run) -> Draws:
        self.runs.append(run)
        return flatten(run.draws)

    def _dirichlet(self, prior: Array, counts: Array) -> Array:
        # Some cells of a Dirichlet, as shares of their own sum, know nothing of the others.
        padding = (0, MOST_CELLS - len(counts))
        padded = np.pad(prior, padding, constant_values=_PADDING_MASS)
        shares = super()._dirichlet(padded, np.pad(counts, padding))[:, : len(counts)]
        return shares / shares.sum(axis=1, keepdims=True)
