"""Shares that are unit-Lindley with an unknown mean ``mu``, and the conjugate belief about it."""

from dataclasses import astuple, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from priorly.arrays import Array, kept_digits, row_blocks
from priorly.distributions.averaged import averaged
from priorly.distributions.curves import EachMarginals
from priorly.distributions.lindley_conjugate import (
    LindleyConjugate,
    TiltedBeta,
    log_density_of_logit,
)
from priorly.distributions.marginals import Marginals
from priorly.distributions.quadrature import NODES, Rule
from priorly.distributions.tabulated import normalised
from priorly.distributions.unit_lindley import unit_lindley
from priorly.families.base import CONFLICT_TAIL, Declare, Family, Symbols, Transformed
from priorly.families.rows import Rows
from priorly.families.sums import Summed, Sums
from priorly.results import Draws

_LARGEST_ANCHOR = 1e14


@dataclass(frozen=True)
class UnitLindley(Transformed, Summed):
    """y has the density (1 − μ)² / (μ (1 − y)³) × exp(−y (1 − μ) / (μ (1 − y)))."""

    scalars = ("mu",)
    term_names = ("y / (1 − y)",)

    def terms(self, values: Array) -> Array:
        return (values / (1 - values))[..., None]

    def log_base(self, weight: Any, sums: Array) -> Any:
        """Of single rows only: that of several is no function of their sum."""
        return 3 * weight * np.log1p(sums[..., 0])

    def statistics(self, rows: Rows) -> Sums:
        odds = self.terms(rows.values)
        return Sums(
            rows.weight, rows.total(odds[:, 0])[..., None], rows.total(self.log_base(1, odds))
        )

    def log_kernel(self, parameters: Draws, weight: Any, sums: Array) -> Array:
        with np.errstate(all="ignore"):
            logits = special.logit(parameters["mu"])
            return log_density_of_logit(2 * weight, sums[..., 0], weight, logits)

    def expected_terms(self, parameters: Draws) -> Array:
        mu = parameters["mu"]
        return (mu * (1 + mu) / (1 - mu))[..., None]

    def varies(self, statistics: Sums) -> bool:
        return True

    def pool(self, statistics: Sums) -> Rows:
        # One row would do, but for its rounding near 1. The second makes up for that.
        odds = min(statistics.means[0], _LARGEST_ANCHOR) if statistics.weight else 1.0
        shares = special.expit(np.log(odds) - np.arange(2))
        first, second = self.terms(shares)[:, 0]
        rest = (statistics.weight * first - statistics.sums[0]) / (first - second)
        return Rows(shares, np.array([statistics.weight - rest, rest]))

    def objective(self) -> LindleyMean:
        return LindleyMean(TiltedBeta(0.0, 0.0, 0.0), self)

    def profile(self, statistics: Sums, name: str, entry: int) -> Any:
        values = self.objective().update(statistics).tilted.law.dist.law.points[::16]
        return normalised(
            values, self.log_kernel({name: values}, statistics.weight, statistics.sums)
        )

    def given(self, parameters: Draws) -> Any:
        return unit_lindley(parameters["mu"])

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        from priorly.symbolic import lindley

        return lindley.UnitLindley.dist(pm.math.logit(parameters["mu"]), size=rows)


@dataclass(frozen=True)
class LindleyMean(Family):
    tilted: TiltedBeta
    likelihood: UnitLindley
    is_vectorised: ClassVar[bool] = False

    @property
    def source(self) -> str:
        return "by quadrature" if self.tilted.b else super().source

    def update(self, statistics: Sums) -> Self:
        (a, b, c), count = astuple(self.tilted), float(statistics.weight)
        tilted = TiltedBeta(a + 2 * count, b + float(statistics.sums[0]), c + count)
        return replace(self, tilted=tilted)

    def log_normalizer(self) -> float:
        return self.tilted.log_normalizer

    def log_normalizer_error(self) -> float:
        return float(self.tilted.grid.doubt(np.exp(self._nodes[1]))) if self.tilted.b else 0.0

    def why_improper(self) -> str | None:
        return None if self.tilted.a else "the reference prior needs a row. Add one"

    def conflict(self, statistics: Sums) -> str | None:
        # The uniform expects nothing, and as the default it should cost an update nothing.
        if self.why_improper() or astuple(self.tilted) == (1, 0, 2):
            return None
        logits, log_weights = self.update(statistics)._nodes
        settled, before = special.expit(np.exp(log_weights) @ logits), self.tilted.law
        side = "sf" if settled > before.median() else "cdf"
        if getattr(before, side)(settled) > CONFLICT_TAIL:
            return None
        alone = self.likelihood.objective().update(statistics).tilted.law
        if getattr(alone, side)(settled) <= 0.95:
            return None
        found, expected = alone.median(), before.median()
        return f"the data put mu near {found:.4g}, but the prior expects {expected:.4g}"

    def log_density(self, parameters: Draws) -> Draws:
        return {"mu": self.tilted.logpdf(parameters["mu"])}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        odds, (a, b, c) = self.likelihood.terms(rows.values), astuple(self.tilted)
        after = np.array([a + 2 * powers, kept_digits(b + powers * odds[:, 0], b), c + powers])
        logs, sound = np.full(len(rows), np.nan), np.flatnonzero((after[:2] > 0).all(axis=0))
        for block in row_blocks(len(sound), 2 * NODES):
            logs[sound[block]] = _log_normalizers(after[:, sound[block], None])
        return logs - self.log_normalizer() + self.likelihood.log_base(powers, odds)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {"mu": self.tilted.draw(rng, size)}

    def marginals(self, name: str) -> Marginals:
        return EachMarginals(lambda _: self.tilted.law)

    def frozen(self) -> LindleyConjugate:
        return LindleyConjugate(*astuple(self.tilted))

    def predictive(self, size: float) -> Any:
        logits, log_weights = self._nodes
        return averaged(unit_lindley(special.expit(logits)), log_weights)

    def constants(self, guide: Self) -> Draws:
        logits, log_weights = guide._nodes
        shift = np.exp(log_weights) @ logits
        spread = np.sqrt(np.exp(log_weights) @ (logits - shift) ** 2)
        given = np.array([*astuple(self.tilted), self.log_normalizer(), special.expit(shift)])
        return {"conjugate": given, "shift": np.asarray(shift), "spread": np.asarray(spread)}

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from pymc.distributions.transforms import logodds

        from priorly.symbolic import Whitened, lindley

        prior = lindley.LindleyConjugate.dist(*(constants["conjugate"][i] for i in range(5)))
        transform = Whitened(constants["shift"], constants["spread"], logodds)
        return {"mu": variable("mu", prior, transform)}

    @property
    def _nodes(self) -> tuple[Array, Array]:
        """Logits of ``mu``, and their log weights."""
        grid = self.tilted.grid
        return grid.points[0], special.log_softmax(grid.log_masses)


def _log_normalizers(abc: Array) -> Array:
    """``abc`` has shape (3, beliefs, 1)."""
    a, b, c = abc
    return Rule.of(lambda at: log_density_of_logit(a, b, c, at), len(a), 2 * NODES - 1).log_areas
