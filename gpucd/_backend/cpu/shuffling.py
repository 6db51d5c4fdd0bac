"""Seeded permutations with random access; the CPU implementation of kernels/shuffling.cuh."""

from gpucd._backend.cpu.compiling import inlined, subroutine
from gpucd._backend.cpu.hashing import mix
from gpucd._backend.cpu.intrinsics import Pointer

STRIDE = 0x9E3779B9
BLOCK_SIZE = 1024  # indices that take each step together, so that the loops vectorize and fit in the cache


@inlined
def draw_integer(key: int, counter: int, bound: int) -> int:
    """Return a pseudorandom integer in [0, bound), for `bound` <= 2 ** 31."""
    return (mix(key + counter * STRIDE) * (bound & 0xFFFFFFFF)) >> 32


@inlined
def _apply_feistel_step(cell: int, row_count: int, column_count: int, key: int) -> int:
    """Permute `cell`, which encodes a grid position as ``row << 16 | column``."""
    row, column = (cell >> 16) & 0xFFFF, cell & 0xFFFF
    row += draw_integer(key, 2 * column, row_count)
    row -= row_count * (row >= row_count)
    column += draw_integer(key, 2 * row + 1, column_count)
    return row << 16 | (column - column_count * (column >= column_count))


@subroutine
def permute(
    values: Pointer, count: int, shape: tuple[int, int, int], seed: int, out: Pointer, low: int, high: int
) -> None:
    """Fill ``out[low:high]`` with that part of the permuted values."""
    row_count, column_count, step_count = shape
    for start in range(low, high, BLOCK_SIZE):
        stop = min(start + BLOCK_SIZE, high)
        cell = (start // column_count) << 16 | start % column_count
        for index in range(start, stop):
            out[index] = cell
            cell = (cell | 0xFFFF) + 1 if (cell & 0xFFFF) + 1 == column_count else cell + 1
        for step in range(step_count):
            key = mix(seed + step * STRIDE)
            for index in range(start, stop):
                out[index] = _apply_feistel_step(out[index], row_count, column_count, key)
        for index in range(start, stop):
            cell = out[index] & 0xFFFFFFFF
            while (cell >> 16) * column_count + (cell & 0xFFFF) >= count:  # cycle walking past padding
                for step in range(step_count):
                    cell = _apply_feistel_step(cell, row_count, column_count, mix(seed + step * STRIDE))
            out[index] = values[(cell >> 16) * column_count + (cell & 0xFFFF)]
