"""False alarms and detection on public tables, beside peers. Needs ``PRIORLY_DATA``."""

import warnings
from functools import partial

import numpy as np
from pyod.models.knn import KNN
from sklearn.covariance import EllipticEnvelope
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from priorly import datasets
from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, VonMisesFisher
from tests.anomaly import real_tables
from tests.shared_data import messages


class Envelope:
    def __init__(self, rows, significance_level):
        self.fitted = EllipticEnvelope(contamination=significance_level, random_state=0).fit(rows)

    def predict(self, rows):
        return self.fitted.predict(rows) < 0


def pyod(rows, significance_level):
    return KNN(contamination=significance_level).fit(rows)


def pyod_scores(seen, new, standardise):
    scaler = StandardScaler(with_std=standardise).fit(seen)
    return KNN().fit(scaler.transform(seen)).decision_function(scaler.transform(new))


def our_scores(seen, new, **options):
    return Neighbors(seen, **options).predict_dissimilarity(new)


DETECTORS = {
    "Hotelling": Hotelling,
    "VonMisesFisher": VonMisesFisher,
    "Neighbors": Neighbors,
    "F limit": partial(Hotelling, calibration="model"),
    "PyOD kNN": pyod,
}


def study():
    warnings.simplefilter("ignore")
    print("ADBench: mean relative error and worst rate / alpha, at", real_tables.SIZES_AND_LEVELS)
    for name, make in DETECTORS.items():
        ratios = (real_tables.false_alarm_ratios(make, *at) for at in real_tables.SIZES_AND_LEVELS)
        print(name, *(np.round(real_tables.error_and_worst(r), 2) for r in ratios), flush=True)
    print("Tennessee Eastman at 1%: false alarms and mean detection")
    others = {"9 components": partial(Hotelling, n_components=9), "EllipticEnvelope": Envelope}
    for name, make in (DETECTORS | others).items():
        alarms, found = real_tables.plant_rates(partial(make, significance_level=0.01))
        print(f"{name}: {alarms:.1%}, {found.mean():.1%}")
    scorers = {
        "Neighbors": our_scores,
        "at k = 10": partial(our_scores, k_determine=10),
        "PyOD kNN, raw": partial(pyod_scores, standardise=False),
        "standardised": partial(pyod_scores, standardise=True),
    }
    areas = np.mean(list(real_tables.areas_under_roc(scorers.values()).values()), axis=0)
    print("Mean AUROC:", dict(zip(scorers, areas.round(3).tolist(), strict=True)))
    seen, (new, is_spam) = messages()
    balance = real_tables.balanced_recall(NaiveBayes(*seen).predict(new), is_spam)
    print(f"SMS, harmonic mean of the recalls: {balance:.3f}")
    wine = datasets.wine()
    cultivars = wine.pop("cultivar").to_numpy()
    for name, make in {
        "LMNN": partial(Neighbors, nearing_mode="LMNN"),
        "KNN": Neighbors,
        "scikit-learn": KNeighborsClassifier().fit,
    }.items():
        print(f"Wine, {name}: {real_tables.split_accuracy(make, wine.to_numpy(), cultivars):.3f}")
    return True
