"""The false alarms, power and threshold coverage of `CovarianceChange` at default settings."""

import os
from pathlib import Path

import numpy as np

from priorly.anomaly import CovarianceChange
from tests.anomaly.window_rates import LAWS, gaussian, measure

SHAPES = [(200, 5, 40), (1000, 10, 50), (2000, 3, 20)]
FITS = 200


def study():
    print(f"At 5%, over {FITS} fits of (rows, columns, window) = {SHAPES}")
    print("Rows | false alarms | the model's alone | a variance × 4 is found | 90% coverage")
    for name, law in LAWS.items():
        found = [measure(law, s, FITS, windows=1000, growth=4, with_coverage=True) for s in SHAPES]
        plain = [measure(law, shape, FITS // 2, calibration="model") for shape in SHAPES]
        cells = _cell(found, "rate", 1), _cell(plain, "rate"), _cell(found, "detection")
        print("", name, *cells, _cell(found, "covers"), "", sep=" | ", flush=True)
    # The model's interval is so narrow that it takes more windows to place the true threshold.
    sharp = [measure(gaussian, s, FITS, windows=10_000, with_coverage=True) for s in SHAPES]
    print("Gaussian coverage, with the truth from 10,000 windows:", _cell(sharp, "covers"))
    short = measure(LAWS["Wandering variance"], (100, 3, 60), FITS)
    print("False alarms on wandering variance at (100, 3, 60):", _cell([short], "rate"))
    if folder := os.environ.get("PRIORLY_DATA"):
        _adbench(Path(folder))
        _plant(np.load(Path(folder, "tennessee_eastman.npz")))
    return True


def _cell(found, key, digits=0):
    return ", ".join(f"{100 * np.mean(one[key]):.{digits}f}" for one in found)


def _adbench(folder, count=500, window=25):
    rng, rates = np.random.default_rng(0), {"auto": [], "model": []}
    for path in sorted(folder.glob("adbench/*.npz")):
        table = np.load(path)
        normal = table["X"][table["y"] == 0]
        if len(normal) < 2 * count or normal.shape[1] > count / 3:
            continue
        shuffles = [normal[rng.permutation(len(normal))[: count + 2000]] for _ in range(20)]
        for method, found in rates.items():
            fits = (CovarianceChange(s[:count], window, calibration=method) for s in shuffles)
            pairs = zip(fits, shuffles, strict=True)
            found.append(np.mean([fit.predict(rows[count:]).mean() for fit, rows in pairs]))
    for method, found in rates.items():
        spread = f"{min(found):.1%} to {max(found):.1%}, mean {np.mean(found):.1%}"
        print(f"{len(found)} ADBench tables, {count} rows, window {window}, {method}: {spread}")


def _plant(plant, window=20):
    for method in ("auto", "model"):
        detector = CovarianceChange(plant["train"], window, calibration=method)
        false = detector.predict(plant["normal"])
        found = np.mean([detector.predict(fault[160:]) for fault in plant["faults"]])
        print(
            f"Tennessee Eastman, {method}: {false.sum()} of {len(false)} false, {found:.0%} found"
        )
