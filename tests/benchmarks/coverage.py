"""How often the detectors' intervals and confidences hold, on simulated rows."""

from dataclasses import astuple, fields

from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, VonMisesFisher
from tests.anomaly import promises

FITS = 400
SHAPES = [(30, 3, 0.05), (200, 5, 0.05), (500, 10, 0.01)]


def study():
    print("Gaussian fits that keep the model")
    for shape in [(20, 2), (60, 3), (60, 20), (200, 10), (500, 50), (5000, 5)]:
        kinds = (Hotelling, VonMisesFisher)
        print(shape, *(promises.share_that_keeps_the_model(kind, *shape, 2000) for kind in kinds))
    print(*(field.name for field in fields(promises.Kept)))
    for kind in (Hotelling, VonMisesFisher, Neighbors):
        for law in promises.LAWS:
            for shape in SHAPES:
                # A model's interval is narrow, so its truth must be known closely.
                new_rows = 10_000 if kind is Neighbors else 100_000
                kept = promises.promises_kept(kind, law, *shape, FITS, new_rows)
                print(kind.__name__, law, shape, *(f"{x:.3f}" for x in astuple(kept)), flush=True)
    print("With labels: coverage of threshold, false_alarm_rate and detection_rate")
    for kind in (NaiveBayes, Neighbors):
        for count in (200, 1000):
            print(kind.__name__, count, promises.labelled_coverage(kind, count, FITS))
    return True
