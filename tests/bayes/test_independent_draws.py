"""With one seed, different posteriors give independent draws, and equal ones give equal draws."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, stats

import priorly
from priorly import bayes, priors
from tests.cases import CASES, take


def draw_posterior(source, **options):
    if isinstance(source, bayes.Bayes):
        options["groups"] = "posterior"
    return source.to_arviz(random_seed=1, **options).posterior


def assert_independent(first, second, limit=0.08):
    """The limit is 5 standard errors of the rank correlation of 4,000 independent draws."""
    for name in set(first.data_vars) & set(second.data_vars):
        a, b = (draws[name].values.reshape(4000, -1)[:, 0] for draws in (first, second))
        if np.ptp(a) and np.ptp(b):
            assert abs(stats.spearmanr(a, b).statistic) < limit, name


def fit_binomial(successes, prior=None, trials=5000):
    return bayes.binomial(prior=prior, progressbar=False).update_posterior(successes, trials=trials)


def test_contrast_of_draws_matches_quadrature():
    a, b = stats.beta(531, 4471), stats.beta(501, 4501)
    expected = integrate.quad(lambda p: a.pdf(p) * b.cdf(p), 0.05, 0.2)[0]
    first, second = (draw_posterior(fit_binomial(count))["p"] for count in (530, 500))
    assert float((first > second).mean()) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", CASES)
def test_every_family_is_independent_between_data_and_repeats_across_batches(name):
    case = CASES[name]
    rows = case.rows(np.random.default_rng(0), 13)
    whole = case.make().update_posterior(**rows)
    batched = case.make().update_posterior(**take(rows, slice(12)))
    assert_independent(draw_posterior(whole), draw_posterior(batched))
    batched.update_posterior(**take(rows, slice(12, None)))
    actual, expected = draw_posterior(batched), draw_posterior(whole)
    for variable in expected.data_vars:
        np.testing.assert_allclose(actual[variable], expected[variable], rtol=1e-5, atol=1e-7)


def test_every_arviz_group_is_independent():
    first, second = (fit_binomial(count).to_arviz(random_seed=1) for count in (530, 500))
    for group in ("prior", "prior_predictive", "posterior_predictive"):
        assert_independent(first[group], second[group])


@pytest.mark.parametrize("trials", [50, 10**9])
def test_posteriors_that_differ_only_in_prior_are_independent(trials):
    models = (fit_binomial(trials // 10, stats.beta(a, a), trials) for a in (1, 0.5))
    assert_independent(*map(draw_posterior, models))


def test_mixtures_that_differ_only_in_weights_are_independent():
    components = [stats.beta(10, 90), stats.beta(11, 89)]
    models = (fit_binomial(530, priors.mixture(components, [w, 1 - w])) for w in (0.5, 0.501))
    assert_independent(*map(draw_posterior, models))


@pytest.mark.parametrize(("location", "scale"), [(1.7e9, 1e-3), (0, 1e-100)])
def test_shifted_posteriors_are_independent_in_any_unit(location, scale, rng):
    values = location + scale * rng.normal(size=50)
    models = (bayes.gaussian().update_posterior(values + shift) for shift in (0, 0.1 * scale))
    assert_independent(*map(draw_posterior, models))


def test_grouped_models_and_their_members_are_independent():
    first, second = (
        bayes.poisson().update_posterior(counts, groups=["a", "b"]) for counts in ([5, 6], [6, 7])
    )
    assert_independent(draw_posterior(first), draw_posterior(second))
    assert_independent(draw_posterior(first["a"]), draw_posterior(first["b"]))


def test_custom_families_are_independent():
    def add_counts(gamma, counts):
        return stats.gamma(gamma.args[0] + counts.sum(), scale=0.5)

    first, second = (
        bayes.Bayes("counts", prior=stats.gamma(1), update_conjugate=add_counts) for _ in range(2)
    )
    first.update_posterior([50])
    second.update_posterior([51])
    assert_independent(draw_posterior(first), draw_posterior(second))


def test_sampled_posteriors_that_differ_only_in_prior_are_independent(tmp_path):
    first, second = (fit_binomial(530, stats.triang(mode)) for mode in (0.3, 0.31))
    expected = draw_posterior(first)
    assert_independent(expected, draw_posterior(second), limit=0.1)
    first.save(tmp_path / "model.npz")
    for copy in (priorly.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(first))):
        np.testing.assert_array_equal(draw_posterior(copy)["p"], expected["p"])


def test_draws_repeat_in_another_process(tmp_path):
    model = bayes.gaussian().update_posterior([1.2, 3.4, 2.2, 0.7])
    model.save(tmp_path / "model.npz")
    program = (
        "import sys, priorly; model = priorly.load(sys.argv[1]); "
        "print(float(model.to_arviz(random_seed=1, groups='posterior').posterior['mean'].sum()))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "model.npz"],
        env=os.environ | {"PYTHONHASHSEED": "123"},
    )
    assert float(output) == float(draw_posterior(model)["mean"].sum())
