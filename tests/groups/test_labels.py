"""Labels as users hold them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import stats

import priorly
from priorly import bayes

COUNTS = [1, 2, 4, 8]
DAYS = pd.to_datetime(["2024-03-02", "2024-03-01", "2024-03-02", "2024-03-01"])
TEXT = ["b", "a", "b", "a"]


@pytest.mark.parametrize(
    ("groups", "labels"),
    [
        (TEXT, ("a", "b")),
        (np.array(TEXT), ("a", "b")),
        (pd.Series(TEXT), ("a", "b")),
        (pd.Series(TEXT, dtype=object), ("a", "b")),
        (pd.Index(TEXT), ("a", "b")),
        (pd.DataFrame({"g": TEXT}), ("a", "b")),
        (pd.Categorical(TEXT, ["unused", "b", "a"]), ("a", "b")),
        (pd.Series(pd.Categorical(TEXT, ["unused", "b", "a"])), ("a", "b")),
        (pl.Series(TEXT), ("a", "b")),
        (pl.Series(TEXT, dtype=pl.Categorical), ("a", "b")),
        (xr.DataArray(TEXT), ("a", "b")),
        (np.array([100, -100, 100, -100], np.int8), (-100, 100)),
        ([3, -2, 3, -2], (-2, 3)),
        ([2**62, -(2**62), 2**62, -(2**62)], (-(2**62), 2**62)),
        (np.array([2**63, 1, 2**63, 1], np.uint64), (1, 2**63)),
        (pd.Series([7, 3, 7, 3], dtype="Int64"), (3, 7)),
        ([0.5, 0.25, 0.5, 0.25], (0.25, 0.5)),
        ([True, False, True, False], (False, True)),
        (["x", 10, "x", 10], (10, "x")),
        (DAYS, tuple(DAYS[1:3])),
        (DAYS.to_numpy(), tuple(DAYS[1:3])),
        (pd.Series(DAYS.tz_localize("Asia/Tokyo")), tuple(DAYS[1:3].tz_localize("Asia/Tokyo"))),
        (DAYS.to_period("D"), tuple(DAYS[1:3].to_period("D"))),
        (list(DAYS.date), (dt.date(2024, 3, 1), dt.date(2024, 3, 2))),
        (pd.cut([9, 1, 8, 2], [0, 5, 10]), (pd.Interval(0, 5), pd.Interval(5, 10))),
        (pd.DataFrame({"g": TEXT, "h": [1, 2, 1, 2]}), (("a", 2), ("b", 1))),
        (list(zip(TEXT, [1, 2, 1, 2], strict=True)), (("a", 2), ("b", 1))),
        (pd.MultiIndex.from_arrays([TEXT, [1, 2, 1, 2]]), (("a", 2), ("b", 1))),
    ],
)
def test_any_container_and_type_of_label(groups, labels, tmp_path):
    model = bayes.poisson().update_posterior(COUNTS, groups=groups)
    model.save(tmp_path / "model.npz")
    model = priorly.load(tmp_path / "model.npz").update_posterior(COUNTS, groups=groups)
    assert model.groups == labels
    assert list(map(type, model.groups)) == list(map(type, labels))
    assert [model[label].conjugate.args[0] for label in labels] == [20.5, 10.5]
    assert model.summary().index.tolist() == [f"rate[{label}]" for label in labels]
    assert model.to_arviz(2, 1, groups="posterior")["posterior"].sizes["group"] == 2


def test_one_label_serves_all_the_rows():
    model = bayes.poisson().update_posterior(COUNTS, groups="a")
    model.update_posterior(3, groups=np.str_("b")).update_posterior([1, 1], groups=DAYS[0])
    assert model.groups == ("a", "b", DAYS[0])
    assert model["a"].conjugate.args[0] == 15.5
    assert model[DAYS.to_numpy()[0]].conjugate.args[0] == 2.5


def test_equal_numbers_are_one_label():
    model = bayes.poisson().update_posterior([1, 2], groups=[1, 2])
    assert model.update_posterior([4], groups=[1.0]).groups == (1, 2)
    assert model[np.int8(1)].conjugate.args[0] == 5.5


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", None, "b", "a"], "None at row 1: a missing label"),
        ([1, 2, np.nan, 1], "nan at row 2: a missing label"),
        (pd.Series([1, None, 2, 2], list("wxyz"), "Int64"), r"row 1 \(index 'x'\): a missing"),
        (pl.Series(["a", "b", "b", None]), "row 3: a missing label"),
        (pd.to_datetime(["2024-01-01", None, None, None]), "row 1: a missing label"),
        (float("nan"), "a missing label"),
        (["a", "b"], "groups has 2 label"),
        (["a"], "groups has 1 label"),
        (["1", "1", "2", "2"], "1, '1', which differ only in type"),
        ([{}, {}, {}, {}], "one label"),
        (np.zeros((4, 2, 2)), "shape"),
    ],
)
def test_bad_labels_are_named_and_change_nothing(groups, message):
    model = bayes.poisson().update_posterior(5, groups=1)
    with pytest.raises(ValueError, match=message):
        model.update_posterior(COUNTS, groups=groups, forgetting=0.5)
    assert repr(model) == "<Bayes poisson, after 1 row(s) in 1 group(s)>"


def test_a_clash_in_one_row_is_refused_at_once():
    model = bayes.poisson().update_posterior(5, groups=1).update_posterior(5, groups=2)
    with pytest.raises(ValueError, match="differ only in type"):
        model.update_posterior(5, groups="2")
    assert model.groups == (1, 2)


def test_labels_in_another_order_or_a_columns_name_are_refused():
    table = pd.DataFrame({"y": COUNTS, "shop": [1, 2, 1, 2]})
    with pytest.raises(ValueError, match="another order"):
        bayes.poisson().update_posterior(table["y"], groups=table["shop"][::-1])
    with pytest.raises(ValueError, match=r"data.pop\('shop'\)"):
        bayes.gaussian().update_posterior(table, groups="shop")


def test_the_callers_arrays_can_change_afterwards():
    counts, labels = np.array([1.0, 2, 4]), np.array([0, 1, 0])
    model = bayes.poisson().update_posterior(counts, groups=labels)
    counts[:], labels[:] = 0, 1
    assert model[0].belief.rows(None).values.tolist() == [1, 4]


@pytest.mark.parametrize("name", [int, "shop {}".format, float])
def test_many_groups_have_scipys_numbers_and_arvizs_names(name):
    rng, labels = np.random.default_rng(0), sorted(map(name, range(9000)))
    trials = np.rint(10 ** rng.uniform(0, 7, len(labels)))
    won = rng.binomial(trials.astype(int), rng.beta(0.5, 0.5, len(labels)))
    summary = bayes.binomial().update_posterior(won, trials=trials, groups=labels).summary()
    law = stats.beta(1 + won, 1 + trials - won)
    np.testing.assert_allclose(summary.T, [law.mean(), law.std(), *law.interval(0.89)], rtol=1e-9)
    assert summary.index.equals(pd.Index([f"p[{label}]" for label in labels]))
    rows = pd.DataFrame(rng.normal(size=(len(labels), 2)), columns=["x", "y"])
    model = bayes.gaussian(prior=bayes.GaussianWishart([0, 0], 1, 6, np.eye(2)))
    summary = model.update_posterior(rows, groups=labels).summary(["mean", "sd"])
    last = summary.loc[[f"{v}[{labels[-1]}, {c}]" for v in ("mean", "sd") for c in "xy"]]
    np.testing.assert_allclose(last, model[labels[-1]].summary(["mean", "sd"]))


@pytest.mark.parametrize("forgetting", [1, 0.97])
@pytest.mark.parametrize("container", ["frame", "array", "labels in memory", "file"])
def test_chunks_equal_the_whole(container, forgetting, tmp_path, monkeypatch):
    import dask.array as da
    import dask.dataframe as dd

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.poisson(2, 300), "t": rng.uniform(1, 2, 300)})
    table["g"] = [f"g{row // 70 + rng.integers(2)}" for row in range(300)]
    if container == "frame":
        frame = dd.from_pandas(table, npartitions=10)
        y, t, g = (frame[name] for name in table)
    elif container == "file":
        monkeypatch.setattr("priorly.inputs.chunks._CHUNK_VALUES", 16)
        monkeypatch.setattr("priorly.inputs.chunks._MOST_ROWS", 16)
        np.save(tmp_path / "y.npy", table["y"])
        y, t, g = np.load(tmp_path / "y.npy", mmap_mode="r"), table["t"], table["g"]
    else:
        y, t = (da.from_array(table[name].to_numpy(), 31) for name in "yt")
        g = da.from_array(table["g"].to_numpy(str), 50) if container == "array" else table["g"]
    for labels, in_memory in [(g, table["g"]), (None, None)]:
        chunked, whole = (
            bayes.poisson().update_posterior(3, groups=None if labels is None else "g1")
            for _ in range(2)
        )
        chunked.update_posterior(y, exposure=t, groups=labels, forgetting=forgetting)
        whole.update_posterior(
            table["y"], exposure=table["t"], groups=in_memory, forgetting=forgetting
        )
        pd.testing.assert_frame_equal(chunked.summary(), whole.summary())
