"""Predictive distributions of a row of counts."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Array, brief
from priorly.distributions.beta_binomial import beta_binomial

_FrozenDirichletMultinomial: Any = type(stats.dirichlet_multinomial([1, 1], 1))


def as_counts(x: Any, categories: int, trials: int) -> Array:
    """Rows of counts. With two categories, a number of successes stands for its pair."""
    counts = np.asarray(x)
    if counts.shape == (categories,) == (2,) and counts.sum() != trials:
        first, second = counts.tolist()
        raise ValueError(
            f"x=[{first}, {second}] does not sum to trials={trials}. For one row of counts, call "
            f"predictive_for(trials={first + second}).pmf(x). For two counts of the first "
            f"category, call pmf([[{first}], [{second}]]).ravel()."
        )
    if counts.shape[-1:] == (categories,):
        return counts
    if categories == 2:
        return np.stack([counts, trials - counts], axis=-1)
    raise ValueError(f"x must hold one count for each of the {categories} categories.")


def sum_others(alpha: Array) -> Array:
    """Return the sum of the other entries on the last axis, with no subtraction to lose digits."""
    rest = np.zeros(alpha.shape)
    rest[..., 1:] = np.cumsum(alpha, axis=-1)[..., :-1]
    rest[..., :-1] += np.cumsum(alpha[..., ::-1], axis=-1)[..., -2::-1]
    return rest


class DirichletMultinomial(_FrozenDirichletMultinomial):
    """SciPy's frozen ``dirichlet_multinomial``, with draws and intervals."""

    def __repr__(self) -> str:
        return f"<Dirichlet-multinomial with alpha {brief(self.alpha)} and n {self.n}>"

    def logpmf(self, x: Any) -> Any:
        counts = as_counts(x, len(self.alpha), self.n)
        possible = (counts >= 0).all(axis=-1)
        return np.where(possible, super().logpmf(np.abs(counts)), -np.inf)[()]

    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))

    def rvs(self, size: Any = None, random_state: Any = None) -> Array:
        rng = np.random.default_rng(random_state)
        return rng.multinomial(self.n, rng.dirichlet(self.alpha, size))

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The bounds of each category's count."""
        return self.build_marginals().interval(confidence)

    def build_marginals(self) -> Any:
        """Return the distribution of each category's count, as one with vector arguments."""
        return beta_binomial(self.n, self.alpha, sum_others(self.alpha))
