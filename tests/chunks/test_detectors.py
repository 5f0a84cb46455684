"""Detectors on Dask collections and files, against the same rows in memory."""

import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import priorly
from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, Subspaces, VonMisesFisher
from tests.anomaly.kinds import KINDS, counts, named, single
from tests.anomaly.promises import rows_of

MERGEABLE = [kind for kind in KINDS if kind.detector not in (Neighbors, Subspaces)]
SCORINGS = ["predict", "predict_dissimilarity", "p_value", "anomaly_probability"]


def framed(rows, start=0):
    return pd.DataFrame(rows, range(start, start + len(rows)), list("abcd"))


def kept_rows(detector):
    return detector.x if isinstance(detector, NaiveBayes) else detector.model


@pytest.mark.parametrize("kind", MERGEABLE, ids=named)
def test_a_table_within_the_sample_gives_the_fit_in_memory(kind, rng):
    seen = framed(counts(kind, 300, rng))
    found = kind.fit(dd.from_pandas(seen, npartitions=7), kind.labels_for(seen), random_seed=1)
    wanted = kind.fit(seen, random_seed=1)
    assert (repr(found), found.columns) == (repr(wanted), wanted.columns)
    assert_allclose(found.summary(), wanted.summary(), rtol=1e-7)


@pytest.mark.parametrize("kind", KINDS, ids=named)
def test_dask_rows_get_lazy_answers_that_equal_those_in_memory(kind, rng):
    detector, new = (
        kind.fit(framed(counts(kind, 120, rng))),
        framed(counts(KINDS[-1], 90, rng), 500),
    )
    for name in SCORINGS:
        call = getattr(detector, name)
        lazy = single(call(dd.from_pandas(new[list("dcba")], npartitions=4)))
        pd.testing.assert_series_equal(lazy.compute(), single(call(new)))
        lazy = single(call(da.from_array(new.to_numpy(), chunks=(25, 2))))
        assert_allclose(lazy.compute(), single(call(new)), rtol=1e-12)
    flags = detector.predict(new, false_discovery_rate=0.3)
    lazy = detector.predict(dd.from_pandas(new, npartitions=4), false_discovery_rate=0.3)
    assert_array_equal(lazy.compute(), flags)


def test_a_lazy_answer_is_that_of_the_detector_as_it_was(rng):
    detector, new = Hotelling(rng.normal(size=(50, 2))), 2 * rng.normal(size=(200, 2))
    lazy, wanted = detector.predict(da.from_array(new, chunks=50)), detector.predict(new)
    detector.update(9 * rng.normal(size=(50, 2))).significance_level = 0.001
    assert_array_equal(lazy.compute(), wanted)
    with pytest.raises(ValueError, match="3 column"):
        detector.predict(da.ones((9, 3)))


@pytest.mark.parametrize("kind", MERGEABLE, ids=named)
def test_scoring_sends_no_training_rows_to_the_workers(kind, rng):
    seen = rng.poisson(20, (5000, 40)).astype(float)
    lazy = kind.fit(seen).predict(da.ones((10, 40), chunks=5))
    assert len(pickle.dumps(dict(lazy.dask))) < seen.nbytes / 8


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("kind", MERGEABLE, ids=named)
def test_the_scores_rest_on_all_rows_and_the_sample_on_no_chunking(kind, rng, tmp_path):
    seen, new = counts(kind, 20_000, rng), counts(kind, 50, rng)
    labels = kind.labels_for(seen)
    whole = kind.fit(da.from_array(seen, chunks=(1700, 3)), da.from_array(labels, chunks=999))
    scores = whole.predict_dissimilarity(new)
    assert_allclose(scores, kind.fit(seen).predict_dissimilarity(new), rtol=1e-9)
    assert 1000 <= len(kept_rows(whole)) <= 4000

    grown = kind.fit(seen[:500])
    for first, last in [(500, 9050), (9050, 9051), (9051, 15_000), (15_000, 20_000)]:
        rows = seen[first:last]
        grown.save(tmp_path / "detector.npz")
        grown = priorly.load(tmp_path / "detector.npz")
        kind.update(grown, da.from_array(rows, chunks=777) if first % 500 == 0 else rows, first)
    assert_array_equal(kept_rows(grown), kept_rows(whole))
    assert repr(grown) == repr(whole)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("kind", [Hotelling, VonMisesFisher])
