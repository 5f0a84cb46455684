"""Large draws × rows groups are computed on demand, and ArviZ's plots take a regression."""

import pickle

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from priorly import bayes, limits
from priorly.bayes import lazy_groups
from tests.cases import CASES
from tests.waiting_times import WAITS, waiting_model


def test_loo_of_many_rows_matches_exact_leave_one_out(rng):
    counts = rng.poisson(3, 6251)
    model = bayes.poisson(prior=stats.gamma(1)).update_posterior(counts)
    shape, rate = 1 + counts.sum() - counts, len(counts)
    expected = stats.nbinom(shape, rate / (rate + 1)).logpmf(counts).sum()
    assert az.loo(model.to_arviz(random_seed=1)).elpd == pytest.approx(expected, abs=0.2)


MODELS = {
    "poisson": lambda: CASES["poisson"].fitted(),
    "custom": lambda: waiting_model().update_posterior(WAITS),
    "groups": lambda: bayes.bernoulli().update_posterior([0, 1, 1, 1], groups=[*"abab"]),
    "series": lambda: bayes.UnitLindleyARMA((1, 0)).update_posterior(
        np.random.default_rng(0).beta(20, 30, 40)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_deferred_groups_equal_computed_groups(name, monkeypatch):
    model = MODELS[name]()
    expected = model.to_arviz(20, random_seed=1)
    monkeypatch.setattr(limits, "DEFAULT_GROUP_VALUES", 1)
    for actual in (
        model.to_arviz(20, random_seed=1),
        pickle.loads(pickle.dumps(model.to_arviz(20, random_seed=1))),
    ):
        assert actual.equals(expected)
    values = expected["log_likelihood"].to_dataset().to_dataarray().size
    monkeypatch.setattr(lazy_groups, "MAX_DEFERRED_VALUES", values // 2)
    thinned = model.to_arviz(20, random_seed=1)["log_likelihood"].to_dataset()
    every_other = expected["log_likelihood"].to_dataset().isel(draw=slice(None, None, 2))
    assert thinned.attrs["draw_step"] == 2
    np.testing.assert_allclose(thinned.to_dataarray(), every_other.to_dataarray())


def test_thinned_group_is_not_paired_with_other_draws(monkeypatch):
    monkeypatch.setattr(limits, "DEFAULT_GROUP_VALUES", 1)
    monkeypatch.setattr(lazy_groups, "MAX_DEFERRED_VALUES", 20_000)
    with pytest.raises(ValueError, match="dimension 'draw'"):
        az.psense_summary(CASES["poisson"].fitted().to_arviz(random_seed=1))


def test_log_likelihood_of_100_000_rows_is_bounded(rng):
    values = rng.normal(size=100_000)
    tree = bayes.gaussian().update_posterior(values).to_arviz(random_seed=1)
    assert tree["posterior"].sizes["draw"] == 1000
    assert tree["log_likelihood"]["y"].shape == (4, 250, 100_000)


@pytest.mark.parametrize(
    ("column_names", "x", "plotted_column"),
    [
        (["one", "dose", "age"], None, 1),
        (["one", "dose", "age"], "age", 2),
        (None, None, 1),
        (["one", "y", "row"], None, 1),
    ],
)
def test_plot_lm_draws_the_response_against_a_predictor(column_names, x, plotted_column, rng):
    design = np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    response = design @ [1, 2, 3] + rng.normal(size=30)
    model = bayes.regression().update_posterior(
        response, design=pd.DataFrame(design, columns=column_names)
    )
    plt.switch_backend("agg")
    az.plot_lm(model.to_arviz(100, random_seed=1), x=x)
    points = plt.gcf().axes[0].collections[-1].get_offsets()
    plt.close("all")
    np.testing.assert_allclose(points, np.column_stack([design[:, plotted_column], response]))
