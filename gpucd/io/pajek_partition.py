"""The parser of Pajek partitions: .clu files, and the *Partition objects of projects."""

import re
from functools import partial

import numpy as np

from gpucd._backend import select_backend
from gpucd._utils.errors import InputError
from gpucd.graph import Graph
from gpucd.graph.csr import check_vertex_count
from gpucd.io.files import check_utf8
from gpucd.io.pajek import parse_pajek
from gpucd.io.pajek_objects import select_pajek_object, split_objects
from gpucd.io.parsed_graph import build_one_based_ids
from gpucd.io.records import check_declared_count
from gpucd.io.remedies import build_remedy

_COUNT_LINE = re.compile(rb"(?i)\*\s*vertices(?:\s+([0-9]+)(?:\s+[0-9]+)?)?\s*(?:[%#].*)?")
_CLUSTER = re.compile(rb"([+-]?[0-9]{1,18})(?:\.0*)?")
_SELECTION_REMEDY = build_remedy("Select one by name or index. For the first", label=0)


def parse_pajek_partition(
    data: bytes, graph: Graph | None, label: str | int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertex names and the cluster numbers. `label` selects a partition of a project.

    The entries are in vertex order, so the names are those of the project's only network, or else those of
    `graph`, or else the numbers 1 to n.
    """
    check_utf8(data)
    objects = split_objects(data, "partition")
    (line_number, count_line), *lines = select_pajek_object(
        objects, "partition", label, _SELECTION_REMEDY
    ).lines
    if (counts := _COUNT_LINE.fullmatch(count_line)) is None:
        raise InputError(f"line {line_number}: a Pajek partition must start with *Vertices and their count.")
    clusters = []
    for line_number, line in lines:
        if (cluster := _CLUSTER.fullmatch(line)) is None:
            problem = f"line {line_number}: expected one cluster number; got {line.decode()[:80]!r}."
            raise InputError(problem, remedy="For a table of vertices and labels, delete the *Vertices line.")
        clusters.append(int(cluster[1]))
    check_declared_count(counts[1].decode() if counts[1] else None, n := len(clusters), "vertices")
    if not clusters:
        raise InputError("there are no labels, only a *Vertices line.")
    if graph is not None and n != graph.n_vertices:
        raise InputError(f"there are {n:,} labels for {graph.n_vertices:,} vertices.")
    network_count = sum(item.kind == "network" and bool(item.lines) for item in objects)
    if network_count == 1 and (graph is None or graph.names is not None):
        check_size = partial(check_vertex_count, select_backend("cpu"))
        names = parse_pajek(data, None, check_size, None, graph is not None and graph.is_bipartite).names
        if names is not None and len(names) == n:
            return names, np.array(clusters)
    if graph is None:
        return build_one_based_ids(n), np.array(clusters)
    return np.arange(n) if graph.names is None else graph.names, np.array(clusters)
