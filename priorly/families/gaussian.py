"""The Gaussian likelihood that three families share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from priorly import limits
from priorly.arrays import Array, invert_lower, log_determinant, semidefinite_root, square
from priorly.families.base import Likelihood, Symbols
from priorly.families.moments import Moments
from priorly.families.rows import GroupedRows, Rows
from priorly.results import Draws

MATRIX = ("feature", "feature_bis")


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """y ~ Normal(mean, precision⁻¹), of which the kernel may fix one.

    It computes with ``precision_root``: see ``priorly.distributions.wishart``.
    """

    columns: int
    mean: Array | None = None
    precision_root: Array | None = None
    row_dims: ClassVar[tuple[str, ...]] = ("feature",)
    is_discrete: ClassVar[bool] = False
    moments: ClassVar[type[Moments]] = Moments

    @property
    def primary(self) -> list[str]:
        return [name for name in self.dims if name in ("mean", "precision")]

    @property
    def width(self) -> int:
        return self.columns

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        dims: dict[str, tuple[str, ...]] = {"mean": ("feature",)} if self.mean is None else {}
        if self.precision_root is None:
            dims |= {"precision": MATRIX, "covariance": MATRIX, "sd": ("feature",)}
        return dims

    @property
    def free_size(self) -> int:
        triangle = self.columns * (self.columns + 1) // 2
        return self.columns * (self.mean is None) + triangle * (self.precision_root is None)

    @property
    def known(self) -> Draws:
        given = {"mean": self.mean, "precision_root": self.precision_root}
        return {name: value for name, value in given.items() if value is not None}

    def variables(self, parameters: Draws) -> Draws:
        variables = {"mean": parameters["mean"]} if self.mean is None else {}
        if self.precision_root is None:
            root = parameters["precision_root"]
            cholesky = _covariance_cholesky(root)
            variables["precision"], variables["covariance"] = square(root.mT), square(cholesky)
            variables["sd"] = np.linalg.norm(cholesky, axis=-1)
        return variables

    def statistics(self, rows: Rows) -> Moments:
        values, _ = self.measured(rows)
        if isinstance(rows, GroupedRows):
            return self.moments.of_groups(values, rows)
        return self.moments.of(values, rows.weights)

    def measured(self, rows: Rows) -> tuple[Array, Any]:
        """The (n, D) numbers that are Gaussian, and the log of their slope in each row."""
        return rows.values, 0.0

    def predictive(self, of_measured: Any) -> Any:
        return of_measured.build_univariate() if self.columns == 1 else of_measured

    def pool(self, statistics: Moments) -> Rows:
        covariance = statistics.scatter / (statistics.weight or 1)
        return sigma_points(statistics.mean, semidefinite_root(covariance), statistics.weight)

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        mean, root = self._with_known(parameters)
        values, log_slopes = self.measured(rows)
        whitened = (values - mean[..., None, :]) @ root.mT
        constant = log_determinant(root)[..., None] - self.columns * np.log(2 * np.pi)
        return (constant - np.einsum("...i,...i", whitened, whitened)) / 2 + log_slopes

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        mean, root = self._with_known(parameters)
        (draws,) = np.broadcast_shapes(mean.shape[:-1], root.shape[:-2])
        noise = rng.standard_normal((draws, len(sizes), self.columns))
        return mean[..., None, :] + noise @ _covariance_cholesky(root).mT

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        from priorly import symbolic

        return symbolic.NormalByRoot.dist(
            parameters["mean"], parameters["precision_root"], size=rows
        )

    def declare_derived(self, parameters: Symbols) -> Symbols:
        from priorly import symbolic

        if self.precision_root is not None:
            return {}
        root = parameters["precision_root"]
        cholesky = symbolic.invert_lower(root)
        return {
            "precision": root.T @ root,
            "covariance": cholesky @ cholesky.T,
            "sd": (cholesky**2).sum(axis=1) ** 0.5,
        }

    def _with_known(self, parameters: Draws) -> tuple[Array, Array]:
        given = parameters | self.known
        return given["mean"], given["precision_root"]


def _covariance_cholesky(precision_roots: Array) -> Array:
    """A very vague prior has draws that round to zero or infinity, which must stay invertible."""
    floor = np.eye(precision_roots.shape[-1]) / limits.MAGNITUDE
    return invert_lower(np.clip(precision_roots, -limits.MAGNITUDE, limits.MAGNITUDE) + floor)


def sigma_points(mean: Array, covariance_root: Array, weight: Any) -> Rows:
    """2D equally weighted rows with exactly this mean and covariance."""
    steps = np.sqrt(len(mean)) * covariance_root.T
    values = mean + np.concatenate([steps, -steps])
    return Rows(values, np.full(len(values), weight / len(values)))


def mean_conflict(observed: Array, expected: Array, standardised: Array) -> str:
    worst = np.argmax(np.abs(standardised))
    where = f" in column {worst}" if len(observed) > 1 else ""
    found, wanted = observed[worst], expected[worst]
    return f"the data's mean{where} is {found:.4g}, but the prior expects {wanted:.4g}"
