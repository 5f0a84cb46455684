"""Identify a distribution by its type. Its ``name`` is a label that anyone can set."""

from typing import Any

from scipy import stats
from scipy.stats._distribution_infrastructure import UnivariateDistribution
from scipy.stats._multivariate import multi_rv_frozen

_CLASSIC = (stats.distributions.rv_frozen, multi_rv_frozen)


def is_classic(value: Any) -> bool:
    """Whether it is a frozen SciPy distribution, such as ``stats.norm(0, 1)``."""
    return isinstance(value, _CLASSIC)


def is_random_variable(value: Any) -> bool:
    """Whether it has SciPy's newer interface, as ``stats.Normal()`` does."""
    return not {UnivariateDistribution, stats.Mixture}.isdisjoint(type(value).__mro__)


def is_preliz(value: Any) -> bool:
    return any(kind.__module__.startswith("preliz.distributions") for kind in type(value).__mro__)


def is_defined_in(value: Any, *packages: str) -> bool:
    """Whether its exact type is from one of ``packages``. A subclass may have another density."""
    return type(value).__module__.partition(".")[0] in packages


def get_generator_name(generator: Any) -> str:
    """Return SciPy's name for an unfrozen distribution, or "" if it is not that distribution."""
    original = vars(stats).get(generator.name)
    if not isinstance(original, stats.rv_continuous | stats.rv_discrete):
        return ""
    # priorly subclasses a few of them for accuracy.
    is_same_type = type(generator) is type(original) or (
        isinstance(generator, type(original)) and is_defined_in(generator, "priorly")
    )
    has_same_support = (generator.a, generator.b) == (original.a, original.b)
    return generator.name if is_same_type and has_same_support else ""


def get_scipy_name(value: Any) -> str:
    """Return SciPy's name for a classic frozen distribution, or "" if SciPy does not define it."""
    if not (is_classic(value) and is_defined_in(value, "scipy", "priorly")):
        return ""
    if isinstance(value, stats.distributions.rv_frozen):
        return get_generator_name(value.dist)
    names = (kind.__name__ for kind in type(value).__mro__)
    return next(name for name in names if name.endswith("_frozen")).removesuffix("_frozen")
