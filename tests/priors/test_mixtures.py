import pickle

import numpy as np
import pytest
from scipy import integrate, stats

from priorly import PriorConflictWarning, bayes
from priorly.families.mixture import Mixture
from priorly.priors import effective_sample_size, jeffreys, mixture, robustify
from tests.cases import KERNEL, MEAN, SCALE, assert_same_posterior

GAMMAS = [stats.gamma(20, scale=0.1), stats.gamma(30, scale=0.2)]
COUNTS = [3, 5, 4]


@pytest.fixture
def model():
    return bayes.poisson(prior=mixture(GAMMAS, [1, 3])).update_posterior(COUNTS)


def test_the_posterior_against_quadrature(model):
    def joint(rate):
        prior = 0.25 * GAMMAS[0].pdf(rate) + 0.75 * GAMMAS[1].pdf(rate)
        return prior * stats.poisson.pmf(COUNTS, rate).prod()

    def expect(function, high=30):
        return integrate.quad(lambda x: function(x) * joint(x), 0, high, epsabs=0)[0] / evidence

    evidence, rate = np.exp(model.log_evidence), model.marginal("rate")
    assert expect(lambda x: 1) == pytest.approx(1)
    assert rate.mean() == pytest.approx(expect(lambda x: x))
    assert rate.var() == pytest.approx(expect(lambda x: (x - rate.mean()) ** 2))
    assert rate.pdf(3) == pytest.approx(joint(3) / evidence)
    assert 1 - rate.sf(3) == pytest.approx(expect(lambda x: 1, 3))
    below = [expect(lambda x: 1, bound) for bound in rate.interval(0.9)]
    assert below == pytest.approx([0.05, 0.95])
    assert model.predictive.pmf(2) == pytest.approx(expect(lambda x: stats.poisson.pmf(2, x)))
    assert stats.kstest(rate.rvs(2000, 1), rate.cdf).pvalue > 1e-3


def test_quantiles_of_counts_are_whole_and_invert_the_cdf(model):
    counts, law = np.arange(15), model.predictive
    np.testing.assert_array_equal(law.ppf(law.cdf(counts)), counts)
    np.testing.assert_array_equal(law.ppf(law.cdf(counts) + 1e-9), counts + 1)
    assert not hasattr(law, "pdf")


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_quantiles_reach_the_far_tails_at_any_scale(unit):
    prior = mixture([stats.norm(-5 * unit, unit), stats.norm(9 * unit, unit / 100)])
    law = bayes.gaussian(stats.norm(0, unit), prior).marginal("mean")
    assert law.cdf(law.ppf(1e-30)) / 1e-30 == pytest.approx(1)
    assert law.sf(law.ppf(1 - 2**-40)) * 2**40 == pytest.approx(1)
    np.testing.assert_array_equal(law.ppf([0, 1, 2]), [-np.inf, np.inf, np.nan])


@pytest.mark.parametrize(
    "law",
    [
        bayes.multinomial(
            prior=mixture([stats.dirichlet([9, 2, 1]), stats.dirichlet([1, 2, 9])], [1, 2])
        ).predictive_for(trials=400),
        bayes.gaussian(KERNEL, mixture([stats.norm(MEAN, 1), stats.norm(-MEAN, 2)])).predictive,
        bayes.gaussian(
            prior=mixture([bayes.GaussianWishart(m, 2, 9, SCALE) for m in (MEAN, -2 * MEAN)])
        ).predictive,
    ],
)
def test_multivariate_predictives_agree_with_their_draws(law):
    draws = law.rvs(40_000, random_state=1)
    mean = law.mean() if callable(law.mean) else law.mean
    assert np.abs((draws.mean(axis=0) - mean) / stats.sem(draws)).max() < 4
    for bound, share in zip(law.interval(0.8), (0.1, 0.9), strict=True):
        np.testing.assert_allclose((draws <= bound).mean(axis=0), share, atol=0.01)
    assert law.rvs(random_state=1).shape == law.components[0].rvs(random_state=1).shape


def test_nested_mixtures_flatten(model):
    nested = mixture([mixture(GAMMAS), GAMMAS[1]])
    other = model.with_prior(nested)
    np.testing.assert_allclose(bayes.poisson(prior=nested).conjugate.weights, [0.25, 0.25, 0.5])
    assert_same_posterior(other, model)
    assert other.log_evidence == pytest.approx(model.log_evidence)


def test_a_component_comes_back_from_a_weight_that_underflowed():
    prior = mixture([stats.norm(0, 0.01), stats.norm(2, 0.01)])
    model = bayes.gaussian(stats.norm(0, 1), prior)
    first = pickle.loads(pickle.dumps(model.compare_posterior(np.zeros(1000))))
    assert first.weights[1] == 0
    np.testing.assert_allclose(model.update_conjugate(first, np.full(1000, 2.0)).weights, 0.5)


def test_merge_refuses_other_weights_or_components(model):
    for prior in (mixture(GAMMAS), mixture(GAMMAS[::-1], [1, 3]), GAMMAS[0]):
        with pytest.raises(ValueError, match="another prior"):
            model.merge(model.with_prior(prior))


