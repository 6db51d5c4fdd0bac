"""The self-contained HTML report."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from string import Template
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpucd._utils.errors import InputWarning, warn
from gpucd._utils.version import __version__
from gpucd.assessment import Assessment
from gpucd.explanation import report_cards as cards
from gpucd.explanation.attributes import Attributes
from gpucd.explanation.coordinates import Coordinates
from gpucd.explanation.formatting import format_overview, format_value
from gpucd.explanation.report_figures import render_figures
from gpucd.explanation.report_tables import MAX_BYTES, MAX_COLUMNS, encode_table, rank_vertices
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.plots.scene import Scene

_MAX_SECTION_LENGTH, _MAX_LINKS = 2000, 5000
_MAX_COMMUNITIES_WITH_MEMBERS = 500  # the key members of these precede other vertices
_KEPT_ROWS = {
    "communities": "the largest",
    "vertices": "key members, those of highest degree, and the least attached",
    "links": "the strongest",
}


class ReportData(NamedTuple):
    graph: Graph
    partition: Partition
    assessment: Assessment
    communities: pd.DataFrame
    vertices: pd.DataFrame
    links: pd.DataFrame
    attributes: Attributes
    typical_values: pd.DataFrame  # by community number
    key_members: np.ndarray  # a row of vertices per community, padded with -1
    coordinates: Coordinates | None


def render_report(data: ReportData, title: str) -> str:
    """Return the page. Its content security policy allows only the embedded script, styles and images."""
    template, style, script = (
        (files(__package__) / "assets" / f"report.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    graph, partition = data.graph, data.partition
    if find_spec("matplotlib"):
        figures = render_figures(graph, partition, data.coordinates)
    else:
        warn(InputWarning("The report has no pictures.", remedy="To draw them, run pip install matplotlib."))
        figures = '<p class="note">The pictures are omitted, because matplotlib was not installed.</p>', ""
    overview = format_overview(graph, partition.n_communities)
    if data.attributes.table.shape[1] and data.attributes.matched_count < graph.n_vertices:
        overview += f". {data.attributes.matched_count:,} of the vertices have attributes"
    members = data.key_members[:_MAX_COMMUNITIES_WITH_MEMBERS].ravel()
    links = _select_links(data)
    tables = {
        "communities": (data.communities.reset_index(), np.arange(len(data.communities))),
        "vertices": (data.vertices.reset_index(), rank_vertices(data.vertices, members[members >= 0])),
        "links": (links, np.arange(len(links))),
    }
    return Template(template).substitute(
        {
            name: _format_table(name, table, order, len(getattr(data, name)))
            for name, (table, order) in tables.items()
        },
        title=escape(format_value(title)),
        overview=escape(overview),
        verdict=_format_verdict(data.assessment),
        vertex_figure=figures[0],
        community_figure=figures[1],
        cards=_format_cards(data),
        version=__version__,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _select_links(data: ReportData) -> pd.DataFrame:
    """Return the strongest links, with key members that identify their communities."""
    links, members = data.links.nlargest(_MAX_LINKS, "weight"), data.communities["key_members"]
    for index, end in ((1, "source"), (3, "target")):
        names = members.to_numpy()[members.index.get_indexer(links[end])]
        links.insert(index, f"{end}_members", pd.Series([each[:3] for each in names], links.index, object))
    return links


def _format_verdict(assessment: Assessment) -> str:
    sections = [
        (name, escape(format_value(text, _MAX_SECTION_LENGTH))) for name, text in assessment.list_sections()
    ]
    headline, _, basis = sections[0][1].partition(". ")
    details = "".join(f"<dt>{name}</dt><dd>{text}</dd>" for name, text in sections[1:])
    style = "passed" if assessment.significant else "neutral" if assessment.null_model == "none" else "failed"
    if assessment.null_model == "none":
        headline = "No null model fits this graph, so the clustering is untested"
    return (
        f'<details id="verdict" class="{style}"><summary><b>{headline}.</b> '
        f"Its modularity is {assessment.modularity:.3f}. <u>Show the tests</u></summary>"
        f"<p>{basis}</p><dl>{details}</dl></details>"
    )


def _format_cards(data: ReportData) -> str:
    colors = Scene(data.graph, data.partition, "auto").colors
    descriptions, typical, parts = cards.find_descriptions(data.attributes), data.typical_values, []
    if data.coordinates is not None:  # the picture shows them better than their means
        typical = typical[~typical["attribute"].isin(data.coordinates.columns)]
    largest = data.communities.head(cards.MAX_CARDS)
    for number, (label, row) in enumerate(zip(largest.index, largest.to_dict("records"), strict=True)):
        body = cards.format_members(data.key_members[number], data.vertices.index, descriptions)
        body += cards.format_typical_values(
            typical[typical["community"] == number], data.attributes.table.columns
        )
        parts.append(cards.format_card(label, row, colors[number], data.assessment.alpha, body))
    return "".join(parts)


def _format_table(name: str, table: pd.DataFrame, order: np.ndarray, total_count: int) -> str:
    """Return the data that the page's script turns into a table, and a note on what is omitted."""
    text, count = encode_table(table, order, MAX_BYTES[name])
    notes = []
    if count < total_count:
        notes.append(f"This page has {count:,} of the {total_count:,} {name}: {_KEPT_ROWS[name]}.")
    if table.shape[1] > MAX_COLUMNS:
        notes.append(f"It omits the last {table.shape[1] - MAX_COLUMNS:,} columns, to stay small.")
    note = f'<p class="note">{" ".join(notes)}</p>' if notes else ""
    return f'{note}<script type="application/json">{text}</script>'
