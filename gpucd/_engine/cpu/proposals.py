"""Each vertex's choice of a move, from frozen labels; the CPU implementation of kernels/visit.cuh."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.cpu.compiling import inlined, subroutine
from gpucd._backend.cpu.hashing import LOW32, SPREAD, UNSPREAD, mix
from gpucd._backend.cpu.intrinsics import (
    Pointer,
    bits_to_float,
    disable_unrolling,
    float_to_bits,
    prefetch,
    select,
)
from gpucd._backend.cpu.prefetching import LOOKAHEAD, PREFETCHED_ARCS, UNCACHED_VERTICES
from gpucd._engine.cpu import rating_map
from gpucd._engine.cpu.level_view import JobGraph, gather_row, get_arc_weight, prefetch_rows

NOISE = 2.0**-40  # a gain below this fraction of the internal weight is rounding error
MAX_SLACK = 2.0**61
ROUGH_GAIN = -1 << 50  # refinement picks at random among gains that agree in their two leading bits


class Proposals(NamedTuple):
    """The moves of one sub-round. A chunk uses the entries from the index of its first run on."""

    vertices: Pointer
    sources: Pointer
    targets: Pointer
    limits: Pointer  # the highest weight of the target, less that of the source, that the vertex accepts


class Sweep(NamedTuple):
    key: int
    round_bits: int
    prunes: bool
    fast_coarsening: bool
    pairs: bool
    discount: int  # a vertex ignores a random fraction, up to discount / 2 ** 16, of its internal weight


class JobState(NamedTuple):
    """The state that local moves change.

    A job with n vertices on the finest level uses labels below 2n on every level; a vertex v that moves to an
    empty community takes the label n + v. So `community_weights` is the same on every level.
    """

    graph: JobGraph
    labels: Pointer
    community_weights: Pointer  # per label: the sum of its members' vertex weights
    active: Pointer  # whether the next sweep visits the vertex
    border: Pointer  # whether it had a neighbor in another community at its last visit
    parents: Pointer
    is_refining: bool
    first_empty_label: int
    penalty: float
    is_shared: bool
    # Empty unless the vertex weights have two terms. Its length is a compile-time constant.
    second_term: tuple[bool, ...]


@inlined
def weigh(job: JobState, vertex_weight: int, weight: int) -> int:
    """Return what a community of this `weight` costs a vertex, in units of its `_get_vertex_penalty`."""
    if len(job.second_term):
        return (vertex_weight >> 32) * (weight & LOW32) + (vertex_weight & LOW32) * (weight >> 32)
    return weight


@inlined
def _get_vertex_penalty(job: JobState, vertex_weight: int) -> float:
    return job.penalty if len(job.second_term) else job.penalty * vertex_weight


@inlined
def propose_moves(
    job: JobState, proposals: Proposals, ratings: rating_map.RatingMap, low: int, high: int, sweep: Sweep
) -> int:
    """Replace the listed vertices with those that gain from a move, and return the list's new end."""
    if sweep.pairs:
        return _pair_singletons(job, proposals, low, high, sweep.key)
    end = low
    while low < high:
        first = end
        low, last = _queue_rows(job, proposals, ratings, low, high, first, sweep)
        end = _choose_moves(job, proposals, ratings, first, last, sweep.key)
        if sweep.prunes and not job.is_refining:
            _activate_neighbors(job, proposals, first, end)
    return end


