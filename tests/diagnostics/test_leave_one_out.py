import arviz_stats
import numpy as np
import pytest
from scipy import stats

from priorly import bayes, limits
from priorly.diagnostics import loo
from tests.cases import CASES, every_case, take
from tests.diagnostics.models import COUNTS, two_humps
from tests.waiting_times import WAITS, waiting_model


@every_case
def test_scores_equal_refitting(case):
    rows = case.rows(np.random.default_rng(0), 9)
    found = loo(case.make().update_posterior(**rows))
    refitted = [
        case.log_predictive(
            case.make().update_posterior(**take(rows, np.arange(9) != row)), take(rows, row)
        )
        for row in range(9)
    ]
    np.testing.assert_allclose(found.pointwise, np.ravel(refitted), rtol=1e-9)
    assert found.refits == (case is CASES["uniform"])


@every_case
def test_agrees_with_arviz_where_pareto_k_is_good(case):
    if case is CASES["uniform"]:
        pytest.skip("no posterior draw lies where leaving out the largest row would put some")
    model = case.fitted(n=60)
    data = model.to_arviz(random_seed=1, groups=["posterior", "log_likelihood"])
    theirs, ours = arviz_stats.loo(data, pointwise=True), loo(model)
    assert theirs.pareto_k.max() < 0.7
    np.testing.assert_allclose(ours.pointwise, theirs.elpd_i, atol=0.08)
    assert (ours.elpd, ours.se, ours.p_loo) == pytest.approx(
        (theirs.elpd, theirs.se, theirs.p), abs=0.2
    )


def test_a_mixture_prior_equals_refitting():
    counts = [1, 19, 2]
    refitted = [
        two_humps().update_posterior(np.delete(counts, row)).predictive.logpmf(count)
        for row, count in enumerate(counts)
    ]
    model = two_humps().update_posterior(counts)
    np.testing.assert_allclose(loo(model).pointwise, refitted)


def test_a_row_that_swamps_the_rest_is_refitted():
    rest = np.random.default_rng(0).normal(size=8)
    found = loo(bayes.gaussian().update_posterior([*rest, 1e9]))
    assert found.refits == 1
    assert found.pointwise[-1] == pytest.approx(
        bayes.gaussian().update_posterior(rest).predictive.logpdf([1e9])
    )


def test_a_refit_keeps_evidence_that_came_as_a_distribution():
    model = bayes.poisson().update_posterior(stats.poisson(3))
    expected = model.predictive_for(exposure=1e8).logpmf(3e8)
    found = loo(model.update_posterior([3e8], exposure=1e8))
    assert (found.refits, found.elpd) == (1, pytest.approx(expected, rel=1e-6))


def test_an_improper_refit_is_named():
    with pytest.raises(ValueError, match=r"row 0, as without it the posterior is improper"):
        loo(bayes.gaussian().update_posterior([1.0, 2.0]))


def test_whole_weights_are_repeated_rows_at_any_size():
    small = loo(bayes.poisson().update_posterior([1, 4], weights=[3, 2]))
    assert small.elpd == pytest.approx(loo(bayes.poisson().update_posterior([1, 1, 1, 4, 4])).elpd)
    huge = loo(bayes.bernoulli().update_posterior([1, 0], weights=[1e9, 3e9]))
    np.testing.assert_allclose(huge.pointwise, np.log([0.25, 0.75]), rtol=1e-6)
    assert huge.p_loo == pytest.approx(1, abs=1e-3)


def test_fractional_weights_leave_out_the_whole_row():
    weights = np.array([0.5, 2.0, 1.5])
    found = loo(bayes.poisson().update_posterior([1, 4, 2], weights=weights))
    others = bayes.poisson().update_posterior([4, 2], weights=weights[1:]).conjugate
    expected = np.log(others.expect(lambda rate: stats.poisson.pmf(1, rate) ** 0.5))
    assert found.pointwise[0] == pytest.approx(expected, rel=1e-6)


def test_rows_past_the_limit_come_as_data(monkeypatch):
    expected = loo(bayes.poisson().update_posterior(COUNTS)).elpd
    monkeypatch.setattr(limits, "KEPT_VALUES", 4)
    model = bayes.poisson().update_posterior(COUNTS)
    assert loo(model, data=COUNTS).elpd == pytest.approx(expected)
    with pytest.raises(ValueError, match="data="):
        loo(model)


def test_a_family_of_your_own_is_refitted():
    model = waiting_model().update_posterior(WAITS)
    expected = stats.lomax.logpdf(WAITS, 21, scale=1 + WAITS.sum() - WAITS)
    np.testing.assert_allclose(loo(model).pointwise, expected)
    with pytest.raises(ValueError, match="not what the model has seen"):
        loo(model, data=WAITS[:5])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (stats.beta(1, 1), "model must be a Bayes model"),
        (bayes.poisson(), "update_posterior first"),
        (bayes.poisson().update_posterior(stats.poisson(2)), "only distributions"),
        (waiting_model(update_predictive=None).update_posterior(WAITS), "update_predictive="),
    ],
)
def test_models_that_cannot_be_scored(model, message):
    with pytest.raises(ValueError, match=message):
        loo(model)
