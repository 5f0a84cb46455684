"""The joint law of a Gaussian's mean and precision."""

from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed, brief, square
from priorly.distributions.elliptical import draw_residuals, normal_log_density
from priorly.distributions.labeled import align_matrix, attach_labels, is_matched_by_position
from priorly.distributions.wishart import Wishart, covariance_cholesky_of, precision_root_of
from priorly.inputs import read_generator, read_number, read_root, read_vector
from priorly.inputs.graphs import read_labeled


class GaussianWishart:
    """Λ ~ Wishart(nu, w), and μ | Λ ~ Normal(mean, (beta Λ)⁻¹).

    Parameters
    ----------
    mean : array of shape (D,)
        The center of μ. A Series names the columns, and a model aligns its data with them.
    beta : float
        How many rows the belief about μ is worth. Above 0.
    nu : float
        Degrees of freedom. Any real number above D − 1.
    w : array of shape (D, D)
        The positive definite scale: E[Λ] = nu × w.

    Examples
    --------
    >>> law = GaussianWishart([0, 0], beta=2, nu=3.5, w=np.eye(2))
    >>> means, precisions = law.rvs(size=5, random_state=1)
    >>> means.shape, precisions.shape, law.logpdf(means, precisions).shape
    ((5, 2), (5, 2, 2), (5,))
    """

    def __init__(self, mean: Any, beta: float, nu: float, w: Any) -> None:
        mean, labels = read_labeled(mean, "mean")
        w_labels = read_labeled(w, "w")[1]
        if labels is None or (w_labels and is_matched_by_position(labels, w_labels)):
            labels = labels if isinstance(labels, tuple) else w_labels
        w = w if labels is None else align_matrix(labels, w, "w")
        attach_labels(self, labels)
        self._mean = read_vector(mean, "mean")
        self._beta = read_number(beta, "beta", above=0)
        scatter_root = covariance_cholesky_of(read_root(w, "w", len(self._mean)))
        self.wishart = Wishart(read_number(nu, "nu", above=len(self._mean) - 1), scatter_root)

    @classmethod
    def from_factors(cls, mean: Array, beta: float, wishart: Wishart) -> Self:
        """Build from parts that are already checked, without inverting a matrix twice."""
        law = cls.__new__(cls)
        law._mean, law._beta, law.wishart = mean, float(beta), wishart
        return law

    @property
    def mean(self) -> Array:
        return self._mean.copy()

    @property
    def beta(self) -> float:
        return self._beta

    @property
    def nu(self) -> float:
        return float(self.wishart.nu)

    @property
    def w(self) -> Array:
        return self.wishart.scale

    def logpdf(self, mean: Any, precision: Any) -> Any:
        """The log density at ``mean`` (..., D) and ``precision`` (..., D, D)."""
        means = np.atleast_1d(np.asarray(mean, dtype=float))
        matrices = np.atleast_2d(np.asarray(precision, dtype=float))
        width = self.wishart.width
        if means.shape[-1] != width or matrices.shape[-2:] != (width, width):
            raise ValueError(
                f"mean and precision must have shapes (..., {width}) and (..., {width}, {width}), "
                f"not {means.shape} and {matrices.shape}."
            )
        try:
            roots = precision_root_of(np.linalg.cholesky(matrices))
        except np.linalg.LinAlgError:
            raise ValueError("precision must be positive definite.") from None
        return self.log_density(means, roots)[()]

    def pdf(self, mean: Any, precision: Any) -> Any:
        return np.exp(self.logpdf(mean, precision))

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: Seed = None
    ) -> tuple[Array, Array]:
        """Draw means of shape ``(*size, D)`` and precisions of shape ``(*size, D, D)``."""
        shape = () if size is None else tuple(np.atleast_1d(size))
        limits.require_drawable(int(np.prod(shape)), self.wishart.width**2)
        means, roots = self.draw_factors(read_generator(random_state), shape)
        return means, square(roots.mT)

    def log_density(self, means: Array, precision_roots: Array) -> Array:
        given = normal_log_density(means - self._mean, np.sqrt(self._beta) * precision_roots)
        return given + self.wishart.log_density(precision_roots)

    def draw_factors(self, rng: np.random.Generator, size: tuple[int, ...]) -> tuple[Array, Array]:
        roots = self.wishart.draw_roots(rng, size)
        return self._mean + draw_residuals(roots, size, rng) / np.sqrt(self._beta), roots

    def __repr__(self) -> str:
        mean, w = brief(self._mean), brief(self.w)
        return f"GaussianWishart(mean={mean}, beta={self.beta:g}, nu={self.nu:g}, w={w})"
