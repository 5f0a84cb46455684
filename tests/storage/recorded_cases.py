"""Saved files whose default prior, parameter names or inputs a new call treats differently.

A fresh fit is no reference for these, so each file has the results that the release which wrote it
gave. To add a case, run this script with that release first on ``PYTHONPATH``. It writes only the
files that are missing. ``build`` need run only in that release; ``update`` runs in every release.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import preliz as pz
from scipy import stats

from priorly import anomaly, bayes, priors

FIXTURE_DIRECTORY = Path(__file__).with_name("recorded_05c7194")

COUNTS = np.array([500, 510, 490, 505])
SIZES = np.array([110.0, 125, 118, 102, 131])
TABLE = (np.arange(1, 73).reshape(24, 3) ** 3 % [23, 29, 31] + 1).astype(float)
FRAME = pd.DataFrame(TABLE, columns=["a", "b", "c"])
EDGES = [("c", "a"), ("c", "b")]
LOTS = np.resize([200, 200, 200, 20_000], 24)
DEFECTS = np.round(LOTS * (0.03 + TABLE[:, 0] / 600))
STEPS = np.resize(TABLE[:, 0], 120) + 40 * (np.arange(120) >= 70)


@dataclass(frozen=True)
class RecordedCase:
    build: Callable
    update: Callable
    is_sampled: bool = False


def create_model_case(constructor, data, is_sampled=False, is_empty=False, **options):
    def update(model):
        return model.update_posterior(data, **options)

    return RecordedCase(
        constructor if is_empty else lambda: update(constructor()), update, is_sampled
    )


def create_pair_case(columns):
    def build():
        return bayes.binomial().update_posterior(pd.DataFrame([[20, 100]], columns=columns))

    return RecordedCase(build, lambda model: model.update_posterior(3, trials=10))


def create_graph_model(**options):
    return bayes.gaussian(prior=bayes.GWishart(EDGES, **options))


def create_kernel_model():
    return bayes.gaussian(stats.norm(100, 15))


def create_lognormal(prior=None):
    return lambda: bayes.lognormal(stats.lognorm(0.2, scale=100), prior, random_seed=1)


def create_continued_multinomial():
    first = bayes.multinomial().update_posterior(pd.DataFrame({"x": [60], "y": [40]}))
    return bayes.multinomial(prior=first.conjugate)


MODEL_CASES = {
    "poisson": create_model_case(bayes.poisson, COUNTS),
    "poisson_empty": create_model_case(bayes.poisson, COUNTS, is_empty=True),
    "poisson_kernel": create_model_case(lambda: bayes.poisson(stats.poisson(3)), COUNTS),
    "poisson_groups": create_model_case(bayes.poisson, COUNTS, groups=list("xyxy")),
    "gaussian_kernel": create_model_case(create_kernel_model, SIZES),
    "gaussian_kernel_empty": create_model_case(create_kernel_model, SIZES, is_empty=True),
    "gaussian_kernel_groups": create_model_case(create_kernel_model, SIZES, groups=list("xyxyx")),
    "gaussian_kernel_columns": create_model_case(
        lambda: bayes.gaussian(stats.multivariate_normal(np.ones(3))), FRAME
    ),
    "graph_without_scale": create_model_case(create_graph_model, FRAME),
    "graph_without_scale_empty": create_model_case(create_graph_model, FRAME, is_empty=True),
    "lognormal": create_model_case(bayes.lognormal, SIZES),
    "lognormal_groups": create_model_case(bayes.lognormal, TABLE[:, 0], groups=np.arange(24) % 2),
    "lognormal_kernel": create_model_case(create_lognormal(), SIZES),
    "lognormal_mean": create_model_case(create_lognormal({"mean": stats.norm(4, 1)}), SIZES),
    "lognormal_precision": create_model_case(
        create_lognormal({"precision": stats.gamma(2)}), SIZES
    ),
    "lognormal_jeffreys": create_model_case(create_lognormal(priors.jeffreys("mean")), SIZES),
    "lognormal_sampled": create_model_case(
        create_lognormal({"mean": stats.t(4, 4), "sd": stats.halfnorm()}), SIZES, is_sampled=True
    ),
    "binomial_sum_count": create_pair_case(["sum", "count"]),
    "binomial_failed_passed": create_pair_case(["failed", "passed"]),
    "multinomial_continued": create_model_case(
        create_continued_multinomial, pd.DataFrame({"y": [4], "x": [6]})
    ),
    "weibull_rate": create_model_case(
        lambda: bayes.weibull(stats.weibull_min(2), {"rate": stats.invgamma(3, scale=8)}),
        SIZES / 100,
    ),
    "asymmetric_laplace": create_model_case(
        lambda: bayes.gaussian(
            stats.norm(0, 1), {"mean": pz.AsymmetricLaplace(kappa=1, mu=0, b=10)}
        ),
        SIZES / 100,
        is_sampled=True,
    ),
    "von_mises_fisher": create_model_case(bayes.von_mises_fisher, FRAME),
}

DETECTOR_CASES = {
    "naive_bayes_balanced": RecordedCase(
        lambda: anomaly.NaiveBayes(FRAME, ["fraud", "ok"] * 12, random_seed=1),
        lambda detector: detector.predict_dissimilarity(FRAME),
    ),
    "neighbors_balanced": RecordedCase(
        lambda: anomaly.Neighbors(FRAME, ["fraud", "ok"] * 12, random_seed=1),
        lambda detector: next(iter(detector.predict_dissimilarity(FRAME + 1).values())),
    ),
    "hotelling_categorical": RecordedCase(
        lambda: anomaly.Hotelling(FRAME.assign(c=pd.Categorical([10, 20, 30] * 8)), random_seed=1),
        lambda detector: detector.predict_dissimilarity(FRAME),
    ),
    "hotelling_without_index": RecordedCase(
        lambda: anomaly.Hotelling(FRAME[:12], random_seed=1).update(TABLE[12:]),
        lambda detector: detector.predict_dissimilarity(FRAME),
    ),
    "predictive_poisson": RecordedCase(
        lambda: anomaly.Predictive(bayes.poisson(), data=COUNTS, random_seed=1),
        lambda detector: detector.model.summary(),
    ),
    "predictive_gaussian_kernel": RecordedCase(
        lambda: anomaly.Predictive(create_kernel_model(), data=SIZES, random_seed=1),
        lambda detector: detector.model.summary(),
    ),
    "predictive_lots": RecordedCase(
        lambda: anomaly.Predictive(
            bayes.binomial().update_posterior(DEFECTS, trials=LOTS), random_seed=1
        ),
        lambda detector: detector.model.summary(),
    ),
    "change_point_poisson": RecordedCase(
        lambda: anomaly.ChangePoint(STEPS[:90], bayes.poisson()),
        lambda detector: detector.update(STEPS[90:]).change_probability,
    ),
    "change_point_default": RecordedCase(
        lambda: anomaly.ChangePoint(STEPS), lambda detector: detector.change_probability
    ),
    "change_point_booleans": RecordedCase(
        lambda: anomaly.ChangePoint(STEPS > 15), lambda detector: detector.change_probability
    ),
}

if __name__ == "__main__":
    FIXTURE_DIRECTORY.mkdir(exist_ok=True)
    for name, case in (MODEL_CASES | DETECTOR_CASES).items():
        if (path := FIXTURE_DIRECTORY / f"{name}.npz").exists():
            continue
        original = case.build()
        original.save(path)
        result = case.update(original)
        if name in MODEL_CASES:
            result = result.summary()
        record = {"index": list(getattr(result, "index", ())), "values": np.array(result).tolist()}
        path.with_suffix(".json").write_text(json.dumps(record) + "\n")
