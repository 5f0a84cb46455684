"""`Predictive`'s scores and posterior, against SciPy, quadrature and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from priorly import bayes, priors
from priorly.anomaly import Hotelling, Predictive
from priorly.anomaly.predictive.scorer import UsualSizes
from priorly.distributions import beta_binomial_tail
from tests.anomaly.predictive_rates import every_quick_case
from tests.cases import CASES


def trusting(model, **options):
    return Predictive(model, calibration="model", random_seed=1, **options)


def new_rows(case, count, seed=5):
    rows = case.rows(np.random.default_rng(seed), count)
    return {"data": rows.pop("posterior"), **rows}


@pytest.mark.parametrize("tail", ["both", "upper", "lower"])
def test_counts_of_unequal_exposure_or_trials_get_their_own_tails(tail, rng):
    sizes = rng.integers(1, 60, 300)
    counts = rng.binomial(sizes, rng.random(300))
    rates = bayes.poisson(prior=stats.gamma(2)).update_posterior([3, 9], exposure=[10, 14])
    shares = bayes.binomial().update_posterior([3, 9], trials=[10, 14])
    for model, law, name in [
        (rates, stats.nbinom(14, 25 / (25 + sizes)), "exposure"),
        (shares, stats.betabinom(sizes, 13, 13), "trials"),
    ]:
        grid = np.arange(400)[:, None]
        upper, lower = ((law.pmf(grid) * keep).sum(0) for keep in (grid >= counts, grid <= counts))
        both = np.minimum(2 * np.minimum(upper, lower), 1)
        found = trusting(model, tail=tail).p_value(counts, **{name: sizes})
        assert_allclose(found, {"upper": upper, "lower": lower, "both": both}[tail], rtol=1e-9)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (3, 0.2), (40, 900), (2e6, 3e6)])
@pytest.mark.parametrize("trials", [1, 50, 100_000])
def test_beta_binomial_tail_is_the_sum_of_its_terms(a, b, trials):
    tails = np.cumsum(stats.betabinom.pmf(np.arange(trials + 1), trials, a, b)[::-1])[::-1]
    counts = np.unique(np.searchsorted(-tails, -np.geomspace(1e-12, 0.99, 12)).clip(0, trials))
    found = beta_binomial_tail.at_least(counts * 1.0, np.full(len(counts), trials * 1.0), a, b)
    assert_allclose(found, tails[counts], rtol=1e-5)


@pytest.mark.parametrize("name", ["gamma", "pareto", "lognormal", "gaussian one column"])
def test_a_measurements_tail_is_the_integral_of_its_density(name):
    model, value = CASES[name].fitted(), 3.0
    upper = integrate.quad(model.predictive.pdf, value, np.inf)[0]
    assert trusting(model, tail="upper").p_value(value) == pytest.approx(upper, rel=1e-5)
    assert trusting(model, tail="lower").p_value(value) == pytest.approx(1 - upper, rel=1e-5)
    assert trusting(model).p_value(value) == pytest.approx(2 * min(upper, 1 - upper), rel=1e-5)


def test_the_reference_gaussian_is_hotellings_f_limit(rows, rng):
    new = 2 * rng.normal(size=(50, 3)) + rows.mean(axis=0)
    ours, theirs = trusting(bayes.gaussian(), data=rows), Hotelling(rows, calibration="model")
    assert_allclose(ours.p_value(new), theirs.p_value(new))
    assert_allclose(ours.anomaly_probability(new), theirs.anomaly_probability(new), atol=0.03)
    parts = ours.explain(new)
    assert_allclose(parts.sum(axis=1), ours.predict_dissimilarity(new))


def test_a_category_is_as_rare_as_all_that_are_no_likelier():
    model = bayes.categorical(categories=list("abcd"))
    detector = trusting(model, data=["a"] * 79 + ["b"] * 15 + ["c", "d"])
    assert_allclose(detector.p_value(list("abcd")), [1, 0.2, 0.04, 0.04])
    assert detector.explain(["c"]).iloc[0].tolist() == ["c", pytest.approx(0.02)]


@pytest.mark.parametrize("total", [6, 45])
def test_a_tally_is_as_rare_as_all_that_are_no_likelier(total):
    model = CASES["multinomial"].fitted(40)
    rows = [(i, j, total - i - j) for i in range(total + 1) for j in range(total + 1 - i)]
    chances = model.predictive_for(trials=total).pmf(rows)
    exact = (chances <= chances[:, None] * (1 + 1e-9)) @ chances
    found = trusting(model).p_value(rows)
    assert_allclose(found[exact > 0.005], exact[exact > 0.005], rtol=0.2)
    assert (found[exact < 1e-5] < 1e-3).all()


def test_a_mixture_averages_its_components_tails():
    prior = priors.mixture([stats.gamma(2), stats.gamma(30, scale=0.2)], [0.5, 0.5])
    model = bayes.poisson(prior=prior).update_posterior([4])
    assert_allclose(trusting(model, tail="upper").p_value([2, 12]), model.predictive.sf([1, 11]))


def test_far_tails_keep_their_value_past_underflow():
    model = bayes.poisson(prior=stats.gamma(4e5, scale=1 / 200))
    grid = np.arange(9000)
    logs = stats.nbinom.logpmf(grid, 4e5, 200 / 201)
    upper = -np.logaddexp.accumulate(logs[::-1])[::-1]
    for tail, wanted in [("upper", upper), ("lower", -np.logaddexp.accumulate(logs))]:
        found = trusting(model, tail=tail).predict_dissimilarity(grid[:6000])
        assert found.max() > 1500
        assert_allclose(found, wanted[:6000], atol=0.01)
    gaps, kernel = np.geomspace(5, 1e100, 400), stats.norm(0, 1)
    model = bayes.gaussian(kernel, stats.norm(0, 1))
    found = trusting(model, tail="lower").predict_dissimilarity(-gaps)
    assert_allclose(found, -special.log_ndtr(-gaps / np.sqrt(2)), rtol=1e-5)


@pytest.mark.parametrize(
    "name",
    [name for name in CASES if not name.startswith(("categorical", "beta", "direction", "unit"))],
)
def test_scores_stay_finite_and_ordered_far_out(name):
    detector, likelihood = trusting(model := CASES[name].fitted(300)), model.belief.prior.likelihood
    steps, sizes = np.geomspace(30, 1e15 if likelihood.is_discrete else 1e60, 120).round(), {}
    if name in ("bernoulli", "binomial", "hypergeometric"):
        sizes = {"trials": steps}
    elif name.startswith("regression"):
        sizes = {"design": np.ones((40, 2))}
    elif name == "poisson":
        sizes = {"exposure": np.ones(40)}
    elif name == "multinomial":
        steps = np.outer(steps[:6], [1, 0, 0])
    elif likelihood.width > 1:
        steps = np.outer(steps, [1, -1, 1][: likelihood.width])
    scores = detector.predict_dissimilarity(steps[:40] if sizes else steps, **_first(sizes, 40))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def _first(sizes, count):
    return {name: values[:count] for name, values in sizes.items()}


def test_a_wait_of_zero_is_flagged_unless_rounding_makes_it_common(rng):
    waits = rng.exponential(5, 2000)
    scores = Predictive(bayes.exponential(), data=waits).predict_dissimilarity([0, 1e-300, 1e-9])
    assert np.isfinite(scores).all()
    assert (np.diff(scores) < 0).all()
    rounded = Predictive(bayes.exponential(), data=waits.round())
    assert rounded.predict([0, 5, 60]).tolist() == [False, False, True]


def test_units_and_origin_change_no_score(rows):
    plain = Predictive(bayes.gaussian(), data=rows[:40]).predict_dissimilarity(rows[40:])
    for moved in (rows + 1e9, rows * [1e-6, 1, 1e6]):
        found = Predictive(bayes.gaussian(), data=moved[:40]).predict_dissimilarity(moved[40:])
        assert_allclose(found, plain, rtol=1e-5, atol=1e-6)


def test_held_out_scores_are_those_of_models_without_each_row(rng):
    waits = rng.exponential(size=19)
    each = [
        trusting(bayes.exponential(), data=np.delete(waits, row)).predict_dissimilarity(waits[row])
        for row in range(19)
    ]
    detector = Predictive(bayes.exponential(), 0.1, data=waits, calibration="empirical")
    assert detector.threshold == pytest.approx(np.sort(np.ravel(each))[-2])


@every_quick_case
def test_large_batches_get_the_answers_of_small_ones(case):
    detector, new = trusting(case.fitted(60)), new_rows(case, 9000)
    scores = detector.predict_dissimilarity(**new)
    assert_array_equal(detector.predict(**new), scores > detector.threshold)
    assert_allclose(detector.predict_dissimilarity(**_first(new, 50)), scores[:50], rtol=1e-9)


@every_quick_case
def test_threshold_draws_are_quantiles_under_the_drawn_parameters(case, monkeypatch):
    # The rows below have the training rows' sizes, in just their shares.
    monkeypatch.setattr(UsualSizes, "draw_shares", lambda usual, *_: usual.shares[None])
    model, rng, alpha = case.fitted(25), np.random.default_rng(0), 0.05
    detector = trusting(model, significance_level=alpha)
    drawn = detector.to_arviz(3, 1).posterior
    likelihood, table = model.belief.prior.likelihood, detector._rows.values
    sizes = np.repeat(detector._read.layout.unpack(table).all_sizes, 1600, axis=0)
    for draw in range(3):
        at = {name: values.values[0, draw : draw + 1] for name, values in drawn.items()}
        if model.name == "lognormal":
            at["mean"] = at["mu"][:, None]
            at["precision_root"] = 1 / np.reshape(at.get("sigma", 0.6), (1, 1, 1))
        elif "precision" in at:
            at["precision_root"] = np.linalg.inv(np.linalg.cholesky(at["covariance"]))
        rows = likelihood.simulate(at, sizes, rng)[0]
        name = detector._read.layout.size_name
        scores = detector.predict_dissimilarity(rows, **{name: sizes} if name else {})
        slack = 0.004 + 0.06 * alpha
        assert np.mean(scores > at["threshold"] + 1e-9) < alpha + slack
        assert np.mean(scores >= at["threshold"] - 0.05) > alpha - slack
        assert abs(np.mean(scores > detector.threshold) - at["false_alarm_rate"]) < slack


def test_a_sampled_model_scores_as_its_integral(rng):
    counts, prior = rng.poisson(4, 12), stats.lognorm(0.5)
    model = bayes.poisson(prior=prior, random_seed=1).update_posterior(counts)
    rates, new = np.linspace(0.5, 10, 2000), np.array([1, 5, 9, 12])
    weights = special.softmax(
        prior.logpdf(rates) + stats.poisson.logpmf(counts, rates[:, None]).sum(1)
    )
    detector = Predictive(model, tail="upper", random_seed=1)
    wanted = stats.poisson.sf(new[:, None] - 1, 1.5 * rates) @ weights
    assert detector.calibration.method == "model"
    assert_allclose(np.exp(-detector.predict_dissimilarity(new, exposure=1.5)), wanted, rtol=0.08)
    assert (np.diff(detector.predict_dissimilarity([50, 500, 5000])) > 0).all()
    assert 0 < detector.summary().loc["false_alarm_rate", "mean"] <= 0.05
    assert detector.verify(random_seed=1)
