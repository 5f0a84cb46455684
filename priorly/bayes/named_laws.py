"""PyMC priors held as data, such as a distribution's name and its fixed arguments.

Priors are sampled from these forms, so a model and its saved or pickled copy build the same graph.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.arrays import Array

Keywords = tuple[str, ...] | Callable[..., dict[str, Any] | None]

LAWS: dict[str, Keywords] = {
    "AsymmetricLaplace": ("b", "kappa", "mu"),
    "Beta": ("alpha", "beta"),
    "Cauchy": ("alpha", "beta"),
    "ExGaussian": ("mu", "sigma", "nu"),
    "Exponential": ("scale",),
    "Flat": (),
    "Gamma": lambda alpha, scale: {"alpha": alpha, "beta": 1 / scale},
    "Gumbel": ("mu", "beta"),
    "HalfCauchy": ("beta",),
    "HalfFlat": (),
    "HalfNormal": lambda shift, sigma: None if np.any(shift) else {"sigma": sigma},
    "HalfStudentT": ("nu", "sigma"),
    "Interpolated": lambda x, pdf, cdf: {"x_points": x, "pdf_points": pdf},
    "InverseGamma": ("alpha", "beta"),
    "Kumaraswamy": ("a", "b"),
    "Laplace": ("mu", "b"),
    "Logistic": ("mu", "s"),
    "LogitNormal": ("mu", "sigma"),
    "LogNormal": ("mu", "sigma"),
    "Mixture": lambda w, *parts: {"w": w, "comp_dists": list(parts)} if len(parts) > 1 else None,
    "Moyal": ("mu", "sigma"),
    "MvStudentT": ("nu", "mu", "scale"),
    "Normal": ("mu", "sigma"),
    "Pareto": ("alpha", "m"),
    "Rice": ("b", "sigma"),
    "SkewNormal": ("mu", "sigma", "alpha"),
    "SkewStudentT": ("a", "b", "mu", "sigma"),
    "StudentT": ("nu", "mu", "sigma"),
    "Triangular": ("lower", "c", "upper"),
    "Truncated": ("dist", "lower", "upper"),
    "TruncatedNormal": ("mu", "sigma", "lower", "upper"),
    "Uniform": ("lower", "upper"),
    "VonMises": ("mu", "kappa"),
    "Wald": ("mu", "lam", "alpha"),
    "Weibull": ("alpha", "beta"),
}
"""The keywords of ``dist`` for the inputs of each variable, in the inputs' order."""


@dataclass(frozen=True, eq=False, repr=False)
class NamedLaw:
    """``pm.<name>.dist(**arguments)``."""

    name: str
    arguments: dict[str, Any]

    def dist(self) -> Any:
        import pymc as pm

        arguments = {keyword: as_dist(value) for keyword, value in self.arguments.items()}
        return getattr(pm, self.name).dist(**arguments)

    def __repr__(self) -> str:
        given = ", ".join(f"{keyword}={value}" for keyword, value in self.arguments.items())
        return f"pm.{self.name}.dist({given})"


@dataclass(frozen=True)
class Lkj:
    """A covariance from an LKJ(eta) correlation, and a prior for each of ``width`` sds."""

    eta: float
    width: int
    sd: Any


@dataclass(frozen=True)
class Levels:
    """Declares a pymc-extras prior through a copy, since one that has been used does not pickle."""

    prior: Any

    def __call__(self, name: str) -> Any:
        return copy.deepcopy(self.prior).create_variable(name)


def as_dist(value: Any) -> Any:
    if isinstance(value, list):
        return [as_dist(item) for item in value]
    return value.dist() if isinstance(value, NamedLaw) else value


def named(distribution: Any) -> Any:
    """The PyMC distribution as a `NamedLaw`, or as it is if no name and numbers describe it."""
    node = distribution.owner
    name = next((name for name in LAWS if _is_op_of(name, node.op)), None)
    if name is None:
        return distribution
    if name == "Truncated":
        *inner, lower, upper = node.inputs
        inputs = [node.op.base_rv_op.make_node(*inner).outputs[-1], lower, upper]
    else:
        inputs = node.op.dist_params(node)
    has_parts = name in ("Mixture", "Truncated")
    values = [_fixed(one, has_parts, node.op.ndim_supp == 0) for one in inputs]
    if any(value is None for value in values):
        return distribution
    keywords = LAWS[name]
    arguments = (
        keywords(*values) if callable(keywords) else dict(zip(keywords, values, strict=True))
    )
    if arguments is None:
        return distribution
    law = NamedLaw(name, arguments)
    is_certain = _get_op_type(name) is not None or _has_same_density(law, distribution)
    return law if is_certain else distribution


def _has_same_density(law: NamedLaw, distribution: Any) -> bool:
    import pymc as pm

    from priorly.mcmc import graphs

    rebuilt = law.dist()
    points = pm.draw(rebuilt, 4, random_seed=0, mode=graphs.UNCOMPILED)
    actual, expected = (
        [graphs.evaluate(pm.logp(one, point)) for point in points]
        for one in (rebuilt, distribution)
    )
    return np.allclose(actual, expected)


def _get_op_type(name: str) -> type | None:
    import pymc as pm

    return getattr(getattr(pm, name), "rv_type", None)


def _is_op_of(name: str, op: Any) -> bool:
    kind = _get_op_type(name)
    # A law that PyMC builds on CustomDist, such as LogitNormal, has a new class at each call.
    return type(op).__name__ == name if kind is None else type(op) is kind


def _fixed(variable: Any, may_be_a_part: bool, is_scalar_law: bool) -> NamedLaw | Array | None:
    from pytensor.graph.traversal import ancestors

    from priorly.mcmc import graphs

    if may_be_a_part and graphs.is_random(variable):
        return part if isinstance(part := named(variable), NamedLaw) else None
    if any(map(graphs.is_random, ancestors([variable]))):
        return None
    value = graphs.evaluate(variable).astype(float)
    # PyMC pads arguments with unit axes to match a shape, which the model sets anew.
    return np.squeeze(value) if is_scalar_law else value
