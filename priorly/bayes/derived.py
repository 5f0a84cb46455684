"""Truncations, transformations and mixtures of classic frozen SciPy distributions.

They are held as data, so they save and pickle. Each states its log density once, for NumPy and
for PyTensor. The functions return a classic SciPy distribution wherever one is equal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.optimize import elementwise

from priorly.arrays import Array
from priorly.bayes.adapter import adapt
from priorly.bayes.distribution_types import get_scipy_name, is_classic
from priorly.distributions.mixtures import FrozenMixture
from priorly.storage.checks import numbers, require
from priorly.storage.codec import Form, choose, instance_of

type LogDensity = Callable[[Any, Any], Any]
"""Takes a frozen distribution and a value. It is −inf outside the support."""


class Derived(ABC):
    @abstractmethod
    def compute_log_density(self, xp: Any, log_density: LogDensity, x: Any) -> Any:
        """Within the support. ``xp`` is ``numpy`` or ``pytensor.tensor``."""

    @abstractmethod
    def describe(self, describe_part: Callable[[Any], str]) -> str: ...

    def logpdf(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.compute_log_density(np, lambda base, value: base.logpdf(value), x)


@dataclass(frozen=True, eq=False)
class Truncated(Derived):
    base: Any
    low: float
    high: float

    def compute_log_density(self, xp: Any, log_density: LogDensity, x: Any) -> Any:
        return log_density(self.base, x) - np.log(self.mass)

    def cdf(self, x: Any) -> Any:
        return _compute_mass(self.base, self.low, x) / self.mass

    def ppf(self, q: Any) -> Any:
        if get_scipy_name(self.base) == "vonmises":
            # Its cdf grows without bound, so its ppf covers only the period around loc.
            bracket = (self.low, self.high)
            x = elementwise.find_root(lambda x, q: self.cdf(x) - q, bracket, args=(q,)).x
        elif (above := self.base.sf(self.low)) < 0.5:
            x = self.base.isf(np.maximum(above - q * self.mass, 0))
        else:
            x = self.base.ppf(np.minimum(self.base.cdf(self.low) + q * self.mass, 1))
        return np.select([q == 0, q == 1], [self.low, self.high], np.clip(x, self.low, self.high))

    def describe(self, describe_part: Callable[[Any], str]) -> str:
        return f"truncate({describe_part(self.base)}, {self.low:g}, {self.high:g})"

    @cached_property
    def mass(self) -> float:
        return float(_compute_mass(self.base, self.low, self.high))


# Each has the function, its inverse, and the log of the inverse's absolute derivative.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], ...]] = {
    "affine": (
        lambda x, loc, scale: loc + scale * x,
        lambda xp, y, loc, scale: (y - loc) / scale,
        lambda xp, y, loc, scale: -np.log(abs(scale)),
    ),
    "exp": (np.exp, lambda xp, y: xp.log(y), lambda xp, y: -xp.log(y)),
    "log": (np.log, lambda xp, y: xp.exp(y), lambda xp, y: y),
    "power": (
        lambda x, k: np.copysign(np.abs(x) ** k, x),
        lambda xp, y, k: xp.sign(y) * xp.abs(y) ** (1 / k),
        lambda xp, y, k: (1 / k - 1) * xp.log(xp.abs(y)) - np.log(abs(k)),
    ),
}


@dataclass(frozen=True, eq=False)
class Transformed(Derived):
    """``function(base, *arguments)``. It decreases if the last argument is negative."""

    base: Any
    function: str
    arguments: tuple[float, ...]

    def compute_log_density(self, xp: Any, log_density: LogDensity, x: Any) -> Any:
        inverse, log_slope = (f(xp, x, *self.arguments) for f in _FUNCTIONS[self.function][1:])
        return log_density(self.base, inverse) + log_slope

    def cdf(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            inverse = _FUNCTIONS[self.function][1](np, x, *self.arguments)
        return (self.base.sf if self._is_decreasing else self.base.cdf)(inverse)

    def ppf(self, q: Any) -> Any:
        quantile = (self.base.isf if self._is_decreasing else self.base.ppf)(q)
        with np.errstate(all="ignore"):
            return _FUNCTIONS[self.function][0](np.asarray(quantile), *self.arguments)

    def describe(self, describe_part: Callable[[Any], str]) -> str:
        arguments = "".join(f", {argument:g}" for argument in self.arguments)
        return f"{self.function}({describe_part(self.base)}{arguments})"

    @property
    def _is_decreasing(self) -> bool:
        return bool(self.arguments) and self.arguments[-1] < 0


@dataclass(frozen=True, eq=False)
class Mixed(Derived):
    log_weights: Array
    components: tuple[Any, ...]

    def compute_log_density(self, xp: Any, log_density: LogDensity, x: Any) -> Any:
        pairs = zip(self.log_weights, self.components, strict=True)
        return reduce(xp.logaddexp, (weight + log_density(one, x) for weight, one in pairs))

    def cdf(self, x: Any) -> Any:
        return FrozenMixture(self.log_weights, self.components).cdf(x)

    def ppf(self, q: Any) -> Any:
        mixture = FrozenMixture(self.log_weights, self.components)
        return np.select([q == 0, q == 1], mixture.support(), mixture.ppf(q))

    def describe(self, describe_part: Callable[[Any], str]) -> str:
        pairs = zip(np.exp(self.log_weights), self.components, strict=True)
        return " + ".join(f"{weight:.3g} × {describe_part(part)}" for weight, part in pairs)


def get_derived(distribution: Any) -> Derived | None:
    law = getattr(getattr(distribution, "dist", None), "law", None)
    return law if isinstance(law, Derived) else None


def truncate(base: Any, low: Any, high: Any) -> Any:
    """``base`` has positional shapes, and ``loc`` and ``scale`` by keyword, here and below."""
    first, last = base.support()
    low, high = np.maximum(low, first), np.minimum(high, last)
    if np.all(low == first) and np.all(high == last):
        return base
    loc, scale = _get_loc_scale(base)
    if get_scipy_name(base) == "norm":
        return stats.truncnorm((low - loc) / scale, (high - loc) / scale, loc=loc, scale=scale)
    if get_scipy_name(base) == "uniform":
        return stats.uniform(loc=low, scale=high - low)
    _require_scalars(low, high)
    if not _compute_mass(base, low, high) > 0:
        raise ValueError(f"prior is truncated to ({low:g}, {high:g}), where it has no mass.")
    return adapt(Truncated(base, float(low), float(high)))


def shift_and_scale(base: Any, loc: Any, scale: Any) -> Any:
    own_loc, own_scale = _get_loc_scale(base)
    name, location = get_scipy_name(base), loc + scale * own_loc
    if np.all(scale > 0) or name == "norm":
        return base.dist(*base.args, loc=location, scale=np.abs(scale) * own_scale)
    if np.all(scale < 0) and name in ("beta", "uniform"):
        width = -scale * own_scale
        return base.dist(*base.args[::-1], loc=location - width, scale=width)
    return _transform(base, "affine", loc, scale)


def exponentiate(base: Any) -> Any:
    loc, scale = _get_loc_scale(base)
    if get_scipy_name(base) == "norm":
        return stats.lognorm(scale, scale=np.exp(loc))
    return _transform(base, "exp")


def take_log(base: Any) -> Any:
    loc, scale = _get_loc_scale(base)
    if get_scipy_name(base) == "lognorm" and not np.any(loc):
        return stats.norm(loc=np.log(scale), scale=base.args[0])
    return _transform(base, "log")


def raise_to_power(base: Any, exponent: float) -> Any:
    """The sign of ``base`` is kept."""
    loc, scale = _get_loc_scale(base)
    reciprocal = {"gamma": stats.invgamma, "invgamma": stats.gamma}.get(get_scipy_name(base))
    if exponent == -1 and reciprocal is not None and not np.any(loc):
        return reciprocal(*base.args, scale=1 / scale)
    return base if np.all(exponent == 1) else _transform(base, "power", exponent)


def take_absolute_value(base: Any) -> Any:
    loc, scale = _get_loc_scale(base)
    if get_scipy_name(base) == "norm" and not np.any(loc):
        return stats.halfnorm(scale=scale)
    sides = [(base.sf(0), base), (base.cdf(0), shift_and_scale(base, 0.0, -1.0))]
    _require_scalars(sides[0][0])
    used = [(mass, truncate(side, 0.0, np.inf)) for mass, side in sides if mass > 0]
    return mix(*zip(*used, strict=True))


def unwrap_von_mises(kappa: float, loc: float) -> Any:
    """The distribution of the angle as a number from −π to π."""
    _require_scalars(kappa, loc)
    return adapt(Truncated(stats.vonmises(kappa, loc=loc), -np.pi, np.pi))


def wrap_von_mises(distribution: Any) -> Any:
    """The inverse of `unwrap_von_mises`. Any other distribution is returned as it is."""
    law = get_derived(distribution)
    if isinstance(law, Truncated) and get_scipy_name(law.base) == "vonmises":
        return law.base if (law.low, law.high) == (-np.pi, np.pi) else distribution
    return distribution


def mix(weights: Any, components: Sequence[Any]) -> Any:
    _require_scalars(*(component.support()[0] for component in components))
    weights = np.asarray(weights, dtype=float)
    used = tuple(one for one, weight in zip(components, weights, strict=True) if weight > 0)
    log_weights = special.log_softmax(np.log(weights[weights > 0]))
    return used[0] if len(used) == 1 else adapt(Mixed(log_weights, used))


def _transform(base: Any, function: str, *arguments: Any) -> Any:
    _require_scalars(base.support()[0], *arguments)
    return adapt(Transformed(base, function, tuple(map(float, arguments))))


def _compute_mass(base: Any, low: Any, high: Any) -> Any:
    """From the nearer tail, which keeps the digits of a small probability."""
    above = base.sf(low)
    return np.where(above < 0.5, above - base.sf(high), base.cdf(high) - base.cdf(low))


def _get_loc_scale(base: Any) -> tuple[Any, Any]:
    return base.kwds.get("loc", 0.0), base.kwds.get("scale", 1.0)


def _require_scalars(*values: Any) -> None:
    if any(map(np.ndim, values)):
        raise ValueError(
            "prior is truncated, transformed or mixed, and has arrays as parameters. Pass scalar "
            "parameters, or a function that declares the vector in PyMC."
        )


def _build_truncated(base: Any, low: float, high: float) -> Truncated:
    require(is_classic(base) and low < high, "a truncated prior has an empty interval")
    return Truncated(base, low, high)


def _build_transformed(base: Any, function: str, arguments: list[float]) -> Transformed:
    choose(_FUNCTIONS, function, "transformation")
    require(is_classic(base), "a transformed prior has no base distribution")
    return Transformed(base, function, tuple(numbers(np.array(arguments), "arguments", (None,))))


def _build_mixed(log_weights: Any, components: list[Any]) -> Mixed:
    require(all(map(is_classic, components)), "a mixture's components must be distributions")
    return Mixed(numbers(log_weights, "log_weights", (len(components),)), tuple(components))


def _describe(law: Any) -> dict[str, Any]:
    values = {field.name: getattr(law, field.name) for field in fields(law)}
    return {key: list(item) if isinstance(item, tuple) else item for key, item in values.items()}


DERIVED_FORMS = {
    "truncated": Form(instance_of(Truncated), _describe, _build_truncated),
    "transformed": Form(instance_of(Transformed), _describe, _build_transformed),
    "univariate mixture": Form(instance_of(Mixed), _describe, _build_mixed),
}
"""How a file holds them. The names of the fields are keys in files."""
