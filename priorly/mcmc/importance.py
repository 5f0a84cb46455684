"""Importance sampling from a mixture of t distributions, which grows where it falls short."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from priorly.arrays import Array, invert_lower, log_determinant
from priorly.mcmc.integration import Integral, LogDensity

LEAST_EFFECTIVE_SIZE = 2000
_FIRST_DRAWS, _LATER_DRAWS, _MOST_ROUNDS = 4000, 2000, 25
_DF = 8
_HEAVIEST_SHARE = 0.005
_LEAST_SHARE = 0.1


class _Component:
    """``count`` draws from a t. The precision is factored in its own units, however unequal."""

    def __init__(self, centre: Array, precision: Array, count: int) -> None:
        self.centre, self.count = centre, count
        self.root = np.linalg.cholesky(precision + np.diag(1e-12 * np.diag(precision)))

    def draw(self, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((self.count, len(self.centre)))
        noise /= np.sqrt(rng.chisquare(_DF, (self.count, 1)) / _DF)
        return self.centre + noise @ invert_lower(self.root)

    def log_intensity(self, points: Array) -> Array:
        """The density, times ``count``."""
        half, whitened = len(self.centre) / 2, (points - self.centre) @ self.root
        constant = special.gammaln(_DF / 2 + half) - special.gammaln(_DF / 2)
        constant += np.log(self.count) + log_determinant(self.root) / 2 - half * np.log(_DF * np.pi)
        return constant - (_DF / 2 + half) * np.log1p(
            np.einsum("ij,ij->i", whitened, whitened) / _DF
        )


def by_growing_mixture(
    log_density: LogDensity,
    peaks: Sequence[Array],
    curvature: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Integral | None:
    """Start from a t at each of ``peaks``. None if the weights stay too uneven to trust.

    Each further round adds a t at the heaviest point, and one that spans all the weighted points.
    Every point is weighed against the whole mixture.
    """
    new = [_Component(peak, curvature(peak), 1) for peak in peaks]
    masses = log_density(np.array(peaks)) - [log_determinant(one.root) / 2 for one in new]
    for one, share in zip(new, np.maximum(special.softmax(masses), _LEAST_SHARE), strict=True):
        one.count = int(_FIRST_DRAWS * share)
    used: list[_Component] = []
    points, heights, intensity = np.empty((0, len(peaks[0]))), np.empty(0), np.empty(0)
    for _ in range(_MOST_ROUNDS):
        drawn, used = np.vstack([one.draw(rng) for one in new]), used + new
        intensity = np.append(
            np.logaddexp(intensity, _log_intensity(new, points)), _log_intensity(used, drawn)
        )
        points, heights = np.vstack([points, drawn]), np.append(heights, log_density(drawn))
        if not np.isfinite(total := special.logsumexp(heights - intensity)):
            return None
        weights = np.exp(heights - intensity - total)
        held, squares = weights > 0, weights @ weights
        if squares * LEAST_EFFECTIVE_SIZE <= 1 and weights.max() <= _HEAVIEST_SHARE:
            error = np.sqrt(max(0, squares - 1 / len(weights)))
            return Integral(total, error, points[held], weights[held])
        heaviest, centre = points[weights.argmax()], weights @ points
        local = curvature(heaviest)
        # The local spread stands in for what too few effective points cannot show.
        spread = (points - centre).T * weights @ (points - centre) + squares * np.linalg.pinv(local)
        new = [
            _Component(heaviest, local, _LATER_DRAWS),
            _Component(centre, np.linalg.inv(spread), _LATER_DRAWS),
        ]
    return None


def _log_intensity(components: list[_Component], points: Array) -> Array:
    return np.logaddexp.reduce([one.log_intensity(points) for one in components])
