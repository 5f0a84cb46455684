from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from priorly import bayes, priors
from priorly.bayes.evidence import Evidence
from priorly.diagnostics import prior_data_conflict
from priorly.families.rows import Rows
from tests.cases import CASES
from tests.diagnostics.models import simulate_waits, two_humps
from tests.waiting_times import WAITS, waiting_model

pytestmark = pytest.mark.filterwarnings("ignore::priorly.PriorConflictWarning")


def two_gaussians():
    parts = [bayes.GaussianWishart([mean], 2, 6, [[0.2]]) for mean in (-9.0, 9.0)]
    return bayes.gaussian(prior=priors.mixture(parts, [0.5, 0.5]))


MAKERS = {name: case.make for name, case in CASES.items() if case.is_proper}
MAKERS |= {"poisson mixture": two_humps, "gaussian mixture": two_gaussians}


@pytest.mark.parametrize("name", MAKERS)
def test_p_values_under_the_prior_are_uniform_or_conservative(name):
    belief, rng = MAKERS[name]().belief, np.random.default_rng(0)
    likelihood = belief.prior.likelihood
    sizes = np.full(6, 4.0 if name in ("binomial", "multinomial") else 1.0)
    sizes = rng.normal(size=(6, 2)) if name == "regression" else sizes
    found = []
    for values in likelihood.simulate(belief.prior.draw(rng, (200,)), sizes, rng):
        seen = Evidence.of(likelihood, Rows(values.astype(float), None, sizes))
        model = bayes.Bayes.of(replace(belief, seen=seen))
        check = prior_data_conflict(model, simulations=300, significance_level=0.1, random_seed=rng)
        found.append(check.table["p_value"].to_numpy())
    side = "two-sided" if name.startswith("gaussian") and name in CASES else "greater"
    assert stats.ks_1samp(found, stats.uniform.cdf, alternative=side).pvalue.min() > 0.002


@pytest.mark.parametrize("total", [0, 9, 22, 23, 60, 150])
@pytest.mark.parametrize("shape", [0.5, 12])
def test_a_poisson_total_equals_the_sum_of_masses(shape, total):
    model = bayes.poisson(prior=stats.gamma(shape, scale=0.7)).update_posterior(total, exposure=3)
    masses = stats.nbinom.pmf(np.arange(2000), shape, 1 / 3.1)
    assert prior_data_conflict(model).p_value == pytest.approx(
        masses[masses <= masses[total]].sum(), rel=1e-8
    )


def test_exact_and_simulated_counts_agree():
    masses = stats.betabinom.pmf(np.arange(101), 100, 20, 80)
    expected = masses[masses <= masses[31]].sum()
    exact = bayes.binomial(prior=stats.beta(20, 80)).update_posterior(31, trials=100)
    drawn = bayes.multinomial(prior=stats.dirichlet([20, 80])).update_posterior([31, 69])
    assert prior_data_conflict(exact).p_value == pytest.approx(expected)
    assert prior_data_conflict(drawn, random_seed=0).p_value == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("trials", [980, 3e9])
def test_a_flat_prior_conflicts_with_nothing(trials):
    model = bayes.binomial().update_posterior(0, trials=trials)
    assert prior_data_conflict(model, random_seed=0).p_value == pytest.approx(1)


def test_data_between_the_modes_of_a_mixture_conflict():
    rows = np.random.default_rng(0).normal(size=20)
    assert not prior_data_conflict(two_humps().update_posterior([8] * 5), random_seed=0)
    assert prior_data_conflict(two_humps().update_posterior([20] * 5), random_seed=0)
    assert not prior_data_conflict(two_gaussians().update_posterior(rows), random_seed=0)
    assert prior_data_conflict(two_gaussians().update_posterior(rows + 9), random_seed=0)


def test_heights_under_a_prior_centred_on_zero():
    heights = np.random.default_rng(0).normal(170, 8, 30)
    model = bayes.gaussian(stats.norm(0, 8), stats.norm(0, 10)).update_posterior(heights)
    found = prior_data_conflict(model)
    assert found.status == "fails"
    assert "mean[0] 169" in repr(found)


def test_a_wrong_correlation_shows_though_every_sd_is_right():
    believed, true = (np.array([[1, rho], [rho, 1]]) for rho in (0.9, -0.9))
    rows = np.random.default_rng(0).multivariate_normal([0, 0], true, 40)
    prior = stats.wishart(50, np.linalg.inv(believed) / 50)
    model = bayes.gaussian(stats.multivariate_normal([0, 0]), prior).update_posterior(rows)
    p_values = prior_data_conflict(model).table["p_value"]
    assert p_values[["sd[0]", "sd[1]"]].min() > 0.05
    assert p_values["residual sd[1]"] < 1e-6


def test_a_family_of_your_own():
    options = {"simulations": 200, "random_seed": 0, "progressbar": False}
    assert prior_data_conflict(waiting_model().update_posterior(WAITS), **options)
    hasty = waiting_model().update_posterior(WAITS / 100)
    assert not prior_data_conflict(hasty, simulate=simulate_waits, **options)


def test_checks_that_cannot_be_made():
    with pytest.raises(ValueError, match="improper prior"):
        prior_data_conflict(CASES["gaussian reference"].fitted())
    with pytest.raises(ValueError, match="at least simulations=101"):
        prior_data_conflict(CASES["multinomial"].fitted(), simulations=50)


def test_a_p_value_at_its_floor_prints_as_a_bound():
    options = {"simulations": 999, "random_seed": 0}
    assert "(p ≤ 0.001)" in repr(prior_data_conflict(two_humps().update_posterior(900), **options))
    assert "(p = " in repr(prior_data_conflict(two_humps().update_posterior(20), **options))
    exact = bayes.binomial(prior=stats.beta(20, 80)).update_posterior(90, trials=100)
    assert "(p = " in repr(prior_data_conflict(exact, **options))
