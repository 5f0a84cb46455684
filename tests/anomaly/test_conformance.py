"""What every kind of detector promises."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from priorly.anomaly import Neighbors
from tests.anomaly.kinds import KINDS, ODD, PREDICTIVE, USUAL, counts, named, single

every_kind = pytest.mark.parametrize("kind", [*KINDS, PREDICTIVE], ids=named)
every_calibration = pytest.mark.parametrize(
    ("kind", "calibration"),
    [
        pytest.param(kind, method, id=f"{kind.name}, {method}")
        for kind in [*KINDS, PREDICTIVE]
        for method in ("model", "empirical", "blocked")[kind.is_labelled :]
    ],
)


@pytest.fixture
def seen(kind, rng):
    return counts(kind, 120, rng)


@pytest.fixture
def new(rng):
    return rng.poisson(np.repeat([USUAL, ODD], [70, 30], axis=0))


@every_kind
def test_a_shallow_copy_and_its_original_take_their_own_updates(kind, seen, new):
    original = kind.fit(seen[:60])
    before = answers(original, new)
    idle, busy = copy.copy(original), copy.copy(original)
    kind.update(busy, seen[60:], 60)
    assert_array_equal(answers(original, new), before)
    kind.update(original, seen[60:100], 60)
    assert_array_equal(answers(idle, new), before)


def answers(detector, new):
    calls = (detector.predict, detector.predict_dissimilarity, detector.p_value)
    return np.hstack([single(detector.threshold), *(single(call(new)) for call in calls)])


@every_kind
def test_anomalies_are_flagged_and_few_normal_rows(kind, seen, new):
    flags = kind.fit(seen).predict(data=new)
    assert flags[:70].mean() < 0.15
    assert flags[70:].mean() > 0.7


@every_calibration
def test_updates_equal_one_fit(kind, calibration, seen, new):
    whole, grown = (kind.fit(part, calibration=calibration) for part in (seen, seen[:40]))
    early = answers(grown, new)
    assert kind.update(grown, seen[40:110], 40) is grown
    for place in range(110, 120):
        kind.update(grown, seen[place], place)
    assert_allclose(answers(grown, new), answers(whole, new))
    assert not np.allclose(early, answers(whole, new))
    assert_allclose(grown.summary(random_seed=1), whole.summary(random_seed=1))


@every_calibration
@pytest.mark.parametrize("alpha", [0.3, 0.05, 0.001])
def test_p_values_agree_with_alarms_at_a_new_level(kind, calibration, alpha, seen, new):
    if kind.is_labelled and kind.detector is Neighbors:
        alpha = max(alpha, 0.02)
    detector = kind.fit(seen, calibration=calibration)
    detector.predict(new)
    detector.significance_level = alpha
    fresh = kind.fit(seen, calibration=calibration, significance_level=alpha)
    assert detector.threshold == fresh.threshold
    assert detector.calibration.method == calibration
    assert_array_equal(single(detector.p_value(new)) <= alpha, detector.predict(new))


@every_calibration
def test_anomaly_probability_is_the_share_of_thresholds_passed(kind, calibration, seen, new):
    detector = kind.fit(seen, calibration=calibration, random_seed=1)
    limits = detector.to_arviz(var_names="threshold").posterior["threshold"].values.ravel()
    passed = single(detector.predict_dissimilarity(new))[:, None] > limits
    assert_allclose(single(detector.anomaly_probability(new)), passed.mean(axis=1), atol=0.03)


@every_calibration
def test_confidence_is_the_posterior_chance_of_a_low_rate(kind, calibration, seen):
    detector = kind.fit(seen, calibration=calibration, significance_level=0.1, random_seed=1)
    usual, detector.confidence = single(detector.threshold), 0.9
    rates = detector.to_arviz(var_names="false_alarm_rate").posterior["false_alarm_rate"]
    assert single(detector.threshold) >= usual
    assert 0.88 < (rates <= 0.1).mean() <= (0.92 if calibration == "model" else 1)


@every_kind
def test_false_discovery_rate_is_scipys_benjamini_hochberg(kind, seen, new):
    detector = kind.fit(seen)
    adjusted = stats.false_discovery_control(single(detector.p_value(new)))
    flags = detector.predict(new, false_discovery_rate=0.1)
    assert_array_equal(flags, adjusted <= 0.1)
    assert 10 < flags.sum() < 40


@every_kind
def test_explanation_accounts_for_the_score(kind, seen, new):
    detector = kind.fit(seen)
    explained, scores = detector.explain(new), single(detector.predict_dissimilarity(new))
    if "label" in explained:
        k, _ = single(detector.thre)
        odd = explained["label"].groupby("row").sum()
        assert_allclose(np.log((odd + 0.5) / (k - odd + 0.5) * 3), scores)
    elif "distance" in explained:
        assert_allclose(explained["distance"].groupby("row").mean(), scores)
    else:
        assert_allclose(explained.sum(axis=1), scores)
        assert explained[70:].mean().idxmax() == 2


@every_kind
def test_row_scores_the_same_alone_or_among_100(kind, seen, new):
    detector = kind.fit(seen)
    alone = np.concatenate([single(detector.predict_dissimilarity(row)) for row in new])
    assert_allclose(alone, single(detector.predict_dissimilarity(new)), rtol=1e-10)


@every_kind
def test_callers_edits_change_nothing(kind, seen, new):
    given, labels = seen.copy(), kind.labels_for(seen)
    detector = kind.fit(given, labels)
    given[:], labels[:] = 0, False
    for name in ("model", "mean", "sigma", "a", "x", "y", "trans"):
        if isinstance(array := getattr(detector, name, None), np.ndarray):
            array[:] = 0
    detector.settings.clear()
    assert_allclose(answers(detector, new), answers(kind.fit(seen), new))


@every_kind
def test_copies_and_settings_give_the_same_answers(kind, seen, new):
    detector = kind.fit(seen, significance_level=0.1, confidence=0.8, random_seed=1)
    expected = answers(detector, new)
    alike = kind.fit(seen, **detector.settings)
    for other in (pickle.loads(pickle.dumps(detector)), copy.deepcopy(detector), alike):
        assert_array_equal(answers(other, new), expected)
        assert other.summary().equals(detector.summary())


@every_calibration
def test_posterior_has_the_summarys_draws_and_survives_netcdf(kind, calibration, seen, tmp_path):
    import xarray as xr

    detector = kind.fit(seen, calibration=calibration)
    detector.to_arviz(draws=100).to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    posterior = xr.load_dataset(tmp_path / "draws.nc", group="posterior", engine="h5netcdf")
    names = ["threshold", "false_alarm_rate", *["detection_rate"] * kind.is_labelled]
    assert_allclose(detector.summary(draws=100)["mean"], [posterior[n].mean() for n in names])
    assert all(np.isfinite(variable).all() for variable in posterior.values())


@every_kind
def test_arviz_summarises_and_plots_the_whole_posterior(kind, seen):
    import arviz as az
    import matplotlib.pyplot as plt

    idata = kind.fit(seen, significance_level=0.1).to_arviz(draws=50, random_seed=1)
    assert az.summary(idata).index[0].startswith("threshold")
    az.plot_forest(idata, combined=True)
    plt.close("all")


def test_an_option_that_needs_a_refit_cannot_be_assigned(rows):
    with pytest.raises(AttributeError, match="Make a new detector"):
        Neighbors(rows).k_determine = 20


def test_fitting_and_predicting_load_no_heavy_package():
    script = (
        "import sys; from priorly import anomaly as a;"
        "[k([[1, 2], [2, 1], [4, 4]]).update([3, 1]).p_value([9, 1])"
        " for k in (a.VonMisesFisher, a.Neighbors)]; a.Hotelling([1, 2, 4]).predict(9);"
        "print([m for m in ('pymc', 'arviz', 'matplotlib', 'pandas') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
