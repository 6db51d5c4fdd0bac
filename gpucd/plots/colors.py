"""The color of each community, which depends only on the graph and the labels."""

from __future__ import annotations

from typing import Any

import numpy as np

# fmt: off
PALETTE = np.array([list(bytes.fromhex(code)) for code in (
    "2b7bba", "f28e1c", "35a047", "d93a3a", "8e63c7", "22bccf", "ee7fc4", "8c5a3c", "b9bd22", "24408e",
    "0e7c6b", "a3195b", "f2c61f", "8fb8f0", "7fd39a", "f7a088", "5b2a86", "667a1e", "c7a4e6", "c9a06a",
)]) / 255
# fmt: on
GRAY = np.full(3, 0.68)
_PROMINENT_FRACTION = 0.03  # of the vertices
_CONFLICT_COST = 5  # exceeds the cost of any color that no neighbor has
_SIMILARITY = np.exp(-((PALETTE[:, None] - PALETTE) ** 2).sum(axis=2) / 0.1)


def assign_colors(links: Any, sizes: np.ndarray) -> np.ndarray:
    """Return an RGB row per community, given the symmetric sparse matrix of weights between them.

    The largest communities take the palette in order. Each other one takes a color that no earlier neighbor
    has, as unlike theirs as possible, or else that of the least weight. Isolated vertices are gray.
    """
    from scipy.sparse import csr_array

    count, color_count = len(sizes), len(PALETTE)
    communities, arcs = np.arange(count), links.tocoo()
    # A random order within each octave of ranks keeps the chains of dependencies short.
    octaves = np.log2(communities + 1).astype(int) + np.random.default_rng(0).random(count)
    priorities = np.where(communities < color_count, communities - color_count, octaves)
    is_earlier = priorities[arcs.col] < priorities[arcs.row]
    earlier = csr_array((arcs.data[is_earlier], (arcs.row[is_earlier], arcs.col[is_earlier])), links.shape)
    later, pending_counts = earlier.T.tocsr(), np.diff(earlier.indptr)
    # A prominent community's color is reused last, so that small ones are not mistaken for its parts.
    prominent_count = min(int((sizes > _PROMINENT_FRACTION * sizes.sum()).sum()), color_count // 2)
    reused = prominent_count + (communities - color_count) % (color_count - prominent_count)
    colors, palette = np.where(communities < color_count, communities, reused), np.arange(color_count)
    base_costs = 0.3 * (
        (palette - palette[:, None]) % color_count / color_count + (palette < prominent_count)
    )
    ready = np.flatnonzero(pending_counts == 0)
    while len(ready):
        successors, counts = np.unique(later[ready].indices, return_counts=True)
        pending_counts[successors] -= counts
        ready = successors[pending_counts[successors] == 0]
        if len(free := ready[ready >= color_count]):
            rows = earlier[free]
            weights = csr_array(
                (rows.data, colors[rows.indices], rows.indptr), (len(free), color_count)
            ).toarray()
            shares = weights / weights.sum(axis=1, keepdims=True)
            costs = shares @ _SIMILARITY + base_costs[colors[free]]
            colors[free] = np.where(shares > 0, _CONFLICT_COST + shares, costs).argmin(axis=1)
    return np.where(find_isolated_communities(links, sizes)[:, None], GRAY, PALETTE[colors])


def find_isolated_communities(links: Any, sizes: np.ndarray) -> np.ndarray:
    """Return the mask of the communities that consist of a vertex without neighbors."""
    return (sizes == 1) & (np.diff(links.indptr) == 0)
