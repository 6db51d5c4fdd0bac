"""Detection on batches of jobs. A single call is a batch of one."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._backend.memory import check_host_memory, check_memory
from gpucd._engine import Optimizer, split_into_batches, stack_graphs
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.progress import Progress, Report, scale_progress, track_progress
from gpucd._utils.seeds import Seed, draw_seed, draw_seeds
from gpucd.detection.hierarchy import DetectionArguments, compute_levels
from gpucd.detection.optimizers import Partitioner, check_min_size, get_optimizer
from gpucd.detection.retention import retain_graph
from gpucd.detection.solver import solve
from gpucd.graph import Graph, as_graph, is_graph
from gpucd.partition import Partition
from gpucd.qualities import QualityFunction, get_quality

_PARTITION_BYTES = 600  # excluding its labels


class DetectionSettings(NamedTuple):
    """The arguments that repeat a detection with other seeds."""

    optimizer: Optimizer | Partitioner
    quality: QualityFunction
    resolution: float | None  # NaN for the default; None if it was searched for
    min_size: int
    kind: str  # of the graph


def detect_many(
    graphs: Any,
    optimizer: str = "leiden",
    quality: Any = "modularity",
    resolution: float | Iterable[float | None] | None = None,
    seed: Seed | Iterable[Seed] = 0,
    *,
    grid: bool = False,
    iterations: int = 1,
    n_communities: int | None = None,
    min_size: int = 1,
    progress: Progress = None,
    device: str = "auto",
) -> list[Partition]:
    """Run many detections in batches. Each equals the result of the optimizer's own function.

    Parameters
    ----------
    graphs : graph-like or sequence of graph-like
        Any inputs that `Graph` accepts.
    optimizer : {"leiden", "louvain", "label_propagation", "spectral"}, default "leiden"
        The algorithm. The last two take no `quality`, `resolution` or `iterations`.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        As in `leiden`.
    resolution : float or sequence of float, optional
        As in `leiden`.
    seed : int, numpy.random.Generator, None or a sequence of these, default 0
        As in `leiden`.
    grid : bool, default False
        Whether to run every combination, with the seed varying fastest and the graph slowest. Otherwise
        sequences are zipped, and single values are repeated.
    iterations : int, default 1
        As in `leiden`.
    n_communities : int, optional
        As in `spectral`, and only for that optimizer.
    min_size : int, default 1
        As in `leiden`.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    list of Partition
        One partition for each job.

    Raises
    ------
    ValueError
        If an argument is invalid or does not apply to `optimizer`, or zipped sequences differ in length.
    MemoryError
        If the results would not fit in memory.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> [partition.n_communities for partition in gpucd.detect_many(graph, resolution=[0.25, 1, 4])]
    [1, 2, 6]
    """
    algorithm = get_optimizer(optimizer, iterations, quality, resolution, n_communities)
    function, min_size = get_quality(quality), check_min_size(min_size, n_communities)
    job_graphs, resolutions, seeds = _expand_jobs(graphs, function, resolution, seed, grid, device)
    partitions: dict[int, Partition] = {}
    with track_progress(progress, "Detecting") as report:
        for jobs in split_into_batches(job_graphs):
            low, high = len(partitions) / len(seeds), (len(partitions) + len(jobs)) / len(seeds)
            step = scale_progress(report, low, high)
            batch_graphs = [job_graphs[job] for job in jobs]
            results = detect_batch(
                batch_graphs, algorithm, function, resolutions[jobs], seeds[jobs], step, min_size=min_size
            )
            partitions.update(zip(jobs, results, strict=True))
    return [partitions[job] for job in range(len(job_graphs))]


def _expand_jobs(
    graphs: Any, quality: QualityFunction, resolution: Any, seed: Any, grid: bool, device: str
) -> tuple[list[Graph], PerJob, PerJob]:
    """Return the graph, the resolution and the seed of each job."""
    arguments = {"graphs": graphs, "resolution": resolution, "seed": seed}
    sequences = {
        name: value if isinstance(value, range) else list(value)
        for name, value in arguments.items()
        if _is_sequence(name, value)
    }
    graphs, resolutions, seeds = (sequences.get(name, [value]) for name, value in arguments.items())
    lengths = {len(values) for values in sequences.values()}
    job_count = len(graphs) * len(resolutions) * len(seeds) if grid else min(lengths, default=1)
    check_partition_memory(job_count)
    if grid:
        indices = np.indices((len(graphs), len(resolutions), len(seeds))).reshape(3, -1)
    elif len(lengths) <= 1:
        indices = np.outer([name in sequences for name in arguments], np.arange(job_count))
    else:
        description = ", ".join(f"{name} has {len(values)}" for name, values in sequences.items())
        remedy = "Pass ", Argument("grid", True), " to run every combination."
        raise InputError(f"Sequences are zipped, but their lengths differ: {description}.", remedy=remedy)

    distinct = {id(graph): graph for graph in graphs}
    graph_by_id = {key: as_graph(graph, device) for key, graph in distinct.items()}
    smallest = min(graph_by_id.values(), key=lambda graph: graph.n_vertices, default=None)
    check_partition_memory(job_count, smallest)
    job_resolutions = np.array([quality.check_resolution(value) for value in resolutions])[indices[1]]
    if "seed" in sequences:
        job_seeds = np.array([draw_seed(value) for value in seeds], np.int64)[indices[2]]
    else:
        job_seeds = draw_seeds(seed, job_count)
    return [graph_by_id[id(graphs[index])] for index in indices[0]], job_resolutions, job_seeds


def check_partition_memory(count: int, graph: Graph | None = None) -> None:
    """Raise if `count` partitions, of `graph` if it is given, do not fit in memory."""
    check_host_memory(count * _PARTITION_BYTES, f"{count:,} partitions")
    if graph is not None:
        check_memory(graph.backend, 4 * count * graph.n_vertices, f"The labels of {count:,} partitions")


def _is_sequence(name: str, value: Any) -> bool:
    if isinstance(value, str) or (name == "graphs" and is_graph(value)):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def detect_batch(
    graphs: list[Graph],
    optimizer: Optimizer | Partitioner,
    quality: QualityFunction,
    resolutions: PerJob | float,
    seeds: PerJob,
    report: Report,
    initial_labels: Array | None = None,
    pinned: Array | None = None,
    n_communities: int | None = None,
    min_size: int = 1,
) -> list[Partition]:
    """Return a partition of each graph. The arguments are validated, and `pinned` is a boolean mask."""
    with graphs[0].backend.activate():
        pinned = None if pinned is None else pinned.astype(np.uint8)
        batch = stack_graphs(graphs, pinned)
        bound_quality = quality.bind(batch, resolutions)
        solution, *columns = solve(
            bound_quality, optimizer, seeds, report, initial_labels, n_communities, min_size
        )
        all_labels = batch.rank_by_size(solution)
        job_labels = [all_labels[low:high] for low, high in pairwise(solution.offsets.tolist())]
        arguments = {
            graph: DetectionArguments(
                retain_graph(graph), quality.detach(graph), optimizer, initial_labels, pinned
            )
            for graph in batch.get_graphs()
        }
    rows = zip(graphs, job_labels, *(column.tolist() for column in (solution.counts, *columns)), strict=True)
    partitions = [
        Partition.from_device(
            labels, count, graph, value, partial(compute_levels, arguments[graph], penalty, seed, labels)
        )
        for graph, labels, count, value, penalty, seed in rows
    ]
    job_resolutions = np.full(len(graphs), resolutions).tolist()
    for graph, partition, resolution in zip(graphs, partitions, job_resolutions, strict=True):
        own_resolution = resolution if n_communities is None else None
        own_quality = arguments[graph].quality
        partition.settings = DetectionSettings(optimizer, own_quality, own_resolution, min_size, graph.kind)
    return partitions
