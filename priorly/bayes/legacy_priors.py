"""Read saved priors whose meaning in a new call differs: defaults, and a lognormal's keys."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.recipe import Continued, Jeffreys, Recipe
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.families.lognormal import LOGNORMAL_NAMES
from priorly.families.mixture import MixedPrior


def name_default_prior(model_name: str) -> Any:
    """Return the value to save for ``prior=None``, so that `restore_prior` leaves it unchanged."""
    return {"poisson": Jeffreys(), "gaussian": "reference"}.get(model_name)


def restore_prior(prior: Any, belief: BuiltinBelief) -> Any:
    """Return the prior that ``prior`` meant in format 1, also within a mixture."""
    if isinstance(prior, MixedPrior):
        components = tuple(restore_prior(part, belief) for part in prior.components)
        return replace(prior, components=components)
    if isinstance(prior, Recipe) and hasattr(prior, "vague"):
        robustified: Any = prior
        vague = None if robustified.vague is None else restore_prior(robustified.vague, belief)
        return replace(robustified, prior=restore_prior(robustified.prior, belief), vague=vague)
    if belief.name == "lognormal":
        return _rename_lognormal_keys(prior)
    if prior is None and belief.name == "poisson":
        return stats.gamma(1.0, scale=1.0)
    if prior is None and belief.name == "gaussian" and belief.kernel is not None:
        column_count = belief.reader.width or 1
        return GaussianWishart(np.zeros(column_count), 1.0, column_count, np.eye(column_count))
    return prior


def _rename_lognormal_keys(prior: Any) -> Any:
    if isinstance(prior, Continued):
        return replace(prior, prior=_rename_lognormal_keys(prior.prior))
    if isinstance(prior, Jeffreys) and prior.unknown in LOGNORMAL_NAMES:
        return Jeffreys(LOGNORMAL_NAMES[prior.unknown])
    if not isinstance(prior, dict):
        return prior
    # A correlation has no effect on one column.
    return {LOGNORMAL_NAMES.get(k, k): part for k, part in prior.items() if k != "correlation"}
