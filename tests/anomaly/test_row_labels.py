"""Rows that come without an index leave the other rows' labels as they are."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import priorly
from priorly import anomaly, bayes
from tests.anomaly.kinds import KINDS, PREDICTIVE, Kind, counts, named

DAYS = pd.date_range("2020", periods=40)
INDEXES = {
    "dates": DAYS,
    "dates with a zone": DAYS.tz_localize("Asia/Tokyo"),
    "periods": DAYS.to_period("M") + np.arange(40),
    "durations": DAYS - DAYS[0],
    "years": pd.RangeIndex(1900, 1940, name="year"),
    "large integers": pd.Index(2**60 + np.arange(40)),
    "floats": pd.Index(np.arange(40) / 4),
    "text": pd.Index([f"unit {number}" for number in range(40)]),
    "categories": pd.CategoricalIndex(list("ab") * 20),
    "two levels": pd.MultiIndex.from_product([["a", "b"], range(20)]),
}


def save_and_load(instance, directory):
    instance.save(directory / "saved.npz")
    return priorly.load(directory / "saved.npz")


@pytest.mark.parametrize("index", INDEXES.values(), ids=list(INDEXES))
def test_known_labels_survive_an_update_without_an_index(index, rng, tmp_path):
    rows = pd.DataFrame(rng.normal(size=(40, 2)), index)
    detector = anomaly.Hotelling(rows[:30]).update(rng.normal(size=(3, 2)))
    for instance in save_and_load(detector, tmp_path), pickle.loads(pickle.dumps(detector)):
        actual = save_and_load(instance.update(rows[30:]), tmp_path).phase_one().index
        assert [*actual[:30], *actual[33:]] == list(index)
        assert actual[30:33].to_frame().isna().all(axis=None)
        instance.plot(ax=Figure().subplots())


@pytest.mark.parametrize(
    "kind",
    [*KINDS, PREDICTIVE, Kind("windows", anomaly.CovarianceChange, {"window": 2})],
    ids=named,
)
def test_the_chart_shows_the_known_dates(kind, rng, tmp_path):
    values = counts(kind, 44, rng)
    detector = kind.update(kind.fit(pd.DataFrame(values[:40], DAYS)), values[40:], start=40)
    ax = save_and_load(detector, tmp_path).plot(ax=Figure().subplots())
    assert {label.get_text()[:6] for label in ax.get_xticklabels()} == {"2020-0"}


def test_a_neighbor_without_a_label_is_named_by_its_position():
    detector = anomaly.Neighbors(pd.Series(np.arange(40.0), DAYS), k_determine=1).update([[100]])
    assert detector.explain([[3], [99]])["neighbor"].tolist() == [DAYS[3], 40]


@pytest.mark.parametrize("containers", [(pd.DataFrame, np.array), (np.array, pd.DataFrame)])
def test_a_default_index_stays_the_positions(containers, rng):
    first, second = (container(rng.normal(size=(10, 2))) for container in containers)
    assert anomaly.Hotelling(first).update(second).phase_one().index.equals(pd.RangeIndex(20))


def test_a_series_keeps_dates_that_it_cannot_extend(rng, tmp_path):
    dates = DAYS + pd.to_timedelta(rng.integers(60, size=40), "min")
    shares = pd.Series(rng.beta(4, 4, 40), dates)
    model = bayes.UnitLindleyARMA((1, 0)).update_posterior(shares[:30]).update_posterior([0.5])
    model = save_and_load(model, tmp_path)
    with pytest.raises(ValueError, match=f"has rows up to {dates[29]}"):
        model.update_posterior(shares[29:])
    ax = model.update_posterior(shares[31:]).plot(steps=2, ax=Figure().subplots())
    assert ax.get_xticklabels()[0].get_text() == str(dates[0])


def test_a_series_refuses_a_column_of_another_name(rng, tmp_path):
    shares = pd.Series(rng.beta(4, 4, 40), name="a")
    model = save_and_load(bayes.UnitLindleyARMA((1, 0)).update_posterior(shares[:30]), tmp_path)
    with pytest.raises(ValueError, match=r"'b'.*'a'"):
        anomaly.Predictive(model).predict(shares[30:].rename("b"))


@pytest.mark.parametrize("kind", [k for k in KINDS if not k.is_labelled], ids=named)
def test_a_one_row_update_copies_no_earlier_rows(kind, rng):
    values = counts(kind, 50_000, rng)
    detector = kind.fit(values)
    tracemalloc.start()
    try:
        for row in values[:20]:
            detector.update(row)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < values.nbytes / 10
