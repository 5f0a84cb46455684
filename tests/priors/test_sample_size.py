from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

from priorly import bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.mcmc.sampled import Sampled
from priorly.priors import effective_sample_size, jeffreys, mixture, robustify
from tests.cases import COVARIANCE, KERNEL, MEAN, SCALE

UNIT = stats.norm(0, 1)
CONJUGATE = [
    (stats.beta(5, 15), 20),
    (stats.beta(0.5, 0.5), 1),
    (stats.dirichlet([2, 3, 4]), 9),
    (stats.gamma(3, scale=1 / 7), 7),
    (stats.wishart(6.5, SCALE), 6.5),
    (bayes.GaussianWishart(MEAN, 3, 8, SCALE), {"mean": 3, "precision": 8}),
    (bayes.gaussian(UNIT, stats.gamma(4, scale=9)), 8),
    (bayes.gaussian(KERNEL, stats.multivariate_normal(MEAN, COVARIANCE / 12)), 12),
    (bayes.binomial(prior=stats.beta(2, 3)).update_posterior(4, trials=9), 5),
]


@pytest.mark.parametrize(("prior", "rows"), CONJUGATE)
def test_conjugate_priors_have_their_familiar_worth(prior, rows):
    assert effective_sample_size(prior) == pytest.approx(rows)
    assert effective_sample_size(prior, method="quartiles") == pytest.approx(rows, rel=0.06)


def test_improper_priors_are_worth_nothing():
    assert effective_sample_size(bayes.poisson(prior=jeffreys())) == 0
    reference = bayes.gaussian().update_posterior([1, 2, 4])
    assert effective_sample_size(reference) == {"mean": 0, "precision": 0}


def test_the_beta_mixture_of_the_rbest_manual():
    # RBesT prints 7.65152. It works in p, where the flat component counts 0 rows and not 2.
    prior = mixture([stats.beta(1, 1), stats.beta(10, 2)], [0.2, 0.8])
    assert effective_sample_size(prior) == pytest.approx(7.65152 + 0.2 * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("make", "laws", "link", "information"),
    [
        (bayes.poisson, [stats.gamma(40, scale=0.1), stats.gamma(2, scale=3)], np.exp, np.exp),
        (
            lambda prior: bayes.gaussian(stats.norm(0, 10), prior),
            [stats.norm(0, 2), stats.norm(3, 4), stats.norm(-2, 0.5)],
            lambda x: x,
            lambda x: 1 / 100,
        ),
        (
            lambda prior: bayes.gaussian(UNIT, prior),
            [stats.gamma(10, scale=0.1), stats.gamma(1.5, scale=2)],
            np.exp,
            lambda x: 1 / 2,
        ),
    ],
)
def test_mixtures_match_the_definition_by_finite_differences(make, laws, link, information):
    x = np.linspace(-25, 30, 50_001)
    log_density = special.logsumexp([law.logpdf(link(x)) for law in laws], 0, 1 / len(laws))
    log_density += np.log(np.gradient(link(x), x))
    curvature = -np.gradient(np.gradient(log_density, x), x)
    wanted = integrate.trapezoid((np.exp(log_density) * curvature / information(x))[3:-3], x[3:-3])
    assert effective_sample_size(make(prior=mixture(laws))) == pytest.approx(wanted, rel=1e-4)


def test_a_dirichlet_mixture_gains_one_for_each_row_on_average():
    prior = mixture([stats.dirichlet([9, 4, 6]), stats.dirichlet([3, 5, 3])])
    model = bayes.multinomial(prior=prior)
    rows = [(i, j, 3 - i - j) for i in range(4) for j in range(4 - i)]
    after = [effective_sample_size(model.compare_posterior(row)) for row in rows]
    expected = model.predictive_for(trials=3).pmf(rows) @ after
    assert expected - effective_sample_size(prior) == pytest.approx(3, abs=0.03)


@pytest.mark.parametrize(
    "laws",
    [
        [stats.wishart(12, SCALE / 3), stats.wishart(5, np.eye(2) / 4)],
        [stats.multivariate_normal(MEAN, SCALE), stats.multivariate_normal([2, -1], 0.7)],
    ],
)
def test_a_gaussian_mixture_gains_one_for_each_row_on_average(laws, monkeypatch):
    monkeypatch.setattr("priorly.priors.information_ratio._MOST_DRAWS", 500)
    model, rng = bayes.gaussian(KERNEL, mixture(laws)), np.random.default_rng(0)
    gains = [
        effective_sample_size(
            bayes.gaussian(KERNEL, model.compare_posterior([row])), random_seed=rng
        )
        - effective_sample_size(model, random_seed=rng)
        for row in model.predictive.rvs(200, rng)
    ]
    assert np.mean(gains) == pytest.approx(1, abs=3.5 * stats.sem(gains))


