"""The levels of a detected partition."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._engine import Objective, Optimizer, record_contractions, stack_graphs
from gpucd.detection.optimizers import Partitioner
from gpucd.detection.retention import RetainedGraph
from gpucd.qualities import QualityFunction


class DetectionArguments(NamedTuple):
    """The arguments of a detection on one graph, which determine its hierarchy and take less memory."""

    graph: RetainedGraph
    quality: QualityFunction
    optimizer: Optimizer | Partitioner
    initial_labels: Array | None
    pinned: Array | None


def compute_levels(
    arguments: DetectionArguments, penalty: float, seed: int, labels: Array
) -> list[np.ndarray]:
    """Return increasingly coarse partitions into connected clusters, of which the last is `labels`.

    The first cycle is repeated to record its contractions. Vertices also move after they are contracted, so
    each cluster is intersected with the final communities.
    """
    retained_graph, quality, optimizer, initial_labels, pinned = arguments
    graph = retained_graph.restore()
    backend, xp = graph.backend, graph.backend.xp
    final_labels = backend.to_host(labels)
    if not graph.n_arcs or isinstance(optimizer, Partitioner):
        return [final_labels]
    objective = Objective(quality.bind(stack_graphs([graph], pinned)).batch, np.array([penalty]))
    unpinned, levels, clusters, cluster_count = stack_graphs([graph]), [], None, graph.n_vertices
    for contraction in record_contractions(objective, optimizer, seed, initial_labels):
        clusters = contraction if clusters is None else contraction[clusters]
        intersections = xp.unique(clusters.astype(np.int64) << 31 | labels, return_inverse=True)[1]
        solution = unpinned.evaluate_labels(intersections.astype(np.int32), split=True)
        if final_labels.max() + 1 < solution.counts[0] < cluster_count:
            levels.append(backend.to_host(unpinned.rank_by_size(solution)))
            cluster_count = solution.counts[0]
    return [*levels, final_labels]
