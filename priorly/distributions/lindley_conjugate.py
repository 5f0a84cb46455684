"""The conjugate law of a unit-Lindley mean μ: a beta, tilted by exp(−bλ) with λ = (1 − μ) / μ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array
from priorly.distributions.curves import curve_law
from priorly.distributions.quadrature import Grid
from priorly.distributions.wrapping import Wrapping
from priorly.inputs import read_number

# Under a smaller a, real mass lies beyond the reach of the quadrature.
_LEAST_TILTED_A = 0.1
_Frozen: Any = type(stats.uniform())


def log_density_of_logit(a: Any, b: Any, c: Any, logits: Array) -> Array:
    """Unnormalised, and concave."""
    return -a * logits - b * np.exp(-logits) - c * np.logaddexp(0, -logits)


@dataclass(frozen=True)
class TiltedBeta:
    """λ has a density ∝ λ^(a − 1) × exp(−bλ) × (1 + λ)^(−c). With a = 0 it is improper."""

    a: float
    b: float
    c: float

    @cached_property
    def grid(self) -> Grid:
        """Over logit μ. The closed form is Tricomi's U, which overflows after some rows."""
        return Grid.of(lambda logits: log_density_of_logit(self.a, self.b, self.c, logits), 1)

    @cached_property
    def log_normalizer(self) -> float:
        if self.b:
            return float(special.logsumexp(self.grid.log_masses))
        return float(special.betaln(self.c - self.a, self.a)) if self.a else 0.0

    def logpdf(self, mu: Array) -> Array:
        with np.errstate(all="ignore"):
            logs = special.xlog1py(self.a - 1, -mu) + special.xlogy(self.c - self.a - 1, mu)
            if self.b:
                logs = np.where(mu > 0, logs - self.b * (1 - mu) / mu, -np.inf)
        return logs - self.log_normalizer

    @cached_property
    def law(self) -> Any:
        """Of μ, frozen."""
        if not self.b:
            return stats.beta(self.c - self.a, self.a)
        rule = self.grid.first
        return curve_law(rule.steps[0], rule.log_masses[0], lambda t: special.expit(rule.at(t)[0]))

    def draw(self, rng: np.random.Generator, size: Any) -> Array:
        return np.clip(self.law.ppf(rng.random(size)), 1e-150, 1 - 2**-53)


class LindleyConjugate(_Frozen):
    """The conjugate prior of `unit_lindley`, as a frozen SciPy distribution of ``mu``.

    With λ = (1 − μ) / μ, the density of λ is ∝ λ^(a − 1) × exp(−bλ) × (1 + λ)^(−c). n rows add 2n
    to a, the sum of their odds y / (1 − y) to b, and n to c. With b = 0 it is
    ``stats.beta(c - a, a)``. The attribute ``abc`` holds the three numbers.

    Parameters
    ----------
    a : float
        Above 0, and at least 0.1 if b is above 0.
    b, c : float
        At least 0. If b is 0, c must be above a.

    Examples
    --------
    >>> print(LindleyConjugate(1, 0, 4).mean())
    0.75
    """

    def __init__(self, a: float, b: float, c: float) -> None:
        a, b, c = read_number(a, "a", above=0), read_number(b, "b"), read_number(c, "c")
        if min(b, c) < 0:
            raise ValueError(f"b and c must be at least 0, not {b:g} and {c:g}.")
        if not b and c <= a:
            raise ValueError(f"With b = 0, c must be above a = {a:g}, not {c:g}: it is improper.")
        if b and a < _LEAST_TILTED_A:
            raise ValueError(f"With b above 0, a must be at least {_LEAST_TILTED_A}, not {a:g}.")
        super().__init__(_OfMean(TiltedBeta(a, b, c), a=0, b=1, name="LindleyConjugate"))
        self.abc = a, b, c

    def __repr__(self) -> str:
        return "LindleyConjugate(a={:.6g}, b={:.6g}, c={:.6g})".format(*self.abc)


class _OfMean(Wrapping):
    def _logpdf(self, x: Any) -> Any:
        return self.law.logpdf(x)

    def _pdf(self, x: Any) -> Any:
        return np.exp(self._logpdf(x))

    def _cdf(self, x: Any) -> Any:
        return self.law.law.cdf(x)

    def _sf(self, x: Any) -> Any:
        return self.law.law.sf(x)

    def _ppf(self, q: Any) -> Any:
        return self.law.law.ppf(q)

    def _isf(self, q: Any) -> Any:
        return self.law.law.isf(q)

    def _stats(self) -> tuple[float, float, None, None]:
        mean, variance = self.law.law.stats()
        return mean, variance, None, None
