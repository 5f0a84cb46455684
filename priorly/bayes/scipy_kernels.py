"""Any continuous SciPy distribution as a PyMC variable. Importing this module imports PyMC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from priorly.bayes import frozen
from priorly.bayes.derived import get_derived
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.mcmc import graphs
from priorly.storage.codec import fingerprint

# Log densities in standard form, less their constants, which SciPy supplies.
KERNELS: dict[str, Callable[..., Any]] = {
    "arcsine": lambda z: -(pt.log(z) + pt.log1p(-z)) / 2,
    "beta": lambda z, a, b: (a - 1) * pt.log(z) + (b - 1) * pt.log1p(-z),
    "betaprime": lambda z, a, b: (a - 1) * pt.log(z) - (a + b) * pt.log1p(z),
    "cauchy": lambda z: -pt.log1p(z**2),
    "chi": lambda z, df: (df - 1) * pt.log(z) - z**2 / 2,
    "chi2": lambda z, df: (df / 2 - 1) * pt.log(z) - z / 2,
    "expon": lambda z: -z,
    "exponnorm": lambda z, k: pm.logcdf(pm.Normal.dist(), z - 1 / k) - z / k,
    "f": lambda z, m, n: (m / 2 - 1) * pt.log(z) - (m + n) / 2 * pt.log1p(m * z / n),
    "fisk": lambda z, c: (c - 1) * pt.log(z) - 2 * pt.log1p(z**c),
    "gamma": lambda z, a: (a - 1) * pt.log(z) - z,
    "gengamma": lambda z, a, c: (a * c - 1) * pt.log(z) - z**c,
    "gumbel_l": lambda z: z - pt.exp(z),
    "gumbel_r": lambda z: -z - pt.exp(-z),
    "invgamma": lambda z, a: -(a + 1) * pt.log(z) - 1 / z,
    "invgauss": lambda z, mu: -1.5 * pt.log(z) - (z - mu) ** 2 / (2 * z * mu**2),
    "invweibull": lambda z, c: -(c + 1) * pt.log(z) - z**-c,
    "jf_skew_t": lambda z, a, b: (
        (a - b) * pt.arcsinh(z / np.sqrt(a + b)) - (a + b + 1) / 2 * pt.log(a + b + z**2)
    ),
    "johnsonsb": lambda z, a, b: (
        -((a + b * pt.log(z / (1 - z))) ** 2) / 2 - pt.log(z) - pt.log1p(-z)
    ),
    "laplace": lambda z: -pt.abs(z),
    "laplace_asymmetric": lambda z, kappa: pt.switch(z < 0, z / kappa, -z * kappa),
    "logistic": lambda z: -z - 2 * pt.softplus(-z),
    "lognorm": lambda z, s: -pt.log(z) - pt.log(z) ** 2 / (2 * s**2),
    "loguniform": lambda z, a, b: -pt.log(z),
    "lomax": lambda z, c: -(c + 1) * pt.log1p(z),
    "moyal": lambda z: -(z + pt.exp(-z)) / 2,
    "norm": lambda z: -(z**2) / 2,
    "pareto": lambda z, b: -(b + 1) * pt.log(z),
    "powerlaw": lambda z, a: (a - 1) * pt.log(z),
    "rayleigh": lambda z: pt.log(z) - z**2 / 2,
    "rice": lambda z, b: pm.logp(pm.Rice.dist(b=b, sigma=1.0), z),
    "skewnorm": lambda z, a: pm.logcdf(pm.Normal.dist(), a * z) - z**2 / 2,
    "t": lambda z, df: -(df + 1) / 2 * pt.log1p(z**2 / df),
    "triang": lambda z, c: pt.log(pt.switch(z < c, z, 1 - z) / pt.switch(z < c, c, 1 - c)),
    "truncnorm": lambda z, a, b: -(z**2) / 2,
    "uniform": lambda z: 0 * z,
    "vonmises": lambda z, kappa: kappa * pt.cos(z),
    "weibull_min": lambda z, c: (c - 1) * pt.log(z) - z**c,
}
_SAME_KERNEL = {
    "erlang": "gamma",
    "halfcauchy": "cauchy",
    "halflogistic": "logistic",
    "halfnorm": "norm",
    "reciprocal": "loguniform",
}


class _ScipyLogDensity(Op):
    """Calls SciPy itself, which is exact for any distribution but slower than a kernel."""

    __props__ = ("identity", "is_slope")

    def __init__(self, distribution: Any, is_slope: bool = False) -> None:
        self.distribution, self.is_slope = distribution, is_slope
        # By value, so that a saved or copied model has the same graph as its original.
        self.identity = fingerprint(distribution, MODEL_FORMS)
        low, high = distribution.ppf(0.25), distribution.ppf(0.75)
        self._support, self._spread = distribution.support(), high - low

    def make_node(self, value: Any) -> Any:
        return Apply(self, [value], [value.type()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        (value,) = inputs
        with np.errstate(all="ignore"):
            if not self.is_slope:
                outputs[0][0] = np.asarray(self.distribution.logpdf(value))
                return
            # A rough slope costs NUTS some speed, and no accuracy.
            room = np.minimum(value - self._support[0], self._support[1] - value)
            step = 1e-5 * np.minimum(room, self._spread)
            below, above = self.distribution.logpdf([value - step, value + step])
            outputs[0][0] = np.asarray((above - below) / (2 * step))

    def pullback(self, inputs: Any, outputs: Any, gradients: Any) -> Any:
        return [gradients[0] * _ScipyLogDensity(self.distribution, is_slope=True)(inputs[0])]


def log_density(distribution: Any, value: Any) -> Any:
    """Inside the distribution's support."""
    given, *place = frozen.arguments_of(distribution)
    *shapes, loc, scale = (np.asarray(argument, dtype=float) for argument in (*given, *place))
    if (law := get_derived(distribution)) is not None:
        standardized = (value - loc) / scale
        return law.compute_log_density(pt, _log_density_anywhere, standardized) - np.log(scale)
    name = frozen.scipy_name(distribution)
    if (kernel := KERNELS.get(_SAME_KERNEL.get(name, name))) is None:
        return _ScipyLogDensity(distribution)(value)
    standard = distribution.dist(*shapes)
    # The median of a very vague prior can underflow or overflow.
    point = standard.median()
    point = np.where((np.abs(point) > 1e-100) & (np.abs(point) < 1e100), point, 0.5)
    point = np.where(np.isfinite(standard.logpdf(point)), point, standard.median())
    constant = standard.logpdf(point) - graphs.evaluate(kernel(pt.as_tensor(point), *shapes))
    return kernel((value - loc) / scale, *shapes) + (constant - np.log(scale))


