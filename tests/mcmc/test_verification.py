"""``verify()`` through the real sampler. Tests of one shape share its compiled model."""

from dataclasses import replace

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytest
from scipy import stats

from priorly import PriorConflictWarning, bayes
from priorly.__main__ import main
from priorly.families.normal_mean import NormalMean
from priorly.families.poisson import Gamma
from priorly.mcmc import sampler
from tests.cases import CASES, KERNEL, every_case
from tests.waiting_times import WAITS, right_update, shape_and_rate, waiting_model

UNIT_PRIOR = bayes.GaussianWishart([0, 0], 1, 2, np.eye(2))


def verify(model):
    return model.verify(random_seed=1, progressbar=False)


@every_case
@pytest.mark.parametrize("rows", [4, 100_000])
def test_every_family_agrees(case, rows):
    result = verify(case.fitted(rows))
    assert result.status == "agrees", result
    assert result


@pytest.mark.parametrize("kind", ["mean", "precision", "both", "reference"])
@pytest.mark.parametrize(
    ("shift", "units"), [(0, np.ones(5)), (1e9, np.ones(5)), (0, np.logspace(-3, 3, 5))]
)
def test_five_columns_in_awkward_units_agree(kind, shift, units):
    rng = np.random.default_rng(2)
    rows = shift + units * (rng.normal(size=(60, 5)) + rng.normal(size=(60, 1)))
    centre, scale = np.full(5, shift), np.diag(units**-2.0) / 5
    priors = {
        "mean": stats.norm(centre, 2 * units),
        "precision": stats.wishart(5.5, scale),
        "both": bayes.GaussianWishart(centre, 0.3, 5.5, scale),
        "reference": "reference",
    }
    model = bayes.gaussian(stats.norm(centre, units), priors[kind]).update_posterior(rows)
    assert verify(model).status == "agrees"


def test_rows_1e9_from_the_prior_mean_agree():
    with pytest.warns(PriorConflictWarning):
        model = bayes.gaussian(KERNEL, UNIT_PRIOR).update_posterior(
            1e9 + KERNEL.rvs(50, random_state=1)
        )
    assert verify(model).status == "agrees"


@pytest.mark.parametrize(
    "model",
    [
        bayes.poisson(prior=stats.expon(scale=1e10)).update_posterior([3e9] * 1000),
        bayes.binomial().update_posterior(3e9, trials=7e9),
        bayes.binomial().update_posterior(3e9, trials=3e9 + 2),
        bayes.multinomial().update_posterior([3e9, 2, 4e9]),
        bayes.multinomial(prior=stats.dirichlet([0.5] * 3)).update_posterior([0, 2, 40]),
        bayes.multinomial().update_posterior(stats.multinomial(7, [0.15, 0.25, 0.6])),
        bayes.poisson(prior=stats.gamma(1)),
        bayes.poisson().update_posterior([0, 0], exposure=1e-3),
        bayes.gaussian(KERNEL, UNIT_PRIOR),
    ],
)
def test_extreme_evidence_agrees(model):
    assert verify(model).status == "agrees"


@pytest.mark.parametrize(("shift", "widening"), [(0.2, 1), (-0.2, 1), (0, 1.2), (0, 0.8)])
def test_a_planted_error_disagrees(shift, widening, monkeypatch):
    right_gamma, right_normal = Gamma.update, NormalMean.update

    def wrong_gamma(self, statistics):
        right = right_gamma(self, statistics).frozen()
        mean, sd = right.mean() + shift * right.std(), widening * right.std()
        return Gamma((mean / sd) ** 2, mean / sd**2)

    def wrong_normal(self, statistics):
        right = right_normal(self, statistics)
        mean = right.mean + np.array([shift * right.cholesky[0, 0], 0])
        return replace(right, mean=mean, cholesky=[[widening], [1]] * right.cholesky)

    monkeypatch.setattr(Gamma, "update", wrong_gamma)
    monkeypatch.setattr(NormalMean, "update", wrong_normal)
    for case, parameter in ("poisson", "rate"), ("gaussian mean", "mean[0]"):
        result = CASES[case].fitted(50).verify(random_seed=2, progressbar=False)
        assert result.status == "disagrees"
        assert not result
        assert not result.table.loc[(parameter, "mean" if shift else "sd"), "agrees"]
    assert result.table.loc["mean[1]", "agrees"].all()


def test_a_doubtful_sampler_is_inconclusive():
    model = bayes.multinomial(prior=stats.dirichlet([1e-3] * 3)).update_posterior([0, 0, 5])
    result = verify(model)
    assert result.status == "inconclusive"
    assert not result
    assert result.doubts[0] in repr(result)


@pytest.mark.usefixtures("stderr_is_terminal")
def test_the_compiled_model_is_reused_and_a_seed_repeats(monkeypatch, capsys):
    first = verify(CASES["poisson"].fitted())
    monkeypatch.delattr(nutpie, "compile_pymc_model")
    assert capsys.readouterr().err == ""
    assert CASES["poisson"].fitted(5000).verify(2)
    assert "Sampling" in capsys.readouterr().err
    assert verify(CASES["poisson"].fitted()).table.equals(first.table)
    assert az.summary(first.idata).loc["rate", "ess_bulk"] > 400


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="1,999 free parameters"):
        verify(bayes.multinomial().update_posterior(np.ones(2000)))


def test_a_users_own_update_is_checked():
    def forgets_the_prior_shape(gamma, waits):
        shape, rate = shape_and_rate(right_update(gamma, waits))
        return stats.gamma(shape - 2, scale=1 / rate)

    assert verify(waiting_model().update_posterior(WAITS)).status == "agrees"
    result = verify(waiting_model(forgets_the_prior_shape).update_posterior(WAITS))
    assert result.status == "disagrees"
    assert not result.table.loc[("rate", "mean"), "agrees"]


def test_the_ordinary_model_can_be_extended_and_sampled():
    model = bayes.gaussian().update_posterior(1e6 + KERNEL.rvs(40, random_state=1))
    with model.to_pymc() as extended, sampler.quiet_pytensor():
        pm.Deterministic("gap", extended["mean"][0] - extended["mean"][1])
        trace = pm.sample(nuts_sampler="nutpie", chains=2, random_seed=1, progressbar=False)
    exact = model.summary()
    assert trace["posterior"]["gap"].mean() == pytest.approx(
        np.subtract(*exact["mean"][:2]), abs=0.03
    )
    assert trace["posterior"]["sd"][..., 0].mean() == pytest.approx(
        exact["mean"]["sd[0]"], rel=0.02
    )


def test_the_command_verifies_every_family(capsys):
    assert main(["--all"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("Verdict: agrees") == printed.count("Verdict:")
    assert [
        name for name in bayes.__all__ if name.islower() and f"\n{name}" not in f"\n{printed}"
    ] == []
    assert "false_alarm_rate" in printed
    assert "virginica" in printed


def test_the_command_fails_unless_the_check_agrees(capsys, monkeypatch):
    assert main([]) == 0
    monkeypatch.setattr("priorly.families.multinomial.Dirichlet.update", _drops_ten_successes)
    assert main([]) == 1
    assert "Verdict: disagrees" in capsys.readouterr().out


def _drops_ten_successes(self, statistics):
    # The detector's bootstrap is a Dirichlet too, with more cells.
    dropped = [10, 0] if len(self.alpha) == 2 else 0
    return replace(self, alpha=self.alpha + statistics.counts - dropped)
