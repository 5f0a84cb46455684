"""Anomaly detectors whose thresholds come with posteriors."""

from priorly.anomaly.calibration.choice import Calibration
from priorly.anomaly.change_point.detector import ChangePoint
from priorly.anomaly.covariance_change.detector import CovarianceChange
from priorly.anomaly.hotelling.detector import Hotelling
from priorly.anomaly.naive_bayes import NaiveBayes
from priorly.anomaly.neighbors.detector import Neighbors
from priorly.anomaly.predictive.detector import Predictive
from priorly.anomaly.subspaces.detector import Subspaces
from priorly.anomaly.von_mises_fisher import VonMisesFisher

__all__ = [
    "Calibration",
    "ChangePoint",
    "CovarianceChange",
    "Hotelling",
    "NaiveBayes",
    "Neighbors",
    "Predictive",
    "Subspaces",
    "VonMisesFisher",
]
