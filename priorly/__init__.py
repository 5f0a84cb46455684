"""Exact Bayesian updates checked by MCMC, and anomaly thresholds with posteriors."""

from priorly import anomaly, bayes, datasets, diagnostics, priors
from priorly.alerts import (
    ConvergenceError,
    PriorConflictWarning,
    PriorlyWarning,
    ThresholdError,
    TruncatedPriorWarning,
)
from priorly.loading import load

__version__ = "0.3.0"
__all__ = [
    "ConvergenceError",
    "PriorConflictWarning",
    "PriorlyWarning",
    "ThresholdError",
    "TruncatedPriorWarning",
    "anomaly",
    "bayes",
    "datasets",
    "diagnostics",
    "load",
    "priors",
]
