import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from priorly import datasets
from priorly.anomaly import Hotelling
from priorly.anomaly.hotelling.clusters import _log_beta_bound, separate_cluster
from priorly.anomaly.hotelling.phase_one import review
from priorly.anomaly.hotelling.robust import mcd_cutoff, mcd_distances
from tests.benchmarks.phase_one import false_alarm_rate, flags, planted_rates, whiten
from tests.shared_data import shared_csv, shared_path


def test_only_the_ninth_boiler_row_is_over_the_classical_limit():
    scores, limit = review(whiten(shared_csv("boiler.csv").to_numpy(float)), 0.001, False)
    assert limit == pytest.approx(17.41705, abs=1e-5)
    assert scores[scores > limit] == pytest.approx([17.575], abs=1e-3)
    assert scores.argmax() == 8


@pytest.mark.parametrize("shape", [(5, 3), (25, 8)])
def test_the_classical_limit_flags_alpha_of_clean_rows(shape, rng):
    assert false_alarm_rate(shape, 0.2, 3000, rng, is_robust=False) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("shape", [(25, 8), (50, 5), (100, 1), (500, 20)])
def test_the_robust_limit_flags_about_alpha_of_clean_rows(shape, rng):
    assert 0.038 < false_alarm_rate(shape, 0.05, 3000, rng) < 0.07


def test_a_small_alpha_holds_in_a_short_table(rng):
    assert false_alarm_rate((25, 8), 0.001, 6000, rng) < 0.003


def test_the_cutoff_follows_the_search(rng):
    distances = np.array([mcd_distances(table) for table in rng.normal(size=(150, 40, 4))])
    assert 0.015 < np.mean(distances > mcd_cutoff(40, 4, 0.025)) < 0.05


def test_a_long_table_gives_the_true_distances(rng):
    rows = rng.normal(size=(20_000, 3))
    rows[:2000] += 100 * stats.uniform_direction(3).rvs(2000, rng)
    scores, limit = review(whiten(rows), 0.01, True)
    assert np.median(scores / np.square(rows).sum(axis=1)) == pytest.approx(1, abs=0.03)
    assert limit == pytest.approx(stats.chi2(3).isf(0.01), rel=0.01)


def test_stackloss_outliers_mask_one_another_only_in_the_classical_review():
    rows = datasets.stackloss().to_numpy(float)
    assert not flags(rows, 0.025, is_robust=False)[:4].any()
    assert_array_equal(np.flatnonzero(flags(rows, 0.025)) + 1, [1, 2, 3, 4, 21])


@pytest.mark.parametrize("shape", [(50, 5), (100, 2), (500, 20)])
@pytest.mark.parametrize("cluster", [(0.2, 10, 1), (0.3, 15, 1), (0.2, 10, 0.1), (0.3, 0, 30)])
def test_many_outliers_cannot_mask_themselves(shape, cluster, rng):
    found, false_alarms = planted_rates(shape, cluster, 4, rng)
    assert found > 0.95
    assert false_alarms < 0.05


@pytest.mark.parametrize(("shape", "share"), [((25, 8), 0.3), ((1000, 50), 0.25)])
def test_a_cluster_is_found_with_few_rows_to_a_column(shape, share, rng):
    assert planted_rates(shape, (share, 30, 1), 4, rng)[0] == 1


@pytest.mark.parametrize("size", [1e6, 1e10])
@pytest.mark.parametrize("columns", [slice(1), slice(None)])
def test_enormous_outliers_do_not_hide_a_modest_one(size, columns, rng):
    rows = rng.normal(size=(60, 4))
    rows[:3, columns] *= size
    rows[3, 0] = 12
    scores, limit = review(whiten(rows), 0.001, True)
    assert_array_equal(np.flatnonzero(scores > limit), [0, 1, 2, 3])
    assert 70 < scores[3] < 300 < size < scores[:3].min() < np.inf


