"""The failures before a known number of successes, with the beta belief of `binomial`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from priorly import limits
from priorly.arrays import Array, of_counts
from priorly.distributions.beta_negative_binomial import beta_negative_binomial
from priorly.distributions.freezing import freeze
from priorly.families.base import Simulated, Symbols, Transformed
from priorly.families.binomial import TrialLikelihood
from priorly.families.rows import Rows, Totals
from priorly.results import Draws


@dataclass(frozen=True)
class Failures(Transformed, TrialLikelihood):
    """y − ``first`` ~ NegativeBinomial(successes, p). The geometric has one success."""

    successes: float = 1.0
    first: int = 0

    def terms(self, rows: Rows) -> tuple[Array, Array, Array]:
        failures, r = rows.values - self.first, self.successes
        orders = of_counts(lambda k: -special.betaln(k + 1, r) - np.log(k + r), failures)
        return np.broadcast_to(r, failures.shape), failures, orders

    def given(self, parameters: Draws) -> Any:
        # NumPy draws no count past int64, which a prior with mass near zero can ask for.
        p = np.maximum(parameters["p"], self.successes / limits.COUNT)
        return stats.nbinom(self.successes, p, loc=self.first)

    def simulate_totals(
        self, parameters: Draws, statistics: Totals, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        successes, failures = statistics.counts
        drawn = Failures(float(successes)).given(parameters).rvs(random_state=rng)
        yield "most likely p", successes / (successes + failures), successes / (successes + drawn)

    def frozen(self, alpha: Array) -> Any:
        return freeze(stats.beta, *alpha.tolist())

    def predictive(self, alpha: Array, size: float) -> Any:
        return beta_negative_binomial(self.successes, *alpha.tolist(), loc=self.first)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        if self.first:
            return pm.Geometric.dist(parameters["p"], size=rows)
        return pm.NegativeBinomial.dist(n=np.asarray(self.successes), p=parameters["p"], size=rows)
