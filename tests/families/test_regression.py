"""Regression, against exact rational arithmetic and against SciPy's densities."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import bayes, datasets, diagnostics, limits
from tests.cases import assert_same_posterior

PLANT = datasets.stackloss()
RESPONSE, DESIGN = PLANT.iloc[:, -1], PLANT.iloc[:, :-1].assign(intercept=1.0)


def exact_least_squares(design, response):
    """Coefficients, their standard errors and the residual sd, rounded only at the end."""
    x, y = (np.vectorize(Fraction)(np.asarray(a, dtype=float)) for a in (design, response))
    width = x.shape[1]
    table = np.column_stack([x.T @ x, x.T @ y, np.eye(width, dtype=int).astype(object)])
    for i in range(width):
        table[i] /= table[i, i]
        for j in set(range(width)) - {i}:
            table[j] -= table[j, i] * table[i]
    coef = table[:, width]
    sd = np.sqrt(float(((y - x @ coef) ** 2).sum() / (len(y) - width)))
    return coef.astype(float), sd * np.sqrt(np.diag(table[:, width + 1 :]).astype(float)), sd


def polynomial(rng):
    """Like NIST's Filip problem, on which the normal equations keep no digit."""
    x = rng.uniform(-9, -3, 82)
    return np.vander(x, 11), np.sin(x) + rng.normal(0, 0.003, 82), 1e-5


def timestamps(rng):
    seconds = 1.7e9 + np.arange(60.0)
    design = np.column_stack([np.ones(60), seconds, 1e-9 * rng.normal(size=60)])
    return design, 1e6 + 0.3 * np.arange(60) + 2e9 * design[:, 2] + rng.normal(size=60), 1e-6


def plain(rng):
    return DESIGN.to_numpy(), RESPONSE.to_numpy(), 1e-10


@pytest.mark.parametrize("problem", [polynomial, timestamps, plain])
@pytest.mark.parametrize("batches", [1, 7])
def test_the_reference_posterior_is_least_squares(problem, batches):
    design, response, tolerance = problem(np.random.default_rng(1))
    model = bayes.regression()
    for part in np.array_split(np.arange(len(design)), batches):
        model.update_posterior(response[part], design=design[part])
    coef, errors, sd = exact_least_squares(design, response)
    df = len(design) - len(coef)
    bounds = model.summary("coef", 0.95).iloc[:, 2:].to_numpy()
    assert_allclose(bounds.mean(axis=1) / errors, coef / errors, rtol=tolerance, atol=tolerance)
    assert_allclose(np.diff(bounds)[:, 0] / 2, stats.t.ppf(0.975, df) * errors, rtol=10 * tolerance)
    assert model.marginal("sd").ppf(0.1) == pytest.approx(
        sd * np.sqrt(df / stats.chi2.isf(0.1, df)), rel=10 * tolerance
    )


def test_a_badly_conditioned_design_verifies():
    design, response, _ = timestamps(np.random.default_rng(1))
    model = bayes.regression().update_posterior(response, design=design[:, :2])
    assert model.verify(1, progressbar=False)


def test_the_evidence_is_a_multivariate_t():
    prior = stats.normal_inverse_gamma(0.2, 0.05, 2, 9)
    model = bayes.regression(prior=prior).update_posterior(RESPONSE, design=DESIGN)
    x = DESIGN.to_numpy()
    law = stats.multivariate_t(0.2 * x.sum(axis=1), 4.5 * (np.eye(21) + x @ x.T / 0.05), df=4)
    assert model.log_evidence == pytest.approx(law.logpdf(RESPONSE))


def test_predictions_cover_and_follow_column_names():
    rng = np.random.default_rng(1)
    inside = []
    for _ in range(300):
        x = rng.normal(size=(16, 3))
        y = x @ [1, 2, 3] + rng.normal(size=16)
        low, high = (
            bayes.regression().update_posterior(y[:6], design=x[:6]).predictive_for(design=x[6:])
        ).interval(0.8)
        inside.append((low < y[6:]) & (y[6:] < high))
    assert np.mean(inside) == pytest.approx(0.8, abs=0.03)
    model = bayes.regression().update_posterior(RESPONSE, design=DESIGN)
    straight, turned = (
        model.predictive_for(design=x).mean() for x in (DESIGN, DESIGN.iloc[:, ::-1])
    )
    assert_allclose(straight, turned)
    assert "coef[intercept]" in model.summary().index
    assert model.to_arviz(5)["constant_data"]["design"].dims == ("row", "feature")


