"""One partition from many runs on a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, compute_offsets
from gpucd._backend.interchange import import_array
from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd._engine import stack_graphs
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import Seed, create_generator, draw_seeds
from gpucd._utils.validation import check_integer
from gpucd.detection.agreement import find_medoid
from gpucd.detection.batches import check_partition_memory, detect_many
from gpucd.graph import Csr, Graph, as_graph
from gpucd.partition import Partition, align_labels
from gpucd.similarity import compare_many
from gpucd.similarity.tables import Tables, tabulate

_DEFAULT_RUNS = 20
_MAX_ROUNDS = 20
_LABEL_MASK = 2**31 - 1


class Consensus(NamedTuple):
    """The result of `consensus`.

    Attributes
    ----------
    partition : Partition
        The consensus communities.
    stability : numpy.ndarray
        For each vertex, the mean Jaccard index of its consensus community and its community in a run.
    agreement : numpy.ndarray
        The correlation of each run with the consensus.
    """

    partition: Partition
    stability: np.ndarray
    agreement: np.ndarray


def consensus(
    graph: Any,
    partitions: Any = None,
    *,
    runs: int | None = None,
    seed: Seed = 0,
    device: str = "auto",
    **options: Any,
) -> Consensus:
    """Find the communities that most runs agree on, and the stability of each vertex.

    The initial partition is the medoid of the runs, split along the edges that most runs cut. Each community
    of each run then votes, for its vertices, for the community that it overlaps most, until no vertex moves.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    partitions : sequence of labels-like, optional
        The runs. By default they are detected here.
    runs : int, optional
        The number of runs to detect; 20 by default.
    seed : int, numpy.random.Generator or None, default 0
        The source of the seeds of the runs.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.
    **options
        `optimizer`, `quality`, `resolution`, `iterations` and `progress`, as in `detect_many`.

    Returns
    -------
    Consensus
        A named tuple of `partition`, whose communities are connected, `stability` and `agreement`.

    Raises
    ------
    ValueError
        If the graph has fewer than 2 vertices, or detection options accompany `partitions`.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.consensus(graph).partition.labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    graph = as_graph(graph, device)
    if graph.n_vertices < 2:
        raise InputError(f"A consensus needs at least 2 vertices; got {graph.n_vertices}.")
    if partitions is None:
        runs = _DEFAULT_RUNS if runs is None else check_integer("runs", runs)
        check_partition_memory(runs, graph)
        partitions = detect_many(graph, seed=draw_seeds(create_generator(seed), runs).tolist(), **options)
    elif runs is not None or seed != 0 or options:
        raise InputError(Argument("partitions"), " is given, so omit runs, seed and detection options.")
    partitions = import_array(partitions, graph.device)
    aligned = [align_labels(labels, graph, f"partitions[{index}]") for index, labels in enumerate(partitions)]
    if not aligned:
        raise InputError(Argument("partitions"), " must contain at least one partition; got an empty list.")
    backend, counts = graph.backend, [count for _, count in aligned]
    with backend.activate():
        matrix = LabelMatrix(backend.xp.stack([row for row, _ in aligned]), [0] * len(aligned), counts)
        del aligned, partitions
        labels, count = _split_medoid(graph, matrix.values)
        for _ in range(_MAX_ROUNDS):
            previous_labels, labels = labels, _apply_votes(backend, matrix, labels, count)
            if bool((labels == previous_labels).all()):
                break
        labels, count = _split_into_components(graph, labels)
        agreement = compare_many(matrix.values, labels.reshape(1, -1), device=backend.device)[:, 0]
        stability = compute_stability(backend, matrix, labels, count)
        return Consensus(Partition.from_device(labels, count, graph, None, None), stability, agreement)


def _split_into_components(graph: Graph, labels: Array) -> tuple[Array, int]:
    batch = stack_graphs([graph])
    solution = batch.evaluate_labels(labels, split=True)
    return batch.rank_by_size(solution), int(solution.counts[0])


