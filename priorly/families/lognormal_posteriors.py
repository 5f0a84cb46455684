"""The conjugate posteriors of a Gaussian, with the variables of a lognormal."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy import stats

from priorly.distributions.lognormal_moments import log_t, lognormal_mean
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.families.base import Family
from priorly.families.lognormal import LogNormal
from priorly.families.mixture import Mixture
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.results import Draws


class _LognormalVariables:
    def marginals(self: Any, name: str) -> Marginals:
        if name in ("median", "expected_value"):
            return self._get_exponential_marginals(name)
        marginals = super().marginals({"mu": "mean", "sigma": "sd"}.get(name, name))  # type: ignore[misc]
        return marginals.diagonal if name == "precision" else marginals

    def log_density(self, parameters: Draws) -> Draws:
        terms = super().log_density(parameters)  # type: ignore[misc]
        return {"mu" if name == "mean" else name: term for name, term in terms.items()}

    def conflict(self, statistics: Any) -> str | None:
        conflict = super().conflict(statistics)  # type: ignore[misc]
        return conflict and f"on the log scale, {conflict}"


class LognormalMu(_LognormalVariables, NormalMean):
    """Sigma is known."""

    def _get_exponential_marginals(self, name: str) -> Marginals:
        shift = 0 if name == "median" else self._noise_root.item() ** -2 / 2
        return ScipyMarginals(stats.lognorm, (self._sd,), scale=np.exp(self.mean + shift))


class LognormalSigma(_LognormalVariables, NormalPrecision):
    """Mu is known."""

    def _get_exponential_marginals(self, name: str) -> Marginals:
        shapes = self.wishart.nu, self.wishart.scatter_root[..., 0, 0] ** 2, np.inf
        return ScipyMarginals(lognormal_mean, shapes, scale=np.exp(self._mean[0]))


class LognormalJoint(_LognormalVariables, NormalWishart):
    """Mu and sigma are both unknown."""

    def _get_exponential_marginals(self, name: str) -> Marginals:
        df, root = self.wishart.nu, self.wishart.scatter_root[..., 0, 0]
        scale = np.exp(self.mean[..., 0])
        if name == "median":
            return ScipyMarginals(log_t, (df, root / np.sqrt(self.beta * df)), scale=scale)
        return ScipyMarginals(lognormal_mean, (df, root**2, self.beta), scale=scale)


_LOGNORMAL_TYPES: dict[type, type] = {
    NormalMean: LognormalMu,
    NormalPrecision: LognormalSigma,
    NormalWishart: LognormalJoint,
}


def match_likelihood(family: Any) -> Family:
    """Return ``family`` with a lognormal's variables, if that is its likelihood."""
    if not isinstance(family.likelihood, LogNormal):
        return family
    if isinstance(family, Mixture):
        return replace(family, components=tuple(map(match_likelihood, family.components)))
    if (lognormal_type := _LOGNORMAL_TYPES.get(type(family))) is None:
        return family
    return lognormal_type(*(getattr(family, field.name) for field in fields(family)))
