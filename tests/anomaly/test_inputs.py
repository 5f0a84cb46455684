"""Data as users hold it, and bad input, through every kind of detector."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from priorly import limits
from priorly.anomaly import Hotelling, Neighbors
from tests.anomaly.kinds import KINDS, ONE_CLASS, counts, named, single

every_kind = pytest.mark.parametrize("kind", KINDS, ids=named)
NAMES = ["a", "b", "c", "<b>$x^$"]


@pytest.fixture
def frame(kind, rng):
    return pd.DataFrame(counts(kind, 60, rng), columns=NAMES, index=range(100, 160))


def scores(detector, data):
    return single(detector.predict_dissimilarity(data))


CONTAINERS = {
    "list": lambda frame: frame.to_numpy().tolist(),
    "tuple": lambda frame: tuple(map(tuple, frame.to_numpy())),
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "xarray": xr.DataArray,
}


@every_kind
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_score_as_arrays_do(kind, frame, container):
    data, rows = CONTAINERS[container](frame), frame.to_numpy()
    detector = kind.fit(data)
    assert_allclose(scores(detector, data), scores(kind.fit(rows), rows))
    assert detector.columns == (None if container in ("list", "tuple") else tuple(NAMES))


@every_kind
@pytest.mark.parametrize("dtype", ["int8", "int32", "float32", "bool", "Int64", "boolean"])
def test_dtypes_score_as_float64_does(kind, rng, dtype):
    plain = rng.integers(0, 2 if dtype.startswith("bool") else 127, (50, 4)).astype(float)
    plain = plain[plain.any(axis=1)]
    typed = pd.DataFrame(plain).astype(dtype)
    assert_allclose(scores(kind.fit(typed), typed), scores(kind.fit(plain), plain))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.ignores_origin], ids=named)
def test_counts_of_3e9_score_as_their_offsets_do(kind, frame):
    large = frame.astype(int) + 3_000_000_000
    detector, clean = kind.fit(large), kind.fit(frame)
    assert_allclose(scores(detector, large), scores(clean, frame), atol=1e-6)
    assert single(detector.threshold) == pytest.approx(single(clean.threshold), rel=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.ignores_units], ids=named)
def test_units_do_not_matter(kind, frame):
    units = np.geomspace(1e-6, 1e6, 4)
    detector, clean = kind.fit(frame * units), kind.fit(frame)
    assert_allclose(scores(detector, 1.1 * frame * units), scores(clean, 1.1 * frame), rtol=1e-6)
    assert detector.threshold == pytest.approx(clean.threshold, rel=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.ignores_units], ids=named)
@pytest.mark.parametrize("added", [lambda f: 7.0, lambda f: f["a"] + f["b"]], ids=["7", "a + b"])
def test_row_that_breaks_a_constant_or_a_sum_is_flagged(kind, frame, added):
    table = frame.assign(added=added)
    detector = kind.fit(table)
    usual = table[~detector.predict(table)]
    assert len(usual) > 50
    broken = usual.assign(added=usual["added"] + 0.01)
    assert detector.predict(broken).all()
    assert np.isfinite(scores(detector, broken)).all()


@pytest.mark.parametrize("kind", ONE_CLASS, ids=named)
def test_more_columns_than_rows_keep_the_rate(kind, rng):
    tables = 5 + rng.normal(size=(60, 240, 60))
    rate = np.mean([kind.fit(table[:40]).predict(table[40:]) for table in tables])
    assert 0.025 < rate < 0.07


@pytest.mark.parametrize("kind", [kind for kind in ONE_CLASS if not kind.options], ids=named)
def test_ten_copies_of_one_row_flag_only_other_rows(kind):
    detector = kind.fit([[0.1, 0.2, 0.7]] * 10)
    assert detector.predict([[0.1, 0.2, 0.7], [0.1, 0.21, 0.7]]).tolist() == [False, True]
    assert np.isfinite(detector.summary()).all(axis=None)


@pytest.mark.parametrize("detector", [Hotelling, Neighbors])
def test_units_whose_squares_vanish_are_refused(detector, rows):
    with pytest.raises(ValueError, match=r"column 1 varies by less.*Rescale"):
        detector(rows * [1, 1e-170, 1]).predict(rows)


def test_ties_at_the_limit_raise_no_alarm_and_lower_the_achieved_rate():
    rows = np.append(np.tile([0.0, 1], 49), [3, 9])
    detector = Neighbors(rows, significance_level=0.1, calibration="empirical")
    assert detector.threshold == 0
    assert detector.predict([0, 1, 0.5]).tolist() == [False, False, True]
    assert detector.calibration.achieved_rate == 0.02
    assert "flags 2.00%" in str(detector.calibration)
    assert detector.summary().loc["false_alarm_rate", "mean"] == pytest.approx(3 / 101, rel=0.05)


@every_kind
def test_pandas_rows_give_answers_on_their_index(kind, frame):
    detector, new = kind.fit(frame), frame[::-2]
    for call in ("predict", "predict_dissimilarity", "p_value", "anomaly_probability"):
        assert single(getattr(detector, call)(new)).index.equals(new.index)
    assert detector.explain(new).index.get_level_values(0).unique().equals(new.index)
    assert detector.predict(frame).dtype == bool


@every_kind
def test_columns_are_matched_by_name(kind, frame):
    detector = kind.update(kind.fit(frame[:32]), frame[32:][NAMES[::-1]])
    expected = scores(kind.fit(frame), frame)
    assert_allclose(scores(detector, frame[NAMES[::-1]]), expected)
    assert_allclose(scores(detector, frame.iloc[4][::-1]), expected.iloc[4])


@pytest.mark.parametrize("detector", [Hotelling, Neighbors])
def test_vector_is_a_column_until_the_fit_says_otherwise(detector, rows):
    assert detector(rows[:, 0]).predict(rows[0]).shape == (3,)
    assert detector(rows[:, 0]).predict(100).tolist() == [True]
    assert detector(rows).predict(rows[0]).shape == (1,)


@every_kind
def test_empty_batch_changes_nothing(kind, frame):
    detector = kind.fit(frame)
    before = repr(detector)
    for empty in ([], np.empty((0, 4)), frame[:0]):
        assert repr(kind.update(detector, empty)) == before
        assert detector.predict(empty).dtype == bool
        for call in ("predict", "p_value", "anomaly_probability", "explain"):
            assert len(single(getattr(detector, call)(empty))) == 0
        assert len(detector.predict(empty, false_discovery_rate=0.1)) == 0


def with_cell(frame, value):
    spoiled = frame.copy()
    spoiled.loc[107, "b"] = value
    return spoiled


SPOILED = {
    "nan": (lambda frame: with_cell(frame, np.nan), r"row 7 \(index 107\), column 'b'"),
    "inf": (lambda frame: with_cell(frame, np.inf), r"row 7 \(index 107\), column 'b'"),
    "huge": (lambda frame: with_cell(frame, 1e300), "column 'b'.*Rescale"),
    "text": (lambda frame: frame.assign(c="x"), "column 'c': not a real number"),
    "date": (lambda frame: frame.assign(a=pd.Timestamp(0)), "column 'a': not a real number"),
    "missing": (lambda frame: frame.drop(columns="b"), r"lacks the column\(s\) 'b'"),
    "extra": (lambda frame: frame.assign(z=1.0), r"has the column\(s\) 'z'"),
    "one column": (lambda frame: frame.to_numpy()[:, :1], r"1 column\(s\), but the model has 4"),
    "scalar": (lambda frame: 1.0, r"1 column\(s\), but the model has 4"),
}


@every_kind
def test_bad_rows_are_named_and_change_nothing(kind, frame):
    detector, untouched = kind.fit(frame), kind.fit(frame)
    for spoil, message in SPOILED.values():
        with pytest.raises(ValueError, match=message):
            kind.update(detector, spoil(frame))
        for call in (
            "predict",
            "predict_dissimilarity",
            "p_value",
            "anomaly_probability",
            "explain",
        ):
            with pytest.raises(ValueError, match=message):
                getattr(detector, call)(spoil(frame))
    assert repr(detector) == repr(untouched)
    assert_array_equal(scores(detector, frame), scores(untouched, frame))


@every_kind
@pytest.mark.parametrize("fault", ["nan", "inf", "huge", "text", "date"])
def test_bad_training_rows_are_named(kind, frame, fault):
    spoil, message = SPOILED[fault]
    with pytest.raises(ValueError, match=message):
        kind.fit(spoil(frame))


@every_kind
@pytest.mark.parametrize("data", [[], [[1, 2, 3]]])
def test_too_few_rows_are_refused(kind, data):
    with pytest.raises(ValueError, match=r"data has \d row.*Pass at least"):
        kind.fit(data)


@pytest.mark.parametrize("detector", [Hotelling, Neighbors])
def test_too_many_columns_are_refused(detector):
    with pytest.raises(ValueError, match="transpose"):
        detector(np.zeros((3, limits.COLUMNS + 1)))


@every_kind
@pytest.mark.parametrize("name", ["significance_level", "confidence"])
def test_bad_probabilities_are_refused(kind, frame, name):
    detector = kind.fit(frame, significance_level=0.1, confidence=0.1)
    for value in (0, 1, 5, np.nan, "0.05"):
        with pytest.raises(ValueError, match=name):
            kind.fit(frame, **{"significance_level": 0.1, name: value})
        with pytest.raises(ValueError, match=name):
            setattr(detector, name, value)
    assert getattr(detector, name) == 0.1
    with pytest.raises(ValueError, match="significance_level"):
        detector.significance_level = None


@every_kind
def test_bad_options_are_named(kind, frame):
    with pytest.raises(ValueError, match=r"calibration must be one of .*'blocked'"):
        kind.fit(frame, calibration="block")
    with pytest.raises(ValueError, match="false_discovery_rate"):
        kind.fit(frame).predict(frame, false_discovery_rate=10)


@pytest.mark.parametrize(
    "argument",
    [
        {"var_names": "limit"},
        {"ci_prob": 95},
        {"draws": 0},
        {"draws": 10**9},
        {"chains": 1.5},
        {"random_seed": -1},
    ],
    ids=str,
)
def test_bad_summary_arguments_are_named(rows, argument):
    (name,) = argument
    with pytest.raises(ValueError, match="Choose from" if name == "var_names" else name):
        Hotelling(rows).summary(**argument)
