"""Upper tails of generalised χ² distributions, at a cost linear in the dimension.

Pearson's shifted gamma, fitted to three cumulants, is poor far out in the tail. So it is fitted
again to the exponentially tilted distribution whose mean lies near the point of interest, and the
tilt is then undone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, special

from priorly.arrays import Array, diagonal

_LOG_SMALLEST = float(np.log(np.finfo(float).tiny))
_MOST_TILTS = 4
# A fit's error changes sign about this many sds above the tilted mean.
_AIM = 1.0
# The share of the way to the nearest possible pole that one step may go.
_SAFE_STEP = 0.9


@dataclass(frozen=True)
class _GammaFit:
    """The upper tail as ``exp(log_mass)`` times that of ``shift + scale * Gamma(shape)``.

    It holds best a little above the mean under the weight exp(tilt × score). ``headroom`` is
    a lower bound on how much further the tilt can go.
    """

    tilt: Array
    headroom: Array
    log_mass: Array
    shift: Array
    scale: Array
    shape: Array

    def upper_quantile(self, alpha: float) -> Array:
        share = np.exp(np.clip(np.log(alpha) - self.log_mass, _LOG_SMALLEST, 0))
        return np.maximum(self.shift + self.scale * special.gammainccinv(self.shape, share), 0)

    def survival(self, score: float) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            tail = special.gammaincc(self.shape, np.maximum(score - self.shift, 0) / self.scale)
            return np.exp(np.minimum(self.log_mass + np.log(tail), 0))

    def step_toward(self, score: Array | float) -> Array | None:
        """The next tilt, or None if this fit already serves nearly all of the batch."""
        aim = self.shape + _AIM * np.sqrt(self.shape)
        wanted = 1 / self.scale - aim / np.maximum(score - self.shift, aim * self.scale)
        sds_away = np.abs(wanted - self.tilt) * np.sqrt(self.shape) / (1 / self.scale - self.tilt)
        # The larger the shape, the nearer to normal the law is, and the further a fit carries.
        if np.mean(sds_away**2 < self.shape / 50) > 0.95:
            return None
        return np.minimum(wanted, self.tilt + _SAFE_STEP * self.headroom)


@dataclass(frozen=True)
class QuadraticForm:
    """A batch of laws of xᵀ(B Bᵀ)⁻¹x, with B lower bidiagonal and x ~ N((δ, 0, ..., 0), I).

    The fields are squares: of B's diagonal (d, batch), of the entries beside it (d - 1, batch),
    and of δ (batch,).
    """

    diagonal: Array
    beside: Array
    shift: Array

    @classmethod
    def of_norm(cls, means: Array, roots: Array) -> Self:
        """The laws of |z|², for Gaussians with these means and roots of their covariances."""
        inverses = np.linalg.inv(roots)
        shifts = inverses @ means[..., None]
        # Reducing a bordered matrix takes the border to the first axis.
        corner = np.zeros((len(means), 1, 1))
        bordered = np.block([[corner, shifts.mT], [shifts, inverses @ inverses.mT]])
        reduced = np.array([linalg.hessenberg(matrix)[1:, 1:] for matrix in bordered])
        squares = np.linalg.cholesky(reduced) ** 2
        beside = diagonal(squares[:, 1:, :-1])
        return cls(diagonal(squares).T, beside.T, np.square(shifts).sum(axis=(1, 2)))

    def __getitem__(self, chosen: slice) -> Self:
        return type(self)(self.diagonal[:, chosen], self.beside[:, chosen], self.shift[chosen])

    def draw_gaussians(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The inverse of `of_norm`, turned at random: means, and roots of the covariances."""
        width, batch = self.diagonal.shape
        turns, signs = np.linalg.qr(rng.standard_normal((batch, width, width)))
        columns = (turns * np.sign(diagonal(signs))[:, None, :]).transpose(2, 1, 0).copy()
        # Multiply by B⁻¹ on the right, from the last column back.
        for place in reversed(range(width)):
            if place + 1 < width:
                columns[place] -= np.sqrt(self.beside[place]) * columns[place + 1]
            columns[place] /= np.sqrt(self.diagonal[place])
        return (np.sqrt(self.shift) * columns[0]).T, columns.transpose(2, 1, 0).copy()

    def upper_quantile(self, alpha: float) -> Array:
        return self._fit_near(lambda fit: fit.upper_quantile(alpha)).upper_quantile(alpha)

    def survival(self, score: float) -> Array:
        return self._fit_near(lambda _: score).survival(score)

    def _fit_near(self, target: Callable[[_GammaFit], Array | float]) -> _GammaFit:
        fit = self._untilted_fit
        for _ in range(_MOST_TILTS):
            if (tilt := fit.step_toward(target(fit))) is None:
                break
            fit = self._fit_at(tilt)
        return fit

    @cached_property
    def _untilted_fit(self) -> _GammaFit:
        return self._fit_at(np.zeros_like(self.shift))

    def _fit_at(self, tilt: Array) -> _GammaFit:
        log_ratio, traces, corners = self._resolvent(2 * tilt)
        log_generating = tilt * self.shift * corners[0] - log_ratio / 2
        # The k-th tilted cumulant, divided by 2^(k-1) (k-1)!.
        first, second, third = traces + np.array([[1], [2], [3]]) * self.shift * (
            corners[:3] + 2 * tilt * corners[1:]
        )
        scale = 2 * third / second
        shape = 2 * second / scale**2
        shift = first - shape * scale
        log_mass = log_generating - tilt * shift - shape * np.log1p(tilt * scale)
        headroom = 0.5 / np.cbrt(traces[2])
        return _GammaFit(tilt, headroom, log_mass, shift, scale / (1 + tilt * scale), shape)

    def _resolvent(self, s: Array) -> tuple[Array, Array, Array]:
        """With M = B Bᵀ - sI: log(det M / det B Bᵀ), tr M⁻ᵏ for k ≤ 3, and M⁻ᵏ[0, 0] for k ≤ 4.

        Eliminate M - tI from the last row up, keeping each pivot as a cubic in t. Then
        -Σ log(pivot) expands to Σ tᵏ tr M⁻ᵏ / k, and 1 / (the last pivot) to Σ tᵏ M⁻ᵏ⁻¹[0, 0].
        """
        log_ratio, traces = np.zeros_like(s), np.zeros((3, len(s)))
        # The share of the next diagonal entry that the rows below leave is kept - lost·(t, t², t³).
        kept, lost = np.ones_like(s), np.zeros_like(traces)
        for row in reversed(range(len(self.diagonal))):
            own, beside = self.diagonal[row], self.beside[row - 1] if row else 0.0
            remainder = own * kept - s
            pivot = remainder + beside
            weight = own / pivot
            # The cubic is pivot × (1 - u t - v t² - w t³), and its reciprocal's terms follow.
            u, v, w = weight * lost
            u += 1 / pivot
            reciprocal = np.array([u, v + u * u, w + u * (2 * v + u * u)])
            traces += [u, v + reciprocal[1], 2 * w + u * v + reciprocal[2]]
            log_ratio -= np.log(weight)
            kept, lost = remainder / pivot, beside / pivot * reciprocal
        return log_ratio, traces, np.array([np.ones_like(s), *reciprocal]) / pivot
