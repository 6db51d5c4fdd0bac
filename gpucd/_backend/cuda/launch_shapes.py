"""Launch shapes and argument structs shared by the kernels that include kernels/ranges.cuh."""

from typing import Any

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import Module, StructValue, get_device_properties, load
from gpucd._backend.protocol.assessing import get_feistel_shape

BLOCKS_PER_MULTIPROCESSOR = 32  # several waves, to balance blocks of unequal cost


def launch_strided(module: Module, kernel_name: str, block_count: int, *arguments: Any) -> None:
    """Launch a grid-stride kernel that has work for `block_count` blocks."""
    multiprocessor_count = get_device_properties(cupy.cuda.runtime.getDevice())["multiProcessorCount"]
    grid_size = min(block_count, BLOCKS_PER_MULTIPROCESSOR * multiprocessor_count)
    module.launch(kernel_name, grid_size, module.get_constant("BLOCK_SIZE"), *arguments)


def launch_threads(module: Module, kernel_name: str, thread_count: int, *arguments: Any) -> None:
    """Launch a grid-stride kernel that has work for `thread_count` threads."""
    launch_strided(module, kernel_name, -(-thread_count // module.get_constant("BLOCK_SIZE")), *arguments)


def launch_on_items(module: Module, kernel_name: str, item_count: int, *arguments: Any) -> None:
    """Launch a kernel that is built on `for_each_item`."""
    launch_strided(module, kernel_name, -(-item_count // module.get_constant("TILE_ITEMS")), *arguments)


def create_ranges(offsets: Array) -> StructValue:
    module = load("copy_ranges")
    return module.struct("Ranges", offsets=cupy.asarray(offsets), count=len(offsets) - 1)


def create_permutation(module: Module, count: int) -> StructValue:
    rows, columns, rounds = get_feistel_shape(count)
    return module.struct("Permutation", count=count, row_count=rows, column_count=columns, round_count=rounds)


def compute_device_offsets(counts: Array) -> Array:
    offsets = cupy.empty(len(counts) + 1, np.int64)
    offsets[:1].fill(0)
    cupy.cumsum(counts, dtype=np.int64, out=offsets[1:])
    return offsets
