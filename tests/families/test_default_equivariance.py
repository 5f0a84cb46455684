"""Under every default prior, a change of units transforms the posterior in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from priorly import bayes, diagnostics, priors
from tests.cases import CASES

PROBABILITIES = np.array([0.1, 0.5, 0.9])
ROW_COUNT = 15

# Counts of trials and proportions have no unit, and these likelihoods have no other symmetry.
UNITLESS = {"geometric", "negative_binomial", "unit_lindley"}


@dataclass(frozen=True)
class UnitChange:
    """One scale, shift and rotation for up to three columns."""

    scale: np.ndarray
    shift: np.ndarray
    rotation: np.ndarray
    order: np.ndarray


IDENTITY = UnitChange(np.ones(3), np.zeros(3), np.eye(3), np.arange(3))


@st.composite
def draw_unit_change(draw):
    def draw_vector(bound):
        return np.array(draw(st.lists(st.floats(-bound, bound), min_size=3, max_size=3)))

    scale = 10 ** draw_vector(8)
    rotation = stats.ortho_group.rvs(3, random_state=draw(st.integers(0, 1000)))
    order = np.array(draw(st.permutations(range(3))))
    return UnitChange(scale, scale * draw_vector(1e4), rotation, order)


@dataclass(frozen=True)
class Symmetry:
    """``compute(rows, change)`` fits in the changed units, and returns results in the original."""

    case_name: str
    compute: Callable
    rtol: float = field(default=1e-7)


def get_quantiles(model, name, index=0):
    return model.marginal(name, index).ppf(PROBABILITIES)


def create_scale_symmetry(case_name, create_model, powers, rtol=1e-7):
    """``create_model`` takes the unit. Each variable is multiplied by that power of it."""

    def compute(rows, change):
        unit = change.scale[0]
        model = create_model(unit).update_posterior(unit * rows["posterior"])
        results = [get_quantiles(model, name) / unit**power for name, power in powers.items()]
        return [*results, model.predictive.ppf(PROBABILITIES) / unit]

    return Symmetry(case_name, compute, rtol)


def create_affine_symmetry(case_name, create_model, names=("mean", "sd")):
    """``create_model`` takes the scale and the shift of the columns."""

    def compute(rows, change):
        values = np.reshape(rows["posterior"], (ROW_COUNT, -1))
        scale, shift = change.scale[: values.shape[1]], change.shift[: values.shape[1]]
        model = create_model(scale, shift).update_posterior(values * scale + shift)
        results = [
            (get_quantiles(model, name, index) - shift[index] * (name == "mean")) / scale[index]
            for name in names
            for index in range(len(scale))
        ]
        return [*results, model.predictive.logpdf(shift) + np.log(scale).sum()]

    return Symmetry(case_name, compute)


def create_reflection_symmetry(case_name, create_model):
    """Successes and failures swap for half of the changes."""

    def compute(rows, change):
        is_swapped = change.order[0] > change.order[1]
        successes = rows["posterior"]
        successes = rows.get("trials", 1) - successes if is_swapped else successes
        quantiles = get_quantiles(
            create_model().update_posterior(**rows | {"posterior": successes}), "p"
        )
        return [1 - quantiles[::-1] if is_swapped else quantiles]

    return Symmetry(case_name, compute)


def compute_poisson(rows, change, create_prior=lambda unit: None):
    unit = change.scale[0]
    model = bayes.poisson(prior=create_prior(unit))
    model.update_posterior(rows["posterior"], exposure=unit * rows["exposure"])
    return [unit * get_quantiles(model, "rate"), model.predictive_for(exposure=unit).pmf([0, 3])]


def compute_pooled_poisson(rows, change):
    unit, groups = change.scale[0], np.arange(ROW_COUNT) % 5
    model = bayes.poisson().update_posterior(
        rows["posterior"] * (1 + groups), exposure=unit * rows["exposure"], groups=groups
    )
    return [unit * model.pooled().summary().to_numpy()]


def compute_categorical(rows, change):
    model = bayes.categorical(categories=[0, 1, 2]).update_posterior(
        change.order[rows["posterior"]]
    )
    return [get_quantiles(model, "p", index) for index in change.order]


def compute_multinomial(rows, change):
    model = bayes.multinomial().update_posterior(rows["posterior"][:, change.order])
    return [get_quantiles(model, "p", index) for index in np.argsort(change.order)]


def compute_beta(rows, change):
    is_swapped = change.order[0] > change.order[1]
    model = bayes.beta().update_posterior(abs(is_swapped - rows["posterior"]))
    return [get_quantiles(model, name) for name in ("ba" if is_swapped else "ab")]


def compute_directions(rows, change, kernel=None):
    model = bayes.von_mises_fisher(kernel)
    model.update_posterior(change.scale[0] * rows["posterior"] @ change.rotation)
    density = model.predictive.logpdf(change.rotation)
    return [density] if kernel else [density, get_quantiles(model, "kappa")]


def compute_angles(rows, change):
    offset = change.shift[0] / change.scale[0]
    angles = np.arctan2(*rows["posterior"].T[::-1]) + offset
    model = bayes.von_mises_fisher().update_posterior(angles % (2 * np.pi))
    return [np.cos(get_quantiles(model, "angle") - offset), get_quantiles(model, "kappa")]


def compute_regression(rows, change):
    """The design's columns are mixed and rescaled, and the response is rescaled and shifted."""
    unit, shift = change.scale[2], change.shift[2]
    mixing = np.array([[1, change.shift[0] / change.scale[0]], [0, 1]]) * change.scale[:2]
    model = bayes.regression().update_posterior(
        unit * rows["posterior"] + shift, design=rows["design"] @ mixing
    )
    bounds = model.predictive_for(design=np.array([[1, 0], [1, 5]]) @ mixing).interval(0.8)
    slope = get_quantiles(model, "coef", 1) * change.scale[1]
    return [(np.array(bounds) - shift) / unit, slope / unit, get_quantiles(model, "sd") / unit]


