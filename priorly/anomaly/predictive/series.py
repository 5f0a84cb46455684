"""A `UnitLindleyARMA` as a `Forecaster`: each share is scored given the rows before it.

A row of ``values`` holds the share's logit, and the posterior mean and sd of the logit of its μ.
A training row also holds that mean and sd with its own term left out of the likelihood.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import special
from scipy.optimize.elementwise import find_root

from priorly.anomaly.calibration.law import Question
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.predictive.fit import Forecaster
from priorly.anomaly.predictive.ladder import Ladder, levels_around
from priorly.arrays import Array, row_blocks
from priorly.bayes.arma.belief import SeriesBelief
from priorly.bayes.readers.base import Batch
from priorly.distributions.unit_lindley import log_kernel, log_tail
from priorly.inputs import Table
from priorly.results import Draws

_DRAWS, _USUAL_ROWS = 1000, 64
_NODES, _MASSES = special.roots_hermitenorm(15)
_MASSES /= _MASSES.sum()
_REACH = 800.0


@dataclass(frozen=True)
class SeriesTraining:
    """What `Training` is for a family."""

    belief: SeriesBelief

    @classmethod
    def start(cls, belief: SeriesBelief, batch: Batch | None) -> tuple[Self, Table]:
        """Rows that are just those which the model has seen are not counted again."""
        if batch is not None:
            is_seen = np.array_equal(replace(belief, index=None).read(batch).values, belief.rows)
            belief = belief if is_seen else belief.updated(batch)
        training = cls(belief)
        return training, training.table

    def updated(self, batch: Batch) -> tuple[Self, Table]:
        """And all the detector's rows: new ones change what was expected of the old."""
        training = type(self)(self.belief.updated(batch))
        return training, training.table

    def reading(self, batch: Batch) -> Table:
        """Rows that come straight after the training rows."""
        table, recursion = self.belief.read(batch), self.belief.recursion
        longer, first = recursion.followed_by(table.values), len(recursion)
        parts = [np.empty((0, 2))]
        for rows, residuals in longer.residuals(self._points):
            if rows.stop > first:
                logit_mu = (longer.logits[rows, None] - residuals)[max(0, first - rows.start) :]
                parts.append(np.column_stack([logit_mu.mean(axis=1), logit_mu.std(axis=1)]))
        values = np.column_stack([longer.logits[first:], np.vstack(parts)])
        return Table(values, "data", index=table.index)

    @cached_property
    def table(self) -> Table:
        belief, recursion, parts = self.belief, self.belief.recursion, []
        for rows, residuals in recursion.residuals(self._points):
            logit_mu = recursion.logits[rows, None] - residuals
            weights = special.softmax(-log_kernel(residuals, recursion.odds[rows, None]), axis=1)
            mean = (weights * logit_mu).sum(axis=1)
            sd = np.sqrt((weights * (logit_mu - mean[:, None]) ** 2).sum(axis=1))
            parts.append(np.column_stack([logit_mu.mean(axis=1), logit_mu.std(axis=1), mean, sd]))
        index = None if belief.index is None else belief.index[belief.first_modelled :]
        return Table(np.column_stack([recursion.logits, np.vstack(parts)]), "data", index=index)

    @cached_property
    def _points(self) -> Array:
        return self.belief.posterior.evenly(_DRAWS)


