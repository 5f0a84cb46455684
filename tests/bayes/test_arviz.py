"""The ArviZ groups of closed-form models, and of a user's own."""

import tracemalloc

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from priorly import PriorlyWarning, bayes, datasets, limits
from priorly.bayes.arviz_groups import GROUPS
from tests.arviz_workflow import assert_arviz_works, drawn_lines
from tests.cases import CASES, every_case
from tests.waiting_times import WAITS, waiting_model


def groups_of(idata):
    return set(idata.children) - {"constant_data"}


@every_case
def test_the_workflow_runs(case):
    model = case.fitted(30)
    idata = model.to_arviz(draws=50, random_seed=1)
    lacking = set() if case.is_proper else {"prior", "prior_predictive"}
    assert groups_of(idata) == set(GROUPS) - lacking
    assert_arviz_works(model)


@pytest.mark.parametrize("name", ["binomial", "poisson", "gaussian one column", "gaussian both"])
@pytest.mark.parametrize("group", ["prior", "posterior"])
def test_predictive_checks_plot(name, group):
    assert drawn_lines(CASES[name].fitted(30).to_arviz(draws=50, random_seed=1), group) >= 5


@pytest.mark.parametrize("group", ["prior", "posterior"])
def test_predictive_groups_follow_the_exact_predictive(group):
    def check(case, law):
        model = CASES[case].fitted()
        idata = model.to_arviz(random_seed=1)
        source = model if group == "posterior" else CASES[case].make()
        exact = law(source, idata)
        assert (
            stats.ks_2samp(
                idata[f"{group}_predictive"]["y"].values[:, :, 0].reshape(4000, -1)[:, -1], exact
            ).pvalue
            > 1e-3
        )

    def counts(model, idata):
        return model.predictive_for(exposure=idata["constant_data"]["exposure"].values[0]).rvs(
            4000, 2
        )

    def tallies(model, idata):
        return model.predictive_for(trials=idata["constant_data"]["trials"].values[0]).rvs(4000, 2)

    check("poisson", counts)
    check("binomial", tallies)
    check("multinomial", lambda *given: tallies(*given)[:, -1])
    check("categorical", lambda model, _: model.predictive.rvs(4000, 2).argmax(axis=1))
    for name in ("gaussian mean", "gaussian precision", "gaussian both"):
        check(name, lambda model, _: model.predictive.rvs(4000, 2)[:, -1])


def test_compare_prefers_the_sounder_prior():
    counts = datasets.horse_kicks()["deaths"]
    priors = {"vague": stats.expon(), "off": stats.gamma(400, scale=1 / 500)}
    fits = {
        k: bayes.poisson(prior=p).update_posterior(counts).to_arviz(random_seed=1)
        for k, p in priors.items()
    }
    assert list(az.compare(fits).index) == ["vague", "off"]


def test_names_become_coordinates():
    idata = bayes.multinomial().update_posterior(datasets.election_poll()).to_arviz(10)
    for group in ("posterior", "prior", "posterior_predictive", "observed_data"):
        assert list(idata[group]["category"].values) == ["bush", "dukakis", "other"]
    assert idata["observed_data"]["y"].sel(category="other").item() == 137
    odd = pd.DataFrame(
        np.random.default_rng(1).normal(size=(20, 3)), columns=["<b>$x^$", 7, ("a", 1)]
    )
    assert_arviz_works(bayes.gaussian().update_posterior(odd))


def test_whole_weights_become_rows():
    model = bayes.poisson().update_posterior([0, 1, 2], weights=[2, 0, 1])
    assert list(model.to_arviz(10)["observed_data"]["y"].values) == [0, 0, 2]


def test_a_group_does_not_depend_on_the_others():
    model = CASES["poisson"].fitted()
    alone = model.to_arviz(10, random_seed=1, groups="posterior_predictive")
    assert groups_of(alone) == {"posterior_predictive"}
    assert alone["posterior_predictive"]["y"].equals(
        model.to_arviz(10, random_seed=1)["posterior_predictive"]["y"]
    )


def test_draws_by_rows_groups_are_bounded():
    model = CASES["poisson"].fitted(200_000)
    tracemalloc.start()
    assert groups_of(model.to_arviz()) == set(GROUPS)
    with pytest.raises(ValueError, match="fewer with draws="):
        model.to_arviz(groups="log_likelihood")
    asked = model.to_arviz(draws=25, groups="log_likelihood")["log_likelihood"]["y"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.25 * asked.nbytes


def test_past_the_row_limit_the_rows_come_as_data(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 2)
    model = bayes.poisson(prior=stats.gamma(1)).update_posterior([1, 2, 3])
    with pytest.warns(PriorlyWarning, match="Pass the rows as data="):
        assert "log_likelihood" not in groups_of(model.to_arviz(10))
    with pytest.raises(ValueError, match="Pass them again as data="):
        model.to_arviz(groups="log_likelihood")
    assert groups_of(model.to_arviz(10, data=[1, 2, 3])) == set(GROUPS)


def test_a_users_own_family_has_every_group():
    model = waiting_model().update_posterior(WAITS)
    idata = model.to_arviz(draws=200, random_seed=1)
    assert groups_of(idata) == set(GROUPS)
    rate = idata["posterior"]["rate"].values
    np.testing.assert_allclose(
        idata["log_likelihood"]["wait"], stats.expon.logpdf(WAITS, scale=1 / rate[..., None])
    )
    np.testing.assert_allclose(idata["log_prior"]["rate"], stats.gamma(2).logpdf(rate))
    replicates = idata["posterior_predictive"]["wait"].values[..., 0].ravel()
    assert stats.kstest(replicates, model.predictive.cdf).pvalue > 1e-3
    assert_arviz_works(model)
    with pytest.raises(ValueError, match="Pass pymc_model="):
        waiting_model(pymc_model=None).update_posterior(WAITS).to_arviz(groups="log_likelihood")