@subroutine
def _queue_rows(
    job: JobState,
    proposals: Proposals,
    ratings: rating_map.RatingMap,
    low: int,
    high: int,
    end: int,
    sweep: Sweep,
) -> tuple[int, int]:
    """Queue the communities adjacent to the next vertices, and list from `end` on those that may move.

    Until a vertex has chosen, its target is the end of its range of the queue and its limit is its internal
    weight. Return the list's new read and write indices.
    """
    graph, labels = job.graph, job.labels
    queued_count = 0
    while low < high and queued_count < rating_map.QUEUE_SIZE:
        prefetch_rows(graph, labels, proposals.vertices, low, high)
        if low + LOOKAHEAD < high:
            prefetch(job.community_weights, labels[proposals.vertices[low + LOOKAHEAD]])
        v = np.int64(proposals.vertices[low])
        low += 1
        own_label, internal_weight, stop = labels[v], 0, queued_count
        if job.is_refining:
            parent = job.parents[v]
            for arc in range(graph.starts[v], graph.ends[v]):
                u = graph.neighbors[arc]
                ratings.labels[stop], ratings.weights[stop] = u, get_arc_weight(graph, arc)
                stop += job.parents[u] == parent
            may_move = stop > queued_count
        else:
            stop, internal_weight, external_weight = gather_row(graph, v, labels, own_label, ratings, stop)
            job.border[v] = external_weight > 0
            if sweep.discount > 0:
                fraction = sweep.discount * (mix(mix(sweep.key + v)) >> 16) >> 16
                low_part = ((internal_weight & 0xFFFF) * fraction + 0x8000) >> 16
                internal_weight -= (internal_weight >> 16) * fraction + low_part
            # The upper bound on the gain: a move to a weightless community with all external neighbors.
            vertex_weight = graph.vertex_weights[v]
            remaining_weight = weigh(job, vertex_weight, job.community_weights[own_label] - vertex_weight)
            saving = _get_vertex_penalty(job, vertex_weight) * remaining_weight
            may_move = external_weight - internal_weight + saving > 0
            if graph.has_pinned and graph.pinned[v]:
                may_move = False
            if sweep.fast_coarsening:
                job.active[v] = may_move
        proposals.vertices[end], proposals.sources[end] = v, own_label
        proposals.targets[end], proposals.limits[end] = stop, internal_weight
        end += may_move
        queued_count = select(may_move, stop, queued_count)
    if job.is_refining:
        for index in range(queued_count):
            ratings.labels[index] = labels[ratings.labels[index]]
    return low, end


@subroutine
def _choose_moves(
    job: JobState, proposals: Proposals, ratings: rating_map.RatingMap, low: int, high: int, key: int
) -> int:
    community_weights, end, start = job.community_weights, low, 0
    gain_mask = ROUGH_GAIN if job.is_refining else ~LOW32
    queued_count = proposals.targets[high - 1] if low < high else 0
    scattered = low < high and rating_map.is_scattered(
        ratings, job.graph.n, queued_count, proposals.sources[high - 1]
    )
    if scattered:
        rating_map.prefetch_queued(ratings, community_weights, queued_count)
    for index in range(low, high):
        v, own_label = proposals.vertices[index], proposals.sources[index]
        stop, internal_weight = proposals.targets[index], proposals.limits[index]
        is_hashed = scattered & (stop - start <= rating_map.MAX_HASHED_ROW)
        rating_map.add_row(ratings, community_weights, is_hashed, start, stop, job.graph.is_weighted)
        vertex_weight = job.graph.vertex_weights[v]
        vertex_penalty, salt = _get_vertex_penalty(job, vertex_weight), mix(key + v)
        remaining_weight = weigh(job, vertex_weight, community_weights[own_label] - vertex_weight)
        min_choice = best = _encode_choice(NOISE * internal_weight, gain_mask, LOW32)
        if is_hashed:  # the loop is unswitched by hand
            for entry in range(start, stop):
                label, weight = (
                    ratings.labels[entry],
                    rating_map.pop_hashed_sum(ratings, entry) - internal_weight,
                )
                cost = vertex_penalty * (
                    weigh(job, vertex_weight, community_weights[label]) - remaining_weight
                )
                best = max(best, _rate_move(label, weight, cost, gain_mask, salt))
        else:
            for entry in range(start, stop):
                label = ratings.labels[entry]
                weight = rating_map.pop_sum(ratings, ratings.labels[entry]) - internal_weight
                cost = vertex_penalty * (
                    weigh(job, vertex_weight, community_weights[label]) - remaining_weight
                )
                best = max(best, _rate_move(label, weight, cost, gain_mask, salt))
        start = stop
        leaving_gain = vertex_penalty * remaining_weight - internal_weight
        if leaving_gain > 0:
            empty_label = job.first_empty_label + v
            if community_weights[empty_label] == 0:
                best = max(best, _rate_move(empty_label, leaving_gain, 0.0, gain_mask, salt))

        end = _append_move(job, proposals, end, v, own_label, best, min_choice, salt)
    return end


