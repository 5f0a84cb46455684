"""Declare a non-conjugate prior in the PyMC model at hand. Importing this module imports PyMC.

Priors arrive in their plainest spelling: see ``priorly.bayes.spellings``.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.shape_utils import change_dist_size
from pytensor.tensor import TensorVariable

from priorly import symbolic
from priorly.arrays import invert_lower
from priorly.bayes import frozen, scipy_kernels
from priorly.bayes.conjugates import wishart_of
from priorly.bayes.named_laws import Lkj, as_dist
from priorly.bayes.spellings import declared_by
from priorly.families.normal_precision import declare_root, root_constants
from priorly.inputs import read_root
from priorly.mcmc import graphs
from priorly.mcmc.declaration import Declaration
from priorly.symbolic.directions import Shell

_POSITIVE = (0.0, np.inf)
RANGES = {"p": (0.0, 1.0), "mean": (-np.inf, np.inf), "coef": (-np.inf, np.inf)} | dict.fromkeys(
    (
        "rate",
        "scale",
        "shape",
        "sd",
        "sigma",
        "precision",
        "covariance",
        "upper",
        "a",
        "b",
        "kappa",
    ),
    _POSITIVE,
)
RANGES["mu"] = RANGES["p"]
_FIXED_SUPPORTS = {
    type(None): RANGES["mean"],
    type(transforms.log): _POSITIVE,
    type(transforms.logodds): RANGES["p"],
    type(transforms.circular): (-np.pi, np.pi),
}
_NO_MASS = 1e-12


def declare_scalar(name: str, prior: Any) -> Declaration:
    declaration = Declaration()
    declaration.parameters[name] = _variable(prior, name, (), declaration)
    return declaration


def declare_power(parameter: str, power: float, named: Mapping[str, Any]) -> Declaration:
    """``parameter`` is that power of the one variable that is ``named``."""
    ((name, prior),) = named.items()
    declaration = declare_scalar(name, prior)
    declaration.parameters = {parameter: declaration.parameters[name] ** power}
    return declaration


def declare_simplex(width: int, prior: Any) -> Declaration:
    declaration = Declaration()
    p = _vector(prior, "p", (width,))
    declaration.parameters["p"] = p
    if not _has_transform(p, transforms.simplex):
        declaration.ranges["p"] = (p >= 0).all() & (pt.abs(p.sum() - 1) < 1e-9)
    return declaration


def declare_gaussian(width: int, priors: Mapping[str, Any]) -> Declaration:
    declaration = Declaration()
    for name, prior in priors.items():
        if name == "mean":
            declaration.parameters[name] = _location(prior, name, width, declaration)
        elif name != "correlation":
            eta = priors.get("correlation", 1.0)
            root = _precision_root(name, prior, eta, width, declaration)
            declaration.parameters["precision_root"] = pt.specify_shape(root, (width, width))
    return declaration


def declare_lognormal(priors: Mapping[str, Any]) -> Declaration:
    """Declare the scalar ``mu``, and one of ``sigma``, ``precision`` and ``covariance``."""
    declaration = Declaration()
    for name, prior in priors.items():
        if name != "mu":
            power = {"sigma": -1.0, "precision": 0.5, "covariance": -0.5}[name]
            root = _variable(prior, name, (), declaration) ** power
            declaration.parameters["precision_root"] = root.reshape((1, 1))
        elif frozen.is_frozen(prior):  # RANGES["mu"] is that of the unit-Lindley mean.
            mu = scipy_kernels.declare(prior, name, (), *prior.support())
            declaration.parameters["mean"] = mu.reshape((1,))
        else:
            declaration.parameters["mean"] = _vector(prior, name, ()).reshape((1,))
    return declaration


def declare_named(width: int, priors: Mapping[str, Any]) -> Declaration:
    """``coef`` and a direction's ``mean`` have ``width`` entries. The rest are scalars."""
    declaration = Declaration()
    for name, prior in priors.items():
        if name == "mean":
            free = Shell("direction", prior.mu, prior.kappa)
            declaration.parameters[name] = free / pt.sqrt((free**2).sum())
        elif name == "coef":
            declaration.parameters[name] = _location(prior, name, width, declaration)
        else:
            declaration.parameters[name] = _variable(prior, name, (), declaration)
    return declaration


