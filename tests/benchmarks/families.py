"""Every conjugate pair beside conjugate-models, which takes sums and checks no rows."""

from functools import partial

import numpy as np

from tests.benchmarks.harness import Job
from tests.pairs import PAIRS

# Their answer is wrong for the first three. In the others a product of many rows leaves the floats.
_UNCHECKED = (
    "exponential_gamma",
    "hypergeometric_beta_binomial",
    "von_mises_known_concentration",
    "gamma",
    "gamma_known_rate",
    "beta",
)
# It takes one row at a time, which `updates` times.
_LEFT_OUT = "bernoulli_beta"


def _quietly(theirs, rows):
    with np.errstate(all="ignore"):
        return theirs(rows)


def jobs():
    rng = np.random.default_rng(1)
    for name, pair in PAIRS.items():
        for size in () if name == _LEFT_OUT else (100, 1_000_000):
            rows, check = pair.rows(size, rng), None if name in _UNCHECKED else np.allclose
            peer = {"conjugate-models": partial(_quietly, pair.theirs, rows)}
            yield Job(f"{name}, {size:,} rows", partial(pair.ours, rows), peer, 2, check)
