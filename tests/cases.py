"""The conformance table: one row for each family. A new family adds a row here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import stats

from priorly import bayes

MEAN = np.array([1.0, -2.0])
COVARIANCE = np.array([[1.5, 0.6], [0.6, 0.8]])
SCALE = np.array([[0.4, -0.1], [-0.1, 0.3]])
KERNEL = stats.multivariate_normal(MEAN, COVARIANCE)
STAR, WIDE = [(0, 2), (1, 2)], np.array([[1.5, 0.3, 0.6], [0.3, 0.8, 0.4], [0.6, 0.4, 1.0]])
P = [0.2, 0.5, 0.3]


@dataclass(frozen=True)
class Case:
    """``rows(rng, n)`` gives the arguments of an update, by name.

    ``log_density(conjugate, variables)`` and ``log_predictive(model, row)`` use SciPy alone.
    """

    make: Callable
    rows: Callable
    log_density: Callable
    log_predictive: Callable
    is_proper: bool = field(default=True)
    by_quadrature: bool = field(default=False)

    def allowed(self, weights):
        """A population is drawn in whole members."""
        is_whole = weights is not None and self.make().name == "hypergeometric"
        return np.round(weights) if is_whole else weights

    def fitted(self, n=12, seed=0):
        return self.make().update_posterior(**self.rows(np.random.default_rng(seed), n))


def take(rows, chosen):
    return {name: values[chosen] for name, values in rows.items()}


def _binomial_rows(rng, n):
    trials = rng.integers(1, 9, n)
    return {"posterior": rng.binomial(trials, 0.35), "trials": trials}


def _poisson_rows(rng, n):
    exposure = rng.uniform(0.5, 3, n)
    return {"posterior": rng.poisson(2 * exposure), "exposure": exposure}


def _gaussian_rows(rng, n):
    return {"posterior": rng.multivariate_normal(MEAN, COVARIANCE, n)}


def _beta_density(conjugate, at):
    return stats.beta(*conjugate.alpha).logpdf(at["p"])


def _successes_predictive(model, row):
    trials, successes = row.get("trials", 1), row["posterior"]
    return model.predictive_for(trials=trials).logpmf(successes)


def _gaussian_predictive(model, row):
    return model.predictive.logpdf(row["posterior"])


def _gaussian_wishart_density(conjugate, at):
    covariance = np.linalg.inv(conjugate.beta * at["precision"])
    given = stats.multivariate_normal(conjugate.mean, covariance).logpdf(at["mean"])
    return given + stats.wishart(conjugate.nu, conjugate.w).logpdf(at["precision"])


def _lognormal_density(conjugate, at):
    of_logs = {"mean": np.reshape(at["mu"], 1), "precision": np.reshape(at["precision"], (1, 1))}
    return _gaussian_wishart_density(conjugate, of_logs)


def _star_density(law, at):
    """Each leaf's regression on the hub, and the hub's own precision, are independent."""
    precision, scale, delta = at["precision"], law.scale, law.delta
    total = stats.multivariate_normal(law.mean, at["covariance"] / law.beta).logpdf(at["mean"])
    total += stats.gamma(delta / 2, scale=2 / scale[2, 2]).logpdf(1 / at["covariance"][2, 2])
    for leaf in (0, 1):
        own, slope = precision[leaf, leaf], scale[leaf, 2] / scale[2, 2]
        left = scale[leaf, leaf] - slope * scale[leaf, 2]
        total += stats.gamma((delta + 1) / 2, scale=2 / left).logpdf(own)
        total += stats.norm(-own * slope, np.sqrt(own / scale[2, 2])).logpdf(precision[leaf, 2])
    return total


def _transformed(make, law, name, is_proper=True):
    """One number a row, drawn from ``law``, and one unknown."""
    density = "logpmf" if hasattr(law, "pmf") else "logpdf"
    return Case(
        make,
        lambda rng, n: {"posterior": law.rvs(n, rng)},
        _lognormal_density if name is None else lambda law, at: law.logpdf(at[name]),
        lambda model, row: getattr(model.predictive, density)(row["posterior"]),
        is_proper,
    )


def _by_quadrature(make, law, is_proper=True):
    """Their densities are checked against SciPy's in test_shapes.py and test_directions.py."""
    return Case(
        make,
        lambda rng, n: {"posterior": law.rvs(n, rng)},
        lambda law, at: law.logpdf(*(at[name] for name in getattr(law, "names", ["mean"]))),
        lambda model, row: model.predictive.logpdf(row["posterior"]),
        is_proper,
        by_quadrature=True,
    )