def test_scores_ignore_the_order_of_rows_and_the_choice_of_axes(rng):
    rows = rng.standard_t(2, size=(40, 6))
    order, mixing = rng.permutation(40), rng.normal(size=(6, 6))
    scores, limit = review(whiten(rows), 0.01, True)
    moved_scores, moved_limit = review(whiten(rows[order] @ mixing), 0.01, True)
    assert_allclose(moved_scores, scores[order], rtol=1e-8)
    assert moved_limit == limit


def test_rows_on_a_hyperplane_are_named_as_the_cause(rng):
    binary = rng.normal(size=(100, 3))
    binary[:, 0] = np.arange(100) < 20
    with pytest.raises(ValueError, match=r"one hyperplane.*robust=False"):
        flags(binary, 0.01)


def test_a_repeated_row_does_not_make_outliers_of_the_majority(rng):
    rows = rng.normal(size=(200, 5))
    rows[:50] = 0
    with pytest.raises(ValueError, match="50 of the 200 rows are copies"):
        flags(rows, 0.01)
    rows[:80] = 1e-9 * rng.normal(size=(80, 5))
    with pytest.raises(ValueError, match=r"no single bulk.*repeated row"):
        flags(rows, 0.01)


def test_a_balanced_binary_column_is_not_a_cluster_of_outliers(rng):
    rows = rng.normal(size=(200, 3))
    rows[:, 0] = np.arange(200) % 2
    assert flags(rows, 0.01).sum() < 6


@pytest.mark.parametrize(("width", "fewest"), [(1, 6), (8, 20)])
def test_the_fewest_rows_work_and_fewer_are_refused(width, fewest, rng):
    rows = rng.normal(size=(fewest, width))
    rows[:2] += 1e6
    assert flags(rows, 0.01)[:2].all()
    with pytest.raises(ValueError, match=f"at least {fewest} rows, but there are {fewest - 1}"):
        flags(rows[1:], 0.01)


def test_gaussian_tables_hold_no_separate_cluster(rng):
    assert not any(len(separate_cluster(whiten(t), 8)) for t in rng.normal(size=(200, 25, 8)))


@pytest.mark.parametrize(("a", "b"), [(2, 0.5), (8, 4), (240, 10)])
def test_the_beta_bound_is_above_the_tail_and_close_to_it(a, b):
    tails = np.array([1e-3, 1e-8, 1e-20])
    excess = _log_beta_bound(a, b, stats.beta(a, b).ppf(tails)) - np.log(tails)
    assert ((excess > -1e-9) & (excess < 0.1)).all()


@pytest.mark.parametrize("sd", [2, 1, 0.5])
@pytest.mark.parametrize("column_count", [1, 3])
def test_rounded_readings_are_not_copies(sd, column_count, rng):
    rows = np.vstack([rng.normal(20, sd, (100, column_count)).round(), np.full(column_count, 60)])
    review = Hotelling(rows, 0.001).phase_one(robust=True)
    assert review["outlier"][100]
    assert review["outlier"][:100].sum() <= stats.binom.isf(0.01, 100, 0.001)


def test_equal_rows_get_equal_scores_in_any_order(rng):
    rows = rng.normal(20, 1, 60).round()
    scores, reversed_scores = (
        Hotelling(ordered).phase_one(robust=True)["score"] for ordered in (rows, rows[::-1])
    )
    assert_allclose(reversed_scores[::-1], scores, atol=1e-9)
    assert scores.round(9).groupby(rows).nunique().max() == 1


@pytest.mark.parametrize("alpha", [0.05, 0.01, 0.001])
def test_warm_up_of_a_pump_is_too_many_rows_to_be_outliers(alpha, rng):
    run = np.load(shared_path("series/pump_fault_free.npz"))
    rows = rng.permutation(np.vstack([run["train"], run["test"]]))[:4000]
    with pytest.raises(ValueError, match="Too many rows differ"):
        Hotelling(rows, alpha).phase_one(robust=True)


def test_heavy_tail_is_not_cut_off(rng):
    with pytest.raises(ValueError, match="Too many rows differ"):
        Hotelling(rng.lognormal(size=(1000, 3)), 0.01).phase_one(robust=True)
