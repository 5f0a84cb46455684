"""Hotelling's T² detector."""

from typing import TYPE_CHECKING, Any, Self

from priorly import limits
from priorly.anomaly.detector import Detector
from priorly.anomaly.hotelling import phase_one, wide
from priorly.anomaly.hotelling.components import ComponentsFit
from priorly.anomaly.hotelling.fits import GaussianFit, TallFit, fit_t_squared
from priorly.anomaly.intake import Intake, Learner
from priorly.arrays import Array, Seed
from priorly.families.moments import Moments
from priorly.inputs import read_flag, read_positive_integer, read_probability, read_table
from priorly.threads import on_snapshot, one_at_a_time

if TYPE_CHECKING:
    import pandas as pd


class Hotelling(Detector):
    """Flag rows that lie far from the training rows, in Mahalanobis distance.

    The score is T² = (x - mean)ᵀ sigma⁻¹ (x - mean), taken within the span of the training rows.
    With more rows than columns, a row that leaves the span by more than rounding, by moving a
    constant column or breaking c = a + b, is flagged. With no more rows than columns, the
    covariance is shrunk toward its diagonal, and only constant columns are enforced.

    The ``"model"`` limit is r(n+1)(n-1) / (n(n-r)) times the upper quantile of F(r, n-r), for n
    rows of rank r. It is exact for independent Gaussian rows, and ``"auto"`` keeps it unless the
    rows show that they are not. The limit is for *new* rows: `phase_one` reviews the training rows.

    Parameters
    ----------
    data : array-like or data frame of shape (n, d)
        Normal rows, in time order if they have one: at least three, or two of one column. A vector
        is one column.
    significance_level : float
        The share of new normal rows to flag.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. `calibration` then says what was chosen and why.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    n_components : int, optional
        Take T² on this many principal components of the standardised columns, and watch the rest
        by the squared prediction error (SPE). The score is then the larger of the two, each as a
        multiple of its textbook 99% limit, and ``significance_level`` is for both together.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> from priorly import anomaly, datasets
    >>> flowers = datasets.iris().drop(columns="species")
    >>> detector = anomaly.Hotelling(flowers[:50], significance_level=0.01)
    >>> detector.calibration.method, round(detector.threshold, 2)
    ('model', 16.33)
    >>> int(detector.predict(flowers[50:]).sum())
    100
    """

    def __init__(
        self,
        data: Any,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        n_components: int | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        intake = Intake(data, read_table)
        limits.require_columns(intake.table.width, "data")
        moments = intake.summarise(Learner(read_table, _moments_of))
        fewest = 2 if intake.table.width == 1 else wide.FEWEST_ROWS
        self._fix_columns(intake.table, int(moments.weight), fewest)
        self._replace_state(rows=intake.add_to(), statistics=moments)
        self._n_components = None
        if n_components is not None:
            self._n_components = read_positive_integer(n_components, "n_components")
            self._fit  # noqa: B018  Only the fit can tell whether that many leave a residual.

    @property
    def model(self) -> Array:
        """A copy of the training rows, of shape (n, d). Of a huge table on disk, a sample."""
        return self._rows.values.copy()

    @property
    def mean(self) -> Array:
        """The mean of the training rows, of shape (d,)."""
        return self._moments.mean

    @property
    def sigma(self) -> Array:
        """The covariance of the training rows, of shape (d, d), with divisor n - 1."""
        return self._moments.covariance

    @property
    @on_snapshot
    def statistic_limits(self) -> dict[str, float]:
        """The limit of each of `statistics`. A row is flagged when it is above either."""
        return self._fit.statistic_limits(self.threshold)

    @one_at_a_time
    def update(self, data: Any) -> Self:
        """Add normal rows, and return the detector. The result equals a fit on all the rows.

        If any row is invalid, the detector stays as it was.

        Examples
        --------
        >>> Hotelling([1, 2, 3]).update([4, 5]).mean
        array([3.])
        """
        intake = Intake(data, self._read)
        added = intake.summarise(Learner(self._read, _moments_of))
        if added.weight:
            moments = self._moments.merge(added)
            self._replace_state(rows=intake.add_to(self._rows), statistics=moments)
        return self

    def statistics(self, data: Any) -> "pd.DataFrame":
        """Each row's ``t2``, and with ``n_components`` its ``spe``."""
        import pandas as pd

        table = self._read(data)
        return pd.DataFrame(self._fit.statistics(table.values), index=table.index)

    def explain(self, data: Any) -> "pd.DataFrame":
        """Each column's part of the score.

        The parts are never negative, and do not depend on the columns' units or order. With
        ``n_components`` they are those of whichever statistic gives the score.

        Returns
        -------
        DataFrame of shape (m, d)
            Each row sums to its score.

        Examples
        --------
        >>> from priorly import datasets
        >>> flowers = datasets.iris().drop(columns="species")
        >>> Hotelling(flowers[:50]).explain([5.0, 3.4, 1.5, 1.2]).idxmax(axis=1).item()
        'petal_width'
        """
        table = self._read(data)
        return self._by_column(self._fit.contributions(table.values), table)

    @on_snapshot
    def phase_one(
        self, significance_level: float | None = None, *, robust: bool = False
    ) -> "pd.DataFrame":
        """Review the training rows themselves for outliers, by T² on all the columns.

        Parameters
        ----------
        significance_level : float, optional
            The share of independent Gaussian rows to flag. By default, the detector's own.
        robust : bool
            False compares T² with its exact Beta limit, but several outliers can then mask each
            other. True measures from the minimum covariance determinant, which they cannot move.

        Returns
        -------
        DataFrame
            For each training row: its ``score``, the ``limit``, and whether it is an ``outlier``.

        Examples
        --------
        >>> from priorly import datasets
        >>> review = Hotelling(datasets.stackloss()).phase_one(0.025)
        >>> review.index[review["outlier"]].tolist()
        [20]
        """
        import pandas as pd

        level = self.significance_level if significance_level is None else significance_level
        alpha, robust = read_probability(level, "significance_level"), read_flag(robust, "robust")
        if self._rows.is_sample:
            raise ValueError(
                f"A review needs all the rows, and of {len(self._rows):,} this detector keeps a "
                "sample. With so many, no one row sways the fit: pass them to predict instead."
            )
        fit = fit_t_squared(self._rows, self._moments)
        if not isinstance(fit, TallFit) or not 0 < fit.span.rank <= len(self._rows) - 2:
            raise ValueError(
                f"A review of {self._describe_rows()} is not possible. It needs rows that vary, "
                "and two more distinct rows than there are independent columns."
            )
        whitened = (fit.values - fit.span.centre) @ fit.span.whitener
        dither = phase_one.draw_dither(fit.values) @ fit.span.whitener if robust else 0.0
        scores, limit = phase_one.review(whitened, alpha, robust, dither)
        columns = {"score": scores, "limit": limit, "outlier": scores > limit}
        return pd.DataFrame(columns, index=self._rows.index)

    @property
    def _moments(self) -> Moments:
        return self._state.statistics

    def _new_fit(self) -> GaussianFit:
        if self._n_components is not None:
            return ComponentsFit(self._rows, self._moments, self._n_components)
        fit = fit_t_squared(self._rows, self._moments, may_shrink=self._method == "auto")
        if isinstance(fit, TallFit):
            fit.warn_if_blind()
        return fit

    def _coords(self) -> dict[str, Any]:
        return dict.fromkeys(("feature", "feature_bis"), super()._coords()["feature"])

    def _own_settings(self) -> dict[str, Any]:
        return {"n_components": self._n_components}


def _moments_of(values: Array, codes: Array) -> Moments:
    return Moments.of(values)
