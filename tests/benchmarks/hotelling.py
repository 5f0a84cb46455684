"""Fit a T² detector, set its limit and flag as many new rows, beside scikit-learn and PyOD."""

from functools import partial

import numpy as np
from pyod.models.pca import PCA
from scipy import stats
from sklearn.covariance import EmpiricalCovariance

from priorly.anomaly import Hotelling
from tests.benchmarks.harness import Job

ALPHA = 0.01


def with_priorly(seen, new):
    return Hotelling(seen, ALPHA).predict(new)


def with_scikit_learn(seen, new):
    rows, width = seen.shape
    # The F limit, for scores from a covariance with divisor n.
    limit = width * (rows + 1) / (rows - width) * stats.f.isf(ALPHA, width, rows - width)
    return EmpiricalCovariance().fit(seen).mahalanobis(new) > limit


def with_pyod(seen, new):
    return PCA(contamination=ALPHA).fit(seen).predict(new)


def agree(ours, theirs):
    """scikit-learn must flag the same rows. PyOD's labels come from another score, so only its
    share of alarms must be near ours."""
    if theirs.dtype == bool:
        return np.array_equal(ours, theirs)
    return abs(ours.mean() - theirs.mean()) < 2 * ALPHA


def jobs():
    rng = np.random.default_rng(0)
    for rows, width, target in [(500, 5, 2), (1_000_000, 20, 2), (100_000, 200, 3)]:
        mixing = np.eye(width) + rng.normal(size=(width, width)) / (2 * np.sqrt(width))
        seen, new = rng.normal(size=(2, rows, width)) @ mixing
        yield Job(
            name=f"Hotelling fit, limit and predict, {rows:,} × {width}",
            ours=partial(with_priorly, seen, new),
            peers={
                "scikit-learn": partial(with_scikit_learn, seen, new),
                "PyOD": partial(with_pyod, seen, new),
            },
            target=target,
            check=agree,
        )
