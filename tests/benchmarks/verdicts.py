"""How often ``verify()`` is wrong: on right posteriors, and on posteriors with a planted error."""

import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, islice
from unittest import mock

import numpy as np

from priorly import PriorConflictWarning
from priorly.mcmc import verification
from tests.cases import CASES

RIGHT_CASES, PLANTED_CASES = 200, 50
MOST_FALSE_ALARMS = 3


@dataclass
class _Distorted:
    """Exact marginals whose first scalar is moved by ``shift`` sds, and widened."""

    exact: object
    shift: float
    widening: float

    def describe(self, probabilities):
        table = self.exact.describe(probabilities)
        mean, sd = table[0, :2]
        table[0] = mean + self.shift * sd + self.widening * (table[0] - mean)
        table[0, 1] = self.widening * sd
        return table


def _verdicts(count, rng, fewest_rows):
    verdicts = Counter()
    for case in islice(cycle(CASES.values()), count):
        rows = int(np.exp(rng.uniform(np.log(fewest_rows), np.log(1e4))))
        model = case.fitted(rows, int(rng.integers(2**31)))
        verdicts[model.verify(rng, progressbar=False).status] += 1
    return verdicts


def study():
    warnings.simplefilter("ignore", PriorConflictWarning)
    rng = np.random.default_rng(2)
    right = _verdicts(RIGHT_CASES, rng, fewest_rows=3)
    print(f"Right posteriors, 3 to 10,000 rows: {dict(right)}")
    judge = verification.judge
    for shift, widening in (0.2, 1), (0, 1.2), (0, 0.8):

        def misjudge(draws, run, marginals, axes, error=(shift, widening)):
            def distorted(name):
                is_first = name == next(iter(axes.dims))
                return _Distorted(marginals(name), *error) if is_first else marginals(name)

            return judge(draws, run, distorted, axes)

        with mock.patch.object(verification, "judge", misjudge):
            planted = _verdicts(PLANTED_CASES, rng, fewest_rows=10)
        print(f"One scalar moved by {shift} sd, with its sd × {widening}: {dict(planted)}")
    return right["disagrees"] <= MOST_FALSE_ALARMS
