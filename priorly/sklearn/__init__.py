"""priorly's detectors as scikit-learn estimators. It needs ``pip install priorly[sklearn]``."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401  New in 1.10.
except ImportError as error:
    raise ImportError(
        'priorly.sklearn needs scikit-learn 1.10 or newer. Run: pip install "priorly[sklearn]"'
    ) from error

from priorly.sklearn.lmnn import LMNN
from priorly.sklearn.naive_bayes import NaiveBayesClassifier
from priorly.sklearn.neighbors import NeighborsClassifier
from priorly.sklearn.outliers import HotellingDetector, NeighborsDetector, VonMisesFisherDetector

__all__ = [
    "LMNN",
    "HotellingDetector",
    "NaiveBayesClassifier",
    "NeighborsClassifier",
    "NeighborsDetector",
    "VonMisesFisherDetector",
]
