"""A Wishart law of a precision matrix, held and drawn as triangular factors.

A *precision root* is the lower-triangular M with precision = MᵀM. It is the inverse of the
covariance's Cholesky factor, so M(x − mean) is standard normal.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import (
    Array,
    diagonal,
    invert_lower,
    kept_digits,
    log_determinant,
    root_of_sum,
    square,
)
from priorly.distributions.marginals import Marginals, ScipyMarginals, SymmetricMarginals
from priorly.distributions.wishart_entries import inverse_chi, inverse_wishart_entry, wishart_entry


def precision_root_of(cholesky_of_precision: Array) -> Array:
    return invert_lower(covariance_cholesky_of(cholesky_of_precision))


def covariance_cholesky_of(cholesky_of_precision: Array) -> Array:
    return root_of_sum(invert_lower(cholesky_of_precision).mT)


@dataclass(frozen=True)
class Wishart:
    """``nu`` degrees of freedom, and the Cholesky factor of W⁻¹, to which scatter adds."""

    nu: Any
    scatter_root: Array

    @property
    def width(self) -> int:
        return int(self.scatter_root.shape[-1])

    @property
    def scale(self) -> Array:
        return square(invert_lower(self.scatter_root).mT)

    @property
    def column_df(self) -> Any:
        """The degrees of freedom left for one column's variance."""
        return self.nu - self.width + 1

    @property
    def bartlett_df(self) -> Array:
        """Of the χ² squares on the diagonal of ``precision_root @ scatter_root``."""
        return np.asarray(self.column_df)[..., None] + np.arange(self.width)

    def add(self, weight: Array, *scatter_roots: Array) -> Self:
        return type(self)(self.nu + weight, root_of_sum(*scatter_roots, self.scatter_root))

    def singular_column(self) -> int | None:
        """The first column in which the scatter adds nothing to the columns before it."""
        singular = self._are_singular()
        return int(np.argmax(singular)) if singular.any() else None

    def is_degenerate(self) -> Array:
        """Whether it has no finite integral. Leading axes are groups."""
        return (self.column_df <= 0) | self._are_singular().any(axis=-1)

    def log_normalizer(self) -> Array:
        return self._log_normalizer(self.nu, log_determinant(self.scatter_root))

    def log_normalizer_change(self, weights: Array, residuals: Array, shrinkage: Any = 1) -> Array:
        """For each row r of ``residuals``, on adding weight × shrinkage × r rᵀ to the scatter.

        NaN where a removal cancels most of the digits.
        """
        distances = ((residuals @ invert_lower(self.scatter_root).mT) ** 2).sum(axis=-1)
        before = log_determinant(self.scatter_root)
        after = before + np.log(kept_digits(1 + weights * shrinkage * distances, 1))
        return self._log_normalizer(self.nu + weights, after) - self.log_normalizer()

    def log_density(self, precision_roots: Array) -> Array:
        """The density of the precision matrices that have these roots."""
        trace = ((precision_roots @ self.scatter_root) ** 2).sum(axis=(-2, -1))
        power = (self.column_df - 2) * log_determinant(precision_roots)
        return (power - trace) / 2 - self.log_constant()

    def log_constant(self) -> Any:
        """The log normaliser, or 0 for an improper limit."""
        return self.log_normalizer() if self.column_df > 0 else 0.0

    def draw_roots(self, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
        bartlett = np.zeros((*size, self.width, self.width))
        rows, columns = np.tril_indices(self.width, -1)
        bartlett[..., rows, columns] = rng.standard_normal((*size, len(rows)))
        squares = rng.chisquare(self.bartlett_df, (*size, self.width))
        # With df near zero a draw can underflow, and a root must stay invertible.
        bartlett[..., *np.diag_indices(self.width)] = np.sqrt(np.maximum(squares, 1e-150))
        return bartlett @ invert_lower(self.scatter_root)

    def marginals(self, name: str) -> Marginals:
        """Of ``"precision"``, ``"covariance"`` or ``"sd"``."""
        if name == "precision":
            matrix, nu = self.scale, np.expand_dims(self.nu, -1)
            on = ScipyMarginals(stats.gamma, (nu / 2,), scale=2 * diagonal(matrix))
            return _symmetric(matrix, on, wishart_entry, nu)
        matrix, df = square(self.scatter_root), np.expand_dims(self.column_df, -1)
        if name == "sd":
            return ScipyMarginals(inverse_chi, (df,), scale=np.sqrt(diagonal(matrix)))
        on = ScipyMarginals(stats.invgamma, (df / 2,), scale=diagonal(matrix) / 2)
        return _symmetric(matrix, on, inverse_wishart_entry, df)

    def _are_singular(self) -> Array:
        return diagonal(self.scatter_root) <= 1e-12 * np.linalg.norm(self.scatter_root, axis=-1)

    def _log_normalizer(self, nu: Any, log_scatter_determinant: Array) -> Array:
        width = self.width
        log_gammas = special.gammaln((np.asarray(nu)[..., None] - np.arange(width)) / 2).sum(
            axis=-1
        )
        constant = width * (width - 1) / 4 * np.log(np.pi)
        return nu * (width * np.log(2) - log_scatter_determinant) / 2 + log_gammas + constant


def _symmetric(matrix: Array, on_diagonal: Marginals, entry_law: Any, df: Array) -> Marginals:
    rows, columns = np.tril_indices(width := matrix.shape[-1], -1)
    units = np.sqrt(diagonal(matrix))
    scale = units[..., rows] * units[..., columns]
    correlation = np.clip(matrix[..., rows, columns] / scale, -1, 1)
    below = ScipyMarginals(entry_law, (df, correlation), scale=scale)
    return SymmetricMarginals(width, on_diagonal, below)
