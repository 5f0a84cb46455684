"""Declare a lognormal's conjugate prior in PyMC. Importing this module imports PyMC."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from priorly.families.base import Declare, Family, Symbols
from priorly.families.mixture import parts_of
from priorly.results import Draws


@dataclass(frozen=True)
class ScalarPrior:
    """Stands in for ``family`` in ``to_pymc``, with the scalar free variables of ``to_arviz``."""

    family: Family

    @property
    def likelihood(self) -> Any:
        return self.family.likelihood

    def constants(self, guide: Family) -> Draws:
        return {}

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        known, parameters = self.likelihood.known, {}
        log_weights, parts = parts_of(self.family)
        is_improper = self.family.why_improper() is not None
        if "precision_root" not in known:
            if is_improper:
                precision = pm.HalfFlat("precision")
                pm.Potential("improper_prior", -pm.math.log(precision))
            else:
                shapes = np.array([part.wishart.nu / 2 for part in parts])
                rates = np.array([part.wishart.scatter_root.item() ** 2 / 2 for part in parts])
                precision = _declare_mixture("precision", pm.Gamma, log_weights, shapes, rates)
                # The weights of mu's components are conditional on the precision.
                log_weights = log_weights + pm.logp(pm.Gamma.dist(shapes, rates), precision)
            parameters["precision_root"] = pm.math.sqrt(precision).reshape((1, 1))
        if "mean" in known:
            return parameters
        if is_improper:
            return parameters | {"mean": pm.Flat("mu").reshape((1,))}
        centers = np.array([part.mean.item() for part in parts])
        if parameters:
            sds = 1 / pm.math.sqrt(np.array([float(part.beta) for part in parts]) * precision)
        else:
            sds = np.array([part.cholesky.item() for part in parts])
        mu = _declare_mixture("mu", pm.Normal, log_weights, centers, sds)
        return parameters | {"mean": mu.reshape((1,))}


def _declare_mixture(name: str, distribution: Any, log_weights: Any, *arguments: Any) -> Any:
    """``arguments`` have one entry for each component."""
    if len(arguments[0]) == 1:
        return distribution(name, *(argument[0] for argument in arguments))
    weights = pm.math.softmax(log_weights, axis=-1)
    return pm.Mixture(name, weights, distribution.dist(*arguments))
