"""``Bayes`` with the user's own callables."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from priorly import bayes
from tests.waiting_times import WAITS, right_update, shape_and_rate, waiting_model


def test_updates_go_through_the_callables():
    model = waiting_model().update_posterior(list(WAITS[:5])).update_posterior(pd.Series(WAITS[5:]))
    assert shape_and_rate(model.conjugate) == pytest.approx((22, 1 + WAITS.sum()))
    assert model.predictive.mean() == pytest.approx((1 + WAITS.sum()) / 21)
    assert shape_and_rate(model.compare_posterior(2.0))[0] == 23
    assert shape_and_rate(model.conjugate)[0] == 22
    assert (model.name, model.update_conjugate) == ("exponential", right_update)


def test_results_take_the_name_of_the_pymc_variable():
    model = waiting_model().update_posterior(WAITS)
    assert model.summary().loc["rate", "mean"] == pytest.approx(model.conjugate.mean())
    draws = model.to_arviz(random_seed=1)["posterior"]["rate"].values
    assert stats.kstest(draws.ravel(), model.marginal("rate").cdf).pvalue > 1e-3
    assert list(waiting_model(pymc_model=None).summary().index) == ["theta"]


def test_evidence_matches_quadrature():
    def joint(rate):
        return stats.gamma(2).pdf(rate) * stats.expon(scale=1 / rate).pdf(WAITS).prod()

    halves = [waiting_model().update_posterior(part) for part in np.split(WAITS, 2)]
    wanted = np.log(integrate.quad(joint, 0, 20, epsabs=0)[0])
    assert halves[0].merge(halves[1]).log_evidence == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("conjugate", "rows"),
    [
        (stats.dirichlet([1, 3]), {"theta[0]": 0.25, "theta[1]": 0.75}),
        (stats.multivariate_normal([1, 3]), {"theta[0]": 1, "theta[1]": 3}),
        (stats.norm([1, 3], 2), {"theta[0]": 1, "theta[1]": 3}),
        (stats.wishart(3, 2), {"theta[0, 0]": 6}),
    ],
)
def test_multivariate_beliefs_have_summaries(conjugate, rows):
    model = bayes.Bayes("mine", prior=conjugate, update_conjugate=lambda prior, data: prior)
    assert model.summary()["mean"].to_dict() == pytest.approx(rows)


def test_a_failed_update_changes_nothing():
    def fragile(gamma, waits):
        waits[:] = 0
        raise ZeroDivisionError

    for model, data, error in [
        (waiting_model(), [1, -1], "fails the likelihood_check"),
        (waiting_model(), [1, np.nan], "nan at row 1"),
        (waiting_model(lambda gamma, waits: None), [1], "returned None"),
    ]:
        with pytest.raises(ValueError, match=error):
            model.update_posterior(data)
        assert shape_and_rate(model.conjugate) == (2, 1)
    with pytest.raises(ZeroDivisionError):
        waiting_model(fragile).update_posterior(WAITS)
    assert WAITS.all()


def test_missing_callables_are_named():
    with pytest.raises(ValueError, match="update_conjugate must be a function"):
        bayes.Bayes("mine", prior=stats.norm())
    with pytest.raises(ValueError, match="Pass pymc_model="):
        waiting_model(pymc_model=None).verify()
    with pytest.raises(ValueError, match="Pass update_predictive="):
        _ = waiting_model(update_predictive=None).predictive


def test_grouped_custom_family_aligns_columns_by_name():
    def add_counts(dirichlet, counts):
        return stats.dirichlet(dirichlet.alpha + counts.sum(axis=0))

    model = bayes.Bayes("counts", prior=stats.dirichlet([1, 1]), update_conjugate=add_counts)
    model.update_posterior(pd.DataFrame({"x": [6], "y": [4]}), groups=["a"])
    model.update_posterior(pd.DataFrame({"y": [1, 2], "x": [10, 20]}), groups=["a", "b"])
    assert model["a"].conjugate.alpha.tolist() == [17, 6]
    assert model["b"].conjugate.alpha.tolist() == [21, 3]
