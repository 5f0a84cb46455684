"""The von Mises-Fisher family, against SciPy's densities on a grid and against published values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import bayes
from tests.cases import GAMMA
from tests.shared_data import shared_csv

ANGLES = np.array([2.9, -3.0, 2.4, -2.5, 3.1, 2.0])
MEANS = np.linspace(0, 2 * np.pi, 720, endpoint=False)
KAPPAS = np.exp(np.linspace(-12, 5, 400))


def masses_by_hand(of_mean, of_kappa):
    """Prior × likelihood on a grid of the angle and of log kappa."""
    likelihood = stats.vonmises.pdf(ANGLES[:, None, None] - MEANS[:, None], KAPPAS).prod(axis=0)
    cell = (MEANS[1] - MEANS[0]) * np.log(KAPPAS[1] / KAPPAS[0])
    return np.outer(of_mean(MEANS), of_kappa(KAPPAS) * KAPPAS) * likelihood * cell


@pytest.mark.parametrize("is_stated", [True, False])
def test_angles_across_the_seam_match_a_plain_grid(is_stated):
    of_mean = stats.vonmises(0.8, 2)
    model = bayes.von_mises_fisher(prior={"mean": of_mean, "kappa": GAMMA} if is_stated else None)
    model.update_posterior(ANGLES)
    if is_stated:
        masses = masses_by_hand(of_mean.pdf, GAMMA.pdf)
        assert model.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-7)
    else:
        masses = masses_by_hand(np.ones_like, lambda kappa: 1 / (kappa + 2))
    masses /= masses.sum()
    means, of_angle = model.summary()["mean"], masses.sum(axis=1)
    assert means["kappa"] == pytest.approx(masses.sum(axis=0) @ KAPPAS, rel=1e-5)
    assert_allclose(
        means[["mean[cos]", "mean[sin]"]], [np.cos(MEANS), np.sin(MEANS)] @ of_angle, 1e-4
    )
    near = slice(200, 500)
    assert_allclose(model.marginal("angle").pdf(MEANS[near]), of_angle[near] / MEANS[1], rtol=1e-3)
    density = (masses * stats.vonmises.pdf(2.2 - MEANS[:, None], KAPPAS)).sum()
    assert model.predictive.pdf([np.cos(2.2), np.sin(2.2)]) == pytest.approx(density, rel=1e-5)
    assert model.predictive.angle.pdf(2.2) == pytest.approx(density, rel=1e-4)


def test_a_prior_for_kappa_that_is_not_a_gamma_is_sampled(tmp_path):
    prior = stats.lognorm(0.8, scale=2)
    model = bayes.von_mises_fisher(prior=prior, progressbar=False).update_posterior(ANGLES)
    masses = masses_by_hand(stats.uniform(0, 2 * np.pi).pdf, prior.pdf)
    assert model.log_evidence == pytest.approx(np.log(masses.sum()), abs=0.05)
    masses /= masses.sum()
    assert model.marginal("kappa").mean() == pytest.approx(masses.sum(axis=0) @ KAPPAS, rel=0.04)
    assert model.marginal("mean", "cos").mean() == pytest.approx(
        np.cos(MEANS) @ masses.sum(1), 0.02
    )
    assert model.plot("predictive").lines
    model.save(tmp_path / "model.npz")
    assert priorly.load(tmp_path / "model.npz").summary().equals(model.summary())


def test_a_known_kappa_gives_a_von_mises_fisher_that_goes_on_as_a_prior():
    law = stats.vonmises_fisher([0, 0.6, 0.8], 4)
    rows, prior = law.rvs(7, random_state=1), stats.vonmises_fisher([1, 0, 0], 2)
    first = bayes.von_mises_fisher(law, prior).update_posterior(rows[:3] * 50)
    model = bayes.von_mises_fisher(law, first.conjugate).update_posterior(rows[3:])
    points = stats.uniform_direction(3).rvs(5, random_state=2)
    product = [prior.logpdf(x) + stats.vonmises_fisher(x, 4).logpdf(rows).sum() for x in points]
    evidence = first.log_evidence + model.log_evidence
    assert_allclose(model.conjugate.logpdf(points), np.array(product) - evidence)


@pytest.mark.parametrize(("width", "kappa"), [(3, 1e9), (300, 900), (40, 0.5)])
def test_tight_and_wide_rows_recover_their_law(width, kappa):
    mean = np.ones(width) / np.sqrt(width)
    rows = stats.vonmises_fisher(mean, kappa).rvs(2000, random_state=1)
    model = bayes.von_mises_fisher().update_posterior(rows)
    draws = model.to_arviz(500, 1, 1, groups="posterior")["posterior"]
    for name, truth, drawn in ("kappa", kappa, draws["kappa"]), ("mean", mean[0], draws["mean"]):
        marginal = model.marginal(name)
        assert 1e-3 < marginal.cdf(truth) < 1 - 1e-3
        assert stats.kstest(drawn.values.reshape(500, -1)[:, 0], marginal.cdf).pvalue > 1e-3


def test_household_concentrations_have_the_published_modes():
    table = shared_csv("household.csv")
    for gender, published in ("female", 96.4), ("male", 20.3):
        rows = table.loc[table["gender"] == gender, ["housing", "food", "service"]]
        belief = bayes.von_mises_fisher().update_posterior(rows).belief
        profile = belief.prior.likelihood.profile(belief.evidence.statistics, "kappa", 0)
        assert profile.points[np.argmax(profile.pdf(profile.points))] == pytest.approx(
            published, 0.01
        )


def test_a_firm_prior_that_points_away_warns():
    with pytest.warns(priorly.PriorConflictWarning, match="° from the prior's"):
        bayes.von_mises_fisher(prior=stats.vonmises(40)).update_posterior(np.tile(ANGLES, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update_posterior([10, 350, 20]), "np.radians"),
        (lambda m: m.update_posterior([0.3, 0.4]), "two angles or one vector"),
        (lambda m: m.update_posterior([[1, 0, 0], [0, 0, 0]]), "row 1: a row of zeros"),
        (lambda m: m.update_posterior([[1, 2], [2, 4]]).summary(), "rows that differ"),
        (lambda m: m.update_posterior(ANGLES).predictive.pdf([1, 2, 3]), "predictive.angle"),
        (lambda m: m.with_prior({"mean": stats.norm()}), r"stats\.vonmises_fisher"),
        (lambda m: bayes.von_mises_fisher(stats.vonmises(1, scale=2)), "radians"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(bayes.von_mises_fisher())
