"""The cards of a report, each of which describes one of the largest communities."""

from __future__ import annotations

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from gpucd.explanation.attributes import Attributes
from gpucd.explanation.formatting import format_count, format_value

MAX_CARDS, MAX_CATEGORICAL_ATTRIBUTES, MAX_NUMERIC_ATTRIBUTES, MAX_VALUES = 12, 3, 3, 5
MAX_NAME_LENGTH = 80
_MIN_DISTINCT_FRACTION = 0.9
_DESCRIPTION_NAMES = "name", "label", "title"


def format_text(value: Any) -> str:
    return escape(format_value(value, MAX_NAME_LENGTH))


def find_descriptions(attributes: Attributes) -> pd.Series | None:
    """Return the attribute that spells out each vertex: one named so, or else the first of distinct texts."""
    table = attributes.table
    for name in sorted(table, key=lambda name: str(name).lower() not in _DESCRIPTION_NAMES):
        column = table[name].dropna()
        is_text = pd.api.types.infer_dtype(column) == "string"
        if is_text and column.nunique() > _MIN_DISTINCT_FRACTION * len(column):
            return table[name]
    return None


def format_members(members: np.ndarray, index: pd.Index, descriptions: pd.Series | None) -> str:
    """Return a list of the vertices `members`, in which -1 is padding."""
    items = []
    for vertex in members[members >= 0]:
        side, name = index[vertex] if isinstance(index, pd.MultiIndex) else ("", index[vertex])
        description = "" if descriptions is None else format_text(descriptions.iloc[vertex])
        detail = " · ".join(filter(None, (side, description)))
        items.append(f'<li title="{detail}"><b>{format_text(name)}</b> <span>{detail}</span></li>')
    return f'<h4>Key members</h4><ul class="members">{"".join(items)}</ul>'


def format_typical_values(rows: pd.DataFrame, attribute_order: pd.Index) -> str:
    """Return the strongest attributes in one community's `rows` of `find_typical_values`."""
    categorical, numeric, parts = rows[rows["mean"].isna()], rows.dropna(subset="mean"), []
    groups = list(categorical.groupby("attribute", sort=False))[:MAX_CATEGORICAL_ATTRIBUTES]
    for rank, (name, group) in enumerate(sorted(groups, key=lambda item: attribute_order.get_loc(item[0]))):
        bars = (
            f'<li style="--fraction:{row.fraction:.1%}" title="{row.fraction_elsewhere:.1%} elsewhere">'
            f"<span>{format_text(row.value)}</span><b>{row.fraction:.0%}</b></li>"
            for row in group.head(MAX_VALUES if rank == 0 else 2).itertuples()
        )
        parts.append(f'<h4>{format_text(name)}</h4><ul class="bars">{"".join(bars)}</ul>')
    means = [
        f"<li>{format_text(row.attribute)}: <b>{row.mean:.4g}</b> vs. {row.mean_elsewhere:.4g}</li>"
        for row in numeric.head(MAX_NUMERIC_ATTRIBUTES).itertuples()
    ]
    return "".join(parts) + (f"<h4>Means, here vs. elsewhere</h4><ul>{''.join(means)}</ul>" if means else "")


def format_card(label: Any, row: dict[str, Any], color: np.ndarray, alpha: float, body: str) -> str:
    """Return the card for one `row` of the table of communities. `color` is RGB in [0, 1]."""
    facts = [format_count(row["size"], "vertex", "vertices")]
    if not np.isnan(row["conductance"]):
        facts.append(f"conductance {row['conductance']:.2f}")
    badge = ""
    if not np.isnan(p_value := row["p_value"]):
        style, text = ("passed", "significant") if p_value <= alpha else ("neutral", "not significant")
        badge = f'<span class="badge {style}" title="p = {p_value:.2g}">{text}</span>'
    return (
        f'<article style="--color:#{bytes(np.rint(255 * color).astype(np.uint8)).hex()}">'
        f"<h3><span>Community {format_text(label)}</span>{badge}</h3><p>{' · '.join(facts)}</p>{body}"
        f'<a href="#vertices" data-community="{escape(format_value(label))}">List its vertices</a></article>'
    )