def compute_graph_factor(rows, change):
    model = bayes.gaussian(prior=bayes.GWishart([(0, 2), (1, 2)]))
    model.update_posterior(rows["posterior"] * change.scale + change.shift)
    return [diagnostics.bayes_factor(model, model.with_prior(bayes.GWishart([(0, 1)]))).log]


def create_robust_gaussian(scale, shift):
    prior = bayes.GaussianWishart(shift, 5, 9, np.diag(scale**-2.0))
    return bayes.gaussian(prior=priors.robustify(prior))


LOGNORMAL_POWERS = {"median": 1, "expected_value": 1}
SYMMETRIES = {
    "bernoulli": create_reflection_symmetry("bernoulli", bayes.bernoulli),
    "binomial": create_reflection_symmetry("binomial", bayes.binomial),
    "hypergeometric": create_reflection_symmetry(
        "hypergeometric", lambda: bayes.hypergeometric(stats.hypergeom(500, 0, 1))
    ),
    "categorical": Symmetry("categorical", compute_categorical),
    "multinomial": Symmetry("multinomial", compute_multinomial),
    "beta": Symmetry("beta", compute_beta, 1e-5),
    "poisson": Symmetry("poisson", compute_poisson),
    "poisson pooled": Symmetry("poisson", compute_pooled_poisson, 1e-5),
    "poisson robustified": Symmetry(
        "poisson",
        lambda rows, change: compute_poisson(
            rows, change, lambda unit: priors.robustify(stats.gamma(30, scale=0.1 / unit))
        ),
    ),
    "gaussian": create_affine_symmetry("gaussian reference", lambda *_: bayes.gaussian()),
    "gaussian fixed kernel": create_affine_symmetry(
        "gaussian one column", lambda *_: bayes.gaussian(stats.norm(100, 15))
    ),
    "gaussian known sd": create_affine_symmetry(
        "gaussian mean",
        lambda scale, _: bayes.gaussian(stats.norm(0, scale), {"mean": None}),
        ["mean"],
    ),
    "gaussian known mean": create_affine_symmetry(
        "gaussian precision",
        lambda _, shift: bayes.gaussian(stats.norm(shift), {"sd": None}),
        ["sd"],
    ),
    "gaussian robustified": create_affine_symmetry("gaussian both", create_robust_gaussian),
    "gaussian robustified mean": create_affine_symmetry(
        "gaussian mean",
        lambda scale, shift: bayes.gaussian(
            stats.norm(0, scale), priors.robustify(stats.norm(shift, scale / 2))
        ),
        ["mean"],
    ),
    "gaussian graph": create_affine_symmetry(
        "graph", lambda *_: bayes.gaussian(prior=bayes.GWishart([(0, 2), (1, 2)]))
    ),
    "gaussian graph factor": Symmetry("graph", compute_graph_factor),
    "exponential": create_scale_symmetry(
        "exponential", lambda _: bayes.exponential(), {"rate": -1}
    ),
    "gamma": create_scale_symmetry(
        "gamma both", lambda _: bayes.gamma(), {"shape": 0, "rate": -1}, 1e-5
    ),
    "gamma known shape": create_scale_symmetry(
        "gamma", lambda _: bayes.gamma(stats.gamma(2.4)), {"rate": -1}
    ),
    "gamma known rate": create_scale_symmetry(
        "gamma shape",
        lambda unit: bayes.gamma(stats.gamma(1, scale=unit), {"shape": "reference"}),
        {"shape": 0},
        1e-5,
    ),
    "inverse_gamma": create_scale_symmetry(
        "inverse gamma", lambda _: bayes.inverse_gamma(stats.invgamma(3.2)), {"scale": 1}
    ),
    "weibull": create_scale_symmetry(
        "weibull", lambda _: bayes.weibull(stats.weibull_min(1.7)), {"scale": 1, "rate": -1.7}
    ),
    "pareto": create_scale_symmetry(
        "pareto", lambda unit: bayes.pareto(stats.pareto(1, scale=0.5 * unit)), {"shape": 0}
    ),
    "uniform": create_scale_symmetry("uniform", lambda _: bayes.uniform(), {"upper": 1}),
    "lognormal": create_scale_symmetry(
        "lognormal", lambda _: bayes.lognormal(), LOGNORMAL_POWERS | {"sigma": 0}
    ),
    "lognormal fixed kernel": create_scale_symmetry(
        "lognormal mean", lambda _: bayes.lognormal(stats.lognorm(0.6)), LOGNORMAL_POWERS
    ),
    "von_mises_fisher": Symmetry("direction kappa", compute_directions, 1e-5),
    "von_mises_fisher fixed kernel": Symmetry(
        "direction mean",
        lambda rows, change: compute_directions(rows, change, stats.vonmises_fisher([1, 0, 0], 3)),
    ),
    "von_mises_fisher angles": Symmetry("direction both", compute_angles, 1e-5),
    "regression": Symmetry("regression reference", compute_regression, 1e-6),
}


