"""The picture of a posterior predictive against the rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from priorly import bayes, limits, priors
from tests.cases import CASES, KERNEL
from tests.plots.reading import AWKWARD, assert_follows, line, lines, patch, ticks, words
from tests.waiting_times import WAITS, waiting_model


def bars(ax):
    return np.array([bar.get_height() for bar in ax.containers[0]])


def test_exposures_and_weights_are_honoured(draw):
    counts, exposure, weights = [0, 7, 2, 50], [0.5, 4, 1, 1], [3, 0.5, 1.5, 0]
    model = bayes.poisson(prior=stats.gamma(1)).update_posterior(
        counts, exposure=exposure, weights=weights
    )
    ax, rate = draw(model.plot, "predictive"), 1 + np.dot(weights, exposure)
    each = stats.nbinom(1 + np.dot(weights, counts), rate / (rate + np.array(exposure)))
    x, y = line(ax, "predictive")
    np.testing.assert_allclose(y, each.pmf(x[:, None]) @ weights / 5, atol=1e-3)
    assert dict(zip(x[bars(ax) > 0], bars(ax)[bars(ax) > 0], strict=True)) == pytest.approx(
        {0: 0.6, 2: 0.3, 7: 0.1}
    )


def test_a_lone_row_is_a_mark_under_binned_counts(draw):
    ax = draw(bayes.binomial().update_posterior(437, trials=980).plot, "predictive")
    x, y = line(ax, "predictive")
    reach, law = (x[1] - x[0]) / 2, stats.betabinom(980, 438, 544)
    np.testing.assert_allclose(y, law.cdf(x + reach) - law.cdf(x - reach), atol=1e-4)
    assert line(ax, "rows")[0].tolist() == [437]
    assert ax.get_xlabel() == "Successes in 980 trials"


def test_index_picks_a_category_of_rows_with_unequal_totals(draw):
    rows = pd.DataFrame([[1, 2, 3], [4, 0, 8]], columns=AWKWARD[::-1])
    ax = draw(bayes.multinomial().update_posterior(rows).plot, "predictive", index=AWKWARD[0])
    x, y = line(ax, "predictive")
    np.testing.assert_allclose(
        y, stats.betabinom([6, 12], 12, 9).pmf(x[:, None]).mean(1), atol=1e-3
    )
    assert AWKWARD[0] in ax.get_xlabel()


def test_categories_are_named_and_rare_ones_left_out(draw):
    model = bayes.categorical(categories=AWKWARD).update_posterior([AWKWARD[0]] * 3 + ["_x"])
    ax = draw(model.plot, "predictive")
    assert ticks(ax.xaxis) == AWKWARD
    np.testing.assert_allclose(bars(ax), [0.75, 0.25, 0])
    np.testing.assert_allclose(line(ax, "predictive")[1], np.array([4, 2, 1]) / 7)
    many = bayes.categorical(categories=range(40)).update_posterior(np.arange(10, 40).repeat(2))
    ax = draw(many.plot, "predictive", index=3)
    assert ticks(ax.xaxis)[:2] == ["3", "10"]
    assert "16 rarer categories" in words(ax)


def test_a_gaussian_column_with_weights(draw):
    rows, weights = KERNEL.rvs(20, random_state=1), np.tile([1, 3], 10)
    ax = draw(bayes.gaussian().update_posterior(rows, weights=weights).plot, "predictive", index=1)
    column = rows[:, 1].repeat(weights)
    scale = np.sqrt(column.var() * 41 / 38)
    assert_follows(ax, "predictive", stats.t(38, column.mean(), scale).pdf)
    heights, edges, _ = patch(ax, "data").get_data()
    np.testing.assert_allclose(heights, np.histogram(column, edges, density=True)[0])


def test_a_gaussian_mixture_before_data(draw):
    prior = priors.mixture([stats.norm(-4, 1), stats.norm(3, 2)], [0.3, 0.7])
    ax = draw(bayes.gaussian(stats.norm(0, 1), prior).plot, "predictive")
    left, right = stats.norm(-4, np.sqrt(2)), stats.norm(3, np.sqrt(5))
    assert_follows(ax, "predictive", lambda x: 0.3 * left.pdf(x) + 0.7 * right.pdf(x))
    assert "prior predictive" in words(ax)


def test_a_sampled_posterior(draw):
    model = bayes.poisson(prior=stats.lognorm(0.5), progressbar=False).update_posterior([2, 0, 4])
    x, y = line(draw(model.plot, "predictive"), "predictive")
    np.testing.assert_allclose(y, model.predictive.pmf(x), atol=1e-3)


def test_past_the_row_limit_it_asks_for_the_rows(draw, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 2)
    model = bayes.poisson().update_posterior([1, 1, 0, 2], exposure=2)
    assert "pass data=" in words(draw(model.plot, "predictive"))
    ax = draw(model.plot, "predictive", data=[1, 1, 0, 2])
    np.testing.assert_allclose(bars(ax)[:3], [0.25, 0.5, 0.25])
    assert "exposure of 1" in words(ax)


def test_a_wild_row_is_counted_rather_than_drawn(draw, rng):
    model = CASES["gaussian one column"].fitted(50)
    ax = draw(model.plot, "predictive", data=[*rng.normal(size=50), 1e9])
    assert ax.get_xlim()[1] < 10
    assert "1 row(s) lie off the chart" in words(ax)


def test_an_improper_posterior_shows_the_rows_alone(draw):
    ax = draw(bayes.gaussian().update_posterior([2.5]).plot, "predictive")
    assert (line(ax, "rows")[0].tolist(), lines(ax, "predictive")) == ([2.5], [])
    assert "improper" in words(ax)


def test_a_users_own_predictive(draw):
    def plot(**changes):
        return draw(waiting_model(**changes).update_posterior(WAITS).plot, "predictive")

    assert_follows(plot(), "predictive", stats.lomax(22, scale=1 + WAITS.sum()).pdf)
    assert "pass update_predictive=" in words(plot(update_predictive=None))
    assert "no rvs" in words(plot(update_predictive=lambda _: 1.0))


@pytest.mark.parametrize(
    ("predictive", "expected", "tolerance"),
    [
        (stats.poisson(3), stats.poisson(3), 1e-12),
        (stats.poisson([9, 3]), stats.poisson(3), 0.01),
        (stats.multinomial(6, [0.7, 0.3]), stats.binom(6, 0.3), 0.01),
    ],
)
def test_a_users_own_counts(draw, predictive, expected, tolerance):
    model = waiting_model(update_predictive=lambda _: predictive).update_posterior([[4, 2]])
    x, y = line(draw(model.plot, "predictive", index=1), "predictive")
    np.testing.assert_allclose(y, expected.pmf(x), atol=tolerance)
