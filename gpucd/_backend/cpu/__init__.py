"""The numba backend."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from gpucd._backend.arrays import download, is_cuda_array
from gpucd._backend.cpu import build, fixed_point, neighborhoods, ranges, runners_up
from gpucd._backend.cpu.arrays import ArrayOperations
from gpucd._backend.cpu.assessing import AssessmentOperations
from gpucd._backend.cpu.comparing import ComparisonOperations
from gpucd._backend.cpu.neighbors import NeighborOperations
from gpucd._backend.cpu.sampling import SamplingOperations
from gpucd._backend.protocol import Array
from gpucd._backend.threads import get_thread_count

MMAP_THRESHOLD_BYTES = 31 << 20
BATCH_BYTES_PER_THREAD = 1 << 27  # a larger batch is evicted from the cache between its phases


class CpuBackend(
    ArrayOperations, ComparisonOperations, SamplingOperations, AssessmentOperations, NeighborOperations
):
    device = "cpu"
    xp: Any = np

    def __init__(self) -> None:
        # Freeing a block of this size raises glibc's mmap threshold, so that later arrays reuse heap memory.
        # Page faults otherwise take up to a quarter of the time on a graph with a million edges.
        np.empty(MMAP_THRESHOLD_BYTES, np.uint8)

    def activate(self) -> AbstractContextManager[None]:
        return nullcontext()

    def synchronize(self) -> None:
        pass

    def to_device(self, array: Array) -> Array:
        return download(array) if is_cuda_array(array) else np.asarray(array)

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def get_free_bytes(self) -> int:
        import psutil

        limits = [sys.maxsize, psutil.virtual_memory().available]
        with suppress(OSError, ValueError, KeyError):  # memory.max is "max" if the cgroup has no limit
            limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
            usage = dict(map(str.split, Path("/sys/fs/cgroup/memory.stat").read_text().splitlines()))
            limits.append(limit - int(usage["anon"]))
        if hasattr(psutil, "RLIMIT_AS"):  # ulimit -v
            process = psutil.Process()
            if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
                limits.append(limit - process.memory_info().vms)
        return max(0, min(limits))

    def can_allocate(self, byte_count: int) -> bool:
        return byte_count <= self.get_free_bytes()

    def get_batch_bytes(self) -> int:
        return min(self.get_free_bytes() // 2, BATCH_BYTES_PER_THREAD * get_thread_count())

    sort_pairs = staticmethod(build.sort_pairs)
    sum_segments = staticmethod(build.sum_segments)
    build_symmetric_csr = staticmethod(build.build_symmetric_csr)
    is_canonical = staticmethod(build.is_canonical)
    count_common_neighbors = staticmethod(neighborhoods.count_common_neighbors)
    find_runners_up = staticmethod(runners_up.find_runners_up)
    quantize = staticmethod(fixed_point.quantize)
    sum_squares = staticmethod(fixed_point.sum_squares)
    copy_ranges = staticmethod(ranges.copy_ranges)
