"""Every diagnostic on a non-conjugate prior, against quadrature."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from priorly import ConvergenceError, bayes, diagnostics
from priorly.mcmc.sampled import Sampled
from tests.diagnostics.models import COUNTS

PRIOR = stats.lognorm(0.5)
RATES = np.geomspace(1e-3, 200, 20_001)
PRIOR_MASSES = PRIOR.pdf(RATES) * np.gradient(RATES)


@cache
def fitted(counts=tuple(COUNTS)):
    return bayes.poisson(prior=PRIOR, random_seed=1).update_posterior(counts)


def joint_masses(counts):
    return PRIOR_MASSES * stats.poisson.pmf(np.reshape(counts, (-1, 1)), RATES).prod(axis=0)


def scores(counts):
    others = [joint_masses(np.delete(counts, row)).sum() for row in range(len(counts))]
    return np.log(joint_masses(counts).sum() / others)


def test_leave_one_out_by_importance_sampling():
    np.testing.assert_allclose(diagnostics.loo(fitted()).pointwise, scores(COUNTS), atol=0.1)


def test_rows_with_a_bad_pareto_k_are_refitted_up_to_a_limit():
    counts = (0, 40, 41)
    found = diagnostics.loo(fitted(counts), progressbar=False)
    assert found.refits >= 2
    np.testing.assert_allclose(found.pointwise[1:], scores(counts)[1:], atol=0.5)
    with pytest.raises(ValueError, match=f"max_refits={found.refits}"):
        diagnostics.loo(fitted(counts), max_refits=1)


def test_a_bayes_factor_carries_its_error():
    exact = bayes.poisson(prior=stats.gamma(1)).update_posterior(COUNTS)
    found = diagnostics.bayes_factor(fitted(), exact)
    expected = np.log(joint_masses(COUNTS).sum()) - exact.log_evidence
    assert found.log_error == fitted().log_evidence_error < 0.05
    assert found.log == pytest.approx(expected, abs=4 * found.log_error + 1e-6)


def test_probability_greater_carries_its_error():
    exact = bayes.poisson().update_posterior(COUNTS)
    found = diagnostics.probability_greater(fitted(), exact, random_seed=1)
    masses = joint_masses(COUNTS) / joint_masses(COUNTS).sum()
    assert 1e-4 < found.error < 0.02
    assert found.probability == pytest.approx(
        masses @ exact.conjugate.cdf(RATES), abs=4 * found.error
    )
    gap = masses @ RATES - exact.conjugate.mean()
    assert found.loss_b - found.loss_a == pytest.approx(gap, abs=0.04)


@pytest.mark.filterwarnings("ignore::priorly.PriorConflictWarning")
def test_prior_data_conflict():
    masses = np.array([PRIOR_MASSES @ stats.poisson.pmf(total, 8 * RATES) for total in range(200)])
    found = diagnostics.prior_data_conflict(fitted(), simulations=10_000, random_seed=1)
    assert found.p_value == pytest.approx(masses[masses <= masses[COUNTS.sum()]].sum(), abs=0.02)
    assert not diagnostics.prior_data_conflict(fitted((9, 12, 11)), random_seed=1)


def test_predictive_checks():
    masses = joint_masses(COUNTS) / joint_masses(COUNTS).sum()
    for group, expected in ("posterior", masses @ RATES), ("prior", PRIOR.mean()):
        found = diagnostics.predictive_check(fitted(), "mean", group=group, random_seed=1)
        assert found.replicates.mean() == pytest.approx(expected, abs=0.1)


def test_sensitivity():
    exact = bayes.poisson(random_seed=1).update_posterior(COUNTS)
    masses = joint_masses(COUNTS) / joint_masses(COUNTS).sum()
    expected = (masses @ RATES - exact.conjugate.mean()) / exact.conjugate.std()
    shifts = diagnostics.prior_sensitivity(exact, [PRIOR]).table["shift"]
    np.testing.assert_allclose(shifts, [0, expected], atol=0.08)


@pytest.mark.usefixtures("stderr_is_terminal")
def test_calibration_runs_the_sampler_quietly(capsys):
    fitted().summary()
    capsys.readouterr()
    options = {"simulations": 30, "random_seed": 1, "progressbar": False}
    assert diagnostics.simulation_based_calibration(fitted(), **options)
    assert not capsys.readouterr().err


def test_calibration_is_inconclusive_if_no_run_converges(monkeypatch):
    def update(self, statistics):
        raise ConvergenceError("R-hat is 1.5")

    model = fitted()
    monkeypatch.setattr(Sampled, "update", update)
    found = diagnostics.simulation_based_calibration(model, progressbar=False)
    assert found.status == "inconclusive"
    assert "did not converge in 1,000 of 1,000" in repr(found)
