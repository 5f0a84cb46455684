"""One self-erasing status line on stderr, if that is a terminal or a notebook."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from types import TracebackType
from typing import Any, Self

_SECONDS_BETWEEN_REDRAWS = 1.0
_BAR_WIDTH = 20
_NOTEBOOK_PACKAGES = ("ipykernel.", "marimo.", "pyodide_kernel.")
_current: ContextVar["Progress | None"] = ContextVar("progress", default=None)


class Progress:
    """Shows ``stage``, the seconds spent, and a bar for any loop that runs through `track`.

    One that ``waits`` costs no thread, and shows only once such a loop has run for a second.
    """

    def __init__(self, stage: str, enabled: bool = True, waits: bool = False) -> None:
        # A notebook routes output by thread, so bind the stream where the cell runs.
        self._stream, self._shown = sys.stderr, 0
        self._stage, self._waits = stage, waits
        self._enabled = enabled and _can_redraw(self._stream)
        self._share: float | None = None

    def __enter__(self) -> Self:
        # First, so that an interrupt cannot leave `track` with a half-built object.
        self._started = self._last_drawn = time.monotonic()
        self._token = _current.set(self if self._enabled else None)
        if self._enabled and not self._waits:
            self._draw(f"{self._stage}...")
            self._finished = threading.Event()
            self._ticker = threading.Thread(target=self._tick, daemon=True)
            self._ticker.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        _current.reset(self._token)
        if self._enabled and not self._waits:
            self._finished.set()
            self._ticker.join()
        if self._shown:
            self._draw("", end="\r")

    def _follow[Item](self, items: list[Item]) -> Iterator[Item]:
        is_outermost = self._share is None and len(items) > 1
        for done, item in enumerate(items):
            if is_outermost:
                self._share = done / len(items)
            if self._waits and time.monotonic() - self._last_drawn > _SECONDS_BETWEEN_REDRAWS:
                self._redraw()
            yield item
        if is_outermost:
            self._share = None

    def _tick(self) -> None:
        while not self._finished.wait(_SECONDS_BETWEEN_REDRAWS):
            self._redraw()

    def _redraw(self) -> None:
        share, self._last_drawn = self._share, time.monotonic()
        bar = "" if share is None else f" [{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}]"
        self._draw(f"{self._stage}...{bar} {self._last_drawn - self._started:.0f} s")

    def _draw(self, line: str, end: str = "") -> None:
        print(f"\r{line:<{self._shown}}", end=end, file=self._stream, flush=True)
        self._shown = len(line)


def _can_redraw(stream: Any) -> bool:
    """Whether it is a terminal or a notebook. A file or a log would keep every redraw."""
    if any(kind.__module__.startswith(_NOTEBOOK_PACKAGES) for kind in type(stream).__mro__):
        return True
    try:
        return bool(stream.isatty())
    except AttributeError, ValueError:  # It is None, closed, or has only write().
        return False


def track[Item](items: Iterable[Item]) -> Iterable[Item]:
    """``items``, which move the bar of the `Progress` around the loop, if there is one."""
    progress = _current.get()
    return items if progress is None else progress._follow(list(items))
