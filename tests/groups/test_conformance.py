"""Groups equal a loop, and forgetting equals weights, in every family."""

import copy
import pickle

import numpy as np
import pytest

import priorly
from priorly.bayes.grouped.builtin import BuiltinGroups
from tests.cases import assert_same_posterior, every_case, every_proper_case, take

ROWS = 45
LABELS = np.random.default_rng(0).permutation(np.repeat(["b", "c", "a"], [12, 18, 15]))
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, ROWS)


@pytest.fixture
def rows(case):
    return case.rows(np.random.default_rng(2), ROWS)


@pytest.fixture
def forgets(case):
    if case.make().name in ("uniform", "hypergeometric"):
        with pytest.raises(ValueError, match="cannot take forgetting="):
            case.fitted().update_posterior(**case.rows(np.random.default_rng(0), 3), forgetting=0.9)
        pytest.skip("this family refuses to forget")


def assert_equals_a_loop(case, model, rows, **options):
    assert model.groups == ("a", "b", "c")
    summary = model.summary()
    for label in model.groups:
        alone = case.make().update_posterior(**take(rows, label == LABELS), **options)
        expected = alone.summary()
        names = [
            name.replace("[", f"[{label}, ") if "[" in name else f"{name}[{label}]"
            for name in expected.index
        ]
        np.testing.assert_allclose(summary.loc[names], expected, rtol=1e-7, atol=1e-10)
        np.testing.assert_allclose(model[label].belief.weight, alone.belief.weight)
        kept, wanted = model[label].belief.rows(None), alone.belief.rows(None)
        np.testing.assert_array_equal(kept.values, wanted.values)
        np.testing.assert_array_equal(kept.all_sizes, wanted.all_sizes)
        np.testing.assert_allclose(kept.all_weights, wanted.all_weights)
    assert len(summary) == 3 * len(expected)


def in_batches(case, rows, **options):
    """The first batch lacks the labels that sort before and after its own."""
    first = np.flatnonzero(LABELS == "b")[:4]
    rest = np.setdiff1d(np.arange(ROWS), first)
    model = case.make()
    for part in (first, rest[:20], rest[20:]):
        model.update_posterior(**take(rows, part), groups=LABELS[part], **options)
    return model


@every_case
def test_weighted_batches_equal_a_loop(case, rows):
    rows["weights"] = np.ceil(WEIGHTS)
    assert_equals_a_loop(case, in_batches(case, rows), rows)


@every_case
def test_each_group_forgets_by_its_own_rows(case, rows, forgets):
    rows["weights"] = WEIGHTS
    assert_equals_a_loop(case, in_batches(case, rows, forgetting=0.95), rows, forgetting=0.95)


@every_case
def test_a_family_that_is_not_vectorised_gives_the_same(case, rows, forgets, monkeypatch):
    expected = in_batches(case, rows, forgetting=0.95)
    name = next(iter(expected.belief.axes.dims))
    summary = expected.summary(name)
    monkeypatch.setattr(type(expected.belief.blank.prior), "is_vectorised", False)
    looped = in_batches(case, rows, forgetting=0.95)
    assert not looped.belief.is_stacked
    np.testing.assert_allclose(looped.summary(name), summary, rtol=1e-7)


@every_proper_case
def test_the_evidence_is_the_sum_over_groups(case, rows):
    model = case.make().update_posterior(**rows, groups=LABELS)
    each = [case.make().update_posterior(**take(rows, g == LABELS)).log_evidence for g in "abc"]
    assert model.log_evidence == pytest.approx(sum(each))
    assert model.log_evidence_error < 1e-3


@every_proper_case
def test_a_group_of_no_weight_keeps_its_prior(case, rows):
    model = case.make().update_posterior(**rows, groups=LABELS, weights=1.0 * (LABELS == "b"))
    alone = case.make().update_posterior(**take(rows, LABELS == "b"))
    name = next(iter(model.belief.axes.dims))
    expected = [one.summary(name) for one in (case.make(), alone, case.make())]
    np.testing.assert_allclose(model.summary(name), np.vstack(expected), rtol=1e-7, atol=1e-10)
    assert model.log_evidence == pytest.approx(alone.log_evidence)


@every_case
def test_merged_groups_equal_one_model(case, rows):
    whole = case.make().update_posterior(**rows, groups=LABELS)
    is_first = (LABELS == "c") | ((LABELS == "a") & (np.arange(ROWS) < 20))
    model = case.make()
    for part in (is_first, ~is_first):
        model.merge(case.make().update_posterior(**take(rows, part), groups=LABELS[part]))
    for label in "abc":
        assert_same_posterior(model[label], whole[label], rtol=1e-7)


@every_case
def test_groups_are_saved_pickled_and_copied(case, rows, tmp_path):
    model = case.make().update_posterior(**take(rows, slice(30)), groups=LABELS[:30])
    model.save(tmp_path / "model.npz")
    twins = priorly.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))
    for twin in (*twins, copy.deepcopy(model), model):
        assert isinstance(twin.belief, BuiltinGroups)
        twin.update_posterior(**take(rows, slice(30, None)), groups=LABELS[30:])
    assert_equals_a_loop(case, twins[0], rows)
    assert_same_posterior(twins[1]["b"], model["b"])


@every_case
def test_arviz_scores_each_row_under_its_own_group(case, rows):
    model = case.make().update_posterior(**rows, groups=LABELS)
    data = model.to_arviz(draws=200, chains=2, random_seed=1)
    assert data["constant_data"]["row_group"].values.tolist() == LABELS.tolist()
    name = next(iter(model.belief.axes.dims))
    draws, exact = data["posterior"][name], model.summary(name)
    assert draws.dims[:3] == ("chain", "draw", "group")
    below = (draws.values.reshape(400, -1) < exact["eti89_ub"].to_numpy()).mean(axis=0)
    np.testing.assert_allclose(below, 0.945, atol=0.05)
    assert data["posterior_predictive"]["y"].shape[2:] == data["observed_data"]["y"].shape
    # The mean likelihood of a row is its predictive density.
    likelihoods = np.exp(data["log_likelihood"]["y"].values.reshape(400, -1))
    for row in range(0, ROWS, 9):
        expected = np.exp(case.log_predictive(model[LABELS[row]], take(rows, row)))
        error = likelihoods[:, row].std() / 20
        assert likelihoods[:, row].mean() == pytest.approx(expected, abs=5 * error + 1e-12)


@every_case
def test_forgetting_equals_weights_and_rows_one_at_a_time(case, rows, forgets):
    weighted = case.make().update_posterior(**rows, weights=0.9 ** np.arange(ROWS)[::-1])
    assert_same_posterior(case.make().update_posterior(**rows, forgetting=0.9), weighted, 1e-7)
    stream = case.make().update_posterior(**take(rows, slice(30)), forgetting=0.9)
    for row in range(30, ROWS):
        stream.update_posterior(**take(rows, [row]))
    assert_same_posterior(stream, weighted, 1e-7)
    np.testing.assert_allclose(stream.belief.rows(None).weights, weighted.belief.rows(None).weights)


@every_case
def test_a_weight_forgets_as_repeated_rows_do(case, rows, forgets):
    weights = np.arange(ROWS) % 4
    weighted = case.make().update_posterior(**rows, weights=weights, forgetting=0.95)
    repeated = take(rows, np.repeat(np.arange(ROWS), weights))
    assert_same_posterior(weighted, case.make().update_posterior(**repeated, forgetting=0.95), 1e-7)
