"""Paragraphs and tables, as text or as HTML. What they hold stays text in both."""

import base64
from collections.abc import Iterable
from html import escape

from rich.box import Box
from rich.table import Table

from solitario_env.support.console import as_plain_text

#: A table's rows, each by column. A cell that a row lacks is blank.
Rows = list[dict[str, str]]
# These keep MathJax from reading a name with dollar signs as a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
#: A rule under the header and no other, in ASCII, which every encoding has.
_RULED = Box("\n".join(["    "] * 2 + [" -- "] + ["    "] * 5), ascii=True)
_WIDEST = 40  # of a cell of figures


def text_of(parts: Iterable[str | Rows]) -> str:
    return as_plain_text(*(part if isinstance(part, str) else _text_table(part) for part in parts))


def html_of(parts: Iterable[str | Rows]) -> str:
    return "".join(
        f'<p class="{_NO_FORMULAS}">{escape(part)}</p>'
        if isinstance(part, str)
        else _html_table(part)
        for part in parts
    )


def image_html(png: bytes, description: str) -> str:
    return f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="{description}">'


def _headers(rows: Rows) -> list[str]:
    return list(dict.fromkeys(header for row in rows for header in row))


def _text_table(rows: Rows) -> Table:
    """Figures are aligned to the right, and names and sentences to the left."""
    table, headers = Table(box=_RULED, pad_edge=False, collapse_padding=True), _headers(rows)
    for header in headers:
        is_text = header == headers[0] or any(len(row.get(header, "")) > _WIDEST for row in rows)
        table.add_column(header, justify="left" if is_text else "right")
    for row in rows:
        table.add_row(*(row.get(header, "") for header in headers))
    return table


def _html_table(rows: Rows) -> str:
    headers = _headers(rows)
    head = "".join(f"<th>{escape(header)}</th>" for header in headers)
    cells = ("".join(f"<td>{escape(row.get(key, ''))}</td>" for key in headers) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return (
        f'<table class="{_NO_FORMULAS}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )
