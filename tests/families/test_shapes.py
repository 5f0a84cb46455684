"""Beta and gamma rows of unknown shape, and uniform rows, against SciPy's densities on a grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import priorly
from priorly import bayes, priors
from priorly.bayes.readers.base import Batch
from tests.cases import GAMMA

SHARES, SIZES = np.array([0.2, 0.55, 0.35, 0.8, 0.4, 0.3]), np.array([0.7, 1.9, 1.1, 3.2, 0.6, 1.4])
WIDE = stats.gamma(1.5, scale=2)
# By constructor: the rows, their law, and the names of its two unknowns.
PAIRS = {
    "beta": (SHARES, stats.beta, ("a", "b")),
    "gamma": (SIZES, lambda shape, rate: stats.gamma(shape, scale=1 / rate), ("shape", "rate")),
}
LOGS = np.linspace(-9, 5, 501)
VALUES = np.exp(LOGS)


def masses_by_hand(name, first, second):
    """Prior × likelihood on a grid. A prior of None is 1 / x."""
    rows, law, _ = PAIRS[name]
    one, other = (np.ones(501) if p is None else p.pdf(VALUES) * VALUES for p in (first, second))
    likelihood = np.exp(law(VALUES[:, None], VALUES).logpdf(rows[:, None, None]).sum(axis=0))
    return np.outer(one, other) * likelihood * (LOGS[1] - LOGS[0]) ** 2


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("each", [(GAMMA, WIDE), (None, None), (None, WIDE)], ids=range(3))
def test_two_unknowns_match_a_plain_grid(name, each):
    rows, law, names = PAIRS[name]
    model = getattr(bayes, name)(prior=dict(zip(names, each, strict=True))).update_posterior(rows)
    masses = masses_by_hand(name, *each)
    if None not in each:
        assert model.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-7)
    masses /= masses.sum()
    for unknown, own in zip(names, (masses.sum(axis=1), masses.sum(axis=0)), strict=True):
        marginal, densities = model.marginal(unknown), own / (LOGS[1] - LOGS[0])
        assert marginal.mean() == pytest.approx(own @ VALUES, rel=1e-5)
        assert marginal.moment(2) == pytest.approx(own @ VALUES**2, rel=1e-5)
        assert_allclose(marginal.pdf(VALUES) * VALUES, densities, atol=1e-5)
        below = integrate.cumulative_simpson(densities, x=LOGS, initial=0)
        assert_allclose(marginal.cdf(VALUES), below, atol=1e-5)
    tail = (masses * law(VALUES[:, None], VALUES).sf(0.9)).sum()
    assert model.predictive.sf(0.9) == pytest.approx(tail, rel=1e-5)
    assert model.predictive.isf(tail) == pytest.approx(0.9, rel=1e-4)
    many = np.linspace(0.01, 0.99, 300)
    assert_allclose(model.predictive.sf(many)[::30], model.predictive.sf(many[::30]), rtol=1e-8)
    assert stats.kstest(model.predictive.rvs(400, 1), model.predictive.cdf).pvalue > 0.01
    first, second = model.conjugate.rvs(4000, 1)
    assert np.log(first) @ np.log(second) / 4000 == pytest.approx(LOGS @ masses @ LOGS, abs=0.06)


def test_an_unknown_shape_with_a_known_rate_matches_quadrature():
    model = bayes.gamma(stats.gamma(9, scale=0.5), {"shape": GAMMA}).update_posterior(SIZES)

    def product(shape):
        return GAMMA.pdf(shape) * stats.gamma.pdf(SIZES, shape, scale=0.5).prod()

    evidence = integrate.quad(product, 0, 30, epsabs=0)[0]
    assert model.log_evidence == pytest.approx(np.log(evidence), abs=1e-9)
    assert model.conjugate.pdf(2.5) == pytest.approx(product(2.5) / evidence)


@pytest.mark.parametrize(
    ("name", "truth"),
    [("beta", (0.05, 0.4)), ("beta", (3, 4e6)), ("gamma", (0.03, 1e-9)), ("gamma", (1e5, 1e9))],
)
def test_many_extreme_rows_give_the_normal_limit(name, truth):
    _, law, names = PAIRS[name]
    rows = law(*truth).rvs(200_000, 1)
    summary = getattr(bayes, name)().update_posterior(rows[rows != 1]).summary().loc[list(names)]
    first, second = truth
    information = np.diag(special.polygamma(1, truth)) - special.polygamma(1, first + second)
    if name == "gamma":
        information = [[special.polygamma(1, first), -1 / second], [-1 / second, first / second**2]]
    sds = np.sqrt(np.diag(np.linalg.inv(information)) / len(rows))
    assert_allclose(summary["sd"], sds, rtol=0.03)
    assert (np.abs(summary["mean"] - truth) < 4 * sds).all()


def test_a_row_far_from_the_rest_is_scored_by_a_fresh_quadrature():
    model = bayes.gamma(prior={"shape": GAMMA, "rate": GAMMA}).update_posterior(np.tile(SIZES, 9))
    before, far = model.log_evidence, model.belief.reader.read(Batch(900.0))[0]
    scored = model.belief.posterior.log_predictive(far, np.ones(1))
    assert scored == pytest.approx(model.update_posterior(900.0).log_evidence - before)


@pytest.mark.parametrize("name", PAIRS)
def test_a_posterior_goes_on_as_a_prior(name, tmp_path):
    rows, make = PAIRS[name][0], getattr(bayes, name)
    later = make(prior=make().update_posterior(rows[:4]).conjugate).update_posterior(rows[4:])
    assert_allclose(later.summary(), make().update_posterior(rows).summary())
    first, both = (make().update_posterior(rows[:n]).predictive for n in (4, 5))
    assert later.log_evidence == pytest.approx(first.logpdf(rows[4]) + both.logpdf(rows[5]), 1e-5)
    for _ in range(2):
        later.save(tmp_path / "model.npz")
        later = priorly.load(tmp_path / "model.npz")
    assert_allclose(later.summary(), make().update_posterior(rows).summary())
    assert name == "gamma" or later.verify(1, progressbar=False)


def test_priors_that_are_not_gammas_are_sampled():
    each = stats.lognorm(0.7, scale=2), stats.halfnorm(scale=4)
    model = bayes.beta(prior={"a": each[0], "b": each[1]}, progressbar=False)
    masses = masses_by_hand("beta", *each)
    assert model.update_posterior(SHARES).log_evidence == pytest.approx(
        np.log(masses.sum()), abs=0.02
    )
    mean = masses.sum(axis=0) @ VALUES / masses.sum()
    assert model.marginal("b").mean() == pytest.approx(mean, rel=0.03)
    assert model.verify(1, progressbar=False)


@pytest.mark.parametrize("prior", [stats.pareto(2, scale=1.5), stats.lognorm(1)], ids=range(2))
def test_an_upper_end_matches_quadrature(prior):
    model = bayes.uniform(prior=prior, progressbar=False).update_posterior(SIZES)

    def integral(function):
        return integrate.quad(lambda u: function(u) * prior.pdf(u) / u**6, 3.2, np.inf)[0]

    evidence, is_exact = integral(np.ones_like), model.belief.prior.is_exact
    assert model.log_evidence == pytest.approx(np.log(evidence), abs=1e-4)
    close = {"rel": 1e-5 if is_exact else 0.03}
    assert model.marginal("upper").mean() == pytest.approx(integral(abs) / evidence, **close)
    for x in (1, 3.5):
        below = integral(lambda upper, x=x: min(1, x / upper)) / evidence
        assert model.predictive.cdf(x) == pytest.approx(below, **close)
        assert model.predictive.ppf(below) == pytest.approx(x, **close)
    assert model.predictive.mean() == pytest.approx(integral(abs) / evidence / 2, **close)
    assert model.verify(1, progressbar=False)


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (lambda: bayes.uniform(prior=stats.pareto(3, scale=900)), SIZES),
        (lambda: bayes.gamma(prior={"shape": stats.gamma(90), "rate": GAMMA}), SIZES**3),
        (lambda: bayes.beta(prior={"a": stats.gamma(400), "b": GAMMA}), SHARES / 1000),
    ],
)
def test_a_prior_on_another_scale_warns(make, rows):
    with pytest.warns(priorly.PriorConflictWarning):
        make().update_posterior(np.tile(rows, 5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.beta().update_posterior([0.5, 1]), "1 at row 1: it must lie between"),
        (lambda: bayes.beta().update_posterior(1.0), "between 0 and 1"),
        (lambda: bayes.beta().update_posterior([0.3] * 9).summary(), "rows that differ"),
        (lambda: bayes.gamma().update_posterior(1e9 + SIZES).summary(), "part in a million"),
        (lambda: bayes.gamma(stats.gamma(3), {"shape": GAMMA}), "must give the rate"),
        (
            lambda: bayes.uniform(prior=stats.uniform(0, 3)).update_posterior(SIZES),
            "no probability anywhere",
        ),
        (lambda: bayes.gamma(prior=GAMMA), "a dict that names"),
        (lambda: bayes.gamma(prior={"scale": GAMMA}), "Choose from 'shape', 'rate'"),
        (lambda: bayes.beta(prior={"a": stats.lognorm(1)}), "distribution for 'b' too"),
        (lambda: bayes.beta(prior={"a": 3}), r"prior\['a'\] cannot be 3"),
        (lambda: bayes.beta(prior="jeffreys"), "reference"),
        (lambda: bayes.beta(prior=priors.robustify({"a": GAMMA, "b": GAMMA})), "no mixture"),
        (
            lambda: bayes.gamma(GAMMA).update_posterior(SIZES).with_prior({"shape": GAMMA}),
            "pass the rows again",
        ),
        (lambda: bayes.uniform(stats.uniform(2, 3)), "lower end subtracted"),
        (lambda: bayes.uniform().update_posterior([0, 0]).summary(), "a row above 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
