"""Detection at a geometric series of resolutions, from the finest useful one down to the coarsest."""

from __future__ import annotations

import math
from itertools import count

import numpy as np

from gpucd._engine import quantize_graph
from gpucd._metrics.communities import build_quotient_matrix
from gpucd._utils.progress import Report, scale_progress, scale_progress_open_ended
from gpucd._utils.seeds import offset_seeds
from gpucd.detection import detect_many, leiden, louvain
from gpucd.experiments.methods import as_partition
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.recommendation.scales import MAX_MIXING, MIN_MODULARITY_FRACTION, Scale, fit_scale

# A step is a factor of sqrt(2) in the resolution, and step 0 is the resolution 1.
FIRST_STEP, ASCENT_STRIDE, MIN_STEP = 4, 4, -16
EXTRA_FINE_STEPS = 2  # beyond the finest useful step, if the graph is not contracted
STEPS_PER_BATCH = 4
# Clusters straddle the borders of large communities, which makes those look unstable on a quotient graph.
MAX_POLISHED_COUNT = 32  # up to this effective count, a cycle on the graph itself follows
HINT_MARGIN = 1.5  # the finest scale has this many times the hinted number of communities


def get_resolution(step: int) -> float:
    return float(f"{math.ldexp(math.sqrt(2) if step % 2 else 1, step // 2):.3g}")


def scan_resolutions(
    graph: Graph, hint: int | None, contracts: bool, seed: int, report: Report
) -> list[Scale]:
    """Return the scales by ascending resolution. Adjacent ones come from independent runs.

    With `contracts`, only the finest scales are detected on `graph`. The others alternate between the
    quotient graphs of two of those.
    """
    seeds = offset_seeds(seed, np.arange(1, 3)).tolist()  # not `seed` itself, which the finalists use
    top_step, top_scale = _find_finest_scale(graph, hint, seeds[0], scale_progress(report, 0, 0.5))
    if contracts:
        replicate = leiden(graph, resolution=top_scale.resolution, seed=seeds[1])
        bases = [top_scale.partition, replicate]
        graphs = [_contract_communities(graph, base) for base in bases]
        scales, first_step = [top_scale, fit_scale(graph, replicate, top_scale.resolution)], top_step - 1
    else:
        graphs, scales, first_step = [graph, graph], [], top_step + EXTRA_FINE_STEPS
    for index, high in enumerate(range(first_step, MIN_STEP - 1, -STEPS_PER_BATCH)):
        steps = range(high, max(high - STEPS_PER_BATCH, MIN_STEP - 1), -1)
        sides, resolutions = (
            [(len(scales) + i) % 2 for i in range(len(steps))],
            list(map(get_resolution, steps)),
        )
        step_report = scale_progress_open_ended(scale_progress(report, 0.5, 1), index, 2)
        job_graphs, job_seeds = [graphs[side] for side in sides], [seeds[side] for side in sides]
        partitions = detect_many(job_graphs, resolution=resolutions, seed=job_seeds, progress=step_report)
        for side, resolution, partition in zip(sides, resolutions, partitions, strict=True):
            if contracts:
                partition = as_partition(partition.labels[bases[side].labels], graph, "A scale")
            scales.append(fit_scale(graph, partition, resolution))
            if contracts and scales[-1].effective_count <= MAX_POLISHED_COUNT and not _is_trivial(scales):
                partition = louvain(graph, resolution=resolution, seed=seeds[side], initial=partition)
                scales[-1] = fit_scale(graph, partition, resolution)
        if steps[-1] <= 0 and _is_coarse_enough(scales, hint):
            break
    return scales[::-1]


def _find_finest_scale(graph: Graph, hint: int | None, seed: int, report: Report) -> tuple[int, Scale]:
    """Raise the resolution while that shortens the description, or `hint` asks for more communities."""
    best = None
    for index in count():
        step, step_report = FIRST_STEP + ASCENT_STRIDE * index, scale_progress_open_ended(report, index, 2)
        resolution = get_resolution(step)
        partition = leiden(graph, resolution=resolution, seed=seed, progress=step_report)
        scale = fit_scale(graph, partition, resolution)
        if best is not None:
            is_too_coarse = hint is not None and best[1].n_communities < HINT_MARGIN * hint
            if scale.mixing > MAX_MIXING or not (is_too_coarse or scale.saving >= best[1].saving):
                break
        best = step, scale
        if resolution > graph.n_arcs:
            break
    assert best is not None
    return best


def _is_trivial(scales: list[Scale]) -> bool:
    """Return whether the last of `scales` has much less modularity than the best."""
    return scales[-1].modularity < MIN_MODULARITY_FRACTION * max(scale.modularity for scale in scales)


def _is_coarse_enough(scales: list[Scale], hint: int | None) -> bool:
    """Return whether scales coarser than the last one would get no weight."""
    coarsest = scales[-1]
    if coarsest.mixing == 0:
        return True
    return _is_trivial(scales) and (hint is None or coarsest.n_communities < hint)


def _contract_communities(graph: Graph, partition: Partition) -> Graph:
    """Return the quotient graph, on which a partition has the modularity that it has on `graph`."""
    from scipy.sparse import diags_array

    backend, community_count = graph.backend, partition.n_communities
    matrix = build_quotient_matrix(graph, partition.device_labels, community_count)
    with backend.activate():
        strengths = quantize_graph(graph).strengths
    volumes = np.zeros(community_count, np.int64)
    np.add.at(volumes, partition.labels, graph.degrees if strengths is None else backend.to_host(strengths))
    loops = (volumes - matrix.sum(axis=1)) / 2
    return Graph(matrix + diags_array(loops), device=graph.device)
