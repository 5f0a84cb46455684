import pickle

import numpy as np
import pytest
from scipy import optimize, special, stats

import priorly
from priorly import bayes
from priorly.bayes.grouped.pooling import population_of
from tests.benchmarks.pooling import measure
from tests.groups import quadrature
from tests.shared_data import shared_csv

SIZES = np.array([12, 40, 25, 300, 80, 8, 150, 60])
COUNTS = np.array([0, 14, 3, 52, 25, 4, 19, 12])
TALLIES = np.column_stack([COUNTS, SIZES // 4, SIZES - COUNTS - SIZES // 4])


def shares(counts=COUNTS, sizes=SIZES):
    return bayes.binomial().update_posterior(counts, trials=sizes, groups=np.arange(len(sizes)))


def rates(counts=COUNTS, sizes=SIZES):
    vague = bayes.poisson(prior="jeffreys")
    return vague.update_posterior(counts, exposure=sizes, groups=np.arange(len(sizes)))


def tallies():
    return bayes.multinomial().update_posterior(TALLIES, groups=np.arange(len(SIZES)))


def scipy_log_posterior(make, point):
    """In the population's own coordinates. The last category is the commonest."""
    strength = np.exp(point[-1])
    total = stats.logistic.logpdf(point[-1], np.log(np.median(SIZES)))
    if make is rates:
        mean = np.exp(point[0])
        total += stats.gamma.logpdf(mean, 0.5, scale=2 * 4.5 / 8) + point[0]
        return (
            total + stats.nbinom.logpmf(COUNTS, strength * mean, 1 / (1 + SIZES / strength)).sum()
        )
    counts = TALLIES if make is tallies else np.column_stack([COUNTS, SIZES - COUNTS])
    mean = special.softmax([*point[:-1], 0])
    total += stats.dirichlet.logpdf(mean, np.full(len(mean), 0.5)) + np.log(mean).sum()
    return total + stats.dirichlet_multinomial.logpmf(counts, strength * mean, SIZES).sum()


@pytest.mark.parametrize("make", [shares, rates, tallies])
def test_the_mode_is_that_of_scipys_densities(make):
    mode = population_of(make().belief).mode
    found = optimize.minimize(
        lambda point: -scipy_log_posterior(make, point), 0 * mode, method="Nelder-Mead", tol=1e-7
    )
    np.testing.assert_allclose(mode, found.x, atol=2e-3)


def test_the_prior_of_many_groups_is_recovered():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 100, 20_000)
    beta = shares(rng.binomial(sizes, rng.beta(3, 17, len(sizes))), sizes).pooled_prior()
    np.testing.assert_allclose(beta.args, [3, 17], rtol=0.05)
    gamma = rates(rng.poisson(sizes * rng.gamma(2, 0.1, len(sizes))), sizes).pooled_prior()
    np.testing.assert_allclose([*gamma.args, gamma.kwds["scale"]], [2, 0.1], rtol=0.05)
    rows = rng.multinomial(sizes, rng.dirichlet([6, 1, 3], len(sizes)))
    model = bayes.multinomial().update_posterior(rows, groups=np.arange(len(sizes)))
    np.testing.assert_allclose(model.pooled_prior().alpha, [6, 1, 3], rtol=0.05)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("variation", [0, 0.3])
def test_intervals_cover_whether_or_not_the_groups_differ(family, variation):
    coverage, error = measure(family, 20, variation, 60, np.random.default_rng(0))
    # At this variation the full model covers 86%, and 1,200 groups measure that to 1%.
    assert coverage > (0.83 if variation else 0.89)
    assert coverage < 0.92 or not variation
    assert error < (0.9 if variation else 0.45)


@pytest.mark.parametrize("make", [shares, rates])
@pytest.mark.parametrize("size", [100, 3e9])
def test_identical_groups_are_no_surer_than_their_sum(make, size):
    sizes = np.full(10, size)
    pooled, apart = make(sizes / 5, sizes).pooled().summary(), make(sizes / 5, sizes).summary()
    np.testing.assert_allclose(pooled["mean"], 0.2, rtol=0.01)
    assert (pooled["sd"] / apart["sd"]).between(10**-0.5, 0.7).all()


@pytest.mark.parametrize("make", [shares, rates])
def test_groups_with_no_events_or_no_size_are_pooled(make):
    summary = make(np.zeros(4), np.array([50, 70, 90, 0])).pooled().summary()
    assert summary["mean"].between(1e-4, 0.01).all()
    assert summary["sd"].argmax() == 3


def test_the_unit_of_exposure_does_not_matter():
    scaled = rates(sizes=SIZES * 1e-9).pooled().summary() * 1e-9
    np.testing.assert_allclose(scaled, rates().pooled().summary(), rtol=1e-3)


def test_a_pooled_model_is_an_ordinary_one_with_groups(tmp_path):
    model = shares()
    prior, pooled = model.pooled_prior(), model.pooled()
    assert model[0].conjugate.alpha.tolist() == [1, 13]
    assert pooled.pooled_prior().args == prior.args
    pooled.save(tmp_path / "pooled.npz")
    later = priorly.load(tmp_path / "pooled.npz").update_posterior(1, groups="new")
    np.testing.assert_allclose(later["new"].conjugate.alpha, np.add(prior.args, [1, 0]))


def test_labels_and_tallies_pool_alike():
    cells = np.repeat(np.arange(TALLIES.size), TALLIES.ravel())
    model = bayes.categorical().update_posterior(cells % 3, groups=cells // 3)
    np.testing.assert_allclose(model.pooled().summary(), tallies().pooled().summary())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: bayes.poisson().update_posterior([1, 2]), "needs groups"),
        (lambda: bayes.poisson().update_posterior([1, 2], groups="a"), "two or more groups"),
        (lambda: bayes.exponential().update_posterior([1, 2], groups=[1, 2]), "with_prior"),
    ],
)
def test_what_cannot_be_pooled_says_why(model, message):
    for call in (model().pooled, model().hierarchical):
        with pytest.raises(ValueError, match=message):
            call()


