import numpy as np
import pytest
from scipy import stats

from priorly import bayes, limits, priors
from priorly.diagnostics import bayes_factor, compare, loo, prior_sensitivity
from tests.diagnostics.models import COUNTS
from tests.waiting_times import WAITS, waiting_model

FIRM, VAGUE = stats.gamma(30, scale=0.1), stats.expon()


def counted(counts=COUNTS, prior=VAGUE, **options):
    return bayes.poisson(prior=prior).update_posterior(counts, **options)


def test_bayes_factor_agrees_with_quadrature():
    def evidence(prior):
        return prior.expect(lambda rate: 1e6 * stats.poisson.pmf(COUNTS, rate).prod(), ub=20)

    found = bayes_factor(counted(prior=FIRM), counted(COUNTS[::-1]))
    assert found.value == pytest.approx(evidence(FIRM) / evidence(stats.expon()), rel=1e-6)
    assert found.log_error == 0
    assert "under a as under b: moderate" in repr(found)


def test_a_factor_past_the_largest_float_keeps_its_log():
    counts = np.full(500, 200)
    near = counted(counts, stats.gamma(200))
    normal = bayes.gaussian(stats.norm(0, 1000), stats.norm(200, 10)).update_posterior(counts)
    found = bayes_factor(near, normal)
    assert found.value == np.inf
    assert f"exp({found.log:.0f}) times" in repr(found)


@pytest.mark.parametrize(
    "pair",
    [
        (counted([1, 3]), counted([2, 2])),
        (counted(), counted(COUNTS[1:])),
        (counted(), counted(weights=0.5)),
        (counted(), waiting_model().update_posterior(COUNTS + 1)),
        [bayes.binomial().update_posterior(3, trials=trials) for trials in (10, 11)],
    ],
)
def test_other_data_are_refused(pair):
    with pytest.raises(ValueError, match="have not seen the same data"):
        bayes_factor(*pair)


def test_statistics_stand_in_for_dropped_rows(monkeypatch):
    expected = bayes_factor(counted(prior=FIRM), counted()).log
    monkeypatch.setattr(limits, "KEPT_VALUES", 1)
    assert bayes_factor(counted(prior=FIRM), counted()).log == pytest.approx(expected)
    with pytest.raises(ValueError, match="have not seen the same data"):
        bayes_factor(counted([1, 3]), counted([2, 2]))


def test_an_improper_prior_is_refused():
    with pytest.raises(ValueError, match="b has an improper prior"):
        bayes_factor(counted(), bayes.gaussian().update_posterior(COUNTS))


def test_compare_pairs_rows_whatever_their_order():
    own, normal = waiting_model().update_posterior(WAITS), bayes.gaussian().update_posterior(WAITS)
    gaps = loo(normal).pointwise - loo(own).pointwise
    table = compare({"normal": bayes.gaussian().update_posterior(WAITS[::-1]), "waits": own})
    assert list(table.index) == ["waits", "normal"]
    np.testing.assert_allclose(table["elpd_diff"], [0, gaps.sum()])
    np.testing.assert_allclose(table["dse"], [0, np.sqrt(20 * gaps.var())])
    np.testing.assert_allclose(table["log_evidence"], [own.log_evidence, np.nan])


def test_compare_needs_named_models():
    with pytest.raises(ValueError, match="models must name two"):
        compare([counted(), counted()])


def test_sensitivity_reproduces_the_placenta_table():
    """Table 2.1 of Bayesian Data Analysis, for priors of mean 0.485 and sizes 20 and 200."""
    model = bayes.binomial().update_posterior(437, trials=980)
    given = {size: stats.beta(0.485 * size, 0.515 * size) for size in (20, 200)}
    found = prior_sensitivity(model, given, ci_prob=0.95)
    table = found.table.loc["p"]
    np.testing.assert_allclose(
        table[["eti95_lb", "eti95_ub"]], [[0.415, 0.477], [0.416, 0.478], [0.424, 0.481]], atol=6e-4
    )
    flat, firm = stats.beta(438, 544), stats.beta(437 + 97, 543 + 103)
    assert found.largest_shift == pytest.approx((firm.mean() - flat.mean()) / flat.std())
    assert table.loc["200", "sd_ratio"] == pytest.approx(firm.std() / flat.std())
    assert table.loc["200", "log_evidence"] == pytest.approx(
        stats.betabinom.logpmf(437, 980, 97, 103)
    )
    assert "of p under '200'" in repr(found)


def test_sensitivity_without_moments_or_evidence():
    model = bayes.gaussian().update_posterior([1.0, 3.0])
    found = prior_sensitivity(model, [bayes.GaussianWishart([0.0], 1, 3, [[1.0]])])
    assert np.isfinite(found.table["shift"]).all()
    # The current mean is Cauchy about 2 with scale 1; the other is centred on 4/3.
    spread = stats.cauchy.ppf(stats.norm.cdf(1))
    assert found.table.loc[("mean[0]", "prior 0"), "shift"] == pytest.approx(-2 / 3 / spread)
    assert found.table["log_evidence"].isna().tolist() == [True, False] * 4


def test_sensitivity_of_mixtures_and_of_a_family_of_your_own():
    mixed = priors.mixture([FIRM, stats.expon()], [0.5, 0.5])
    means = prior_sensitivity(counted(), [FIRM, mixed]).table["mean"].to_numpy()
    assert means[0] < means[2] < means[1]
    own = prior_sensitivity(waiting_model().update_posterior(WAITS), [stats.gamma(9, scale=0.5)])
    assert own.table["mean"].iloc[1] == pytest.approx(29 / (2 + WAITS.sum()))


@pytest.mark.parametrize(
    ("given", "message"),
    [(FIRM, "priors must be a list"), ([], "priors must be a list"), (["wide"], "'prior 0'")],
)
def test_sensitivity_names_a_bad_prior(given, message):
    with pytest.raises(ValueError, match=message):
        prior_sensitivity(counted(), given)


def test_a_family_of_your_own_takes_its_rows_again(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 5)
    vague, firm = stats.gamma(2, scale=1), stats.gamma(9, scale=0.5)
    a, b = (waiting_model(prior=law).update_posterior(WAITS) for law in (vague, firm))
    logs = [
        np.log(law.expect(lambda rate: rate**20 * np.exp(-rate * WAITS.sum()), ub=20))
        for law in (vague, firm)
    ]
    with pytest.raises(ValueError, match="data="):
        bayes_factor(a, b)
    with pytest.raises(ValueError, match="data="):
        prior_sensitivity(a, [firm])
    assert bayes_factor(a, b, data=WAITS).log == pytest.approx(logs[0] - logs[1], abs=1e-4)
    table = prior_sensitivity(a, [firm], data=WAITS).table
    assert table["mean"].iloc[1] == pytest.approx(29 / (2 + WAITS.sum()))
    np.testing.assert_allclose(table["log_evidence"], logs, atol=1e-4)
    with pytest.raises(ValueError, match="for a family of your own"):
        bayes_factor(counted(), counted(), data=COUNTS)
