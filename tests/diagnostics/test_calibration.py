import io
from dataclasses import dataclass, replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import stats

from priorly import bayes
from priorly.diagnostics import simulation_based_calibration
from priorly.diagnostics.uniformity import Uniformity
from priorly.families.poisson import Gamma
from tests.cases import CASES, every_proper_case
from tests.diagnostics.models import simulate_waits, two_humps
from tests.waiting_times import right_update, shape_and_rate, waiting_model


def calibrate(model, **options):
    return simulation_based_calibration(model, **{"random_seed": 1, "progressbar": False} | options)


def planted(change):
    """A Poisson model whose update sees ``change(statistics)``."""

    @dataclass(frozen=True)
    class Wrong(Gamma):
        def update(self, statistics):
            return Gamma(self.shape, self.rate).update(change(statistics))

    return bayes.Bayes.of(replace(bayes.poisson().belief, family=Wrong(2.0, 1.0)))


@every_proper_case
def test_every_family_passes(case):
    count = 200 if case.by_quadrature else 1000
    found = calibrate(case.fitted(), simulations=count)
    assert (found.status, len(found.ranks)) == ("passes", count)
    np.testing.assert_allclose(found.table["coverage"], 0.9, atol=4.2 * 0.3 / count**0.5)


def test_shares_too_small_for_floats_do_not_fail_a_right_update():
    assert calibrate(bayes.multinomial(prior=stats.dirichlet([0.02] * 3)), simulations=300)


def test_a_mixture_passes():
    assert calibrate(two_humps(), rows=2, exposure=[0.05, 0.1])


@pytest.mark.parametrize(
    "change",
    [
        lambda totals: replace(totals, exposure=totals.exposure + 1),
        lambda totals: totals.merge(totals),
    ],
    ids=["one row too many", "rows counted twice"],
)
def test_a_planted_wrong_update_fails(change):
    found = calibrate(planted(change))
    assert not found
    assert repr(found).startswith("fails: the ranks of")


def test_only_the_log_likelihood_catches_an_update_that_ignores_the_data():
    found = calibrate(planted(lambda totals: replace(totals, counts=0, exposure=0)))
    assert found.table["passes"].to_dict() == {"rate": True, "log likelihood": False}


@pytest.mark.parametrize("simulate", [None, simulate_waits])
def test_a_family_of_your_own(simulate):
    options = {"simulate": simulate, "simulations": 300}
    assert calibrate(waiting_model(), **options)
    deaf = calibrate(waiting_model(lambda gamma, waits: gamma), **options)
    assert deaf.table["passes"].tolist() == [True, False]


def test_a_slip_of_one_in_your_own_update_fails():
    model = waiting_model(lambda gamma, waits: right_update(gamma, np.append(waits, 0)))
    assert calibrate(model, simulate=simulate_waits).status == "fails"


def test_a_built_in_model_takes_another_simulator():
    def clumped(rate, rows, rng):
        return rng.poisson(rate * rng.exponential(size=rows))

    model = bayes.poisson(prior=stats.gamma(5))
    assert calibrate(model, simulate=lambda rate, n, rng: rng.poisson(rate, n), simulations=200)
    assert not calibrate(model, simulate=clumped, simulations=200)


def test_a_model_of_transformed_data_asks_for_a_simulator():
    def of_squares(prior, waits):
        with pm.Model() as model:
            pm.Exponential("wait", pm.Gamma("rate", *shape_and_rate(prior)), observed=waits**2.0)
        return model

    with pytest.raises(ValueError, match="Pass simulate="):
        calibrate(waiting_model(pymc_model=of_squares))


def test_few_simulations_are_inconclusive_and_a_seed_repeats():
    one, other = (calibrate(bayes.poisson(prior=stats.gamma(1)), simulations=10) for _ in range(2))
    assert (one.status, bool(one)) == ("inconclusive", False)
    pd.testing.assert_frame_equal(one.ranks, other.ranks)


@pytest.mark.usefixtures("stderr_is_terminal")
def test_progress_can_be_turned_off(capsys):
    calibrate(bayes.poisson(prior=stats.gamma(1)), simulations=5)
    assert not capsys.readouterr().err
    calibrate(bayes.poisson(prior=stats.gamma(1)), simulations=5, progressbar=True)
    assert "Calibrating" in capsys.readouterr().err


def test_the_band_has_its_level_and_agrees_with_the_p_value():
    test, rng = Uniformity(200, 100), np.random.default_rng(0)
    low, high = test.band(0.1)
    samples = rng.integers(100, size=(10_000, 200))
    counts = np.array([test.cumulative(ranks) for ranks in samples])
    leaves = ((counts < low) | (counts > high)).any(axis=1)
    assert leaves.mean() == pytest.approx(0.1, abs=0.01)
    assert [test.p_value(ranks) < 0.1 for ranks in samples[:200]] == leaves[:200].tolist()


def test_the_plot_shows_names_as_they_are():
    name = "<b>$x^$"
    rows = pd.DataFrame([[1, 2, 3]], columns=[name, "_b", "c"])
    found = replace(
        calibrate(bayes.multinomial().update_posterior(rows), simulations=50), name=name
    )
    before, ax = dict(mpl.rcParams), Figure().subplots()
    assert found.plot(ax) is ax
    ax.figure.savefig(io.BytesIO(), format="png")
    assert f"p[{name}]" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(ax.lines) == 4
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (CASES["gaussian reference"].fitted(), {}, "improper prior"),
        (bayes.poisson(prior=stats.gamma(1)), {"rows": 0}, "rows must be above 0"),
        (bayes.poisson(prior=stats.gamma(1)), {"trials": 3}, "takes no trials="),
        (bayes.poisson(prior=stats.gamma(1)), {"exposure": [1, 2]}, "exposure"),
        (bayes.binomial(), {"trials": 2.5}, "trials must be whole"),
        (
            bayes.poisson(prior=stats.gamma(1)),
            {"simulate": lambda rate, rows, rng: [1]},
            "must return 10 row",
        ),
        (waiting_model(pymc_model=None), {}, "Pass simulate="),
    ],
)
def test_bad_arguments(model, options, message):
    with pytest.raises(ValueError, match=message):
        calibrate(model, **options)
