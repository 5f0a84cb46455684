"""Keep the values that were used last."""

from collections import OrderedDict
from collections.abc import Callable, Hashable


class Recent[Value]:
    """Unlike ``functools.lru_cache``, it takes a key apart from the way to build the value."""

    def __init__(self, most: int = 32) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, build: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = build()
            if len(self._values) > self._most:
                self._values.popitem(last=False)
        self._values.move_to_end(key)
        return self._values[key]
