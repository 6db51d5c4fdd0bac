"""The summary of an explanation, as text for terminals and as HTML for notebooks."""

from __future__ import annotations

import textwrap
from html import escape
from typing import NamedTuple

import pandas as pd

from gpucd.explanation.formatting import format_value
from gpucd.explanation.lazy_frame import get_computed_columns

MAX_COMMUNITY_ROWS, MAX_OTHER_ROWS = 10, 5
TEXT_WIDTH, MAX_CELL_LENGTH = 100, 60
_COMMUNITY_COLUMNS = "size", "density", "conductance", "p_value", "key_members", "typical_attributes"
_VERTEX_COLUMNS = "community", "degree", "internal_fraction", "stability", "runner_up"


class Excerpt(NamedTuple):
    title: str
    cells: pd.DataFrame  # of text


def list_excerpts(communities: pd.DataFrame, vertices: pd.DataFrame, links: pd.DataFrame) -> list[Excerpt]:
    """Return the first rows of each table, without the costly columns that have not been computed."""
    communities, vertices = get_computed_columns(communities), get_computed_columns(vertices)
    largest = communities.head(MAX_COMMUNITY_ROWS).filter(_COMMUNITY_COLUMNS).reset_index()
    weakest = vertices.nsmallest(MAX_OTHER_ROWS, "internal_fraction").filter(_VERTEX_COLUMNS).reset_index()
    excerpts = [
        ("Largest", ".communities", largest, len(communities)),
        ("Least attached", ".vertices", weakest[weakest["internal_fraction"] < 1], len(vertices)),
        ("Strongest", ".links", links.nlargest(MAX_OTHER_ROWS, "weight"), len(links)),
    ]
    return [
        Excerpt(f"{order} {len(rows)} of {count:,} in {name}", rows.astype(object).map(format_value))
        for order, name, rows, count in excerpts
        if len(rows)
    ]


def format_text(overview: str, excerpts: list[Excerpt]) -> str:
    return "\n\n".join([overview, *(f"{title}:\n{_format_table(cells)}" for title, cells in excerpts)])


def _format_table(cells: pd.DataFrame) -> str:
    """Align the columns, and put the typical attributes below their row."""
    columns = []
    for name in cells.columns.drop("typical_attributes", errors="ignore"):
        texts = [format_value(text, MAX_CELL_LENGTH) for text in (name, *cells[name])]
        alignment, width = "<" if name == "key_members" else ">", max(map(len, texts))
        columns.append([f"{text:{alignment}{width}}" for text in texts])
    lines, indent = [], " " * (len(columns[0][0]) + 4)
    details = ["", *cells.get("typical_attributes", [""] * len(cells))]
    for row, detail in zip(zip(*columns, strict=True), details, strict=True):
        lines.append(f"  {'  '.join(row)}".rstrip())
        lines += textwrap.wrap(detail, TEXT_WIDTH, initial_indent=indent, subsequent_indent=indent)
    return "\n".join(lines)


def format_html(overview: str, excerpts: list[Excerpt]) -> str:
    with pd.option_context("display.max_colwidth", None):
        body = "".join(f"<p>{title}:</p>{cells.to_html(index=False, border=0)}" for title, cells in excerpts)
    # The classes stop MathJax from typesetting names that contain dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(overview)}</b></p>{body}</div>'
