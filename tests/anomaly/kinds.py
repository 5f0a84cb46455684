"""One row for each kind of detector. The conformance and input suites run over them all."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from priorly import bayes
from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, Predictive, Subspaces, VonMisesFisher

USUAL, ODD = [30, 20, 10, 25], [18, 20, 24, 25]


@dataclass
class Kind:
    """A labelled kind takes every fourth row for an anomaly, so that any table has labels."""

    name: str
    detector: Callable
    options: dict = field(default_factory=dict)
    is_labelled: bool = False
    ignores_origin: bool = False
    ignores_units: bool = False

    def fit(self, data, labels=None, **options):
        given = [self.labels_for(data) if labels is None else labels] * self.is_labelled
        return self.detector(data, *given, **self.options | options)

    def update(self, detector, data, start=0):
        return detector.update(data, *[self.labels_for(data, start)] * self.is_labelled)

    @staticmethod
    def labels_for(data, start=0):
        count = len(data) if np.ndim(data) == 2 else min(np.size(data), 1)
        return np.arange(start, start + count) % 4 == 3


def predictive(data, **options):
    return Predictive(bayes.gaussian(), data=data, **options)


KINDS = [
    Kind("Hotelling", Hotelling, ignores_origin=True, ignores_units=True),
    Kind("components", Hotelling, {"n_components": 2}, ignores_origin=True, ignores_units=True),
    Kind("VonMisesFisher", VonMisesFisher),
    Kind("one-class Neighbors", Neighbors, ignores_origin=True, ignores_units=True),
    Kind("Subspaces", Subspaces, {"n_masks": 3}, ignores_origin=True, ignores_units=True),
    Kind(
        "Subspaces of Hotelling",
        Subspaces,
        {"base": "hotelling", "n_masks": 3},
        ignores_origin=True,
        ignores_units=True,
    ),
    Kind("KNN", Neighbors, is_labelled=True, ignores_origin=True),
    Kind("LMNN", Neighbors, {"nearing_mode": "LMNN"}, is_labelled=True),
    Kind("NaiveBayes", NaiveBayes, is_labelled=True),
]
# Its model, and not the detector, decides which tables it can learn, so the input suites skip it.
PREDICTIVE = Kind("Predictive", predictive)
ONE_CLASS = [kind for kind in KINDS if not kind.is_labelled]


def named(kind):
    return kind.name


def counts(kind, count, rng):
    """Rows that every kind can read. For a labelled kind, every fourth is an anomaly."""
    is_odd = Kind.labels_for(np.empty((count, 1))) & kind.is_labelled
    return rng.poisson(np.where(is_odd[:, None], ODD, USUAL)).astype(float)


def single(answer):
    """A labelled Neighbors answers by pair, and two classes make one pair."""
    return answer[False, True] if isinstance(answer, dict) else answer
