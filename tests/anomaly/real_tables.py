"""Protocols on public tables, shared by the tests and by ``python -m tests.benchmarks alarms``."""

import numpy as np
from scipy import stats

from tests.shared_data import labelled_tables, plant

SIZES_AND_LEVELS = [(60, 0.05), (200, 0.05), (500, 0.01)]


def false_alarm_ratios(make, count, alpha, repeats=20, seed=0):
    """For each table that is large enough: the mean false-alarm rate, as a multiple of alpha."""
    rng, ratios = np.random.default_rng(seed), {}
    for name, normal, _ in labelled_tables():
        if len(normal) >= count + 300 and normal.shape[1] <= count / 3:
            samples = (rng.permutation(len(normal))[: count + 2000] for _ in range(repeats))
            flags = [
                make(normal[s[:count]], significance_level=alpha).predict(normal[s[count:]])
                for s in samples
            ]
            ratios[name] = np.mean(flags) / alpha
    return ratios


def error_and_worst(ratios):
    values = np.array(list(ratios.values()))
    return np.abs(values - 1).mean(), values.max()


def areas_under_roc(scorers, seed=0):
    """For each table, the AUROC of each function from (training rows, new rows) to scores."""
    rng, areas = np.random.default_rng(seed), {}
    for name, normal, anomalies in labelled_tables():
        normal, count = rng.permutation(normal), min(len(normal) // 2, 2000)
        new, odd = normal[count : count + 2000], rng.permutation(anomalies)[:500]
        scored = (score(normal[:count], np.vstack([odd, new])) for score in scorers)
        wins = [stats.mannwhitneyu(s[: len(odd)], s[len(odd) :]).statistic for s in scored]
        areas[name] = np.array(wins) / (len(odd) * len(new))
    return areas


def plant_rates(make):
    """The false-alarm rate, and each fault's detection rate."""
    train, normal, faults = plant()
    detector = make(train)
    return np.mean(detector.predict(normal)), np.array([detector.predict(f).mean() for f in faults])


def balanced_recall(flags, truth):
    return stats.hmean([flags[truth].mean(), 1 - flags[~truth].mean()])


def split_accuracy(make, rows, labels, splits=10, seed=0):
    """The mean accuracy over random 70/30 splits."""
    rng, cut = np.random.default_rng(seed), round(0.7 * len(rows))
    orders = (np.split(rng.permutation(len(rows)), [cut]) for _ in range(splits))
    return np.mean([make(rows[a], labels[a]).predict(rows[b]) == labels[b] for a, b in orders])