@pytest.mark.parametrize("name", SYMMETRIES)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 1000), change=draw_unit_change())
def test_default_prior_is_equivariant(name, seed, change):
    symmetry = SYMMETRIES[name]
    rows = CASES[symmetry.case_name].rows(np.random.default_rng(seed), ROW_COUNT)
    pairs = zip(symmetry.compute(rows, change), symmetry.compute(rows, IDENTITY), strict=True)
    for actual, expected in pairs:
        assert np.isfinite(expected).all()
        assert_allclose(actual, expected, rtol=symmetry.rtol, atol=symmetry.rtol / 10)


def test_arma_prior_is_equivariant_to_design_units():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 2))
    values = 1 / (1 + np.exp(-design @ [0.5, -0.3] + rng.normal(0, 0.5, 80)))
    scale = np.array([1e-6, 1e6])
    expected, actual = (
        bayes.UnitLindleyARMA().update_posterior(values, design=one).mode
        for one in (design, (design + 100) * scale)
    )
    assert_allclose(actual.filter(like="coef") * scale, expected.filter(like="coef"), rtol=1e-4)


def test_every_constructor_has_a_symmetry_or_no_unit():
    covered = {CASES[symmetry.case_name].make().name for symmetry in SYMMETRIES.values()}
    constructors = {name for name in bayes.__all__ if name.islower()}
    assert covered == constructors - UNITLESS
    assert {case.make().name for case in CASES.values()} == constructors