@inlined
def _append_move(
    job: JobState,
    proposals: Proposals,
    end: int,
    v: int,
    own_label: int,
    best: int,
    min_choice: int,
    salt: int,
) -> int:
    """Append v's `best` choice if it exceeds `min_choice`, and return the list's new end."""
    vertex_weight = job.graph.vertex_weights[v]
    target = select(best > min_choice, (((best & LOW32) * UNSPREAD) & LOW32) ^ salt, own_label)
    # Of the weight that moves at the same time, a random fraction counts as having moved first.
    slack = bits_to_float(best & ~LOW32) / (_get_vertex_penalty(job, vertex_weight) * ((salt + 1) * 2.0**-32))
    proposals.vertices[end], proposals.sources[end], proposals.targets[end] = v, own_label, target
    difference = weigh(job, vertex_weight, job.community_weights[target] + vertex_weight)
    difference -= weigh(job, vertex_weight, job.community_weights[own_label] - vertex_weight)
    proposals.limits[end] = difference + np.int64(slack if slack < MAX_SLACK else MAX_SLACK)
    return end + (best > min_choice)


@subroutine
def _pair_singletons(job: JobState, proposals: Proposals, low: int, high: int, key: int) -> int:
    """Propose moves for singletons. Few arcs share a label, so rating each arc separately is 3x faster."""
    disable_unrolling()
    graph, labels, community_weights, singleton_end = job.graph, job.labels, job.community_weights, low
    for index in range(low, high):
        v = proposals.vertices[singleton_end] = proposals.vertices[index]
        singleton_end += community_weights[labels[v]] == graph.vertex_weights[v]
    end = low
    for index in range(low, singleton_end):
        prefetch_rows(graph, labels, proposals.vertices, index, singleton_end)
        if graph.n > UNCACHED_VERTICES and index + 1 < singleton_end:
            next_vertex = proposals.vertices[index + 1]
            start = graph.starts[next_vertex]
            for arc in range(start, min(graph.ends[next_vertex], start + PREFETCHED_ARCS)):
                prefetch(community_weights, labels[graph.neighbors[arc]])
        v = np.int64(proposals.vertices[index])
        vertex_weight = graph.vertex_weights[v]
        vertex_penalty, salt, best = _get_vertex_penalty(job, vertex_weight), mix(key + v), np.int64(LOW32)
        if graph.is_weighted:
            for arc in range(graph.starts[v], graph.ends[v]):
                label = labels[graph.neighbors[arc]]
                cost = vertex_penalty * weigh(job, vertex_weight, community_weights[label])
                best = max(best, _rate_move(label, graph.weights[arc], cost, ~LOW32, salt))
        else:
            for arc in range(graph.starts[v], graph.ends[v]):
                label = labels[graph.neighbors[arc]]
                cost = vertex_penalty * weigh(job, vertex_weight, community_weights[label])
                best = max(best, _rate_move(label, 1.0, cost, ~LOW32, salt))
        end = _append_move(job, proposals, end, v, labels[v], best, LOW32, salt)
    return end


@subroutine
def _activate_neighbors(job: JobState, proposals: Proposals, low: int, high: int) -> None:
    """Activate the neighbors outside each moved vertex's target, and the vertex if it has any inside."""
    disable_unrolling()
    for index in range(low, high):
        v, target = proposals.vertices[index], proposals.targets[index]
        for arc in range(job.graph.starts[v], job.graph.ends[v]):
            u = job.graph.neighbors[arc]
            job.active[select(job.labels[u] != target, u, v)] = 1


@inlined
def _encode_choice(gain: float, gain_mask: int, label_hash: int) -> int:
    """Encode a move so that it sorts by the leading bits of its gain, then by the hash of its target."""
    return (float_to_bits(gain) & gain_mask) | label_hash


@inlined
def _rate_move(label: int, weight: float, cost: float, gain_mask: int, salt: int) -> int:
    return _encode_choice(weight - cost, gain_mask, ((label ^ salt) * SPREAD) & LOW32)
