"""A GWishart with no scale takes it from the data, so its results do not depend on units."""

import itertools
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import bayes, diagnostics
from priorly.bayes import GWishart
from tests.cases import assert_same_posterior

PATH = [(0, 1), (1, 2), (2, 3)]
CYCLE = [*PATH, (3, 0)]
ROWS = np.random.default_rng(1).normal(size=(60, 4)).cumsum(axis=1)


def fit_graph(edges, rows=ROWS, kernel=None, **options):
    return bayes.gaussian(kernel, GWishart(edges, **options)).update_posterior(rows)


@pytest.mark.parametrize("is_mean_known", [False, True])
@pytest.mark.parametrize("alternative", [PATH[:2], CYCLE], ids=["decomposable", "cycle"])
@pytest.mark.parametrize(
    ("scale", "shift"), [(0.01, 0), (100, 0), ([1e-6, -1, 1e6, 3], [0, 1e7, -5, 170])]
)
def test_bayes_factor_is_invariant_to_column_units(scale, shift, alternative, is_mean_known):
    def compute_log_factor(scale, shift):
        kernel = stats.norm(np.zeros(4) + shift) if is_mean_known else None
        model = fit_graph(PATH, ROWS * scale + shift, kernel)
        return diagnostics.bayes_factor(model, model.with_prior(GWishart(alternative))).log

    # A reflection changes the Monte Carlo draws behind a cycle's normalizer.
    tolerance = 0.01 if alternative is CYCLE and np.min(scale) < 0 else 1e-6
    assert compute_log_factor(scale, shift) == pytest.approx(
        compute_log_factor(1, 0), abs=tolerance
    )


@pytest.mark.parametrize(("delta", "factor"), [(1, 1), (3, 1), (50, 48)])
def test_default_scale_is_proportional_to_column_variances(delta, factor):
    actual = fit_graph(PATH, delta=delta)
    expected = fit_graph(PATH, delta=delta, scale=factor * ROWS.var(axis=0))
    assert_same_posterior(actual, expected)
    assert actual.log_evidence == pytest.approx(expected.log_evidence)


def test_result_is_independent_of_batching_merging_and_saving(tmp_path):
    expected, streamed = fit_graph(PATH), fit_graph(PATH, ROWS[:1])
    for row in ROWS[1:]:
        streamed.update_posterior(row).conjugate  # noqa: B018
    fit_graph(PATH, ROWS[:5]).save(tmp_path / "model.npz")
    for model in (
        streamed,
        fit_graph(PATH, ROWS[50:]).merge(fit_graph(PATH, ROWS[:50])),
        priorly.load(tmp_path / "model.npz").update_posterior(ROWS[5:]),
        pickle.loads(pickle.dumps(fit_graph(PATH, ROWS[:5]))).update_posterior(ROWS[5:]),
        bayes.gaussian().update_posterior(ROWS).with_prior(GWishart(PATH)),
    ):
        assert_allclose(model.conjugate.scale, expected.conjugate.scale)
        assert model.log_evidence == pytest.approx(expected.log_evidence)


def test_each_group_has_its_own_scale():
    parts = [ROWS[:30], 1e3 * ROWS[30:], ROWS[:1]]
    model = bayes.gaussian(prior=GWishart(PATH))
    model.update_posterior(np.vstack(parts[:2]), groups=np.repeat([0, 1], 30))
    expected = [fit_graph(PATH, part) for part in parts[:2]]
    assert model.log_evidence == pytest.approx(sum(one.log_evidence for one in expected))
    with pytest.warns(priorly.PriorlyWarning, match="improper"):
        summary = model.update_posterior(parts[2], groups=[2]).summary("sd")
    assert_allclose(summary[4:8], expected[1].summary("sd"))
    assert summary[8:].isna().all(axis=None)


@pytest.mark.parametrize("rows", [ROWS[:1], ROWS[:8] * [1, 0, 1, 1] + 0.1])
def test_column_without_variance_requires_scale(rows):
    model = fit_graph(PATH, rows)
    for read in (model.summary, lambda: model.log_evidence):
        with pytest.raises(ValueError, match="vary in every column, or pass scale="):
            read()
    assert np.isfinite(model.with_prior(GWishart(PATH, scale=0.01)).log_evidence)


def test_true_graph_has_highest_evidence_in_any_units():
    pairs = list(itertools.combinations(range(4), 2))
    neighbors = [sorted(set(PATH) ^ {pair}) for pair in pairs]
    rng, success_count = np.random.default_rng(0), 0
    for _ in range(30):
        rows = rng.normal(size=(200, 4)).cumsum(axis=1) * 10 ** rng.uniform(-4, 4, 4)
        model = fit_graph(PATH, rows)
        others = [model.with_prior(GWishart(edges)).log_evidence for edges in neighbors]
        success_count += model.log_evidence > max(others)
    assert success_count >= 24


def test_plot_shows_prior_with_fitted_scale():
    ax = fit_graph(PATH, 1e3 * ROWS, stats.norm(np.zeros(4))).plot(
        name="sd", ax=Figure().subplots()
    )
    assert {"prior", "posterior"} <= {line.get_label() for line in ax.lines}


def test_mcmc_agrees_in_unequal_units():
    model = fit_graph(CYCLE, ROWS * [1e-4, 1, 1e4, 1] + 50)
    assert model.verify(random_seed=1, progressbar=False).status == "agrees"
