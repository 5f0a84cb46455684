"""Reduce every spelling of a prior to the plainest one. Importing this module imports PyMC.

The plainest is a frozen SciPy distribution, then a PyMC distribution by name and numbers, then any
other lone one, then a function.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.transforms import _default_transform
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from scipy import stats

from priorly.bayes.classic import build_multivariate_normal, require_continuous
from priorly.bayes.named_laws import Levels, Lkj, NamedLaw, named
from priorly.mcmc import graphs, sampler

# By the type of the variable's operation: its name is a label that any subclass can take.
_AS_SCIPY: dict[type, Callable[..., Any]] = {
    pm.Beta.rv_type: stats.beta,
    pm.Dirichlet.rv_type: stats.dirichlet,
    pm.Exponential.rv_type: lambda scale: stats.expon(scale=scale),
    pm.Gamma.rv_type: lambda shape, scale: stats.gamma(shape, scale=scale),
    pm.InverseGamma.rv_type: lambda shape, scale: stats.invgamma(shape, scale=scale),
    pm.MvNormal.rv_type: lambda mean, cov: build_multivariate_normal(mean, np.atleast_2d(cov)),
    pm.Normal.rv_type: stats.norm,
    pm.Uniform.rv_type: lambda low, high: stats.uniform(low, high - low),
    # PyMC's Wishart holds the Cholesky factor of its scale.
    pm.Wishart.rv_type: lambda nu, root: stats.wishart(
        float(nu), np.atleast_2d(root) @ np.atleast_2d(root).T
    ),
}


def simplify(
    prior: Any, name: str, argument: str, coords: Mapping[str, Any]
) -> tuple[Any, tuple[int, ...]]:
    """The plainest spelling, and the shape of what it describes."""
    if isinstance(prior, NamedLaw):
        return prior, graphs.shape_of(prior.dist())
    if isinstance(prior, tuple) and prior and isinstance(prior[0], TensorVariable):
        prior = next(filter(_is_lkj, ancestors(prior[:1])), prior)
    if isinstance(prior, TensorVariable) and graphs.is_random(prior):
        return _simplify_distribution(prior, argument)
    if type(prior).__module__.startswith("pymc_extras."):
        prior = Levels(prior)
    declare = getattr(prior, "create_variable", None) or prior
    with pm.Model(coords=coords, model=None) as scratch, sampler.quiet_pytensor():
        variable = declared_by(declare, name, argument)
    if not scratch.free_RVs:
        return (
            simplify(variable, name, argument, coords)
            if graphs.is_random(variable)
            else _refuse(argument)
        )
    lone, *others = scratch.basic_RVs + scratch.potentials
    is_usual = type(scratch.rvs_to_transforms[lone]) is type(
        _default_transform(lone.owner.op, lone)
    )
    if not others and is_usual and (variable is lone or _is_lkj(lone)):
        return _simplify_distribution(lone, argument)
    return declare, graphs.shape_of(variable)


def declared_by(declare: Any, name: str, argument: str) -> Any:
    """Call a user's function. For what ``pm.LKJCholeskyCov`` returns, give the covariance."""
    variable = declare(name) if callable(declare) else None
    if isinstance(variable, tuple) and len(variable) == 3:
        return variable[0] @ variable[0].T
    return variable if isinstance(variable, TensorVariable) else _refuse(argument)


def lkj_eta(prior: Any) -> float | None:
    """Of ``pm.LKJCorr.dist``."""
    if not (
        isinstance(prior, TensorVariable)
        and "LKJCorr" in type(getattr(prior.owner, "op", 0)).__name__
    ):
        return None
    return float(graphs.evaluate(_arguments(prior)[1]))


def _simplify_distribution(distribution: Any, argument: str) -> tuple[Any, tuple[int, ...]]:
    shape = graphs.shape_of(distribution)
    if _is_lkj(distribution):
        width, eta, sd = _arguments(distribution)
        lkj = Lkj(float(graphs.evaluate(eta)), int(graphs.evaluate(width)), named(sd))
        return lkj, (lkj.width, lkj.width)
    require_continuous(np.dtype(distribution.dtype).kind != "f", argument)
    convert = _AS_SCIPY.get(type(distribution.owner.op))
    if convert is None or any(map(graphs.is_random, ancestors(_arguments(distribution)))):
        return named(distribution), shape
    arguments = [np.squeeze(graphs.evaluate(a).astype(float))[()] for a in _arguments(distribution)]
    if distribution.owner.op.ndim_supp == 0 and math.prod(shape) > 1:
        arguments = [np.broadcast_to(a, shape).squeeze().copy() for a in arguments]
    return convert(*arguments), shape


def _arguments(distribution: Any) -> list[Any]:
    return list(distribution.owner.op.dist_params(distribution.owner))


def _is_lkj(variable: Any) -> bool:
    return graphs.is_random(variable) and "LKJCholeskyCov" in type(variable.owner.op).__name__


def _refuse(argument: str) -> Any:
    raise ValueError(
        f"{argument} gives no PyMC random variable. Pass a .dist() as it is, or a function such "
        "as lambda name: pm.LogNormal(name, 0, 1)."
    )
