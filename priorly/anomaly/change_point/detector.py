"""``ChangePoint``: a mutable handle on one filtered stream."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from priorly import alerts, views
from priorly.anomaly.change_point import picture, posterior, saving, switch_point
from priorly.anomaly.change_point.labels import RowLabels
from priorly.anomaly.change_point.lengths import Lengths
from priorly.anomaly.change_point.record import Record
from priorly.anomaly.change_point.segments import FamilySegments
from priorly.anomaly.change_point.sparse_changes import SparseChangeSegments
from priorly.anomaly.change_point.state import DetectorState
from priorly.anomaly.change_point.stream import Stream
from priorly.arrays import Array, Seed
from priorly.bayes import frozen
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.readers.base import Batch
from priorly.inputs import read_flag, read_generator, read_positive_integer, read_probability
from priorly.mcmc.verification import Verification
from priorly.results import read_ci_prob
from priorly.storage import archive
from priorly.storage.codec import encode
from priorly.threads import on_snapshot, one_at_a_time

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 8, 5_000


class ChangePoint:
    """Find the rows at which a series starts to behave differently, as it arrives.

    Parameters
    ----------
    data : array-like, optional
        Rows in time order, in one column or several. `update` adds more.
    model : Bayes, optional
        A conjugate model, from whose present belief each segment draws its parameters. It does
        not change. An improper prior is calibrated on the first 500 rows.
        By default each column of a segment is a level or a trend with noise of its own, on the
        data's scale. Outliers are discounted, frequent ties are point masses, and a change may
        affect any subset of the columns.
    trials, exposure, design : optional
        As in ``model.update_posterior``.
    hazard : float, optional
        The prior chance of a change at each row. By default it is 1/(100 + r) after r rows
        without one.
    max_candidates : int
        How many possible starts of the current segment the filter holds. With at least as many
        as there are rows, it is exact.
    history : int or None
        So many of the latest rows stay on record, and always the whole of the latest batch.
        None keeps all. `change_points` and `summary` cover the whole stream regardless.

    Examples
    --------
    >>> from priorly import bayes
    >>> counts = [4, 6, 3, 5, 4, 7, 5, 4, 0, 1, 0, 0, 1, 0, 0, 0]
    >>> detector = ChangePoint(counts, bayes.poisson())
    >>> detector.change_points
    array([8])
    >>> detector.update([9, 7, 8, 11, 8, 9]).change_points
    array([ 8, 16])
    """

    def __init__(
        self,
        data: Any = None,
        model: Any = None,
        *,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
        hazard: float | None = None,
        max_candidates: int = 48,
        history: int | None = 100_000,
    ) -> None:
        most = read_positive_integer(max_candidates, "max_candidates")
        if not _FEWEST_CANDIDATES <= most <= _MOST_CANDIDATES:
            raise ValueError(
                f"max_candidates must be from {_FEWEST_CANDIDATES} to {_MOST_CANDIDATES:,}, "
                f"not {most:,}."
            )
        lengths = Lengths(None if hazard is None else read_probability(hazard, "hazard"))
        segments = SparseChangeSegments() if model is None else FamilySegments.of(model)
        self._history = None if history is None else read_positive_integer(history, "history")
        self._state = DetectorState(Stream(segments, lengths, most), RowLabels())
        if Batch.if_given(data, None, trials, exposure, design) is not None:
            self.update(data, trials=trials, exposure=exposure, design=design)

    @one_at_a_time
    def update(
        self, data: Any, *, trials: Any = None, exposure: Any = None, design: Any = None
    ) -> Self:
        """Take the next rows, and return this detector. An update that fails changes nothing.

        The answers do not depend on how the rows are cut into batches.
        """
        if frozen.is_frozen(data):
            raise ValueError("data is a distribution. Pass rows, in time order.")
        stream, batch = self._stream, Batch(data, None, trials, exposure, design, "data")
        rows, model = stream.model.read(batch, is_first=not stream.seen)
        if not len(rows):
            return self
        if not stream.seen:
            model.require_small(rows, stream.most_candidates)
        model.require_possible(rows)
        if model is not stream.model:
            stream = replace(stream, model=model)
        stream = stream.extended(rows, self._history)
        labels = self._state.labels.extended(data, len(rows), stream.seen - stream.first_recorded)
        if conflict := stream.conflict_since(self._stream):
            alerts.warn(
                f"Prior-data conflict: {conflict}, so every new segment looks unlikely and changes "
                "are missed. Pass a prior on the data's scale, or leave model out.",
                alerts.PriorConflictWarning,
            )
        self._state = DetectorState(stream, labels)
        return self

    @property
    def n_rows(self) -> int:
        """How many rows it has seen."""
        return self._stream.seen

    @property
    def settings(self) -> dict[str, Any]:
        """The options, as the constructor takes them."""
        hazard, most = self._stream.lengths.hazard, self._stream.most_candidates
        return {"hazard": hazard, "max_candidates": most, "history": self._history}

    @property
    def change_points(self) -> Array:
        """The position of the first row of each new segment, in the most probable segmentation.

        Later rows can move or withdraw a change.
        """
        return self._record.edges[1:-1].copy() if self.n_rows else np.empty(0, dtype=np.int64)

    @property
    def change_probability(self) -> Any:
        """For each recorded row, the probability that a new segment begins there, given all rows.

        It is a Series if the rows came with an index, or if the record no longer starts at row
        0, and else an array. After an update, reading it takes one pass over the record.
        """
        if not self.n_rows:
            return np.empty(0)
        record = self._record
        return record.by_row(record.probabilities, "change_probability")

    def recent_change_probability(self, rows: int) -> float:
        """The probability that the current segment began with a change in the last ``rows`` rows.

        Its cost does not grow with the stream, so it suits an alarm.
        """
        row_count = read_positive_integer(rows, "rows")
        if not self.n_rows:
            return 0.0
        candidates = self._record.candidates
        earliest = max(candidates.seen - row_count, 1)
        return min(float(candidates.probabilities[candidates.starts >= earliest].sum()), 1.0)

    @property
    def log_evidence(self) -> float:
        """The log probability, or density, of all the rows, summed over segmentations."""
        if self._require_family("log_evidence").has_improper_prior:
            raise ValueError(
                "log_evidence is undefined under an improper prior, such as Jeffreys' or the "
                "reference prior. Pass a model with a proper prior=."
            )
        return float(special.logsumexp(self._record.candidates.log_joint)) if self.n_rows else 0.0

    def summary(
        self, var_names: str | Iterable[str] | None = None, ci_prob: float | None = None
    ) -> "pd.DataFrame":
        """One row for each segment between `change_points`, taking those as known.

        ``start`` and ``stop`` slice its rows, and ``first`` and ``last`` are their labels. Each
        parameter has its mean, and the bounds ``_lb`` and ``_ub`` of an equal-tailed interval.
        Matrices are left out unless ``var_names`` asks for them.
        """
        return self._record.summary(var_names, ci_prob)

    def to_arviz(
        self, draws: int = 1000, chains: int = 4, random_seed: Seed = None, *, by_row: bool = False
    ) -> Any:
        """Independent draws of the number and places of the changes, and of the parameters.

        They cover the recorded rows. ``n_changes`` counts each draw's changes, ``change_point``
        is its nearest to each of `change_points` (0 if it has none), and the parameters are those
        in force at the middle of each segment. With ``by_row`` they are given for every row,
        beside ``is_change``.
        """
        size = read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws")
        rng, by_row = read_generator(random_seed), read_flag(by_row, "by_row")
        return posterior.to_arviz(self._record, rng, size, by_row)

    def verify(
        self, random_seed: Seed = None, *, change: int = 0, progressbar: bool = True
    ) -> Verification:
        """Check ``change_points[change]`` against NUTS on a PyMC switch-point model.

        Given one change between that one's neighbours, it compares the change's place and the
        parameters on both sides. With no change points it checks the one segment's posterior.
        """
        self._require_family("verify")
        record = self._record
        count = max(len(record.edges) - 2, 1)
        if not isinstance(change, Integral) or not -count <= int(change) < count:
            raise ValueError(f"change must be a whole number below {count}, not {change!r}.")
        rng = read_generator(random_seed)
        return switch_point.verify(record, int(change) % count, rng, progressbar)

    def plot(self, column: Any = 0, *, ax: Any = None) -> Any:
        """Draw one column of the recorded rows, its segments, and the probability of a change.

        Parameters
        ----------
        column : label or int
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return picture.plot(self._record, column, ax)

    def save(self, path: archive.FilePath) -> None:
        """Write the detector and its recorded rows to one file, for `priorly.load`."""
        state = self._state
        saved = {"change_point": self.settings, **saving.describe(state.stream, state.labels)}
        archive.write(path, *encode(saved, MODEL_FORMS))

    @on_snapshot
    def __repr__(self) -> str:
        found = f"{len(self.change_points):,} change(s) in {self.n_rows:,} row(s)"
        return f"<ChangePoint, {self._stream.model.name}: {found}>"

    @on_snapshot
    def _repr_html_(self) -> str:
        note = repr(self).removeprefix("<ChangePoint, ").removesuffix(">")
        if not self.n_rows:
            return views.card("ChangePoint", note)
        table = self._record.summary(None, read_ci_prob(), views.MOST_ROWS)
        means = [name for name in table if not name.endswith(("_lb", "_ub"))]
        if len(table) <= len(self.change_points):
            note += f". The first {len(table)} segments:"
        return views.card("ChangePoint", note, table=table[means[: views.MOST_ROWS]])

    @property
    def _stream(self) -> Stream:
        return self._state.stream

    @property
    def _record(self) -> Record:
        """Read it once in a method, since another thread may update the detector."""
        return self._state.record

    def _require_family(self, call: str) -> FamilySegments:
        if not isinstance(model := self._stream.model, FamilySegments):
            raise ValueError(
                f"{call} needs a model with an exact likelihood, and the default one is "
                "approximate. Pass one from priorly.bayes as model=."
            )
        return model


def restore_change_point(saved: dict[str, Any]) -> ChangePoint:
    detector = ChangePoint(**saved["change_point"])
    detector._state = DetectorState(*saving.restore(saved, detector._stream))
    return detector
