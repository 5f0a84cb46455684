"""The exact laws of single entries of Wishart and inverse-Wishart matrices."""

from typing import Any

import numpy as np
from scipy import special, stats
from scipy.optimize.elementwise import find_root

from priorly.arrays import Array, row_blocks

_NODES = 128
_NEGLECTED_MASS = 1e-15
# A correlation within 5e-9 of ±1 is treated as that far from it, so the nodes resolve the noise.
_LEAST_NOISE = 1e-4


class _OffDiagonal(stats.rv_continuous):
    """A location-scale mixture over V ~ χ²(df), for a scale matrix with correlation ``rho``.

    Given V, the entry is ``rho * V**power`` plus symmetric noise.
    """

    power: int

    def _noise_scale(self, chi_square: Array, df: Array) -> Array:
        raise NotImplementedError

    def _noise(self, df: Array) -> tuple[Any, tuple[Array, ...]]:
        """The noise's distribution and its shape arguments."""
        raise NotImplementedError

    def _argcheck(self, df: Array, rho: Array) -> Array:
        return (df > 0) & (np.abs(rho) <= 1)

    def _cdf(self, x: Array, df: Array, rho: Array) -> Array:
        return self._integrate(x, df, rho, density=False)

    def _sf(self, x: Array, df: Array, rho: Array) -> Array:
        return self._cdf(-x, df, -rho)

    def _pdf(self, x: Array, df: Array, rho: Array) -> Array:
        return self._integrate(x, df, rho, density=True)

    def _ppf(self, q: Array, df: Array, rho: Array) -> Array:
        # Solve in the lower tail, where the cdf keeps its digits.
        sign, tail = np.where(q > 0.5, -1.0, 1.0), np.minimum(q, 1 - q)
        # No entry is larger than both of its diagonal entries, which brackets the root.
        inverse = special.gammainccinv if self.power > 0 else special.gammaincinv
        unit = df ** float(self.power)
        bound = np.arcsinh(np.maximum(2 * inverse(df / 2, tail / 4), 1e-300) ** self.power / unit)

        def excess(stretched: Array, unit: Array, df: Array, rho: Array, tail: Array) -> Array:
            below = self._cdf(unit * np.sinh(stretched), df, rho)
            return special.ndtri(np.clip(below, 1e-300, 1 - 1e-16)) - special.ndtri(tail)

        arguments = (unit, df, sign * rho, tail)
        found = find_root(excess, (-bound, bound), args=arguments, tolerances={"fatol": 1e-9})
        return sign * unit * np.sinh(found.x)

    def _rvs(self, df: Array, rho: Array, size: Any = None, random_state: Any = None) -> Array:
        chi_square = random_state.chisquare(df, size)
        noise, shapes = self._noise(df)
        spread = np.sqrt(1 - rho**2) * self._noise_scale(chi_square, df)
        draws = noise.rvs(*shapes, size=size, random_state=random_state)
        return rho * chi_square**self.power + spread * draws

    def _integrate(self, x: Array, df: Array, rho: Array, density: bool) -> Array:
        arguments = np.broadcast_arrays(x, df, rho)
        flat = [np.asarray(argument, dtype=float).reshape(-1, 1) for argument in arguments]
        result = np.empty(arguments[0].size)
        for block in row_blocks(len(result), _NODES):
            x, df, rho = (column[block] for column in flat)
            free_share = np.maximum(np.sqrt(1 - rho**2), _LEAST_NOISE)
            chi_square, weights = self._nodes(x, df, rho, free_share)
            spread = free_share * self._noise_scale(chi_square, df)
            standard = (x - rho * chi_square**self.power) / spread
            noise, shapes = self._noise(df)
            given = (
                noise._pdf(standard, *shapes) / spread if density else noise._cdf(standard, *shapes)
            )
            result[block] = (weights * given).sum(axis=1)
        return result.reshape(arguments[0].shape)

    def _nodes(self, x: Array, df: Array, rho: Array, free_share: Array) -> tuple[Array, Array]:
        """Quadrature in log V, dense where the noise-free entry crosses x: the integrand steps."""
        low = np.log(np.maximum(2 * special.gammaincinv(df / 2, _NEGLECTED_MASS) / df, 1e-200))
        high = np.log(2 * special.gammainccinv(df / 2, _NEGLECTED_MASS) / df)
        crosses = x * rho > 0
        ratio = np.where(crosses, x, 1) / np.where(crosses, rho, 1)
        centre = np.clip(np.where(crosses, self.power * np.log(ratio) - np.log(df), 0), low, high)
        width = np.minimum(1, np.sqrt(2 / df)) * free_share
        first, last = np.arcsinh((low - centre) / width), np.arcsinh((high - centre) / width)
        grid = first + (last - first) * (np.arange(_NODES) + 0.5) / _NODES
        log_ratio = centre + width * np.sinh(grid)
        weights = np.exp(df / 2 * (log_ratio - np.expm1(log_ratio))) * np.cosh(grid)
        return df * np.exp(log_ratio), weights / weights.sum(axis=1, keepdims=True)


