"""The conformance table's proper cases, by whether `ChangePoint` takes them."""

import pytest

from tests.cases import CASES


def _is_taken(case):
    model = case.fitted()
    return model.belief.prior.is_vectorised and model.name != "hypergeometric"


def _cases(is_taken):
    proper = {name: case for name, case in CASES.items() if case.is_proper}
    chosen = {name: case for name, case in proper.items() if _is_taken(case) == is_taken}
    return pytest.mark.parametrize("case", chosen.values(), ids=list(chosen))


every_taken_case, every_refused_case = _cases(True), _cases(False)