def test_a_prior_keeps_its_names(tmp_path):
    first = bayes.regression().update_posterior(RESPONSE[:12], design=DESIGN[:12])
    bayes.regression(prior=first.conjugate).save(tmp_path / "model.npz")
    later = priorly.load(tmp_path / "model.npz")
    later.update_posterior(RESPONSE[12:], design=DESIGN.iloc[12:, ::-1])
    assert_same_posterior(later, bayes.regression().update_posterior(RESPONSE, design=DESIGN))
    turned = bayes.NormalInverseGamma(DESIGN.mean()[::-1], 1, 1, 1)
    with pytest.raises(ValueError, match="in the same order"):
        first.with_prior(turned)


def test_designs_can_be_compared():
    designs = {"all": DESIGN, "level": DESIGN["intercept"]}
    models = {
        k: bayes.regression().update_posterior(RESPONSE, design=x) for k, x in designs.items()
    }
    assert list(diagnostics.compare(models).index) == ["all", "level"]


def test_any_priors_are_sampled_and_match_the_conjugate_posterior(tmp_path):
    design, noise = DESIGN.iloc[:, [0, -1]] - [60, 0], stats.norm(0, 4)
    prior = {"coef": stats.norm(0, 20)}
    model = bayes.regression(noise, prior, progressbar=False).update_posterior(
        RESPONSE, design=design
    )
    # So firm a prior for the sd all but fixes it.
    firm = bayes.NormalInverseGamma([0, 0], 16 / 400, 1e7, 16e7)
    exact = bayes.regression(prior=firm).update_posterior(RESPONSE, design=design)
    assert_allclose(model.summary(), exact.summary("coef"), rtol=0.04)
    assert model.log_evidence == pytest.approx(exact.log_evidence, abs=0.02)
    found, wanted = (one.predictive_for(design=design[:3]) for one in (model, exact))
    assert_allclose(found.cdf(RESPONSE[:3]), wanted.cdf(RESPONSE[:3]), atol=0.01)
    assert_allclose(found.interval(0.5), wanted.interval(0.5), rtol=0.02)
    assert model.plot("predictive").lines
    model.save(tmp_path / "model.npz")
    assert priorly.load(tmp_path / "model.npz").summary().equals(model.summary())


def test_a_wide_design_counts_toward_the_row_limit(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 50)
    model = bayes.regression().update_posterior(RESPONSE, design=DESIGN)
    with pytest.raises(ValueError, match="Pass them again"):
        diagnostics.loo(model)
    assert diagnostics.loo(model, data=RESPONSE, design=DESIGN).pointwise.shape == (21,)


def test_long_and_lazy_tables_keep_their_column_names():
    import dask.dataframe as dd

    rng = np.random.default_rng(1)
    design = pd.DataFrame(rng.normal(size=(1_100_000, 2)), columns=["a", "b"])
    response = design.to_numpy() @ [1, 2] + rng.normal(size=len(design))
    whole = bayes.regression().update_posterior(pd.Series(response), design=design)
    lazy = dd.from_pandas(design.assign(y=response), npartitions=3)
    for y, x in (response, design), (lazy["y"], lazy[["a", "b"]]):
        model = bayes.regression().update_posterior(y, design=x)
        assert_same_posterior(model, whole)
        assert list(model.summary().index) == ["coef[a]", "coef[b]", "sd"]


def test_a_prior_far_from_the_fit_warns():
    with pytest.warns(priorly.PriorConflictWarning, match="coefficients"):
        bayes.regression(prior=stats.normal_inverse_gamma(0, 1, 2, 2)).update_posterior(
            RESPONSE + 1e4, design=DESIGN
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass them as design="),
        ({"design": DESIGN[:20]}, r"design has 20 row\(s\)"),
        ({"design": DESIGN[::-1]}, "in another order"),
        ({"design": DESIGN.assign(intercept=np.nan)}, "column 'intercept'"),
        ({"design": DESIGN.assign(twice=2.0)}, "column 4 of the design"),
        ({"design": DESIGN.assign(same=RESPONSE)}, "fits the response exactly"),
        ({"design": np.eye(21)}, "more rows than"),
        ({"exposure": 1}, "use design="),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        bayes.regression().update_posterior(RESPONSE, **options).summary()
