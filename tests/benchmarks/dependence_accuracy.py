"""The error of `stationary_mass`, and the coverage of `zero_inflated_spearman`'s interval."""

import numpy as np

from priorly.diagnostics import stationary_mass
from tests.diagnostics.dependent import coverage, sticky_stream, true_masses


def study():
    rng = np.random.default_rng(0)
    print("Length | repeats | true | Good-Turing | estimate | its RMS error | median tau | flat")
    for length, repeat in [(5000, 0), (5000, 0.8), (5000, 0.98), (500, 0.8), (500, 0.98)]:
        runs = []
        for _ in range(200):
            stream, chances = sticky_stream(rng, length, repeat=repeat)
            found, truth = stationary_mass(stream), true_masses(stream, chances)[0]
            runs.append(
                [truth, found.unseen_by_tau[1], found.unseen, found.tau, found.has_flattened]
            )
        truth, plain, ours, taus, flat = np.transpose(runs)
        means = truth.mean(), plain.mean(), ours.mean(), np.sqrt(np.mean((ours - truth) ** 2))
        rest = f"{np.median(taus):.0f}", f"{flat.mean():.0%}"
        print(length, repeat, *(f"{mean:.3f}" for mean in means), *rest, sep=" | ", flush=True)
    print("90% coverage in 1,000 samples, at dependence 0, 0.5 and 0.9: 30 pairs | 200 pairs")
    for zeros, is_count in [(0.2, True), (0.8, True), (0.95, True), (0.6, False)]:
        cells = [
            ", ".join(f"{100 * coverage(n, a, zeros, is_count, 1000):.0f}" for a in (0, 0.5, 0.9))
            for n in (30, 200)
        ]
        print("Poisson" if is_count else "Exponential", zeros, *cells, sep=" | ", flush=True)
    return True
