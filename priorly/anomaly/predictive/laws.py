"""What the detector must know of each family: the density of a row, and the tails of a number.

A tail includes its end: it is P(Y ≥ y) or P(Y ≤ y).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from priorly.arrays import Array, row_blocks
from priorly.distributions import beta_binomial_tail
from priorly.families.base import Family, Likelihood
from priorly.families.binomial import Binomial
from priorly.families.gaussian import Gaussian
from priorly.families.mixture import Mixture
from priorly.families.poisson import Poisson
from priorly.families.rows import Rows
from priorly.mcmc.sampled import SIZE
from priorly.results import Draws

type Tails = Callable[[Rows, bool], Array]

_AVERAGED_DRAWS = 250


def predictive_tails(family: Any) -> Tails:
    """The function from rows, and whether the upper one is wanted, to their predictive tails."""
    if not family.is_exact:
        return partial(_averaged_tail, family.likelihood, few_draws(family))
    if isinstance(family, Mixture):
        each = [predictive_tails(one) for one in family.components]
        return partial(_mixed_tail, np.exp(family.log_weights), each)
    if isinstance(family.likelihood, Binomial):
        return partial(_tail_of_successes, *family.alpha)
    return partial(_frozen_tail, family, {})


def predictive_density(family: Any) -> Callable[[Rows], Array]:
    """The function from rows to their log density, by the same draws or nodes as their tails."""
    if not family.is_exact:
        return partial(_averaged_density, family.likelihood, few_draws(family))
    if not family.is_vectorised and hasattr(family.likelihood, "given"):
        return partial(_frozen_density, family.predictive(1.0))
    return partial(_exact_density, family)


def tail_given(
    likelihood: Any, parameters: Draws, values: Array, sizes: Array, is_upper: bool
) -> Array:
    """Of shape (rows, draws), like ``values``, which may also have one column for all draws."""
    if hasattr(likelihood, "given"):
        return _tail_of(likelihood.given(parameters), values, is_upper, likelihood.is_discrete)
    if isinstance(likelihood, Poisson):
        means = sizes[:, None] * parameters[likelihood.name]
        if is_upper:
            return np.where(values > 0, special.gammainc(values, means), 1)
        return np.where(values >= 0, special.gammaincc(values + 1, means), 0)
    if isinstance(likelihood, Binomial):
        trials, p = sizes[:, None], parameters["p"]
        counts, p = (values, p) if is_upper else (trials - values, 1 - p)
        is_open = (counts > 0) & (counts <= trials)
        return np.where(is_open, special.betainc(counts, trials - counts + 1, p), counts <= 0)
    if sizes.ndim == 2:
        shown = likelihood.variables(parameters) | likelihood.known
        scores = (values - sizes @ shown["coef"].T) / shown["sd"].reshape(-1)
    elif isinstance(likelihood, Gaussian):
        given = parameters | likelihood.known
        scores = (values - given["mean"][..., 0]) * given["precision_root"][..., 0, 0]
    else:
        return _summed_tail(likelihood, parameters, values, sizes, is_upper)
    return special.ndtr(-scores if is_upper else scores)


def few_draws(family: Family) -> Draws:
    """From the middle of equal strata of one parameter: far closer to all than a random few."""
    count = _AVERAGED_DRAWS if family.is_exact else SIZE[0] * SIZE[1]
    draws = family.draw(np.random.default_rng(0), (count,))
    name = next(name for name in draws if name not in family.axes.dims)
    order = np.argsort(draws[name].reshape(len(draws[name]), -1)[:, 0])
    step = len(order) // _AVERAGED_DRAWS
    return {name: values[order[step // 2 :: step]] for name, values in draws.items()}


def least_value(likelihood: Any, draws: Draws) -> float:
    if hasattr(likelihood, "given"):
        return float(np.min(likelihood.given(draws).support()[0]))
    return 0.0 if likelihood.is_discrete else -np.inf


def _frozen_tail(family: Family, laws: dict[float, Any], rows: Rows, is_upper: bool) -> Array:
    """``laws`` keeps the predictive of each size, which is slow to freeze."""
    values, is_discrete = rows.values.reshape(-1), family.likelihood.is_discrete
    sizes: Any = rows.sizes
    if sizes is not None and (sizes.ndim == 2 or isinstance(family.likelihood, Poisson)):
        return _tail_of(family.predictive(sizes), values, is_upper, is_discrete)
    tails = np.empty(len(rows))
    for size in [1.0] if sizes is None else np.unique(sizes):
        if size not in laws:
            laws[size] = family.predictive(size)
        chosen = slice(None) if sizes is None else sizes == size
        tails[chosen] = _tail_of(laws[size], values[chosen], is_upper, is_discrete)
    return tails


def _tail_of_successes(a: float, b: float, rows: Rows, is_upper: bool) -> Array:
    if is_upper:
        return beta_binomial_tail.at_least(rows.values, rows.all_sizes, a, b)
    return beta_binomial_tail.at_least(rows.all_sizes - rows.values, rows.all_sizes, b, a)


def _mixed_tail(weights: Array, components: list[Tails], rows: Rows, is_upper: bool) -> Array:
    return weights @ [one(rows, is_upper) for one in components]


def _averaged_tail(likelihood: Likelihood, draws: Draws, rows: Rows, is_upper: bool) -> Array:
    tails, values, sizes = np.empty(len(rows)), rows.values.reshape(-1, 1), rows.all_sizes
    for block in row_blocks(len(rows), _AVERAGED_DRAWS, 2**18):
        tails[block] = tail_given(likelihood, draws, values[block], sizes[block], is_upper).mean(1)
    return tails


def _averaged_density(likelihood: Likelihood, draws: Draws, rows: Rows) -> Array:
    logs = np.empty(len(rows))
    for block in row_blocks(len(rows), _AVERAGED_DRAWS * likelihood.width, 2**20):
        logs[block] = special.logsumexp(likelihood.log_likelihood(draws, rows[block]), axis=0)
    return logs - np.log(_AVERAGED_DRAWS)


def _frozen_density(law: Any, rows: Rows) -> Array:
    return law.logpdf(rows.values)


def _exact_density(family: Family, rows: Rows) -> Array:
    return family.log_predictive(rows, np.ones(len(rows)))


def _tail_of(law: Any, values: Array, is_upper: bool, is_discrete: bool) -> Array:
    return law.sf(values - is_discrete) if is_upper else law.cdf(values)


def _summed_tail(
    likelihood: Likelihood, parameters: Draws, values: Array, sizes: Array, is_upper: bool
) -> Array:
    """For any other count of successes, from the likelihood of each that its trials allow."""
    if not likelihood.is_discrete:
        raise ValueError(
            f"The {type(likelihood).__name__} likelihood does not give the law of a row at known "
            "parameters. Use a conjugate prior, and calibration='empirical'."
        )
    tails = []
    for ends, size in zip(values, sizes, strict=True):
        counts = np.arange(size + 1)
        rows = Rows(counts, sizes=np.full(len(counts), size))
        is_in = counts >= ends[:, None] if is_upper else counts <= ends[:, None]
        tails.append((np.exp(likelihood.log_likelihood(parameters, rows)) * is_in).sum(axis=1))
    return np.array(tails)