class _WishartEntry(_OffDiagonal):
    power = 1

    def _noise_scale(self, chi_square: Array, df: Array) -> Array:
        return np.sqrt(chi_square)

    def _noise(self, df: Array) -> tuple[Any, tuple[Array, ...]]:
        return stats.norm, ()

    def _stats(self, df: Array, rho: Array) -> tuple[Any, ...]:
        return df * rho, df * (1 + rho**2), None, None


class _InverseWishartEntry(_OffDiagonal):
    """``df`` is that of the diagonal entries: the matrix's less its width, plus one."""

    power = -1

    def _noise_scale(self, chi_square: Array, df: Array) -> Array:
        return 1 / (chi_square * np.sqrt(df + 1))

    def _noise(self, df: Array) -> tuple[Any, tuple[Array, ...]]:
        return stats.t, (df + 1,)

    def _stats(self, df: Array, rho: Array) -> tuple[Any, ...]:
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = rho / (df - 2)
            variance = (df * rho**2 + df - 2) / ((df - 1) * (df - 2) ** 2 * (df - 4))
        return np.where(df > 2, mean, np.nan), np.where(df > 4, variance, np.inf), None, None


class _InverseChi(stats.rv_continuous):
    """1 / sqrt(χ²(df)). SciPy's ``gengamma`` gives finite nonsense for moments that diverge."""

    def _logpdf(self, x: Array, df: Array) -> Array:
        return stats.chi.logpdf(1 / x, df) - 2 * np.log(x)

    def _pdf(self, x: Array, df: Array) -> Array:
        return np.exp(self._logpdf(x, df))

    def _cdf(self, x: Array, df: Array) -> Array:
        return special.gammaincc(df / 2, 0.5 / x**2)

    def _sf(self, x: Array, df: Array) -> Array:
        return special.gammainc(df / 2, 0.5 / x**2)

    def _ppf(self, q: Array, df: Array) -> Array:
        return 1 / np.sqrt(2 * special.gammainccinv(df / 2, q))

    def _stats(self, df: Array) -> tuple[Any, ...]:
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = special.poch(df / 2, -0.5) / np.sqrt(2)
            # The difference cancels for large df, where two terms of its series are exact.
            variance = np.where(df < 1e5, 1 / (df - 2) - mean**2, (0.5 + 1.875 / df) / df**2)
        return np.where(df > 1, mean, np.inf), np.where(df > 2, variance, np.inf), None, None

    def _get_support(self, df: Array) -> tuple[float, float]:
        return 0.0, np.inf

    _support_mask = stats.rv_continuous._open_support_mask


wishart_entry = _WishartEntry(name="wishart_entry")
inverse_wishart_entry = _InverseWishartEntry(name="inverse_wishart_entry")
inverse_chi = _InverseChi(name="inverse_chi")
