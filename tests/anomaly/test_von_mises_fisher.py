import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly.anomaly import VonMisesFisher


def directions(width, kappa, count, rng):
    return stats.vonmises_fisher(np.eye(width)[0], kappa).rvs(count, random_state=rng)


def test_scores_and_held_out_scores_are_one_minus_a_cosine(rng):
    rows = directions(4, 10, 30, rng)
    detector = VonMisesFisher(rows * rng.lognormal(0, 30, (30, 1)))
    mean, _ = stats.vonmises_fisher.fit(rows)
    assert_allclose(detector.model, rows)
    assert_allclose(detector.mean, mean)
    assert_allclose(detector.predict_dissimilarity(1e-200 * rows), 1 - rows @ mean)
    others = [stats.vonmises_fisher.fit(np.delete(rows, i, 0))[0] for i in range(30)]
    assert_allclose(detector.a, 1 - (rows * others).sum(axis=1))


def test_moments_recover_the_dimension_and_the_concentration(rng):
    detector = VonMisesFisher(directions(6, 200, 5000, rng), calibration="model", random_seed=1)
    assert detector.m == pytest.approx(5, rel=0.06)
    assert 1 / (2 * detector.s) == pytest.approx(200, rel=0.06)
    assert detector.summary("kappa")["mean"].item() == pytest.approx(200, rel=0.03)
    assert detector.threshold == pytest.approx(stats.chi2.isf(0.05, 5) / 400, rel=0.03)


@pytest.mark.parametrize(("width", "kappa"), [(768, 50), (768, 1e6), (3, 1e6)])
def test_extreme_laws_give_finite_answers_and_keep_the_rate(rng, width, kappa):
    rows = directions(width, kappa, 2000, rng)
    detector = VonMisesFisher(rows[:1000], random_seed=1)
    assert detector.predict(rows[1000:]).mean() == pytest.approx(0.05, abs=0.03)
    assert np.isfinite([detector.m, detector.s, *detector.dis.logpdf(rows[:3])]).all()
    assert detector.summary("kappa")["mean"].item() == pytest.approx(kappa, rel=0.1)


def test_rows_with_no_direction_are_named(rng):
    rows = 3 + rng.normal(size=(20, 3))
    detector, rows[5] = VonMisesFisher(rows), 0
    for call in (VonMisesFisher, detector.update, detector.predict):
        with pytest.raises(ValueError, match="row 5: a row of zeros"):
            call(rows)
    with pytest.raises(ValueError, match="cancel out"):
        VonMisesFisher([[1, 0], [-1, 0], [0, 2], [0, -1]])
    with pytest.raises(ValueError, match="angles"):
        VonMisesFisher([0.1, 0.2, 0.3])
