"""Time every public call at three sizes, on arrays and on frames, with its peak working memory."""

import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import priorly
from priorly import anomaly, bayes
from priorly import sklearn as wrappers

SIZES = [100, 10_000, 100_000]
WIDTH = 10


def _draw(plot, *arguments, **options):
    plot(*arguments, **options).figure.canvas.draw()
    plt.close("all")


def _shared_calls(fitted, path):
    return {
        "summary": fitted.summary,
        "to_arviz": fitted.to_arviz,
        "HTML": fitted._repr_html_,
        "plot": partial(_draw, fitted.plot),
        "save": partial(fitted.save, path),
        "load": partial(priorly.load, path),
    }


def _model_calls(make, rows, path):
    model, one = make().update_posterior(rows), np.asarray(rows)[:1]
    return _shared_calls(model, path) | {
        "fit": lambda: make().update_posterior(rows).conjugate,
        "plot predictive": partial(_draw, model.plot, "predictive"),
        "one row, and read": lambda: model.update_posterior(one).predictive,
    }


def _detector_calls(make, rows, labels, path):
    detector, few = make(rows, *labels, progressbar=False), rows[:10]
    one = rows[:1], *(column[:1] for column in labels)
    scorings = ("predict", "p_value", "anomaly_probability", "explain")
    return {
        "fit": lambda: make(rows, *labels, progressbar=False).threshold,
        **{name: partial(getattr(detector, name), rows) for name in scorings},
        "predict one row": partial(detector.predict, rows[:1]),
        **_shared_calls(detector, path),
        "update one row, and predict": lambda: detector.update(*one).predict(few),
    }


def _wrapper_calls(make, rows, labels):
    return {"fit and predict": lambda: make().fit(rows, *labels).predict(rows)}


def _subjects(size, hold, path):
    rng = np.random.default_rng(size)
    is_odd = rng.random(size) < 0.2
    measured = hold(3 + rng.standard_t(8, (size, WIDTH)) + is_odd[:, None])
    counts = hold(rng.poisson(np.where(is_odd[:, None], 2 + np.arange(WIDTH), 6)))
    models = {
        "poisson": (bayes.poisson, hold(rng.poisson(2, (size, 1)))),
        "bernoulli": (bayes.bernoulli, hold(is_odd[:, None])),
        "categorical": (bayes.categorical, hold(rng.integers(8, size=(size, 1)))),
        "multinomial": (bayes.multinomial, counts),
        "gaussian": (bayes.gaussian, measured),
    }
    for name, (make, rows) in models.items():
        yield name, _model_calls(make, rows, path)
    detectors = {
        "Hotelling": (anomaly.Hotelling, measured, []),
        "components": (partial(anomaly.Hotelling, n_components=3), measured, []),
        "VonMisesFisher": (anomaly.VonMisesFisher, measured, []),
        "Neighbors": (anomaly.Neighbors, measured, []),
        "labelled Neighbors": (anomaly.Neighbors, measured, [is_odd]),
        "NaiveBayes": (anomaly.NaiveBayes, counts, [is_odd]),
    }
    for name, arguments in detectors.items():
        yield name, _detector_calls(*arguments, path)
    yield "sklearn Hotelling", _wrapper_calls(wrappers.HotellingDetector, measured, [])
    yield "sklearn NaiveBayes", _wrapper_calls(wrappers.NaiveBayesClassifier, counts, [is_odd])
    yield "sklearn Neighbors", _wrapper_calls(wrappers.NeighborsClassifier, measured, [is_odd])


def _measure(call):
    """Milliseconds of a second call, and megabytes of the first."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    started = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - started), peak / 1e6


def study():
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for container, hold in {"array": np.asarray, "frame": pd.DataFrame}.items():
                for subject, calls in _subjects(size, hold, Path(folder, "saved.npz")):
                    for name, call in calls.items():
                        row = found.setdefault((subject, name), {})
                        row[f"{container} {size:,}"], row["MB, last"] = _measure(call)
    print(f"Milliseconds, on rows of {WIDTH} columns")
    table = pd.DataFrame(found).T
    print(table[sorted(table, key=lambda name: name == "MB, last")].round(1).to_string())
    return True
