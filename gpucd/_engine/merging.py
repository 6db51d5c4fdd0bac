"""Greedy merges of adjacent communities, down to an exact number or up to a minimum size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, compute_offsets
from gpucd._backend.protocol import Pairs
from gpucd._engine.batch import Batch
from gpucd._engine.devices import get_device_engine
from gpucd._engine.level import Level
from gpucd._engine.solution import Solution
from gpucd._engine.terms import add_terms, multiply_weights

MAX_MERGED_FRACTION = 0.25  # of the communities, in one round


def merge_communities(batch: Batch, solution: Solution, target: int, penalty: float) -> Solution:
    """Merge the communities of a single job until `target` remain, or no two adjacent ones may merge.

    Each round contracts the communities, and takes the merges with the highest gain at `penalty`. Two
    communities with pinned vertices never merge.
    """

    def choose_merges(level: Level, mapping: np.ndarray) -> np.ndarray:
        count = level.vertex_count
        merge_count = min(count - target, max(int(MAX_MERGED_FRACTION * count), 1))
        return _choose_best_merges(batch.backend, level, penalty, merge_count)

    return _merge_in_rounds(batch, solution, lambda mapping: mapping.max(initial=0) >= target, choose_merges)


def merge_small_communities(batch: Batch, solution: Solution, min_size: int, penalty: float) -> Solution:
    """Merge each community of a single job with fewer than `min_size` vertices into its best neighbor.

    That is the one with the highest gain at `penalty`. Two communities with pinned vertices never merge.
    """
    sizes = np.bincount(batch.backend.to_host(solution.labels))

    def find_small(mapping: np.ndarray) -> np.ndarray:
        return np.bincount(mapping, sizes) < min_size

    def choose_merges(level: Level, mapping: np.ndarray) -> np.ndarray:
        return _choose_hosts(batch.backend, level, penalty, find_small(mapping))

    return _merge_in_rounds(batch, solution, lambda mapping: find_small(mapping).any(), choose_merges)


def _merge_in_rounds(
    batch: Batch,
    solution: Solution,
    needs_merges: Callable[[np.ndarray], Any],
    choose_merges: Callable[[Level, np.ndarray], np.ndarray],
) -> Solution:
    """Contract and merge while needed and possible. Both functions get each community's current cluster."""
    backend, level, count = batch.backend, batch.level, int(solution.counts[0])
    clusters = solution.labels
    mapping: np.ndarray = np.arange(count, dtype=np.int32)
    while level.arcs[0] and needs_merges(mapping):
        level = _contract_clusters(backend, level, clusters, count)
        roots, inverse = np.unique(choose_merges(level, mapping), return_inverse=True)
        if len(roots) == count:
            break
        inverse = inverse.astype(np.int32)
        clusters, mapping, count = backend.to_device(inverse), inverse[mapping], len(roots)
    if count == solution.counts[0]:
        return solution
    return batch.evaluate_labels(backend.to_device(mapping).take(solution.labels))


def _contract_clusters(backend: Backend, level: Level, clusters: Array, count: int) -> Level:
    """Return the level of a single job with a vertex for each of the `count` clusters."""
    xp = backend.xp
    starts, ends, neighbors, weights = get_device_engine(backend).build_quotient(level, clusters, count)
    vertex_weights, pinned = xp.zeros(count, np.uint64), xp.zeros(count, np.uint8)
    xp.add.at(vertex_weights, clusters, level.vertex_weights.view(np.uint64))
    if level.pinned is not None:
        pinned[clusters[xp.flatnonzero(level.pinned)]] = 1
    return replace(
        level,
        offsets=np.array([0, count]),
        arcs=np.array([int((ends - starts).sum())]),
        starts=starts,
        ends=ends,
        neighbors=neighbors,
        weights=weights,
        vertex_weights=vertex_weights.view(np.int64),
        pinned=pinned,
    )


def _list_arcs(backend: Backend, level: Level) -> Pairs:
    starts = backend.to_host(level.starts)
    degrees = backend.to_host(level.ends) - starts
    sources = np.arange(level.vertex_count, dtype=np.int32).repeat(degrees)
    arrays = (backend.copy_ranges(array, starts, degrees) for array in (level.neighbors, level.weights))
    return Pairs(sources, *map(backend.to_host, arrays))


