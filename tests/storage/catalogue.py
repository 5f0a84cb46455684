"""The public calls behind each file in ``format_1/``.

``python -m tests.storage.catalogue`` writes the files that are missing. A file that exists is never
written again: it stands for those that users hold. So no entry may change, or draw at random.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import preliz as pz
import pymc as pm
from pymc_extras.prior import Prior
from scipy import sparse, stats

from priorly import anomaly, bayes, priors

FOLDER = Path(__file__).with_name("format_1")

COUNTS = np.array([2, 0, 4, 3, 1])
TABLE = (np.arange(1, 73).reshape(24, 3) ** 3 % [23, 29, 31] + 1).astype(float)
IS_ODD = np.arange(24) % 4 == 3
DAYS = pd.date_range("2024-03-20", periods=24, tz="Europe/Paris", name="day")
FRAME = pd.DataFrame(TABLE, DAYS, ["a", "b", "c"])
PAIRS = FRAME[["a", "b"]] / 10
SCALE = np.array([[0.4, -0.1], [-0.1, 0.3]])
KERNEL = stats.multivariate_normal([1, 1.5], [[0.5, 0.1], [0.1, 0.8]])


def rate(prior, **options):
    return bayes.poisson(prior=prior, **options).update_posterior(COUNTS)


def gaussian(prior, kernel=KERNEL):
    return bayes.gaussian(kernel, prior).update_posterior(PAIRS)


def without_rows():
    detector = anomaly.NaiveBayes(FRAME[:16], IS_ODD[:16], model_lightweight=False, random_seed=1)
    return detector.update(FRAME[16:], IS_ODD[16:])


CLOSED_FORMS = {
    "bernoulli": lambda: bayes.bernoulli(prior=stats.beta(2, 3.5)).update_posterior([1, 0, 1]),
    "binomial": lambda: (
        bayes.binomial(stats.binom(6, 0.5), categories=["won", "lost"])
        .update_posterior(COUNTS, weights=[1, 2, 0.5, 1, 1], trials=[4, 4, 5, 9, 1])
        .update_posterior(pd.DataFrame({"won": [3], "lost": [1]}))
    ),
    "categorical": lambda: bayes.categorical(
        prior=stats.dirichlet([1, 2, 3]), categories=["red", 2, (1, "b")]
    ).update_posterior(["red", 2, "red"]),
    "multinomial": lambda: bayes.multinomial().update_posterior(FRAME),
    "poisson": lambda: (
        bayes.poisson(prior=stats.gamma(2.5, scale=0.7))
        .update_posterior(COUNTS, exposure=[1, 2, 0.5, 1, 3])
        .update_posterior(stats.poisson(2.5))
    ),
    "past_the_row_limit": lambda: bayes.poisson(prior=stats.gamma(1)).update_posterior(
        np.arange(1_000_001) % 3
    ),
    "gaussian_mean": lambda: gaussian(stats.multivariate_normal([0, 1], [[4, -1], [-1, 3]])),
    "gaussian_precision": lambda: gaussian(stats.wishart(3.7, SCALE)),
    "gaussian_covariance": lambda: gaussian({"covariance": stats.invwishart(3, SCALE)}),
    "gaussian_both": lambda: gaussian(bayes.GaussianWishart([0, 1], 0.6, 3.7, SCALE), None),
    "gaussian_reference": lambda: gaussian("reference", None).update_posterior(KERNEL),
    "gaussian_graph": lambda: bayes.gaussian(
        prior=bayes.GWishart([("c", "a"), ("c", "b")], 4, 90)
    ).update_posterior(FRAME),
    "exponential": lambda: bayes.exponential().update_posterior(TABLE[:, 0]),
    "gamma": lambda: bayes.gamma(stats.gamma(2.5), stats.gamma(2)).update_posterior(PAIRS["a"]),
    "inverse_gamma": lambda: bayes.inverse_gamma(stats.invgamma(3)).update_posterior(PAIRS["a"]),
    "weibull": lambda: bayes.weibull(stats.weibull_min(2)).update_posterior(PAIRS["a"]),
    "pareto": lambda: bayes.pareto(stats.pareto(1, scale=0.05)).update_posterior(PAIRS["a"]),
    "geometric": lambda: bayes.geometric(stats.geom(0.5, -1)).update_posterior(COUNTS),
    "negative_binomial": lambda: bayes.negative_binomial(stats.nbinom(2.5, 0.5)).update_posterior(
        COUNTS
    ),
    "lognormal": lambda: bayes.lognormal().update_posterior(PAIRS["a"]),
    "uniform": lambda: bayes.uniform(prior=stats.pareto(2)).update_posterior(PAIRS["a"]),
    "hypergeometric": lambda: bayes.hypergeometric(
        prior=stats.betabinom(90, 1, 2)
    ).update_posterior(COUNTS, trials=6),
    "beta": lambda: bayes.beta(prior={"a": stats.gamma(2)}).update_posterior(PAIRS["a"] / 3),
    "unit_lindley": lambda: bayes.unit_lindley(
        prior=bayes.LindleyConjugate(1, 1, 1)
    ).update_posterior(PAIRS["a"] / 3),
    "gamma_both": lambda: bayes.gamma(
        prior=bayes.gamma().update_posterior(PAIRS["a"]).conjugate
    ).update_posterior(PAIRS["b"]),
    "von_mises_fisher_model": lambda: bayes.von_mises_fisher(
        prior=stats.vonmises_fisher([0.6, 0.8, 0], 1)
    ).update_posterior(FRAME),
    "von_mises": lambda: bayes.von_mises_fisher(stats.vonmises(2)).update_posterior(PAIRS["a"]),
    "regression": lambda: bayes.regression(
        prior=bayes.NormalInverseGamma([0, 1], SCALE / 9, 2, 30)
    ).update_posterior(FRAME["c"], design=PAIRS),
    "forgetting": lambda: bayes.poisson(prior=stats.gamma(1)).update_posterior(
        COUNTS, forgetting=0.8
    ),
    "jeffreys": lambda: rate("jeffreys"),
    "jeffreys_mean": lambda: gaussian(priors.jeffreys("mean")),
    "mixture": lambda: rate(priors.mixture([stats.gamma(2), pm.Gamma.dist(9, 3)], [0.7, 0.3])),
    "robustify": lambda: rate(priors.robustify(stats.gamma(20, scale=0.1), 0.2)),
}

SAMPLED_SCALARS = {
    "scipy": lambda: rate(stats.lognorm(0.5), random_seed=1),
    "histogram": lambda: rate(stats.rv_histogram(([1, 3], [0, 2, 3]), density=False)),
    "pymc": lambda: rate(pm.Truncated.dist(pm.Gamma.dist(3, 2), 0.5, 9)),
    "preliz": lambda: rate(pz.BetaScaled(2, 2, 1, 3)),
    "derived": lambda: rate(pz.Mixture([pz.HalfStudentT(3, 2), pz.Kumaraswamy(2, 3)], [0.6, 0.4])),
    "pymc_extras": lambda: rate(Prior("Normal", mu=0, sigma=0.5, transform="exp")),
    "sampled_posterior": lambda: rate(bayes.poisson(prior=stats.lognorm(0.5)).conjugate),
}

SAMPLED_GAUSSIANS = {
    "gaussian_dict": lambda: bayes.gaussian(
        KERNEL,
        {"mean": stats.multivariate_t([1, 1], df=4), "sd": stats.halfnorm(), "correlation": 2.5},
    ),
    "gaussian_lkj": lambda: bayes.gaussian(
        KERNEL, {"covariance": pm.LKJCholeskyCov.dist(2, 2, pm.HalfNormal.dist(1))}
    ),
}

DETECTORS = {
    "hotelling": lambda: anomaly.Hotelling(FRAME[:10], 0.1, random_seed=1).update(FRAME[10:]),
    "hotelling_components": lambda: anomaly.Hotelling(
        FRAME.tz_localize(None).to_period(), n_components=2, confidence=0.9, random_seed=1
    ),
    "von_mises_fisher": lambda: anomaly.VonMisesFisher(TABLE, random_seed=np.random.default_rng(1)),
    "neighbors": lambda: anomaly.Neighbors(
        FRAME.set_index(IS_ODD, append=True), distance_measure=np.inf, random_seed=1
    ),
    "neighbors_labelled": lambda: anomaly.Neighbors(
        FRAME,
        np.where(IS_ODD, "odd", "usual"),
        nearing_mode="LMNN",
        prior_prob_determine={"odd": 1, "usual": 2},
        random_seed=1,
    ),
    "naive_bayes": lambda: anomaly.NaiveBayes(
        sparse.csr_array(TABLE), IS_ODD, [[1, 2, 3], [2, 1, 1]], random_seed=1
    ),
    "naive_bayes_without_rows": without_rows,
    "subspaces": lambda: anomaly.Subspaces(FRAME, n_masks=4, random_seed=1),
    "covariance_change": lambda: anomaly.CovarianceChange(FRAME, window=5, random_seed=1),
    "predictive": lambda: anomaly.Predictive(bayes.gaussian(), data=FRAME, random_seed=1),
}

SHIFTING = np.resize(TABLE[:, 0], 530) + 40 * (np.arange(530) > 300)
CHANGE_POINTS = {
    "change_point": lambda: anomaly.ChangePoint(SHIFTING, max_candidates=8),
    "change_point_model": lambda: anomaly.ChangePoint(
        FRAME["a"] + 20 * (np.arange(24) > 9), bayes.poisson(prior=stats.expon(scale=20))
    ),
}

GROUPED = {
    "groups": lambda: bayes.gaussian().update_posterior(PAIRS, groups=np.where(IS_ODD, "x", "y")),
    "groups_forgetting": lambda: bayes.poisson(prior=stats.gamma(1)).update_posterior(
        TABLE[:, 0] % 4, groups=np.arange(24) % 3, forgetting=0.9
    ),
}

SERIES = {
    "unit_lindley_arma": lambda: bayes.UnitLindleyARMA((1, 0), random_seed=1).update_posterior(
        FRAME["a"] / 25, design=FRAME[["b"]]
    ),
    "predictive_series": lambda: anomaly.Predictive(SERIES["unit_lindley_arma"](), random_seed=1),
}

CATALOGUE = CHANGE_POINTS | GROUPED | CLOSED_FORMS | SAMPLED_SCALARS | SAMPLED_GAUSSIANS | DETECTORS
CATALOGUE |= SERIES

if __name__ == "__main__":
    for name, make in CATALOGUE.items():
        if not (path := FOLDER / f"{name}.npz").exists():
            make().save(path)