def assert_agrees_with_quadrature(model, exact):
    full = model.hierarchical(random_seed=1, progressbar=False)
    assert ((full.table["full_mean"] - exact["mean"]).abs() < 0.05 * exact["sd"]).all()
    np.testing.assert_allclose(full.table["full_sd"], exact["sd"], rtol=0.04)
    summary = full.summary(model.belief.axes.dims)
    np.testing.assert_allclose(exact["cdf"](summary["eti89_ub"].to_numpy()), 0.945, atol=0.016)
    draws = full.to_arviz()["posterior"]
    for found, name in [
        (draws["population_mean"], "population_mean"),
        (draws["log_strength"], "log_strength"),
    ]:
        assert abs(found.mean() - exact[name]) < 0.1 * found.std()
    pooled = model.pooled().summary()
    np.testing.assert_allclose(full.table["sd_ratio"], pooled["sd"] / exact["sd"], rtol=0.04)
    shifts = (pooled["mean"] - exact["mean"]) / exact["sd"]
    np.testing.assert_allclose(full.table["shift"], shifts, atol=0.05)
    return full


@pytest.mark.parametrize(
    ("make", "integrate"), [(shares, quadrature.of_shares), (rates, quadrature.of_rates)]
)
@pytest.mark.parametrize(
    ("counts", "sizes"),
    [(COUNTS, SIZES), (np.full(5, 20), np.full(5, 100))],
    ids=["apart", "alike"],
)
def test_the_full_model_agrees_with_quadrature(make, integrate, counts, sizes):
    assert_agrees_with_quadrature(make(counts, sizes), integrate(counts, sizes))


@pytest.mark.parametrize("make", [shares, rates])
def test_the_full_model_of_billions_is_that_of_thousands(make):
    large, small = (
        make(np.full(10, n / 5), np.full(10, n)).hierarchical(random_seed=1, progressbar=False)
        for n in (3e9, 3e3)
    )
    np.testing.assert_allclose(1000 * large.table["full_sd"], small.table["full_sd"], rtol=0.05)


def test_heart_transplants():
    table = shared_csv("heart_transplants.csv")
    counts, sizes = table["deaths"].to_numpy(), table["exposure"].to_numpy()
    full = assert_agrees_with_quadrature(rates(counts, sizes), quadrature.of_rates(counts, sizes))
    assert full.table["shift"].abs().max() < 0.2
    assert full.table["sd_ratio"].between(0.85, 1.1).all()


def test_the_report_shows_pickles_and_plots():
    model = bayes.poisson().update_posterior([3, 9, 4], groups=["<b>$x^$", "b", "c"])
    full = pickle.loads(pickle.dumps(model.hierarchical(50, 2, random_seed=1, progressbar=False)))
    assert full.to_arviz()["posterior"]["rate"].shape == (2, 50, 3)
    assert "In 3 groups" in repr(full)
    assert "<b>" not in full._repr_html_()
    ax = full.plot()
    ax.figure.canvas.draw()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), full.summary("rate")["mean"])
    np.testing.assert_allclose(ax.lines[1].get_ydata(), full.table["pooled_mean"])


@pytest.mark.parametrize("make", [shares, rates, tallies])
@pytest.mark.parametrize("weight", [1, 0.37])
def test_the_pymc_model_is_the_population_times_each_groups_posterior(make, weight):
    import pymc as pm
    import pytensor

    from priorly.mcmc.population_models import full_model

    belief, rng = make().belief, np.random.default_rng(0)
    population, (name,) = population_of(belief), belief.axes.dims
    population = type(population)(weight * population.counts, weight * population.sizes)
    model = full_model(population, name, belief.axes)
    model = pm.model.transform.conditioning.remove_value_transforms(model)
    logp = pytensor.function(model.value_vars, model.logp(), mode=pytensor.Mode("py", None))
    gaps = []
    for point in population.mode + rng.normal(0, 0.3, (3, len(population.mode))):
        mean, strength = population.mean_at(point[:-1]), np.exp(point[-1])
        alpha, totals = strength * mean + population.counts, strength + population.sizes[:, None]
        values = population.draw(alpha, totals, rng)
        if make is rates:
            given = stats.gamma.logpdf(values, alpha, scale=1 / totals).sum()
        else:
            given = sum(map(stats.dirichlet.logpdf, values, alpha, strict=True))
        share = strength / (strength + population.typical_size)
        slopes = np.log([share, 1 - share, *mean]).sum()
        shown = slice(None) if make is tallies else 0
        at = {"shrinkage": share, "population_mean": mean[shown], name: values[:, shown]}
        gaps.append(logp(**at) + slopes - given - population.log_density(point)[0])
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-6)
