"""How well `ChangePoint` finds changes, how many it invents, and what a row costs."""

import json
import os
import pickle
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import stats

from priorly import anomaly, bayes
from tests.change_point.series import CHANGING, QUIET, changing, f1
from tests.shared_data import shared_path

REPEATS, QUIET_ROWS = 50, 500
STREAM_ROWS, BATCH_ROWS, PEER_ROWS = 1_000_000, 1_000, 2_000
MODELS = {
    "default": lambda: None,
    "poisson": lambda: bayes.poisson(prior=stats.gamma(2, scale=10)),
    "gaussian": lambda: bayes.gaussian(prior=stats.normal_inverse_gamma(20, 0.1, 2, 30)),
}


def ours(values):
    return anomaly.ChangePoint(values).change_points


def pelt(values):
    """ruptures' PELT for the mean of the standardised series, with the penalty 3 log n."""
    import ruptures

    scaled = ((values - values.mean()) / values.std()).reshape(-1, 1)
    return ruptures.KernelCPD("linear").fit(scaled).predict(pen=3 * np.log(len(values)))[:-1]


def marked_scores(detect):
    """F1 on each series of the Turing Change Point Dataset that is at hand."""
    series = json.loads(shared_path("change_points.json").read_text())
    return {
        name: f1(detect(np.array(own["values"], dtype=float)), own["annotations"])
        for name, own in series.items()
    }


def accuracy():
    detectors = {"priorly": ours} | ({"ruptures": pelt} if find_spec("ruptures") else {})

    def report(label, figures):
        print(f"  {label:<24}" + "".join(f"{figure:10.3f}" for figure in figures), flush=True)

    print(" " * 26 + "".join(name.rjust(10) for name in detectors))
    rng, is_sound = np.random.default_rng(2), True
    if os.environ.get("PRIORLY_DATA"):
        scores = [np.mean(list(marked_scores(own).values())) for own in detectors.values()]
        print("F1 on marked series")
        report("mean", scores)
        is_sound = scores[0] > 0.7
    print("F1 on 300 simulated rows with 3 changes")
    for kind in CHANGING:
        cases = [changing(kind, rng) for _ in range(REPEATS)]
        report(kind, [np.mean([f1(own(x), [p]) for x, p in cases]) for own in detectors.values()])
    print(f"False changes in {QUIET_ROWS} rows with none")
    for kind, simulate in QUIET.items():
        cases = [simulate(rng, QUIET_ROWS) for _ in range(REPEATS)]
        report(kind, [np.mean([len(own(x)) for x in cases]) for own in detectors.values()])
    return is_sound


def stream(rows):
    """Counts whose rate switches every 5,000 rows."""
    return np.random.default_rng(0).poisson(np.where(np.arange(rows) // 5000 % 2, 25, 15))


def microseconds(call, batches):
    """Of processor time, for each row."""
    started = time.process_time()
    for batch in batches:
        call(batch)
    return 1e6 * (time.process_time() - started) / np.size(batches)


def read_after_update(detector, rows):
    return detector.update(rows).recent_change_probability(20)


def cost(rows=STREAM_ROWS):
    values, is_flat = stream(rows), True
    tenths = values.reshape(10, -1, BATCH_ROWS)
    print(f"µs a row in batches of {BATCH_ROWS:,}, over the first and last tenth of {rows:,} rows")
    for name, make in MODELS.items():
        detector, costs, sizes = anomaly.ChangePoint(model=make()), [], []
        for tenth in tenths:
            costs.append(microseconds(partial(read_after_update, detector), tenth))
            sizes.append(len(pickle.dumps(detector)) / 1e6)
        found = len(detector.change_points)
        alone = microseconds(detector.update, values[:2000])
        read = microseconds(partial(read_after_update, detector), values[:500])
        print(
            f"  {name:<10}{costs[0]:6.1f}{costs[-1]:6.1f}   {sizes[0]:.1f} and {sizes[-1]:.1f} MB, "
            f"{found} of {rows // 5000 - 1} changes; single rows {alone:.0f}, read each {read:.0f}",
            flush=True,
        )
        is_flat &= costs[-1] < 1.5 * costs[0]
    if find_spec("bayesian_changepoint_detection"):
        peer = microseconds(_peer_filter, [values[:PEER_ROWS]])
        print(f"  bayesian-changepoint-detection, gaussian, {PEER_ROWS:,} rows: {peer:.0f}")
    return is_flat


def _peer_filter(values):
    """It keeps a square table of run lengths, so long streams are beyond it."""
    from bayesian_changepoint_detection import online_changepoint_detection as online

    hazard = partial(online.constant_hazard, 100)
    return online.online_changepoint_detection(values, hazard, online.StudentT(2, 30, 0.1, 20))


def study():
    return accuracy() & cost()
