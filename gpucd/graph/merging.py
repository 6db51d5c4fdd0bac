"""Merging of the records of each vertex pair into one edge."""

from typing import Any

import numpy as np

from gpucd._backend import Array, Backend
from gpucd._backend.protocol import Pairs
from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd.graph.csr import Csr, EdgeRecords, GraphData, are_positive_and_finite, drop_unit_weights

_SUM_RULE, _MAX_RULE = Argument("duplicates", "sum"), Argument("duplicates", "max")
_SUM_ARCS, _MAX_ARCS = Argument("symmetrize", "sum"), Argument("symmetrize", "max")
SYMMETRIZE_REMEDY = "Pass ", _SUM_ARCS, " to add the two directions, or ", _MAX_ARCS, " to keep the larger."
DIRECTED_REMEDY = "To keep the directions, pass ", Argument("directed", True), "."
_COUNT_REMEDY = "Pass ", _SUM_RULE, " to weight edges by record count, or ", _MAX_RULE, " to count each once."
_MAX_REPEATED_FRACTION = 0.1


class AsymmetricMatrixError(InputError):
    """An adjacency matrix is not symmetric, and `symmetrize` is None."""


def merge_undirected(
    backend: Backend, records: EdgeRecords, duplicates: str | None, may_be_log: bool = False
) -> Csr:
    """Build a CSR from the records of an edge list, ignoring their direction.

    With `may_be_log`, as for a file or a table, records whose counts may be the weights need `duplicates`.
    """
    records = _filter_positive_weights(backend, records)
    pairs = _sort_records(backend, records, keep_direction=duplicates is None)
    if duplicates is not None:
        edges = _merge_duplicates(backend, pairs, duplicates)
    elif records.weights is None:
        edges = _deduplicate_unweighted(backend, pairs, may_be_log)
    else:
        edges = _sum_duplicates(backend, _drop_reverse_records(backend, pairs), records.n)
    return _assemble_csr(backend, edges, records)


def merge_out_edges(
    backend: Backend, records: EdgeRecords, duplicates: str | None, may_be_log: bool = False
) -> GraphData:
    """Build a directed graph from records, merging those of one direction as `merge_undirected` does."""
    records = _filter_positive_weights(backend, records)
    arcs = Pairs(records.sources.astype(np.int32), records.targets.astype(np.int32), records.weights)
    arcs = backend.sort_pairs(arcs, records.n)
    if duplicates is None and records.weights is not None:
        arcs = _sum_duplicates(backend, arcs, records.n)
    else:
        if duplicates is None:
            _report_duplicates(backend, arcs, _mark_duplicates(arcs), may_be_log)
        arcs = _merge_duplicates(backend, arcs, duplicates or "max")
    arcs, loops = _split_loops(backend, arcs, records)
    indptr = backend.xp.searchsorted(arcs.rows, backend.xp.arange(records.n + 1, dtype=np.int32))
    out_csr = Csr(indptr.astype(np.int64, copy=False), arcs.columns, arcs.weights, loops)
    return symmetrize_out_csr(backend, out_csr, records.names)


def symmetrize_out_csr(backend: Backend, out_csr: Csr, names: np.ndarray | None) -> GraphData:
    """Return the directed graph with the canonical `out_csr`."""
    sources, targets, weights = out_csr.list_arcs(backend)
    weights = None if weights is None else weights.copy()
    records = EdgeRecords(len(out_csr.indptr) - 1, sources, targets, weights, names)
    edges = _merge_duplicates(backend, _sort_records(backend, records, keep_direction=False), "sum")
    return GraphData(_assemble_csr(backend, edges, records)._replace(loops=out_csr.loops), names, out_csr)


def merge_biadjacency(backend: Backend, entries: EdgeRecords, n_rows: int, duplicates: str) -> GraphData:
    """Build a bipartite graph from matrix `entries`, whose targets are column indices."""
    entries = _filter_positive_weights(backend, entries)
    pairs = Pairs(
        entries.sources.astype(np.int32), entries.targets.astype(np.int32) + n_rows, entries.weights
    )
    edges = _merge_duplicates(backend, backend.sort_pairs(pairs, entries.n), duplicates)
    return GraphData(_assemble_csr(backend, edges, entries), n_rows=n_rows)


def _deduplicate_unweighted(backend: Backend, directed: Pairs, may_be_log: bool) -> Pairs:
    """Keep one record per pair, and report duplicates of the same direction. Overwrite `directed`."""
    is_duplicate, (rows, columns, _) = _mark_duplicates(directed), directed
    columns >>= 1
    _report_duplicates(backend, directed, is_duplicate, may_be_log)
    return _merge_duplicates(backend, Pairs(rows, columns, None), "max")


