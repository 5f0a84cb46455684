"""Marginals and draws for a frozen distribution that a user's own update gave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes import conjugates, frozen
from priorly.bayes.classic import to_classic
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.wishart import precision_root_of
from priorly.families.multinomial import Categorical
from priorly.results import Axes, Draws


@dataclass(frozen=True)
class Stated:
    axes: Axes
    marginals: Callable[[str], Marginals]
    draw: Callable[[np.random.Generator, tuple[int, ...]], Draws]
    log_density: Callable[[Draws], Draws]


def state(distribution: Any, name: str) -> Stated:
    """``name`` is what to call the quantity that ``distribution`` describes."""
    distribution = to_classic(distribution, "conjugate")
    if isinstance(distribution, stats.distributions.rv_frozen):
        return _univariate(distribution, name)
    spelling = frozen.read_frozen(distribution, "conjugate")
    family: Any
    if isinstance(distribution, GaussianWishart):
        family = conjugates.gaussian_prior(None, distribution, None)
        names = {variable: variable for variable in family.likelihood.dims}
    elif spelling is not None and spelling.name == "dirichlet":
        family, names = conjugates.category_prior(Categorical, distribution, None), {name: "p"}
    elif spelling is not None and spelling.name in ("multivariate_normal", "wishart"):
        kernel = (np.zeros(distribution.dim), np.eye(distribution.dim))
        family = conjugates.gaussian_prior(kernel, distribution, None)
        names = {name: "precision" if spelling.name == "wishart" else "mean"}
    else:
        raise ValueError(
            f"This call needs marginals, and conjugate is {frozen.describe(distribution)}. "
            "Return a frozen univariate SciPy distribution, a dirichlet, a multivariate_normal, "
            "a wishart or a GaussianWishart from update_conjugate."
        )
    likelihood = family.likelihood
    dims = {shown: likelihood.dims[own] for shown, own in names.items()}
    coords = {dim: range(likelihood.width) for each in dims.values() for dim in each}

    def draw(rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        variables = likelihood.variables(family.draw(rng, size))
        return {shown: variables[own] for shown, own in names.items()}

    def log_density(draws: Draws) -> Draws:
        parameters = {own: draws[shown] for shown, own in names.items()}
        if "precision" in parameters:
            cholesky = np.linalg.cholesky(parameters["precision"])
            parameters["precision_root"] = precision_root_of(cholesky)
        terms = family.log_density(parameters)
        return {shown: terms[own] for shown, own in names.items() if own in terms}

    return Stated(
        Axes(dims, coords), lambda shown: family.marginals(names[shown]), draw, log_density
    )


def _univariate(distribution: Any, name: str) -> Stated:
    """One scalar, or independent ones if its arguments are vectors."""
    shapes, loc, scale = frozen.arguments_of(distribution)
    shape = frozen.shape_of(distribution)
    if len(shape) > 1 or not isinstance(distribution.dist, stats.rv_continuous):
        raise ValueError("conjugate must be continuous, with numbers or vectors as its arguments.")
    if np.isnan(distribution.support()).any():
        raise ValueError(
            f"conjugate is {frozen.describe(distribution)}, whose arguments are invalid."
        )
    axes = Axes({name: ("entry",)}, {"entry": range(*shape)}) if shape else Axes({name: ()})
    return Stated(
        axes,
        lambda _: ScipyMarginals(distribution.dist, shapes, loc, scale),
        lambda rng, size: {name: distribution.rvs((*size, *shape), random_state=rng)},
        lambda draws: {name: distribution.logpdf(draws[name])},
    )
