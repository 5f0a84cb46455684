"""Check the name of one-column data against the name that a fit recorded."""

from collections.abc import Hashable

from priorly.inputs.containers import Contents


def get_column_name(contents: Contents) -> str | None:
    """The name of a Series, DataArray or one-column table, if it is text."""
    names = contents.columns or ()
    return str(names[0]) if len(names) == 1 and isinstance(names[0], str) else None


def require_column_name(contents: Contents, argument: str, expected: Hashable) -> None:
    name = get_column_name(contents)
    if expected is None or name in (None, expected):
        return
    # A row of a one-column table is a Series whose name is its row label.
    index = contents.index
    if contents.is_series and index is not None and len(index) == 1 and index[0] == expected:
        return
    raise ValueError(
        f"{argument} is named {name!r}, but the fitted column is {expected!r}. If both are the "
        f"same variable, rename it to {expected!r}, or pass it as an array."
    )
