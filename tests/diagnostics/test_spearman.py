"""Spearman's rho under zero inflation, against its definition, known laws and simulation."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from priorly.diagnostics import rank_table, zero_inflated_spearman
from tests.diagnostics.dependent import coverage, sparse_pairs, true_rho


def by_ranks(x, y):
    return 12 * np.cov(stats.rankdata(x), stats.rankdata(y), ddof=0)[0, 1] / len(x) ** 2


def test_rho_is_on_mid_ranks_and_its_bounds_are_those_of_all_pairings():
    x, y = [0, 0, 0, 2, 2, 5], [0, 1, 0, 4, 3, 3]
    found, each = zero_inflated_spearman(x, y), [by_ranks(x, p) for p in set(permutations(y))]
    assert_allclose([found.rho, *found.bounds], [by_ranks(x, y), min(each), max(each)])


@pytest.mark.parametrize(("p", "q"), [(0.2, 0.5), (0.7, 0.6), (0, 0)])
def test_continuous_positive_parts_have_the_closed_form_bounds(p, q):
    x, y = (np.maximum(np.arange(1, 10_001) - round(10_000 * share), 0) for share in (p, q))
    lower = p**3 + q**3 - 1 if p + q <= 1 else -3 * (1 - p) * (1 - q)
    assert_allclose(zero_inflated_spearman(x, y).bounds, [lower, 1 - max(p, q) ** 3], atol=1e-6)


@pytest.mark.parametrize(("alike", "wanted"), [(0.2, 0.189), (0.5, 0.473), (0.8, 0.758)])
def test_the_copulas_have_their_published_rho(rng, alike, wanted):
    assert true_rho(alike, 0.2) == pytest.approx(wanted, abs=1e-3)
    found = zero_inflated_spearman(*sparse_pairs(rng, 50_000, alike, 0.2))
    assert found.rho == pytest.approx(wanted, abs=0.012)


def test_the_posterior_is_that_of_dirichlet_weights_on_the_rows(rng):
    x, y = sparse_pairs(rng, 25, 0.6, 0.3) + 1
    weights = rng.dirichlet(np.ones(25), 20_000)
    across, down = (weights @ np.sign(v - v[:, None]) / 2 for v in (x, y))
    drawn = zero_inflated_spearman(x, y, random_seed=1).to_arviz().posterior["rho"].values.ravel()
    assert stats.ks_2samp(drawn, 12 * (weights * across * down).sum(axis=1)).pvalue > 0.01


def test_the_normal_form_for_many_cells_matches_the_draws(rng, monkeypatch):
    pairs = sparse_pairs(rng, 3000, 0.7, 0.3, stats.expon())
    normal = zero_inflated_spearman(*pairs, random_seed=1).summary()
    monkeypatch.setattr(rank_table, "_MOST_DRAWN_CELLS", 10**6)
    drawn = zero_inflated_spearman(*pairs, random_seed=1).summary()
    assert not normal.equals(drawn)
    assert_allclose(normal, drawn, atol=0.2 * drawn["sd"].item())
    assert normal["sd"].item() == pytest.approx(drawn["sd"].item(), rel=0.05)


@pytest.mark.parametrize(("count", "alike", "zeros"), [(200, 0.5, 0.2), (30, 0, 0.8)])
def test_the_interval_covers(count, alike, zeros):
    assert 0.84 < coverage(count, alike, zeros, True, 200) < 0.96


def test_containers_copies_and_views_agree(rng):
    x, y = sparse_pairs(rng, 80, 0.5, 0.5)
    found = zero_inflated_spearman(x, y, random_seed=1)
    alike = zero_inflated_spearman(pd.Series(x, dtype="Int8"), pl.Series(y * 1e9), random_seed=1)
    for other in (alike, pickle.loads(pickle.dumps(found))):
        assert other.summary().equals(found.summary())
    assert found.to_arviz().posterior["rho"].mean() == pytest.approx(found.summary()["mean"].item())
    assert "eti89_lb" in found._repr_html_()
    band = found.plot(ax=Figure().subplots()).lines[0].get_xdata()
    assert_allclose(band, found.summary().iloc[0, 2:])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0, 1, 2], [0, 1], "Pass pairs"),
        ([0, 1], [0, 0], "y needs two or more"),
        ([], [], "x needs two or more"),
        ([0, np.nan], [0, 1], "missing"),
        (np.eye(2), [0, 1], "2 columns"),
        (pd.Series([0, 1]), pd.Series([0, 1])[::-1], "another order"),
    ],
)
def test_bad_input_is_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        zero_inflated_spearman(x, y)
