"""The estimator behind sampled priors, Gaussian mixtures and a user's own family."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from priorly import bayes
from priorly.diagnostics.conflict_tails import family_tails
from priorly.diagnostics.tails import sparseness_tail

SEEDS = range(20)


def sd_p_values(law, sd, rows):
    """Under a stand-in for a sampled prior, which draws the sd from ``law`` without PyMC."""

    def draw(rng, size):
        root = 1 / law.rvs((*size, 1, 1), random_state=rng)
        return {"mean": rng.normal(0, 100, (*size, 1)), "precision_root": root}

    values = sd * stats.zscore(np.arange(rows), ddof=1)
    belief = bayes.gaussian().update_posterior(values).belief
    prior = SimpleNamespace(likelihood=belief.prior.likelihood, draw=draw)
    arguments = prior, belief.evidence.statistics, [0], 1000
    return [family_tails(*arguments, np.random.default_rng(seed))[1].p_value for seed in SEEDS]


@pytest.mark.parametrize(
    ("law", "sd"),
    [
        (stats.uniform(0, 5), 10.7),
        (stats.uniform(0, 1), 10.7),
        (stats.halfnorm(), 10.7),
        (stats.expon(), 32),
        (stats.lognorm(2), 1e-7),
        (stats.pareto(1), 0.3),
    ],
)
def test_an_sd_far_beyond_the_prior_conflicts(law, sd):
    assert max(sd_p_values(law, sd, 66)) < 0.0025


@pytest.mark.parametrize("law", [stats.uniform(0, 100), stats.uniform(0, 1000), stats.expon(0, 50)])
def test_a_small_sd_suits_a_prior_that_is_flat_near_zero(law):
    assert min(sd_p_values(law, 0.35, 50)) > 0.3


def p_values(law, observed):
    return [sparseness_tail(law.rvs(1000, random_state=seed), observed) for seed in SEEDS]


@pytest.mark.parametrize(
    ("law", "observed"),
    [(stats.randint(0, 5001), count) for count in (0, 1700, 5000)]
    + [(stats.uniform(), median) for median in (0.001, 0.5, 0.999)],
)
def test_no_part_of_a_flat_law_is_sparse(law, observed):
    assert min(p_values(law, observed)) > 0.3


@pytest.mark.parametrize(
    ("law", "observed"),
    [
        (stats.zipf(1.5, loc=50), 0),
        (stats.invgamma(1, loc=1), 0.5),
        (stats.gamma(2), 0.002),
        (stats.lognorm(1), 0.005),
        (stats.nbinom(3, 0.001), 0),
    ],
)
def test_a_long_tail_does_not_excuse_a_value_beyond_the_other_end(law, observed):
    assert max(p_values(law, observed)) < 0.0025


@pytest.mark.parametrize("law", [stats.uniform(), stats.lognorm(2), stats.nbinom(2, 0.1)])
def test_p_values_are_uniform_or_conservative(law):
    values = law.rvs(300, random_state=0)
    found = np.sort([sparseness_tail(np.delete(values, i), x) for i, x in enumerate(values)])
    assert (found >= np.arange(1, 301) / 300).all()


def test_a_normal_tail_is_close_to_its_area():
    assert np.mean(p_values(stats.norm(), 2.0)) == pytest.approx(2 * stats.norm.sf(2), abs=0.01)
