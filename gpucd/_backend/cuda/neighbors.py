"""The launcher of kernels/neighbors.cu."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.activation import wait_for_stream
from gpucd._backend.cuda.launch import load
from gpucd._backend.protocol.neighbors import TILE_SIZE, PointTiles

PRODUCTS_PER_LAUNCH = 1 << 42  # multiply-adds; Ctrl-C is handled between launches


class NeighborOperations:
    def search_neighbors(self, tiles: PointTiles, distances: Array, neighbors: Array) -> None:
        module, tile_count, dimension = load("neighbors"), len(tiles.scales), tiles.coordinates.shape[1]
        block_size = module.get_constant("BLOCK_SIZE")
        transposed = tiles.coordinates.reshape(tile_count, TILE_SIZE, dimension).swapaxes(1, 2)
        fields = tiles._replace(coordinates=cupy.ascontiguousarray(transposed))._asdict()
        arguments = (
            module.struct("PointTiles", dimension=dimension, **fields),
            module.struct("Heaps", size=neighbors.shape[1], distances=distances, neighbors=neighbors),
        )
        wave_size = module.count_resident_blocks("search_neighbors", block_size)
        wave_count = max(PRODUCTS_PER_LAUNCH // (wave_size * TILE_SIZE * tiles.coordinates.size), 1)
        grid_size = min(wave_size * wave_count, tile_count)
        query_buffer = cupy.empty(grid_size * TILE_SIZE * dimension, np.float32)
        for first_tile in range(0, tile_count, grid_size):
            block_count = min(grid_size, tile_count - first_tile)
            module.launch("search_neighbors", block_count, block_size, *arguments, first_tile, query_buffer)
            wait_for_stream(cupy.cuda.get_current_stream())
