"""The verdict of a check that rests on one p-value."""

from typing import Any, Literal, Protocol

from priorly.views import Card


class _Tested(Protocol):
    @property
    def p_value(self) -> float: ...

    @property
    def significance_level(self) -> float: ...


class Verdict(Card):
    """Gives ``status`` and truthiness to a result with a p-value and a significance level."""

    @property
    def status(self: _Tested) -> Literal["passes", "fails"]:
        return "fails" if self.p_value < self.significance_level else "passes"

    def __bool__(self: Any) -> bool:
        return bool(self.status == "passes")
