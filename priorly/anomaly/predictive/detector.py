"""The detector that any `bayes` model makes."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.detector import Cut, Detector, on_index
from priorly.anomaly.predictive.family_forecaster import FamilyForecaster, is_one_number
from priorly.anomaly.predictive.fit import PredictiveFit
from priorly.anomaly.predictive.series import SeriesForecaster, SeriesTraining
from priorly.anomaly.predictive.training import Training
from priorly.anomaly.rows import Rows
from priorly.arrays import Array, Seed
from priorly.bayes.arma.model import UnitLindleyARMA
from priorly.bayes.model import Bayes
from priorly.bayes.readers.base import Batch
from priorly.inputs import Chunks, Table, read_choice
from priorly.mcmc.verification import Verification
from priorly.threads import on_snapshot, one_at_a_time

TAILS = ("both", "upper", "lower")
_FEWEST_ROWS = 3


class Predictive(Detector):
    """Flag rows that a Bayesian model does not expect.

    The score is minus the log of the chance, under the posterior predictive, of a row at least as
    far out. The ``"model"`` limit is therefore −log α. By default it is used only if the training
    rows bear the model out. Unless ``calibration="model"``, overdispersed counts are scored by a
    fitted beta-binomial, gamma-Poisson or Dirichlet-multinomial distribution.

    Every method that takes rows also takes their ``trials=``, ``exposure=`` or ``design=``, as the
    model's ``update_posterior`` does.

    Parameters
    ----------
    model : Bayes or UnitLindleyARMA
        Of any built-in family, under any prior. It is never changed, and later changes to it do
        not reach the detector. Under an ARMA, the rows of each call come straight after the
        training rows, and each is scored given all before it.
    significance_level : float
        The share of new normal rows to flag. On counts, ties can make it smaller.
    data : array-like, optional
        Normal rows for the detector's copy of the model to learn. If they are just the rows that
        the model has seen, as a model past its row limit needs, they are not counted again.
    trials, exposure, design : optional
        Those of ``data``.
    tail : {"both", "upper", "lower"}
        Which values are anomalous, for rows of one number. ``"both"`` gives each side half.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. `calibration` then says what was chosen and why.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> from priorly import anomaly, bayes
    >>> faults = bayes.poisson().update_posterior([3, 5, 4, 2, 6, 4, 3, 7, 4, 2])
    >>> detector = anomaly.Predictive(faults, significance_level=0.01, tail="upper")
    >>> detector.predict([5, 14, 14], exposure=[1, 1, 3]).tolist()
    [False, True, False]
    """

    def __init__(
        self,
        model: Bayes | UnitLindleyARMA,
        significance_level: float = 0.05,
        *,
        data: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
        tail: str = "both",
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        if np.ndim(significance_level):
            raise ValueError("The second argument is significance_level. Pass rows as data=.")
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        self._tail = read_choice(tail, "tail", TAILS)
        batch = Batch.if_given(data, None, trials, exposure, design)
        if isinstance(model, UnitLindleyARMA):
            self._take(*SeriesTraining.start(model.belief, batch))
        else:
            self._take(*Training.start(model, batch))
            self._require_usable()

    @property
    def model(self) -> Any:
        """A copy of the model, with every row that the detector has learnt."""
        return (UnitLindleyARMA if self._is_series else Bayes).of(self._training.belief)

    @one_at_a_time
    def update(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Self:
        """Add normal rows, and return the detector. The result equals a fit on all the rows."""
        training, table = self._training.updated(_batch(data, trials, exposure, design))
        if len(table):
            self._take(training, table)
        return self

    def predict(
        self,
        data: Any,
        false_discovery_rate: float | None = None,
        *,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
    ) -> Any:
        """True for each row whose score is above `threshold`.

        With ``false_discovery_rate``, flag by the Benjamini-Hochberg rule on `p_value` instead.
        """
        return super().predict(_batch(data, trials, exposure, design), false_discovery_rate)

    def predict_dissimilarity(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Any:
        """Minus the log of the model's own p-value for each row. It is always finite."""
        return super().predict_dissimilarity(_batch(data, trials, exposure, design))

    def p_value(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Any:
        """The chance that a new normal row scores at least as high, by the calibration in use."""
        return super().p_value(_batch(data, trials, exposure, design))

    def anomaly_probability(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Any:
        """The posterior probability that a row's score is above the ideal threshold."""
        return super().anomaly_probability(_batch(data, trials, exposure, design))

    @on_snapshot
    def explain(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Any:
        """Set each row beside what the model expects.

        Returns
        -------
        DataFrame
            For rows of one number: the ``value``, the predictive ``median``, and the ``lower`` and
            ``upper`` values that still raise no alarm. For categories: the ``category`` and its
            ``probability``. For several columns: each one's part of the score.
        """
        return self._explain_table(self._read(_batch(data, trials, exposure, design)))

    def plot(
        self,
        data: Any = None,
        *,
        kind: str = "chart",
        pair: tuple[Any, Any] | None = None,
        ax: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
    ) -> Any:
        """Draw the ``"chart"``, ``"threshold"`` or ``"contributions"``, as any detector does."""
        is_text = isinstance(data, str)
        rows = data if is_text else Batch.if_given(data, None, trials, exposure, design)
        return super().plot(rows, kind=kind, pair=pair, ax=ax)

    @on_snapshot
    def verify(self, random_seed: Seed = None, *, progressbar: bool | None = None) -> Verification:
        """Check the threshold's posterior against NUTS on the prior × likelihood behind it.

        The predictive limit of a sampled model rests on NUTS already, so its parameters are checked
        against an integral instead. Those of an ARMA are checked as its own ``verify`` does. The
        result is truthy only if the two agree.
        """
        is_exact = not self._is_series and self._training.belief.posterior.is_exact
        if self._choice.method == "model" and not is_exact:
            shown = self.progressbar if progressbar is None else progressbar
            return self.model.verify(random_seed, progressbar=shown)
        return super().verify(random_seed, progressbar=progressbar)

    @property
    def _training(self) -> Any:
        return self._state.statistics

    @property
    def _is_series(self) -> bool:
        return isinstance(self._training, SeriesTraining)

    def _take(self, training: Training | SeriesTraining, table: Table) -> None:
        if isinstance(training, SeriesTraining):
            self._replace_state(statistics=training, rows=Rows.of(table), column_count=1)
            return
        rows, layout = self._rows, training.reading.layout
        if len(table):
            rows = Rows.of(table) if rows is None else rows.add_table(table)
        columns = training.belief.reader.labels if layout.value_shape else None
        self._replace_state(
            statistics=training, rows=rows, columns=columns, column_count=layout.value_width
        )

    def _require_usable(self) -> None:
        belief = self._training.belief
        if self._tail != "both" and not is_one_number(belief.prior.likelihood):
            raise ValueError(
                f"tail={self._tail!r} is for rows of one number, and this {belief.name} model's "
                "have no order. Leave tail out."
            )
        if self._method == "model" or self._row_count >= _FEWEST_ROWS:
            return
        trust = "or calibration='model' to take the model on trust"
        if cause := self._training.why_rows_are_lost:
            raise ValueError(
                f"The limit is checked on rows, and {cause}. Pass normal rows as data=, {trust}."
            )
        if self._method != "auto":
            raise ValueError(
                f"calibration={self._method!r} needs at least {_FEWEST_ROWS} rows, and the model "
                f"has {self._row_count}. Pass more as data=, {trust}."
            )

    def _verdicts(self, table: Table, cut: Cut) -> Any:
        if cut is not None:
            return super()._verdicts(table, cut)
        fit, limit = self._fit, self._limit
        with self._progress("Scoring"):
            return on_index(fit.is_above(table.values, limit), table, "anomaly")

    def _explain_values(self, values: Array) -> Any:
        return self._explain_table(Table(values, "data"))

    def _explain_table(self, table: Table) -> Any:
        import pandas as pd

        found = self._fit.forecaster.forecast.explain(table.values, self._limit)
        if not isinstance(found, dict):
            return self._by_column(found, table)
        if "category" in found and (labels := self._training.belief.reader.labels):
            found["category"] = np.fromiter(labels, object)[found["category"]]
        return pd.DataFrame(found, index=table.index)

    @property
    def _explains_by_parts(self) -> bool:
        return self._column_count > 1

    def _describe_rows(self) -> str:
        belief, side = self._training.belief, "" if self._tail == "both" else f", {self._tail} tail"
        return f"{belief.name} model of {belief.weight:,.10g} rows{side}"

    def _own_settings(self) -> dict[str, Any]:
        return {"tail": self._tail}

    def _coords(self) -> dict[str, Any]:
        return dict(self._training.belief.axes.coords)

    @property
    def _read(self) -> Any:
        return self._training.reading

    def _chunks(self, data: Batch) -> Chunks | None:
        return data.chunks() if data.design is None and not self._is_series else None

    def _lean(self) -> Self:
        lean = super()._lean()
        lean._state = replace(lean._state, statistics=self._training.without_rows())
        return lean

    def _new_fit(self) -> PredictiveFit:
        if self._is_series:
            return PredictiveFit(SeriesForecaster(self._training, self._tail))
        empty = np.empty((0, self._read.layout.width))
        values = empty if self._rows is None else self._rows.values
        return PredictiveFit(FamilyForecaster(self._training, values, self._tail, self._method))


def _batch(data: Any, trials: Any, exposure: Any, design: Any) -> Batch:
    return Batch(data, None, trials, exposure, design, "data")
