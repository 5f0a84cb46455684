"""The joint law of a regression's coefficients and its sd."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from priorly import limits
from priorly.arrays import Array, Seed, brief, invert_lower, log_determinant, square
from priorly.distributions.labeled import attach_labels
from priorly.inputs import Labels, read_generator, read_number, read_root, read_vector, unpack
from priorly.inputs.graphs import read_labeled


@dataclass(frozen=True)
class Quadratic:
    """The density ∝ sd^−(df + P + 1) × exp(−|rootᵀ (coef, −1)|² / 2 sd²).

    ``root`` is lower triangular, of size P + 1. Leading axes are groups.
    """

    df: Any
    root: Array

    @property
    def precision_root(self) -> Array:
        return self.root[..., :-1, :-1]

    @property
    def spread(self) -> Array:
        """``spread @ spread.T`` is the coefficients' covariance at an sd of 1."""
        return invert_lower(self.precision_root).mT

    @property
    def mean(self) -> Array:
        # As in invert_lower, this is plain back substitution.
        return np.linalg.solve(self.precision_root.mT, self.root[..., -1, :-1, None])[..., 0]

    @property
    def residual(self) -> Array:
        """The root of the sum of squares that the coefficients leave."""
        return self.root[..., -1, -1]

    def log_normalizer(self) -> Any:
        width = self.root.shape[-1] - 1
        of_coef = (width * np.log(2 * np.pi) - log_determinant(self.precision_root)) / 2
        return of_coef + log_sd_normalizer(self.df, self.residual)

    def log_terms(self, coef: Array, sd: Array) -> dict[str, Array]:
        """Of ``sd``, and of ``coef`` given that."""
        whitened = (coef - self.mean) @ self.precision_root / sd[..., None]
        squares = (whitened**2 + np.log(2 * np.pi)).sum(axis=-1)
        of_coef = (log_determinant(self.precision_root) - squares) / 2 - coef.shape[-1] * np.log(sd)
        of_sd = -(self.df + 1) * np.log(sd) - (self.residual / sd) ** 2 / 2
        return {"coef": of_coef, "sd": of_sd - log_sd_normalizer(self.df, self.residual)}

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> dict[str, Array]:
        # With df near zero a draw can underflow.
        sd = self.residual / np.sqrt(np.maximum(rng.chisquare(self.df, size), 1e-150))
        noise = rng.standard_normal((*size, self.root.shape[-1] - 1, 1))
        return {"coef": self.mean + sd[..., None] * (self.spread @ noise)[..., 0], "sd": sd}


def log_sd_normalizer(df: Any, residual: Any) -> Any:
    return special.gammaln(df / 2) - np.log(2) - df * np.log(residual / np.sqrt(2))


class NormalInverseGamma:
    """sd² ~ InverseGamma(shape, scale), and coef | sd ~ Normal(mean, sd² precision⁻¹).

    Parameters
    ----------
    mean : array of shape (P,)
        The centre of the coefficients, in the order of the design's columns. A Series names
        them, and the design's columns are then matched by name.
    precision : float, or array of shape (P,) or (P, P)
        What the belief is worth, as XᵀX of some rows would be. A number or a vector is a diagonal.
    shape, scale : float
        Of the inverse gamma. Both above 0.

    Examples
    --------
    >>> law = NormalInverseGamma([0, 0], precision=0.1, shape=2, scale=1)
    >>> coefs, sds = law.rvs(size=5, random_state=1)
    >>> coefs.shape, sds.shape, law.logpdf(coefs, sds).shape
    ((5, 2), (5,), (5,))
    """

    def __init__(self, mean: Any, precision: Any, shape: float, scale: float) -> None:
        self.columns = _names(mean)
        if self.columns and _names(precision) not in (None, self.columns):
            raise ValueError("precision has other labels than mean, or another order. Match them.")
        attach_labels(self, read_labeled(mean, "mean")[1])
        mean = read_vector(mean, "mean")
        limits.require_columns(len(mean), "mean")
        if np.ndim(precision) < 2:
            on = read_vector(precision, "precision")
            precision = np.diag(np.repeat(on, len(mean)) if len(on) == 1 else on)
        root = np.zeros((len(mean) + 1, len(mean) + 1))
        root[:-1, :-1] = read_root(precision, "precision", len(mean))
        root[-1] = *mean @ root[:-1, :-1], np.sqrt(2 * read_number(scale, "scale", above=0))
        self.quadratic = Quadratic(2 * read_number(shape, "shape", above=0), root)

    @classmethod
    def of(cls, quadratic: Quadratic, columns: Labels | None = None) -> Self:
        """From parts that are already checked. For priorly's own use."""
        law = cls.__new__(cls)
        law.quadratic, law.columns = quadratic, columns
        return law

    @property
    def mean(self) -> Array:
        return self.quadratic.mean

    @property
    def precision(self) -> Array:
        return square(self.quadratic.precision_root)

    @property
    def shape(self) -> float:
        return float(self.quadratic.df / 2)

    @property
    def scale(self) -> float:
        return float(self.quadratic.residual**2 / 2)

    def logpdf(self, coef: Any, sd: Any) -> Any:
        """The log density at ``coef`` (..., P) and ``sd`` (...): of the sd, not of its square."""
        coef, sd = np.atleast_1d(np.asarray(coef, dtype=float)), np.asarray(sd, dtype=float)
        if coef.shape[-1] != len(self.mean):
            raise ValueError(f"coef must have shape (..., {len(self.mean)}), not {coef.shape}.")
        terms = self.quadratic.log_terms(coef, np.where(sd <= 0, 1, sd))
        return np.where(sd <= 0, -np.inf, terms["coef"] + terms["sd"])[()]

    def pdf(self, coef: Any, sd: Any) -> Any:
        return np.exp(self.logpdf(coef, sd))

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: Seed = None
    ) -> tuple[Array, Array]:
        """Draw coefficients of shape ``(*size, P)`` and sds of shape ``size``."""
        shape = () if size is None else tuple(np.atleast_1d(size))
        limits.require_drawable(int(np.prod(shape)), len(self.mean))
        draws = self.quadratic.draw(read_generator(random_state), shape)
        return draws["coef"], draws["sd"]

    def __repr__(self) -> str:
        return (
            f"NormalInverseGamma(mean={brief(self.mean)}, precision={brief(self.precision)}, "
            f"shape={self.shape:g}, scale={self.scale:g})"
        )


def _names(values: Any) -> Labels | None:
    """A pandas index, unless it only counts."""
    index = unpack(values, "prior").index
    return None if index is None or list(index) == list(range(len(index))) else tuple(index)