def _location(prior: Any, name: str, width: int, declaration: Declaration) -> Any:
    spelling = frozen.read_frozen(prior, "prior") if frozen.is_multivariate(prior) else None
    if spelling is None:
        return _variable(prior, name, (width,), declaration)
    if spelling.name == "multivariate_t":
        return pm.MvStudentT(name, nu=prior.df, mu=prior.loc, scale=prior.shape)
    argument = f"prior[{name!r}]"
    if (normal := frozen.as_normal(spelling)) is None:
        raise ValueError(f"{argument} cannot be {frozen.describe(prior)}. Pass a normal or a t.")
    root = invert_lower(read_root(normal[1], f"the covariance of {argument}"))
    return symbolic.NormalByRoot(name, pt.as_tensor(normal[0]), pt.as_tensor(root))


def _precision_root(name: str, prior: Any, eta: float, width: int, declaration: Declaration) -> Any:
    if isinstance(prior, Lkj):
        return _precision_root("sd", prior.sd, prior.eta, width, declaration)
    if name == "sd":
        sd = _variable(prior, name, (width,), declaration)
        if width == 1:
            return 1 / sd[:, None]
        # The floor keeps a correlation that rounds to ±1 invertible.
        return (
            symbolic.invert_lower(_correlation_cholesky(eta, width) + 1e-100 * np.eye(width)) / sd
        )
    if frozen.is_multivariate(prior):
        wishart = wishart_of(name, prior)
        constants = symbolic.as_tensors(root_constants(wishart, wishart))
        return declare_root(constants, lambda _, *given: symbolic.declare_precision(*given), width)
    if width == 1:
        return _variable(prior, name, (1, 1), declaration) ** (0.5 if name == "precision" else -0.5)
    matrix = _vector(prior, name, (width, width))
    if name == "precision":
        return symbolic.precision_root(matrix)
    return symbolic.invert_lower(pt.linalg.cholesky(matrix))


def _correlation_cholesky(eta: float, width: int) -> Any:
    """LKJ(eta) from independent beta partial correlations, so its density is normalised exactly."""
    rows, columns = np.tril_indices(width, -1)
    concentration = eta + (width - 2 - columns) / 2
    partial = 2 * pm.Beta("lkj_beta", concentration, concentration) - 1
    below = pt.zeros((width, width))[rows, columns].set(partial)
    remaining = pt.exp(pt.log1p(-(below**2)) @ np.tri(width, k=-1).T / 2)
    return (below + np.eye(width)) * remaining


def _variable(prior: Any, name: str, shape: tuple[int, ...], declaration: Declaration) -> Any:
    """A variable whose scalars each have the range of ``name``."""
    prior = as_dist(prior)
    if frozen.is_frozen(prior):
        low, high = _overlap(name, *prior.support())
        _note_mass(name, prior.cdf(high) - prior.cdf(low), declaration)
        return scipy_kernels.declare(prior, name, shape, low, high)
    if isinstance(prior, TensorVariable) and prior.owner.op.ndim_supp == 0:
        prior = change_dist_size(prior, shape)
        support = _support(prior)
        low, high = _overlap(name, *support)
        if np.all(low == support[0]) and np.all(high == support[1]):
            return pm.modelcontext(None).register_rv(prior, name)
        try:
            return _truncated(prior, name, low, high, declaration)
        except NotImplementedError:
            pass  # PyMC has no cdf for it, so its range is enforced like a function's.
    variable = _vector(prior, name, shape)
    _confine(name, variable, declaration)
    return variable.reshape(shape)


