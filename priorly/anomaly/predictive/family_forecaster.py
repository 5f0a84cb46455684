"""A `bayes` model of a built-in family, as a `Forecaster`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from priorly.anomaly.calibration.law import Question
from priorly.anomaly.calibration.sources import SampledSource, Source
from priorly.anomaly.predictive.by_density import ByDensity
from priorly.anomaly.predictive.dispersion_fit import (
    DispersionFit,
    fit_dispersion,
    refit_predictive,
)
from priorly.anomaly.predictive.ellipses import Ellipses
from priorly.anomaly.predictive.fit import Forecast, Forecaster
from priorly.anomaly.predictive.one_number import OneNumber
from priorly.anomaly.predictive.scorer import Layout, Scorer, UsualSizes
from priorly.anomaly.predictive.training import Training
from priorly.arrays import Array, row_blocks
from priorly.bayes.readers.base import Batch
from priorly.families.base import Family, Likelihood
from priorly.families.gaussian import Gaussian
from priorly.families.mixture import Mixture
from priorly.families.multinomial import Categorical
from priorly.families.normal_graph import NormalGraph
from priorly.results import Draws

_FEWEST_SPARE_ROWS = 5
_INDISPENSABLE_SCORE = -np.log(1e-6)
_MODEL_REJECTION_LEVEL = 0.002
_BLOCK_DRAWS, _BLOCK_VALUES = 2000, 2**22


def is_one_number(likelihood: Likelihood) -> bool:
    is_scalar = likelihood.width == 1 or not likelihood.row_dims
    return is_scalar and not isinstance(likelihood, Categorical)


class FamilyForecaster(Forecaster):
    forecast: Scorer

    def __init__(self, training: Training, values: Array, tail: str, calibration: str) -> None:
        belief, self._training, self.values = training.belief, training, values
        self._posterior, self._likelihood = belief.posterior, belief.prior.likelihood
        self.forecast = _scorer(belief, values, tail)
        self.parameters, self.is_in_time_order = belief.axes.dims, training.is_in_time_order
        self.is_discrete = self._likelihood.is_discrete
        self.is_slow_to_refit = not self._posterior.is_vectorised
        self.why_not_checked = self.why_not_modelled = None
        # A Gaussian or a regression spends a row on each column, before any shows its spread.
        spent = 0 if self.is_discrete else Layout.of(belief).width
        if not self.is_discrete:
            self.degrees_of_freedom = max(belief.weight - spent, 2)
        if len(values) < spent + _FEWEST_SPARE_ROWS:
            self.why_not_checked = f"{len(values)} row(s) are too few to test the model"
        elif isinstance(self.forecast, ByDensity) and self._likelihood.free_size > len(values):
            self.why_not_modelled = "they are fewer than the model's parameters"
        self._rows, self._is_overdispersed = self.forecast.layout.unpack(values), False
        self._excluded: list[int] = []
        self._statistics = belief.evidence.statistics
        if calibration != "model" and (fit := fit_dispersion(self._likelihood, self._rows)):
            self._use_dispersion_fit(fit)
        draw = partial(_draw, belief.prior, self._statistics, self.forecast)
        self.draw = None if self._is_overdispersed else draw

    def without(self, fold: Array | slice) -> Forecast:
        is_kept = np.ones(len(self.values), dtype=bool)
        is_kept[fold] = is_kept[self._excluded] = False
        rows, overdispersed = self._rows[is_kept], self.forecast.overdispersed
        if overdispersed and self._rows.all_sizes[fold].max() > overdispersed.cutoff:
            overdispersed = refit_predictive(overdispersed, rows)
        if self._is_overdispersed:
            return self.forecast.refitted(overdispersed=overdispersed)
        rest = self._likelihood.statistics(rows)
        family = self._training.belief.prior.update(self._training.earlier.merge(rest))
        if family.why_improper():
            # Where the fit cannot do without these rows, their own scores are all there is.
            is_single = len(rows) == len(self.values) - 1
            return _IndispensableRow(self.forecast) if is_single else self.forecast
        return self.forecast.refitted(family=family, overdispersed=overdispersed)

    def residuals(self) -> Array:
        return self.forecast.residuals(self.values)

    def draw_parameters(self, source: Source) -> Draws:
        if self._is_overdispersed and (overdispersed := self.forecast.overdispersed):
            return dict.fromkeys(self.parameters, overdispersed.draw_means(source.size, source.rng))
        if self._excluded:
            family = self.forecast.family
            return family.variables(family.draw(source.rng, (source.size,)))
        return self._training.belief.draw(source.rng, (source.size,))

    def _use_dispersion_fit(self, fit: DispersionFit) -> None:
        if self.why_not_checked and not fit.is_significant:
            return
        predictive, sizes = fit.predictive, self._rows.all_sizes
        self._excluded = list(fit.excluded)
        if self._excluded and not fit.is_significant:
            self._refit_without_outliers()
        self.forecast = replace(self.forecast, overdispersed=predictive)
        name, is_equal = predictive.kernel.name, not np.ptp(sizes)
        if fit.is_significant:
            self._is_overdispersed, self.is_slow_to_refit = True, False
            self.parameters = self._likelihood.dims
            ratio = predictive.compute_inflation(sizes.max(keepdims=True)).item()
            self.score_note = (
                f"Scores use a fitted {name} in place of the model, since the variance of the "
                f"{'rows' if is_equal else 'largest rows'} is {ratio:,.1f} times what it expects"
            )
            if predictive.zero_shapes:
                self.score_note = (
                    f"Scores use a fitted zero-inflated {name} in place of the model, since "
                    f"{predictive.zero_probability:.1%} of the rows are excess zeros"
                )
        elif sizes.max() > predictive.cutoff:
            self.score_note = (
                f"Above a size of {predictive.cutoff:,.4g}, scores use a fitted {name}, since too "
                "few rows are that large to rule out overdispersion"
            )
        if not is_equal and sizes.max() > predictive.cutoff:
            # An unknown dispersion gives the predictive a tail like Student's t.
            self.degrees_of_freedom = max(len(sizes) - 2, 2)
        if is_equal and fit.p_value < _MODEL_REJECTION_LEVEL:
            # Rows of one size need no assumption about the shape of their distribution.
            self.why_not_modelled = "they reject the model"

    def _refit_without_outliers(self) -> None:
        inliers = self._rows[np.delete(np.arange(len(self._rows)), self._excluded)]
        statistics = self._training.earlier.merge(self._likelihood.statistics(inliers))
        family = self._training.belief.prior.update(statistics)
        if not family.why_improper():
            self.forecast, self._statistics = self.forecast.refitted(family=family), statistics
            self.score_note = f"The fit leaves out {len(self._excluded)} gross outlier(s)"


@dataclass(frozen=True)
class _IndispensableRow:
    """Scores a row without which the posterior is improper. Its in-sample score is far too low."""

    in_sample: Scorer

    def score(self, values: Array) -> Array:
        return np.maximum(self.in_sample.score(values), _INDISPENSABLE_SCORE)

    def is_above(self, values: Array, limit: float) -> Array:
        return self.score(values) > limit

    def untied_score(self, values: Array, jitter: Array) -> Array:
        return self.score(values)


def _draw(prior: Family, seen: Any, scorer: Scorer, question: Question, source: Source) -> Draws:
    posterior, answer = scorer.family, scorer.limits_given(question.alpha, question.limit)
    whole, parts = None, []
    if isinstance(source, SampledSource):
        whole = source.parameters(prior, seen)
    elif not posterior.is_exact:
        whole = posterior.draw(source.rng, (source.size,))
    width = max(prior.likelihood.free_size, _BLOCK_VALUES // _BLOCK_DRAWS)
    for block in row_blocks(source.size, width, _BLOCK_VALUES):
        if whole is None:
            drawn = posterior.draw(source.rng, (block.stop - block.start,))
        else:
            drawn = {name: values[block] for name, values in whole.items()}
        shown = posterior.variables(drawn) if question.parameters else {}
        ideal, rate = answer(drawn, source.rng)
        own = {name: shown[name] for name in question.parameters if name in shown}
        parts.append({"threshold": ideal, "false_alarm_rate": rate, **own})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _scorer(belief: Any, values: Array, tail: str) -> Scorer:
    family, layout = belief.posterior, Layout.of(belief)
    if len(values) and layout.size_name:
        sizes = layout.unpack(values).all_sizes
    elif layout.size_shape:
        sizes = np.ones((1, *layout.size_shape))
    else:
        sizes = np.array([belief.reader.read_size(Batch(None))], dtype=float)
    usual = UsualSizes.of(sizes)
    if is_one_number(family.likelihood):
        return OneNumber.of(family, layout, usual, tail, values[:, 0])
    is_one_closed_form = family.is_exact and not isinstance(family, Mixture | NormalGraph)
    if isinstance(family.likelihood, Gaussian) and is_one_closed_form:
        return Ellipses(family, layout, usual)
    return ByDensity(family, layout, usual)
