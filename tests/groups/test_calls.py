"""Each call on a model with groups works, or says what to do."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priorly
from priorly import bayes, diagnostics, limits, priors
from priorly.bayes.grouped import belief, builtin

COUNTS, LABELS = np.array([1, 2, 4, 0, 3]), np.array(["b", "a", "b", "a", "c"])


@pytest.fixture
def model():
    return bayes.poisson().update_posterior(COUNTS, groups=LABELS)


def add_waits(gamma, waits):
    shape, rate = gamma.args[0], 1 / gamma.kwds["scale"]
    return stats.gamma(shape + len(waits), scale=1 / (rate + waits.sum()))


def own_family():
    return bayes.Bayes(
        "waits",
        prior=stats.gamma(2, scale=1),
        update_conjugate=add_waits,
        update_predictive=lambda gamma: stats.lomax(gamma.args[0], scale=1 / gamma.kwds["scale"]),
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.conjugate,
        lambda m: m.predictive,
        lambda m: m.predictive_for(exposure=2),
        lambda m: m.marginal("rate"),
        lambda m: m.marginal("rate", "a"),
        lambda m: m.compare_posterior([1]),
        lambda m: m.to_pymc(),
        lambda m: m.verify(),
        lambda m: m.plot("predictive"),
        lambda m: m.to_arviz(data=COUNTS),
        lambda m: m.update_posterior(1),
        lambda m: diagnostics.bayes_factor(m, m),
        lambda m: diagnostics.compare({"a": m, "b": m}),
        lambda m: diagnostics.probability_greater(m, 1.0),
        diagnostics.loo,
        lambda m: diagnostics.predictive_check(m, "mean"),
        diagnostics.prior_data_conflict,
        lambda m: diagnostics.prior_sensitivity(m, [stats.gamma(2)]),
        diagnostics.simulation_based_calibration,
    ],
)
def test_a_call_for_one_posterior_points_to_a_group(model, call):
    with pytest.raises(ValueError, match=r"model\[label\]"):
        call(model)


def test_a_model_is_indexed_but_not_iterable(model):
    assert "a" in model
    assert "z" not in model
    assert [] not in model
    assert "a" not in bayes.poisson()
    with pytest.raises(TypeError, match="not iterable"):
        list(model)
    with pytest.raises(KeyError, match="Choose from 'a', 'b', 'c'"):
        model[0]
    with pytest.raises(KeyError, match="no groups"):
        bayes.poisson()["a"]
    with pytest.raises(ValueError, match="posterior"):
        bayes.poisson().update_posterior(model)


def test_a_group_is_a_copy(model):
    one = model["a"].update_posterior(5)
    model.update_posterior(1, groups="a")
    assert (one.conjugate.args[0], model["a"].conjugate.args[0]) == (7.5, 3.5)
    assert diagnostics.loo(one).elpd < 0


def test_rows_with_and_without_groups_do_not_mix(model):
    plain = bayes.poisson().update_posterior(1)
    for call, message in [
        (lambda: plain.update_posterior(1, groups="a"), "seen rows without groups"),
        (lambda: plain.merge(model), "seen rows without groups"),
        (lambda: model.merge(plain), "with groups, as this one is"),
        (lambda: model.merge(bayes.bernoulli().update_posterior(1, groups="a")), "bernoulli"),
        (lambda: model.merge(model.with_prior(stats.gamma(2))), "another prior"),
        (lambda: model.update_posterior(stats.poisson(2), groups="a"), "distribution"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert (plain.belief.weight, model.belief.weight) == (1, 5)


def test_an_empty_batch_changes_nothing(model):
    assert model.update_posterior([], groups=[]).groups == ("a", "b", "c")
    for fresh in (bayes.poisson(), bayes.gaussian(), own_family()):
        assert fresh.update_posterior([], groups=[]).update_posterior([1, 2]).groups == ()


def test_single_rows_wait_and_then_count():
    rng, stream = np.random.default_rng(0), bayes.bernoulli()
    outcomes, labels = rng.integers(2, size=5000), rng.integers(40, size=5000)
    for outcome, label in zip(outcomes, labels, strict=True):
        stream.update_posterior(outcome, groups=label, forgetting=0.9)
    assert len(stream._buffer.entries) > 1
    whole = bayes.bernoulli().update_posterior(outcomes, groups=labels, forgetting=0.9)
    pd.testing.assert_frame_equal(stream.summary(), whole.summary())


def test_categories_are_shared_by_groups_that_have_not_seen_them():
    model = bayes.categorical().update_posterior(["x", "y", "z"], groups=[1, 1, 2])
    assert model[2].conjugate.alpha.tolist() == [1, 1, 2]
    assert model.summary().index[-1] == "p[2, z]"


def test_a_mixture_prior_is_described_group_by_group(model):
    prior = priors.robustify(stats.gamma(20, scale=0.1))
    alone, robust = model["b"].with_prior(prior), model.with_prior(prior)
    np.testing.assert_allclose(robust.summary().loc["rate[b]"], alone.summary().loc["rate"])
    assert robust.log_evidence == pytest.approx(sum(robust[g].log_evidence for g in "abc"))


def test_a_prior_that_is_not_conjugate_goes_group_by_group(model, monkeypatch):
    sampled = bayes.poisson(prior=stats.lognorm(1)).update_posterior(COUNTS, groups=LABELS)
    each = (model[label].with_prior(stats.lognorm(1)).log_evidence for label in "abc")
    assert sampled.log_evidence == pytest.approx(sum(each))
    assert "MCMC" in sampled._repr_html_()
    pd.testing.assert_frame_equal(sampled.with_prior(None).summary(), model.summary())
    monkeypatch.setattr(builtin, "MOST_SAMPLED_GROUPS", 2)
    for call in (sampled.summary, sampled.to_arviz, sampled.plot):
        with pytest.raises(ValueError, match="own MCMC run"):
            call()


def test_a_family_of_your_own_goes_group_by_group(tmp_path):
    waits = COUNTS + 0.5
    model = own_family().update_posterior(waits[:2], groups=LABELS[:2])
    model.merge(own_family().update_posterior(waits[2:], groups=LABELS[2:]))
    known = bayes.exponential(prior=stats.gamma(2)).update_posterior(waits, groups=LABELS)
    np.testing.assert_allclose(model.summary(), known.summary())
    assert model.log_evidence == pytest.approx(known.log_evidence)
    other = stats.gamma(5, scale=1)
    np.testing.assert_allclose(model.with_prior(other).summary(), known.with_prior(other).summary())
    draws = model.to_arviz(random_seed=1)["posterior"]["theta"]
    np.testing.assert_allclose(draws.mean(["chain", "draw"]), known.summary()["mean"], rtol=0.04)
    assert "theta[c]" in model._repr_html_()
    with pytest.raises(ValueError, match=r"model\[label\]"):
        model.to_arviz(groups="log_likelihood")
    with pytest.raises(ValueError, match="Use pickle"):
        model.save(tmp_path / "model.npz")


def test_groups_too_small_for_an_improper_prior_are_nan():
    model = bayes.gaussian().update_posterior(
        [1, 2, 4, 7, 5, 5, 9], groups=[*"aaabccd"], weights=[1] * 6 + [0]
    )
    with pytest.warns(priorly.PriorlyWarning, match="3 group.*'b', 'c', 'd'"):
        summary = model.summary("mean")
    assert summary.isna().all(axis=1).tolist() == [False, True, True, True]
    np.testing.assert_allclose(summary.iloc[:1], model["a"].summary("mean"))
    with pytest.warns(priorly.PriorlyWarning, match="3 group"):
        data = model.to_arviz(10, 1)
    assert np.isnan(data["posterior"]["mean"][0, 0, :, 0]).values.tolist() == [0, 1, 1, 1]
    assert data["observed_data"]["y"].values.tolist() == [1, 2, 4]
    assert "No posterior yet for 3" in model.plot().get_legend().get_title().get_text().replace(
        "\n", " "
    )
    assert "mean[a, 0]" in model._repr_html_()
    with pytest.raises(ValueError, match="improper"):
        model["b"].summary()


def test_each_group_is_a_population_of_its_own():
    model = bayes.hypergeometric(stats.hypergeom(10, 1, 1))
    model.update_posterior([3, 2], trials=[10, 6], groups=["a", "b"])
    assert model.summary().loc["successes[a]"].tolist() == [3, 0, 3, 3]
    with pytest.raises(ValueError, match="Group 'a': The rows draw 1 more"):
        model.update_posterior(1, groups="a")
    assert model.update_posterior(1, groups="b").belief.weight == 3


def test_rows_near_1e9_lose_no_digits():
    rows, labels = np.random.default_rng(0).normal(size=(60, 2)) + 1e9, np.arange(60) % 3
    far, near = bayes.gaussian(), bayes.gaussian().update_posterior(rows - 1e9, groups=labels)
    for part in (slice(20), slice(20, None)):
        far.update_posterior(rows[part], groups=labels[part])
    np.testing.assert_allclose(far.summary("sd"), near.summary("sd"), rtol=1e-9)


def test_a_large_summary_leaves_out_matrices_unless_named(monkeypatch):
    monkeypatch.setattr(belief, "MOST_OFF_DIAGONALS", 3)
    rows = np.random.default_rng(0).normal(size=(20, 2))
    model = bayes.gaussian().update_posterior(rows, groups=np.arange(20) % 2)
    with pytest.warns(priorly.PriorlyWarning, match="leaves out 'precision', 'covariance'"):
        assert len(model.summary()) == 8
    assert model.summary("covariance").index[-2] == "covariance[1, 1, 0]"


def test_a_conflict_names_its_group_once():
    model = bayes.gaussian(stats.norm(0, 1), stats.norm(0, 1))
    with pytest.warns(priorly.PriorConflictWarning, match="in group 'tall'"):
        model.update_posterior([0.1, 170, 171], groups=["short", "tall", "tall"])
    model.update_posterior([170] * 9, groups="tall")


def test_past_the_row_limit_a_group_takes_its_rows_again(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "KEPT_VALUES", 4)
    bayes.poisson().update_posterior(COUNTS, groups=LABELS).save(tmp_path / "model.npz")
    model = priorly.load(tmp_path / "model.npz")
    assert model.to_arviz(5, 1, groups="posterior")["posterior"]["rate"].shape == (1, 5, 3)
    with pytest.raises(ValueError, match="data="):
        diagnostics.loo(model["a"])
    assert model["a"].to_arviz(5, 1, data=[2, 0])["observed_data"]["y"].values.tolist() == [2, 0]


def test_too_many_draws_are_refused_before_any_is_made():
    model = bayes.poisson().update_posterior(np.ones(70_000), groups=np.arange(70_000))
    with pytest.raises(ValueError, match="Ask for fewer"):
        model.to_arviz(groups="posterior")
    assert "first 12" in model._repr_html_()
    assert len(model.plot().lines[0].get_ydata()) == 500


def test_arviz_names_groups_as_summary_does_and_draws_them_apart():
    import arviz as az

    model = bayes.poisson().update_posterior([3, 3], groups=["a", "b"], weights=[2, 2])
    data = model.to_arviz(random_seed=1)
    assert az.summary(data).index.tolist() == model.summary().index.tolist()
    assert data["constant_data"]["row_group"].values.tolist() == [*"aabb"]
    assert abs(np.corrcoef(data["posterior"]["rate"].values.reshape(-1, 2).T)[0, 1]) < 0.06
    again = model.to_arviz(random_seed=1, groups="posterior")
    np.testing.assert_array_equal(again["posterior"]["rate"], data["posterior"]["rate"])


def test_labels_stay_text_in_html_and_plots():
    model = bayes.poisson().update_posterior([1, 5], groups=["<b>$x^$", "c"])
    assert "<b>" not in model._repr_html_()
    ax = model.plot()
    ax.figure.canvas.draw()
    assert ax.get_xticklabels()[0].get_text() == "<b>$x^$"
    bars = np.array(ax.collections[0].get_segments())[..., 1]
    np.testing.assert_allclose(bars, model.summary().iloc[:, 2:])
