"""Models on Dask collections and large arrays, against the same rows read whole."""

import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly import anomaly, bayes
from tests.cases import CASES

WAYS = {
    "arrays": lambda values: da.from_array(values, chunks=7),
    "frames": lambda values: dd.from_dask_array(
        da.from_array(values, chunks=(7, -1)[: values.ndim])
    ),
}


def assert_same(found, wanted):
    assert repr(found) == repr(wanted)
    pd.testing.assert_frame_equal(found.summary(), wanted.summary(), rtol=1e-9)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CASES)
def test_dask_gives_the_posterior_of_the_rows_in_memory(name, way, rng):
    case = CASES[name]
    rows = case.rows(rng, 30) | {"weights": case.allowed(rng.uniform(0.5, 2, 30))}
    found = case.make().update_posterior(**{k: WAYS[way](np.asarray(v)) for k, v in rows.items()})
    wanted = case.make().update_posterior(**rows)
    assert_same(found, wanted)
    if case.is_proper:
        assert found.log_evidence == pytest.approx(wanted.log_evidence)


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: x,
        lambda x: x.tolist(),
        pd.Series,
        lambda x: da.from_array(x, chunks=11),
        lambda x: dd.from_pandas(pd.Series(x), npartitions=2),
    ],
)
@pytest.mark.parametrize("way", WAYS)
def test_an_argument_for_each_row_may_be_cut_another_way(way, spell, rng):
    counts, exposure = rng.poisson(4, 30), rng.uniform(1, 3, 30)
    found = bayes.poisson().update_posterior(WAYS[way](counts), exposure=spell(exposure))
    assert found.conjugate.mean() == pytest.approx((0.5 + counts.sum()) / exposure.sum())
    with pytest.raises(ValueError, match="exposure has 29 value"):
        found.update_posterior(WAYS[way](counts), exposure=spell(exposure[1:]))


def test_a_label_of_the_last_partition_alone_is_a_category():
    labels = pd.Series(["b"] * 8 + ["c", "b", "a"])
    found = bayes.categorical().update_posterior(dd.from_pandas(labels, npartitions=3))
    assert_same(found, bayes.categorical().update_posterior(labels))
    declared = labels.astype(pd.CategoricalDtype(["z", "c", "b", "a"]))
    found = bayes.categorical().update_posterior(dd.from_pandas(declared, npartitions=3))
    assert found.conjugate.alpha.tolist() == [1, 2, 10, 2]


def test_names_carry_over_and_empty_partitions_count_for_nothing(rng):
    table = pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "b"]).assign(n=range(40))
    lazy = dd.from_pandas(table, npartitions=8)
    found = bayes.gaussian().update_posterior(lazy[(lazy.n > 12) & (lazy.n != 30)][["a", "b"]])
    found.update_posterior(lazy[lazy.n < 3][["b", "a"]]).update_posterior(
        lazy[lazy.n < 0][["a", "b"]]
    )
    wanted = table.query("n != 30 and not 3 <= n <= 12")[["a", "b"]]
    assert_same(found, bayes.gaussian().update_posterior(wanted))
    assert found.to_arviz(10)["observed_data"]["y"].shape == wanted.shape


def test_a_chunk_as_long_as_a_row_is_not_taken_for_one():
    model = bayes.gaussian(prior=bayes.GaussianWishart(np.zeros(3), 1, 3, np.eye(3)))
    with pytest.raises(ValueError, match="1 column"):
        model.update_posterior(da.ones(9, chunks=3))


@pytest.mark.parametrize(
    ("way", "place"), [("arrays", "row 23"), ("frames", "row 2 of partition 3")]
)
def test_a_bad_row_is_named_and_changes_nothing(way, place):
    counts, model = np.ones(30), bayes.poisson().update_posterior([1, 2])
    counts[23] = -1
    with pytest.raises(ValueError, match=f"-1 at {place}"):
        model.update_posterior(WAYS[way](counts))
    assert model.conjugate.mean() == pytest.approx(3.5 / 2)


def test_a_large_array_gives_the_posterior_of_its_parts(rng):
    counts, exposure = rng.poisson(3, 1_200_000), rng.uniform(1, 2, 1_200_000)
    found = bayes.poisson(prior=stats.gamma(1)).update_posterior(counts, exposure=exposure)
    wanted = bayes.poisson(prior=stats.gamma(1))
    for part in np.split(np.arange(len(counts)), 2):
        wanted.update_posterior(counts[part], exposure=exposure[part])
    assert_same(found, wanted)
    assert found.log_evidence == pytest.approx(wanted.log_evidence, rel=1e-12)
    counts[1_000_001] = -1
    with pytest.raises(ValueError, match="-1 at row 1000001"):
        found.update_posterior(counts)


def test_a_file_is_read_in_blocks(tmp_path, rng):
    np.save(tmp_path / "rows.npy", rng.standard_normal((2_000_000, 4), dtype=np.float32))
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    model = bayes.gaussian().update_posterior(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert_allclose(model.conjugate.mean, rows.mean(axis=0, dtype=float), atol=1e-12)


def shuffled_frame(rng):
    """Its order of rows differs each time that it is computed."""
    import dask.dataframe as dd

    is_high = rng.random(6000) < 0.2
    table = pd.DataFrame({"count": rng.poisson(np.where(is_high, 9, 1)), "is_high": is_high})
    table["key"] = rng.integers(100, size=len(table))
    return table, dd.from_pandas(table, npartitions=8).set_index("key")


def test_the_columns_of_a_shuffled_frame_stay_paired(rng):
    table, lazy = shuffled_frame(rng)
    detector = anomaly.Hotelling(table[["count"]])
    with dask.config.set(scheduler="threads", num_workers=4):
        found = bayes.poisson().update_posterior(lazy["count"], groups=lazy["is_high"])
        flagged = lazy[detector.predict(lazy[["count"]])].compute()
    wanted = bayes.poisson().update_posterior(table["count"], groups=table["is_high"])
    np.testing.assert_allclose(found.summary(), wanted.summary())
    assert len(flagged) == detector.predict(table[["count"]]).sum()
    assert detector.predict(flagged[["count"]]).all()


def test_a_series_in_another_order_is_refused_beside_a_frame():
    import dask.dataframe as dd

    table = pd.DataFrame({"count": np.arange(10), "time": np.arange(1.0, 11)})
    counts = dd.from_pandas(table, npartitions=2)["count"]
    with pytest.raises(ValueError, match="in another order"):
        bayes.poisson().update_posterior(counts, exposure=table["time"][::-1])


def test_partitions_may_order_their_columns_differently(rng):
    import dask.dataframe as dd

    table = pd.DataFrame(rng.normal([0, 100], size=(50, 2)), columns=["a", "b"])
    lazy = dd.from_map(lambda names: table[names], [["a", "b"], ["b", "a"]], enforce_metadata=False)
    np.testing.assert_allclose(anomaly.Hotelling(lazy).mean, table.mean())