def test_a_gaussian_wishart_mixture_with_a_sharp_precision_is_a_normal_mixture():
    parts = [(0, 9), (0.5, 2)]
    both = mixture([bayes.GaussianWishart([m], beta, 1e6, [[0.25e-6]]) for m, beta in parts])
    means = mixture([stats.norm(m, 2 / np.sqrt(beta)) for m, beta in parts])
    wanted = effective_sample_size(bayes.gaussian(stats.norm(0, 2), means))
    assert effective_sample_size(both) == pytest.approx({"mean": wanted, "precision": 1e6}, 0.01)


def test_two_categories_are_worth_what_the_beta_is():
    prior = mixture([stats.beta(3, 9), stats.beta(20, 20)])
    wanted = effective_sample_size(prior)
    assert effective_sample_size(bayes.categorical(prior=prior)) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        # A log-normal of log sd s is close to a gamma of shape 1 / s².
        (lambda: bayes.poisson(prior=stats.lognorm(0.1, scale=4)), 100 / 4),
        # A Laplace of scale b has the quartiles ±b log 2.
        (
            lambda: bayes.gaussian(stats.norm(0, 5), {"mean": stats.laplace(0, 1)}),
            25 / (np.log(2) / stats.norm.ppf(0.75)) ** 2,
        ),
        (
            lambda: bayes.gaussian(
                prior={"mean": stats.norm(7, 0.5), "sd": stats.lognorm(0.05, scale=2)}
            ),
            {"mean": (2 / 0.5) ** 2, "precision": 2 / (2 * 0.05) ** 2},
        ),
    ],
)
def test_a_non_conjugate_prior_is_worth_its_nearest_conjugate(model, rows):
    assert effective_sample_size(model()) == pytest.approx(rows, rel=0.06)
    with pytest.raises(ValueError, match="needs a conjugate prior"):
        effective_sample_size(model(), method="elir")


def test_a_ratio_that_diverges_points_to_quartiles():
    prior = robustify(stats.beta(1, 30))
    with pytest.raises(ValueError, match='method="quartiles"'):
        effective_sample_size(prior)
    assert 10 < effective_sample_size(prior, method="quartiles") < 31


def test_bad_arguments():
    for prior in (UNIT, jeffreys(), mixture([UNIT, UNIT]), None):
        with pytest.raises(ValueError, match="Pass the model"):
            effective_sample_size(prior)
    with pytest.raises(ValueError, match="method cannot be 'moment'"):
        effective_sample_size(stats.beta(2, 2), method="moment")
    with pytest.raises(ValueError, match="a family of your own"):
        effective_sample_size(bayes.Bayes("own", prior=UNIT, update_conjugate=lambda law, _: law))


def uncompiled(model, declare=None, draw=None):
    """The model under a sampled prior, with a stand-in for the part that PyMC compiles."""
    belief = model.belief
    prior = Sampled(declare, belief.prior.likelihood, SimpleNamespace(pilot=draw, draw=draw))
    return bayes.Bayes.of(Mock(BuiltinBelief, prior=prior, weight=0.0, forgetting=1.0))


def test_a_flat_prior_is_worth_nothing():
    assert effective_sample_size(uncompiled(bayes.poisson(), lambda: pm.HalfFlat("rate"))) == 0


@pytest.mark.parametrize(
    ("make", "declare"),
    [
        (bayes.poisson, lambda: pm.Potential("pull", -pm.HalfFlat("rate"))),
        (
            lambda: bayes.gaussian(prior=bayes.GaussianWishart([0.0], 1, 3, [[1.0]])),
            lambda: (pm.Normal("mean"), pm.HalfFlat("sd")),
        ),
    ],
)
def test_a_prior_without_draws_may_be_informative(make, declare):
    with pytest.raises(ValueError, match="no draws to measure"):
        effective_sample_size(uncompiled(make(), declare))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_quartiles_beyond_floating_point_are_refused_in_the_users_terms():
    def draw(rng, count):
        return {"rate": stats.invgamma.rvs(0.001, scale=0.001, size=count, random_state=rng)}

    with pytest.raises(ValueError, match="model_or_prior has quartiles"):
        effective_sample_size(uncompiled(bayes.poisson(), draw=draw))
