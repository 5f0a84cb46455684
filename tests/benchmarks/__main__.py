"""Run the benchmarks: ``python -m tests.benchmarks [name ...]``."""

import argparse
import importlib

from tests.benchmarks.harness import run

SPEED = ["updates", "groups", "hotelling", "detectors", "predictive", "sampling"]
ON_REQUEST = [
    "families",
    "first_verify",
    "graphs",
    "lindley",
    "metric",
    "covariance_change",
    "dependence",
]
STUDIES = [
    "verdicts",
    "alarms",
    "coverage",
    "phase_one",
    "calls",
    "pooling",
    "predictive_rates",
    "change_points",
    "subspaces",
    "covariance_rates",
    "dependence_accuracy",
    "lindley_coverage",
]

parser = argparse.ArgumentParser(description="Print priorly's speed as ratios against its peers.")
parser.add_argument(
    "names", nargs="*", help=f"of {SPEED} (the default), {ON_REQUEST} and {STUDIES}"
)
names = parser.parse_args().names or SPEED
if unknown := set(names) - {*SPEED, *ON_REQUEST, *STUDIES}:
    parser.error(f"no benchmark is called {sorted(unknown)}")

sound = []
for name in names:
    module = importlib.import_module(f"tests.benchmarks.{name}")
    sound += [module.study()] if name in STUDIES else [run(job) for job in module.jobs()]
raise SystemExit(not all(sound))
