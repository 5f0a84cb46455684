"""The filter against every segmentation of a short series, and against itself unthinned."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import special, stats

from priorly import anomaly, bayes, priors
from priorly.anomaly.change_point import stream
from tests.cases import take
from tests.change_point.families import every_taken_case


def log_length_prior(length, is_last, hazard):
    if hazard is None:
        law = stats.betanbinom(1, 1, 100, loc=1)
        return np.log1p(-law.pmf(np.arange(length)).sum()) if is_last else law.logpmf(length)
    return stats.geom.logsf(length - 1, hazard) if is_last else stats.geom.logpmf(length, hazard)


def enumerated(make, rows, hazard):
    """Every set of change points, and its joint log probability with the rows."""
    n = len(rows["posterior"])

    @cache
    def score(start, stop):
        evidence = make().update_posterior(**take(rows, slice(start, stop))).log_evidence
        return evidence + log_length_prior(stop - start, stop == n, hazard)

    cuts = [cut for size in range(n) for cut in combinations(range(1, n), size)]
    return cuts, np.array([sum(score(*ends) for ends in pairwise([0, *cut, n])) for cut in cuts])


def detect(make, rows, **options):
    per_row = {name: values for name, values in rows.items() if name != "posterior"}
    return anomaly.ChangePoint(rows["posterior"], make(), **per_row, **options)


def assert_exact(make, rows, hazard):
    cuts, scores = enumerated(make, rows, hazard)
    detector, chances, n = detect(make, rows, hazard=hazard), special.softmax(scores), 9
    assert detector.log_evidence == pytest.approx(special.logsumexp(scores), rel=1e-10)
    assert tuple(detector.change_points) == cuts[np.argmax(scores)]
    expected = [chances @ [row in cut for cut in cuts] for row in range(n)]
    np.testing.assert_allclose(detector.change_probability, expected, atol=1e-10)
    for last in 1, 4, n:
        recent = chances @ [bool(cut) and cut[-1] >= n - last for cut in cuts]
        assert detector.recent_change_probability(last) == pytest.approx(recent, abs=1e-10)


@pytest.fixture(params=[4, stream.BLOCK_ROWS], ids=["three blocks", "one block"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_ROWS", request.param)


@pytest.mark.filterwarnings("ignore::priorly.alerts.PriorConflictWarning")
@every_taken_case
def test_every_family_matches_enumeration(case, monkeypatch):
    rows = case.rows(np.random.default_rng(0), 9)
    monkeypatch.setattr(stream, "BLOCK_ROWS", 4)
    assert_exact(case.make, rows, 0.45)


COUNTS = {"posterior": np.array([0, 1, 0, 9, 12, 7, 1, 0, 3])}


def wide_poisson():
    return bayes.poisson(prior=stats.gamma(1, scale=5))


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("hazard", [None, 1e-4, 0.9])
def test_each_prior_of_lengths_matches_enumeration(hazard):
    assert_exact(wide_poisson, COUNTS, hazard)


def test_a_mixture_prior_matches_enumeration():
    prior = priors.mixture([stats.gamma(2, scale=0.5), stats.gamma(9)], [0.5, 0.5])
    assert_exact(lambda: bayes.poisson(prior=prior), COUNTS, 0.2)


@pytest.mark.usefixtures("_blocks")
def test_draws_match_enumeration():
    cuts, scores = enumerated(wide_poisson, COUNTS, 0.3)
    chances, counts = special.softmax(scores), COUNTS["posterior"]
    idata = detect(wide_poisson, COUNTS, hazard=0.3).to_arviz(5000, random_seed=0, by_row=True)
    sizes = np.bincount(idata.posterior["n_changes"].values.ravel(), minlength=9) / 20_000
    np.testing.assert_allclose(sizes, np.bincount(list(map(len, cuts)), chances), atol=0.012)

    def rates(cut):
        parts = np.split(counts, cut)
        return np.concatenate([[(1 + p.sum()) / (0.2 + len(p))] * len(p) for p in parts])

    found = idata.posterior["rate"].mean(("chain", "draw"))
    np.testing.assert_allclose(found, chances @ [rates(cut) for cut in cuts], rtol=0.03)


def test_thinning_stays_close_to_the_exact_filter():
    rng = np.random.default_rng(1)
    counts = rng.poisson(np.repeat([4, 5, 3, 9, 7.5], [300, 250, 150, 30, 270]))
    thinned = anomaly.ChangePoint(counts, wide_poisson())
    exact = anomaly.ChangePoint(counts, wide_poisson(), max_candidates=1000)
    assert len(exact.change_points) >= 3
    np.testing.assert_array_equal(thinned.change_points, exact.change_points)
    assert thinned.log_evidence == pytest.approx(exact.log_evidence, abs=0.3)
    gaps = np.cumsum(thinned.change_probability - exact.change_probability)
    assert 0 < np.abs(gaps).max() < 0.08
    drawn = thinned.to_arviz(random_seed=0, by_row=True).posterior["is_change"]
    np.testing.assert_allclose(drawn.mean(("chain", "draw")), thinned.change_probability, atol=0.03)


def test_a_change_that_takes_thousands_of_rows_to_show_is_found():
    counts = np.random.default_rng(0).poisson(np.repeat([5, 5.3], 5000))
    (change,) = anomaly.ChangePoint(counts, wide_poisson()).change_points
    assert abs(change - 5000) < 400
