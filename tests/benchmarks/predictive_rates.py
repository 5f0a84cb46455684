"""`Predictive`'s false alarms on real counts, and its promises on simulated rows."""

import numpy as np

from tests.anomaly import predictive_rates as measure
from tests.anomaly import unequal_sizes
from tests.shared_data import shared_csv

SIZES, ALPHA = (30, 200), 0.05


def study():
    tweets()
    hidden_spread()
    long_memory()
    right_models()
    report_unequal_sizes()
    return True


def tweets():
    counts = shared_csv("tweet_counts.csv")["value"].to_numpy()
    protocols = {
        **{f"{n} at random": list(measure.random_splits(counts, n, 200)) for n in (100, 500, 2000)},
        "half at random": list(measure.random_splits(counts, len(counts) // 2, 50)),
        **{f"{n} in time": list(measure.splits_in_time(counts, n, 144)) for n in (288, 2016, 8064)},
        "first half": [np.array_split(counts, 2)],
    }
    print(f"Tweet counts: mean percentage flagged at {measure.ALPHAS}, and the worst split's")
    for name, splits in protocols.items():
        for options in ({}, {"confidence": 0.95}, {"calibration": "model"}):
            rates = 100 * measure.alarm_rates(splits, **options)
            print(name, len(splits), options, rates.mean(0).round(2), rates.max(0).round(2))


def hidden_spread():
    print(f"Negative binomial counts of mean 10: mean percentage flagged at {measure.ALPHAS}")
    rng = np.random.default_rng(0)
    for ratio in (1.25, 1.5, 2, 4):
        for size in (30, 100, 1000):
            counts = rng.negative_binomial(10 / (ratio - 1), 1 / ratio, (300, size + 10_000))
            rates = measure.alarm_rates(np.split(each, [size]) for each in counts)
            print(f"variance {ratio} × mean, {size} rows", (100 * rates.mean(0)).round(2))


def long_memory():
    print(f"Counts whose log rate is AR(1): mean percentage flagged at {measure.ALPHAS}")
    rng = np.random.default_rng(0)
    for correlation in (0.5, 0.9, 0.99):
        for size in (288, 2016):
            series = (measure.drifting_counts(correlation, size + 10_000, rng) for _ in range(300))
            rates = measure.alarm_rates(np.split(each, [size]) for each in series)
            print(correlation, f"{size} rows", (100 * rates.mean(0)).round(2))


def right_models():
    print("The right model: the share that keeps it, the mean rate, and the coverage")
    for name, world in measure.WORLDS.items():
        fits = 50 if name.startswith("multinomial") else 100
        for size in SIZES:
            kept = measure.share_that_keeps_the_model(world, size, 3 * fits)
            # The interval is narrow, so its truth must be known closely.
            found = measure.rate_and_coverage(world, size, ALPHA, fits, 200_000)
            print(name, size, f"{kept:.3f}", *(f"{x:.4f}" for x in found), flush=True)


def report_unequal_sizes():
    print("Unequal sizes: percentage flagged at 1% by size, and of tripled rates at size 200")
    for name, scenario in unequal_sizes.SCENARIOS.items():
        for row_count, fit_count in (30, 40), (1000, 10):
            rates, detection_rate = unequal_sizes.measure_rates(
                scenario, unequal_sizes.draw_two_sizes, row_count, fit_count
            )
            print(name, row_count, (100 * rates).round(1), f"{detection_rate:.0%}", flush=True)
