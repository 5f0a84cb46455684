"""The one place that looks inside frozen distributions.

Its functions take PreliZ distributions and SciPy's random variables as well as classic ones.
"""

import copyreg
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from priorly import alerts
from priorly.arrays import Array
from priorly.bayes.classic import to_classic
from priorly.bayes.derived import get_derived, wrap_von_mises
from priorly.bayes.distribution_types import (
    get_scipy_name,
    is_classic,
    is_preliz,
    is_random_variable,
)
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.sphere import on_circle
from priorly.distributions.von_mises_fisher import VonMisesFisher
from priorly.inputs import read_number, read_vector

GAMMAS = ("gamma", "erlang", "expon", "chi2")
_MULTIVARIATE_PARAMETERS = {
    "dirichlet": ("alpha",),
    "invwishart": ("df", "scale"),
    "multinomial": ("n", "p"),
    "multivariate_normal": ("mean", "cov"),
    "vonmises_fisher": ("mu", "kappa"),
    "wishart": ("df", "scale"),
}

# SciPy's frozen multinomial holds a closure, so a model with one as its kernel would not pickle.
copyreg.pickle(type(stats.multinomial(1, [1])), lambda law: (type(law), (law.n, law.p)))


@dataclass(frozen=True)
class Frozen:
    """A frozen distribution's SciPy name and parameters, and the argument that it came as."""

    name: str
    parameters: dict[str, Any]
    argument: str

    def number(self, parameter: str, above: float = -np.inf) -> float:
        return read_number(self.parameters[parameter], self.path(parameter), above=above)

    def path(self, parameter: str) -> str:
        return f"{self.argument}'s {parameter}"

    @property
    def is_shifted(self) -> bool:
        return bool(np.any(self.parameters.get("loc", 0) != 0))


def is_frozen(value: Any) -> bool:
    return is_classic(value) or is_random_variable(value) or is_preliz(value)


def read_frozen(value: Any, argument: str) -> Frozen | None:
    """None for anything that is not a frozen distribution."""
    if not is_frozen(value):
        return None
    value = wrap_von_mises(to_classic(value, argument))
    if is_multivariate(value):
        name = scipy_name(value)
        wanted = _MULTIVARIATE_PARAMETERS.get(name, ())
        return Frozen(
            name, {parameter: getattr(value, parameter) for parameter in wanted}, argument
        )
    _, given = _bind(with_plain_rate(value, argument))
    return Frozen(scipy_name(value), {"loc": 0, "scale": 1} | given, argument)


def with_plain_rate(value: Any, argument: str) -> Any:
    """``gamma(3, 5)`` as ``gamma(3, scale=1 / 5)``, with a warning. Anything else as it is."""
    value = to_classic(value, argument)
    if scipy_name(value) not in ("gamma", "erlang", "expon"):
        return value
    shapes, given = _bind(value)
    rate = given.get("loc", 0)
    if len(value.args) != len(shapes) + 1 or "scale" in given or np.ndim(rate) or not rate > 0:
        return value
    name, lead = value.dist.name, "".join(f"{given[shape]}, " for shape in shapes)
    alerts.warn(
        f"{argument} {name}({lead}{rate}): SciPy takes {rate} for a shift, and priorly takes it "
        f"for the rate. Write {name}({lead}scale=1 / {rate}) for a rate, or loc={rate} for a shift."
    )
    return value.dist(*value.args[:-1], scale=1 / rate)


def is_multivariate(value: Any) -> bool:
    return is_frozen(value) and not isinstance(to_classic(value), stats.distributions.rv_frozen)


def shape_of(value: Any) -> tuple[int, ...]:
    """Of one draw."""
    value = to_classic(value)
    if not is_multivariate(value):
        return np.broadcast_shapes(*map(np.shape, _bind(value)[1].values()))
    if scipy_name(value) in ("wishart", "invwishart"):
        return value.dim, value.dim
    return np.shape(value.alpha) if hasattr(value, "alpha") else (getattr(value, "dim", 0),)


def arguments_of(univariate: Any) -> tuple[tuple[Any, ...], Any, Any]:
    """Shapes, loc and scale, as SciPy itself reads them."""
    shapes, given = _bind(univariate)
    return tuple(given[shape] for shape in shapes), given.get("loc", 0.0), given.get("scale", 1.0)


def given_arguments(univariate: Any) -> dict[str, Any]:
    """By name, however they were passed."""
    return _bind(univariate)[1]


def scipy_name(value: Any) -> str:
    """By its type. It is "" for anything but a distribution that SciPy defines."""
    return get_scipy_name(to_classic(value))


def _bind(univariate: Any) -> tuple[list[str], dict[str, Any]]:
    univariate = to_classic(univariate)
    shapes = (univariate.dist.shapes or "").replace(",", " ").split()
    positional = dict(zip([*shapes, "loc", "scale"], univariate.args, strict=False))
    return shapes, positional | univariate.kwds


