"""The picture of a prior, a likelihood and a posterior."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from priorly import PriorConflictWarning, bayes, limits, priors
from priorly.distributions.tabulated import smoothed
from tests.cases import CASES, KERNEL, MEAN, every_case
from tests.plots.reading import AWKWARD, assert_follows, line, lines, words
from tests.waiting_times import WAITS, waiting_model

LIKELIHOOD = "scaled likelihood"


@every_case
def test_every_family_shows_its_first_parameter(draw, case):
    model = case.fitted(30)
    ax, scalar = draw(model.plot), model.summary().index[0]
    assert ax.get_xlabel() == scalar
    law = model.marginal(scalar.partition("[")[0])
    if hasattr(law, "pmf"):
        assert_follows(ax, "posterior", lambda x: law.pmf(np.round(x)))
        return
    assert_follows(ax, "posterior", law.pdf)
    assert bool(lines(ax, "prior")) == case.is_proper != ("improper" in words(ax))
    x, y = line(ax, LIKELIHOOD)
    assert integrate.trapezoid(y, x) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["bernoulli", "binomial", "categorical", "multinomial", "poisson"])
def test_the_posterior_is_prior_times_likelihood(draw, name):
    ax = draw(CASES[name].fitted().plot)
    prior, likelihood, posterior = (
        line(ax, c)[1][1:-1] for c in ("prior", LIKELIHOOD, "posterior")
    )
    ratio = posterior / (prior * likelihood)
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-8)


def test_weights_and_exposure_reach_the_three_curves(draw):
    model = bayes.poisson(prior=stats.gamma(3, scale=1 / 5))
    ax = draw(model.update_posterior([3, 1], exposure=[2, 1], weights=[1, 2]).plot)
    assert_follows(ax, "prior", stats.gamma(3, scale=1 / 5).pdf)
    assert_follows(ax, LIKELIHOOD, stats.gamma(6, scale=1 / 4).pdf)
    assert_follows(ax, "posterior", stats.gamma(8, scale=1 / 9).pdf)


def profile(rows, name, index, value, known_mean):
    """The greatest log likelihood with one scalar held, by a general optimiser."""

    def parameters(free):
        root = np.array([[np.exp(free[2]), 0], [free[3], np.exp(free[4])]])
        return MEAN if known_mean else free[:2], root @ root.T

    def held(free):
        mean, covariance = parameters(free)
        derived = {"precision": np.linalg.inv(covariance), "sd": np.sqrt(np.diag(covariance))}
        return (derived | {"mean": mean, "covariance": covariance})[name][index] - value

    def misfit(free):
        return -stats.multivariate_normal.logpdf(rows, *parameters(free)).mean()

    constraint = {"type": "eq", "fun": held}
    best = optimize.minimize(misfit, [*MEAN, 0, 0.5, -0.3], constraints=constraint, tol=1e-11)
    return -len(rows) * best.fun


@pytest.mark.parametrize(
    ("case", "name", "index"),
    [
        ("gaussian both", "mean", 1),
        ("gaussian both", "sd", 1),
        ("gaussian both", "covariance", (1, 1)),
        ("gaussian both", "covariance", (0, 1)),
        ("gaussian reference", "precision", (1, 0)),
        ("gaussian precision", "precision", (1, 1)),
    ],
)
def test_among_several_scalars_the_likelihood_is_the_profile(draw, case, name, index):
    rows = KERNEL.rvs(15, random_state=2)
    model = CASES[case].make().update_posterior(rows)
    x, y = line(draw(model.plot, name=name, index=index), LIKELIHOOD)
    chosen = np.flatnonzero(y > 0.1 * y.max())
    chosen = chosen[[0, len(chosen) // 2, -1]]
    best = [profile(rows, name, index, value, "precision" in case) for value in x[chosen]]
    np.testing.assert_allclose(np.diff(np.log(y[chosen])), np.diff(best), atol=2e-3)


def test_a_known_covariance_gives_the_means_likelihood(draw):
    rows = KERNEL.rvs(9, random_state=2)
    ax = draw(CASES["gaussian mean"].make().update_posterior(rows).plot, index=1)
    assert_follows(ax, LIKELIHOOD, stats.norm(rows[:, 1].mean(), np.sqrt(0.8 / 9)).pdf)


@pytest.mark.parametrize(
    "make",
    [
        lambda: bayes.poisson(prior=stats.gamma(0.001, scale=1000)).update_posterior([4, 6]),
        lambda: bayes.poisson().update_posterior([2, 3], weights=5e5),
        lambda: bayes.binomial(prior="jeffreys").update_posterior(1e9, trials=3e9),
    ],
    ids=["vague", "a million rows", "billions of trials"],
)
def test_the_posterior_fills_the_chart(draw, make):
    model = make()
    ax = draw(model.plot)
    (left, right), (low, high) = ax.get_xlim(), model.marginal(ax.get_xlabel()).interval(0.99)
    assert left < low < high < right
    assert high - low > (right - left) / 3


def test_a_conflict_is_shown_or_else_named(draw):
    def model(centre):
        with pytest.warns(PriorConflictWarning):
            return bayes.gaussian(stats.norm(0, 7), stats.norm(centre)).update_posterior([170] * 30)

    left, right = draw(model(160).plot).get_xlim()
    assert left < 158 < 172 < right
    far = draw(model(0).plot)
    assert np.ptp(far.get_xlim()) < 10
    assert "prior (off the chart, near 0)" in words(far)
    assert "likelihood (off the chart, near 170)" in words(far)


def test_a_narrow_part_of_a_mixture_keeps_its_height(draw):
    spike = stats.beta(4e5, 4e5)
    model = bayes.binomial(prior=priors.mixture([spike, stats.beta(1, 1)], [0.1, 0.9]))
    ax = draw(model.update_posterior(14, trials=20).plot)
    assert_follows(ax, "prior", lambda p: 0.1 * spike.pdf(p) + 0.9)
    assert line(ax, "prior")[1].max() > 0.09 * spike.pdf(0.5)
    assert_follows(ax, LIKELIHOOD, stats.beta(15, 7).pdf)


def test_a_sampled_prior_of_one_number_is_drawn_exactly(draw):
    prior, likelihood = stats.lognorm(0.5), stats.gamma(7, scale=1 / 3)
    model = bayes.poisson(prior=prior, progressbar=False).update_posterior([2, 0, 4])
    area = prior.expect(likelihood.pdf)
    ax = draw(model.plot)
    assert_follows(ax, "prior", prior.pdf, 1e-3)
    assert_follows(ax, "posterior", lambda x: prior.pdf(x) * likelihood.pdf(x) / area, 1e-3)
    again = draw(bayes.poisson(prior=model.conjugate, progressbar=False).plot)
    assert_follows(again, "prior", lambda x: prior.pdf(x) * likelihood.pdf(x) / area, 1e-3)


@pytest.mark.parametrize("law", [stats.cauchy(5, 2), stats.lognorm(3), stats.uniform()])
def test_heavy_tails_and_edges_do_not_blur_a_density_from_draws(law):
    x = law.ppf([0.15, 0.5, 0.85, 0.97])
    found = smoothed(law.rvs(20_000, random_state=1)).pdf(x)
    np.testing.assert_allclose(found, law.pdf(x), rtol=0.12)


def test_a_users_own_likelihood_is_posterior_over_prior(draw):
    ax = draw(waiting_model().update_posterior(WAITS).plot)
    assert ax.get_xlabel() == "rate"
    assert_follows(ax, LIKELIHOOD, stats.gamma(21, scale=1 / WAITS.sum()).pdf, 1e-4)


def test_past_the_row_limit_nothing_is_lost(draw, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 2)
    ax = draw(bayes.bernoulli().update_posterior([1, 1, 0, 1]).plot)
    assert_follows(ax, LIKELIHOOD, stats.beta(4, 2).pdf)


def own(prior, update):
    return bayes.Bayes("own", prior=prior, update_conjugate=update).update_posterior([1.0])


@pytest.mark.parametrize(
    ("make", "curves", "text"),
    [
        (lambda: bayes.poisson(prior=stats.gamma(1)), ["prior"], "before any data"),
        (bayes.poisson, [], "improper"),
        (bayes.gaussian, [], "does not know its size"),
        (lambda: bayes.gaussian().update_posterior([1.0]), [], "posterior is improper"),
        (lambda: CASES["gaussian one column"].fitted(1), ["prior", "posterior"], "no finite area"),
        (lambda: own(stats.norm(), lambda law, _: law), ["prior", "posterior"], "no finite area"),
        (lambda: own("flat", lambda *_: stats.norm()), ["posterior"], "prior is not a proper"),
        (lambda: own(0, lambda *_: 1), [], "needs marginals"),
    ],
)
def test_it_draws_what_is_known_and_says_what_is_not(draw, make, curves, text):
    ax = draw(make().plot)
    assert [curve.get_label() for curve in ax.lines] == curves
    assert text in words(ax)


def test_names_stay_text(draw):
    model = bayes.multinomial().update_posterior(pd.DataFrame([[1, 2, 3]], columns=AWKWARD))
    assert draw(model.plot, index=AWKWARD[0]).get_xlabel() == f"p[{AWKWARD[0]}]"
    assert AWKWARD[0] in draw(waiting_model(name=AWKWARD[0]).plot).get_title()


def test_without_axes_it_makes_one_figure():
    before = plt.get_fignums()
    figure = bayes.poisson().plot().figure
    assert plt.get_fignums() == [*before, figure.number]
    plt.close(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "prior"}, "kind"),
        ({"name": "p"}, "Choose from 'rate'"),
        ({"index": 1}, "single number"),
        ({"data": [1]}, "data is for"),
        ({"ax": [None]}, "one matplotlib Axes"),
        ({"kind": "predictive", "name": "rate"}, "use index="),
        ({"kind": "predictive", "index": 1}, "not a column"),
        ({"kind": "predictive", "data": [-1]}, "cannot be negative"),
        ({"kind": "predictive", "data": stats.poisson(1)}, "must be rows"),
    ],
)
def test_bad_arguments_leave_no_figure(options, message):
    before = plt.get_fignums()
    with pytest.raises(ValueError, match=message):
        bayes.poisson().plot(**options)
    assert plt.get_fignums() == before
