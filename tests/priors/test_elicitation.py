import numpy as np
import pytest
from scipy import special, stats

from priorly import bayes
from priorly.priors import from_mean_sd, from_quantiles

POSITIVE = ["gamma", "lognormal", "inverse_gamma"]
LAWS = {
    "beta": stats.beta(3, 11),
    "gamma": stats.gamma(2.5, scale=1e-7),
    "normal": stats.norm(-1e6, 3),
    "lognormal": stats.lognorm(0.7, scale=40),
    "inverse_gamma": stats.invgamma(4.5, scale=1e8),
}
every_law = pytest.mark.parametrize(("name", "law"), LAWS.items())
every_pair = pytest.mark.parametrize("tails", [(0.05, 0.95), (0.5, 0.6), (1e-5, 0.999)])


def assert_meets(name, tails, values):
    law = from_quantiles(name, dict(zip(tails, values, strict=True)))
    np.testing.assert_allclose(law.cdf(values), tails, rtol=1e-6)


@every_pair
@pytest.mark.parametrize("name", [*POSITIVE, "normal"])
@pytest.mark.parametrize("low", [1e-9, 1, 1e9])
@pytest.mark.parametrize("ratio", [1.0001, 3, 1e12])
def test_two_quantiles_are_met_at_any_scale(name, tails, low, ratio):
    assert_meets(name, tails, [low, low * ratio])


@every_pair
@pytest.mark.parametrize(
    "values",
    [(1e-9, 2e-9), (1e-12, 0.5), (0.49999, 0.50001), (1e-9, 1 - 1e-9), (1 - 1e-8, 1 - 1e-9)],
)
def test_two_quantiles_of_a_beta_are_met(tails, values):
    assert_meets("beta", tails, values)


@every_law
def test_a_laws_own_statements_give_it_back(name, law):
    grid = [0.01, 0.3, 0.99]
    found = [
        from_quantiles(name, {q: law.ppf(q) for q in (0.9, 0.1, 0.5, 0.7)}),
        from_quantiles(law.dist.name, {q: law.ppf(q) for q in (0.2, 0.7)}),
        from_mean_sd(getattr(stats, law.dist.name), law.mean(), law.std()),
    ]
    for one in found:
        np.testing.assert_allclose(one.cdf(law.ppf(grid)), grid, rtol=1e-6)


def test_more_quantiles_are_fitted_by_least_squares():
    statement = {0.05: 10, 0.25: 14.5, 0.5: 17, 0.95: 25}
    slope, intercept = np.polyfit(list(statement.values()), special.ndtri(list(statement)), 1)
    law = from_quantiles("normal", statement)
    assert (law.mean(), law.std()) == pytest.approx((-intercept / slope, 1 / slope))


def test_a_stated_prior_is_conjugate():
    model = bayes.poisson(prior=from_mean_sd("gamma", 6, 2)).update_posterior([5, 8])
    assert model.conjugate.mean() == pytest.approx((9 + 13) / (1.5 + 2))


@pytest.mark.parametrize(
    ("name", "quantiles", "message"),
    [
        ("cauchy", {0.1: 1, 0.9: 2}, "distribution cannot be 'cauchy'"),
        (stats.t, {0.1: 1, 0.9: 2}, "distribution cannot be t"),
        ("beta", {0.5: 0.2}, "at least two"),
        ("beta", [0.1, 0.4], "must be a dict"),
        ("beta", {5: 0.1, 95: 0.4}, "Write 5% as 0.05"),
        ("beta", {0.05: 0.1, 0.95: 40}, r"quantiles\[0.95\] must lie strictly between 0 and 1"),
        ("gamma", {0.05: 0, 0.95: 4}, r"quantiles\[0.05\] must lie"),
        ("normal", {0.05: 4, 0.95: 1}, "must rise"),
        ("normal", {0.05: np.nan, 0.95: 1}, "finite"),
        ("gamma", {0.05: 1, 0.5: 9, 0.95: 10}, "quantiles fit no gamma"),
        ("beta", {0.05: 0.1, 0.5: 0.11, 0.95: 0.9}, "quantiles fit no beta"),
        ("gamma", {0.001: 1e-300, 0.0011: 1e300}, "floating point"),
    ],
)
def test_bad_quantiles(name, quantiles, message):
    with pytest.raises(ValueError, match=message):
        from_quantiles(name, quantiles)


@pytest.mark.parametrize(
    ("name", "mean", "sd", "message"),
    [
        ("beta", 0.1, 0.4, "sd must be below 0.3"),
        ("gamma", -1, 1, "mean must lie"),
        ("normal", 0, 0, "sd must be above 0"),
        ("gamma", 1e200, 1e-200, "floating point"),
    ],
)
def test_bad_moments(name, mean, sd, message):
    with pytest.raises(ValueError, match=message):
        from_mean_sd(name, mean, sd)


@pytest.mark.parametrize(
    ("name", "law"), [("half_normal", stats.halfnorm(0, 3e5)), ("exponential", stats.expon(0, 0.2))]
)
def test_one_parameter_needs_one_quantile(name, law):
    found = [
        from_quantiles(name, {0.95: law.ppf(0.95)}),
        from_quantiles(law.dist.name, {0.2: law.ppf(0.2) * 1.01, 0.9: law.ppf(0.9)}),
        from_mean_sd(name, law.mean(), law.std()),
    ]
    for one, tolerance in zip(found, (1e-9, 0.005, 1e-9), strict=True):
        assert one.ppf(0.3) == pytest.approx(law.ppf(0.3), rel=tolerance)
    with pytest.raises(ValueError, match=f"fit no {name}"):
        from_quantiles(name, {0.05: 9, 0.95: 10})
    with pytest.raises(ValueError, match="sd must be"):
        from_mean_sd(name, 1, 5)
