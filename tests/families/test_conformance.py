"""What every family must satisfy. None of it samples by MCMC."""

import copy
import pickle
from dataclasses import fields

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from priorly import limits
from priorly.bayes.readers.base import Batch
from tests.cases import assert_same_posterior, every_case, every_proper_case, fingerprint, take
from tests.pymc_points import joint_logp, single_draws


@pytest.fixture
def rows(case):
    return case.rows(np.random.default_rng(0), 12)


@every_case
@pytest.mark.parametrize("weights", [None, np.linspace(0, 2.3, 12)], ids=["plain", "weighted"])
def test_pymc_joint_is_evidence_times_posterior(case, rows, weights):
    model = case.make().update_posterior(**rows, weights=case.allowed(weights))
    draws = single_draws(model)
    posterior = [case.log_density(model.conjugate, draw) for draw in draws]
    ratio = joint_logp(model.to_pymc(), draws) - posterior
    # An improper prior has no evidence, but the ratio must still not depend on the point.
    np.testing.assert_allclose(ratio, model.log_evidence if case.is_proper else ratio[0], atol=1e-7)


@every_proper_case
def test_evidence_is_the_product_of_one_step_predictives(case, rows):
    model, total = case.make(), 0.0
    for i in range(12):
        total += case.log_predictive(model, take(rows, i))
        model.update_posterior(**take(rows, [i]))
    assert model.log_evidence == pytest.approx(total, rel=1e-6 if case.by_quadrature else 1e-10)


@every_case
def test_chunks_and_single_rows_equal_one_batch(case, rows):
    whole = case.make().update_posterior(**rows)
    chunked = case.make().update_posterior(**take(rows, slice(5)))
    chunked.update_posterior(**take(rows, slice(5, 5))).update_posterior(**take(rows, slice(5, 8)))
    for i in range(8, 12):
        chunked.update_posterior(**take(rows, i))
    assert_same_posterior(chunked, whole)


@every_case
def test_merging_equals_one_batch_and_leaves_the_other_alone(case, rows):
    first, second = (
        case.make().update_posterior(**take(rows, part)) for part in (slice(4), slice(4, None))
    )
    before = fingerprint(second)
    merged = case.make().merge(first).merge(second).merge(case.make())
    assert_same_posterior(merged, case.fitted())
    np.testing.assert_array_equal(fingerprint(second), before)
    assert merged.to_pymc()["y"].shape.eval()[0] == 12


@every_case
def test_a_weight_repeats_a_row(case, rows):
    weights = np.array([2, 0, 1, 3] * 3)
    weighted = case.make().update_posterior(**rows, weights=weights)
    repeated = case.make().update_posterior(**take(rows, np.repeat(np.arange(12), weights)))
    assert_same_posterior(weighted, repeated)
    if case.is_proper:
        assert weighted.log_evidence == pytest.approx(repeated.log_evidence)


@every_case
def test_stacked_groups_equal_a_loop(case, rows):
    belief = case.fitted().belief
    if not belief.prior.is_vectorised:
        pytest.skip("a quadrature takes one group at a time")
    parts = [take(rows, part) for part in (slice(5), slice(5, None))]
    read = [belief.reader.read(Batch(part.pop("posterior"), **part))[0] for part in parts]
    each = [belief.prior.likelihood.statistics(part) for part in read]
    columns = [[getattr(one, field.name) for one in each] for field in fields(each[0])]
    stacked = type(each[0])(*map(np.stack, columns))
    looped = [belief.posterior.update(one).log_normalizer() for one in each]
    np.testing.assert_allclose(belief.posterior.update(stacked).log_normalizer(), looped)


@every_case
def test_draws_follow_the_exact_marginals(case):
    model = case.fitted()
    posterior = model.to_arviz(random_seed=3)["posterior"]
    for name in model.belief.axes.dims:
        draws = posterior[name].values
        assert draws.shape[:2] == (4, 1000)
        for index in np.ndindex(draws.shape[2:]):
            marginal = model.marginal(name, index)
            if not marginal.std():  # A graph's zero.
                assert (draws[:, :, *index] == marginal.mean()).all()
                continue
            assert stats.kstest(draws[:, :, *index].ravel(), marginal.cdf).pvalue > 1e-3


@every_case
def test_summary_has_arviz_names_and_values(case):
    import arviz_stats

    model = case.fitted(40)
    idata = model.to_arviz(draws=20_000, random_seed=1, groups="posterior")
    sampled = arviz_stats.summary(idata["posterior"], kind="stats", round_to="none")
    exact = model.summary()
    assert list(exact.columns) == list(sampled.columns)
    assert sorted(exact.index) == sorted(sampled.index)
    # Draws have moments where the posterior has none. There the quantiles alone are compared.
    has_moments, bounds = np.isfinite(exact["sd"]), exact.columns[2:]
    scale = exact["sd"].where(has_moments, (exact[bounds[1]] - exact[bounds[0]]) / 3.2)
    errors = (exact - sampled.loc[exact.index]).div(scale + 1e-300, axis=0).abs()
    assert errors[has_moments].to_numpy().max() < 0.05
    assert errors[bounds].to_numpy().max() < 0.05


