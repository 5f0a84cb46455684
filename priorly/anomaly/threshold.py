"""A detector's limit: the options that set it, its posterior, and the check of that by MCMC."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly import limits
from priorly.alerts import ThresholdError
from priorly.anomaly.calibration.choice import METHODS, Calibration, Choice
from priorly.anomaly.calibration.law import Question
from priorly.anomaly.calibration.sources import SampledSource, Source
from priorly.anomaly.fit import Fit
from priorly.anomaly.state import DetectorState
from priorly.arrays import Seed
from priorly.distributions.seeding import fold_posterior
from priorly.inputs import (
    read_choice,
    read_flag,
    read_generator,
    read_positive_integer,
    read_probability,
)
from priorly.mcmc.verification import Verification, verify_draws
from priorly.progress import Progress
from priorly.results import (
    Axes,
    Draws,
    describe_draws,
    inference_data,
    interval_tails,
    summary_table,
    unflatten,
)
from priorly.threads import on_snapshot, one_at_a_time

if TYPE_CHECKING:
    import pandas as pd

_REFERENCE_DRAWS = 40_000
# Whole matrices would add many comparisons, and tell little more than their diagonals.
_VERIFIED_PARAMETERS = ("mean", "sd", "mu", "sigma")


class Thresholded(ABC):
    """Fits on first use, so that a run of updates pays for one fit.

    A method that changes the detector is `one_at_a_time`, and assigns ``_state`` once. One that
    reads ``_state`` more than once is `on_snapshot`.
    """

    _is_labelled = False
    _max_score: float | None = None
    _unit = "row"
    """What gets a score."""

    def __init__(
        self,
        significance_level: float | None,
        calibration: str,
        confidence: float | None,
        random_seed: Seed,
        progressbar: bool,
    ) -> None:
        self.progressbar = progressbar
        self._state = DetectorState()
        self.significance_level, self.confidence = significance_level, confidence
        methods = [name for name in METHODS if not (self._is_labelled and name == "model")]
        self._method = read_choice(calibration, "calibration", methods)
        self._random_seed = random_seed
        # Fixed now, so that every summary of one fit shows the same draws.
        self._posterior_seed = int(read_generator(random_seed).integers(2**63))

    @property
    def significance_level(self) -> Any:
        """The share of new normal rows to flag. Assign to it, and the limit moves with no refit.

        With labels it may be None, for the limit that balances the two recalls.
        """
        return self._state.significance_level

    @significance_level.setter
    @one_at_a_time
    def significance_level(self, value: float | None) -> None:
        is_balanced = value is None and self._is_labelled
        level = None if is_balanced else read_probability(value, "significance_level")
        _require_a_rate_to_be_sure_of(level, self.confidence)
        self._state = self._replace_significance_level(level)

    @property
    def confidence(self) -> float | None:
        """The posterior probability that the true rate is at most `significance_level`.

        With None, the rate is `significance_level` on average over training sets.
        """
        return self._state.confidence

    @confidence.setter
    @one_at_a_time
    def confidence(self, value: float | None) -> None:
        chance = None if value is None else read_probability(value, "confidence")
        if chance is not None and chance > limits.CONFIDENCE:
            raise ValueError(f"confidence is {chance}, past the limit of {limits.CONFIDENCE}.")
        _require_a_rate_to_be_sure_of(self.significance_level, chance)
        self._state = replace(self._state, confidence=chance)

    @property
    def progressbar(self) -> bool:
        """Whether long work shows its progress."""
        return self._progressbar

    @progressbar.setter
    def progressbar(self, value: bool) -> None:
        self._progressbar = read_flag(value, "progressbar")

    @property
    @on_snapshot
    def settings(self) -> dict[str, Any]:
        """The options in use, as the keywords that would configure another detector alike."""
        return self._own_settings() | {
            "significance_level": self.significance_level,
            "calibration": self._method,
            "confidence": self.confidence,
            "random_seed": self._random_seed,
            "progressbar": self.progressbar,
        }

    @property
    @on_snapshot
    def threshold(self) -> Any:
        """The limit in use. A row is flagged when its score is strictly above it."""
        return self._by_pair(self._limit)

    @property
    @on_snapshot
    def calibration(self) -> Calibration:
        """How the limit was set, and why."""
        choice = self._choice
        rate = self._by_pair(self._fit.achieved_rate(choice, self._limit))
        return Calibration(choice.method, choice.reason, self._describe_limit(), rate, self._unit)

    @on_snapshot
    def to_arviz(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Seed = None,
        *,
        var_names: str | Iterable[str] | None = None,
    ) -> Any:
        """Independent posterior draws of the ideal limit, the true rates, and the parameters.

        ``threshold`` is the true 1 - α quantile of this detector's score on normal rows, or with
        labels the limit that would best balance the true recalls. ``false_alarm_rate`` and
        ``detection_rate`` are the true shares of normal and anomalous rows above the limit in use.

        Parameters
        ----------
        draws, chains : int
            Each variable has shape (chains, draws, ...).
        random_seed : int, numpy.random.Generator or None
            None takes the detector's own seed, and gives the draws behind `summary`.
        var_names : str or list of str, optional
            By default all, but for parameters whose draws would pass 25 million numbers.

        Returns
        -------
        xarray.DataTree
        """
        shape, axes = _read_shape(chains, draws), self._axes
        names = axes.select(var_names)
        if (
            var_names is None
            and math.prod(shape) * self._width(names) > limits.DEFAULT_GROUP_VALUES
        ):
            names = self._limit_variables
        return inference_data({"posterior": self._draw(names, shape, random_seed)}, axes)

    @on_snapshot
    def summary(
        self,
        var_names: str | Iterable[str] | None = None,
        ci_prob: float | None = None,
        *,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Seed = None,
    ) -> "pd.DataFrame":
        """The posterior mean, sd and equal-tailed interval of variables of `to_arviz`.

        Parameters
        ----------
        var_names : str or list of str, optional
            By default the threshold and the rates. Name the model's parameters to see those.
        ci_prob : float, optional
            The probability within the interval.
            By default, ArviZ's ``rcParams["stats.ci_prob"]``.
        draws, chains, random_seed
            As for `to_arviz`.

        Returns
        -------
        DataFrame
            One row for each scalar, with ArviZ's row and column names.
        """
        names = self._limit_variables if var_names is None else self._axes.select(var_names)
        tails = interval_tails(ci_prob)
        posterior = self._draw(names, _read_shape(chains, draws), random_seed)
        described = {name: describe_draws(posterior[name], tails) for name in names}
        return summary_table(described, self._axes, ci_prob)

    @on_snapshot
    def verify(self, random_seed: Seed = None, *, progressbar: bool | None = None) -> Verification:
        """Check the threshold's posterior against NUTS on the prior × likelihood behind it.

        The first call for a kind of limit compiles its model. The result is truthy only if the
        two agree. It checks the arithmetic; `calibration` says how well the model fits.
        """
        rng, law, axes = read_generator(random_seed), self._choice.law, self._axes
        parameters = tuple(name for name in _VERIFIED_PARAMETERS if name in axes.dims)
        question = Question(self.significance_level, self._limit, parameters)
        source = SampledSource(rng, self.progressbar if progressbar is None else progressbar)
        sampled = law.draw(question, source)
        reference = law.draw(question, Source(_REFERENCE_DRAWS, rng))
        checked = replace(axes, dims={name: axes.dims[name] for name in sampled})
        return verify_draws(sampled, source.runs, reference, checked)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name) and name in self.settings:
            raise AttributeError(f"{name} is fixed at the fit. Make a new detector to change it.")
        super().__setattr__(name, value)

    @abstractmethod
    def _new_fit(self) -> Fit: ...

    @abstractmethod
    def _coords(self) -> dict[str, Any]:
        """The labels along each dimension of the posterior."""

    def _own_settings(self) -> dict[str, Any]:
        return {}

    def _by_pair(self, values: Any) -> Any:
        """A hook for detectors with one limit for each pair of classes."""
        return values

    def _replace_significance_level(self, level: float | None) -> DetectorState:
        """A hook for a fit that depends on whether there is a `significance_level`."""
        return replace(self._state, significance_level=level)

    def _get_reusable_results(self) -> dict[Hashable, Any]:
        """A hook for the entries of the state's cache that still hold after an update."""
        return {}

    def _replace_state(self, **changes: Any) -> None:
        """The last step of an update. The next use fits again."""
        self._state = replace(self._state, cache=self._get_reusable_results(), **changes)

    def _progress(self, stage: str) -> Progress:
        return Progress(stage, self.progressbar, waits=True)

    @property
    @on_snapshot
    def _fit(self) -> Any:
        return self._state.get_or_compute("fit", self._compute_fit)

    @property
    @on_snapshot
    def _choice(self) -> Choice:
        return self._state.get_or_compute(self._choice_key, self._compute_choice)

    @property
    def _choice_key(self) -> Hashable:
        """Without labels, the calibration depends on whether there is a `confidence`."""
        return "choice", self.confidence is not None and not self._is_labelled

    def _compute_fit(self) -> Fit:
        with self._progress("Fitting"):
            return self._new_fit()

    def _compute_choice(self) -> Choice:
        fit = self._fit
        with self._progress("Calibrating"):
            return fit.calibrate(self._method, self.confidence is not None)

    @property
    def _limit(self) -> Any:
        law, alpha, max_score = self._choice.law, self.significance_level, self._max_score
        confidence = self.confidence
        limit = law.limit(alpha) if confidence is None else law.confident_limit(alpha, confidence)
        if max_score is not None and limit >= max_score:
            raise ThresholdError(
                f"At significance_level={alpha:g} the threshold would be {limit:.3g}, but no "
                f"score can exceed {max_score:g}. Add rows, raise significance_level, or lower "
                "confidence."
            )
        return limit

    def _describe_limit(self) -> str:
        sure = (
            "" if self.confidence is None else f", moved for {100 * self.confidence:g}% confidence"
        )
        return self._choice.law.describe(self.significance_level) + sure

    @property
    def _limit_variables(self) -> list[str]:
        return ["threshold", "false_alarm_rate", *["detection_rate"] * self._is_labelled]

    @property
    def _axes(self) -> Axes:
        coords = self._coords()
        own = dict.fromkeys(self._limit_variables, ("pair",) if "pair" in coords else ())
        return Axes(own | dict(self._fit.parameters), coords)

    def _width(self, names: list[str]) -> int:
        """The most numbers in one draw. One parameter may take all the others to draw."""
        axes, has_parameter = self._axes, set(names) - set(self._limit_variables)
        return max(math.prod(axes.shape(name)) for name in (axes.dims if has_parameter else names))

    def _draw(self, names: list[str], shape: tuple[int, int], random_seed: Seed) -> Draws:
        size = math.prod(shape)
        limits.require_drawable(size, self._width(names))
        seed = self._posterior_seed if random_seed is None else random_seed
        rng = fold_posterior(read_generator(seed), self._draw_probe)
        return unflatten(self._draw_from(names, Source(size, rng)), shape)

    def _draw_probe(self, rng: np.random.Generator, draw_count: int) -> Draws:
        """With the parameters, since a model's threshold may depend only on the table's shape."""
        names = list(self._axes.dims)
        is_small = draw_count * self._width(names) <= limits.DEFAULT_GROUP_VALUES
        return self._draw_from(
            names if is_small else self._limit_variables, Source(draw_count, rng)
        )

    def _draw_from(self, names: list[str], source: Source) -> Draws:
        parameters = tuple(name for name in names if name in self._fit.parameters)
        question = Question(self.significance_level, self._limit, parameters)
        drawn = self._choice.law.draw(question, source)
        if missing := tuple(name for name in parameters if name not in drawn):
            drawn |= self._fit.draw_parameters(missing, self._choice, source)
        return {name: np.asarray(drawn[name]) for name in names}


def _read_shape(chains: int, draws: int) -> tuple[int, int]:
    return read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws")


def _require_a_rate_to_be_sure_of(level: float | None, confidence: float | None) -> None:
    if level is None and confidence is not None:
        raise ValueError(
            "confidence is the chance that false alarms stay below significance_level, which is "
            "None. Set significance_level too, or leave confidence as None."
        )
