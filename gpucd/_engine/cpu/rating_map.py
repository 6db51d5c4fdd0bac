"""The per-thread map that sums arc weights by label.

Arcs are first copied to a queue. That loop has no branches, so the processor loads many labels concurrently,
and arcs that are filtered out never reach the map.

The sums are indexed by label. Where that would miss the cache, a short row's labels are hashed into the first
SLOT_COUNT slots instead.
"""

from typing import NamedTuple

import numpy as np

from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.hashing import LOW32, SPREAD
from gpucd._backend.cpu.intrinsics import Pointer, disable_unrolling, pointer, prefetch

QUEUE_SIZE = 256  # the queue is drained at this many arcs, so its capacity must be one row more
CACHED_VERTICES = 60_000  # up to this vertex count, an array indexed by label fits in the core's cache
MAX_CACHED_DISTANCE = 10_000  # labels that differ by less are assumed to be cached
PREFETCH_DISTANCE = 32  # in queue entries; those past the end are stale, which is harmless to prefetch
SLOT_BITS = 11
SLOT_COUNT = 1 << SLOT_BITS
MAX_HASHED_ROW = 256  # keeps the load factor low, since a collision is a mispredicted branch


class RatingMap(NamedTuple):
    sums: Pointer  # zero between uses
    keys: Pointer  # of the hashed slots: the label plus one, and zero between uses
    labels: Pointer  # the queue
    weights: Pointer
    slots: Pointer  # the slot of each hashed entry of the queue, or the distinct labels


def allocate_rating_maps(thread_count: int, vertex_count: int, weight_type: type) -> RatingMap:
    """Allocate arrays with one row per thread. Pages that are never written take no physical memory."""
    shape = thread_count, vertex_count + 2 * QUEUE_SIZE
    sums: np.ndarray = np.zeros((thread_count, max(2 * vertex_count, SLOT_COUNT) + QUEUE_SIZE), weight_type)
    labels, slots = np.empty(shape, np.int32), np.empty(shape, np.int32)
    keys = np.zeros((thread_count, SLOT_COUNT), np.int32)
    return RatingMap(sums, keys, labels, np.empty(shape, weight_type), slots)


@inlined
def get_worker_map(maps: RatingMap, worker: int) -> RatingMap:
    offset = worker * maps.labels.shape[1]
    queue = pointer(maps.labels, offset), pointer(maps.weights, offset), pointer(maps.slots, offset)
    return RatingMap(
        pointer(maps.sums, worker * maps.sums.shape[1]), pointer(maps.keys, worker * SLOT_COUNT), *queue
    )


@inlined
def is_scattered(ratings: RatingMap, vertex_count: int, queued_count: int, own_label: int) -> bool:
    """Estimate whether the queued labels miss the cache, from the distance of the last to `own_label`."""
    if vertex_count <= CACHED_VERTICES or queued_count <= 0:
        return False
    return abs(ratings.labels[queued_count - 1] - own_label) > MAX_CACHED_DISTANCE


@inlined
def prefetch_queued(ratings: RatingMap, values: Pointer, queued_count: int) -> None:
    """Prefetch `values` for the first queued labels. The consuming loop prefetches the later ones."""
    disable_unrolling()
    for index in range(min(queued_count, PREFETCH_DISTANCE)):
        prefetch(values, ratings.labels[index])


@inlined
def _insert_key(ratings: RatingMap, label: int) -> int:
    disable_unrolling()
    key = int(label) + 1
    slot = ((key * SPREAD) & LOW32) >> (32 - SLOT_BITS)
    stored_key = np.int64(ratings.keys[slot])
    # One rarely taken branch tests that the slot is neither empty nor this label's.
    while min(stored_key, stored_key ^ key) != 0:
        slot = (slot + 1) & (SLOT_COUNT - 1)
        stored_key = ratings.keys[slot]
    ratings.keys[slot] = key
    return slot


@inlined
def add_row(
    ratings: RatingMap, community_weights: Pointer, is_hashed: bool, low: int, high: int, is_weighted: bool
) -> None:
    """Add the queue entries from `low` to `high`, and if `is_hashed` prefetch their `community_weights`.

    The distinct labels are not listed, since that costs as much as it saves.
    """
    if is_hashed:
        for index in range(low, high):
            prefetch(community_weights, ratings.labels[index + PREFETCH_DISTANCE])
            slot = ratings.slots[index] = _insert_key(ratings, ratings.labels[index])
            ratings.sums[slot] += ratings.weights[index] if is_weighted else 1
    elif is_weighted:
        for index in range(low, high):
            ratings.sums[ratings.labels[index]] += ratings.weights[index]
    else:
        for index in range(low, high):
            ratings.sums[ratings.labels[index]] += 1


@inlined
def add_distinct(
    ratings: RatingMap, scattered: bool, count: int, queued_count: int, is_weighted: bool
) -> int:
    """Add the queue to a map that lists `count` distinct labels, and return the new count."""
    disable_unrolling()
    if scattered:
        prefetch_queued(ratings, ratings.sums, queued_count)
        for index in range(queued_count):
            prefetch(ratings.sums, ratings.labels[index + PREFETCH_DISTANCE])
            weight = ratings.weights[index] if is_weighted else 1
            count = _add_weight(ratings, count, ratings.labels[index], weight)
    elif is_weighted:
        for index in range(queued_count):
            count = _add_weight(ratings, count, ratings.labels[index], ratings.weights[index])
    else:
        for index in range(queued_count):
            count = _add_weight(ratings, count, ratings.labels[index], 1)
    return count


@inlined
def _add_weight(ratings: RatingMap, count: int, label: int, weight: int) -> int:
    previous_sum = ratings.sums[label]
    ratings.sums[label] = previous_sum + weight
    ratings.slots[count] = label
    return count + (previous_sum == 0)


@inlined
def pop_sum(ratings: RatingMap, slot: int) -> int:
    """Remove and return the sum in `slot`, so that a duplicate of its label gets zero."""
    total = ratings.sums[slot]
    ratings.sums[slot] = 0
    return total


@inlined
def pop_hashed_sum(ratings: RatingMap, index: int) -> int:
    """Remove and return the sum for the hashed label at `index` in the queue."""
    ratings.keys[ratings.slots[index]] = 0
    return pop_sum(ratings, ratings.slots[index])
