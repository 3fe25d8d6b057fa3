"""Short tables for notebooks. Names come from files, so all text is escaped."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Sequence

MAX_ROWS = 20
_MAX_CELL = 120


def html_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], total: int
) -> str:
    """Return the first rows of a table that has `total`, for `_repr_html_`."""
    lines = [_row("td", row) for row in itertools.islice(rows, MAX_ROWS)]
    if total > len(lines):
        lines.append(f'<tr><td colspan="{len(header)}">and {total - len(lines):,} more</td></tr>')
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    start = f'<table class="tex2jax_ignore mathjax_ignore"><caption>{_text(title)}</caption>'
    return "\n".join([start, _row("th", header), *lines, "</table>"])


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _text(value: object) -> str:
    text = str(value)
    short = text if len(text) <= _MAX_CELL else text[: _MAX_CELL - 3] + "..."
    return html.escape("".join(c if c.isprintable() else repr(c)[1:-1] for c in short))
