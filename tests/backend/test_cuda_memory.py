"""Free memory under CuPy's pool and other allocators, out-of-memory errors, and pinned host memory."""

import importlib

import numpy as np
import pytest

from gpucd import Graph
from gpucd._backend import select_backend
from gpucd._backend.memory import check_memory
from tests.emulator.fake_cupy import machine

MIB, GIB = 2**20, 2**30


@pytest.fixture
def cupy(cuda):
    """Yield CuPy, then restore its allocator and the limit of its pool."""
    select_backend(cuda)
    cupy = importlib.import_module("cupy")
    allocator = cupy.cuda.get_allocator()
    yield cupy
    cupy.cuda.set_allocator(allocator)
    cupy.get_default_memory_pool().set_limit(size=0)


def test_preallocated_rmm_pool_passes_the_memory_guard(cupy, cuda, emulator):
    cupy.cuda.set_allocator(machine.RmmPool(15 * GIB))
    check_memory(select_backend(cuda), 8 * GIB, "The graph")
    assert Graph.from_edges([0], [1], n=2**20 + 1, device=cuda).n_edges == 1
    assert select_backend(cuda).get_batch_bytes() > 2 * GIB


def test_a_bounded_rmm_pool_limits_batches_and_requests(cupy, cuda, emulator):
    cupy.cuda.set_allocator(machine.RmmPool(64 * MIB))
    assert 32 * MIB < select_backend(cuda).get_batch_bytes() < 64 * MIB
    with pytest.raises(MemoryError, match=r"cuda:0 has \d\d MB free"):
        check_memory(select_backend(cuda), 128 * MIB, "The graph")


@pytest.mark.gpu_scale
def test_a_real_bounded_allocator_limits_batches_and_requests(cupy, cuda):
    pool = cupy.cuda.MemoryPool()
    pool.set_limit(size=256 * MIB)
    cupy.cuda.set_allocator(pool.malloc)
    assert 128 * MIB < select_backend(cuda).get_batch_bytes() < 256 * MIB
    assert select_backend(cuda).can_allocate(128 * MIB) and not select_backend(cuda).can_allocate(512 * MIB)


def test_split_blocks_count_only_up_to_the_largest_allocation(cupy, cuda, emulator, monkeypatch):
    monkeypatch.setattr(machine, "DEVICE_BYTES", machine.pool.used_bytes() + GIB)
    monkeypatch.setattr(machine.pool, "_split_chunks", [100 * MIB] * 10)
    backend = select_backend(cuda)
    assert 70 * MIB < backend.get_free_bytes() <= 100 * MIB
    assert backend.get_batch_bytes() <= 100 * MIB
    check_memory(backend, 90 * MIB, "The graph")
    with pytest.raises(MemoryError, match="The graph would take"):
        check_memory(backend, 500 * MIB, "The graph")


@pytest.mark.gpu_scale
def test_real_split_blocks_are_not_counted_as_free(cupy, cuda):
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + 1024 * MIB)
    with cupy.cuda.Stream():  # a new stream has an empty arena
        cupy.empty(1024 * MIB, np.uint8)
        arrays = [cupy.empty(64 * MIB, np.uint8) for _ in range(16)]
        del arrays[::2]
        assert pool.free_bytes() >= 512 * MIB
        assert 32 * MIB < select_backend(cuda).get_free_bytes() <= 64 * MIB
        assert not select_backend(cuda).can_allocate(256 * MIB)


def test_cached_blocks_are_released_only_when_needed(cupy, cuda, emulator, monkeypatch):
    backend = select_backend(cuda)
    monkeypatch.setattr(machine.pool, "_cached_bytes", 4 * GIB)
    assert backend.can_allocate(8 * GIB) and backend.get_batch_bytes() > 8 * GIB
    assert machine.pool.free_bytes() == 4 * GIB
    assert backend.can_allocate(14 * GIB) and machine.pool.free_bytes() == 0
    machine.pool._cached_bytes = 15 * GIB
    assert backend.get_batch_bytes() > 11 * GIB


def test_out_of_memory_in_a_sort_names_the_device_and_the_remedy(cupy, cuda):
    pool = cupy.get_default_memory_pool()
    with cupy.cuda.Stream():  # a new stream has an empty arena
        keys = cupy.arange(4 * MIB)
        pool.free_all_blocks()
        pool.set_limit(size=pool.total_bytes() + MIB)
        message = r'^cuda:0 has too little memory[^:]*std::bad_alloc.*device="cpu"'
        with (
            pytest.raises(MemoryError, match=message),
            select_backend(cuda).activate(),
            select_backend(cuda).activate(),
        ):
            keys.sort()


def test_out_of_memory_without_a_pool_names_the_device(cupy, cuda):
    cupy.cuda.set_allocator(None)
    assert not select_backend(cuda).can_allocate(2**50)
    with pytest.raises(MemoryError, match="cuda:0 has too little memory"), select_backend(cuda).activate():
        cupy.empty(2**50, np.uint8)


def test_host_out_of_memory_is_not_attributed_to_the_gpu(cuda):
    with pytest.raises(MemoryError, match=r"^Unable to allocate"), select_backend(cuda).activate():
        np.empty(2**60, np.uint8)


@pytest.mark.parametrize("dtype", ["<i8", ">i8"])
def test_a_large_upload_leaves_no_pinned_memory(cuda, emulator, dtype):
    backend, array = select_backend(cuda), np.arange(5 * MIB).astype(dtype)[::2]
    emulator.reset()
    np.testing.assert_array_equal(backend.to_device(array).get(), array)
    assert emulator.pinned_bytes == 0


@pytest.mark.gpu_scale
def test_a_real_large_upload_allocates_no_pinned_memory(cupy, cuda):
    pool, sizes = cupy.get_default_pinned_memory_pool(), []
    cupy.cuda.set_pinned_memory_allocator(lambda size: sizes.append(size) or pool.malloc(size))
    try:
        array = np.arange(20 * MIB)
        np.testing.assert_array_equal(select_backend(cuda).to_device(array).get(), array)
    finally:
        cupy.cuda.set_pinned_memory_allocator(pool.malloc)
    assert sizes == []