def test_conflict_is_with_the_component_that_wins():
    prior = mixture([stats.beta(100, 900), stats.beta(500, 500)])
    assert bayes.binomial(prior=prior).update_posterior(250, trials=500).conjugate.weights[1] > 0.99
    with pytest.warns(PriorConflictWarning, match="expects 0.5"):
        bayes.binomial(prior=prior).update_posterior(450, trials=500)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mixture([]), "components is empty"),
        (lambda: mixture(GAMMAS[0]), "components must be a list"),
        (lambda: mixture(GAMMAS, [1]), "weights has 1 number"),
        (lambda: mixture(GAMMAS, [1, 0]), "weights must be above 0"),
        (lambda: robustify(GAMMAS[0], 10), "weight must lie strictly between"),
        (lambda: bayes.poisson(prior=robustify(jeffreys())), "prior is improper"),
        (
            lambda: bayes.poisson(prior=mixture([*GAMMAS, jeffreys()])),
            r"components\[2\] is improper",
        ),
        (
            lambda: bayes.poisson(prior=mixture([GAMMAS[0], stats.lognorm(1)])),
            r"components\[1\] is not conjugate",
        ),
        (
            lambda: bayes.gaussian(stats.norm(), mixture([stats.norm(), GAMMAS[0]])),
            r"components\[1\] describes precision",
        ),
        (
            lambda: bayes.categorical(prior=mixture([stats.beta(1, 1), stats.dirichlet([1] * 3)])),
            r"describes p \(size 3\)",
        ),
    ],
)
def test_bad_mixtures(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def normal_rows(mean, sd):
    return mean + sd * stats.norm.ppf((np.arange(20) + 0.5) / 20)


ROBUST = {
    "bernoulli": (bayes.bernoulli, stats.beta(20, 80), [1, 0, 0, 0, 0] * 6, [1, 1, 1, 1, 0] * 6),
    "poisson": (bayes.poisson, stats.gamma(100, scale=0.02), [1, 2, 3] * 6, [5, 6, 7] * 6),
    "mean": (
        lambda prior: bayes.gaussian(stats.norm(0, 1e3), prior),
        stats.norm(1e6, 100),
        normal_rows(1e6, 1e3),
        normal_rows(1e6 + 2500, 1e3),
    ),
    "precision": (
        lambda prior: bayes.gaussian(stats.norm(0, 1), prior),
        stats.gamma(50, scale=2),
        normal_rows(0, 0.1),
        normal_rows(0, 0.4),
    ),
    "both": (
        bayes.gaussian,
        bayes.GaussianWishart([10], 50, 50, [[1 / 200]]),
        normal_rows(10, 2),
        normal_rows(16, 2),
    ),
}


@pytest.mark.parametrize(
    ("make", "prior", "fitting", "clashing"), ROBUST.values(), ids=list(ROBUST)
)
def test_a_robust_prior_is_kept_by_data_that_fit_and_dropped_by_others(
    make, prior, fitting, clashing
):
    assert make(prior=robustify(prior)).compare_posterior(fitting).weights[0] > 0.95
    robust = make(prior=robustify(prior)).update_posterior(clashing)
    assert robust.conjugate.weights[0] < 0.01
    name = robust.summary().index[0].split("[")[0]
    unknown = name if make not in (bayes.bernoulli, bayes.poisson, bayes.gaussian) else None
    data_alone = robust.with_prior(jeffreys(unknown)).marginal(name)
    assert abs(robust.marginal(name).mean() - data_alone.mean()) < data_alone.std()
    rigid = make(prior=prior).belief.prior.update(robust.belief.evidence.statistics)
    assert abs(rigid.marginals(name).frozen(0).mean() - data_alone.mean()) > 4 * data_alone.std()


@pytest.mark.parametrize(("make", "prior"), [one[:2] for one in ROBUST.values()], ids=list(ROBUST))
def test_the_vague_part_is_worth_about_one_row(make, prior):
    robust = make(prior=robustify(prior, 0.25)).conjugate
    np.testing.assert_allclose(robust.weights, [0.75, 0.25])
    worth = effective_sample_size(make(prior=robust.components[-1]))
    assert all(0.4 < rows < 1.01 for rows in (worth.values() if type(worth) is dict else [worth]))


def test_a_mixture_is_robustified_around_its_mean_or_by_a_given_prior():
    prior = mixture(GAMMAS)
    robust = bayes.poisson(prior=robustify(prior)).conjugate
    np.testing.assert_allclose(robust.weights, [0.45, 0.45, 0.1])
    assert robust.components[-1].mean() == pytest.approx(4)
    given = bayes.poisson(prior=robustify(prior, vague=stats.expon(scale=70))).conjugate
    assert given.components[-1].mean() == pytest.approx(70)


def separated_modes():
    prior = mixture([stats.gamma(4000, scale=2 / 4000), stats.gamma(4000, scale=6 / 4000)], [1, 4])
    return bayes.poisson(prior=prior).update_posterior(COUNTS)


def test_verify_agrees_on_overlapping_and_on_separated_modes(model):
    assert 0.05 < separated_modes().conjugate.weights[0] < 0.5
    for each in (model, separated_modes(), model.with_prior(robustify(GAMMAS[0]))):
        assert each.verify(random_seed=1, progressbar=False).status == "agrees"


def test_verify_catches_weights_that_are_wrong(monkeypatch):
    right = Mixture.update

    def tilted(self, statistics):
        updated = right(self, statistics)
        updated.log_masses[0] += 0.7
        return updated

    monkeypatch.setattr(Mixture, "update", tilted)
    assert separated_modes().verify(random_seed=1, progressbar=False).status == "disagrees"


def test_verify_agrees_on_gaussian_wishart_components():
    prior = mixture([bayes.GaussianWishart([m], 9, 12, [[w]]) for m, w in ((0, 0.05), (3, 0.1))])
    model = bayes.gaussian(prior=prior).update_posterior([1.2, 1.9, 2.2, 1.4])
    assert model.conjugate.weights.min() > 0.1
    assert model.verify(random_seed=1, progressbar=False).status == "agrees"