def _vector(prior: Any, name: str, shape: tuple[int, ...]) -> Any:
    model, prior = pm.modelcontext(None), as_dist(prior)
    if isinstance(prior, TensorVariable):
        # A copy, since registering renames the user's own object.
        batch = shape[: len(shape) - prior.owner.op.ndim_supp]
        variable = model.register_rv(change_dist_size(prior, batch), name)
    else:
        variable = declared_by(prior, name, f"the prior for {name}")
    if name in model.named_vars and model[name] is not variable:
        raise ValueError(
            f"the prior for {name} declares a variable {name!r} but returns another. "
            "Give the inner one a different name."
        )
    return variable


def _truncated(prior: Any, name: str, low: Any, high: Any, declaration: Declaration) -> Any:
    lower, upper = (None if np.isinf(end).all() else end for end in (low, high))
    below, within = (
        default if end is None else np.exp(graphs.evaluate(pm.logcdf(prior, end)))
        for end, default in ((lower, 0), (upper, 1))
    )
    _note_mass(name, within - below, declaration)
    if name in declaration.outside:
        prior = pm.Truncated.dist(prior, lower, upper, shape=graphs.shape_of(prior))
    interval = transforms.Interval(bounds_fn=lambda *_: (lower, upper))
    return pm.modelcontext(None).register_rv(prior, name, default_transform=interval)


def _confine(name: str, variable: Any, declaration: Declaration) -> None:
    """Keep a variable of unknown support in range, by its transform where that can be done."""
    low, high = RANGES[name]
    wanted = transforms.logodds if high == 1 else transforms.log
    if (
        np.isinf(low)
        or _has_transform(variable, wanted)
        or _has_transform(variable, transforms.logodds)
    ):
        return
    declaration.ranges[name] = ((variable >= low) & (variable <= high)).all()
    if _has_transform(variable, None) or _has_transform(variable, transforms.log):
        model = pm.modelcontext(None)
        del model.values_to_rvs[model.rvs_to_values[variable]]
        model.create_value_var(variable, default_transform=wanted, transform=None)
        model.set_initval(variable, np.full(graphs.shape_of(variable), 0.5))


def _has_transform(variable: Any, transform: Any) -> bool:
    model = pm.modelcontext(None)
    return variable in model.free_RVs and type(model.rvs_to_transforms[variable]) is type(transform)


def _support(distribution: Any) -> tuple[Any, Any]:
    """Where PyMC's own transform can put it."""
    transform = transforms._default_transform(distribution.owner.op, distribution)
    if type(transform) in _FIXED_SUPPORTS:
        return _FIXED_SUPPORTS[type(transform)]
    far = (pt.as_tensor(np.float64(end)) for end in (-800, 800))
    ends = graphs.evaluate(
        pt.stack([transform.backward(z, *distribution.owner.inputs) for z in far])
    )
    return ends.min(axis=0), ends.max(axis=0)


def _overlap(name: str, low: Any, high: Any) -> tuple[Any, Any]:
    if np.isnan([low, high]).any():
        raise ValueError(f"the prior for {name} has invalid arguments. Check its shape and scale.")
    return np.maximum(low, RANGES[name][0]), np.minimum(high, RANGES[name][1])


def _note_mass(name: str, inside: Any, declaration: Declaration) -> None:
    if not np.min(inside) > _NO_MASS:
        raise no_mass_error(name)
    if np.min(inside) < 1 - _NO_MASS:
        declaration.outside[name] = float(1 - np.min(inside))


def no_mass_error(name: str) -> ValueError:
    return ValueError(
        f"prior has no mass where {name} can be: {range_text(name)}. Pass one that lies there."
    )


def range_text(name: str) -> str:
    texts = {"p": "from 0 to 1, with a sum of 1 over categories", "mu": "from 0 to 1"}
    return texts.get(name, "above 0")
