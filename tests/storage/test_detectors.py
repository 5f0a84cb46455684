"""A saved, pickled or copied detector continues as its original does, with all its labels."""

import datetime as dt
import enum
from decimal import Decimal
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from priorly import anomaly, bayes
from tests.anomaly.kinds import KINDS, counts, named
from tests.storage import answers
from tests.storage.catalogue import DAYS, FRAME, IS_ODD, TABLE, without_rows


@pytest.mark.parametrize("kind", KINDS, ids=named)
def test_answers_and_later_updates_are_the_same(kind, twins):
    rows = counts(kind, 48, np.random.default_rng(0))
    detector = kind.update(kind.fit(rows[:20], progressbar=False), rows[20:36])
    detector.significance_level, detector.confidence = 0.2, 0.8
    unused = twins(detector)
    before = answers.of_detector(detector, rows[36:])
    used = twins(detector)
    after = answers.of_detector(kind.update(detector, rows[36:]), rows[:9])
    for twin in [*unused, *used]:
        assert twin.settings == detector.settings
        answers.assert_same(answers.of_detector(twin, rows[36:]), before)
    for twin in used:
        answers.assert_same(answers.of_detector(kind.update(twin, rows[36:]), rows[:9]), after)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_a_generator_keeps_its_state(bits, reloaded):
    detector = anomaly.Hotelling(TABLE, random_seed=np.random.Generator(bits(1)))
    loaded = reloaded(detector)
    assert loaded.summary().equals(detector.summary())
    assert loaded.settings["random_seed"].random() == detector.settings["random_seed"].random()


def test_sparse_rows_stay_sparse_and_named(reloaded):
    loaded = reloaded(anomaly.NaiveBayes(FRAME.astype(pd.SparseDtype(float, 0)), IS_ODD))
    assert sparse.issparse(loaded.x)
    assert (loaded.x.toarray() == TABLE).all()
    assert loaded.columns == ("a", "b", "c")


def test_a_detector_without_rows_saves_none(twins, path):
    detector = without_rows()
    for twin in twins(detector):
        assert (twin.x, twin.settings, repr(twin)) == (None, detector.settings, repr(detector))
        assert twin.calibration == detector.calibration
        twin.update(FRAME[:4], IS_ODD[:4]).significance_level = 0.2
        wanted = without_rows().update(FRAME[:4], IS_ODD[:4])
        wanted.significance_level = 0.2
        answers.assert_same(answers.of_detector(twin), answers.of_detector(wanted))
    with np.load(path) as file:
        shapes = sorted(file[name].shape for name in file if name != "priorly")
    assert shapes == [(2,), (2, 3), (4,), (12,)]


INDEXES = [
    DAYS,
    DAYS.tz_convert(dt.timezone(dt.timedelta(hours=-3))).as_unit("s"),
    pd.date_range("2024-10-27", periods=24, freq="30min", tz="Europe/Paris"),
    pd.DatetimeIndex([pd.NaT, *DAYS[1:].tz_localize(None)]),
    pd.period_range("2020Q1", periods=24, freq="Q-NOV", name=("a", 1)),
    pd.timedelta_range(0, periods=24, freq="h"),
    pd.MultiIndex.from_arrays([DAYS, [None, *"ab" * 11, "c"]], names=["day", None]),
    pd.RangeIndex(100, 52, -2),
    pd.Index(np.arange(24, dtype=np.uint8)),
    pd.Index([np.nan, *range(23)]),
    pd.Index([None, *range(23)], dtype="Int64"),
    pd.Index(range(24), dtype="int32[pyarrow]"),
    pd.Index([f"é{i}" for i in range(24)]),
    pd.Index([None, *"abc" * 7, "d", "$"], dtype="string"),
    pd.Index([(1, 2), "a", *DAYS.date[2:]], tupleize_cols=False),
    pd.CategoricalIndex([*"ab" * 12], ["b", "z", "a"], ordered=True),
    pd.interval_range(0, 24, closed="left"),
]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_the_index_is_kept(index, reloaded):
    detector = anomaly.Hotelling(FRAME.set_axis(index))
    found, wanted = reloaded(detector).phase_one().index, detector.phase_one().index
    pd.testing.assert_index_equal(found, wanted, exact=True)
    assert getattr(found, "freq", None) == getattr(wanted, "freq", None)


def test_an_index_from_single_rows_is_kept(reloaded):
    detector = anomaly.Neighbors(FRAME[:20]).update(FRAME.iloc[20])
    loaded = reloaded(detector)
    explained = (one.update(FRAME[21:]).explain(FRAME) for one in (loaded, detector))
    pd.testing.assert_frame_equal(*explained)


LABELS = [
    ("a\0", "é\ud800"),
    (False, True),
    (-1, 2**70),
    (1.0, np.inf),
    ((1, "a"), (2, ("b", None))),
    (b"a", b"\xff"),
    (Decimal("1.10"), Fraction(7, 3)),
    (UUID(int=1), UUID(int=2)),
    (dt.date(2024, 1, 1), dt.date(2024, 1, 2)),
    (dt.time(1, 2), dt.time(3)),
    (dt.timedelta(-1, 2, 3), pd.Timedelta(5)),
    (dt.datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1), DAYS[0]),
    (np.datetime64("2024-01"), np.datetime64("2024-02")),
    (pd.Period("2024-01"), pd.Period("2024-02")),
    (pd.Interval(0, 1), pd.Interval(1, 2)),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: type(labels[0]).__name__)
def test_labels_keep_their_type(labels, reloaded):
    model = reloaded(bayes.categorical(categories=labels))
    assert repr(model.belief.reader.labels) == repr(labels)
    frame = FRAME[["a", "b"]].set_axis(pd.Index(labels, dtype=object, tupleize_cols=False), axis=1)
    detector = anomaly.Hotelling(frame)
    assert repr(reloaded(detector).columns) == repr(detector.columns)


@pytest.mark.parametrize("detector", [anomaly.Neighbors, anomaly.NaiveBayes])
@pytest.mark.parametrize("classes", [("z", "a"), (7, 2), ((1, 2), (0, 1)), tuple(DAYS[:2])])
def test_classes_are_kept(detector, classes, reloaded):
    labels = pd.Series([classes[odd] for odd in IS_ODD.tolist()])
    original = detector(TABLE, labels, anomalous_label=classes[1])
    loaded = reloaded(original)
    assert repr(loaded.classes) == repr(original.classes)
    assert loaded.y.tolist() == original.y.tolist()


class Mine(anomaly.Hotelling):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: anomaly.Neighbors(TABLE, IS_ODD, kamap_optimizer=max), "kamap_optimizer"),
        (lambda: Mine(TABLE), "Mine, a class of your own"),
        (lambda: anomaly.Hotelling(FRAME.set_axis(list(enum.Enum("E", "a b c")), axis=1)), "the E"),
    ],
)
def test_what_is_not_data_is_refused(make, message, path):
    with pytest.raises(ValueError, match=f"Cannot save {message}"):
        make().save(path)
    assert not list(path.parent.iterdir())
