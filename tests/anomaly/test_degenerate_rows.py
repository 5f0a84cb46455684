"""Thresholds on rounded, zero-inflated, sorted and duplicated training rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorly import ThresholdError, datasets
from priorly.anomaly import Hotelling, Neighbors, Subspaces, VonMisesFisher
from tests.anomaly.kinds import KINDS, ONE_CLASS, PREDICTIVE, counts, named, single

COLUMN_COUNT = 4
LOCATION = np.array([20.0, 30, 40, 50])
UNLABELED_KINDS = [*ONE_CLASS, PREDICTIVE]


def draw_continuous(row_count, rng):
    return LOCATION + rng.normal(size=(row_count, COLUMN_COUNT))


def draw_rounded(row_count, rng):
    return draw_continuous(row_count, rng).round()


def draw_zero_inflated(row_count, rng):
    """Half of the rows rest at one point, which is not the origin, so that it has a direction."""
    activity = rng.lognormal(0, 0.5, (row_count, COLUMN_COUNT))
    return LOCATION + activity * (rng.random((row_count, 1)) < 0.5)


def keep_order(rows, rng):
    return rows


# The distribution of the rows, and what is then done to the training rows alone.
SCENARIOS = {
    "rounded": (draw_rounded, keep_order),
    "zero-inflated": (draw_zero_inflated, keep_order),
    "sorted": (draw_continuous, lambda rows, rng: rows[np.argsort(rows[:, 1])]),
    "rounded and sorted": (draw_rounded, lambda rows, rng: rows[np.lexsort(rows.T)]),
    "duplicated": (draw_continuous, lambda rows, rng: np.repeat(rows, 3, axis=0)),
    "rounded and resampled": (draw_rounded, lambda rows, rng: rng.choice(rows, 5 * len(rows))),
}


def compute_rate_bound(alpha, row_count, new_row_count, fit_count):
    """Three standard errors above alpha, for a threshold at an order statistic of the rows."""
    variance = alpha * (1 - alpha) * (1 / (row_count + 2) + 1 / new_row_count)
    return alpha + 3 * np.sqrt(variance / fit_count)


def fit_scenario(kind, scenario, row_count, rng, **options):
    draw, arrange = SCENARIOS[scenario]
    rows = arrange(draw(row_count, rng), rng)
    # With fewer distinct rows the columns are exactly related, and no scale is known across that.
    while np.linalg.matrix_rank(rows - rows[0]) < COLUMN_COUNT:
        rows = arrange(draw(row_count, rng), rng)
    return kind.fit(rows, random_seed=1, progressbar=False, **options)


@pytest.mark.parametrize("kind", UNLABELED_KINDS, ids=named)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    scenario=st.sampled_from(list(SCENARIOS)),
    row_count=st.integers(10, 120),
    alpha=st.sampled_from([0.1, 0.05, 0.01]),
    column=st.integers(0, COLUMN_COUNT - 1),
    seed=st.integers(0, 2**32),
)
def test_point_1000_sd_away_is_flagged(kind, scenario, row_count, alpha, column, seed):
    rng = np.random.default_rng(seed)
    detector = fit_scenario(kind, scenario, row_count, rng, significance_level=alpha)
    population = SCENARIOS[scenario][0](2000, rng)
    point = population.mean(axis=0)
    point[column] -= 1000 * population[:, column].std()
    assert detector.predict(point).all()
    assert detector.p_value(point) <= alpha


# Ten rounded rows that were resampled look like a process with ten states.
SIZED_SCENARIOS = [
    (scenario, row_count)
    for scenario in SCENARIOS
    for row_count in (10, 40)
    if (scenario, row_count) != ("rounded and resampled", 10)
]


@pytest.mark.parametrize(("scenario", "row_count"), SIZED_SCENARIOS)
@pytest.mark.parametrize("kind", UNLABELED_KINDS, ids=named)
def test_false_alarm_rate_is_at_most_alpha(kind, scenario, row_count, rng):
    rates = [
        fit_scenario(kind, scenario, row_count, rng)
        .predict(SCENARIOS[scenario][0](200, rng))
        .mean()
        for _ in range(12)
    ]
    assert np.mean(rates) < compute_rate_bound(0.05, row_count, 200, len(rates))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.is_labelled], ids=named)
@pytest.mark.parametrize("scenario", ["rounded", "sorted", "duplicated"])
def test_labeled_false_alarm_rate_is_at_most_alpha(kind, scenario, rng):
    rates = []
    for _ in range(6):
        rows = counts(kind, 120, rng)
        table = SCENARIOS[scenario][1](np.column_stack([rows, kind.labels_for(rows)]), rng)
        detector = kind.fit(table[:, :-1], table[:, -1] == 1, significance_level=0.1)
        new = counts(kind, 400, rng)
        scores = single(detector.predict_dissimilarity(new[~kind.labels_for(new)]))
        rates.append(np.mean(scores > single(detector.threshold)))
    assert np.mean(rates) < compute_rate_bound(0.1, 90, 300, len(rates))


@pytest.mark.parametrize("kind", UNLABELED_KINDS, ids=named)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    scenario=st.sampled_from(list(SCENARIOS)),
    exponents=st.lists(st.integers(-20, 20), min_size=COLUMN_COUNT, max_size=COLUMN_COUNT),
    shift=st.integers(-(10**4), 10**4),
    seed=st.integers(0, 2**32),
)
def test_change_of_units_changes_no_p_value(kind, scenario, exponents, shift, seed):
    """A direction has an origin and one unit, so only a common scale leaves it unchanged."""
    scales = 3.0 ** np.array(exponents)
    if kind.name == "VonMisesFisher":
        scales, shift = scales[0], 0
    rng = np.random.default_rng(seed)
    draw, arrange = SCENARIOS[scenario]
    rows, new = arrange(draw(60, rng), rng), draw_continuous(20, rng)
    original, rescaled = (
        kind.fit(convert(rows), random_seed=1).p_value(convert(new))
        for convert in (np.asarray, lambda values: (values + shift) * scales)
    )
    np.testing.assert_allclose(rescaled, original, rtol=1e-5)


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind.name in ("KNN", "LMNN")], ids=named
)
@settings(max_examples=5, derandomize=True, deadline=None)
@given(exponent=st.integers(-20, 20), shift=st.integers(-100, 100), seed=st.integers(0, 2**32))
def test_common_change_of_units_changes_no_label(kind, exponent, shift, seed):
    """Labeled neighbors take distances in the columns' own units; counts have no units."""
    rng = np.random.default_rng(seed)
    rows, new = (counts(kind, 80, rng) + rng.random((80, COLUMN_COUNT)) for _ in range(2))
    rescaled = kind.fit((rows + shift) * 3.0**exponent).predict((new + shift) * 3.0**exponent)
    np.testing.assert_array_equal(rescaled, kind.fit(rows).predict(new))


