"""A hurdle model: a row equals one of its column's point masses, or else follows the line."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.adaptive_scale import AdaptiveScale, are_equal
from priorly.anomaly.change_point.hurdle_statistics import HurdleStatistics, share_count
from priorly.anomaly.change_point.lines import LineSegments
from priorly.anomaly.change_point.point_masses import (
    MIN_RUN_COUNT,
    find_point_mass,
    find_point_masses,
    matches_point_mass,
)
from priorly.anomaly.change_point.scale import OUTLIER_SDS, REACH
from priorly.anomaly.change_point.stretches import Stretch
from priorly.arrays import Array, row_blocks
from priorly.families.rows import Rows
from priorly.results import Draws

_OUTLIER_PROBABILITY = "outlier_probability"


@dataclass(frozen=True)
class HurdleSegments(LineSegments):
    """``point_masses`` has a column for each column of the data. NaN marks an unused entry.

    The scale is that of the remaining rows. While those are constant they have no line, so a
    column of two values is Bernoulli. While there are none, the centre is the first point mass.
    """

    known_scale: AdaptiveScale | None = None
    point_masses: Any = None
    is_initial: Any = None
    """Which of ``point_masses`` were found in the first rows."""

    @property
    def scale(self) -> AdaptiveScale:
        assert self.known_scale is not None
        return self.known_scale

    @property
    def variable_names(self) -> tuple[str, ...]:
        can_discount = (~np.isnan(self.point_masses[0]) & (self.scale.noise > 0)).any()
        return super().variable_names + ((_OUTLIER_PROBABILITY,) if can_discount else ())

    def warmed(self, first_rows: Rows) -> Self:
        values = first_rows.values
        by_column = [find_point_masses(column) for column in values.T]
        point_masses = np.full((max(1, *map(len, by_column)), len(by_column)), np.nan)
        for index, own in enumerate(by_column):
            point_masses[: len(own), index] = own
        model = replace(self, point_masses=point_masses, is_initial=~np.isnan(point_masses))
        is_remaining = model._encode_rows(values) == len(point_masses)
        columns = [
            column[mask] if mask.any() else point_masses[:1, index]
            for index, (column, mask) in enumerate(zip(values.T, is_remaining.T, strict=True))
        ]
        return replace(model, known_scale=AdaptiveScale.from_columns(columns))

    def prepared(self, rows: Rows, block: slice) -> tuple[Rows, Self]:
        model = self._add_point_masses(rows.values)._complete_scale(rows.values, block)
        codes = model._encode_rows(rows.values)
        prepared = np.zeros((len(rows), 3, codes.shape[1]))
        prepared[:, 2] = codes
        for row_indices, columns in model._group_remaining_rows(codes):
            own = slice(*np.searchsorted(row_indices, [block.start, block.stop]))
            if own.stop > own.start:
                values = rows.values[row_indices[:, None], columns]
                cleaned = model.scale.select_columns(columns).cleaned(values, own)
                prepared[row_indices[own, None], :2, columns] = np.stack(cleaned, axis=-1)
        return Rows(prepared[block].copy()), model

    def outliers(self, rows: Rows) -> Array:
        codes = self._encode_rows(rows.values)
        is_outlier = np.zeros(codes.shape, dtype=bool)
        for row_indices, columns in self._group_remaining_rows(codes):
            scale, values = self.scale.select_columns(columns), rows.values[:, columns]
            remaining = values[row_indices]
            moments = [
                scale.compute_local_moments(remaining, own) for own in row_blocks(*remaining.shape)
            ]
            # A row at a point mass is compared with the next remaining row's neighbors.
            nearest = np.searchsorted(row_indices[:-1], np.arange(len(rows)))
            expected, sd = np.concatenate(moments, axis=1)[1:3, nearest]
            is_far = np.abs(scale.standardize_values(values) - expected) > OUTLIER_SDS * sd
            own_codes = codes[:, columns[0]]
            is_minority = np.bincount(own_codes)[own_codes] <= len(row_indices)
            is_outlier[:, columns] = is_far & is_minority[:, None]
        return is_outlier

    def statistics(self, rows: Rows) -> Any:
        table, count = self._compute_row_statistics(rows), len(rows)
        while count > 1:
            earlier, later = (tables.take(table, np.arange(k, count - 1 + k, 2)) for k in (0, 1))
            unpaired = tables.take(table, np.arange(count - count % 2, count))
            table, count = tables.join(earlier.merge(later), unpaired), (count + 1) // 2
        return tables.take(table, 0)

    def statistics_of_each(self, rows: Rows) -> Any:
        return self._compute_row_statistics(rows)

    def log_evidence(self, statistics: Any) -> Array:
        return self.compute_column_evidence(statistics).sum(axis=-1)

    def compute_column_evidence(self, statistics: HurdleStatistics) -> Array:
        """The log evidence of each column."""
        log_evidence = statistics.indicators.compute_log_evidence(self.is_initial).sum(axis=-2)
        if (has_rows := statistics.stretch.count > 0).any():
            log_evidence += has_rows * self.compute_line_evidence(_fill_empty(statistics.stretch))
        return log_evidence

    def draw_columns(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        """The level and sd are those of the mixture, but for point masses that are outliers."""
        stretch, indicators = statistics.stretch, statistics.indicators
        draws = super().draw_columns(_fill_empty(stretch), rng, count)
        if not indicators.ones.any() and stretch.count.all():
            return draws | {_OUTLIER_PROBABILITY: np.zeros_like(draws["sd"])}
        has_rows = stretch.count > 0
        draws = {name: own * has_rows for name, own in draws.items()}
        level, sd = np.where(has_rows, draws["level"], self.scale.centre), draws["sd"]
        ones, zeros = indicators.ones, indicators.count - indicators.ones
        # A segment has no mass at a value that it does not hold.
        hazards = rng.beta(ones + 1, zeros + 1, (count, *ones.shape))
        hazards = np.where(ones > 0, np.where(zeros > 0, hazards, 1), 0)
        survival = np.cumprod(1 - hazards, axis=1)
        weights, line_weight = -np.diff(survival, axis=1, prepend=1), survival[:, -1]
        point_masses = np.where(ones > 0, self.point_masses, 0)
        is_far = np.abs(point_masses - np.median(level, 0)) > OUTLIER_SDS * np.median(sd, 0)
        is_outlier = is_far & (ones <= stretch.count)
        outlier_probability = (weights * is_outlier).sum(axis=1)
        weights *= ~is_outlier / (1 - outlier_probability[:, None])
        line_weight = line_weight / (1 - outlier_probability)
        mean = line_weight * level + (weights * point_masses).sum(axis=1)
        line_variance = line_weight * sd**2
        variance = line_variance + line_weight * (level - mean) ** 2
        variance += (weights * (point_masses - mean[:, None]) ** 2).sum(axis=1)
        line_rows_per_row = zeros[-1] / indicators.count[0]
        line_variance_fraction = line_variance / np.where(variance > 0, variance, 1)
        return {
            "level": mean,
            "slope": draws["slope"] * line_weight * line_rows_per_row,
            "curvature": draws["curvature"] * line_weight * line_rows_per_row**2,
            "sd": np.sqrt(variance),
            "autocorrelation": draws["autocorrelation"] * line_weight * line_variance_fraction,
            _OUTLIER_PROBABILITY: outlier_probability,
        }

    def _compute_row_statistics(self, rows: Rows) -> HurdleStatistics:
        return HurdleStatistics.from_each_row(rows.values, len(self.point_masses))

    def _encode_rows(self, values: Array) -> Array:
        """For each cell, the index of its point mass, or else the length of `point_masses`."""
        is_match = matches_point_mass(values[:, None], self.point_masses)
        return np.where(is_match.any(axis=1), is_match.argmax(axis=1), len(self.point_masses))

    def _group_remaining_rows(self, codes: Array) -> Iterator[tuple[Array, Array]]:
        """The row indices and the column indices of tables of cells that follow a line."""
        is_remaining = (codes == len(self.point_masses)) & (self.scale.noise > 0)
        is_complete = is_remaining.all(axis=0)
        if is_complete.any():
            yield np.arange(len(codes)), np.flatnonzero(is_complete)
        for column in np.flatnonzero(is_remaining.any(axis=0) & ~is_complete):
            yield np.flatnonzero(is_remaining[:, column]), np.array([column])

    def _add_point_masses(self, values: Array) -> Self:
        """Fill unused entries with point masses that begin after the first rows."""
        point_masses, ordered = self.point_masses.copy(), np.sort(values, axis=0)
        has_ties = are_equal(ordered[MIN_RUN_COUNT:], ordered[:-MIN_RUN_COUNT]).any(axis=0)
        for column in np.flatnonzero(has_ties & np.isnan(point_masses[-1])):
            own, known = values[:, column], point_masses[:, column]
            own = own[~matches_point_mass(own[:, None], known).any(axis=1)]
            if len(own) and (value := find_point_mass(own, must_be_isolated=True)) is not None:
                known[np.argmax(np.isnan(known))] = value
        return replace(self, point_masses=point_masses)

    def _complete_scale(self, values: Array, block: slice) -> Self:
        """Estimate the scale of each column whose remaining rows first occur, or first vary.

        It reads past ``block``, so that the line has some rows from before the first variation.
        """
        scale = self.scale
        if scale.noise.all():
            return self
        is_remaining = self._encode_rows(values) == len(self.point_masses)
        is_new = (is_remaining & ~are_equal(values, scale.centre))[: block.stop + REACH // 2]
        for column in np.flatnonzero(is_new.any(axis=0) & (scale.noise == 0)).tolist():
            own, centre = values[is_remaining[:, column], column], scale.centre[column]
            if centre == self.point_masses[0, column]:
                scale = scale.replace_column(column, own, None)
            else:
                scale = scale.replace_column(column, np.append(centre, own), centre)
        return replace(self, known_scale=scale)


def _fill_empty(stretch: Stretch) -> Stretch:
    """Give each empty column one row at the centre, so that every formula is finite."""
    is_empty = stretch.count == 0
    filled = replace(stretch, count=stretch.count + is_empty)
    return share_count(replace(filled, roughness=stretch.roughness + is_empty))
