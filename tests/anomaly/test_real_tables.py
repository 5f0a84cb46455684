"""False alarms and detection on public tables, at default settings."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, VonMisesFisher
from tests.anomaly import real_tables
from tests.shared_data import messages, plant, shared_csv


@pytest.mark.parametrize("kind", [Hotelling, VonMisesFisher, Neighbors])
@pytest.mark.parametrize(("count", "alpha"), real_tables.SIZES_AND_LEVELS)
def test_false_alarms_are_near_the_level_on_every_table(kind, count, alpha):
    error, worst = real_tables.error_and_worst(real_tables.false_alarm_ratios(kind, count, alpha))
    assert error <= 0.25
    assert worst <= 1.6


def test_plant_keeps_its_rate_and_most_of_its_detection():
    make = partial(Hotelling, significance_level=0.01)
    alarms, found = real_tables.plant_rates(make)
    textbook_alarms, textbook_found = real_tables.plant_rates(partial(make, calibration="model"))
    assert alarms <= 0.02 < 0.05 < textbook_alarms
    assert found.mean() >= textbook_found.mean() - 0.04


def test_plant_under_two_textbook_charts_gives_yins_table():
    train, normal, faults = (rows[..., np.r_[:22, 41:52]] for rows in plant())
    detector = Hotelling(train, 1 - 0.99**2, n_components=9, calibration="model")
    published = [99.88, 98.75, 12.88, 100, 33.63, 100, 100, 98, 8.38, 60.5, 78.88, 99.13, 95.38]
    found = [100 * detector.predict(rows).mean() for rows in (*faults, normal[160:])]
    assert_allclose(found, [*published, 100, 14.13, 6.13], atol=0.006)


def test_neighbors_rank_anomalies_as_well_as_the_fifth_nearest_distance():
    def fifth_nearest(seen, new, is_scaled):
        sds = np.where(is_scaled & (seen.std(axis=0) > 0), seen.std(axis=0), 1)
        return np.partition(cdist(new / sds, seen / sds), 4)[:, 4]

    peers = [partial(fifth_nearest, is_scaled=flag) for flag in (False, True)]
    scorers = [lambda seen, new: Neighbors(seen).predict_dissimilarity(new), *peers]
    ours, *theirs = np.mean(list(real_tables.areas_under_roc(scorers).values()), axis=0)
    assert ours >= max(theirs)


def test_spam_gives_the_published_table_and_balanced_recalls():
    (counts, labels), (new, is_spam) = messages()
    detector = NaiveBayes(counts, labels)
    flags = detector.predict_dissimilarity(new) + np.log(labels.mean() / (1 - labels.mean())) > 0
    assert np.bincount(2 * is_spam + flags).tolist() == [1203, 5, 11, 174]
    assert real_tables.balanced_recall(detector.predict(new), is_spam) >= 0.96


@pytest.mark.parametrize(("gender", "kappa"), [("female", 96.4), ("male", 20.3)])
def test_household_concentrations(gender, kappa):
    spending = shared_csv("household.csv").query("gender == @gender")
    detector = VonMisesFisher(spending[["housing", "food", "service"]])
    assert detector.kappa == detector.dis.kappa == pytest.approx(kappa, abs=0.05)