def _find_best_neighbors(
    backend: Backend, level: Level, arcs: Pairs, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each vertex's highest gain along `arcs`, and the lowest neighbor that has it or else n."""
    n, weights, (sources, targets, arc_weights) = (
        level.vertex_count,
        backend.to_host(level.vertex_weights),
        arcs,
    )
    gains = arc_weights - penalty * multiply_weights(
        weights.take(sources), weights.take(targets), level.term_count
    )
    best_gains, choices = np.full(n, -np.inf), np.full(n, n, np.int32)
    np.maximum.at(best_gains, sources, gains)
    is_best = gains == best_gains.take(sources)
    np.minimum.at(choices, sources[is_best], targets[is_best])
    return best_gains, choices


def _choose_hosts(backend: Backend, level: Level, penalty: float, is_small: np.ndarray) -> np.ndarray:
    """Return the host that each small vertex joins, or the vertex itself. The hosts stay."""
    n, arcs, is_pinned = level.vertex_count, _list_arcs(backend, level), backend.to_host(level.pinned) > 0
    arcs = arcs.select(is_small[arcs.rows] & ~(is_pinned[arcs.rows] & is_pinned[arcs.columns]))
    choices = _find_best_neighbors(backend, level, arcs, penalty)[1]
    # Gains are symmetric, so the only cycles are mutual choices. Of those, the lower vertex is the host.
    proposers = np.flatnonzero(choices < n)
    proposers = proposers[(choices[choices[proposers]] != proposers) | (choices[proposers] < proposers)]
    proposers = proposers[_compute_depths(n, proposers, choices[proposers])[proposers] % 2 == 1]
    pinned_proposers = proposers[is_pinned[proposers]]  # a host accepts one of them
    first_positions = np.unique(choices[pinned_proposers], return_index=True)[1]
    proposers = np.concatenate([proposers[~is_pinned[proposers]], pinned_proposers[first_positions]])
    parents = np.arange(n)
    parents[proposers] = choices[proposers]
    return parents


def _choose_best_merges(backend: Backend, level: Level, penalty: float, max_count: int) -> np.ndarray:
    """Return the host that each vertex joins, or itself. At most `max_count` join, and their hosts stay."""
    n, arcs, is_pinned = level.vertex_count, _list_arcs(backend, level), backend.to_host(level.pinned) > 0
    weights = add_terms(backend.to_host(level.vertex_weights), level.term_count)

    # A vertex proposes only to neighbors of higher rank. Otherwise all would propose to the lightest one.
    ranks = np.empty(n, np.int32)
    ranks[np.lexsort((weights, is_pinned))] = np.arange(n)
    arcs = arcs.select(np.flatnonzero(ranks.take(arcs.rows) < ranks.take(arcs.columns)))
    best_gains, choices = _find_best_neighbors(backend, level, arcs, penalty)

    proposers = np.flatnonzero((choices < n) & ~is_pinned)
    proposers = proposers[np.argsort(-best_gains[proposers], kind="stable")[:max_count]]
    # The gains assume unchanged weights. So a host stays, and accepts one proposal or several light ones.
    proposers = proposers[_compute_depths(n, proposers, choices[proposers])[proposers] % 2 == 1]
    proposers = proposers[np.argsort(choices[proposers], kind="stable")]
    hosts, offsets = choices[proposers], compute_offsets(weights[proposers])
    first_positions = np.searchsorted(hosts, hosts)
    is_accepted = offsets[1:] - offsets[first_positions] <= weights[hosts] // 2
    is_accepted[first_positions] = True
    parents = np.arange(n)
    parents[proposers[is_accepted]] = hosts[is_accepted]
    return parents


def _compute_depths(n: int, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return the depth of each of `n` vertices in the forest with the given arcs, by pointer jumping."""
    ancestors, depths = np.arange(n), np.zeros(n, np.int64)
    ancestors[children], depths[children] = parents, 1
    while (steps := depths[ancestors]).any():
        ancestors, depths = ancestors[ancestors], depths + steps
    return depths
