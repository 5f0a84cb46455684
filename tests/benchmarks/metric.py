"""Learn a metric and classify new rows, beside metric-learn, which needs scikit-learn < 1.6."""

from functools import partial

import numpy as np
from metric_learn import LMNN
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from priorly.anomaly import Neighbors
from tests.benchmarks.harness import Job

SPLITS = 5
TABLES = {"wine": load_wine, "breast cancer": load_breast_cancer, "digits": load_digits}


def our_classes(seen, labels, new):
    return Neighbors(seen, labels, nearing_mode="LMNN").predict(new)


def their_classes(seen, labels, new):
    return make_pipeline(LMNN(), KNeighborsClassifier()).fit(seen, labels).predict(new)


def split(rows, labels, seed):
    return train_test_split(rows, labels, test_size=0.3, stratify=labels, random_state=seed)


def accuracy(classify, splits):
    """Every split is timed, since the steps to convergence vary from one to the next."""
    hits = [classify(seen, labels, new) == truth for seen, new, labels, truth in splits]
    return np.mean(hits)


def is_about_as_accurate(ours, theirs):
    """A smaller loss is a figure to report, not a wrong answer."""
    print(f"    mean held-out accuracy {ours:.2%}, against {theirs:.2%}")
    return ours >= theirs - 0.01


def jobs():
    for table, load in TABLES.items():
        splits = [split(*load(return_X_y=True), seed) for seed in range(SPLITS)]
        name = f"LMNN fit and predict, {SPLITS} 70/30 splits of {table}"
        theirs = {"metric-learn": partial(accuracy, their_classes, splits)}
        yield Job(name, partial(accuracy, our_classes, splits), theirs, 10, is_about_as_accurate)
