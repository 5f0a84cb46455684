"""The G-Wishart, against published values, the published algorithm and its own identities."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytensor
import pytensor.tensor as pt
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import priorly
from priorly import alerts, anomaly, bayes, diagnostics, priors
from priorly.bayes import GWishart
from priorly.distributions import graph_parts
from priorly.symbolic import as_tensors
from priorly.symbolic.g_wishart import OnGraph
from tests.benchmarks.graphs import atay_kayis_massam, cycle, lattice
from tests.cases import assert_same_posterior
from tests.pymc_points import joint_logp, single_draws

CYCLE, PATH = cycle(4), cycle(4)[:3]
NAMED = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
# Two cycles that share an edge, a leaf, and a column on its own.
JOINED = [*cycle(4), (0, 4), (4, 5), (5, 1), (5, 6)]
TRUTH = np.eye(4) + 0.4 * GWishart(CYCLE).graph
ROWS = np.random.default_rng(0).multivariate_normal(np.zeros(4), np.linalg.inv(TRUTH), 300)
FRAME = pd.DataFrame(ROWS, columns=list("abcd"))
ZERO = stats.norm(np.zeros(4))


def fit(graph, rows=ROWS, kernel=None, **options):
    return bayes.gaussian(kernel, GWishart(graph, **options)).update_posterior(rows)


def some_scale(width, shared=0.3):
    rows = np.random.default_rng(width).normal(size=(3 * width, width + 1))
    return np.cov((rows[:, 1:] + shared * rows[:, :1]).T)


def test_published_normalizers():
    path, ring = GWishart(PATH), GWishart(CYCLE)
    assert path.log_normalizer == pytest.approx(7.8346372162, abs=1e-9)
    assert (path.log_normalizer_error, path.is_decomposable, ring.is_decomposable) == (0, 1, 0)
    assert 0 < ring.log_normalizer_error < 0.002
    assert ring.log_normalizer == pytest.approx(9.2610507705, abs=3 * ring.log_normalizer_error)
    # Roverato's conjecture gives 0.25.
    assert np.exp(path.log_normalizer - ring.log_normalizer) == pytest.approx(0.240169, abs=0.001)


def test_a_complete_graph_is_a_wishart():
    scale = some_scale(4)
    wishart = stats.wishart(3.5 + 3, np.linalg.inv(scale))
    ours = fit(np.ones((4, 4)), ROWS[:9], ZERO, delta=3.5, scale=scale)
    theirs = bayes.gaussian(ZERO, wishart).update_posterior(ROWS[:9])
    assert ours.log_evidence == pytest.approx(theirs.log_evidence)
    assert ours.conjugate.logpdf(TRUTH) == pytest.approx(theirs.conjugate.logpdf(TRUTH))
    assert_same_posterior(ours, theirs)


def test_normalizer_and_draws_match_the_published_algorithm():
    law = GWishart(JOINED, 4.5, some_scale(8))
    value, error, factors, log_weights = atay_kayis_massam(law, 100_000)
    error = np.hypot(error, law.log_normalizer_error)
    assert law.log_normalizer == pytest.approx(value, abs=4 * error)
    kept = factors[np.random.default_rng(1).exponential(size=len(factors)) > -log_weights]
    ours, theirs = law.rvs(4000, 1), kept.mT @ kept
    for i, j in np.argwhere(np.triu(law.graph | np.eye(8, dtype=bool))):
        assert stats.ks_2samp(ours[:, i, j], theirs[:, i, j]).pvalue > 1e-3


def test_the_error_of_a_concentrated_normalizer_is_honest():
    """Each order of the columns eliminates them differently, and has its own seed."""
    graph, scale = GWishart(lattice(3)).graph, 1e6 * some_scale(9, shared=3)
    orders = [np.ix_(*[np.random.default_rng(i).permutation(9)] * 2) for i in range(12)]
    laws = [GWishart(graph[order], 1e6, scale[order]) for order in orders]
    values, errors = np.array([(law.log_normalizer, law.log_normalizer_error) for law in laws]).T
    assert errors.max() < 0.01
    assert 0.4 < np.std((values - values.mean()) / errors, ddof=1) < 1.8


@pytest.mark.parametrize(
    ("edges", "delta", "shared"),
    [(CYCLE, 3, 0), (PATH, 0.7, 1), (JOINED, 3, 1), (cycle(30), 1e9, 3), (lattice(5), 1e5, 30)],
)
def test_the_trace_is_chi_squared(edges, delta, shared):
    width = np.max(edges) + 1
    law = GWishart(edges, delta, delta * some_scale(width, shared))
    draws = law.rvs(20_000 if width < 5 else 1500, 1)
    traces, exact = (draws * law.scale).sum(axis=(1, 2)), stats.chi2(width * delta + 2 * len(edges))
    assert stats.kstest(traces, exact.cdf).pvalue > 1e-3
    assert traces.var() == pytest.approx(exact.var(), rel=7 / np.sqrt(len(draws)))
    assert_array_equal((draws != 0).any(axis=0), law.graph | np.eye(width, dtype=bool))


def test_the_trace_exposes_the_published_direct_sampler():
    def traces(edges):
        covariances = stats.invwishart(6, np.eye(4)).rvs(20_000, 2)
        for column, near in list(enumerate(GWishart(edges).graph)) * 12:
            own = covariances[:, near]
            fitted = (own.mT @ np.linalg.solve(own[..., near], own[..., [column]]))[..., 0]
            fitted[:, column] = covariances[:, column, column]
            covariances[:, column] = covariances[..., column] = fitted
        return np.linalg.trace(np.linalg.inv(covariances))

    on_path = traces(PATH)
    assert on_path.mean() == pytest.approx(18, abs=0.15)
    assert stats.kstest(on_path, stats.chi2(18).cdf).pvalue < 1e-6
    assert traces(CYCLE).var() == pytest.approx(46.9, abs=1.6)


def test_a_cycle_through_two_copies_of_a_column_has_evidence():
    rows = 1e3 * ROWS[:, [0, 1, 2, 0]]
    one, turned = fit(CYCLE, rows), fit(CYCLE, np.roll(rows, 1, axis=1))
    assert max(one.log_evidence_error, turned.log_evidence_error) < 0.01
    assert one.log_evidence == pytest.approx(turned.log_evidence, abs=0.03)


def test_gibbs_draws_match_rejection(monkeypatch):
    law = GWishart(JOINED, 3, some_scale(7, shared=1))
    exact = law.rvs(3000, 1)
    monkeypatch.setattr(graph_parts, "_LEAST_ACCEPTED", 2)
    chained = law.rvs(3000, 1)
    assert not np.array_equal(exact, chained)
    for change in (np.asarray, np.linalg.inv):
        tests = stats.ks_2samp(change(exact), change(chained), method="asymp")
        assert tests.pvalue.min() > 2e-4


def test_decomposable_graphs_are_all_recognised():
    pairs = list(itertools.combinations(range(5), 2))
    chosen = itertools.product([False, True], repeat=10)
    graphs = (GWishart(itertools.compress(pairs, on), scale=np.ones(5)) for on in chosen)
    assert sum(law.is_decomposable for law in graphs) == 822  # OEIS A058862


def test_pymc_has_the_density_and_the_jacobian_on_a_cycle():
    model = fit(cycle(5), np.random.default_rng(2).normal(size=(8, 5)))
    draws = single_draws(model)
    posterior = [model.conjugate.logpdf(draw["precision"], draw["mean"]) for draw in draws]
    assert_allclose(joint_logp(model.to_pymc(), draws) - posterior, model.log_evidence)

    family, free = model.belief.posterior, pt.vector(shape=(10,))
    transform = OnGraph(as_tensors(family.constants(family)))
    precision = transform.backward(free)
    outputs = [precision, transform.forward(precision), transform.log_jac_det(free)]
    evaluate = pytensor.function([free], outputs, mode="FAST_COMPILE")
    point, entries = np.random.default_rng(3).normal(size=10), np.triu(family.graph.is_free)
    matrix, back, log_slope = evaluate(point)
    slopes = [(evaluate(point + step)[0] - matrix)[entries] / 1e-7 for step in 1e-7 * np.eye(10)]
    assert_allclose(back, point)
    assert log_slope == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-4)


def test_predictive_and_loo_on_a_cycle_are_ratios_of_evidences():
    whole, rest = fit(CYCLE, ROWS[:30], scale=1), fit(CYCLE, ROWS[1:30], scale=1)
    ratio = pytest.approx(whole.log_evidence - rest.log_evidence, abs=0.04)
    assert rest.predictive.logpdf(ROWS[0]) == ratio
    assert diagnostics.loo(whole).pointwise[0] == ratio
    new, (low, high) = rest.predictive.rvs(5000, 1), rest.predictive.interval(0.9)
    assert_allclose(((low < new) & (new < high)).mean(axis=0), 0.9, atol=0.015)


def test_evidence_finds_the_true_graph_and_carries_its_error():
    true = fit(NAMED, FRAME + 170)
    graphs = {"path": NAMED[:3], "none": [], "all": np.ones((4, 4))}
    others = {name: true.with_prior(GWishart(graph)) for name, graph in graphs.items()}
    table = diagnostics.compare({"cycle": true} | others)
    assert table["log_evidence"].idxmax() == "cycle"
    factor = diagnostics.bayes_factor(true, others["path"])
    assert factor.log > 10
    errors = GWishart(CYCLE).log_normalizer_error, true.conjugate.log_normalizer_error
    assert factor.log_error == true.log_evidence_error == pytest.approx(np.hypot(*errors))


def test_groups_share_the_error_of_the_prior():
    model = bayes.gaussian(ZERO, GWishart(CYCLE)).update_posterior(ROWS, groups=np.arange(300) % 20)
    assert model.log_evidence_error > 20 * GWishart(CYCLE).log_normalizer_error


def test_a_flat_mean_is_the_limit_of_vague_ones_and_compares_only_with_its_like():
    flat, vague = fit(PATH, scale=1), fit(PATH, scale=1, mean=0, beta=1e-9)
    # A vague normal adds one to delta, through its factor |K|^½.
    assert_same_posterior(fit(PATH, delta=4, scale=1), vague, 1e-6)
    later = fit(PATH, ROWS[:1], scale=1)
    assert later.log_evidence == pytest.approx(0, abs=1e-12)
    assert later.conjugate.delta == 3
    with pytest.raises(ValueError, match="a has an improper prior"):
        diagnostics.bayes_factor(flat, vague)
    assert np.isnan(diagnostics.compare({0: flat, 1: vague}).loc[0, "log_evidence"])


def test_shifts_and_units_change_nothing():
    units, plain = np.array([1e-6, 1, 1e6, 1]), fit(CYCLE, scale=1)
    moved = fit(CYCLE, ROWS * units + [0, 1e9, 0, 0], scale=units**2)
    assert moved.log_evidence == pytest.approx(plain.log_evidence, abs=1e-4)
    found = moved.summary("precision").mul(np.outer(units, units).ravel(), axis=0)
    assert_allclose(found, plain.summary("precision"), atol=1e-6)


def test_zeros_are_exact_and_a_decomposable_mean_is_in_closed_form():
    model = fit([("a", "b"), ("b", "c")], FRAME, ZERO, scale=1)
    table, scale = model.summary("precision"), np.eye(4) + ROWS.T @ ROWS
    assert not table.loc[["precision[a, c]", "precision[d, b]"]].to_numpy().any()
    wanted = np.zeros((4, 4))
    for sign, clique in [(1, [0, 1]), (1, [1, 2]), (1, [3]), (-1, [1])]:
        cells = np.ix_(clique, clique)
        wanted[cells] += sign * (302 + len(clique)) * np.linalg.inv(scale[cells])
    assert_allclose(table["mean"], wanted.ravel())


MATRIX = pd.DataFrame(GWishart(PATH).graph, list("abcd"), list("abcd"))
SPELLINGS = {
    "names": NAMED[2::-1],
    "matrix": MATRIX.to_numpy() + np.eye(4),
    "lists": MATRIX.to_numpy(int).tolist(),
    "sparse": sparse.csr_array(MATRIX.to_numpy()),
    "shuffled frame": MATRIX.loc[list("cadb"), list("bdac")],
    "polars": pl.from_pandas(MATRIX),
    "table of edges": pd.DataFrame(NAMED[:3], columns=["from", "to"]),
}


@pytest.mark.parametrize("graph", SPELLINGS.values(), ids=list(SPELLINGS))
def test_every_spelling_of_a_graph_is_the_same_model(graph, tmp_path):
    bayes.gaussian(ZERO, GWishart(graph)).save(path := tmp_path / "model.npz")
    priorly.load(path).update_posterior(FRAME[:9]).save(path)
    model = priorly.load(path).update_posterior(FRAME[9:][list("dcba")])
    assert model.conjugate.columns == tuple("abcd")
    assert model.log_evidence == pytest.approx(fit(PATH, kernel=ZERO).log_evidence)


@pytest.mark.parametrize("graph", [MATRIX, NAMED[:3]], ids=["frame", "edges"])
def test_a_labelled_scale_and_mean_are_matched_by_name(graph):
    scale, mean = FRAME.cov(), pd.Series([1.0, 2, 3, 4], list("abcd"))
    wanted = fit(PATH, scale=scale.to_numpy(), mean=mean.to_numpy(), beta=0.1)
    given = {"scale": scale.loc[list("dbca"), list("cabd")], "mean": mean[list("bcda")]}
    found = fit(graph, FRAME[list("badc")], beta=0.1, **given)
    assert found.log_evidence == pytest.approx(wanted.log_evidence)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GWishart(np.tri(3)), "links 1 to 0 but not back"),
        (lambda: GWishart(np.full((3, 3), 0.5)), r"has 0.5 at \(0, 1\)"),
        (lambda: GWishart(np.full((3, 3), np.nan)), "has nan at"),
        (lambda: GWishart(np.ones((3, 4))), "square matrix"),
        (lambda: GWishart("ab"), "square matrix"),
        (lambda: GWishart([(2, 2)]), "to itself"),
        (lambda: GWishart([(0, -1)]), "count from 0"),
        (lambda: GWishart([(0, 10**9)]), "past the limit"),
        (lambda: GWishart(PATH, 0), "delta must be above 0"),
        (lambda: GWishart(PATH, 3, -1), "positive definite"),
        (lambda: GWishart(PATH, 3, np.eye(3)), "4 vertices, but there are 3"),
        (lambda: GWishart(NAMED, 3, np.eye(4)), "Pass columns="),
        (lambda: GWishart(PATH, mean=0), "Pass both"),
        (lambda: fit(NAMED), "data that have the names"),
        (lambda: fit([("a", "z")], FRAME), "graph names 'z'"),
        (lambda: fit(cycle(5)), "5 vertices, but there are 4"),
        (lambda: fit([], ROWS[:, 0]), "two or more columns"),
        (lambda: fit(MATRIX, FRAME[list("badc")], stats.norm(np.arange(4))), "different orders"),
        (lambda: bayes.gaussian(ZERO, {"precision": GWishart(PATH)}), "part of a dict"),
        (lambda: bayes.gaussian(ZERO, priors.robustify(GWishart(PATH))), "cannot be mixed"),
        (lambda: priors.effective_sample_size(fit(PATH)), "about delta rows"),
        (lambda: anomaly.ChangePoint(ROWS, bayes.gaussian(ZERO, GWishart(PATH))), "no closed form"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_stated_scale_warns_of_data_in_small_units():
    with pytest.warns(alerts.PriorConflictWarning, match="the data's sd"):
        fit(CYCLE, ROWS / 1e4, scale=1)


def test_a_detector_on_a_cycle_holds_its_rate():
    detector = anomaly.Predictive(fit(CYCLE), calibration="model", random_seed=1)
    new = np.random.default_rng(5).multivariate_normal(np.zeros(4), np.linalg.inv(TRUTH), 3000)
    assert detector.predict(new).mean() == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize(
    ("index", "words"), [(("a", "c"), "fixed at 0"), (("a", "b"), "depends on the graph")]
)
def test_a_plot_says_what_the_graph_leaves_out(index, words):
    ax = fit(NAMED, FRAME).plot(name="precision", index=index, ax=Figure().subplots())
    texts = ax.figure.findobj(lambda artist: hasattr(artist, "get_text"))
    assert words in " ".join(" ".join(text.get_text() for text in texts).split())


def test_names_that_could_be_misread_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=[2, 0, 1])
    with pytest.raises(ValueError, match="could be positions"):
        bayes.gaussian(prior=bayes.GWishart([(0, 1), (1, 2)])).update_posterior(table)


def test_kernel_with_labels_is_aligned_with_graph_and_data():
    means = FRAME.mean() + np.arange(4)
    expected = fit(PATH[:2], ROWS, stats.norm(means.to_numpy()))
    actual = fit(NAMED[:2], FRAME, stats.norm(means[list("cadb")]))
    assert actual.log_evidence == pytest.approx(expected.log_evidence)