def _regression(prior):
    def rows(rng, n):
        design = np.column_stack([np.ones(n), rng.normal(2, 1, n)])
        return {"posterior": rng.normal(design @ [1, -0.5], 0.8), "design": design}

    def log_density(law, at):
        given = stats.multivariate_normal(law.mean, at["sd"] ** 2 * np.linalg.inv(law.precision))
        of_variance = stats.invgamma(law.shape, scale=law.scale).logpdf(at["sd"] ** 2)
        return given.logpdf(at["coef"]) + of_variance + np.log(2 * at["sd"])

    return Case(
        lambda: bayes.regression(prior=prior),
        rows,
        log_density,
        lambda model, row: model.predictive_for(design=row["design"]).logpdf(row["posterior"])[0],
        is_proper=prior is not None,
    )


SPHERE, CIRCLE = stats.vonmises_fisher([0.6, 0, -0.8], 3), stats.vonmises_fisher([-1, 0], 2)
GAMMA, BETA = stats.gamma(2.5, scale=0.7), stats.beta(4.5, 3.5)
LOGNORMAL = stats.lognorm(0.6, scale=2)

CASES = {
    "bernoulli": Case(
        lambda: bayes.bernoulli(prior=stats.beta(2, 3.5)),
        lambda rng, n: {"posterior": rng.binomial(1, 0.35, n)},
        _beta_density,
        _successes_predictive,
    ),
    "binomial": Case(
        lambda: bayes.binomial(prior=stats.beta(2, 3.5)),
        _binomial_rows,
        _beta_density,
        _successes_predictive,
    ),
    "categorical": Case(
        lambda: bayes.categorical(prior=stats.dirichlet([1.5, 2, 1])),
        lambda rng, n: {"posterior": rng.choice(3, (n, 1), p=P)},
        lambda conjugate, at: conjugate.logpdf(at["p"]),
        lambda model, row: model.predictive.logpmf(np.eye(3, dtype=int)[row["posterior"][0]]),
    ),
    "multinomial": Case(
        lambda: bayes.multinomial(prior=stats.dirichlet([1.5, 2, 1])),
        lambda rng, n: {"posterior": rng.multinomial(rng.integers(1, 9, n), P)},
        lambda conjugate, at: conjugate.logpdf(at["p"]),
        lambda model, row: model.predictive_for(trials=row["posterior"].sum()).logpmf(
            row["posterior"]
        ),
    ),
    "poisson": Case(
        lambda: bayes.poisson(prior=stats.gamma(2.5, scale=0.7)),
        _poisson_rows,
        lambda conjugate, at: conjugate.logpdf(at["rate"]),
        lambda model, row: model.predictive_for(exposure=row["exposure"]).logpmf(row["posterior"]),
    ),
    "gaussian mean": Case(
        lambda: bayes.gaussian(KERNEL, stats.multivariate_normal([0, -1], [[4, -1], [-1, 3]])),
        _gaussian_rows,
        lambda conjugate, at: conjugate.logpdf(at["mean"]),
        _gaussian_predictive,
    ),
    "gaussian precision": Case(
        lambda: bayes.gaussian(KERNEL, stats.wishart(3.7, SCALE)),
        _gaussian_rows,
        lambda conjugate, at: conjugate.logpdf(at["precision"]),
        _gaussian_predictive,
    ),
    "gaussian both": Case(
        lambda: bayes.gaussian(prior=bayes.GaussianWishart([0, -1], 0.6, 3.7, SCALE)),
        _gaussian_rows,
        _gaussian_wishart_density,
        _gaussian_predictive,
    ),
    "gaussian one column": Case(
        lambda: bayes.gaussian(prior=bayes.GaussianWishart([0.5], 0.6, 2.3, [[0.4]])),
        lambda rng, n: {"posterior": rng.normal(1, 1.2, n)},
        _gaussian_wishart_density,
        _gaussian_predictive,
    ),
    "gaussian reference": Case(
        bayes.gaussian,
        _gaussian_rows,
        _gaussian_wishart_density,
        _gaussian_predictive,
        is_proper=False,
    ),
    "gaussian covariance": Case(
        lambda: bayes.gaussian(KERNEL, stats.invwishart(3.7, COVARIANCE)),
        _gaussian_rows,
        # The density of the precision, which is what the model declares.
        lambda law, at: law.logpdf(at["covariance"]) + 3 * np.linalg.slogdet(at["covariance"])[1],
        _gaussian_predictive,
    ),
    "graph": Case(
        lambda: bayes.gaussian(prior=bayes.GWishart(STAR, 3.7, WIDE, mean=[0, -1, 0], beta=0.6)),
        lambda rng, n: {"posterior": rng.multivariate_normal([1, -2, 0], WIDE, n)},
        _star_density,
        _gaussian_predictive,
    ),
    "exponential": _transformed(bayes.exponential, stats.expon(scale=0.6), "rate", False),
    "gamma": _transformed(
        lambda: bayes.gamma(stats.gamma(2.4), GAMMA), stats.gamma(2.4, scale=0.6), "rate"
    ),
    "inverse gamma": _transformed(
        lambda: bayes.inverse_gamma(stats.invgamma(3.2), GAMMA), stats.invgamma(3.2), "scale"
    ),
    "weibull": _transformed(
        lambda: bayes.weibull(stats.weibull_min(1.7), GAMMA), stats.weibull_min(1.7), "rate"
    ),
    "pareto": _transformed(
        lambda: bayes.pareto(stats.pareto(1, scale=0.5), GAMMA), stats.pareto(2, scale=0.5), "shape"
    ),
    "geometric": _transformed(lambda: bayes.geometric(prior=BETA), stats.geom(0.4), "p"),
    "negative binomial": _transformed(
        lambda: bayes.negative_binomial(stats.nbinom(2.6, 0.5), BETA), stats.nbinom(2.6, 0.5), "p"
    ),
    "lognormal": _transformed(
        lambda: bayes.lognormal(prior=stats.normal_inverse_gamma(0.5, 0.6, 2.3, 0.9)),
        LOGNORMAL,
        None,
    ),
    "lognormal mean": _transformed(
        lambda: bayes.lognormal(LOGNORMAL, stats.norm(0.5, 2)), LOGNORMAL, "mu"
    ),
    "uniform": _transformed(
        lambda: bayes.uniform(prior=stats.pareto(3.5, scale=1.5)), stats.uniform(0, 2), "upper"
    ),
    "hypergeometric": Case(
        lambda: bayes.hypergeometric(stats.hypergeom(10**6, 0, 1), stats.betabinom(10**6, 2, 3.5)),
        _binomial_rows,
        lambda law, at: stats.beta(*law.args[1:]).logpdf(at["p"]),
        _successes_predictive,
    ),
    "beta": _by_quadrature(lambda: bayes.beta(prior={"a": GAMMA, "b": GAMMA}), stats.beta(2, 1.5)),
    "unit lindley": replace(
        _transformed(
            lambda: bayes.unit_lindley(prior=bayes.LindleyConjugate(3.5, 1.2, 4)),
            stats.beta(2, 1.5),
            "mu",
        ),
        by_quadrature=True,
    ),
    "gamma shape": _by_quadrature(
        lambda: bayes.gamma(stats.gamma(1, scale=0.6), {"shape": GAMMA}), stats.gamma(2, scale=0.6)
    ),
    "gamma both": _by_quadrature(bayes.gamma, stats.gamma(2, scale=0.6), is_proper=False),
    "direction mean": _by_quadrature(
        lambda: bayes.von_mises_fisher(SPHERE, stats.vonmises_fisher([1, 0, 0], 1.5)), SPHERE
    ),
    "direction kappa": _by_quadrature(lambda: bayes.von_mises_fisher(SPHERE, GAMMA), SPHERE),
    "direction both": _by_quadrature(
        lambda: bayes.von_mises_fisher(prior={"mean": stats.vonmises(1, 2.5), "kappa": GAMMA}),
        CIRCLE,
    ),
    "regression": _regression(bayes.NormalInverseGamma([0.5, 0], SCALE, 2.3, 1.4)),
    "regression reference": _regression(None),
}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
every_proper_case = pytest.mark.parametrize(
    "case", [pytest.param(case, id=name) for name, case in CASES.items() if case.is_proper]
)


def fingerprint(model):
    """Means and sds of every variable: enough to tell two posteriors of one family apart."""
    return model.summary()[["mean", "sd"]].to_numpy()


def assert_same_posterior(one, other, rtol=1e-9):
    np.testing.assert_allclose(fingerprint(one), fingerprint(other), rtol=rtol)
