"""Device primitives for the random graph models.

A batch holds graphs of equal size, and vertex v of graph g has the slot ``g * vertex_count + v``. A key is an
int64 that identifies one random stream, so no sample depends on the rest of the batch.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gpucd._backend.arrays import Array

TRIANGLE, WEIGHTED, BETWEEN = 1, 2, 4  # the bits of a patch's kind
MAX_REWIRING_ATTEMPTS = 256  # per invalid pair
TABLE_SLOTS_PER_PAIR = 3


class Patches(NamedTuple):
    """Disjoint rectangles or triangles of vertex pairs, split into chunks of similar cost.

    Every pair of a patch is a candidate with probability `bound`. In a WEIGHTED patch a candidate is then
    thinned to the probability ``scale * weights[row] * weights[column]``. A BETWEEN patch excludes pairs
    with equal labels.
    """

    chunk_offsets: Array  # int64: patch i has the chunks from chunk_offsets[i] up to chunk_offsets[i + 1]
    shapes: Array  # int64, a row per patch: first row, first column, width, pairs, pairs per chunk, kind
    probabilities: Array  # float64, a row per patch: bound, -1 / log(1 - bound), scale
    vertices: Array  # int32 per position; empty if each position is its own vertex
    weights: Array  # float64 per position, or empty
    labels: Array  # int32 per position, or empty
    n_chunks: int
    candidates: float  # the expected number per graph


class SamplingOperations(Protocol):
    def draw_edges(self, patches: Patches, keys: Array, vertex_count: int) -> tuple[Array, Array]:
        """Sample one graph per key, as (indptr over all slots, indices local to each graph)."""

    def join_pairs(
        self, endpoint_lists: Sequence[Array], graph_count: int, vertex_count: int
    ) -> tuple[Array, Array]:
        """Build such a batch from int32 slot pairs, dropping self-loops, duplicates and rejected pairs."""

    def match_stubs(self, owners: Array, stub_offsets: Array, pair_offsets: Array, keys: Array) -> Array:
        """Match each group's stubs at random and return their owners. An odd stub is dropped."""

    def rewire_invalid_edges(
        self, endpoints: Array, pair_offsets: Array, keys: Array, labels: Array | None
    ) -> None:
        """Swap endpoints within each group until no pair is a self-loop, a duplicate or within one label.

        A pair still invalid after MAX_REWIRING_ATTEMPTS is rejected: its first endpoint becomes negative.
        """

    def assign_vertices(self, limits: Array, keys: Array, stride: int) -> Array:
        """Return, for each key, a random int32 permutation whose entry i is below ``limits[i]``.

        The limits ascend and exceed their indices. Entry i is congruent to i modulo `stride`.
        """
