"""The allocatable memory of the current device, under any CuPy allocator.

Only CuPy's default pool can be queried. RMM's resources report neither their free bytes nor their limits,
so any other allocator is measured by trial allocations, as are the free parts of the pool's split blocks.
"""

import cupy
import numpy as np

_OUT_OF_MEMORY_STATUS = 2  # cudaErrorMemoryAllocation and CUDA_ERROR_OUT_OF_MEMORY
_BAD_ALLOC_MESSAGES = ("std::bad_alloc", "bad allocation")  # from Thrust and RMM; the second on Windows
_MIN_TRIAL_BYTES = 1 << 16
# A trial can grow another library's pool permanently, so batch sizing tries only this fraction of the GPU.
_MAX_BATCH_TRIAL_FRACTION = 1 / 4


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether a device allocation raised `error`, as opposed to NumPy or a gpucd memory guard."""
    if isinstance(error, MemoryError):
        is_from_pool = isinstance(error, cupy.cuda.memory.OutOfMemoryError)
        return is_from_pool or str(error).startswith(_BAD_ALLOC_MESSAGES)
    cuda_errors = cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError
    return isinstance(error, cuda_errors) and error.status == _OUT_OF_MEMORY_STATUS


def can_allocate(byte_count: int) -> bool:
    if _uses_default_pool():
        if byte_count <= _get_unreserved_bytes():
            return True
        cupy.get_default_memory_pool().free_all_blocks()
        if byte_count <= _get_unreserved_bytes():
            return True
        if byte_count > cupy.get_default_memory_pool().free_bytes():
            return False
    return _try_allocation(byte_count)


def measure_free_bytes() -> int:
    """Return the free bytes after releasing the pool's cached blocks, which slows later allocations."""
    if not _uses_default_pool():
        return _find_largest_allocation(0, cupy.cuda.runtime.memGetInfo()[1])
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    return _find_largest_allocation(_get_unreserved_bytes(), pool.free_bytes())


def estimate_free_bytes() -> int:
    """Return a lower bound for batch sizing. The pool's cache is kept unless it is most of the free bytes."""
    if not _uses_default_pool():
        return _find_largest_allocation(0, int(cupy.cuda.runtime.memGetInfo()[1] * _MAX_BATCH_TRIAL_FRACTION))
    unreserved_bytes, cached_bytes = _get_unreserved_bytes(), cupy.get_default_memory_pool().free_bytes()
    return unreserved_bytes if unreserved_bytes >= cached_bytes else measure_free_bytes()


def _uses_default_pool() -> bool:
    return cupy.cuda.get_allocator() == cupy.get_default_memory_pool().malloc


def _get_unreserved_bytes() -> int:
    """Return the bytes that the default pool can still request from the driver."""
    pool, free_bytes = cupy.get_default_memory_pool(), cupy.cuda.runtime.memGetInfo()[0]
    limit = pool.get_limit()
    return max(0, min(free_bytes, limit - pool.total_bytes())) if limit else free_bytes


def _find_largest_allocation(low: int, high: int) -> int:
    """Return the first allocatable size in a geometric descent from `high`, or else `low`."""
    while high > max(low, _MIN_TRIAL_BYTES):
        if _try_allocation(high):
            return high
        high = high * 3 // 4
    return low


def _try_allocation(byte_count: int) -> bool:
    try:
        cupy.empty(byte_count, np.uint8)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        return False
    return True
