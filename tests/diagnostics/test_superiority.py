import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from priorly import bayes, priors
from priorly.diagnostics import probability_greater
from tests.cases import CASES
from tests.diagnostics.models import two_humps


def normal_belief(mean, sd):
    return bayes.gaussian(stats.norm(0, 1), stats.norm(mean, sd))


def normal_loss(gap, sd):
    return sd * stats.norm.pdf(gap / sd) - gap * stats.norm.sf(gap / sd)


def assert_matches_draws(found, a, b):
    for value, draws in [
        (found.probability, a > b),
        (found.loss_a, np.maximum(b - a, 0)),
        (found.loss_b, np.maximum(a - b, 0)),
    ]:
        assert value == pytest.approx(draws.mean(), abs=6 * draws.std() / np.sqrt(draws.size))


@pytest.mark.parametrize("narrow", [1, 1e-3, 1e-9])
@pytest.mark.parametrize("gap", [0.3, -5.0])
def test_two_normals_of_any_widths(gap, narrow):
    found = probability_greater(normal_belief(gap, 1), normal_belief(0, narrow))
    sd = np.hypot(1, narrow)
    expected = stats.norm.cdf(gap / sd), normal_loss(gap, sd), normal_loss(-gap, sd)
    assert (found.probability, found.loss_a, found.loss_b) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("first", "second"),
    [((0.5, 1), (0.2, 3)), ((3e9, 1e9), (3e9 + 5e4, 1e9)), ((3, 1), (3e9, 1e9)), ((0.05, 1),) * 2],
)
def test_two_rates_follow_the_beta_law(first, second):
    a, b = (bayes.poisson(prior=stats.gamma(n, scale=1 / rate)) for n, rate in (first, second))
    found = probability_greater(a, b)
    expected = special.betaincc(first[0], second[0], first[1] / (first[1] + second[1]))
    assert found.probability == pytest.approx(expected, abs=1e-8)
    gap = first[0] / first[1] - second[0] / second[1]
    assert found.loss_b - found.loss_a == pytest.approx(gap, rel=1e-5, abs=1e-9)


def test_shares_of_billions():
    a, b = (bayes.binomial().update_posterior(n, trials=9e9) for n in (3e9 + 1e5, 3e9))
    gap, sd = 1e5 / 9e9, np.hypot(a.marginal("p").std(), b.marginal("p").std())
    found = probability_greater(a, b)
    assert found.probability == pytest.approx(stats.norm.cdf(gap / sd), abs=1e-6)
    assert found.loss_a == pytest.approx(normal_loss(gap, sd), rel=1e-4)


def test_mass_that_underflows_is_shared_and_reported():
    vague = [bayes.poisson(prior=stats.gamma(shape, scale=1e3)) for shape in (1e-3, 1e-3, 2e-3)]
    assert probability_greater(vague[0], vague[1]).probability == pytest.approx(0.5)
    found = probability_greater(vague[2], vague[0])
    assert abs(found.probability - 2 / 3) < found.error < 0.1


def test_the_1988_poll():
    poll = bayes.multinomial().update_posterior([727, 583, 137])
    found = probability_greater(poll, index=0, versus=1)
    assert (round(found.probability, 5), found.error) == (0.99997, 0)
    assert found.loss_b - found.loss_a == pytest.approx((727 - 583) / 1450)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (CASES["multinomial"].fitted(2), "p"),
        (
            bayes.multinomial(
                prior=priors.mixture(
                    [stats.dirichlet([6, 1, 1]), stats.dirichlet([1, 3, 9])], [0.3, 0.7]
                )
            ),
            "p",
        ),
        (CASES["gaussian mean"].make(), "mean"),
        (bayes.gaussian(prior=bayes.GaussianWishart([0, 1], 1, 8, [[1, -0.9], [-0.9, 1]])), "mean"),
        (CASES["gaussian both"].fitted(), "sd"),
    ],
)
def test_entries_of_one_model_are_dependent(model, name):
    draws = model.belief.draw(np.random.default_rng(0), (100_000,))[name]
    found = probability_greater(model, name=name, index=0, versus=1, random_seed=1)
    assert_matches_draws(found, *draws.T[:2])
    assert (found.error > 0) == (name == "sd")


def test_a_mixture_with_a_gap_between_its_modes():
    other = stats.gamma(9, scale=1)
    found = probability_greater(two_humps(), bayes.poisson(prior=other))
    shares = special.betaincc([50, 400], 9, [50 / 51, 20 / 21])
    assert found.probability == pytest.approx(shares @ [0.7, 0.3], abs=1e-8)
    against_number = probability_greater(two_humps(), 0.0)
    assert against_number.loss_b == pytest.approx(0.7 + 0.3 * 20, rel=1e-8)


def test_a_mean_that_does_not_exist_makes_the_loss_infinite():
    found = probability_greater(bayes.gaussian().update_posterior([1.0, 3.0]), 3)
    assert (found.probability, found.loss_a, found.loss_b) == (pytest.approx(0.25), np.inf, np.inf)


def test_entries_are_matched_by_label():
    table = pd.DataFrame({"yes": [30], "no": [5], "maybe": [9]})
    a, b = (bayes.multinomial().update_posterior(t) for t in (table, table.iloc[:, ::-1]))
    assert probability_greater(a, b).probability == pytest.approx(0.5)
    assert probability_greater(a, b, index="yes", versus="no").probability > 0.999


def test_bad_arguments():
    model = bayes.poisson()
    with pytest.raises(ValueError, match="same quantity"):
        probability_greater(model, model)
    with pytest.raises(ValueError, match="b must be a Bayes model"):
        probability_greater(model, "old")
    with pytest.raises(ValueError, match="does not name parameters"):
        probability_greater(model, bayes.binomial())
    with pytest.raises(ValueError, match="name is needed"):
        probability_greater(CASES["gaussian precision"].make(), 1.0)


@pytest.mark.parametrize("is_sampled", [False, True])
def test_population_counts_match_enumeration_and_ties_are_not_greater(is_sampled):
    size, counts = 20, np.arange(21)
    prior = stats.triang(1) if is_sampled else stats.betabinom(size, 2, 1)
    a, b = (
        bayes.hypergeometric(stats.hypergeom(size, 0, 1), prior, random_seed=1).update_posterior(
            successes, trials=12
        )
        for successes in (7, 6)
    )
    # The triangular prior is Beta(2, 1), and 8 members are not drawn.
    joint = np.outer(*(stats.betabinom(8, 2 + k, 13 - k, loc=k).pmf(counts) for k in (7, 6)))
    differences, tolerance = counts[:, None] - counts, 0.02 if is_sampled else 1e-9
    result = probability_greater(a, b, "successes", random_seed=1)
    assert result.probability == pytest.approx(joint[differences > 0].sum(), abs=tolerance)
    expected_loss = np.sum(joint * np.maximum(-differences, 0))
    assert result.loss_a == pytest.approx(expected_loss, abs=2 * tolerance)
    result = probability_greater(a, 12, "successes", random_seed=1)
    assert result.probability == pytest.approx(joint[13:].sum(), abs=tolerance)
