"""One column whose logs are Gaussian. Every belief about a Gaussian serves it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import stats

from priorly.arrays import Array
from priorly.distributions.exponentiated import exponentiated
from priorly.families.base import Likelihood, Symbols, Transformed
from priorly.families.gaussian import Gaussian
from priorly.families.moments import Moments
from priorly.families.rows import Rows
from priorly.results import Draws

LOGNORMAL_NAMES = {"mean": "mu", "sd": "sigma"}
"""The name in this model of each Gaussian variable that would be read as the data's own."""
GAUSSIAN_NAMES = {name: gaussian for gaussian, name in LOGNORMAL_NAMES.items()}
# A vague prior has draws past the range of floats, whose squares must stay finite.
_MAX_EXPONENT = np.log(1e150)


class LogMoments(Moments):
    @property
    def log_base(self) -> Array:
        return super().log_base - self.weight * self.mean[..., 0]


@dataclass(frozen=True)
class LogNormal(Transformed, Gaussian):
    """log y ~ Normal(mu, sigma²). It computes with the parameters of the Gaussian."""

    row_dims: ClassVar[tuple[str, ...]] = ()
    moments: ClassVar[type[Moments]] = LogMoments

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        has_mu, has_sigma = self.mean is None, self.precision_root is None
        is_unknown = {
            "mu": has_mu,
            "sigma": has_sigma,
            "expected_value": True,
            "median": has_mu,
            "precision": has_sigma,
        }
        return {name: () for name in is_unknown if is_unknown[name]}

    @property
    def primary(self) -> list[str]:
        return [name for name in self.dims if name in ("mu", "precision")]

    def variables(self, parameters: Draws) -> Draws:
        mean, root = self._with_known(parameters)
        return self._derive_variables(mean, np.clip(root, 1e-100, 1e100), np)

    def declare_derived(self, parameters: Symbols) -> Symbols:
        import pytensor.tensor as pt

        return self._derive_variables(parameters["mean"], parameters["precision_root"], pt)

    def _derive_variables(self, mean: Any, precision_root: Any, backend: Any) -> dict[str, Any]:
        """``backend`` is NumPy or ``pytensor.tensor``."""
        mu, sigma = mean[..., 0], 1 / precision_root[..., 0, 0]
        variables = {
            "mu": mu,
            "sigma": sigma,
            "expected_value": backend.exp(backend.minimum(mu + sigma**2 / 2, _MAX_EXPONENT)),
            "median": backend.exp(backend.minimum(mu, _MAX_EXPONENT)),
            "precision": sigma**-2,
        }
        return {name: variables[name] for name in self.dims}

    @property
    def pooled(self) -> Likelihood:
        return Gaussian(1, self.mean, self.precision_root)

    def measured(self, rows: Rows) -> tuple[Array, Any]:
        logs = np.log(rows.values)
        return logs[:, None], -logs

    def predictive(self, of_logs: Any) -> Any:
        if hasattr(of_logs, "df"):
            return exponentiated(
                stats.t(of_logs.df, 0, of_logs.shape.item() ** 0.5), np.exp(of_logs.loc.item())
            )
        return stats.lognorm(of_logs.cov.item() ** 0.5, scale=np.exp(of_logs.mean.item()))

    def given(self, parameters: Draws) -> Any:
        mean, root = self._with_known(parameters)
        # A vague prior has draws past the range of floats.
        median = np.exp(np.clip(mean[..., 0], -700, 700))
        return stats.lognorm(1 / np.clip(root[..., 0, 0], 1e-100, 1e100), scale=median)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        sd = 1 / parameters["precision_root"][0, 0]
        return pm.LogNormal.dist(parameters["mean"][0], sd, size=rows)
