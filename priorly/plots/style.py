"""What all pictures share: colours, axes, legends, and text that is never read as markup."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY = "#56B4E9", "#CC79A7", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, RED, SKY, PURPLE)

LITERAL = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 40
_POINTS_PER_LETTER = {"medium": 5.5, "small": 4.8}
_LARGEST_LEGEND_SHARE = 0.7


def axes(ax: Any) -> Any:
    """``ax``, or if it is None the axes of a new figure."""
    from matplotlib.axes import Axes

    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise ValueError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    import matplotlib.pyplot as plt

    _, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shown(name: Any) -> str:
    """A user's label as one short line."""
    text = ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = " ".join(text.splitlines())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def label(ax: Any, title: str, x: str, y: str) -> None:
    ax.set_title(_wrapped(ax, title, "medium"), fontsize="medium", **LITERAL)
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def name_ticks(axis: Any, positions: Any, names: Sequence[Any]) -> None:
    """Names along x lean over when they would collide."""
    texts = [shown(name) for name in names]
    needed = len(texts) * (max(map(len, texts)) + 1) * _POINTS_PER_LETTER["medium"]
    leans = axis.axis_name == "x" and needed > _width_in_points(axis.axes)
    leaning = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if leans else {}
    axis.set_ticks(positions, texts, **LITERAL, **leaning)


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def say(ax: Any, title: str, notes: Sequence[str]) -> Any:
    """A picture with nothing to draw says why."""
    ax = axes(ax)
    label(ax, title, "", "")
    text = _wrapped(ax, " ".join(notes), "medium")
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, **LITERAL)
    ax.set_axis_off()
    return ax


def clip_at_top(ax: Any, artists: Sequence[Any]) -> None:
    """Keep curves that leave the chart out of the room that `legend` will add."""
    from matplotlib.transforms import Bbox, TransformedBbox

    below = Bbox([[0, 0], [1, ax.get_ylim()[1]]])
    for artist in artists:
        artist.set_clip_box(TransformedBbox(below, ax.get_yaxis_transform()))


def legend(ax: Any, handles: Mapping[str, Any], notes: Sequence[str] = ()) -> None:
    """Raise the y limit to make room for a legend above the data. Call it last."""
    for rows in range(1, len(handles) + 1):
        columns = math.ceil(len(handles) / rows)
        box = _legend(ax, handles, _wrapped(ax, " ".join(notes), "small"), columns)
        if box.width <= 0.98 * ax.bbox.width:
            break
    share = min(box.height / ax.bbox.height * 1.15 + 0.03, _LARGEST_LEGEND_SHARE)
    scale, (bottom, top) = ax.yaxis.get_transform(), ax.get_ylim()
    low, high = scale.transform(np.array([bottom, top]))
    raised = scale.inverted().transform(np.array([low + (high - low) / (1 - share)]))
    ax.set_ylim(bottom, raised[0])


def _legend(ax: Any, handles: Mapping[str, Any], note: str, columns: int) -> Any:
    # Some versions of matplotlib drop a label that starts with an underscore, so set them after.
    made = ax.legend(
        list(handles.values()),
        ["-"] * len(handles),
        loc="upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.5,
        borderaxespad=0.2,
    )
    for text, name in zip(made.get_texts(), handles, strict=True):
        text.set(text=name, **LITERAL)
    made.set_in_layout(False)
    made.set_title(note, prop={"size": "small", "style": "italic"})
    made.get_title().set(multialignment="center", **LITERAL)
    return made.get_window_extent()


def _wrapped(ax: Any, text: str, size: str) -> str:
    """In lines of about equal length."""
    room = max(24, int(_width_in_points(ax) / _POINTS_PER_LETTER[size]))
    lines = math.ceil(len(text) / room) or 1
    return textwrap.fill(text, min(room, len(text) // lines + 8))


def _width_in_points(ax: Any) -> float:
    return float(72 * ax.bbox.width / ax.figure.dpi)
