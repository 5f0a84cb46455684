"""The mass of unseen and rare symbols, against its definition and known streams."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from priorly import bayes, priors
from priorly.diagnostics import stationary_mass
from tests.diagnostics.dependent import sticky_stream, true_masses

SHORT = [0, 0, 1, 2, 2, 2, 0, 3, 1, 4]


@pytest.mark.parametrize(
    ("tau", "wanted"), [(1, [0.2, 0.2, 0.6]), (2, [0.3, 0.6, 0.1]), (3, [0.5, 0.4, 0.1])]
)
def test_a_short_stream_has_the_worked_values(tau, wanted):
    assert_allclose(stationary_mass(SHORT, tau=tau).table["wing_it"][:3], wanted)


@pytest.mark.parametrize("tau", [1, 4, 30, 299])
def test_wing_it_is_its_definition(rng, tau):
    stream, places = sticky_stream(rng, 300, 40, 0.5)[0], np.arange(300)
    far = ((stream[:, None] == stream) & (np.abs(places[:, None] - places) >= tau)).sum(axis=1)
    found = stationary_mass(stream, tau=tau)
    table = found.table
    assert_allclose(table["wing_it"], np.bincount(far, minlength=301)[table.index] / 300)
    assert_allclose(table[["mass", "wing_it", "plug_in"]].sum(), 1)
    assert found.unseen == pytest.approx(found.unseen_by_tau[tau])
    common = table[(table.index > 6) & (table["plug_in"] > 0)]
    assert np.ptp(common["mass"] / common["plug_in"]) < 1e-12


def test_tau_of_one_is_good_turing(rng):
    stream = sticky_stream(rng, repeat=0)[0]
    seen = np.bincount(np.bincount(stream))
    found = stationary_mass(stream)
    assert found.tau == 1
    assert_allclose(found.table["mass"][:5], np.arange(1, 6) * seen[1:6] / 5000)


def test_a_sticky_stream_needs_a_window_and_gets_one(rng):
    runs = []
    for _ in range(30):
        stream, chances = sticky_stream(rng)
        found, truth = (
            [stationary_mass(stream, tau=t) for t in (1, 40, None)],
            true_masses(stream, chances),
        )
        runs.append([truth[0], *(one.unseen for one in found)])
        assert found[2].has_flattened
        assert_allclose(found[2].table["mass"][1:5], truth[1:5], atol=0.03)
    assert_allclose(np.mean(runs, axis=0), [0.456, 0.018, 0.458, 0.456], atol=0.012)


def test_a_stream_that_is_short_for_its_memory_says_so():
    assert "short for its memory" in repr(stationary_mass(np.repeat(np.arange(8), 100)))


def test_a_models_mass_is_its_dirichlets():
    words = ["abcde"[code] for code in SHORT]
    model = bayes.categorical(categories=list("zyedcba")).update_posterior(words)
    for found in (stationary_mass(words, model), stationary_mass(model)):
        assert_allclose(found.table["model"], np.array([2, 4, 3, 8]) / 17)
        assert found.table["symbols"].tolist() == [2, 2, 1, 2]
        assert "The model gives them 0.118" in found._repr_html_()
    assert found.plot(ax=Figure().subplots()).lines[2].get_ydata()[0] == found.model_unseen


def test_a_mixture_prior_gives_its_own_mean():
    from scipy import stats

    prior = priors.mixture([stats.dirichlet([1] * 6), stats.dirichlet([5] * 6)], [0.5, 0.5])
    model = bayes.categorical(prior=prior).update_posterior(SHORT)
    assert stationary_mass(model).model_unseen == pytest.approx(model.marginal("p", 5).mean())


def test_any_container_of_any_labels_gives_the_same_table():
    words, wanted = [f"w{code}" for code in SHORT], stationary_mass(SHORT).table
    for data in (words, pl.Series(words), pd.Series(words, dtype="category"), np.c_[SHORT] * 2**60):
        assert stationary_mass(data).table.equals(wanted)
    assert stationary_mass([3, 3]).unseen == 0
    assert stationary_mass([3, 4]).unseen == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stationary_mass([]), "at least two"),
        (lambda: stationary_mass("abc"), "one symbol a row"),
        (lambda: stationary_mass(np.ones((4, 2))), "one symbol a row"),
        (lambda: stationary_mass(["a", None]), "missing label"),
        (lambda: stationary_mass(SHORT, tau=0), "above 0"),
        (lambda: stationary_mass(SHORT, tau=10), "below the stream's length"),
        (lambda: stationary_mass(SHORT, bayes.categorical()), "no data"),
        (lambda: stationary_mass(SHORT, bayes.poisson().update_posterior(SHORT)), "categorical"),
        (
            lambda: stationary_mass([0, 9], bayes.categorical().update_posterior(SHORT)),
            "9 at row 1",
        ),
        (
            lambda: stationary_mass(bayes.categorical().update_posterior(SHORT, weights=0.5)),
            "weights",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
