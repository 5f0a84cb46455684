"""Each pair that conjugate-models has, as it and priorly give the same numbers of a posterior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from conjugate import distributions as laws
from conjugate import models
from scipy import stats

from priorly import bayes

MEAN, COVARIANCE = np.array([1.0, -2.0]), np.array([[1.5, 0.6], [0.6, 0.8]])
KERNEL, EYE = stats.multivariate_normal(MEAN, COVARIANCE), np.eye(2)
POINTS = np.array([1.5, 2, 3]), np.array([2.0, 1, 2.5])
GAMMA, BETA, DIRICHLET = laws.Gamma(2, 1.5), laws.Beta(2, 3), laws.Dirichlet(np.array([1.0, 2, 3]))
OUR_GAMMA, OUR_BETA = stats.gamma(2, scale=1 / 1.5), stats.beta(2, 3)
OUR_DIRICHLET, OUR_JOINT = stats.dirichlet([1, 2, 3]), stats.normal_inverse_gamma(0.5, 2, 3, 4)
JOINT = laws.NormalInverseGamma(mu=0.5, alpha=3, beta=4, nu=2)


class Pair(NamedTuple):
    """``rows(n, rng)`` gives the data, which ``ours`` and ``theirs`` turn into numbers."""

    rows: Callable
    ours: Callable
    theirs: Callable


def _pair(law, make, read, theirs):
    return Pair(
        lambda n, rng: law.rvs(n, rng), lambda x: read(make().update_posterior(x).conjugate), theirs
    )


def _numbers(law, *names):
    return np.hstack([np.ravel(getattr(law, name)) for name in names])


def _shape_and_rate(law):
    return law.args[0], 1 / law.kwds["scale"]


def _of_rate(law, make, update):
    return _pair(
        law,
        lambda: make(law, OUR_GAMMA),
        _shape_and_rate,
        lambda x: _numbers(update(x, n=len(x), prior=GAMMA), "alpha", "beta"),
    )


def _of_p(law, make, update):
    return _pair(
        law,
        lambda: make(law, OUR_BETA),
        lambda found: found.alpha if hasattr(found, "alpha") else found.args,
        lambda x: _numbers(update(x), "alpha", "beta"),
    )


def _of_categories(trials, make, update):
    law = stats.multinomial(trials, [0.2, 0.3, 0.5])
    return _pair(
        law,
        lambda: make(law, OUR_DIRICHLET),
        lambda found: found.alpha,
        lambda x: update(x=x.sum(axis=0), prior=DIRICHLET).alpha,
    )


def _of_mean(law, prior, theirs):
    return _pair(
        law,
        lambda: bayes.gaussian(law, prior),
        lambda found: _numbers(found, "mean", "cov"),
        theirs,
    )


def _mean_and_variance(law):
    return law.mu, law.sigma**2


def _of_both(law, make, theirs):
    return _pair(
        law,
        lambda: make(prior=OUR_JOINT),
        lambda found: [found.mean[0], found.beta, found.nu / 2, 1 / (2 * found.w.item())],
        lambda x: _numbers(theirs(x), "mu", "nu", "alpha", "beta"),
    )


def _sums(x):
    return {"x_total": x.sum(), "x2_total": x @ x, "n": len(x)}


def _unnormalised(law, make, unknowns, theirs):
    """Theirs has no normaliser, so log densities are compared between points."""
    return _pair(
        law,
        make,
        lambda found: np.diff(found.logpdf(*POINTS[:unknowns])),
        lambda x: np.diff(theirs(x)),
    )


def _regression_rows(n, rng):
    design = rng.normal(size=(n, 10))
    return rng.normal(design.sum(axis=1)), design


def _our_regression(rows):
    prior = bayes.NormalInverseGamma(np.full(10, 0.5), 2, 3, 4)
    found = bayes.regression(prior=prior).update_posterior(rows[0], design=rows[1]).conjugate
    return _numbers(found, "mean", "shape", "scale")


def _their_regression(rows):
    prior = laws.NormalInverseGamma(np.full(10, 0.5), alpha=3, beta=4, delta_inverse=np.eye(10) / 2)
    found = models.linear_regression(X=rows[1], y=rows[0], prior=prior)
    return _numbers(found, "mu", "alpha", "beta")


NORMAL, EXPONENTIAL = stats.norm(1, 2), stats.expon(scale=2)
ANGLES, WIDE = stats.vonmises(2, 0.7), stats.multivariate_normal([0, 0], 4 * EYE)

PAIRS = {
    "bernoulli_beta": _of_p(
        stats.bernoulli(0.4),
        bayes.bernoulli,
        lambda x: _each(lambda one, prior: models.bernoulli_beta(x=one, prior=prior), x, BETA),
    ),
    "binomial_beta": _of_p(
        stats.binom(7, 0.4),
        bayes.binomial,
        lambda x: models.binomial_beta(n=7 * len(x), x=x.sum(), prior=BETA),
    ),
    "negative_binomial_beta": _of_p(
        stats.nbinom(3, 0.4),
        bayes.negative_binomial,
        lambda x: models.negative_binomial_beta(r=3, n=len(x), x=x.sum(), prior=BETA),
    ),
    "geometric_beta": _of_p(
        stats.geom(0.4),
        bayes.geometric,
        lambda x: models.geometric_beta(x_total=x.sum(), n=len(x), prior=BETA),
    ),
    "categorical_dirichlet": _of_categories(1, bayes.categorical, models.categorical_dirichlet),
    "multinomial_dirichlet": _of_categories(5, bayes.multinomial, models.multinomial_dirichlet),
    "poisson_gamma": _of_rate(
        stats.poisson(2), bayes.poisson, lambda x, **o: models.poisson_gamma(x_total=x.sum(), **o)
    ),
    "exponential_gamma": _of_rate(
        EXPONENTIAL,
        bayes.exponential,
        lambda x, **o: models.exponential_gamma(x_total=x.sum(), **o),
    ),
    "gamma_known_shape": _of_rate(
        stats.gamma(3),
        bayes.gamma,
        lambda x, **o: models.gamma_known_shape(x_total=x.sum(), alpha=3, **o),
    ),
    "inverse_gamma_known_rate": _of_rate(
        stats.invgamma(3),
        bayes.inverse_gamma,
        lambda x, **o: models.inverse_gamma_known_rate(
            reciprocal_x_total=(1 / x).sum(), alpha=3, **o
        ),
    ),
    "pareto_gamma": _of_rate(
        stats.pareto(2, scale=3),
        bayes.pareto,
        lambda x, **o: models.pareto_gamma(ln_x_total=np.log(x).sum(), x_m=3, **o),
    ),
    "weibull_inverse_gamma_known_shape": _of_rate(
        stats.weibull_min(1.7),
        bayes.weibull,
        lambda x, n, prior: models.weibull_inverse_gamma_known_shape(
            n=n, x_beta_total=(x**1.7).sum(), prior=laws.InverseGamma(prior.alpha, prior.beta)
        ),
    ),
    "uniform_pareto": _pair(
        stats.uniform(0, 3),
        lambda: bayes.uniform(prior=stats.pareto(2, scale=1.5)),
        lambda found: (found.args[0], found.kwds["scale"]),
        lambda x: _numbers(
            models.uniform_pareto(x_max=x.max(), n=len(x), prior=laws.Pareto(1.5, 2)),
            "alpha",
            "x_m",
        ),
    ),
    "normal_known_variance": _of_mean(
        NORMAL,
        stats.norm(0, 3),
        lambda x: _mean_and_variance(
            models.normal_known_variance(x_total=x.sum(), n=len(x), var=4, prior=laws.Normal(0, 3))
        ),
    ),
    "normal_known_precision": _of_mean(
        NORMAL,
        stats.norm(0, 3),
        lambda x: _mean_and_variance(
            models.normal_known_precision(
                x_total=x.sum(), n=len(x), precision=0.25, prior=laws.Normal(0, 3)
            )
        ),
    ),
    "normal_known_mean": _pair(
        NORMAL,
        lambda: bayes.gaussian(NORMAL, stats.invgamma(3, scale=4)),
        lambda found: (found.args[0], found.kwds["scale"]),
        lambda x: _numbers(
            models.normal_known_mean(**_sums(x), mu=1, prior=laws.InverseGamma(3, 4)),
            "alpha",
            "beta",
        ),
    ),
    "normal": _of_both(NORMAL, bayes.gaussian, lambda x: models.normal(**_sums(x), prior=JOINT)),
    "log_normal": _of_both(
        stats.lognorm(0.8),
        bayes.lognormal,
        lambda x: models.log_normal(
            ln_x_total=(logs := np.log(x)).sum(), ln_x2_total=logs @ logs, n=len(x), prior=JOINT
        ),
    ),
    "multivariate_normal_known_covariance": _of_mean(
        KERNEL,
        WIDE,
        lambda x: _numbers(
            models.multivariate_normal_known_covariance(
                n=len(x),
                x_bar=x.mean(0),
                cov=COVARIANCE,
                prior=laws.MultivariateNormal(WIDE.mean, WIDE.cov),
            ),
            "mu",
            "cov",
        ),
    ),
    "multivariate_normal_known_precision": _of_mean(
        KERNEL,
        WIDE,
        lambda x: _numbers(
            models.multivariate_normal_known_precision(
                n=len(x),
                x_bar=x.mean(0),
                precision=np.linalg.inv(COVARIANCE),
                prior=laws.MultivariateNormal(WIDE.mean, WIDE.cov),
            ),
            "mu",
            "cov",
        ),
    ),
    "multivariate_normal_known_mean": _pair(
        KERNEL,
        lambda: bayes.gaussian(KERNEL, stats.invwishart(4, 2 * EYE)),
        lambda found: _numbers(found, "df", "scale"),
        lambda x: _numbers(
            models.multivariate_normal_known_mean(
                X=x, mu=MEAN, prior=laws.InverseWishart(4, 2 * EYE)
            ),
            "nu",
            "psi",
        ),
    ),
    "multivariate_normal": _pair(
        KERNEL,
        lambda: bayes.gaussian(prior=bayes.GaussianWishart([0, 0], 0.5, 4, EYE / 2)),
        lambda found: np.append(_numbers(found, "mean", "beta", "nu"), np.linalg.inv(found.w)),
        lambda x: _numbers(
            models.multivariate_normal(
                X=x, prior=laws.NormalInverseWishart(np.zeros(2), 0.5, 4, 2 * EYE)
            ),
            "mu",
            "kappa",
            "nu",
            "psi",
        ),
    ),
    "linear_regression": Pair(_regression_rows, _our_regression, _their_regression),
    "gamma": _unnormalised(
        stats.gamma(2, scale=0.6),
        lambda: bayes.gamma(prior={"shape": EXPONENTIAL, "rate": EXPONENTIAL}),
        2,
        lambda x: models.gamma(
            x_total=x.sum(),
            x_prod=x.prod(),
            n=len(x),
            prior=laws.GammaProportional(np.exp(-0.5), 0.5, 0, 0),
        ).approx_log_likelihood(*POINTS),
    ),
    "gamma_known_rate": _unnormalised(
        stats.gamma(2, scale=0.5),
        lambda: bayes.gamma(stats.gamma(1, scale=0.5), {"shape": EXPONENTIAL}),
        1,
        lambda x: models.gamma_known_rate(
            x_prod=x.prod(),
            n=len(x),
            beta=2,
            prior=laws.GammaKnownRateProportional(np.exp(-0.5), 0, 0),
        ).approx_log_likelihood(POINTS[0], 2),
    ),
    "beta": _unnormalised(
        stats.beta(2, 3),
        lambda: bayes.beta(prior={"a": EXPONENTIAL, "b": EXPONENTIAL}),
        2,
        lambda x: models.beta(
            x_prod=x.prod(),
            one_minus_x_prod=(1 - x).prod(),
            n=len(x),
            prior=laws.BetaProportional(np.exp(-0.5), np.exp(-0.5), 0),
        ).approx_log_likelihood(*POINTS),
    ),
    "von_mises_known_direction": _unnormalised(
        ANGLES,
        lambda: bayes.von_mises_fisher(ANGLES, EXPONENTIAL),
        1,
        lambda x: models.von_mises_known_direction(
            centered_cos_total=np.cos(x - 0.7).sum(),
            n=len(x),
            prior=laws.VonMisesKnownDirectionProportional(0, -0.5),
        ).approx_log_likelihood(POINTS[0]),
    ),
    "von_mises_known_concentration": _pair(
        ANGLES,
        lambda: bayes.von_mises_fisher(ANGLES, stats.vonmises(1.5, 0.2)),
        lambda found: (found.kappa, np.arctan2(*found.mu[::-1])),
        lambda x: _numbers(
            models.von_mises_known_concentration(
                cos_total=np.cos(x).sum(),
                sin_total=np.sin(x).sum(),
                n=len(x),
                kappa=2,
                prior=laws.VonMisesKnownConcentration(1.5 / 2, 0.2),
            ),
            "a",
            "b",
        ),
    ),
    "hypergeometric_beta_binomial": _pair(
        stats.binom(5, 0.4),
        lambda: bayes.hypergeometric(stats.hypergeom(10**7, 0, 5), stats.betabinom(10**7, 2, 3)),
        lambda found: found.args,
        lambda x: _numbers(
            models.hypergeometric_beta_binomial(
                x_total=x.sum(), n=5 * len(x), prior=laws.BetaBinomial(10**7, 2, 3)
            ),
            "n",
            "alpha",
            "beta",
        ),
    ),
}


def _each(update, rows, belief):
    for row in rows:
        belief = update(row, belief)
    return belief
