"""Tests of the memory traffic and array operation counters against hand-computed values."""

import numpy as np
import pytest

from tests.emulator.simt.library import measure_traffic

SOURCE = """extern "C" __global__ void gather(const int* from, int* to, int* total, int stride) {
    __shared__ int staged[64];
    staged[threadIdx.x] = from[threadIdx.x * stride];
    __syncthreads();
    to[threadIdx.x] = staged[63 - threadIdx.x];
    atomicAdd(total, 1);
}"""


def measure_launches(compile_cuda, cupy, stride, cache_bytes, launch_count):
    module = compile_cuda(SOURCE)
    arrays = [cupy.zeros(size, np.int32) for size in (64 * stride, 64, 1)]
    with measure_traffic(cache_bytes) as traffic:
        for _ in range(launch_count):
            module.launch("gather", 1, 64, *arrays, stride)
    module.launch("gather", 1, 64, *arrays, stride)  # no longer counted
    return traffic


@pytest.mark.parametrize(("stride", "sectors_read"), [(1, 8), (8, 64)])
def test_bytes_and_sectors(emulator, compile_cuda, cupy, stride, sectors_read):
    traffic = measure_launches(compile_cuda, cupy, stride, cache_bytes=1 << 20, launch_count=3)
    assert traffic.read == traffic.written == 3 * 64 * (4 + 4)
    assert traffic.missed == 32 * (sectors_read + 8 + 2)
    assert traffic.touched == 3 * traffic.missed


def test_a_small_cache_is_evicted_between_launches(emulator, compile_cuda, cupy):
    traffic = measure_launches(compile_cuda, cupy, stride=8, cache_bytes=256, launch_count=3)
    assert traffic.missed >= 3 * 32 * 64


def test_uploads_and_operations(emulator, cupy):
    values = cupy.asarray(np.arange(10, dtype=np.int64))
    cupy.asarray(values)[2:].view(np.uint8)
    cupy.empty(100)
    assert (emulator.uploads, emulator.operations) == (1, 0)
    cupy.cumsum(values + 1)
    assert (emulator.uploads, emulator.operations, emulator.operation_bytes) == (1, 2, 4 * 80)
