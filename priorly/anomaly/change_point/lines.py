"""In each column, a level or a trend, with noise of its own.

The default model extends it. On its own it is version 1 of that model, which saved files can hold.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly.anomaly.change_point.line_fits import LineFit, fits
from priorly.anomaly.change_point.scale import REACH, Scale
from priorly.anomaly.change_point.segments import SegmentModel
from priorly.anomaly.change_point.stretches import Stretch
from priorly.arrays import Array, row_blocks
from priorly.bayes.readers.base import Batch
from priorly.bayes.readers.measurements import MeasurementReader
from priorly.families.base import log_evidence
from priorly.families.poisson import Gamma
from priorly.families.rows import Rows, Totals
from priorly.inputs import Labels
from priorly.results import Axes, Draws, describe_draws

_TERMS = ("level", "slope", "curvature")
_VARIABLES = (*_TERMS, "sd", "autocorrelation")
# A parabola must earn its place, or chains of short ones would trace every wiggle.
_LOG_FORM_CHANCES = np.log(np.repeat([0.495, 0.495, 0.01], 2) / 2)
_SUMMARY_DRAWS, _TREND_DRAWS = 10_000, 1_000


@dataclass(frozen=True)
class LineSegments(SegmentModel):
    """Six forms: a level, a line or a parabola, with white or AR(1) noise.

    The coefficients have flat priors, so a stream may wander anywhere. Each one's height is the
    peak of a normal law under which its term moves a segment by about the column's ``spread``.
    The precision of the noise has a gamma prior that is worth two rows.
    """

    reader: MeasurementReader = field(default_factory=MeasurementReader)
    known_scale: Scale | None = None
    lookahead: ClassVar[int] = REACH

    @property
    def name(self) -> str:
        return "levels and trends"

    @property
    def scale(self) -> Scale:
        assert self.known_scale is not None
        return self.known_scale

    @property
    def columns(self) -> Labels | None:
        return self.reader.labels

    @property
    def variable_names(self) -> tuple[str, ...]:
        return _VARIABLES

    @property
    def axes(self) -> Axes:
        if self.reader.width == 1:
            return Axes(dict.fromkeys(self.variable_names, ()))
        labels = self.columns or range(self.reader.width or 0)
        return Axes(dict.fromkeys(self.variable_names, ("feature",)), {"feature": labels})

    def no_rows(self) -> Rows:
        return Rows(np.empty((0, self.reader.width or 0)))

    def read(self, batch: Batch, is_first: bool) -> tuple[Rows, Self]:
        for name, value in batch.per_row.items():
            if value is not None:
                raise ValueError(f"{name}= needs a model that takes it. Pass one as model=.")
        self.reader.require_same_column(batch)
        rows, reader = self.reader.read(batch)
        is_new = is_first or reader.column_name != self.reader.column_name
        return rows, replace(self, reader=reader) if is_new else self

    def count_statistics(self, row: Rows) -> int:
        return sum(map(np.size, vars(Stretch.of(row.values, row.values)).values()))

    def warmed(self, first_rows: Rows) -> Self:
        return replace(self, known_scale=Scale.of(first_rows.values))

    def prepared(self, rows: Rows, block: slice) -> tuple[Rows, Self]:
        scale = self.scale.completed(rows.values, block)
        prepared = np.stack(scale.cleaned(rows.values, block), axis=1)
        return Rows(prepared), replace(self, known_scale=scale)

    def outliers(self, rows: Rows) -> Array:
        blocks = row_blocks(*rows.values.shape)
        return np.concatenate([self.scale.outliers(rows.values, block) for block in blocks])

    def statistics(self, rows: Rows) -> Any:
        return Stretch.of(rows.values[:, 0], rows.values[:, 1])

    def statistics_of_each(self, rows: Rows) -> Any:
        return Stretch.of_each(rows.values[:, 0], rows.values[:, 1])

    def log_evidence(self, statistics: Any) -> Array:
        return self.compute_line_evidence(statistics).sum(axis=-1)

    def compute_line_evidence(self, stretch: Stretch) -> Array:
        """The log evidence of each column."""
        evidence = self._forms(stretch)[2]
        peak = evidence.max(axis=0)
        return peak + np.log(np.exp(evidence - peak).sum(axis=0))

    def describe(self, statistics: Any, names: list[str], tails: Array) -> Draws:
        draws = self.draw(statistics, np.random.default_rng(0), _SUMMARY_DRAWS)
        return {name: describe_draws(draws[name][None], tails) for name in names}

    def draw(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        draws, axes = self.draw_columns(statistics, rng, count), self.axes
        return {name: draws[name].reshape(count, *axes.shape(name)) for name in axes.dims}

    def draw_columns(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        """Each variable has the shape (count, columns)."""
        forms, precision, evidence = self._forms(statistics)
        size = count, evidence.shape[1]
        picks = np.argmax(evidence[:, None] + rng.gumbel(size=(len(forms), *size)), axis=0)

        def picked(part: str) -> Array:
            return np.choose(picks, [getattr(form, part) for form in forms])

        def departure(term: str) -> Array:
            weight = picked(f"{term}_weight")
            return rng.normal(0, sd / np.sqrt(np.where(weight > 0, weight, np.inf)))

        sd = rng.gamma(precision.shape, 1 / np.choose(picks, precision.rate)) ** -0.5
        rho, noise, bend = picked("correlation"), self.scale.noise, departure("curvature")
        level = picked("level") + departure("level") - picked("sag") * bend
        return {
            "level": self.scale.centre + noise * level,
            "slope": noise * (picked("slope") + departure("slope")),
            "curvature": noise * (picked("curvature") + bend),
            "sd": noise * sd / np.sqrt(1 - rho**2),
            "autocorrelation": rho,
        }

    def along(self, draws: Draws, past_middle: Array) -> Draws:
        level, slope, curvature = (draws[name] for name in _TERMS)
        time = past_middle if level.ndim == past_middle.ndim else past_middle[..., None]
        level, slope = level + (slope + curvature * time) * time, slope + 2 * curvature * time
        return draws | {"level": level, "slope": slope}

    def trend(self, statistics: Any, past_middle: Array) -> Array:
        """The posterior mean of one segment at some rows, by columns, in the data's units."""
        draws = self.draw(statistics, np.random.default_rng(0), _TREND_DRAWS)
        means = {term: draws[term].mean(axis=0).reshape(1, -1) for term in _TERMS}
        return self.along(means, past_middle)["level"]

    def _forms(self, stretch: Stretch) -> tuple[list[LineFit], Gamma, Array]:
        """The fits and, along a first axis, their precisions and each one's share of evidence."""
        count, forms, spread = stretch.count, list(fits(stretch)), self.scale.spread**2
        spreads = spread, spread / count**2, spread * (2 / count**2) ** 2
        misfits, costs = np.ones((2, len(forms), *stretch.mean.shape))
        for position, (form, cost) in enumerate(zip(forms, costs, strict=True)):
            degree, is_correlated = divmod(position, 2)
            misfits[position] = form.misfit
            for term, variance in zip(_TERMS[: degree + 1], spreads, strict=False):
                cost *= 1 + variance * getattr(form, f"{term}_weight")
            if is_correlated:
                # Laplace's approximation integrates the correlation out, under an arcsine prior.
                cost *= (1 + count * (np.pi / 8)) / (1 - form.correlation**2)
        # What is left of the likelihood is a rate's: precision^(n/2) × exp(−precision × misfit/2).
        log_base = (np.log(costs) + count * np.log(2 * np.pi)) / -2
        prior = Gamma(1.0, stretch.roughness / count)
        blur = count * self.scale.compute_blur_variance(prior.rate)
        totals = Totals(count, count / 2, log_base, (misfits + blur) / 2)
        precision = prior.update(totals)
        return forms, precision, (log_evidence(prior, precision, totals).T + _LOG_FORM_CHANCES).T
