"""Check that arguments with one value per row have the same row labels."""

from typing import Any

from priorly.inputs.containers import get_row_index, listing


def require_same_indexes(**arguments: Any) -> None:
    """Compare the indexes of containers. One without row labels is paired by position."""
    indexes = {name: get_row_index(value) for name, value in arguments.items()}
    labeled = [(name, index) for name, index in indexes.items() if index is not None]
    for name, index in labeled[1:]:
        require_equal_index(name, index, *labeled[0])


def require_equal_index(argument: str, index: Any, reference: str, expected: Any) -> None:
    """Unequal lengths are left to the caller, whose message states both."""
    if index is None or expected is None or len(index) != len(expected) or index.equals(expected):
        return
    labels, expected_labels = index.tolist(), expected.tolist()
    pairs = zip(labels, expected_labels, strict=True)
    # Index.equals also compares time zones and nullable dtypes, which do not change a label.
    row = next((row for row, pair in enumerate(pairs) if len(set(pair)) > 1), None)
    if row is None:
        return
    if set(labels) == set(expected_labels):
        problem, remedy = f"the index of {reference} in another order", "Reindex it to match"
    else:
        problem, remedy = f"a different index from {reference}", "Select the same rows of both"
    raise ValueError(
        f"{argument} has {problem}: row {row} is labeled {listing([labels[row]])} in {argument} "
        f"and {listing([expected_labels[row]])} in {reference}. {remedy}, or pass "
        f"{argument}.to_numpy() to pair rows by position."
    )
