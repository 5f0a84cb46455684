"""The subspace ensemble: its score, its held-out scores, its masks and its options."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priorly
from priorly.anomaly import Hotelling, Neighbors, Subspaces
from priorly.anomaly.subspaces import detector as module
from priorly.anomaly.subspaces.masks import Masks
from tests.anomaly.promises import rows_of
from tests.anomaly.simulation import source

every_base = pytest.mark.parametrize("base", ["neighbors", "hotelling"])
MASKS = np.array([[1, 1, 0, 0], [0, 1, 1, 1], [1, 1, 0, 0]], dtype=bool)


def base_distances(base, seen, new):
    if base == "hotelling":
        return np.sqrt(Hotelling(seen).predict_dissimilarity(new))
    return Neighbors(seen, k_determine=1).predict_dissimilarity(new)


@every_base
def test_scores_are_those_of_base_detectors_refitted_without_each_row(base, rng):
    seen, new = rng.uniform(size=(25, 4)), 2 * rng.uniform(size=(9, 4))
    of_new, of_seen = [], []
    for mask in MASKS:
        own = seen[:, mask]
        held_out = np.hstack(
            [base_distances(base, np.delete(own, i, axis=0), own[i]) for i in range(25)]
        )
        of_new.append(base_distances(base, own, new[:, mask]) / (held_out.mean() + 1 / 25))
        of_seen.append([held_out[i] / (np.delete(held_out, i).mean() + 1 / 25) for i in range(25)])
    scores, held_out = (np.mean(np.power(r, 4), axis=0) ** 0.25 for r in (of_new, of_seen))
    detector = Subspaces(seen, 2 / 26, base=base, masks=MASKS, calibration="empirical")
    # Neighbors does not rescale the columns for a row that hardly moves their sds.
    rtol = 1e-9 if base == "hotelling" else 0.02
    assert_allclose(detector.predict_dissimilarity(new), scores, rtol=rtol / 2)
    assert_allclose(detector._fit.left_out, held_out, rtol=rtol)
    assert_allclose(detector._fit.score_held_out(np.array([7])), held_out[7], rtol=rtol)
    assert detector.threshold == pytest.approx(np.sort(held_out)[-2], rel=rtol)


@pytest.mark.parametrize(
    ("law", "options"),
    [
        ("t, 5 df", {}),
        ("t, 5 df", {"base": "hotelling"}),
        ("log-normal", {"masks": "vgan"}),
        ("AR(1), 0.5", {}),
    ],
    ids=str,
)
def test_the_ensemble_keeps_its_rate(law, options, rng):
    tables = (rows_of(law, 500, 5, rng) for _ in range(40))
    flags = [Subspaces(t[:200], 0.1, n_masks=4, **options).predict(t[200:]) for t in tables]
    assert np.mean(flags) == pytest.approx(0.1, abs=0.017)


@every_base
def test_sparse_counts_keep_the_rate(base, rng):
    tables = (source("sparse counts", 20, rng)(300) for _ in range(30))
    flags = [Subspaces(t[:60], 0.1, base=base, n_masks=4).predict(t[60:]) for t in tables]
    assert 0.05 < np.mean(flags) < 0.125


@every_base
@pytest.mark.parametrize("width", [4, 120], ids=["tall", "wide"])
def test_copies_do_not_vouch_for_each_other(base, width, rng):
    tables = rng.normal(size=(5, 250, width))
    fitted = (Subspaces(np.tile(t[:50], (2, 1)), 0.2, base=base, n_masks=2) for t in tables)
    flags = [detector.predict(t[50:]) for detector, t in zip(fitted, tables, strict=True)]
    assert 0.1 < np.mean(flags) < 0.3


@pytest.mark.parametrize("count", [15, 21, 25])
def test_about_as_many_rows_as_columns_keep_the_rate_and_the_power(count, rng):
    rates = []
    for table in rng.normal(size=(40, count + 200, 20)):
        detector = Subspaces(table[:count], 0.2, base="hotelling", n_masks=5)
        new = table[count:]
        rates.append([detector.predict(r).mean() for r in (new, new + 4 * (np.arange(20) < 3))])
    false_alarms, detection = np.mean(rates, axis=0)
    assert 0.1 < false_alarms < 0.24
    assert detection > 0.9


@every_base
def test_a_wild_training_row_silences_no_member(base, rng):
    seen = rng.normal(size=(200, 4))
    seen[0, 0] = 1e6
    detector = Subspaces(seen, base=base, masks=[[1, 1, 0, 0], [0, 0, 1, 1]])
    assert detector.predict([[0, 6, 0, 0], [0, 0, 0, 0]]).tolist() == [True, False]


@every_base
def test_the_largest_values_get_finite_scores_and_the_blame(base, rng):
    detector = Subspaces(1e-100 * rng.normal(size=(40, 4)), base=base, n_masks=3)
    explained = detector.explain([1e139, 0, 0, 0])
    assert np.isfinite(explained).all(axis=None)
    assert_allclose(explained.sum(axis=1), detector.predict_dissimilarity([1e139, 0, 0, 0]))


def test_random_masks_keep_half_or_more_and_one_keeps_all(rng):
    seen = rng.normal(size=(20, 8))
    detector = Subspaces(seen, n_masks=400)
    by_size = pd.Series(detector.weights).groupby(detector.masks.sum(axis=1)).sum()
    assert by_size.index.tolist() == [4, 5, 6, 7, 8]
    assert_allclose(by_size[:4], 0.25, atol=0.07)
    assert by_size[8] == pytest.approx(1 / 401)
    assert Subspaces(seen, n_masks=400, random_seed=5).masks.equals(detector.masks)
    assert not Subspaces(seen, n_masks=400, mask_seed=5).masks.equals(detector.masks)


@pytest.mark.parametrize("masks", ["random", "vgan"])
def test_one_column_has_one_mask(masks, rng):
    detector = Subspaces(rng.normal(size=50), masks=masks)
    assert "1 mask," in repr(detector)
    assert detector.predict(9).item()


def test_own_masks_are_matched_by_name_and_weighed_by_repeats(rng):
    seen, masks = (pd.DataFrame(v, columns=list("abcd")) for v in (rng.random((30, 4)), MASKS))
    detector = Subspaces(seen, masks=masks[list("dcba")])
    detector.settings["masks"][0].clear()
    assert detector.masks.equals(masks[:2])
    assert_allclose(detector.weights, [2 / 3, 1 / 3])
    assert Subspaces(seen, **detector.settings).threshold == detector.threshold


def test_learnt_masks_follow_updates_and_ignore_units(rng):
    seen = rng.normal(size=(60, 6))
    seen[:30, :3] = 0
    grown, whole = (Subspaces(part, masks="vgan") for part in (seen[:30], seen))
    assert not grown.masks.equals(whole.masks)
    assert grown.update(seen[30:]).threshold == whole.threshold
    assert Subspaces(seen * 2.0 ** np.arange(6), masks="vgan").masks.equals(whole.masks)


@pytest.mark.parametrize("masks", ["random", "vgan", MASKS], ids=["random", "vgan", "own"])
def test_a_file_holds_its_masks(masks, rng, tmp_path, monkeypatch):
    detector = Subspaces(rng.normal(size=(30, 4)), masks=masks, n_masks=3)
    detector.save(tmp_path / "saved.npz")
    monkeypatch.delattr(Masks, "draw")
    loaded = priorly.load(tmp_path / "saved.npz")
    assert (loaded.threshold, loaded.settings) == (detector.threshold, detector.settings)
    assert_array_equal(loaded.masks, detector.masks)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": Hotelling}, "base must be one of"),
        ({"masks": "gan"}, "masks must be one of"),
        ({"masks": 10}, "masks must be one of"),
        ({"masks": []}, "masks is empty"),
        ({"masks": [[0, 1, 2]]}, "column 2: not True or False"),
        ({"masks": [[1, 0, 0], [0, 0, 0]]}, "row 1: a mask that keeps no column"),
        ({"masks": [[1, 0]]}, r"masks has 2 column\(s\)"),
        ({"n_masks": 0}, "n_masks"),
        ({"n_masks": 10**6}, "n_masks is 1,000,000, past the limit"),
        ({"k_determine": 1.5}, "k_determine"),
        ({"k_determine": 3, "base": "hotelling"}, "k_determine counts neighbours"),
        ({"mask_seed": None}, "mask_seed"),
        ({"mask_seed": -1}, "mask_seed"),
    ],
    ids=str,
)
def test_bad_options_are_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        Subspaces(rows, **options)


def test_too_many_numbers_are_refused_and_change_nothing(rng, monkeypatch):
    monkeypatch.setattr(module, "_MOST_VALUES", 40 * 10 * 31)
    seen = rng.normal(size=(41, 10))
    detector = Subspaces(seen[:40])
    for refused in (lambda: Subspaces(seen), lambda: detector.update(seen[40])):
        with pytest.raises(ValueError, match="41 rows × 10 columns × 31 masks"):
            refused()
    assert len(detector.x) == 40