@pytest.mark.parametrize("detector", [Hotelling, Neighbors, Subspaces])
@pytest.mark.parametrize(
    ("rows", "point"),
    [
        ([0.2, 0.6, 0.2, 0.2, 0.9, 0.2, 0.2, 0.4, 0.2, 0.2], 300),
        ([19, 20, 20, 20, 21, 20, 20, 20, 19, 20, 21, 20], 1000),
        (np.append(np.zeros(40), np.arange(1, 11))[np.arange(50) * 7 % 50], 3000),
    ],
)
@pytest.mark.parametrize("options", [{}, {"significance_level": 0.01}, {"confidence": 0.95}])
def test_tied_scores_give_a_threshold_that_fires(detector, rows, point, options):
    fitted = detector(rows, **options)
    assert fitted.predict([point, np.median(rows)]).tolist() == [True, False]


def test_setosa_petals_exclude_other_irises():
    lengths = datasets.iris()["petal_length"]
    assert Neighbors(lengths[:50], significance_level=0.01).predict(lengths[50:]).mean() > 0.95


@pytest.mark.parametrize("detector", [Hotelling, Neighbors, Subspaces])
def test_unreachable_threshold_is_an_error(detector, rng):
    fitted = detector(rng.normal(size=(12, 2)), significance_level=1e-15)
    with pytest.raises(ThresholdError, match="12 held-out scores are too few"):
        fitted.predict([0, 0])
    fitted.significance_level = 0.05
    assert fitted.predict([100, 100])


def test_threshold_above_the_largest_score_is_an_error():
    rows = np.random.default_rng(1).normal(size=(30, 3)) + 2
    detector = VonMisesFisher(rows, significance_level=0.005)
    with pytest.raises(ThresholdError, match="no score can exceed 2"):
        detector.predict(-rows[0])
    assert "no score can exceed 2" in repr(detector)
    assert "no score can exceed 2" in detector._repr_html_()