def _report_duplicates(backend: Backend, pairs: Pairs, is_duplicate: Array, may_be_log: bool) -> None:
    """Warn about unweighted records that repeat an earlier one, or raise if their counts may be weights."""
    xp, (rows, columns, _) = backend.xp, pairs
    repeated = xp.flatnonzero(is_duplicate)
    if count := int(xp.count_nonzero(rows[repeated] != columns[repeated])):  # a loop is its own reverse
        problem = f"{count:,} record(s) repeat an earlier one."
        if may_be_log and count > max(1, _MAX_REPEATED_FRACTION * len(rows)):
            offsets = _find_run_offsets(xp, is_duplicate)
            starts = offsets[:-1]
            counts = (offsets[1:] - starts)[xp.flatnonzero(rows[starts] != columns[starts])]
            if (smallest := int(counts.min())) != (largest := int(counts.max())):
                problem += f" A pair occurs {smallest:,} to {largest:,} times, which may be its weight."
                raise InputError(problem, remedy=_COUNT_REMEDY)
        warn(InputWarning(f"{problem} Without weights, a pair counts as one edge.", remedy=_COUNT_REMEDY))


def _drop_reverse_records(backend: Backend, directed: Pairs) -> Pairs:
    """Keep one direction if every record has a reverse record of equal weight; otherwise keep all."""
    xp, pairs = backend.xp, _drop_direction(directed)
    is_backward, is_loop = (directed.columns & 1) == 1, pairs.rows == pairs.columns
    is_forward = ~(is_backward | is_loop)
    if int(xp.count_nonzero(is_forward)) != int(xp.count_nonzero(is_backward)):
        return pairs
    if not _are_equal(*(pairs.select(backend.to_selector(mask)) for mask in (is_forward, is_backward))):
        return pairs
    # A symmetric list has each loop once, or twice if it was built by appending the reversed list.
    loops, is_kept = xp.flatnonzero(is_loop), ~is_backward
    if len(loops) % 2 == 0 and _are_equal(pairs.select(loops[::2]), pairs.select(loops[1::2])):
        is_kept[loops[1::2]] = False
    return pairs.select(backend.to_selector(is_kept))


def _are_equal(first: Pairs, second: Pairs) -> bool:
    arrays: zip[tuple[Array, Array]] = zip(first, second, strict=True)
    return all((a == b).all() for a, b in arrays)


def _sum_duplicates(backend: Backend, pairs: Pairs, n: int) -> Pairs:
    count = int(backend.xp.count_nonzero(_mark_duplicates(pairs)))
    if count == 0:
        return pairs
    problem = f"{count:,} record(s) repeat the pair of an earlier one, and their weights were added up."
    remedy = "Pass ", _MAX_RULE, " to keep the largest weight, or ", _SUM_RULE, " to add every record."
    warn(InputWarning(problem, remedy=remedy))
    return _merge_duplicates(backend, backend.sort_pairs(pairs, n), "sum")


def merge_directed(
    backend: Backend,
    records: EdgeRecords,
    symmetrize: str | None,
    duplicates: str = "sum",
    epsilon: float = 0.0,
) -> Csr:
    """Build a CSR from arcs. Merge parallel arcs by `duplicates`, then both directions by `symmetrize`.

    Without `symmetrize`, the directions must agree up to rounding at the precision `epsilon`.
    """
    records = _filter_positive_weights(backend, records)
    directed = _merge_duplicates(backend, _sort_records(backend, records, keep_direction=True), duplicates)
    if symmetrize is None and len(directed.rows):
        _check_symmetry(backend, directed, records, epsilon)
    edges = _merge_duplicates(backend, _drop_direction(directed), symmetrize or "max")
    return _assemble_csr(backend, edges, records)


def _check_symmetry(backend: Backend, directed: Pairs, records: EdgeRecords, epsilon: float) -> None:
    xp, pairs = backend.xp, _drop_direction(directed)
    offsets = _find_run_offsets(xp, _mark_duplicates(pairs))
    first, last = offsets[:-1], offsets[1:] - 1
    weights = xp.ones(len(pairs.rows)) if pairs.weights is None else pairs.weights
    weights = xp.where(pairs.rows == pairs.columns, 0.0, weights)
    forward = xp.where((directed.columns[first] & 1) == 0, weights[first], 0.0)
    backward = xp.where((directed.columns[last] & 1) == 1, weights[last], 0.0)
    # Rounding error is relative to the entry or, after cancellation, to the largest entry.
    tolerance = epsilon ** (2 / 3) * xp.maximum(forward, backward) + epsilon * weights.max()
    asymmetric_runs = xp.flatnonzero(xp.abs(forward - backward) > tolerance)
    if len(asymmetric_runs):
        run = int(asymmetric_runs[0])
        u, v = pairs.rows[int(first[run])], pairs.columns[int(first[run])]
        raise AsymmetricMatrixError(
            f"The matrix is not symmetric: entry {records.format_edge(u, v)} is {float(forward[run])} but "
            f"entry {records.format_edge(v, u)} is {float(backward[run])}.",
            remedy=SYMMETRIZE_REMEDY,
        ).add_remedy(*DIRECTED_REMEDY)


