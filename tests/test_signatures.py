import inspect

import pytest

import priorly
import priorly.sklearn

MODULES = ("anomaly", "bayes", "datasets", "diagnostics", "priors", "sklearn")


@pytest.mark.parametrize("module_name", MODULES)
def test_public_annotations_evaluate(module_name):
    """Notebook help calls inspect.signature, which evaluates deferred annotations."""
    module = getattr(priorly, module_name)
    exported = [getattr(module, name) for name in module.__all__]
    functions = [member for member in exported if inspect.isfunction(member)]
    for cls in filter(inspect.isclass, exported):
        functions += [member for _, member in inspect.getmembers(cls, inspect.isfunction)]
    assert [inspect.signature(function) for function in functions]
