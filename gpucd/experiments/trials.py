"""Sample the graphs of a range of trials in batches, and run the methods on them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd._engine import MAX_BATCH_VERTICES, estimate_bytes, split_into_batches, stack_graphs
from gpucd._utils.seeds import get_trial_seeds
from gpucd.experiments.individual import Detections, detect_individually
from gpucd.experiments.methods import Method, as_partition
from gpucd.experiments.plan import ModelPlan
from gpucd.experiments.real_graphs import RealGraph
from gpucd.experiments.scoring import GroundTruth, TrialBatch
from gpucd.experiments.table import TrialRows, find_ranges
from gpucd.graph import UNDIRECTED, Graph, as_graph
from gpucd.models import Figures, RingOfCliques, measure
from gpucd.partition import Partition

MAX_SAMPLING_SECONDS = 0.05  # per batch of a user model, because an interruption discards unscored samples


class TrialsInterrupted(KeyboardInterrupt):
    """An interruption of `run_trials`. `finished` has the first repeat and rows of each finished range."""

    def __init__(self, finished: list[tuple[int, TrialRows]]) -> None:
        super().__init__()
        self.finished = finished


def compute_batch_size(model: Any, memory_budget: int) -> int:
    """Return how many trials of a built-in model or a real graph fit in `memory_budget`, and at least 1."""
    trial_bytes = estimate_bytes(model.n_vertices, 2 * model.edge_estimate)
    return max(min(int(memory_budget // trial_bytes), MAX_BATCH_VERTICES // model.n_vertices), 1)


def run_trials(
    plan: ModelPlan, first: int, end: int, backend: Backend, memory_budget: int, labels: np.ndarray | None
) -> TrialRows:
    """Compute the rows of ``range(first, end)``, in batches of about `memory_budget` bytes.

    `labels` has stored label arrays by repeat and method, which are then scored without any detection.
    """
    _warm_up(backend.device)
    group_size = 2 if plan.measures_stability else 1  # stability needs both repeats of a pair
    low, high = first - first % group_size, end + end % group_size
    seeds = get_trial_seeds(plan.key, low, high)
    rows = TrialRows.allocate(len(seeds), plan.methods, plan.indices, plan.keeps_labels)
    rows.columns["seed"][:] = seeds[:, None]
    iter_batches = _iter_user_batches if plan.has_user_model else _iter_built_in_batches
    is_finished, start = np.zeros(len(seeds), bool), time.perf_counter()
    try:
        with backend.activate():
            for row_indices, trials in iter_batches(plan, seeds, backend, memory_budget):
                finished_count, is_interrupted = _run_batch(plan, trials, rows, row_indices, labels)
                is_finished[row_indices[: finished_count - finished_count % group_size]] = True
                if is_interrupted:
                    raise KeyboardInterrupt
                del trials
    except KeyboardInterrupt:
        rows, ranges = (
            rows.slice_repeats(first - low, end - low),
            find_ranges(is_finished[first - low : end - low, None]),
        )
        raise TrialsInterrupted([(first + a, rows.slice_repeats(a, b)) for a, b, _ in ranges]) from None
    rows.elapsed_seconds = time.perf_counter() - start
    return rows.slice_repeats(first - low, end - low)


def _run_batch(
    plan: ModelPlan, trials: TrialBatch, rows: TrialRows, row_indices: np.ndarray, labels: np.ndarray | None
) -> tuple[int, bool]:
    """Fill `rows` at `row_indices`. Return the finished trial count, and whether Ctrl-C was pressed."""
    seeds, finished_count, is_interrupted = rows.columns["seed"][row_indices, 0], len(row_indices), False
    for name, values in trials.truth.graph_columns.items():
        rows.columns[name][row_indices] = values[:, None]
    methods, backend = list(plan.methods.values()), trials.backend
    results: Sequence[Detections | None] = [None] * len(methods)
    if labels is not None:
        matrices = (backend.to_device(np.stack(list(arrays))) for arrays in labels[row_indices].T)
        results = [Detections(matrix, np.zeros(len(seeds)), {}) for matrix in matrices]
    elif plan.is_unbatched:
        graphs = trials.list_graphs()
        results, finished_count, is_interrupted = detect_individually(
            methods, graphs, seeds.tolist(), backend
        )
    for method_index, (method, detections) in enumerate(zip(methods, results, strict=True)):
        columns, errors = trials.compute_method_columns(plan, method, seeds, detections)
        for name, values in columns.items():
            rows.columns[name][row_indices, method_index] = values
        for job, message in errors.items():
            rows.errors[int(row_indices[job]), method_index] = message
    return finished_count, is_interrupted


@cache
def _warm_up(device: str) -> None:
    """Load the kernels, so that the ``seconds`` column excludes the loading time."""
    Method().detect(RingOfCliques(2, 3).sample(0, device)[0])


def _iter_built_in_batches(
    plan: ModelPlan, seeds: np.ndarray, backend: Backend, memory_budget: int
) -> Iterator[tuple[np.ndarray, TrialBatch]]:
    step = compute_batch_size(plan.model, memory_budget)
    if plan.measures_stability:
        step = max(step - step % 2, 2)
    for start in range(0, len(seeds), step):
        row_indices = np.arange(start, min(start + step, len(seeds)))
        if isinstance(plan.model, RealGraph):
            yield row_indices, TrialBatch(_load_real_graph(plan.model, backend), len(row_indices))
        elif plan.model.kind == UNDIRECTED:
            yield row_indices, _sample_batch(plan, seeds[row_indices], backend)
        else:
            yield from _group_samples(
                row_indices, *plan.model.sample_batch(seeds[row_indices], backend).unpack()
            )


def _sample_batch(plan: ModelPlan, seeds: np.ndarray, backend: Backend) -> TrialBatch:
    samples = plan.model.sample_batch(seeds, backend)
    batch = stack_graphs(samples)
    truths = LabelMatrix(samples.truth.reshape(1, -1), [0], [len(samples.sizes)])
    compute_figures = partial(Figures.from_counts, samples.sizes, batch.total_edge_weights)
    return TrialBatch(GroundTruth(batch, truths, compute_figures))


def _load_real_graph(model: RealGraph, backend: Backend) -> GroundTruth:
    """Copy the graph to the device, and quantize and measure it, once for all of its trials."""
    if backend not in model.device_cache:
        graph = model.graph.to(backend.device)
        if model.truth is None:
            figures = Figures(*np.array([[2 * graph.n_nonloop_edges / graph.n_vertices], [np.nan], [np.nan]]))
            truth = GroundTruth(stack_graphs([graph]), None, lambda _: figures)
        else:
            labels, count = backend.to_device(model.truth), int(model.truth.max()) + 1
            truth = _stack_samples(
                backend, [graph], [Partition.from_device(labels, count, graph, None, None)]
            )
        _ = truth.graph_columns
        backend.synchronize()  # other threads read it on their own streams
        model.device_cache[backend] = truth
    return model.device_cache[backend]


def _iter_user_batches(
    plan: ModelPlan, seeds: np.ndarray, backend: Backend, memory_budget: int
) -> Iterator[tuple[np.ndarray, TrialBatch]]:
    """Sample a user model one graph at a time, and batch the compatible graphs of each size."""
    by_size: dict[int, list[tuple[int, Graph, Partition]]] = {}
    pending_bytes, start = 0, time.perf_counter()
    for row_index, seed in enumerate(seeds.tolist()):
        graph, truth = sample_graph(plan.model, seed, backend)
        plan.check_kind(graph.kind)
        by_size.setdefault(graph.n_vertices, []).append((row_index, graph, truth))
        pending_bytes += estimate_bytes(graph.n_vertices, graph.n_arcs)
        is_slow = time.perf_counter() - start > MAX_SAMPLING_SECONDS
        if is_slow or pending_bytes > memory_budget // 2 or row_index == len(seeds) - 1:
            for group in by_size.values():
                row_indices, graphs, truths = zip(*group, strict=True)
                yield from _group_samples(np.array(row_indices), graphs, truths)
            by_size, pending_bytes, start = {}, 0, time.perf_counter()


def _group_samples(
    row_indices: np.ndarray, graphs: Sequence[Graph], truths: Sequence[Partition]
) -> Iterator[tuple[np.ndarray, TrialBatch]]:
    """Batch the compatible ones of `graphs`, which have the same number of vertices."""
    for members in split_into_batches(graphs):
        truth = _stack_samples(graphs[0].backend, [graphs[i] for i in members], [truths[i] for i in members])
        yield row_indices[members], TrialBatch(truth)


def sample_graph(model: Any, seed: int, backend: Backend) -> tuple[Graph, Partition]:
    name = type(model).__name__
    sample = (model.graph, model.truth) if isinstance(model, RealGraph) else model.sample(seed)
    if not isinstance(sample, (tuple, list)) or len(sample) != 2:
        raise TypeError(
            f"{name}.sample must return a graph and its true labels; got {type(sample).__name__}."
        )
    graph = as_graph(sample[0], backend.device)
    return graph, as_partition(sample[1], graph, f"The truth of {name}")


def _stack_samples(backend: Backend, graphs: list[Graph], truths: list[Partition]) -> GroundTruth:
    labels = backend.xp.stack([truth.device_labels for truth in truths])
    figures = Figures(*np.transpose(list(map(measure, graphs, truths))))
    codes = LabelMatrix(labels, [0] * len(truths), [truth.n_communities for truth in truths])
    return GroundTruth(stack_graphs(graphs), codes, lambda _: figures)
