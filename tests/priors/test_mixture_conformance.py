"""The families' conformance suite, on a mixture in each family."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import special, stats

from priorly import bayes, priors
from tests.cases import CASES, KERNEL, SCALE
from tests.families import test_conformance as conformance

BETAS = [stats.beta(2, 3.5), stats.beta(9, 4)]
DIRICHLETS = [stats.dirichlet([1.5, 2, 1]), stats.dirichlet([3, 9, 7])]
COMPONENTS = {
    "bernoulli": BETAS,
    "binomial": BETAS,
    "categorical": DIRICHLETS,
    "multinomial": DIRICHLETS,
    "poisson": [stats.gamma(2.5, scale=0.7), stats.gamma(30, scale=0.1)],
    "gaussian mean": [
        stats.multivariate_normal([0, -1], [[4, -1], [-1, 3]]),
        stats.multivariate_normal([2, -2], 0.3),
    ],
    "gaussian precision": [stats.wishart(3.7, SCALE), stats.wishart(9, np.eye(2) / 6)],
    "gaussian both": [
        bayes.GaussianWishart([0, -1], 0.6, 3.7, SCALE),
        bayes.GaussianWishart([2, -2], 3, 9, np.eye(2) / 6),
    ],
    "gaussian one column": [
        bayes.GaussianWishart([0.5], 0.6, 2.3, [[0.4]]),
        bayes.GaussianWishart([2], 4, 8, [[0.2]]),
    ],
}
IDENTITIES = [
    conformance.test_evidence_is_the_product_of_one_step_predictives,
    conformance.test_chunks_and_single_rows_equal_one_batch,
    conformance.test_merging_equals_one_batch_and_leaves_the_other_alone,
    conformance.test_a_weight_repeats_a_row,
    conformance.test_stacked_groups_equal_a_loop,
    conformance.test_compare_posterior_and_update_conjugate_change_nothing,
    conformance.test_copies_continue_alike_and_apart,
    conformance.test_powers_of_the_predictive_add_and_remove_rows,
]
PROPERTIES = [
    conformance.test_draws_follow_the_exact_marginals,
    conformance.test_summary_has_arviz_names_and_values,
    conformance.test_pymc_prior_draws_follow_the_prior,
    conformance.test_log_density_matches_scipy,
]


def mixed_case(name):
    plain, prior = CASES[name], priors.mixture(COMPONENTS[name], [0.3, 0.7])

    def make():
        constructor = getattr(bayes, name.split()[0])
        return constructor(KERNEL if name.endswith(("mean", "precision")) else None, prior)

    def log_density(conjugate, at):
        each = [plain.log_density(component, at) for component in conjugate.components]
        return special.logsumexp(each, b=conjugate.weights)

    return replace(plain, make=make, log_density=log_density)


@pytest.fixture(params=COMPONENTS)
def case(request):
    return mixed_case(request.param)


@pytest.fixture
def rows(case):
    return case.rows(np.random.default_rng(0), 12)


def test_pymc_joint_is_evidence_times_posterior(case, rows):
    conformance.test_pymc_joint_is_evidence_times_posterior(case, rows, np.linspace(0, 2.3, 12))


@pytest.mark.parametrize("check", IDENTITIES)
def test_identity(check, case, rows):
    check(case, rows)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(check, case):
    check(case)


def test_every_arviz_group_is_filled(case):
    idata = case.fitted().to_arviz(50, 2, random_seed=0)
    groups = ["posterior", "prior", "prior_predictive", "posterior_predictive", "log_likelihood"]
    for group in [*groups, "log_prior", "observed_data"]:
        variables = list(idata[group].data_vars.values())
        assert variables
        assert all(np.isfinite(variable.values).all() for variable in variables)


def test_pymc_starts_at_a_point_with_a_finite_density(case):
    model = case.fitted().to_pymc()
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        assert np.isfinite(model.compile_logp()(model.initial_point(0)))
    assert all(model.rvs_to_transforms[variable] is not None for variable in model.free_RVs)


def test_pymc_draws_a_mean_and_a_precision_from_the_same_component():
    narrow_low = bayes.GaussianWishart([-50], 1, 50, [[2.0]])
    wide_high = bayes.GaussianWishart([50], 1, 50, [[0.02]])
    model = bayes.gaussian(prior=priors.mixture([narrow_low, wide_high])).to_pymc()
    mean, sd = pm.draw([model["mean"], model["sd"]], 100, 1, mode="FAST_COMPILE")
    assert 30 < (mean < 0).sum() < 70
    np.testing.assert_array_equal(mean < 0, sd < 0.3)
