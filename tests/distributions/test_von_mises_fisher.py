import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from priorly.distributions.von_mises_fisher import (
    LARGEST_KAPPA,
    VonMisesFisher,
    draw_posterior,
    most_likely_kappa,
)
from tests.shared_data import shared_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WIDTHS = [2, 3, 10, 49, 768, 5000]
KAPPAS = [0, 1e-3, 1, 50, 3000, 1e6, 1e15]


def direction(width):
    return stats.uniform_direction(width).rvs(random_state=width)


def summarise(rows):
    mean = rows.mean(axis=0)
    length = np.linalg.norm(mean)
    return mean / length, np.square(rows - mean).sum(axis=1).mean() / (1 + length)


def gaps_from(mean, rows):
    return np.square(rows - mean).sum(axis=-1) / 2


def by_quadrature(width, kappa):
    """The log normaliser, and the mean and the cdf of 1 - cos(angle)."""
    reach = min(np.pi, (np.sqrt(width) + 10) / np.sqrt(kappa + 1e-9))
    step = reach / 20_000
    angles = step * (np.arange(20_000) + 0.5)
    gaps = 2 * np.sin(angles / 2) ** 2
    heights = (width - 2) * np.log(np.sin(angles)) - kappa * gaps
    weights = special.softmax(heights)
    ring = np.log(2) + (width - 1) / 2 * np.log(np.pi) - special.gammaln((width - 1) / 2)
    log_total = ring + special.logsumexp(heights) + np.log(step)
    return log_total, weights @ gaps, lambda x: np.interp(x, gaps, weights.cumsum())


@pytest.mark.parametrize("width", [2, 3, 7, 48, 51])
@pytest.mark.parametrize("kappa", [0.01, 3, 30, 500])
def test_matches_scipy_where_scipy_works(width, kappa):
    mean = direction(width)
    ours, theirs = VonMisesFisher(mean, kappa), stats.vonmises_fisher(mean, kappa)
    rows = theirs.rvs(50, random_state=0)
    assert_allclose(ours.logpdf(rows), theirs.logpdf(rows), atol=1e-11, rtol=0)
    assert_allclose(ours.pdf(rows[0]), theirs.pdf(rows[0]), rtol=1e-11)
    assert_allclose(ours.entropy(), theirs.entropy(), atol=1e-11, rtol=0)
    fitted = stats.vonmises_fisher.fit(rows)[1]
    assert_allclose(most_likely_kappa(width, summarise(rows)[1]), fitted, rtol=1e-9)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kappa", KAPPAS)
def test_matches_quadrature_everywhere(width, kappa):
    law = VonMisesFisher(direction(width), kappa)
    log_total, mean_gap, cdf = by_quadrature(width, kappa)
    assert_allclose(law.logpdf(law.mu), -log_total, atol=1e-7, rtol=0)
    assert_allclose(law.entropy(), log_total + kappa * mean_gap, atol=1e-7, rtol=0)
    assert_allclose(most_likely_kappa(width, mean_gap), kappa, rtol=1e-7, atol=1e-8)
    rows = law.rvs(2000 if width < 100 else 200, random_state=1)
    assert_allclose(np.linalg.norm(rows, axis=1), 1, rtol=1e-14)
    gaps = gaps_from(law.mu, rows)
    assert stats.kstest(gaps, cdf).pvalue > 1e-3
    assert_allclose(law.logpdf(rows), -log_total - kappa * gaps, atol=1e-5, rtol=0)


def test_draws_match_scipy_in_every_column():
    ours = VonMisesFisher(direction(4), 3).rvs(5000, random_state=0)
    theirs = stats.vonmises_fisher(direction(4), 3).rvs(5000, random_state=1)
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-3


@pytest.mark.parametrize("size", [None, 1, 4, (2, 5)])
@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_draws_take_scipys_shapes_and_seeds(size, seed):
    law = VonMisesFisher(direction(5), 2)
    rows = law.rvs(size, seed(0))
    assert rows.shape == stats.vonmises_fisher(law.mu, 2).rvs(size, 0).shape
    assert_array_equal(rows, pickle.loads(pickle.dumps(law)).rvs(size, seed(0)))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="mu must have length 1, not 0"):
        VonMisesFisher([0, 0], 1)
    for kappa in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="kappa must be finite"):
            VonMisesFisher([0, 1], kappa)
    with pytest.raises(ValueError, match="x must have 2 columns"):
        VonMisesFisher([0, 1], 1).logpdf([[1]])
    with pytest.raises(ValueError, match="x must have length 1, not 5"):
        VonMisesFisher([0, 1], 1).logpdf([[1, 0], [3, 4]])


