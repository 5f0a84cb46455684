"""The hypergeometric model, against a sum over every count that the population could hold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from priorly import bayes, priors

SIZE, ROWS, TRIALS = 60, [2, 0, 5], [9, 4, 11]
COUNTS = np.arange(SIZE + 1)
PRIOR, KERNEL = stats.betabinom(SIZE, 2, 3.5), stats.hypergeom(SIZE, 0, 5)


def times_likelihood(masses):
    size, counts = SIZE, COUNTS
    for successes, trials in zip(ROWS, TRIALS, strict=True):
        masses = masses * np.nan_to_num(stats.hypergeom.pmf(successes, size, counts, trials))
        size, counts = size - trials, counts - successes
    return masses


def test_the_count_matches_enumeration():
    model = bayes.hypergeometric(prior=PRIOR).update_posterior(ROWS, trials=TRIALS)
    masses = times_likelihood(PRIOR.pmf(COUNTS))
    assert model.log_evidence == pytest.approx(np.log(masses.sum()))
    masses /= masses.sum()
    assert_allclose(model.conjugate.pmf(COUNTS), masses, atol=1e-14)
    assert_allclose(model.marginal("successes").cdf(COUNTS), masses.cumsum(), atol=1e-9)
    assert_allclose(model.marginal("successes").sf(COUNTS), 1 - masses.cumsum(), atol=1e-9)
    next_two = np.nan_to_num(stats.hypergeom.pmf(2, SIZE - 24, COUNTS - 7, 6)) @ masses
    assert model.predictive_for(trials=6).pmf(2) == pytest.approx(next_two)
    idata = model.to_arviz(random_seed=1)
    assert idata["posterior"]["successes"].mean() == pytest.approx(masses @ COUNTS, rel=0.02)
    assert idata["prior"]["successes"].std() == pytest.approx(PRIOR.std(), rel=0.04)


@pytest.mark.parametrize("is_mixture", [True, False])
def test_other_priors_for_p_match_enumeration(is_mixture):
    two_betas = priors.mixture([stats.beta(2, 9), stats.beta(8, 8)], [0.5, 0.5])
    prior = two_betas if is_mixture else stats.triang(0.485)
    p = np.linspace(0, 1, 2001)
    of_counts = integrate.simpson(stats.binom.pmf(COUNTS[:, None], SIZE, p) * prior.pdf(p), x=p)
    masses = times_likelihood(of_counts)
    model = bayes.hypergeometric(KERNEL, prior, progressbar=False)
    model.update_posterior(ROWS, trials=TRIALS)
    assert model.marginal("successes").mean() == pytest.approx(masses @ COUNTS / masses.sum(), 0.02)


def test_a_full_census_leaves_no_doubt_and_nothing_to_draw():
    model = bayes.hypergeometric(KERNEL).update_posterior([1] * 12)
    assert list(model.summary("successes").iloc[0]) == [12, 0, 12, 12]
    with pytest.raises(ValueError, match="5 more member"):
        model.update_posterior(0)
    with pytest.raises(ValueError, match="Only 0 member"):
        model.predictive_for(trials=1)


def test_a_country_is_as_quick_as_its_share():
    model = bayes.hypergeometric(stats.hypergeom(3 * 10**8, 0, 1447)).update_posterior(727)
    summary = model.summary()
    assert_allclose(summary.loc["successes"] / 3e8, summary.loc["p"], rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (bayes.hypergeometric, "kernel=stats.hypergeom"),
        (lambda: bayes.hypergeometric(KERNEL, stats.betabinom(50, 1, 1)), "for 50 members"),
        (lambda: bayes.hypergeometric(KERNEL, stats.poisson(3)), "stats.betabinom"),
        (lambda: bayes.hypergeometric(KERNEL).update_posterior(1, weights=0.5), "drawn whole"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_prior_may_be_keyed_by_the_count():
    import preliz as pz

    kernel = stats.hypergeom(30, 0, 1)
    actual = bayes.hypergeometric(kernel, {"successes": pz.BetaBinomial(2, 3, 30)})
    assert actual.marginal("successes").mean() == pytest.approx(12)
