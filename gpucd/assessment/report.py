"""Render titled sections as text for terminals and as HTML for notebooks."""

import textwrap
from html import escape
from typing import Any, Protocol

MAX_TABLE_ROWS = 10


class Reportable(Protocol):
    def list_sections(self) -> list[tuple[str, str]]: ...


def format_text(result: Reportable, width: int = 100) -> str:
    return "\n\n".join(
        textwrap.fill(f"{title}: {text}", width, subsequent_indent="  ", break_on_hyphens=False)
        for title, text in result.list_sections()
    )


def format_html(result: Reportable, clusters: Any, is_significant: bool) -> str:
    """Return the sections of `result`, followed by the first rows of the DataFrame `clusters`."""
    body = "".join(f"<p><b>{title}:</b> {escape(text)}</p>" for title, text in result.list_sections())
    table = clusters.head(MAX_TABLE_ROWS).to_html(float_format="{:.4g}".format, na_rep="", border=0)
    omitted_count = len(clusters) - MAX_TABLE_ROWS
    footer = f"<p>{omitted_count:,} more in <code>.clusters</code></p>" if omitted_count > 0 else ""
    style = f"border-left: 4px solid {'#2a9d5c' if is_significant else '#d1495b'}; padding-left: 1em"
    # The classes stop MathJax from typesetting labels that contain dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{body}{table}{footer}</div>'
