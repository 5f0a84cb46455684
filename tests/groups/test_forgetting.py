import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

import priorly
from priorly import bayes, diagnostics, limits
from priorly.families.poisson import Gamma, Poisson
from tests.cases import assert_same_posterior

COUNTS = np.random.default_rng(0).poisson(np.repeat([2, 9], [2000, 300]))


def forgetful(rate=0.95):
    return bayes.poisson(prior=stats.gamma(3, scale=2)).update_posterior([], forgetting=rate)


def test_it_is_the_recursion_in_which_the_prior_stays():
    events = exposure = 0
    stream = forgetful()
    for count in COUNTS.tolist():
        events, exposure = 0.95 * events + count, 0.95 * exposure + 1
        stream.update_posterior(count)
    assert len(stream._buffer.entries) > 1
    for model in (stream, forgetful().update_posterior(COUNTS)):
        assert model.conjugate.args[0] == pytest.approx(3 + events, rel=1e-12)
        assert 1 / model.conjugate.kwds["scale"] == pytest.approx(0.5 + exposure, rel=1e-12)
    assert repr(stream) == "<Bayes poisson, remembering 20 row(s), forgetting=0.95>"


def test_a_new_rate_applies_from_its_own_row_on():
    model = bayes.poisson().update_posterior(8).update_posterior(8)
    model.update_posterior(4, forgetting=0.5).update_posterior(2)
    model.update_posterior(1, forgetting=1).update_posterior(1)
    assert model.conjugate.args[0] == 0.5 + 16 / 4 + 4 / 2 + 2 + 1 + 1
    assert bayes.poisson().merge(model).conjugate.args == model.conjugate.args
    assert bayes.poisson().update_posterior(5).merge(model).conjugate.args[0] == 15.5


def test_a_distribution_is_one_step():
    model = bayes.categorical(prior=stats.dirichlet([1, 1, 1]))
    model.update_posterior(stats.multinomial(1, [0.5, 0.25, 0.25]), forgetting=0.5)
    np.testing.assert_allclose(model.conjugate.alpha, [1.5, 1.25, 1.25])
    model.update_posterior([[2]])
    np.testing.assert_allclose(model.conjugate.alpha, [1.25, 1.125, 2.125])
    np.testing.assert_allclose(model.belief.evidence.expected.counts, [0.25, 0.125, 0.125])


def test_faded_rows_are_dropped_so_the_row_limit_is_never_met(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 1000)
    model = forgetful()
    for batch in np.split(COUNTS, 23):
        model.update_posterior(batch)
    rows = model.belief.rows(None)
    np.testing.assert_array_equal(rows.values, COUNTS[-703:])
    np.testing.assert_allclose(rows.weights, 0.95 ** np.arange(703)[::-1])


def test_rows_passed_again_are_discounted_again(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 10)
    model = forgetful().update_posterior(COUNTS)
    weights = model.to_arviz(2, 1, data=COUNTS)["constant_data"]["weights"]
    np.testing.assert_allclose(weights[-2:], [0.95, 1])
    with pytest.raises(ValueError, match="not what the model has seen"):
        model.to_arviz(2, 1, data=COUNTS[::-1])


def test_a_huge_row_leaves_no_trace_once_it_has_faded(tmp_path):
    rows = np.random.default_rng(0).normal(size=1600)
    model = bayes.gaussian().update_posterior([1e15] * 20, forgetting=0.9)
    for number, batch in enumerate(np.split(rows, 400)):
        model.update_posterior(batch)
        if number == 100:
            model.save(tmp_path / "model.npz")
            model = priorly.load(tmp_path / "model.npz")
    assert_same_posterior(model, bayes.gaussian().update_posterior(rows, forgetting=0.9))


@pytest.mark.parametrize("groups", [None, "a"])
def test_copies_go_on_forgetting(groups, tmp_path):
    model = forgetful().update_posterior(COUNTS[:2000], groups=groups)
    model.save(tmp_path / "model.npz")
    whole = forgetful().update_posterior(COUNTS[:2010], groups=groups)
    for twin in (
        priorly.load(tmp_path / "model.npz"),
        pickle.loads(pickle.dumps(model)),
        model.with_prior(stats.gamma(3, scale=2)),
    ):
        assert_same_posterior(twin.update_posterior(COUNTS[2000:2010], groups=groups), whole)
    assert (model if groups is None else model["a"]).forgetting == 0.95


def test_mcmc_agrees():
    model = forgetful().update_posterior(COUNTS)
    assert model.verify(random_seed=1, progressbar=False).status == "agrees"


def test_diagnostics_take_the_discounted_rows():
    model = forgetful().update_posterior(COUNTS[-100:])
    weighted = forgetful(1).update_posterior(COUNTS[-100:], weights=0.95 ** np.arange(100)[::-1])
    assert diagnostics.loo(model).elpd == pytest.approx(diagnostics.loo(weighted).elpd)
    assert model.log_evidence == pytest.approx(weighted.log_evidence)
    assert model.compare_posterior([1]).args[0] == pytest.approx(
        3 + 0.95 * (model.conjugate.args[0] - 3) + 1
    )


@pytest.mark.parametrize("rate", [0, -0.5, 1.5, 100, float("nan"), "0.9", True, np.ones(2)])
def test_a_bad_rate_changes_nothing(rate):
    model = bayes.poisson()
    with pytest.raises(ValueError, match="forgetting must be"):
        model.update_posterior(1, forgetting=rate)
    assert repr(model) == "<Bayes poisson, after 0 row(s)>"


def test_what_cannot_forget_says_why():
    @dataclass
    class Largest:
        weight: float

    class Bounded(Poisson):
        def statistics(self, rows):
            return Largest(rows.weight)

    bounded = replace(bayes.poisson().belief, family=Gamma(1.0, 1.0, Bounded()))
    with pytest.raises(ValueError, match="most extreme row"):
        bayes.Bayes.of(bounded).update_posterior(1, forgetting=0.9)
    own = bayes.Bayes("own", prior=stats.norm(), update_conjugate=lambda prior, data: prior)
    with pytest.raises(ValueError, match="in update_conjugate"):
        own.update_posterior(1, forgetting=0.9)
    with pytest.raises(ValueError, match="whose rows came first"):
        forgetful(1).merge(forgetful().update_posterior(1))
