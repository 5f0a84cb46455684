"""Every default credible interval follows ArviZ's setting."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

from priorly import anomaly, bayes, diagnostics

ROWS = np.random.default_rng(0).normal(size=(40, 2))
COUNTS = np.random.default_rng(0).poisson(2, size=(40, 2))
FACTORIES = {
    "model": lambda: bayes.binomial().update_posterior(3, trials=10),
    "groups": lambda: bayes.poisson().update_posterior([3, 4], groups=["a", "b"]),
    "detector": lambda: anomaly.Hotelling(ROWS, random_seed=1),
    "change_point": lambda: anomaly.ChangePoint(ROWS[:, 0]),
    "spearman": lambda: diagnostics.zero_inflated_spearman(*COUNTS.T, random_seed=1),
}


@pytest.fixture(autouse=True)
def set_ci_prob():
    with az.rc_context({"stats.ci_prob": 0.95}):
        yield


@pytest.mark.parametrize("name", FACTORIES)
def test_summary_follows_rcparams(name):
    result = FACTORIES[name]()
    assert result.summary().equals(result.summary(ci_prob=0.95))
    assert "eti89" not in result._repr_html_()


def test_interval_matches_beta_quantiles():
    bounds = FACTORIES["model"]().summary().loc["p", ["eti95_lb", "eti95_ub"]]
    np.testing.assert_allclose(bounds, stats.beta(4, 8).interval(0.95))


def test_plot_legend_follows_rcparams():
    plt.switch_backend("agg")
    ax = FACTORIES["detector"]().plot(ROWS)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    plt.close(ax.figure)
    assert "ideal threshold (95%)" in labels