def describe(value: Any) -> str:
    """What the user passed, for a message."""
    if isinstance(value, stats.rv_continuous | stats.rv_discrete):
        return f"scipy.stats.{value.name} with no parameters (call it to freeze it)"
    if (law := get_derived(value)) is not None:
        return law.describe(describe)
    if isinstance(value, stats.distributions.rv_frozen):
        given = [*map(str, value.args), *(f"{key}={item}" for key, item in value.kwds.items())]
        return f"{value.dist.name}({', '.join(given)})"
    if is_classic(value):
        return f"a {scipy_name(value) or type(value).__name__} distribution"
    return (str(value) if is_random_variable(value) else repr(value))[:80]


def as_trials(frozen: Frozen | None) -> tuple[int, Array] | None:
    """Trials and category probabilities, with success first."""
    if frozen is None or frozen.is_shifted:
        return None
    if frozen.name == "multinomial":
        p = read_vector(frozen.parameters["p"], frozen.path("p"))
    elif frozen.name in ("bernoulli", "binom"):
        p = np.array([frozen.number("p"), 1 - frozen.number("p")])
    else:
        return None
    trials = frozen.number("n", above=0) if "n" in frozen.parameters else 1.0
    # SciPy leaves the last probability a rounding error below zero when the rest sum to one.
    if p.min() < -1e-12 or not trials.is_integer():
        raise ValueError(f"{frozen.argument} needs whole trials, and probabilities from 0 to 1.")
    return int(trials), np.maximum(p, 0)


def as_poisson(frozen: Frozen | None) -> float | None:
    if frozen is None or frozen.name != "poisson" or frozen.is_shifted:
        return None
    if (mean := frozen.number("mu")) < 0:
        raise ValueError(f"{frozen.path('mu')} cannot be negative, but it is {mean:g}.")
    return mean


def as_normal(frozen: Frozen | None) -> tuple[Array, Array] | None:
    """Mean and covariance. ``norm`` with vector arguments is independent columns."""
    if frozen is None or frozen.name not in ("norm", "multivariate_normal"):
        return None
    if frozen.name == "multivariate_normal":
        return read_vector(frozen.parameters["mean"], frozen.path("mean")), frozen.parameters["cov"]
    mean, sd = (read_vector(frozen.parameters[key], frozen.path(key)) for key in ("loc", "scale"))
    mean, sd = np.broadcast_arrays(mean, sd)
    if sd.min() <= 0:
        raise ValueError(f"{frozen.path('scale')} is a standard deviation: it must be above 0.")
    return mean.copy(), np.diag(sd**2)


def as_dirichlet(frozen: Frozen | None) -> Array | None:
    """Alpha, with success first for a beta."""
    if frozen is None:
        return None
    if frozen.name == "dirichlet":
        return read_vector(frozen.parameters["alpha"], frozen.path("alpha"))
    if frozen.name not in ("beta", "uniform", "arcsine", "powerlaw"):
        return None
    if frozen.is_shifted or frozen.number("scale", above=0) != 1:
        return None
    default = 0.5 if frozen.name == "arcsine" else 1.0
    return np.array(
        [frozen.number(k, above=0) if k in frozen.parameters else default for k in "ab"]
    )


def as_gamma(frozen: Frozen | None) -> tuple[float, float] | None:
    """Shape and rate."""
    if frozen is None or frozen.is_shifted or frozen.name not in GAMMAS:
        return None
    rate = 1 / frozen.number("scale", above=0)
    if frozen.name == "chi2":
        return frozen.number("df", above=0) / 2, rate / 2
    return (1.0 if frozen.name == "expon" else frozen.number("a", above=0)), rate


def as_inverse_gamma(frozen: Frozen | None) -> tuple[float, float] | None:
    """The shape and the rate of its reciprocal."""
    if frozen is None or frozen.is_shifted or frozen.name != "invgamma":
        return None
    return frozen.number("a", above=0), frozen.number("scale", above=0)


def as_gaussian_wishart(value: Any) -> GaussianWishart | None:
    """SciPy's normal-inverse-gamma, which is one on the variance of a single column."""
    if get_scipy_name(value) != "normal_inverse_gamma":
        return None
    mean, beta, shape, scale = (read_number(x, "Each argument of prior") for x in value._shapes)
    return GaussianWishart(
        mean, beta, 2 * shape, 1 / (2 * read_number(scale, "prior's b", above=0))
    )


def as_von_mises_fisher(frozen: Frozen | None) -> VonMisesFisher | None:
    """A von Mises law is one on the circle."""
    if frozen is None or frozen.name not in ("vonmises", "vonmises_fisher"):
        return None
    if frozen.name == "vonmises_fisher":
        return VonMisesFisher(frozen.parameters["mu"], frozen.number("kappa"))
    if frozen.number("scale") != 1:
        raise ValueError(f"{frozen.path('scale')} must be 1: angles are in radians.")
    return VonMisesFisher(on_circle(frozen.number("loc")), frozen.number("kappa"))
