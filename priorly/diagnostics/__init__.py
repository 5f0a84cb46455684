"""Criticise a fit, compare models, test a prior, and measure dependence."""

from priorly.diagnostics.calibration import Calibration, simulation_based_calibration
from priorly.diagnostics.comparison import BayesFactor, bayes_factor, compare
from priorly.diagnostics.conflict import Conflict, prior_data_conflict
from priorly.diagnostics.leave_one_out import LeaveOneOut, loo
from priorly.diagnostics.myopic import Myopicity, myopicity
from priorly.diagnostics.predictive import PredictiveCheck, predictive_check
from priorly.diagnostics.sensitivity import Sensitivity, prior_sensitivity
from priorly.diagnostics.spearman import ZeroInflatedSpearman, zero_inflated_spearman
from priorly.diagnostics.superiority import Superiority, probability_greater
from priorly.diagnostics.unseen_mass import StationaryMass, stationary_mass

__all__ = [
    "BayesFactor",
    "Calibration",
    "Conflict",
    "LeaveOneOut",
    "Myopicity",
    "PredictiveCheck",
    "Sensitivity",
    "StationaryMass",
    "Superiority",
    "ZeroInflatedSpearman",
    "bayes_factor",
    "compare",
    "loo",
    "myopicity",
    "predictive_check",
    "prior_data_conflict",
    "prior_sensitivity",
    "probability_greater",
    "simulation_based_calibration",
    "stationary_mass",
    "zero_inflated_spearman",
]