def _split_medoid(graph: Graph, runs: Array) -> tuple[Array, int]:
    """Split the run that is most similar to the others along the edges that at least half of them cut."""
    backend, xp, (indptr, targets, _, _) = graph.backend, graph.backend.xp, graph.csr
    medoid = runs[find_medoid(backend, runs)]
    sources, internal_counts = graph.csr.get_arc_sources(backend), xp.zeros(len(targets), np.int32)
    for run in runs:
        internal_counts += run.take(sources) == run.take(targets)
    kept_arcs = xp.flatnonzero(2 * internal_counts > len(runs))
    majority = Csr(xp.searchsorted(kept_arcs, indptr), targets.take(kept_arcs), None, None)
    return _split_into_components(Graph.from_csr(majority, backend), medoid)


def _tabulate_runs(
    backend: Backend, runs: LabelMatrix, labels: Array, count: int
) -> Iterator[tuple[Tables, Array, Array]]:
    """Yield batches of contingency tables of each run against `labels`.

    Each comes with the run's community of each cell and of each vertex, numbered across the batch.
    """
    pairs, start = np.arange(len(runs.bounds))[:, None] * np.array([1, 0]), 0
    for tables in tabulate(backend, runs, LabelMatrix(labels.reshape(1, -1), [0], [count]), pairs):
        end = start + len(tables.offsets) - 1
        offsets = compute_offsets(np.array(runs.bounds[start:end]))[:-1]
        yield tables, tables.reference.clusters, runs.values[start:end] + backend.to_device(offsets[:, None])
        start = end


def _apply_votes(backend: Backend, runs: LabelMatrix, labels: Array, count: int) -> Array:
    """Return each vertex's most frequent vote. A tie goes to its current label, or else to the lowest."""
    xp, vote_batches = backend.xp, []
    for tables, cell_communities, vertex_communities in _tabulate_runs(backend, runs, labels, count):
        best_keys = xp.zeros(int(cell_communities.max()) + 1, np.uint64)
        keys = tables.counts.astype(np.int64) << 31 | (_LABEL_MASK - tables.columns)
        xp.maximum.at(best_keys, cell_communities, keys.astype(np.uint64))
        best_labels = _LABEL_MASK - (best_keys.astype(np.int64) & _LABEL_MASK)
        vote_batches.append(best_labels.astype(np.int32)[vertex_communities])
    votes = xp.concatenate(vote_batches)
    support = (votes == labels).sum(axis=0)
    contested = xp.flatnonzero(2 * support < len(votes))
    votes = xp.sort(votes.take(contested, axis=1), axis=0)
    modes, mode_counts = labels[contested], support[contested]
    run_lengths = xp.zeros_like(mode_counts)
    for row in range(len(votes)):
        run_lengths = xp.where(votes[row] == votes[max(row - 1, 0)], run_lengths + 1, 1)
        modes = xp.where(run_lengths > mode_counts, votes[row], modes)
        mode_counts = xp.maximum(run_lengths, mode_counts)
    labels = labels.copy()
    labels[contested] = modes
    return labels


def compute_stability(backend: Backend, runs: LabelMatrix, labels: Array, count: int) -> np.ndarray:
    """Return each vertex's mean Jaccard index of its community in `labels` and its community in a run."""
    xp = backend.xp
    total = xp.zeros(len(labels))
    for tables, cell_communities, vertex_communities in _tabulate_runs(backend, runs, labels, count):
        jaccard = tables.counts / (tables.reference.cell_sizes + tables.candidate.cell_sizes - tables.counts)
        keys = cell_communities * count + tables.columns
        order = xp.argsort(keys)
        keys, jaccard = keys[order], jaccard[order]
        for communities in vertex_communities:
            total += jaccard[xp.searchsorted(keys, communities * count + labels)]
    return backend.to_host(total) / len(runs.bounds)
