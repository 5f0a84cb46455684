"""A SciPy distribution that is defined by another object."""

from typing import Any

from scipy import stats


class Wrapping(stats.rv_continuous):
    def __init__(self, law: Any, **options: Any) -> None:
        self.law = law
        super().__init__(**options)

    def _updated_ctor_param(self) -> dict[str, Any]:
        # SciPy freezes a distribution by making another from these.
        return super()._updated_ctor_param() | {"law": self.law}