def _filter_positive_weights(backend: Backend, records: EdgeRecords) -> EdgeRecords:
    """Drop the records of weight zero. Raise if a weight is negative or not finite."""
    n, sources, targets, weights, names = records
    if weights is None or are_positive_and_finite(weights):
        return records
    invalid_indices = backend.xp.flatnonzero(~((weights >= 0) & (weights < np.inf)))
    if len(invalid_indices):
        first = int(invalid_indices[0])
        raise InputError(
            f"The edge {records.format_edge(sources[first], targets[first])} has weight "
            f"{float(weights[first])}, but weights must be finite and non-negative.",
            remedy="Fix or drop such edges, or omit the weights.",
        )
    nonzero = backend.xp.flatnonzero(weights)
    return EdgeRecords(n, sources[nonzero], targets[nonzero], weights[nonzero], names)


def _sort_records(backend: Backend, records: EdgeRecords, keep_direction: bool) -> Pairs:
    """Return sorted (smaller endpoint, larger endpoint, weight) entries. Overwrite `records.weights`.

    With `keep_direction`, the column is twice the larger endpoint, plus one if that is the source.
    """
    xp = backend.xp
    rows = xp.minimum(records.sources, records.targets).astype(np.int32, copy=False)
    columns = xp.maximum(records.sources, records.targets).astype(np.int32, copy=False)
    if keep_direction:
        columns <<= 1
        columns |= records.sources > records.targets
    return backend.sort_pairs(Pairs(rows, columns, records.weights), records.n << keep_direction)


def _drop_direction(pairs: Pairs) -> Pairs:
    return Pairs(pairs.rows, pairs.columns >> 1, pairs.weights)


def _mark_duplicates(pairs: Pairs) -> Array:
    """Return whether each sorted entry after the first has the coordinates of its predecessor."""
    return (pairs.rows[1:] == pairs.rows[:-1]) & (pairs.columns[1:] == pairs.columns[:-1])


def _find_run_offsets(xp: Any, is_duplicate: Array) -> Array:
    """Return the start offset of each run of equal coordinates, followed by the entry count."""
    is_boundary = xp.ones(len(is_duplicate) + 2, bool)
    is_boundary[1:-1] = ~is_duplicate
    return xp.flatnonzero(is_boundary)


def _merge_duplicates(backend: Backend, pairs: Pairs, rule: str) -> Pairs:
    """Reduce each run of equal coordinates. For "max", runs of three or more must be sorted by weight."""
    is_duplicate = _mark_duplicates(pairs)
    if not is_duplicate.any():
        return pairs
    if rule == "max" and pairs.weights is None:
        is_first = backend.xp.ones(len(pairs.rows), bool)
        is_first[1:] = ~is_duplicate
        return pairs.select(backend.to_selector(is_first))
    offsets = _find_run_offsets(backend.xp, is_duplicate)
    starts, ends, weights = offsets[:-1], offsets[1:], pairs.weights
    if rule == "sum":
        weights = (ends - starts).astype(float) if weights is None else backend.sum_segments(weights, offsets)
    elif weights is not None:
        weights = backend.xp.maximum(weights[starts], weights[ends - 1])
    return Pairs(pairs.rows[starts], pairs.columns[starts], weights)


def _assemble_csr(backend: Backend, edges: Pairs, records: EdgeRecords) -> Csr:
    """Build the CSR of the sorted, unique `edges`. `records` provides the vertex count and names."""
    upper, loops = _split_loops(backend, edges, records)
    return Csr(*backend.build_symmetric_csr(upper, records.n), loops)


def _split_loops(backend: Backend, edges: Pairs, records: EdgeRecords) -> tuple[Pairs, Array | None]:
    """Return the merged `edges` without loops, and each vertex's loop weight. Raise if a sum overflowed."""
    xp, loops = backend.xp, None
    if edges.weights is not None and not are_positive_and_finite(edges.weights):
        first = int(edges.weights.argmax())
        edge = records.format_edge(edges.rows[first], edges.columns[first])
        raise InputError(f"The weights of the edge {edge} sum to infinity.", remedy="Scale the weights down.")
    is_loop = edges.rows == edges.columns
    if is_loop.any():
        loop_edges = edges.select(xp.flatnonzero(is_loop))
        loops = xp.zeros(records.n, np.float64)
        loops[loop_edges.rows] = 1.0 if loop_edges.weights is None else loop_edges.weights
        edges = edges.select(backend.to_selector(~is_loop))
    return edges._replace(weights=drop_unit_weights(edges.weights)), loops