def _log_density_anywhere(distribution: Any, value: Any) -> Any:
    low, high = (np.float64(end) for end in distribution.support())
    is_inside = (value > low) & (value < high)
    # A NaN in the branch that is not taken would still reach the gradient.
    safe = pt.switch(is_inside, value, np.float64(distribution.median()))
    return pt.switch(is_inside, log_density(distribution, safe), -np.inf)


def declare(distribution: Any, name: str, shape: tuple[int, ...], low: Any, high: Any) -> Any:
    """The distribution cut to (low, high), which lie within its support."""
    first, last = distribution.cdf(low), distribution.cdf(high)

    def logp(value: Any) -> Any:
        density = log_density(distribution, value) - np.log(last - first)
        return pt.switch((value >= low) & (value <= high), density, -np.inf)

    def random(rng: Any = None, size: Any = None) -> Any:
        return np.asarray(distribution.ppf(rng.uniform(first, last, size or None)))

    def support_point(variable: Any, size: Any) -> Any:
        return pt.as_tensor(np.broadcast_to(distribution.ppf((first + last) / 2), shape).copy())

    ends = [None if np.isinf(end).all() else np.asarray(end, dtype=float) for end in (low, high)]
    is_unbounded = all(end is None for end in ends)
    return pm.CustomDist(
        name,
        logp=logp,
        random=random,
        support_point=support_point,
        shape=shape,
        default_transform=None
        if is_unbounded
        else pm.distributions.transforms.Interval(bounds_fn=lambda *_: ends),
    )
