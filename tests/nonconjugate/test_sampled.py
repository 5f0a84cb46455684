"""Posteriors by MCMC, against quadrature and closed forms. Each distinct prior compiles once."""

import pickle

import numpy as np
import nutpie
import preliz as pz
import pymc as pm
import pytest
from pymc_extras.prior import Prior
from scipy import stats

from priorly import ConvergenceError, bayes
from tests.arviz_workflow import assert_arviz_works
from tests.cases import KERNEL, SCALE

COUNTS = np.array([2, 0, 4, 3, 1, 2, 5, 1])
ROWS = KERNEL.rvs(25, random_state=1)
LOGNORMAL = stats.lognorm(0.5)


class Grid:
    """A posterior on a grid, by the plainest quadrature."""

    def __init__(self, log_joint, *axes):
        self.points = np.meshgrid(*axes, indexing="ij")
        joint = np.exp(log_joint(*self.points))
        self.log_evidence = np.log(joint.sum() * np.prod([axis[1] - axis[0] for axis in axes]))
        self.weights = joint / joint.sum()

    def mean(self, values):
        return (self.weights * values).sum()

    def assert_matches(self, marginal, axis=0):
        mean = self.mean(self.points[axis])
        sd = np.sqrt(self.mean((self.points[axis] - mean) ** 2))
        assert marginal.mean() == pytest.approx(mean, abs=0.07 * sd)
        assert marginal.std() == pytest.approx(sd, rel=0.06)


def rate_grid(log_prior, counts=COUNTS):
    def log_joint(rate):
        return log_prior(rate) + stats.poisson(rate).logpmf(counts[:, None]).sum(axis=0)

    return Grid(log_joint, np.linspace(0.001, 9, 3000))


def lognormal_model(**options):
    return bayes.poisson(prior=LOGNORMAL, **options).update_posterior(COUNTS)


def test_the_nonconjugate_placenta_case():
    knots, heights = np.array([0, 0.385, 0.485, 0.585, 1]), np.array([0.5, 0.5, 5.5, 0.5, 0.5])
    model = bayes.binomial(prior=pm.Interpolated.dist(knots, heights), random_seed=1)
    p = model.update_posterior(437, trials=980).marginal("p")
    assert p.interval(0.95) == pytest.approx((0.4195, 0.4799), abs=0.002)
    result = model.verify(random_seed=1)
    assert (result.status, result.reference) == ("agrees", "quadrature")
    assert result.table.loc[("p", "50%"), "exact"] == pytest.approx(0.4495, abs=5e-5)
    assert model.predictive.pmf(1) == pytest.approx(p.mean())
    assert model.predictive_for(trials=4).pmf(np.arange(5)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "spelling",
    [
        lambda: LOGNORMAL,
        lambda: pm.LogNormal.dist(0, 0.5),
        lambda: pz.LogNormal(0, 0.5),
        lambda: Prior("LogNormal", mu=0, sigma=0.5),
        lambda: lambda name: pm.LogNormal(name, 0, 0.5),
    ],
    ids=["scipy", "pymc", "preliz", "pymc-extras", "function"],
)
def test_each_spelling_matches_quadrature(spelling):
    model = bayes.poisson(prior=spelling(), random_seed=1).update_posterior(COUNTS)
    rate_grid(LOGNORMAL.logpdf).assert_matches(model.marginal("rate"))
    assert model.verify(random_seed=1)


