"""The first ``verify()`` in a process, against the PyMC model that a user would write.

Every call is a new process, timed with its imports. Its compile caches are temporary ones.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.harness import Job

_ROWS = """
import numpy as np
mixing = np.array([[1, 0.5, 0], [0, 1, -0.3], [0, 0, 2]])
rows = [1, -2, 0.5] + np.random.default_rng(1).normal(size=(1000, 3)) @ mixing
"""
_OURS = """
from priorly import bayes
model = bayes.gaussian(prior=bayes.GaussianWishart(np.zeros(3), 0.01, 5, np.eye(3) / 5))
result = model.update_posterior(rows).verify(random_seed=1, progressbar=False)
assert result, result
trace = result.idata
"""
_BY_HAND = """
import pymc as pm
with pm.Model():
    cholesky, _, _ = pm.LKJCholeskyCov("cholesky", n=3, eta=1, sd_dist=pm.Exponential.dist(1))
    pm.MvNormal("y", pm.Normal("mean", 0, 10, shape=3), chol=cholesky, observed=rows)
    trace = pm.sample(1000, nuts_sampler="nutpie", chains=4, random_seed=1, progressbar=False)
"""
_ANSWER = """
print(trace["posterior"]["mean"].mean(("chain", "draw")).values.tolist())
"""


def _posterior_mean(script, caches, bytecode):
    flags = f"{os.environ.get('PYTENSOR_FLAGS', '')},base_compiledir={Path(caches, 'pytensor')}"
    environment = os.environ | {
        "PYTENSOR_FLAGS": flags.lstrip(","),
        "NUMBA_CACHE_DIR": str(Path(caches, "numba")),
        # Both sides import from bytecode, as after pip install, however this environment was made.
        "PYTHONPYCACHEPREFIX": str(bytecode),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-c", _ROWS + script + _ANSWER]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def _cold(script, bytecode):
    with TemporaryDirectory() as caches:
        return _posterior_mean(script, caches, bytecode)


def _agree(ours, theirs):
    """To a third of the least posterior sd."""
    return np.allclose(ours, theirs, atol=0.01)


def jobs():
    with TemporaryDirectory() as folder:
        bytecode = Path(folder, "bytecode")
        yield Job(
            "The first verify(), Gaussian of 3 columns, cold caches",
            partial(_cold, _OURS, bytecode),
            {"PyMC by hand": partial(_cold, _BY_HAND, bytecode)},
            2,
            _agree,
        )
        # The harness's first call of each, which it does not time, fills these caches.
        yield Job(
            "The first verify(), Gaussian of 3 columns, warm caches",
            partial(_posterior_mean, _OURS, Path(folder, "ours"), bytecode),
            {"PyMC by hand": partial(_posterior_mean, _BY_HAND, Path(folder, "theirs"), bytecode)},
            2,
            _agree,
        )