@every_proper_case
def test_pymc_prior_draws_follow_the_prior(case):
    variable = next(iter(case.make().belief.prior.likelihood.dims))
    prior_draws = pm.draw(case.fitted().to_pymc()[variable], 500, 1, mode="FAST_COMPILE")
    first = prior_draws.reshape(500, -1)[:, 0]
    assert stats.kstest(first, case.make().marginal(variable).cdf).pvalue > 1e-3


@every_case
def test_compare_posterior_and_update_conjugate_change_nothing(case, rows):
    model = case.fitted(seed=1)
    before = fingerprint(model)
    options = {name: values for name, values in rows.items() if name != "posterior"}
    compared = model.compare_posterior(**rows)
    stepped = model.update_conjugate(model.conjugate, rows["posterior"], **options)
    np.testing.assert_array_equal(fingerprint(model), before)
    (at,) = single_draws(model.update_posterior(**rows), 1)
    wanted = pytest.approx(case.log_density(model.conjugate, at))
    assert case.log_density(compared, at) == wanted
    assert case.log_density(stepped, at) == wanted
    if "design" not in rows:
        assert type(model.update_predictive(model.conjugate)) is type(model.predictive)


@every_case
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_failed_update_changes_nothing(case, rows, fault):
    model = case.fitted()
    spoiled = rows["posterior"].astype(float)
    spoiled[7] = fault
    with pytest.raises(ValueError, match=r"posterior has .* at row 7"):
        model.update_posterior(**rows | {"posterior": spoiled})
    with pytest.raises(ValueError, match="row 0"):
        model.update_posterior(**take(rows | {"posterior": spoiled}, 7))
    with pytest.raises(ValueError, match="weights has -1 at row 0"):
        model.update_posterior(**rows, weights=-1)
    assert_same_posterior(model, case.fitted(), rtol=0)


@every_case
def test_the_callers_later_edits_change_nothing(case, rows):
    model = case.make().update_posterior(**rows)
    last = take(rows, [0])
    model.update_posterior(**last)
    untouched = case.fitted().update_posterior(**last)
    untouched.summary()
    for values in [*rows.values(), *last.values()]:
        values[...] = 1
    assert_same_posterior(model, untouched, rtol=0)
    draws = single_draws(model, 1)
    assert joint_logp(model.to_pymc(), draws) == joint_logp(untouched.to_pymc(), draws)


@every_case
def test_copies_continue_alike_and_apart(case, rows):
    model = case.fitted(seed=1).update_posterior(**take(rows, 0))
    before = fingerprint(case.fitted(seed=1).update_posterior(**take(rows, 0)))
    twins = [copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    for twin in twins:
        twin.update_posterior(**take(rows, 1))
    np.testing.assert_array_equal(fingerprint(model), before)
    model.update_posterior(**take(rows, 1))
    for twin in twins:
        assert_same_posterior(twin, model, rtol=0)


@every_case
def test_past_the_row_limit_only_statistics_are_kept(case, rows, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 5)
    model = case.fitted()
    size = len(pickle.dumps(model))
    assert len(pickle.dumps(case.fitted(5000))) == size
    with pytest.raises(ValueError, match="Pass them again as data="):
        model.to_pymc()
    data = rows.pop("posterior")
    assert model.to_pymc(data, **rows)["y"].shape.eval()[0] == 12
    with pytest.raises(ValueError, match="not what the model has seen"):
        model.to_pymc(data[1:], **take(rows, slice(1, None)))


@every_proper_case
def test_log_density_matches_scipy(case):
    model = case.fitted()
    posterior = model.belief.posterior
    parameters = posterior.draw(np.random.default_rng(1), (3,))
    variables = posterior.variables(parameters)
    wanted = [case.log_density(model.conjugate, take(variables, i)) for i in range(3)]
    np.testing.assert_allclose(sum(posterior.log_density(parameters).values()), wanted)


@every_case
def test_powers_of_the_predictive_add_and_remove_rows(case, rows):
    model = case.fitted()
    read, posterior = model.belief.rows(None), model.belief.posterior
    again = [case.log_predictive(model, take(rows, i)) for i in range(12)]
    np.testing.assert_allclose(posterior.log_predictive(read, np.ones(12)), again)
    refits = [case.make().update_posterior(**take(rows, np.arange(12) != i)) for i in range(12)]
    left_out = [case.log_predictive(refit, take(rows, i)) for i, refit in enumerate(refits)]
    removed = -posterior.log_predictive(read, -np.ones(12))
    # A row that a family cannot remove is refitted instead, as a uniform's largest is.
    assert np.isnan(removed).sum() <= (model.name == "uniform")
    np.testing.assert_allclose(np.where(np.isnan(removed), left_out, removed), left_out)


@every_case
def test_arviz_draws_fit_the_pymc_model(case):
    model = case.fitted()
    idata = model.to_arviz(draws=5, chains=2, random_seed=1)
    by_pymc = pm.compute_log_likelihood(
        idata,
        model=model.to_pymc(),
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    np.testing.assert_allclose(idata["log_likelihood"]["y"], by_pymc["y"])
