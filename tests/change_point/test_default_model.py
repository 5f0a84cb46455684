"""With no model given."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats

from priorly import anomaly, datasets
from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.line_fits import fits
from priorly.anomaly.change_point.lines import LineSegments
from priorly.anomaly.change_point.scale import Scale
from priorly.anomaly.change_point.stretches import Stretch
from tests.benchmarks.change_points import marked_scores
from tests.change_point.series import CHANGING, QUIET, autoregressive, changing, f1


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def points(data):
    return anomaly.ChangePoint(data).change_points.tolist()


def step(rng, n=200, size=6):
    return rng.normal(size=n) + size * (np.arange(n) >= n // 2)


def test_merged_stretches_are_those_of_their_rows(rng):
    values = rng.normal(size=(13, 2)).cumsum(axis=0)
    table = tables.flattened(tables.of_all_stretches(Stretch.of_each(values, values**2), 13))
    for found, first, length in zip(table, *tables.stretches(13), strict=True):
        direct = Stretch.of(own := values[first : first + length], own**2)
        np.testing.assert_allclose(found, np.hstack(list(vars(direct).values())), atol=1e-10)


def test_evidence_is_that_of_dense_multivariate_t_laws(rng):
    n, spread = 30, 7.0
    values = autoregressive(rng, n, 0.7) + 0.05 * np.arange(n)
    stretch, expected = Stretch.of(values[:, None], np.ones((n, 1))), []
    design = np.vander(np.arange(n) - (n - 1) / 2, 3, increasing=True)
    for position, fit in enumerate(fits(stretch)):
        width, rho = position // 2 + 1, np.ravel(fit.correlation)[0]
        x, noise = design[:, :width], linalg.toeplitz(rho ** np.arange(n)) / (1 - rho**2)
        weighted = np.linalg.solve(noise, x).T
        coefficients = np.linalg.solve(weighted @ x, weighted @ values)
        found = np.hstack([fit.level, fit.slope, fit.curvature])[:width]
        np.testing.assert_allclose(found, coefficients)
        # The priors are on terms that do not overlap under this noise.
        root = np.linalg.cholesky(weighted @ x)
        terms = x @ np.linalg.inv(root / np.diag(root)).T
        # A flat prior at the height of a normal one is that normal, centred on the estimate.
        shape = noise + terms * (spread / np.array([1, n, n**2 / 2])[:width]) ** 2 @ terms.T
        law = stats.multivariate_t(x @ coefficients, shape, df=2)
        expected.append(law.logpdf(values) - position % 2 * np.log1p(n * np.pi / 8) / 2)
    np.testing.assert_allclose(fit.sag, root[2, 0] / root[0, 0])
    assert 0.1 < rho < 0.9
    model = LineSegments(known_scale=Scale(*np.array([[0], [1], [spread], [0]])))
    mixed = special.logsumexp(expected, b=np.repeat([0.495, 0.495, 0.01], 2) / 2)
    assert model.log_evidence(stretch) == pytest.approx(mixed)


@pytest.mark.parametrize("kind", CHANGING)
def test_finds_each_kind_of_change(kind, rng):
    scores = [f1(points(x), [marks]) for x, marks in (changing(kind, rng) for _ in range(8))]
    assert np.mean(scores) > (0.65 if kind in ("level, 1.5 sd", "slope") else 0.8)


@pytest.mark.parametrize(
    "kind",
    [
        "white",
        "Student t, 3 df",
        "2% outliers",
        "AR(1), 0.9",
        "random walk",
        "trend",
        "parabola",
        "70% zeros",
        "readings held",
    ],
)
def test_quiet_series_stay_whole(kind, rng):
    assert sum(bool(points(QUIET[kind](rng, 300))) for _ in range(10)) <= 2


def test_skewed_noise_has_few_false_changes(rng):
    assert np.mean([len(points(rng.lognormal(size=300))) for _ in range(20)]) < 0.7


def test_beats_the_published_figures_on_marked_series():
    assert np.mean(list(marked_scores(points).values())) > 0.70


def test_the_nile_drops_in_1899():
    summary = anomaly.ChangePoint(datasets.nile().set_index("year")).summary()
    assert summary["first"].tolist() == [1871, 1899]
    np.testing.assert_allclose(summary["level"], [1098, 850], atol=5)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (-1e6, 0), (1, 1e9), (1e-120, 0)])
def test_units_and_origin_do_not_matter(unit, origin, rng):
    values = step(rng, size=1.5)
    plain, moved = anomaly.ChangePoint(values), anomaly.ChangePoint(values * unit + origin)
    np.testing.assert_allclose(moved.change_probability, plain.change_probability, atol=1e-6)


@pytest.mark.parametrize("rows", [[0], [40], [40, 41], [199]])
@pytest.mark.parametrize("size", [12, 1e130])
def test_stray_values_are_no_change(rows, size, rng):
    values = step(rng)
    values[rows] += size
    assert points(values) == [100]


def test_a_huge_change_does_not_hide_a_small_one(rng):
    assert points(rng.normal(size=300) + np.repeat([0, 5, 1e5], 100)) == [100, 200]


@pytest.mark.parametrize("growth", [1e3, 1e8])
def test_noise_that_grows_past_the_first_scale_is_one_change(growth, rng):
    found = points(rng.normal(size=1000) * np.repeat([1, growth], [700, 300]))
    np.testing.assert_allclose(found, [700], atol=2)


@pytest.mark.parametrize("loud_row_count", [100, 300, 600])
@pytest.mark.parametrize("noise_ratio", [1e-1, 1e-3, 1e-4])
def test_detects_shift_after_noise_falls(noise_ratio, loud_row_count, rng):
    values = np.append(rng.normal(size=loud_row_count), noise_ratio * step(rng, size=10))
    np.testing.assert_allclose(points(values), loud_row_count + np.array([0, 100]), atol=2)


@pytest.mark.parametrize("fill_value", [-999, 2**31 - 1, 9.97e36])
def test_fill_values_hide_no_change(fill_value, rng):
    values = rng.normal(size=300) + np.repeat([0, 3, 0], 100)
    values[40:50] = fill_value
    np.testing.assert_allclose(points(values), [40, 50, 100, 200], atol=2)


def test_fill_value_in_most_rows_hides_no_change(rng):
    summary = anomaly.ChangePoint(np.append(np.full(320, 9.97e36), step(rng))).summary()
    assert summary["start"].tolist() == [0, 320, 420]
    np.testing.assert_allclose(summary["level"][1:], [0, 6], atol=0.3)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.3] * 100 + [0.1 + 0.2] * 100, []),
        ([0.3] * 600 + [0.1 + 0.2] * 100, []),
        ([0.3] * 100 + [0.1 + 0.2] * 100 + [1.0] * 100, [200]),
        (np.repeat([np.float32(0.3), np.nextafter(np.float32(0.3), np.float32(1))], 100), []),
        ([10**7] * 100 + [10**7 + 1] * 100, [100]),
        (np.diff(np.arange(300) * 0.1), []),
    ],
)
def test_floating_point_error_is_no_change(values, expected):
    assert points(values) == expected


def test_a_steep_trend_far_past_the_first_rows_is_one_segment(rng):
    summary = anomaly.ChangePoint(1e4 * np.arange(5000) + rng.normal(size=5000)).summary()
    assert summary["slope"].tolist() == [pytest.approx(1e4, abs=1e-4)]
    assert summary["sd"][0] == pytest.approx(1, abs=0.1)


def test_a_change_in_one_of_several_columns(rng):
    frame = pd.DataFrame({"a": 1e6 * rng.normal(size=200), "b": 1e-6 * step(rng), "c": 7.0})
    summary = anomaly.ChangePoint(frame[:150]).update(frame[150:][["c", "b", "a"]]).summary()
    assert summary["start"].tolist() == [0, 100]
    np.testing.assert_allclose(summary["level[b]"], [0, 6e-6], atol=3e-7)
    assert summary["level[c]"].tolist() == [7, 7]


@pytest.mark.parametrize("values", [[3.0], [1, 2], [1, 5, 2], [0] * 700, np.arange(90) / 10])
def test_tiny_and_featureless_series_have_no_change(values):
    detector = anomaly.ChangePoint(values)
    assert not len(detector.change_points)
    assert detector.change_probability.sum() < 0.2
    assert np.isfinite(detector.summary().to_numpy()).all()


def test_constant_stretches(rng):
    assert points([2] * 30 + [5] * 30 + [2] * 30) == [30, 60]
    assert points([0] * 10 + [1] * 10) == [10]
    assert points(np.append(np.zeros(300), 10 + step(rng))) == [300, 400]
    stuck = rng.normal(size=300)
    stuck[100:200] = 0.3
    np.testing.assert_allclose(points(stuck), [100, 200], atol=2)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_column_that_wakes_after_the_scale_is_set(unit, rng):
    found = points(np.concatenate([np.zeros(700), unit * (10 + step(rng, 400))]))
    np.testing.assert_allclose(found, [700, 900], atol=1)
