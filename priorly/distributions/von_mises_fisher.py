"""The von Mises-Fisher distribution and its posterior, at any width and concentration.

``spread`` is 1 minus the mean resultant length, which itself rounds to 1 for tight rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import integrate, optimize, special, stats

from priorly.arrays import Array
from priorly.distributions.bessel import tilt

# Angles of about 1e-9 radians. Identical rows would otherwise have an infinite concentration.
LARGEST_KAPPA = 1e18

_GRID_POINTS = 513
_MOST_ZOOMS = 8
_NEGLIGIBLE_LOG_DENSITY = 20

_Frozen: Any = type(stats.vonmises_fisher([1.0, 0.0]))


class VonMisesFisher(_Frozen):
    """SciPy's frozen ``vonmises_fisher``, for any width and any ``kappa`` from 0 up."""

    def __init__(self, mu: Any, kappa: float) -> None:
        if not 0 <= kappa < np.inf:
            raise ValueError(f"kappa must be finite and at least 0, not {kappa}.")
        # SciPy refuses a kappa of 0.
        super().__init__(_unit_vectors(mu, "mu"))
        self.kappa = float(kappa)

    def __repr__(self) -> str:
        return f"VonMisesFisher(dim={self.dim}, kappa={self.kappa:.4g})"

    def logpdf(self, x: Any) -> Any:
        if np.shape(x)[-1:] != (self.dim,):
            raise ValueError(f"x must have {self.dim} columns, but its shape is {np.shape(x)}.")
        # Half the squared chord is 1 - cos(angle), with its digits intact.
        gaps = np.square(_unit_vectors(x, "x") - self.mu).sum(axis=-1) / 2
        return self._log_peak() - self.kappa * gaps

    def rvs(self, size: Any = 1, random_state: Any = None) -> Array:
        rng = self.random_state if random_state is None else random_state
        if not isinstance(rng, np.random.RandomState):
            rng = np.random.default_rng(rng)
        kappas = np.full(() if size is None else size, self.kappa)
        return draw_directions(self.mu, kappas.ravel(), rng).reshape(*kappas.shape, self.dim)

    def entropy(self) -> float:
        return float(self.kappa * tilt(self.dim, self.kappa).mean_gap - self._log_peak())

    def _log_peak(self) -> float:
        return float(-log_area(self.dim) - tilt(self.dim, self.kappa).log_mean_weight)


def log_area(width: int) -> float:
    """Of the unit sphere in this many coordinates."""
    return float(math.log(2) + width / 2 * math.log(math.pi) - special.gammaln(width / 2))


def most_likely_kappa(width: int, spread: float) -> float:
    """The maximum-likelihood concentration, at most ``LARGEST_KAPPA``."""

    def excess(kappa: float) -> float:
        return float(tilt(width, kappa).mean_gap) - spread

    if spread >= 1 or excess(0) <= 0:
        return 0.0
    if excess(LARGEST_KAPPA) >= 0:
        return LARGEST_KAPPA
    # The mean gap is below width / kappa everywhere.
    return float(optimize.brentq(excess, 0, width / spread))


def draw_posterior(
    direction: Array,
    spread: float,
    count: float,
    size: int,
    rng: np.random.Generator,
    with_directions: bool,
) -> dict[str, Array]:
    """Independent draws of "kappa" and, if asked, "mean", given ``count`` unit rows.

    The prior on the mean is uniform. That on kappa is proportional to 1 / (width + kappa) up to
    ``LARGEST_KAPPA``: flat where rows are diffuse, and free of scale where they are tight.
    """
    width = len(direction)
    resultant = count * (1 - spread)

    # The prior is uniform in log(1 + kappa / width).
    def log_likelihood(positions: Array) -> Array:
        kappas = width * np.expm1(positions)
        of_sum, of_row = tilt(width, [resultant * kappas, kappas]).log_mean_weight
        return of_sum - count * (of_row + kappas * spread)

    positions = _quantiles(log_likelihood, math.log1p(LARGEST_KAPPA / width), rng.random(size))
    draws = {"kappa": np.minimum(width * np.expm1(positions), LARGEST_KAPPA)}
    if with_directions:
        draws["mean"] = draw_directions(direction, resultant * draws["kappa"], rng)
    return draws


def _quantiles(log_density: Callable[[Array], Array], end: float, levels: Array) -> Array:
    """Quantiles of a density on [0, end], from a grid that closes in on its mass."""
    start = 0.0
    for _ in range(_MOST_ZOOMS):
        grid = np.linspace(start, end, _GRID_POINTS)
        heights = log_density(grid)
        heights -= heights.max()
        (held,) = np.nonzero(heights > -_NEGLIGIBLE_LOG_DENSITY)
        if len(held) > _GRID_POINTS / 2:
            break
        start, end = grid.take([held[0] - 1, held[-1] + 1], mode="clip")
    mass = integrate.cumulative_trapezoid(np.exp(heights), initial=0)
    return np.interp(levels * mass[-1], mass, grid)


def draw_directions(mean: Array, kappas: Array, rng: Any) -> Array:
    """One direction for each concentration, around one mean or around its own."""
    gaps = _draw_gaps(mean.shape[-1], kappas, rng)
    rows = rng.standard_normal((len(kappas), mean.shape[-1]))
    # One pass leaves a trace of the mean in noise that lies almost along it.
    for _ in range(2):
        rows -= np.einsum("...i,...i", rows, mean)[:, None] * mean
    rows *= (np.sqrt(gaps * (2 - gaps)) / np.linalg.norm(rows, axis=1))[:, None]
    rows += (1 - gaps)[:, None] * mean
    return rows


def _draw_gaps(width: int, kappas: Array, rng: Any) -> Array:
    """Draws of 1 - cos(angle) by Wood's rejection sampler, which is usually written in cosines."""
    df = width - 1
    gaps = np.empty(len(kappas))
    pending = np.arange(len(kappas))
    while len(pending):
        kappa = kappas[pending]
        squeeze = df / (2 * kappa + np.hypot(2 * kappa, df))
        near, far = rng.standard_gamma(df / 2, (2, len(pending)))
        proposed = 2 * squeeze * near / (far + squeeze * near)
        touching = 2 * squeeze / (1 + squeeze)
        envelope = (1 + (1 - touching) * proposed / touching) / (2 - touching)
        log_acceptance = kappa * (touching - proposed) + df * np.log(envelope)
        gaps[pending] = proposed
        pending = pending[rng.standard_exponential(len(pending)) < -log_acceptance]
    return gaps


def _unit_vectors(vectors: Any, name: str) -> Array:
    values = np.asarray(vectors, dtype=float)
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    is_wrong = ~np.isclose(lengths, 1)
    if is_wrong.any():
        raise ValueError(f"{name} must have length 1, not {lengths[is_wrong][0]:g}: normalise it.")
    return values / lengths
