"""The exact nearest-neighbor search. docs/development/neighbor-search.md derives its error bound."""

from typing import NamedTuple, Protocol

from gpucd._backend.arrays import Array

TILE_SIZE = 128  # points; kernels/neighbors.cu has the same three constants
MAX_FILTER_COORDINATE = 2.0**50  # clamping to it keeps float32 sums finite, and increases no distance
FILTER_UNDERFLOW = 2.0**-100  # exceeds the effect of float32 underflow on a squared distance


class PointTiles(NamedTuple):
    """Points in spatial order, in tiles of TILE_SIZE that are the leaves of a complete binary tree.

    Node 1 is the root, the children of node i are 2i and 2i + 1, and tile t is node ``leaf_count + t``.
    """

    point_count: int
    leaf_count: int  # a power of two; the leaves after the last tile are empty
    coordinates: Array  # float64, a row per point; copies of the last row complete the last tile
    indices: Array  # int32, the index of each point in the input
    lows: Array  # float64, a row per node: the corners of its bounding box
    highs: Array
    centers: Array  # float64, a row per tile: the origin of the float32 filter for the tile's queries
    scales: Array  # float64 per tile: the factor on the filter's coordinates
    norm_factor: float  # 1 minus the filter's rounding error, relative to the sum of two squared norms
    box_factor: float  # 1 minus the relative difference between two summation orders in float64
    distance_underflow: float  # the largest effect of float64 underflow on a squared distance


class NeighborOperations(Protocol):
    def search_neighbors(self, tiles: PointTiles, distances: Array, neighbors: Array) -> None:
        """Offer every other point to each point's max-heap of (squared distance, index) pairs.

        The heaps are the rows of the float64 `distances` and the int32 `neighbors`. A squared distance is
        ``(s0 + s1) + (s2 + s3)``, where sj adds the columns j, j + 4, ... in that order in float64.

        A pair is skipped only if a lower bound exceeds the root of the heap. The bounds come from the boxes,
        and from float32 products of coordinates relative to the center of the query's tile.
        """
