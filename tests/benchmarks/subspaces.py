"""The subspace ensemble beside its base detectors, and its speed beside PyOD's FeatureBagging.

``python -m tests.benchmarks.subspaces [areas] [alarms] [speed]`` runs some of the parts. The first
two need ``PRIORLY_DATA``.
"""

import sys
import warnings
from functools import partial

import numpy as np
from pyod.models.feature_bagging import FeatureBagging
from pyod.models.knn import KNN
from sklearn.preprocessing import StandardScaler

from priorly.anomaly import Hotelling, Neighbors, Subspaces
from tests.anomaly import real_tables
from tests.benchmarks.alarms import pyod_scores
from tests.benchmarks.detectors import mostly_equal
from tests.benchmarks.harness import Job, run

ENSEMBLES = {
    "Subspaces": partial(Subspaces, progressbar=False),
    "V-GAN": partial(Subspaces, masks="vgan", progressbar=False),
    "of Hotelling": partial(Subspaces, base="hotelling", progressbar=False),
}
OTHERS = {
    "of Hotelling, V-GAN": partial(ENSEMBLES["V-GAN"], base="hotelling"),
    "Subspaces, k = 5": partial(ENSEMBLES["Subspaces"], k_determine=5),
    "Neighbors, k = 1": partial(Neighbors, k_determine=1),
    "Neighbors": Neighbors,
    "Hotelling": Hotelling,
}


def our_scores(make, seen, new):
    return make(seen).predict_dissimilarity(new)


def bagging(call, seen, new, base=None, members=10):
    scaler = StandardScaler().fit(seen)
    bag = FeatureBagging(base, members, contamination=0.05, check_detector=False, random_state=0)
    return getattr(bag.fit(scaler.transform(seen)), call)(scaler.transform(new))


def areas():
    scorers = {name: partial(our_scores, make) for name, make in (ENSEMBLES | OTHERS).items()}
    scorers["PyOD FeatureBagging, standardised"] = partial(bagging, "decision_function")
    scorers["PyOD kNN, standardised"] = partial(pyod_scores, standardise=True)
    by_table = real_tables.areas_under_roc(scorers.values())
    found = np.array(list(by_table.values()))
    print("The defaults were chosen on", *list(by_table)[::2])
    print("Mean AUROC on those, the rest and all; the default's gain, its standard error, its wins")
    for name, own in zip(scorers, found.T, strict=True):
        means = (f"{part.mean():.4f}" for part in (own[::2], own[1::2], own))
        gains = found[:, 0] - own
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        print(f"{name:<36}", *means, f"{gains.mean():+.4f} {error:.4f} {np.sum(gains > 0)}")
    seeded = (partial(ENSEMBLES["Subspaces"], mask_seed=seed) for seed in (1, 2, 3))
    by_table = real_tables.areas_under_roc([partial(our_scores, make) for make in seeded])
    print("With mask_seed 1, 2 and 3:", np.mean(list(by_table.values()), axis=0).round(4))


def alarms():
    print("Mean relative error and worst rate / alpha, at", real_tables.SIZES_AND_LEVELS)
    print("Then Tennessee Eastman at 1%: false alarms and mean detection")
    for name, make in ENSEMBLES.items():
        ratios = (real_tables.false_alarm_ratios(make, *at) for at in real_tables.SIZES_AND_LEVELS)
        errors = [np.round(real_tables.error_and_worst(r), 2) for r in ratios]
        rate, found = real_tables.plant_rates(partial(make, significance_level=0.01))
        print(name, *errors, f"{rate:.1%}, {found.mean():.1%}", flush=True)


def our_alarms(seen, new):
    return Subspaces(seen, progressbar=False).predict(new)


def jobs():
    rng = np.random.default_rng(0)
    for rows, width in [(300, 10), (3000, 10), (3000, 50)]:
        data = rng.normal(size=(2, rows, width))
        alike = partial(bagging, "predict", *data, KNN(n_neighbors=1), 30)
        yield Job(
            f"Subspaces fit, leave-one-out and predict, {rows:,} × {width}",
            partial(our_alarms, *data),
            {"FeatureBagging of 30 kNN": alike},
            2,
            mostly_equal,
            {"its default, 10 LOF": partial(bagging, "predict", *data)},
        )


def study(parts=("areas", "alarms", "speed")):
    warnings.simplefilter("ignore")
    for part in (areas, alarms):
        if part.__name__ in parts:
            part()
    return "speed" not in parts or all(list(map(run, jobs())))


if __name__ == "__main__":
    raise SystemExit(not (study(sys.argv[1:]) if sys.argv[1:] else study()))
