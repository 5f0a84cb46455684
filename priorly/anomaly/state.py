"""The immutable state of a detector."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from priorly.inputs import Labels


@dataclass(frozen=True, eq=False)
class DetectorState:
    """All that an update or a setter can change. Each ends by assigning a new state.

    ``statistics`` is whatever the detector learns besides its ``rows``. ``cache`` holds results
    that are computed on first use. States share one only if those results hold for them all.
    """

    significance_level: float | None = None
    confidence: float | None = None
    columns: Labels | None = None
    column_count: int = 0
    rows: Any = None
    statistics: Any = None
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def get_or_compute(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """If two threads compute the same result, both get the one that was stored first."""
        cache = self.cache
        return cache[key] if key in cache else cache.setdefault(key, compute())

    def select_cached(self, *keys: Hashable) -> dict[Hashable, Any]:
        return {key: self.cache[key] for key in keys if key in self.cache}