@dataclass(frozen=True)
class OneStep:
    """A `Forecast` that takes logit μ as normal, with its mean and sd from ``column`` on."""

    tail: str
    column: int = 1

    def score(self, values: Array) -> Array:
        scores = np.empty(len(values))
        for block in row_blocks(len(values), len(_NODES)):
            logits, (mean, sd) = values[block, 0], self._expected(values[block])
            sides = [_surprise(is_upper, logits, mean, sd) for is_upper in self.sides]
            scores[block] = np.max(sides, axis=0) - math.log(len(sides))
        return np.maximum(scores, 0)

    def is_above(self, values: Array, limit: float) -> Array:
        return self.score(values) > limit

    def untied_score(self, values: Array, jitter: Array) -> Array:
        return replace(self, tail="both").score(values)

    def explain(self, values: Array, limit: float) -> dict[str, Array]:
        median = replace(self, tail="lower").end(values, math.log(2), False)
        ends = {"upper" if up else "lower": self.end(values, limit, up) for up in self.sides}
        logits = {"value": values[:, 0], "median": median} | ends
        return {name: special.expit(column) for name, column in logits.items()}

    def end(self, values: Array, level: Any, is_upper: bool) -> Array:
        """The furthest logit on one side that scores no more than ``level``."""
        mean, sd = self._expected(values)
        found = find_root(
            lambda logits, mean, sd, level: np.log1p(_surprise(is_upper, logits, mean, sd)) - level,
            (mean - _REACH, mean + _REACH),
            args=(mean, sd, np.log1p(level + math.log(len(self.sides)))),
            tolerances={"xatol": 1e-10},
        )
        # No logit scores 0 on one side alone, or past what the tails can hold.
        is_inward = np.asarray(level) < 1
        return np.where(found.success, found.x, np.where(is_inward == is_upper, -np.inf, np.inf))

    @property
    def sides(self) -> tuple[bool, ...]:
        return {"upper": (True,), "lower": (False,), "both": (False, True)}[self.tail]

    def _expected(self, values: Array) -> tuple[Array, Array]:
        return values[:, self.column], values[:, self.column + 1]


def _surprise(is_upper: bool, logits: Array, mean: Array, sd: Array) -> Array:
    logit_mu = mean[..., None] + sd[..., None] * _NODES
    logs = log_tail(logits[..., None] - logit_mu, special.expit(logit_mu), is_upper)
    peak = logs.max(axis=-1)
    return np.abs(peak + np.log((np.exp(logs - peak[..., None]) * _MASSES).sum(axis=-1)))


class SeriesForecaster(Forecaster):
    forecast: OneStep
    is_discrete, is_in_time_order, is_slow_to_refit = False, True, True
    why_not_checked = why_not_modelled = None

    def __init__(self, training: SeriesTraining, tail: str) -> None:
        self._belief, self.values = training.belief, training.table.values
        self.forecast, self.parameters = OneStep(tail), training.belief.axes.dims
        self.draw = partial(_draw, self._belief, self.values, self.forecast)

    def without(self, fold: Array | slice) -> OneStep:
        """Each row is left out alone: it is scored given its past, so its neighbours may stay."""
        return replace(self.forecast, column=3)

    def residuals(self) -> Array:
        return np.exp(-replace(self.forecast, tail="lower").score(self.values))[:, None]

    def draw_parameters(self, source: Source) -> Draws:
        points = self._belief.posterior.draw(source.rng, source.size)
        return self._belief.recursion.variables(points)


def _draw(
    belief: SeriesBelief, values: Array, forecast: OneStep, question: Question, source: Source
) -> Draws:
    """The true rates are averages over the pasts of some training rows."""
    recursion, points = belief.recursion, belief.posterior.draw(source.rng, source.size)
    is_usual = np.random.default_rng(0).permutation(len(values)) < _USUAL_ROWS
    blocks = recursion.residuals(points)
    logit_mu = values[is_usual, :1] - np.vstack([r[is_usual[rows]] for rows, r in blocks])
    levels = np.append(levels_around(-math.log(question.alpha)), question.limit)
    ends = {up: forecast.end(values[is_usual], levels[:, None], up).T for up in forecast.sides}
    mu = special.expit(logit_mu)

    def rate(places: Array) -> Array:
        tails = (np.exp(log_tail(end[:, places] - logit_mu, mu, up)) for up, end in ends.items())
        return np.minimum(np.sum([tail.mean(axis=0) for tail in tails], axis=0), 1)

    ideal = Ladder(levels[:-1], levels[:-1], levels[:-1]).climb(rate, question.alpha, source.size)
    shown = recursion.variables(points)
    own = {name: shown[name] for name in question.parameters}
    return {"threshold": ideal, "false_alarm_rate": rate(np.full(source.size, -1)), **own}
