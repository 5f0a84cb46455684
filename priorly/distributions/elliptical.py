"""Multivariate normal and t distributions given by triangular factors.

SciPy's own decompose the full matrix, and take diag(1e6, 1e-6) for singular.
"""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, brief, invert_lower, log_determinant, square
from priorly.distributions.freezing import freeze
from priorly.distributions.one_number import OneColumn

_FrozenNormal: Any = type(stats.multivariate_normal())
_FrozenT: Any = type(stats.multivariate_t())


def whiten(precision_roots: Array, residuals: Array) -> Array:
    return (precision_roots @ residuals[..., None])[..., 0]


def normal_log_density(residuals: Array, precision_roots: Array) -> Array:
    distances = (whiten(precision_roots, residuals) ** 2).sum(axis=-1)
    constant = residuals.shape[-1] * np.log(2 * np.pi)
    return (log_determinant(precision_roots) - distances - constant) / 2


def draw_residuals(
    precision_roots: Array, size: tuple[int, ...], rng: np.random.Generator
) -> Array:
    noise = rng.standard_normal((*size, precision_roots.shape[-1]))
    return whiten(invert_lower(precision_roots), noise)


class MultivariateNormal(_FrozenNormal):
    """SciPy's frozen ``multivariate_normal``, with ``cov`` given by its Cholesky factor."""

    def __init__(self, mean: Array, cholesky: Array) -> None:
        super().__init__(mean.copy(), stats.Covariance.from_cholesky(cholesky.copy()))

    def __repr__(self) -> str:
        return f"<multivariate normal with mean {brief(self.mean)} and cov {brief(self.cov)}>"

    def rvs(self, size: Any = 1, random_state: Any = None) -> Any:
        return np.squeeze(super().rvs(size, random_state))[()]

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The bounds of each column."""
        return stats.norm.interval(confidence, self.mean, np.sqrt(np.diag(self.cov)))

    def build_univariate(self) -> OneColumn:
        """Return the same distribution as a univariate one. Requires ``dim == 1``."""
        frozen = freeze(stats.norm, loc=self.mean.item(), scale=self.cov.item() ** 0.5)
        return OneColumn(frozen, cov=self.cov)


class MultivariateT(_FrozenT):
    """SciPy's frozen ``multivariate_t``, with ``shape`` given by its Cholesky factor."""

    def __init__(self, loc: Array, cholesky: Array, df: float) -> None:
        super().__init__(loc.copy(), square(cholesky), float(df), allow_singular=True)
        self._cholesky = cholesky

    def __repr__(self) -> str:
        parts = f"loc {brief(self.loc)}, shape {brief(self.shape)} and df {self.df:g}"
        return f"<multivariate t with {parts}>"

    @property
    def mean(self) -> Array:
        return self.loc if self.df > 1 else np.full(self.dim, np.nan)

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The bounds of each column."""
        return stats.t.interval(confidence, self.df, self.loc, np.sqrt(np.diag(self.shape)))

    def build_univariate(self) -> OneColumn:
        """Return the same distribution as a univariate one. Requires ``dim == 1``."""
        frozen = freeze(stats.t, self.df, loc=self.loc.item(), scale=abs(self._cholesky.item()))
        return OneColumn(frozen, loc=self.loc, shape=self.shape, df=self.df)

    def logpdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        if self.dim == 1 and points.ndim < 2:
            points = points[..., None]
        distances = (whiten(invert_lower(self._cholesky), points - self.loc) ** 2).sum(axis=-1)
        half = self.dim / 2
        constant = special.gammaln(half) - special.betaln(self.df / 2, half)
        constant -= half * np.log(self.df * np.pi) + log_determinant(self._cholesky) / 2
        return np.squeeze(constant - (self.df / 2 + half) * np.log1p(distances / self.df))[()]

    def cdf(self, x: Any, *, lower_limit: Any = None, **options: Any) -> Any:
        units = np.linalg.norm(self._cholesky, axis=1)
        correlation = square(self._cholesky / units[:, None])
        standard = stats.multivariate_t(shape=correlation, df=self.df, allow_singular=True)
        lower = None if lower_limit is None else (lower_limit - self.loc) / units
        return standard.cdf((x - self.loc) / units, lower_limit=lower, **options)

    def rvs(self, size: Any = 1, random_state: Any = None) -> Any:
        rng = self.random_state if random_state is None else random_state
        standard = np.reshape(self._standard().rvs(size, rng), (*np.atleast_1d(size), self.dim))
        return np.squeeze(self.loc + standard @ self._cholesky.T)[()]

    def entropy(self) -> float:
        return float(self._standard().entropy() + log_determinant(self._cholesky) / 2)

    def _standard(self) -> Any:
        return stats.multivariate_t(shape=np.eye(self.dim), df=self.df)
