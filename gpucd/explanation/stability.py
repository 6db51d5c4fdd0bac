"""How consistently repeated detections keep each vertex with its community."""

from __future__ import annotations

import math

import numpy as np

from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd._engine import split_into_batches
from gpucd._utils.progress import ignore_progress
from gpucd._utils.seeds import spawn_seeds
from gpucd.detection import get_optimizer
from gpucd.detection.batches import DetectionSettings, check_partition_memory, detect_batch
from gpucd.detection.consensus import compute_stability
from gpucd.graph import Graph
from gpucd.graph.kinds import UNDIRECTED
from gpucd.partition import Partition
from gpucd.qualities import get_quality
from gpucd.similarity import compare

RUN_COUNT = 20
BRACKET_FACTOR, MAX_BRACKET_STEPS, BISECTION_STEPS = 4, 12, 4


def measure_stability(graph: Graph, partition: Partition, seed: int) -> np.ndarray:
    """Return each vertex's mean Jaccard index of its community and its community in a new run."""
    check_partition_memory(RUN_COUNT, graph)
    graph, settings = _recover_settings(graph, partition)
    seeds, backend = spawn_seeds(seed, RUN_COUNT + 1), graph.backend
    if settings.resolution is None:
        settings = settings._replace(resolution=_fit_resolution(graph, partition, settings, seeds[-1:]))
    runs = _run_detections(graph, settings, seeds[:-1])
    with backend.activate():
        labels = backend.xp.stack([run.device_labels for run in runs])
        matrix = LabelMatrix(labels, [0] * len(runs), [run.n_communities for run in runs])
        return compute_stability(backend, matrix, partition.device_labels, partition.n_communities)


def _recover_settings(graph: Graph, partition: Partition) -> tuple[Graph, DetectionSettings]:
    """Return the graph and the settings that gave the partition's quality, or else Leiden with modularity."""
    settings = partition.settings
    if settings is not None and partition.quality is not None and settings.kind in (graph.kind, UNDIRECTED):
        resolution = math.nan if settings.resolution is None else settings.resolution
        for candidate in (graph, Graph(graph, weight=None)):
            candidate = candidate if settings.kind == graph.kind else candidate.to_undirected()
            with graph.backend.activate():
                labels, count = partition.device_labels, partition.n_communities
                value = settings.quality.score(candidate, labels, count, resolution)
            if math.isclose(value, partition.quality, rel_tol=1e-9, abs_tol=1e-12):
                return candidate, settings
    return graph, DetectionSettings(get_optimizer("leiden"), get_quality("modularity"), None, 1, graph.kind)


def _run_detections(graph: Graph, settings: DetectionSettings, seeds: np.ndarray) -> list[Partition]:
    assert settings.resolution is not None
    runs, method = [], (settings.optimizer, settings.quality, settings.resolution)
    for jobs in split_into_batches([graph] * len(seeds)):
        runs += detect_batch(
            [graph] * len(jobs), *method, seeds[jobs], ignore_progress, min_size=settings.min_size
        )
    return runs


def _fit_resolution(
    graph: Graph, partition: Partition, settings: DetectionSettings, seeds: np.ndarray
) -> float:
    """Bisect for communities of the sizes in `partition`, and return the resolution that agreed best."""
    correlations: dict[float, float] = {}
    resolution, low, high = settings.quality.compute_default_resolution(graph), 0.0, math.inf
    bisection_count = 0
    while bisection_count <= BISECTION_STEPS and len(correlations) - bisection_count < MAX_BRACKET_STEPS:
        (run,) = _run_detections(graph, settings._replace(resolution=resolution), seeds)
        correlations[resolution] = round(compare(partition, run, device=graph.device), 10)
        pair_excess = int(np.square(run.sizes).sum() - np.square(partition.sizes).sum())
        if pair_excess == 0:
            break
        low, high = (resolution, high) if pair_excess > 0 else (low, resolution)
        if low and high < math.inf:
            resolution, bisection_count = math.sqrt(low) * math.sqrt(high), bisection_count + 1
        else:
            resolution = low * BRACKET_FACTOR or high / BRACKET_FACTOR
    return max(correlations, key=correlations.__getitem__)
