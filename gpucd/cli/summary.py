"""The summary of a detection, as fields of text and as JSON."""

import math
import textwrap
from typing import Any

from gpucd._metrics import find_key_members, get_plain_names, list_member_names, split_strengths
from gpucd._utils.terminal import shorten_text
from gpucd.assessment import Assessment
from gpucd.cli.console import describe_size
from gpucd.graph import UNDIRECTED, Graph
from gpucd.graph.names import SIDES
from gpucd.io.assembly import GraphFile
from gpucd.partition import Partition

_MAX_PRINTED_COMMUNITIES, _MAX_PRINTED_NAME_LENGTH, _LINE_WIDTH = 5, 30, 85


def _list_key_members(graph: Graph, partition: Partition, count: int) -> list[list[tuple[Any, ...]]]:
    """Return the names of the key members of the `count` largest communities, for each side if bipartite."""
    sides = find_key_members(graph, partition, split_strengths(graph, partition.device_labels)[0])
    vertex_names = get_plain_names(graph)
    return [list_member_names(vertex_names, members[:count]).tolist() for members in sides]


def describe_communities(graph: Graph, partition: Partition, typical: list[str]) -> dict[str, str]:
    fields, prefixes = {}, [f"{side}s: " for side in SIDES] if graph.is_bipartite else [""]
    for number, sides in enumerate(
        zip(*_list_key_members(graph, partition, _MAX_PRINTED_COMMUNITIES), strict=True)
    ):
        members = [
            prefix + ", ".join(shorten_text(str(name), _MAX_PRINTED_NAME_LENGTH) for name in names)
            for prefix, names in zip(prefixes, sides, strict=True)
            if names
        ]
        details = textwrap.wrap(shorten_text(typical[number]), _LINE_WIDTH) if typical else []
        fields[f"Community {number}"] = "\n".join([*members, *details])
    return fields


def describe_attributes(table: Any) -> str:
    return f"{table.shape[1]:,} for {len(table):,} of the vertices, matched by {table.index.names[-1]!r}"


def describe_verdict(assessment: Assessment) -> str:
    if assessment.null_model == "none":
        return "none, since no null model fits this graph"
    return "significant" if assessment.significant else "not significant"


def has_merged_arcs(graph_file: GraphFile) -> bool:
    return graph_file.is_directed or graph_file.record_count > graph_file.graph.n_edges


def describe_merging(graph_file: GraphFile) -> str:
    graph, record_count, is_directed = graph_file
    if graph.kind != UNDIRECTED:
        return f"{record_count:,} records into {graph.n_edges:,} edges"
    records = "directed arcs" if is_directed else "directed arcs or repeated edges"
    remedy = "Pass --directed to keep the directions."
    return f"{record_count:,} {records} into {graph.n_edges:,} undirected edges\n{remedy}"


def build_record(graph: Graph, partition: Partition, optimizer: str, quality: str) -> dict[str, object]:
    score, sides = partition.quality, _list_key_members(graph, partition, partition.n_communities)
    key_members = {"key_members": [sum(members, ()) for members in zip(*sides, strict=True)]}
    if graph.is_bipartite:
        key_members |= {f"key_{side}s": members for side, members in zip(SIDES, sides, strict=True)}
    return {
        "n_vertices": graph.n_vertices,
        "n_edges": graph.n_edges,
        "kind": graph.kind,
        "is_weighted": graph.is_weighted,
        "optimizer": optimizer,
        "device": graph.device,
        "n_communities": partition.n_communities,
        "sizes": partition.sizes.tolist(),
        **key_members,
        "quality": quality,
        "score": score if score is not None and math.isfinite(score) else None,
    }


def build_summary(graph: Graph, partition: Partition, optimizer: str, quality: str) -> dict[str, object]:
    weighting = "weighted" if graph.is_weighted else "unweighted"
    sizes = [f"{size:,}" for size in partition.sizes[:_MAX_PRINTED_COMMUNITIES]]
    ellipsis = ["..."] if partition.n_communities > _MAX_PRINTED_COMMUNITIES else []
    return {
        "Graph": f"{describe_size(graph)}, {weighting}",
        "Method": f"{optimizer} on {graph.device}",
        "Communities": f"{partition.n_communities:,}",
        "Sizes": " | ".join(sizes + ellipsis),
        "Quality": f"{quality} {partition.quality:.6f}",
    }
