"""Share large jobs among the cores that NumPy may use, and keep concurrent calls consistent."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any, cast
from weakref import WeakKeyDictionary

from priorly.progress import track

_locks: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
_SHARE_VALUES = 2**20
# Enough to outweigh a d × d summary of each share.
_FEWEST_SHARE_ROWS = 2048


def shares_of_rows(rows: int, width: int) -> list[slice]:
    """At least one slice, of equal sizes, each worth handing to a thread."""
    count = max(1, min(rows * width // _SHARE_VALUES, rows // max(_FEWEST_SHARE_ROWS, 4 * width)))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """``map``, in order. The caller cuts the work, so no result depends on the number of cores.

    Any thread but the main one is taken to be a worker already, and works alone.
    """
    items = list(items)
    is_alone = len(items) < 2 or threading.current_thread() is not threading.main_thread()
    if is_alone or (cores := _cores()) < 2:
        yield from map(function, track(items))
        return
    # One BLAS thread for each of ours: the steps between matrix products then run in parallel too.
    with _blas().limit(limits=1), ThreadPoolExecutor(cores) as pool:
        results = pool.map(function, items)
        try:
            yield from (next(results) for _ in track(items))
        finally:
            pool.shutdown(cancel_futures=True)


def run_in_threads[Item](function: Callable[[Item], object], items: Iterable[Item]) -> None:
    """For a ``function`` that writes its own part of the result."""
    for _ in in_threads(function, items):
        pass


def one_at_a_time[Method: Callable[..., Any]](update: Method) -> Method:
    """For a method that changes its object. Two at once would each lose the other's rows."""

    @wraps(update)
    def locked(self: object, *arguments: Any, **options: Any) -> Any:
        # The lock is held outside its owner, which must pickle and copy.
        lock = _locks.get(self) or _locks.setdefault(self, threading.RLock())
        if lock._is_owned():
            return update(self, *arguments, **options)
        try:
            with lock:
                return update(self, *arguments, **options)
        except BaseException:
            # Python 3.14 can deliver a KeyboardInterrupt after `with` has acquired the lock, and
            # before it guarantees the release.
            if lock._is_owned():
                lock.release()
            raise

    return cast(Method, locked)


def on_snapshot[Method: Callable[..., Any]](read: Method) -> Method:
    """For a method that reads its object's immutable state more than once.

    It runs on a shallow copy, which another thread's update does not reach.
    """

    @wraps(read)
    def isolated(self: object, *arguments: Any, **options: Any) -> Any:
        return read(take_snapshot(self), *arguments, **options)

    return cast(Method, isolated)


def take_snapshot[Handle](handle: Handle) -> Handle:
    snapshot = object.__new__(type(handle))
    vars(snapshot).update(vars(handle))
    return snapshot


def _cores() -> int:
    counts = (library.num_threads for library in _blas().lib_controllers)
    return min(counts, default=os.cpu_count() or 1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
