"""The connected components of a graph, and which are too small to count as requested communities."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._backend.arrays import compute_offsets
from gpucd._engine import Batch

MAX_TINY_FRACTION = 0.1  # of the mean size of a requested community


class Components(NamedTuple):
    counted: int  # the number of components that are not tiny
    tiny_sizes: np.ndarray
    is_tiny: Array  # bool per vertex, on the device


def find_components(batch: Batch, community_count: int) -> Components:
    """Return the components of a single job that is to be divided into `community_count` communities.

    A component is tiny if its size is at most the square root, or MAX_TINY_FRACTION, of the mean size that
    the communities would have in it and all larger components. It is not if the larger ones have fewer than
    `community_count` vertices, or if it has a pinned vertex. Components with pinned vertices count as one.
    """
    backend = batch.backend
    labels = batch.evaluate_labels(backend.xp.zeros(int(batch.vertex_counts[0]), np.int32), split=True).labels
    labels = backend.to_host(labels)
    sizes = np.bincount(labels)
    sorted_sizes = np.sort(sizes)
    larger_sizes = len(labels) - compute_offsets(sorted_sizes)[np.searchsorted(sorted_sizes, sizes, "right")]
    mean_sizes = (larger_sizes + sizes) / community_count
    is_tiny = sizes <= np.maximum(np.sqrt(mean_sizes), MAX_TINY_FRACTION * mean_sizes)
    is_tiny &= larger_sizes >= community_count
    if batch.pinned is not None:
        is_tiny[labels[backend.to_host(batch.pinned) > 0]] = False
    return Components(int((~is_tiny).sum()), sizes[is_tiny], backend.to_device(is_tiny[labels]))
