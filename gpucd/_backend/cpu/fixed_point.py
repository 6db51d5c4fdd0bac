"""Fixed-point weights and exact sums of squares; the CPU implementation of kernels/fixed_point.cu."""

import numpy as np

from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.cpu.intrinsics import pointer
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs

LOW31 = 2**31 - 1


def quantize(
    offsets: np.ndarray, values: np.ndarray, factors: tuple[float, float], out: np.ndarray | None
) -> tuple[np.ndarray, int, bool]:
    executor = ParallelExecutor(np.array([len(values) // 4 + len(offsets)]))
    row_sums, worker_flags = np.empty(len(offsets) - 1, np.int64), np.zeros((executor.size, 2), np.int64)
    out = np.empty(0, np.int64) if out is None else out
    executor.run(_quantize, offsets, values, *factors, out, row_sums, worker_flags)
    bits, is_rounded = np.bitwise_or.reduce(worker_flags)
    return row_sums, int(bits), bool(is_rounded)


@kernel
def _quantize(
    scheduler_state: np.ndarray,
    worker: int,
    offsets: np.ndarray,
    all_values: np.ndarray,
    factor: float,
    second_factor: float,
    out: np.ndarray,
    row_sums: np.ndarray,
    worker_flags: np.ndarray,
) -> None:
    context = get_context(scheduler_state, worker)
    values, integers = pointer(all_values, 0), pointer(out, 0)
    for _job in iter_jobs(context):
        for _, low, high in iter_chunks(context, len(row_sums)):
            bits, is_rounded = 0, False
            for row in range(low, high):
                total = 0
                for index in range(offsets[row], offsets[row + 1]):
                    scaled = values[index] * factor * second_factor
                    integer = max(int(scaled + (0.5 if scaled < 2.0**52 else 0.0)), int(values[index] > 0))
                    bits |= integer
                    is_rounded |= integer != scaled
                    total += integer
                    if len(out):
                        integers[index] = integer
                row_sums[row] = total
            worker_flags[worker, 0] |= bits
            worker_flags[worker, 1] |= is_rounded


def sum_squares(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    limbs = np.empty((len(offsets) - 1, 4), np.int64)
    _sum_squares(offsets, values, limbs)
    return limbs


@kernel
def _sum_squares(offsets: np.ndarray, all_values: np.ndarray, limbs: np.ndarray) -> None:
    values = pointer(all_values, 0)
    for job in range(len(limbs)):
        high_sum = cross_sum = low_carries = low_sum = 0
        for index in range(offsets[job], offsets[job + 1]):
            high, low = (values[index] >> 31) & LOW31, values[index] & LOW31
            high_sum += high * high
            cross_sum += high * low
            low_carries += low * low >> 31
            low_sum += low * low & LOW31
        limbs[job, 0], limbs[job, 1], limbs[job, 2], limbs[job, 3] = high_sum, cross_sum, low_carries, low_sum
