"""The unit-Lindley ARMA on simulated series: the paper's Table 1, coverage, and false alarms."""

import numpy as np

from priorly import anomaly, bayes
from tests.lindley.by_hand import TABLE_1, simulate, sine

_LEVEL, _ALPHA, _AHEAD, _SCORED = 0.9, 0.01, 10, 500
SETTINGS = {
    "Table 1, 200 rows": (200, TABLE_1),
    "Table 1, 40 rows": (40, TABLE_1),
    "AR(1) near 0.99, 100 rows": (100, {"intercept": 1.1, "ar": [0.7]}),
    "ARMA(2, 1) near 0.02, 200 rows": (200, {"intercept": -0.7, "ar": [0.5, 0.2], "ma": [0.3]}),
    "white noise as ARMA(1, 1), 100 rows": (100, {"intercept": 0, "ar": [0], "ma": [0]}),
}


def table_1(repeats, start):
    rng, design = np.random.default_rng(0), sine(200)
    series = (simulate(rng, 200, **TABLE_1, design=design) for _ in range(repeats))
    fits = (bayes.UnitLindleyARMA(start=start).update_posterior(y, design=design) for y in series)
    return np.array([fit.mode for fit in fits])


def _one_series(rng, count, truth):
    design = sine(count + _SCORED) if "coef" in truth else None
    shares = simulate(rng, count + _SCORED, **truth, design=design)

    def at(start, stop):
        return None if design is None else design[start:stop]

    order = len(truth["ar"]), len(truth.get("ma", ()))
    model = bayes.UnitLindleyARMA(order, random_seed=rng, progressbar=False)
    model.update_posterior(shares[:count], design=at(0, count))
    ahead = model.forecast(_AHEAD, design=at(count, count + _AHEAD), ci_prob=_LEVEL, draws=2000)
    alarms = anomaly.Predictive(model, _ALPHA).predict(shares[count:], design=at(count, None))
    covered = _holds(model.summary(ci_prob=_LEVEL), np.hstack(list(truth.values())))
    return [*covered, *_holds(ahead, shares[count : count + _AHEAD])[[0, -1]], alarms.mean()]


def _holds(table, values):
    low, high = table.to_numpy()[:, 2:].T
    return (low <= values) & (values <= high)


def study(repeats=400):
    for start in ("zeros", "rows"):
        modes = table_1(1000, start)
        print(f"Table 1, start={start!r}: {modes.mean(0).round(3)}, sd {modes.std(0).round(3)}")
    print(f"Cover of {_LEVEL:.0%} intervals, and alarms at {_ALPHA:.0%}, in {repeats} series")
    is_sound = True
    for name, (count, truth) in SETTINGS.items():
        rng = np.random.default_rng(1)
        *covered, first, last, rate = np.mean(
            [_one_series(rng, count, truth) for _ in range(repeats)], axis=0
        )
        print(
            f"    {name:<38}parameters {min(covered):.1%} to {max(covered):.1%}, 1 step "
            f"{first:.1%}, {_AHEAD} steps {last:.1%}, alarms {rate:.2%}",
            flush=True,
        )
        is_sound &= min(*covered, first, last) > _LEVEL - 0.05 and rate < 1.5 * _ALPHA
    return is_sound