@pytest.mark.parametrize(
    ("law", "method"), [("gaussian", "model"), ("t, 5 df", "empirical"), ("AR(1), 0.9", "blocked")]
)
def test_the_sample_shows_tails_and_dependence(kind, law, method, rng):
    detector = kind(da.from_array(rows_of(law, 60_000, 4, rng), chunks=(7000, 4)))
    assert detector.calibration.method == method
    assert 0.025 < detector.predict(rows_of(law, 60_000, 4, rng)).mean() < 0.075


@pytest.mark.usefixtures("small_sample")
def test_parameters_are_as_sure_as_all_the_rows_make_them(rng):
    rows = rows_of("t, 5 df", 60_000, 2, rng)
    found = Hotelling(da.from_array(rows, chunks=9000), random_seed=1).summary("mean")
    errors = rows.std(axis=0) / np.sqrt(len(rows))
    assert_allclose(found["mean"], rows.mean(axis=0), atol=errors.max() / 5)
    assert_allclose(found["sd"], errors, rtol=0.3)
    kappas = (VonMisesFisher(x).kappa for x in (rows, da.from_array(rows, chunks=9000)))
    assert next(kappas) == pytest.approx(next(kappas), rel=1e-10)


@pytest.mark.usefixtures("small_sample")
def test_a_rare_class_in_one_sparse_chunk_is_kept_whole(rng):
    rows, labels = rng.poisson([3, 1, 1], (30_000, 3)), np.full(30_000, "ham", dtype=object)
    rows[-20:], labels[-20:] = rng.poisson([0.2, 1, 6], (20, 3)), "spam"
    lazy = da.from_array(rows, chunks=(4000, 3)).map_blocks(sparse.csr_array)
    detector = NaiveBayes(lazy, da.from_array(labels, chunks=4000))
    assert (detector.classes, detector.y.sum()) == (("ham", "spam"), 20)
    assert_array_equal(detector.models[1].alpha, 1 + rows[-20:].sum(axis=0))
    assert_array_equal(detector.predict(lazy).compute(), detector.predict(rows))


@pytest.mark.usefixtures("small_sample")
def test_what_needs_rows_in_memory_says_so(rng):
    rows = da.from_array(rng.normal(size=(9000, 2)), chunks=3000)
    detector = Hotelling(rows)
    for call in (Neighbors, detector.explain):
        with pytest.raises(ValueError, match=r"pass data\.compute\(\)"):
            call(rows)
    with pytest.raises(ValueError, match="keeps a sample"):
        detector.phase_one()


@pytest.mark.parametrize("kind", MERGEABLE, ids=named)
def test_a_bad_chunk_leaves_the_detector_as_it_was(kind, rng):
    seen = counts(kind, 200, rng)
    detector, bad = kind.fit(seen), seen.copy()
    before, bad[150, 1] = repr(detector), np.nan
    with pytest.raises(ValueError, match="row 150, column 1"):
        kind.update(detector, da.from_array(bad, chunks=(60, 4)))
    assert (repr(detector), len(kept_rows(detector))) == (before, 200)


def test_no_rows_are_computed_until_an_answer_is(rng):
    computed = []
    chunk = dask.delayed(lambda: computed.append(1) or np.ones((5, 2)))()
    lazy = Hotelling(rng.normal(size=(30, 2))).p_value(da.from_delayed(chunk, (5, 2), float))
    assert not computed
    assert lazy.compute().shape == (5,)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("kind", [Hotelling, VonMisesFisher])
def test_a_file_is_read_in_blocks(kind, tmp_path, rng):
    np.save(tmp_path / "rows.npy", 5 + rng.standard_normal((500_000, 32), dtype=np.float32))
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    detector = kind(rows)
    flags = detector.predict(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert_array_equal(flags[-999:], detector.predict(np.array(rows[-999:])))
    assert flags.mean() == pytest.approx(0.05, abs=0.015)
