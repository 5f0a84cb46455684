"""Priors that people can state."""

from priorly.priors.elicitation import from_mean_sd, from_quantiles
from priorly.priors.mixtures import mixture, robustify
from priorly.priors.objective import jeffreys
from priorly.priors.sample_size import effective_sample_size

__all__ = [
    "effective_sample_size",
    "from_mean_sd",
    "from_quantiles",
    "jeffreys",
    "mixture",
    "robustify",
]
