"""Compact HTML for notebooks. Every piece of text is escaped here, and nowhere else."""

from collections.abc import Mapping
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 12
_LONGEST_TEXT = 400
# MathJax would typeset a name that holds two dollar signs. It skips these classes, and <code>.
_OPENING = '<div class="priorly tex2jax_ignore mathjax_ignore" style="max-width:48em">'


def card(
    title: str,
    note: str = "",
    facts: Mapping[str, Any] | None = None,
    table: "pd.DataFrame | None" = None,
) -> str:
    """A heading, a sentence, named facts and the top of a table. It inherits the page's colours."""
    parts = [_OPENING, f"<strong>{_text(title)}</strong>"]
    if note:
        parts.append(f'<div style="opacity:0.8">{_text(note)}</div>')
    if facts:
        parts.append(_table([], [(name, [value]) for name, value in facts.items()], "left"))
    if table is not None and len(table):
        top = table.head(MOST_ROWS)
        rows = list(zip(top.index, top.itertuples(index=False), strict=True))
        parts.append(_table(list(top.columns), rows, "right"))
        if len(table) > MOST_ROWS:
            parts.append(f'<div style="opacity:0.8">and {len(table) - MOST_ROWS:,} more rows</div>')
    return "".join([*parts, "</div>"])


class Card:
    """Gives a result an HTML view: its ``repr``, and its ``table`` if it has one."""

    def _repr_html_(self) -> str:
        sentence = repr(self).partition("\n")[0].removeprefix("<").removesuffix(">")
        return card(type(self).__name__, sentence, table=self._shown_table())

    def _shown_table(self) -> "pd.DataFrame | None":
        return getattr(self, "table", None)


def _table(header: list[Any], rows: list[tuple[Any, Any]], align: str) -> str:
    def cells(tag: str, values: Any, side: str) -> str:
        style = f'style="text-align:{side};padding:0.15em 0.6em"'
        return "".join(f"<{tag} {style}>{_text(value)}</{tag}>" for value in values)

    head = f"<thead><tr><th></th>{cells('th', header, align)}</tr></thead>" if header else ""
    body = (
        f"<tr>{cells('th', [name], 'left')}{cells('td', row, align)}</tr>" for name, row in rows
    )
    return f'<table style="margin:0.4em 0">{head}<tbody>{"".join(body)}</tbody></table>'


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.4g}"
    text = str(value)
    shown = escape(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…")
    return f"<code>{shown}</code>" if "$" in text or "\\" in text else shown
