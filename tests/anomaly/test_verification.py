"""The check of a threshold's posterior by NUTS. Each kind of limit compiles one model."""

import numpy as np
import pytest

from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, VonMisesFisher
from priorly.anomaly.calibration.chi_squared import ScaledChiSquared
from priorly.anomaly.calibration.f_limit import FLimit
from priorly.families.multinomial import Dirichlet
from tests.anomaly.promises import rows_of

LABELS = np.arange(90) % 3
DETECTORS = {
    "F limit": lambda rows: Hotelling(rows, calibration="model"),
    "two charts": lambda rows: Hotelling(rows, calibration="model", n_components=1),
    "scaled χ²": lambda rows: VonMisesFisher(rows, calibration="model"),
    "empirical": lambda rows: Neighbors(rows),
    "extended": lambda rows: Hotelling(rows, 0.001, calibration="empirical"),
    "blocked": lambda rows: VonMisesFisher(rows, calibration="blocked", confidence=0.9),
    "pairs": lambda rows: Neighbors(rows + LABELS[:, None], LABELS),
    "balanced": lambda rows: NaiveBayes(np.round(rows + 2 * np.eye(3)[LABELS // 2]), LABELS > 1),
}


@pytest.fixture
def rows(rng):
    return rows_of("gaussian", 90, 3, rng)


@pytest.mark.parametrize("name", DETECTORS)
def test_right_posterior_agrees(rows, name):
    detector = DETECTORS[name](rows)
    result = detector.verify(random_seed=1, progressbar=False)
    assert result.status == "agrees", result
    assert set(detector.summary().index) <= set(result.table.index.get_level_values("parameter"))
    assert result.idata.posterior["threshold"].shape[:2] == (4, 1000)


PLANTED = {
    "F limit": (FLimit, "draw_score_laws", lambda law: FLimit(law.rows - 20, law.rank)),
    "scaled χ²": (
        ScaledChiSquared,
        "_draw_exactly",
        lambda law: ScaledChiSquared(law.count // 2, law.freedom, law.scale, law.log_gap),
    ),
    "empirical": (Dirichlet, "draw", lambda law: Dirichlet(2 * law.alpha, law.likelihood)),
    "balanced": (Dirichlet, "draw", lambda law: Dirichlet(2 * law.alpha, law.likelihood)),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_error_disagrees(rows, name, monkeypatch):
    owner, method, spoil = PLANTED[name]
    right = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda law, *rest: right(spoil(law), *rest))
    assert DETECTORS[name](rows).verify(random_seed=1, progressbar=False).status == "disagrees"


def test_rows_that_do_not_vary_are_inconclusive():
    result = Hotelling(np.ones((10, 2))).verify(random_seed=1, progressbar=False)
    assert result.status == "inconclusive"
    assert "do not vary" in repr(result)