@pytest.mark.parametrize(("gender", "kappa"), [("female", 96.4), ("male", 20.3)])
def test_household_concentrations(gender, kappa):
    table = shared_csv("household.csv")
    rows = table.loc[table["gender"] == gender, ["housing", "food", "service"]].to_numpy()
    _, spread = summarise(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    assert most_likely_kappa(3, spread) == pytest.approx(kappa, abs=0.05)


@pytest.mark.parametrize("width", WIDTHS)
def test_the_ends_of_the_spread(width):
    assert most_likely_kappa(width, 0) == LARGEST_KAPPA
    assert most_likely_kappa(width, 1) == 0
    rng = np.random.default_rng(0)
    for count in 20.5, 1e9:
        tight = draw_posterior(direction(width), 0, count, 50, rng, True)
        assert_allclose(tight["mean"] @ direction(width), 1)
        assert LARGEST_KAPPA / 10 < tight["kappa"].min() <= tight["kappa"].max() <= LARGEST_KAPPA
        diffuse = draw_posterior(direction(width), 1, count, 50, rng, True)
        assert 0 < diffuse["kappa"].min() < diffuse["kappa"].max() < 5 * np.sqrt(width / count)


def test_one_row_leaves_the_prior_on_kappa():
    kappas = draw_posterior(direction(9), 0, 1, 4000, np.random.default_rng(0), False)["kappa"]
    assert stats.kstest(9 + kappas, stats.loguniform(9, LARGEST_KAPPA).cdf).pvalue > 0.01


def test_posterior_matches_a_joint_grid_on_the_circle():
    rows = stats.vonmises(2).rvs(6, random_state=3)
    mean, spread = summarise(np.column_stack([np.cos(rows), np.sin(rows)]))
    kappas, angles = np.linspace(1e-9, 30, 1500), np.linspace(-np.pi, np.pi, 301)
    joint = stats.vonmises.pdf(rows[:, None, None], kappas[:, None], angles).prod(axis=0)
    joint /= 2 + kappas[:, None]
    draws = draw_posterior(mean, spread, 6, 20_000, np.random.default_rng(0), True)
    drawn_angles = np.arctan2(*draws["mean"].T[::-1])
    for drawn, grid, other in (draws["kappa"], kappas, 1), (drawn_angles, angles, 0):
        mass = integrate.cumulative_trapezoid(joint.sum(axis=other), initial=0)
        assert stats.kstest(np.interp(drawn, grid, mass / mass[-1]), "uniform").pvalue > 0.01


@pytest.mark.parametrize(("width", "count"), [(2, 2), (3, 7.5), (768, 200), (5000, 1e6)])
def test_tight_rows_give_the_gamma_posterior_of_a_normal_precision(width, count):
    draws = draw_posterior(direction(width), 1e-12, count, 4000, np.random.default_rng(0), False)
    exact = stats.gamma((count - 1) * (width - 1) / 2, scale=1e12 / count)
    assert stats.kstest(draws["kappa"], exact.cdf).pvalue > 0.01


@pytest.mark.parametrize(("width", "kappa", "count"), [(3, 5, 10), (768, 50, 200), (60, 1e15, 5)])
def test_intervals_cover_the_true_kappa(width, kappa, count):
    rng = np.random.default_rng(0)
    law = VonMisesFisher(direction(width), kappa)
    covered = 0
    for _ in range(200):
        draws = draw_posterior(*summarise(law.rvs(count, rng)), count, 1000, rng, False)
        covered += 0.05 < np.mean(draws["kappa"] < kappa) < 0.95
    assert 168 <= covered <= 192


def test_kappa_draws_do_not_depend_on_directions():
    without, together = (
        draw_posterior(direction(3), 0.1, 9, 20, np.random.default_rng(0), wanted)
        for wanted in (False, True)
    )
    assert list(without) == ["kappa"]
    assert_array_equal(without["kappa"], together["kappa"])
