"""`stationary_mass` and `zero_inflated_spearman`, beside what one would write by hand."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import partial

import numpy as np
from scipy import stats

from priorly.diagnostics import stationary_mass, zero_inflated_spearman
from tests.benchmarks.harness import Job
from tests.diagnostics.dependent import sparse_pairs, sticky_stream

TAU = 40


def unseen_by_hand(stream):
    places = defaultdict(list)
    for place, symbol in enumerate(stream.tolist()):
        places[symbol].append(place)
    far = [
        len(own) - bisect_left(own, place + TAU) + bisect_right(own, place - TAU)
        for own in places.values()
        for place in own
    ]
    return np.bincount(far)[0] / len(stream)


def rho_by_hand(x, y):
    return 12 * np.cov(stats.rankdata(x), stats.rankdata(y), ddof=0)[0, 1] / len(x) ** 2


def spearman_by_hand(x, y):
    x_up, y_up = np.sort(x), np.sort(y)
    return rho_by_hand(x, y), rho_by_hand(x_up, y_up[::-1]), rho_by_hand(x_up, y_up)


def interval_by_hand(x, y):
    options = {"paired": True, "n_resamples": 4000, "method": "percentile", "vectorized": False}
    return stats.bootstrap(
        (x, y), rho_by_hand, confidence_level=0.89, **options
    ).confidence_interval


def spearman(x, y):
    found = zero_inflated_spearman(x, y)
    return found.rho, *found.bounds


def interval(x, y):
    return zero_inflated_spearman(x, y).summary().to_numpy()[0, 2:]


def unseen(stream):
    return stationary_mass(stream, tau=TAU).unseen


def jobs():
    rng = np.random.default_rng(0)
    for count in (5000, 1_000_000):
        stream, _ = sticky_stream(rng, count)
        peers = {"Python, by bisection": partial(unseen_by_hand, stream)}
        yield Job(f"stationary_mass, {count:,}", partial(unseen, stream), peers, 2, np.isclose)
    for count in (1000, 1_000_000):
        pairs = sparse_pairs(rng, count, 0.5, 0.6)
        peers = {"SciPy's rankdata": partial(spearman_by_hand, *pairs)}
        yield Job(f"rho and bounds, {count:,}", partial(spearman, *pairs), peers, 2, np.allclose)
    pairs, near = sparse_pairs(rng, 1000, 0.5, 0.6), partial(np.allclose, atol=0.01)
    peers = {"SciPy's bootstrap": partial(interval_by_hand, *pairs)}
    yield Job("rho's interval, 1,000", partial(interval, *pairs), peers, 2, near)
