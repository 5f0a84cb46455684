"""Find the peaks of the posterior. Residuals and their slopes are linear filters of the rows."""

from dataclasses import dataclass

import numpy as np

from priorly.arrays import Array
from priorly.bayes.arma.recursion import PRIOR_SD, Recursion, coefficients
from priorly.distributions.unit_lindley import log_kernel

_MOST_STEPS, _MOST_HALVINGS = 200, 40
_LEAST_GAIN = 1e-6
_EDGE = 0.9999
_CANCELLING_STARTS = (0.0, 0.8, -0.8)
_UNIFORM_PRECISION = 3.0
# A search that comes within this squared distance of a known peak, in its sds, would end there.
_SAME_PEAK = 0.25


@dataclass(frozen=True)
class Place:
    """A point, with the log posterior there, its gradient, and Gauss and Newton's curvature."""

    point: Array
    height: float
    gradient: Array
    curvature: Array


class Surface:
    def __init__(self, recursion: Recursion) -> None:
        self.recursion, self._lagged = recursion, recursion.lagged(slice(0, len(recursion)))
        self._prior = np.where(recursion.is_partial, 0, PRIOR_SD**-2)
        # The uniform's own spread keeps the curvature invertible where the rows say nothing.
        self._least_curvature = np.diag(self._prior + _UNIFORM_PRECISION * recursion.is_partial)

    def peaks(self) -> list[Place]:
        """The highest first. AR and MA terms that nearly cancel can make several."""
        recursion, found = self.recursion, list[Place]()
        for partial in _CANCELLING_STARTS if recursion.p and recursion.q else (0.0,):
            start = np.zeros(recursion.size)
            if partial:
                start[[-recursion.p - recursion.q, -recursion.q]] = partial
            if (peak := self._climb(start, found)) is not None:
                found.append(peak)
        return sorted(found, key=lambda place: -place.height)

    def at(self, point: Array) -> Place:
        from scipy.signal import lfilter

        p, q, width = self.recursion.p, self.recursion.q, self._lagged.shape[2]
        (ar, by_ar), (ma, by_ma) = map(_with_slopes, (point[width : width + p], point[width + p :]))
        inverted, odds = np.append(1, -ma), self.recursion.odds
        errors = self._lagged[..., 0] - self._lagged[..., 1:] @ point[1:width]
        residuals = lfilter([1.0], inverted, errors[:, 0] - errors[:, 1:] @ ar - point[0])
        # Of logit μ, before the MA filter.
        slopes = np.zeros((len(point), len(odds)))
        slopes[0] = 1
        slopes[1:width] = np.einsum("tlc,l->ct", self._lagged[..., 1:], np.append(1, -ar))
        slopes[width : width + p] = by_ar @ errors[:, 1:].T
        for lag in range(1, q + 1):
            slopes[width + p :, lag:] -= by_ma[:, lag - 1, None] * residuals[:-lag]
        slopes = lfilter([1.0], inverted, slopes)
        with np.errstate(all="ignore"):
            scaled = np.exp(residuals)
            mu = odds / (odds + scaled)
            return Place(
                point,
                log_kernel(residuals, odds).sum() - self._prior @ point**2 / 2,
                slopes @ (scaled - 1 - mu) - self._prior * point,
                slopes * (scaled + mu * (1 - mu)) @ slopes.T + self._least_curvature,
            )

    def _climb(self, start: Array, known: list[Place]) -> Place | None:
        """None if it leads to a ``known`` peak, or nowhere."""
        here, edges = self.at(start), np.where(self.recursion.is_partial, _EDGE, np.inf)
        if known and not np.isfinite(here.curvature).all():
            return None
        for _ in range(_MOST_STEPS):
            gaps = ((here.point - peak.point, peak.curvature) for peak in known)
            if any(gap @ curvature @ gap < _SAME_PEAK for gap, curvature in gaps):
                return None
            is_free = here.point * np.sign(here.gradient) < edges
            # One far row can outweigh the rest by more digits than a float has.
            damped = here.curvature + np.diag(1e-12 * np.diag(here.curvature))
            step = np.zeros(len(start))
            step[is_free] = np.linalg.solve(damped[is_free][:, is_free], here.gradient[is_free])
            if step @ here.gradient < _LEAST_GAIN:
                break
            for halving in range(_MOST_HALVINGS):
                there = self.at(np.clip(here.point + step / 2**halving, -edges, edges))
                if there.height > here.height:
                    break
            else:
                break
            here = there
        return here


def _with_slopes(partials: Array) -> tuple[Array, Array]:
    """The coefficients are linear in each partial, so a unit step in it gives their slopes."""
    if len(partials) < 2:
        return partials, np.eye(len(partials))
    found = coefficients(partials + np.eye(len(partials) + 1, len(partials), -1))
    return found[0], found[1:] - found[0]
