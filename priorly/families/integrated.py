"""A conjugate belief with no closed-form normaliser: gamma priors times the rows' likelihood.

Updates add statistics, as in any family. Answers come from a quadrature over the logs of the one
or two positive unknowns.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, row_blocks
from priorly.distributions.averaged import averaged
from priorly.distributions.curves import EachMarginals, curve_law
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.quadrature import NODES, Grid, given_first
from priorly.families.base import CONFLICT_TAIL, Declare, Family, Symbols, row_constants
from priorly.families.integrated_law import IntegratedLaw
from priorly.families.rows import Rows
from priorly.families.sums import Summed, Sums
from priorly.results import Draws, unflatten

_MOST_DOUBT = 1e-9
_NEGLIGIBLE_LOG_WEIGHT = -32


class Start(NamedTuple):
    """A density ∝ (x + origin)^(shape − 1) × exp(−rate × x). Rate 0 is improper."""

    shape: float = 0.0
    rate: float = 0.0
    origin: float = 0.0

    def law(self) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate) if self.rate else None

    def log_kernel(self, x: Array) -> Array:
        return (self.shape - 1) * np.log(x + self.origin) - self.rate * x

    def log_constant(self) -> float:
        return special.gammaln(self.shape) - self.shape * np.log(self.rate) if self.rate else 0.0


@dataclass(frozen=True)
class Integrated(Family):
    """``starts`` has the prior of each of the likelihood's scalars."""

    starts: tuple[Start, ...]
    likelihood: Summed
    statistics: Sums
    is_vectorised: ClassVar[bool] = False

    @property
    def source(self) -> str:
        return "by quadrature" if self.starts else super().source

    @classmethod
    def of(cls, gammas: Mapping[str, Any], likelihood: Summed, *rest: Any) -> Self:
        """From a shape and a rate, or None for the reference prior, of each scalar."""
        default = (0.0, 0.0, likelihood.reference_origin)
        starts = tuple(Start(*gammas[name] or default) for name in likelihood.scalars)
        return cls(starts, likelihood, likelihood.no_statistics(), *rest)

    def update(self, statistics: Sums) -> Self:
        return replace(self, statistics=self.statistics.merge(statistics))

    def log_normalizer(self) -> Any:
        if not self.statistics.weight:
            return sum(start.log_constant() for start in self.starts)
        return float(special.logsumexp(self._grid.log_masses))

    def log_normalizer_error(self) -> float:
        if not (self.statistics.weight and self.starts):
            return 0.0
        return float(self._grid.doubt(special.softmax(self._grid.log_masses)))

    def why_improper(self) -> str | None:
        if all(start.rate for start in self.starts):
            return None
        if self.statistics.weight and self.likelihood.varies(self.statistics):
            return None
        return (
            "the reference prior needs rows that differ, by more than a part in a million. "
            "Add rows, or pass a proper prior"
        )

    def conflict(self, statistics: Sums) -> str | None:
        if not self.starts or self.why_improper():
            return None
        nodes, log_weights = self.update(statistics)._weighty_nodes
        alone = self.likelihood.objective().update(statistics)
        for name in self.likelihood.scalars:
            settled = np.exp(np.exp(log_weights) @ np.log(nodes[name]))
            before = self.marginals(name).frozen(0)
            side = "sf" if settled > before.median() else "cdf"
            if getattr(before, side)(settled) > CONFLICT_TAIL or alone.why_improper():
                continue
            if getattr(own := alone.marginals(name).frozen(0), side)(settled) > 0.95:
                found, expected = own.median(), before.median()
                return f"the data put {name} near {found:.4g}, but the prior expects {expected:.4g}"
        return None

    def log_density(self, parameters: Draws) -> Draws:
        terms = {
            name: start.log_kernel(parameters[name]) - start.log_constant()
            for name, start in self._named_starts.items()
        }
        if self.statistics.weight:
            seen, first = self.statistics, self.likelihood.primary[0]
            kernel = self.likelihood.log_kernel(parameters, seen.weight, seen.sums)
            terms[first] = terms.get(first, 0) + kernel - self._log_gain
        return terms

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        scores, shape = np.empty(len(rows)), self._grid.log_masses.shape
        nodes, log_weights = self._nodes
        for block in row_blocks(len(rows), len(log_weights), 2**19):
            with np.errstate(all="ignore"):
                logs = log_weights[:, None] + self._log_change(nodes, rows[block], powers[block])
                peaks = (logs := np.where(np.isnan(logs), -np.inf, logs)).max(axis=0)
                totals = (shares := np.exp(logs - peaks)).sum(axis=0)
            scores[block] = peaks + np.log(totals)
            if self.starts:
                is_sound = self._grid.doubt(shares.reshape(*shape, -1) / totals) < _MOST_DOUBT
                for row in block.start + np.flatnonzero(~is_sound):
                    scores[row] = self._log_predictive_afresh(rows[[row]], powers[row])
        return scores

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        count, names = int(np.prod(size)), self.likelihood.scalars
        if not self.statistics.weight or not names:
            gammas = self._named_starts.items()
            draws = {
                k: np.maximum(rng.gamma(s.shape, 1 / s.rate, count), 1e-150) for k, s in gammas
            }
            return unflatten(draws, size)
        draws = {names[0]: self.marginals(names[0]).frozen(0).ppf(rng.random(count))}
        for name in names[1:]:
            draws[name], firsts = np.empty(count), np.log(draws[names[0]])
            for block in row_blocks(count, 4 * NODES, 2**18):
                rule = given_first(self.log_density_of_logs(names[0]), firsts[block], 4 * NODES)
                draws[name][block] = np.exp(rule.quantiles(rng.random(len(rule.steps))))
        return unflatten(draws, size)

    def marginals(self, name: str) -> Marginals:
        if not self.statistics.weight:
            start = self._named_starts[name]
            return ScipyMarginals(stats.gamma, (start.shape,), scale=1 / start.rate)
        return EachMarginals(lambda _: self._scalar_laws[name])

    def frozen(self) -> Any:
        starts = {name: start.law() for name, start in self._named_starts.items()}
        return IntegratedLaw(starts, self)

    def predictive(self, size: float) -> Any:
        nodes, log_weights = self._weighty_nodes
        return averaged(self.likelihood.given(nodes), log_weights)  # type: ignore[attr-defined]

    def constants(self, guide: Self) -> Draws:
        constants: Draws = {}
        for name, start in self._named_starts.items():
            given = {"shape": start.shape, "rate": start.rate} if start.rate else {}
            constants |= {f"{name}_{key}": np.asarray(value) for key, value in given.items()}
        if self.starts:
            nodes, log_weights = guide._weighty_nodes
            logs, weights = np.log(list(nodes.values())), np.exp(log_weights)
            spread = np.linalg.cholesky(np.atleast_2d(np.cov(logs, aweights=weights)))
            constants |= {"shift": logs @ weights, "spread": spread}
        if self.statistics.weight:
            earlier = self.likelihood.pool(self.statistics)
            offset = -self.likelihood.statistics(earlier).log_base - self._log_gain
            constants |= {f"earlier_{k}": a for k, a in row_constants(earlier, offset).items()}
        return constants

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from priorly.symbolic.pooled import add_earlier_rows

        parameters = self._declare_unknowns(constants, variable)
        if self.statistics.weight:
            add_earlier_rows(self.likelihood, parameters, constants)
        return parameters

    def log_density_of_logs(self, first: str) -> Callable[..., Array]:
        """Unnormalised. It takes the log of the scalar ``first``, and then that of any other."""
        names = sorted(self.likelihood.scalars, key=lambda name: name != first)

        def log_density(*logs: Array) -> Array:
            scalars = dict(zip(names, map(np.exp, logs), strict=True))
            priors = sum(s.log_kernel(scalars[name]) for name, s in self._named_starts.items())
            return self._log_kernel(scalars) + priors + sum(logs)

        return log_density

    def _log_kernel(self, scalars: Draws) -> Array:
        """Of the rows so far, with any other unknown integrated out."""
        if not self.statistics.weight:
            return np.zeros(())
        return self.likelihood.log_kernel(scalars, self.statistics.weight, self.statistics.sums)

    def _log_change(self, scalars: Draws, rows: Rows, powers: Array) -> Array:
        """log E[p(row)^power] given the scalars, of shape (nodes, rows)."""
        return self.likelihood.log_likelihood(scalars, rows) * powers

    def _log_predictive_afresh(self, row: Rows, power: float) -> float:
        """For a row that moves the belief off its nodes."""
        if power < 0:
            return np.nan
        added = self.likelihood.statistics(replace(row, weights=np.array([power])))
        return self.update(added).log_normalizer() - self.log_normalizer() + added.log_base

    def _declare_unknowns(self, constants: Symbols, variable: Declare) -> dict[str, Any]:
        import pymc as pm

        from priorly.symbolic import Whitened

        declared, lean = {}, 0
        for i, (name, start) in enumerate(self._named_starts.items()):
            shift, spread = constants["shift"][i] + lean, constants["spread"][i, i]
            transform = Whitened(shift, spread, pm.distributions.transforms.log)
            if start.rate:
                prior = pm.Gamma.dist(constants[f"{name}_shape"], constants[f"{name}_rate"])
                declared[name] = variable(name, prior, transform)
            else:
                declared[name] = variable(name, pm.HalfFlat.dist(), transform)
                pm.Potential(f"{name}_improper_prior", -pm.math.log(declared[name] + start.origin))
            # The second scalar is whitened given the first.
            lean = (pm.math.log(declared[name]) - shift) * constants["spread"][-1, 0] / spread
        return declared

    @property
    def _named_starts(self) -> dict[str, Start]:
        return dict(zip(self.likelihood.scalars, self.starts, strict=True))

    @property
    def _log_gain(self) -> float:
        """What the rows' kernel has added to the log normaliser."""
        unseen = replace(self, statistics=self.likelihood.no_statistics())
        return 0.0 if self.why_improper() else self.log_normalizer() - unseen.log_normalizer()

    @cached_property
    def _grid(self) -> Grid:
        names = self.likelihood.scalars
        if not names:
            return Grid(None, (), np.asarray(self._log_kernel({})))  # type: ignore[arg-type]
        return Grid.of(self.log_density_of_logs(names[0]), len(names))

    @cached_property
    def _nodes(self) -> tuple[Draws, Array]:
        """The scalars at every node, and the nodes' log weights."""
        values = (np.exp(logs).ravel() for logs in self._grid.points)
        log_weights = special.log_softmax(self._grid.log_masses.ravel())
        return dict(zip(self.likelihood.scalars, values, strict=True)), log_weights

    @cached_property
    def _weighty_nodes(self) -> tuple[Draws, Array]:
        nodes, log_weights = self._nodes
        kept = log_weights > _NEGLIGIBLE_LOG_WEIGHT
        return {name: values[kept] for name, values in nodes.items()}, log_weights[kept]

    @cached_property
    def _scalar_laws(self) -> dict[str, Any]:
        names = self.likelihood.scalars
        grids = [self._grid, *(Grid.of(self.log_density_of_logs(name), 2) for name in names[1:])]
        return {name: _law_of_first(grid) for name, grid in zip(names, grids, strict=True)}


def _law_of_first(grid: Grid) -> Any:
    rule = grid.first
    return curve_law(rule.steps[0], rule.log_masses[0], lambda t: np.exp(rule.at(t)[0]))