def test_a_scipy_distribution_of_the_users_own():
    class Ramp(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * x

        def _cdf(self, x):
            return x**2

        def _ppf(self, q):
            return np.sqrt(q)

    model = bayes.binomial(prior=Ramp(a=0, b=1)()).update_posterior(3, trials=10)
    assert model.marginal("p").mean() == pytest.approx(stats.beta(5, 8).mean(), abs=0.01)


def test_every_call_works_and_the_model_samples_once(monkeypatch):
    runs, sample = [], nutpie.sample
    monkeypatch.setattr(nutpie, "sample", lambda *a, **k: runs.append(1) or sample(*a, **k))
    model = bayes.poisson(prior=LOGNORMAL, random_seed=1)
    for count in COUNTS[:5]:
        model.update_posterior(count)
    compared = model.compare_posterior(COUNTS[5:])
    model.update_posterior(COUNTS[5:])
    assert len(runs) == 1
    grid = rate_grid(LOGNORMAL.logpdf)
    grid.assert_matches(compared)
    grid.assert_matches(model.conjugate)
    assert model.summary().loc["rate", "mean"] == pytest.approx(model.marginal("rate").mean())
    assert model.log_evidence == pytest.approx(grid.log_evidence, abs=1e-5)
    later = stats.poisson(2 * grid.points[0])
    assert model.predictive_for(exposure=2).pmf(3) == pytest.approx(
        grid.mean(later.pmf(3)), rel=0.02
    )
    assert model.predictive_for(exposure=2).cdf(3) == pytest.approx(
        grid.mean(later.cdf(3)), rel=0.03
    )
    idata = model.to_arviz(random_seed=1)
    np.testing.assert_allclose(
        idata["log_prior"]["rate"], LOGNORMAL.logpdf(idata["posterior"]["rate"])
    )
    assert not idata["sample_stats"]["diverging"].any()
    assert len(runs) == 2


def test_a_posterior_can_serve_as_a_prior():
    first = bayes.poisson(prior=LOGNORMAL).update_posterior(COUNTS[:3])
    second = bayes.poisson(prior=first.conjugate).update_posterior(COUNTS[3:])
    grid = rate_grid(LOGNORMAL.logpdf)
    grid.assert_matches(second.marginal("rate"))
    assert first.log_evidence + second.log_evidence == pytest.approx(grid.log_evidence, abs=1e-5)


def test_a_seed_repeats_and_new_data_need_no_compile(monkeypatch):
    first = lognormal_model(random_seed=1)
    table = first.summary()
    monkeypatch.delattr(nutpie, "compile_pymc_model")
    assert lognormal_model(random_seed=1).summary().equals(table)
    assert pickle.loads(pickle.dumps(first)).summary().equals(table)
    assert not lognormal_model(random_seed=2).summary().equals(table)
    assert lognormal_model().merge(first).to_arviz(3000, 5, groups="posterior")["posterior"][
        "rate"
    ].shape == (5, 3000)
    huge = bayes.poisson(prior=stats.lognorm(0.5)).update_posterior([3e9], exposure=1e9)
    assert huge.marginal("rate").std() == pytest.approx(np.sqrt(3e9) / 1e9, rel=0.06)
    assert huge.verify(random_seed=1)


def test_a_wrong_sampler_disagrees_with_quadrature(monkeypatch):
    from priorly.mcmc import target

    right = target.pack
    monkeypatch.setattr(target, "pack", lambda c: right(c | {"sizes": 1.05 * c["sizes"]}))
    assert lognormal_model().verify(random_seed=1).status == "disagrees"


def test_leave_one_out_by_smoothed_importance_sampling():
    belief = lognormal_model().belief
    scores = -belief.posterior.log_predictive(belief.rows(None), -np.ones(len(COUNTS)))
    whole = rate_grid(LOGNORMAL.logpdf).log_evidence
    without = [rate_grid(LOGNORMAL.logpdf, np.delete(COUNTS, i)).log_evidence for i in range(8)]
    np.testing.assert_allclose(scores, whole - np.array(without), atol=0.06)


def test_a_hierarchical_prior():
    def prior(name):
        return pm.Gamma(name, 2, pm.Gamma("b", 3, 2))

    model = bayes.poisson(prior=prior, random_seed=1).update_posterior(COUNTS)
    grid = rate_grid(stats.betaprime(2, 3, scale=2).logpdf)
    grid.assert_matches(model.marginal("rate"))
    assert model.marginal("b").mean() == pytest.approx(
        grid.mean(5 / (2 + grid.points[0])), rel=0.04
    )
    assert model.log_evidence == pytest.approx(grid.log_evidence, abs=4 * model.log_evidence_error)
    assert model.log_evidence_error < 0.02
    result = model.verify(random_seed=1)
    assert (result.status, result.reference) == ("agrees", "importance sampling")
    assert {variable.name for variable in model.to_pymc().free_RVs} == {"rate", "b"}
    assert_arviz_works(model)


def test_separate_modes_are_never_returned_as_sound():
    def prior(name):
        return pm.Deterministic(name, pm.Normal("root") ** 2)

    model = bayes.poisson(prior=prior, random_seed=1).update_posterior(np.tile(COUNTS, 100))
    for call in model.summary, model.to_arviz, lambda: model.predictive:
        with pytest.raises(ConvergenceError, match="separate modes"):
            call()
    assert model.verify(random_seed=1).status == "inconclusive"


def test_a_prior_on_the_simplex():
    def prior(name):
        gammas = pm.Gamma("gammas", np.array([1.0, 2, 3]), 1)
        return pm.Deterministic(name, gammas / gammas.sum())

    labels = {"categories": ["a", "b", "c"]}
    model = bayes.multinomial(prior=prior, **labels).update_posterior([[5, 9, 2], [0, 1, 1]])
    exact = model.with_prior(stats.dirichlet([1, 2, 3]))
    np.testing.assert_allclose(model.summary("p"), exact.summary(), atol=0.012)
    assert model.log_evidence == pytest.approx(exact.log_evidence, abs=4 * model.log_evidence_error)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_gaussian_with_independent_priors(shift):
    mean_prior, sd_prior = stats.t(3, 0, 2), stats.halfcauchy()
    prior = {"mean": stats.t(3, shift, 2), "sd": sd_prior}
    model = bayes.gaussian(prior=prior, random_seed=1).update_posterior(shift + ROWS[:, 0])

    def log_joint(mean, sd):
        likelihood = stats.norm(mean, sd).logpdf(ROWS[:, :1, None]).sum(axis=0)
        return mean_prior.logpdf(mean) + sd_prior.logpdf(sd) + likelihood

    grid = Grid(log_joint, np.linspace(-2, 4, 300), np.linspace(0.3, 4, 300))
    grid.assert_matches(model.marginal("sd"), axis=1)
    assert model.marginal("mean").mean() - shift == pytest.approx(
        grid.mean(grid.points[0]), abs=0.02
    )
    assert model.log_evidence == pytest.approx(grid.log_evidence, abs=4 * model.log_evidence_error)
    density = grid.mean(stats.norm(*grid.points).pdf(2))
    assert model.predictive.pdf(shift + 2) == pytest.approx(density, rel=0.02)


def test_the_semiconjugate_gaussian_matches_gibbs():
    prior = {
        "mean": stats.multivariate_normal([0, -1], np.eye(2)),
        "precision": stats.wishart(3.5, SCALE),
    }
    model = bayes.gaussian(prior=prior, random_seed=1).update_posterior(ROWS)
    rng, mean, draws = np.random.default_rng(1), ROWS.mean(axis=0), []
    for _ in range(3000):
        scatter = np.linalg.inv(SCALE) + (ROWS - mean).T @ (ROWS - mean)
        precision = stats.wishart.rvs(28.5, np.linalg.inv(scatter), random_state=rng)
        spread = np.linalg.inv(np.eye(2) + 25 * precision)
        mean = rng.multivariate_normal(
            spread @ (np.array([0, -1]) + precision @ ROWS.sum(0)), spread
        )
        draws.append([*mean, *precision.ravel()])
    table = model.summary(["mean", "precision"])
    assert (np.abs(table["mean"] - np.mean(draws, axis=0)) < 0.1 * table["sd"]).all()
    np.testing.assert_allclose(table["sd"], np.std(draws, axis=0), rtol=0.08)


def test_lkj_with_known_mean_matches_quadrature():
    lkj = pm.LKJCholeskyCov.dist(n=2, eta=2, sd_dist=pm.Exponential.dist(1))
    model = bayes.gaussian(KERNEL, {"covariance": lkj}, random_seed=1).update_posterior(ROWS)
    (aa, ab), (_, bb) = (ROWS - KERNEL.mean).T @ (ROWS - KERNEL.mean)

    def log_joint(a, b, rho):
        distance = (aa / a**2 - 2 * rho * ab / (a * b) + bb / b**2) / (1 - rho**2)
        likelihood = -25 * np.log(2 * np.pi * a * b * np.sqrt(1 - rho**2)) - distance / 2
        return stats.beta(2, 2, -1, 2).logpdf(rho) - a - b + likelihood

    grid = Grid(
        log_joint, np.linspace(0.3, 3, 80), np.linspace(0.3, 3, 80), np.linspace(-0.99, 0.99, 100)
    )
    grid.assert_matches(model.marginal("sd", 1), axis=1)
    covariance = grid.mean(np.prod(grid.points, axis=0))
    assert model.marginal("covariance", (0, 1)).mean() == pytest.approx(covariance, abs=0.02)
    assert model.log_evidence == pytest.approx(grid.log_evidence, abs=4 * model.log_evidence_error)
    assert_arviz_works(model)


def test_the_vague_gamma_precision_gives_the_reference_answer():
    prior = {"mean": stats.norm(0, 1000), "precision": pm.Gamma.dist(0.001, 0.001)}
    model = bayes.gaussian(prior=prior, random_seed=1).update_posterior(ROWS[:, 0])
    reference = model.with_prior("reference").summary()
    assert (model.summary() - reference).div(reference["sd"], axis=0).abs().max(axis=None) < 0.2
    assert not np.isnan(model.to_arviz(100, random_seed=1)["prior_predictive"]["y"]).any()
    assert [part.shape for part in model.conjugate.rvs(3, 1)] == [(3, 1), (3, 1, 1)]
