"""The immutable state of a `ChangePoint` detector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from priorly.anomaly.change_point.labels import RowLabels
from priorly.anomaly.change_point.record import Record
from priorly.anomaly.change_point.stream import Stream


@dataclass(frozen=True)
class DetectorState:
    """An update replaces it in one assignment, and a read caches its results only in it."""

    stream: Stream
    labels: RowLabels

    @cached_property
    def record(self) -> Record:
        if not self.stream.seen:
            raise ValueError("This detector has seen no rows. Pass data=, or call update first.")
        return Record(self.stream.finished(), self.labels)

    def __getstate__(self) -> dict[str, Any]:
        return {"stream": self.stream, "labels": self.labels}
