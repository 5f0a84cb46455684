"""A saved, pickled or copied model continues as its original does."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import preliz as pz
import pymc as pm
import pytest
from pymc_extras.prior import Prior
from scipy import stats

from priorly import PriorlyWarning, TruncatedPriorWarning, bayes, limits, priors
from priorly.bayes import named_laws
from priorly.mcmc import graphs
from tests.cases import KERNEL, every_case
from tests.storage import answers, catalogue
from tests.storage.catalogue import COUNTS, FOLDER, rate


def assert_same(one, other):
    answers.assert_same(answers.of_model(one), answers.of_model(other))


@every_case
def test_later_updates_and_merges_are_the_same(case, reloaded):
    rng = np.random.default_rng(1)
    model = case.fitted().update_posterior(**case.rows(rng, 3), weights=case.allowed([0.5, 2, 0]))
    loaded, more = reloaded(model), case.rows(rng, 4)
    for one in (model, loaded):
        one.update_posterior(**more).merge(case.fitted(seed=2))
    assert_same(loaded, model)
    assert_same(case.make().merge(loaded), case.make().merge(model))
    kept, wanted = (
        one.belief.evidence.rows(one.belief.prior.likelihood) for one in (loaded, model)
    )
    np.testing.assert_equal(vars(kept), vars(wanted))


@pytest.mark.parametrize("name", catalogue.CLOSED_FORMS)
def test_a_closed_form_keeps_every_digit(name, twins):
    model = catalogue.CATALOGUE[name]()
    wanted = answers.of_model(model)
    for twin in twins(model):
        answers.assert_same(answers.of_model(twin), wanted)


@pytest.mark.parametrize("prior", [None, "jeffreys", priors.robustify(None)])
def test_a_model_that_has_no_size_yet(prior, reloaded):
    model = bayes.multinomial(prior=prior)
    assert_same(*(one.update_posterior([3, 1, 2]) for one in (reloaded(model), model)))


def test_waiting_rows_are_saved(reloaded):
    model = bayes.poisson()
    for count in COUNTS:
        model.update_posterior(int(count))
    assert reloaded(model).conjugate.mean() == pytest.approx(10.5 / 5)


def test_past_the_row_limit_the_rows_are_still_asked_for(reloaded, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 3)
    loaded = reloaded(rate(None))
    with pytest.raises(ValueError, match="needs the rows"):
        loaded.to_pymc()
    assert loaded.to_pymc(COUNTS).observed_RVs


def test_what_was_learnt_of_the_columns_is_kept(reloaded):
    games = bayes.binomial(categories=["won", "lost"])
    games = reloaded(games.update_posterior(pd.DataFrame({"won": [3], "lost": [1]})))
    games.update_posterior(pd.DataFrame({"lost": [5], "won": [0]}))
    assert games.conjugate.alpha.tolist() == [4, 7]
    unnamed = reloaded(bayes.categorical(prior=stats.dirichlet([1, 5])))
    with pytest.raises(ValueError, match="nothing says which is which"):
        unnamed.update_posterior(["a", "b"])


def test_rows_far_from_zero_in_unequal_units(reloaded):
    rows = np.random.default_rng(0).normal([1e9, 0, 0.1], [1, 1e-6, 0], (40, 3))
    prior = bayes.GaussianWishart(rows[0], 1, 4, np.diag([1, 1e12, 1]))
    model = bayes.gaussian(prior=prior)
    for batch in np.split(rows, 8):
        model.update_posterior(batch, weights=0.3)
    assert_same(reloaded(model), model)
    tight = bayes.gaussian(
        KERNEL, bayes.gaussian(KERNEL, stats.norm([0, 0], [1e3, 1e-4])).conjugate
    )
    assert_same(reloaded(tight), tight)


@pytest.mark.parametrize("seed", [None, np.random.default_rng(3)])
def test_sampled_draws_repeat(seed, reloaded):
    model = reloaded(closed := rate(None, random_seed=seed, progressbar=False))
    model, closed = (one.with_prior(stats.lognorm(0.5)) for one in (model, closed))
    wanted = closed.summary()
    assert model.summary().equals(wanted)
    assert reloaded(closed).summary().equals(wanted)


def test_a_sampled_posterior_as_prior_keeps_its_rows(reloaded):
    earlier = rate(stats.lognorm(0.5), progressbar=False)
    loaded = reloaded(reloaded(rate(earlier.conjugate)))
    both = earlier.log_evidence + loaded.log_evidence
    assert both == pytest.approx(earlier.update_posterior(COUNTS).log_evidence, abs=1e-6)


@pytest.mark.parametrize(
    "spelling",
    [
        lambda: stats.nakagami(2, scale=2),
        lambda: stats.rv_histogram(([1, 3], [0, 2, 3]), density=False)(loc=0.5),
        lambda: stats.Uniform(a=1, b=3),
        lambda: pm.LogNormal.dist(0, tau=3),
        lambda: pm.LogitNormal.dist(0, 0.5),
        lambda: pm.Truncated.dist(pm.Gamma.dist(3, 2), 0.5, 9),
        lambda: pz.Weibull(2, 3),
        lambda: pz.BetaScaled(2, 2, 1, 3),
        lambda: Prior("Gamma", alpha=2, beta=Prior("Exponential", lam=1)),
    ],
)
def test_a_sampled_twin_merges_with_its_original(spelling, twins):
    model = bayes.poisson(prior=spelling()).update_posterior([1, 0])
    for twin in twins(model):
        assert repr(twin.merge(model)) == "<Bayes poisson, after 4 row(s)>"


def test_a_prior_for_each_column_stays_open_to_any_width(reloaded):
    mixed = priors.mixture([stats.norm(0, 3), stats.norm(1, 3)])
    model = bayes.gaussian(
        prior={"mean": mixed, "sd": Prior("HalfNormal", sigma=2, dims="feature")}
    )
    loaded = reloaded(model).update_posterior(catalogue.PAIRS)
    loaded.merge(model.update_posterior(catalogue.PAIRS))
    assert repr(loaded) == "<Bayes gaussian, after 48 row(s) × 2 column(s)>"


_ARGUMENTS = {
    "ExGaussian": {"mu": 0.3, "sigma": 0.7, "nu": 1.9},
    "Interpolated": {"x_points": np.array([0, 0.5, 2]), "pdf_points": np.array([1, 3, 1.0])},
    "Mixture": {"w": [0.3, 0.7], "comp_dists": [pm.Beta.dist(2, 3), pm.Gamma.dist(2, 5)]},
    "MvStudentT": {"nu": 3, "mu": [0, 1], "scale": catalogue.SCALE},
    "Gamma": {"alpha": 2.3, "beta": 0.7},
    "HalfNormal": {"sigma": 0.7},
    "Triangular": {"lower": 0.1, "c": 0.3, "upper": 2},
    "Truncated": {"dist": pm.StudentT.dist(3, mu=0.2, sigma=2), "lower": 0.1},
    "TruncatedNormal": {"mu": 0.3, "sigma": 0.7, "lower": 0.1, "upper": 2},
    "Uniform": {"lower": 0.1, "upper": 2},
}


@pytest.mark.parametrize("name", named_laws.LAWS)
def test_a_named_law_gives_back_its_arguments(name):
    given = _ARGUMENTS.get(name) or dict(
        zip(named_laws.LAWS[name], [0.7, 0.4, 0.2, 1.3], strict=False)
    )
    original = getattr(pm, name).dist(**given)
    law = named_laws.named(original)
    assert law.name == name
    if name in ("Interpolated", "Mixture", "Truncated"):
        found, wanted = (graphs.evaluate(pm.logp(one, 0.8)) for one in (law.dist(), original))
        assert found == pytest.approx(wanted, rel=1e-6)
    else:
        assert law.arguments.keys() == given.keys()
        for keyword, value in given.items():
            np.testing.assert_allclose(law.arguments[keyword], value, rtol=1e-6)


def test_loading_repeats_no_warning(reloaded):
    with pytest.warns(PriorlyWarning, match="for the rate"):
        as_rate = rate(stats.gamma(3, 5))
    assert reloaded(as_rate).conjugate.mean() == pytest.approx(13 / 10)
    with pytest.warns(TruncatedPriorWarning):
        truncated = rate(stats.norm(1, 2))
    assert reloaded(truncated).log_evidence == truncated.log_evidence


def test_a_prior_that_was_changed_afterwards_is_never_saved(reloaded):
    model = catalogue.gaussian(prior := {"mean": Prior("Normal", mu=0, sigma=3)})
    prior["mean"].parameters["mu"] = 5
    prior["sd"] = stats.halfnorm()
    assert_same(reloaded(model), model)
    model = bayes.multinomial(prior=(prior := stats.dirichlet([1.0, 2.0])))
    prior.alpha[0] = 30
    with pytest.raises(ValueError, match="changed in place"):
        reloaded(model)


class Ramp(stats.rv_continuous):
    def _pdf(self, x):
        return 2 * x

    def _cdf(self, x):
        return x**2

    def _ppf(self, q):
        return np.sqrt(q)


def lognormal(name):
    return pm.LogNormal(name, 0, 0.5)


def unchanged(prior, rows):
    return prior


def beta_pair():
    return pm.Mixture.dist([0.5, 0.5], pm.Beta.dist([2, 5], [5, 2]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bayes.Bayes("own", prior=stats.expon(), update_conjugate=unchanged), "your own"),
        (lambda: rate(lognormal), "a prior that is a function"),
        (lambda: catalogue.gaussian({"mean": stats.norm(), "sd": Ramp(a=0, b=1)()}), "no standard"),
        (lambda: bayes.binomial(prior=beta_pair()), "no standard"),
        (lambda: rate(Prior("HalfNormal", sigma=1, transform="expm1")), "common distribution"),
        (lambda: bayes.categorical(categories=[1, range(2)]), "the range"),
    ],
)
def test_what_is_not_data_is_refused_but_pickles(make, message, path):
    model = make()
    with pytest.raises(ValueError, match=f"Cannot save .*{message}"):
        model.save(path)
    assert not list(path.parent.iterdir())
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)


def test_a_closed_form_needs_no_heavy_import(path):
    script = (
        "import sys, priorly\n"
        "for name in sys.argv[2:]: priorly.load(name).save(sys.argv[1])\n"
        "assert not {'pymc', 'pytensor', 'arviz', 'matplotlib'} & set(sys.modules)"
    )
    files = [FOLDER / f"{name}.npz" for name in catalogue.CLOSED_FORMS | catalogue.DETECTORS]
    subprocess.run([sys.executable, "-c", script, path, *files], check=True)
