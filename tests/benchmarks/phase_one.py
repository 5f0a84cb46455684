"""How often the robust phase I review flags clean rows, and how many planted outliers it finds."""

import numpy as np
from scipy import optimize

from priorly.anomaly.hotelling import phase_one, robust

SHAPES = [(25, 8), (50, 5), (100, 2), (500, 20)]
ALPHAS = [0.05, 0.01, 0.001]
CLEAN_ROWS, PLANTED_TABLES = 50_000, 40
# The share of the rows, their shift and their sd.
CLUSTERS = [(0.2, 10, 1), (0.3, 10, 1), (0.2, 10, 0.1), (0.3, 30, 0.1), (0.3, 0, 10)]


def whiten(rows):
    return np.linalg.qr(rows - rows.mean(axis=0))[0] * np.sqrt(len(rows) - 1)


def flags(rows, alpha, is_robust=True):
    scores, limit = phase_one.review(whiten(rows), alpha, is_robust)
    return scores > limit


def flag_unless_refused(rows, alpha, is_robust):
    """A review that is refused flags nothing."""
    try:
        return flags(rows, alpha, is_robust)
    except ValueError:
        return np.zeros(len(rows), dtype=bool)


def false_alarm_rate(shape, alpha, rows, rng, is_robust=True):
    tables = rng.normal(size=(rows // shape[0], *shape))
    return np.mean([flag_unless_refused(table, alpha, is_robust) for table in tables])


def planted_rates(shape, cluster, tables, rng, is_robust=True):
    """The shares of planted and of clean rows that are flagged at alpha = 0.01."""
    share, shift, sd = cluster
    planted = int(share * shape[0])
    rows = rng.normal(size=(tables, *shape))
    rows[:, :planted] = sd * rows[:, :planted] + shift / np.sqrt(shape[1])
    flagged = np.array([flag_unless_refused(table, 0.01, is_robust) for table in rows])
    return flagged[:, :planted].mean(), flagged[:, planted:].mean()


def fit_null_law():
    """Weights for ``robust.NULL_LAW``, by least squares on simulated quantiles. Takes minutes."""
    rng = np.random.default_rng(0)
    shares = np.array([0.025, 0.01, 0.0025])
    quantiles = {}
    for width in 1, 2, 3, 5, 8, 12, 20, 40, 80:
        for per_column, extra in (2, 4), (3, 1 if width > 3 else 6), (5, 7), (10, 15), (20, 60):
            shape = (per_column * width + extra, width)
            tables = rng.normal(size=(min(1500, 40_000 // shape[0]), *shape))
            distances = [robust.mcd_distances(table) for table in tables]
            quantiles[shape] = np.quantile(distances, 1 - shares)

    def errors(weights):
        # Dividing by the slope of the tail makes these errors in the log of the share.
        return np.ravel(
            [
                np.log(robust.mcd_cutoff(*shape, shares, weights.reshape(2, -1)) / seen)
                / np.log(seen[-1] / seen[0])
                for shape, seen in quantiles.items()
            ]
        )

    return optimize.least_squares(errors, robust.NULL_LAW.ravel()).x.reshape(2, -1)


def study():
    rng = np.random.default_rng(1)
    print("rows x columns".ljust(44) + "".join(f"{n} x {r}".rjust(14) for n, r in SHAPES))
    is_sound = True
    for alpha in ALPHAS:
        rates = [false_alarm_rate(shape, alpha, CLEAN_ROWS, rng) for shape in SHAPES]
        is_sound &= all(alpha / 2 < rate < 2 * alpha for rate in rates)
        print(f"Clean rows flagged, alpha {alpha}".ljust(44) + "".join(f"{x:14.4f}" for x in rates))
    print("Planted / clean rows flagged, alpha 0.01")
    for cluster in CLUSTERS:
        pairs = [planted_rates(shape, cluster, PLANTED_TABLES, rng) for shape in SHAPES]
        label = "  {:.0%} of rows, shifted by {}, with sd {}".format(*cluster)
        print(label.ljust(44) + "".join(f"{hit:.2f} / {miss:.3f}".rjust(14) for hit, miss in pairs))
    return is_sound
