"""Conversion of table values to text that is safe to print and of bounded length."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gpucd._utils.terminal import shorten_text
from gpucd.graph import Graph

MAX_TEXT_LENGTH = 300


def format_value(value: Any, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return one line of text. A tuple is a list of names, and a missing value is empty."""
    if isinstance(value, tuple):
        text = ", ".join(map(str, value))
    elif isinstance(value, (float, np.floating)) and not np.isnan(value):
        text = f"{value:.0f}" if value.is_integer() and abs(float(value)) < 1e15 else f"{value:.3g}"
    else:
        text = "" if pd.isna(value) is True else str(value)
    return shorten_text(text, max_length)


def format_count(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


def format_overview(graph: Graph, community_count: int) -> str:
    communities = format_count(community_count, "community", "communities")
    edge = "weighted " * graph.is_weighted + "directed " * graph.is_directed + "edge"
    sides = ""
    if graph.n_rows is not None:
        sides = f" ({graph.n_rows:,} x {graph.n_columns:,}, bipartite)"
    edges = format_count(graph.n_edges, edge, edge + "s")
    return f"{communities} in a graph of {graph.n_vertices:,} vertices{sides} and {edges}"
