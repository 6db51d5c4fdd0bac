"""The emulated hardware: two devices, their memory, and counters of expensive operations."""

import collections
import os
import random
import threading
import weakref
from typing import ClassVar

DEVICE_COUNT = 2
DEVICE_BYTES = 16 * 2**30
ALLOCATION_UNIT = 512
COMPUTE_CAPABILITY = (9, 0)
MAX_MASK_COUNT = 2**31 - 1  # boolean indexing counts the selected items in a C int
TOOLKIT_COMPONENTS = {"nvrtc", "cudart", "cusparse", "nvjitlink"}  # the installed extras of cuda-toolkit


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status
        super().__init__(f"CUDA error {status}")


class CUDADriverError(RuntimeError):
    def __init__(self, status):
        self.status = status
        names = {1: "CUDA_ERROR_INVALID_VALUE", 720: "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"}
        super().__init__(names.get(status, f"CUDA driver error {status}"))


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(f"Out of memory allocating {size:,} bytes ({total:,} in use, limit {limit:,})")


class _LaunchCounter(collections.Counter):
    def __setitem__(self, name, count):
        counters.get_current_stream()._set_pending(True)
        super().__setitem__(name, count)


class Counters:
    """Operation counts of all threads since the last `reset`."""

    get_current_stream = None  # set by streams.py

    def __init__(self):
        self.lock = threading.RLock()  # reentrant: the garbage collector may free an array at any point
        self.random = random.Random(0)
        self.reset()

    def reset(self):
        self.syncs = 0
        self.bytes_to_host = 0
        self.uploads = 0
        self.operations = 0
        self.operation_bytes = 0
        self.peak_bytes = 0
        self.pinned_bytes = 0
        self.launches = _LaunchCounter()

    def seed(self, seed):
        """Seed the thread schedules and summation orders."""
        self.random.seed(seed)

    def count_sync(self, bytes_to_host=0, stream=None):
        (stream or self.get_current_stream())._set_pending(False)
        with self.lock:
            self.syncs += 1
            self.bytes_to_host += bytes_to_host

    def count_upload(self, staged_bytes=0):
        """Count an upload. CuPy caches pinned staging buffers, with sizes rounded up to a power of two."""
        self.get_current_stream()._set_pending(True)
        with self.lock:
            if staged_bytes:
                self.pinned_bytes = max(self.pinned_bytes, 1 << (staged_bytes - 1).bit_length())
            self.uploads += 1

    def count_operation(self, *values):
        """Count an array operation that reads or writes each array in `values` once."""
        sizes = [getattr(value, "nbytes", None) for value in values]
        self.get_current_stream()._set_pending(True)
        with self.lock:
            self.operations += 1
            self.operation_bytes += sum(size for size in sizes if isinstance(size, int))


counters = Counters()
if hasattr(os, "register_at_fork"):
    _lock = counters.lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _ThreadState(threading.local):
    def __init__(self):
        self.device_id = 0
        self.device_id_stack = []


current = _ThreadState()


class Device:
    compute_capability = "90"

    def __init__(self, device=None):
        self.id = current.device_id if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and other.id == self.id

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        previous_id = current.device_id
        self.use()
        current.device_id_stack.append(previous_id)
        return self

    def __exit__(self, *exception):
        current.device_id = current.device_id_stack.pop()

    def use(self):
        setDevice(self.id)
        return self

    def synchronize(self):
        counters.count_sync()

    @property
    def mem_info(self):
        with self:
            return memGetInfo()


def _check_device(device):
    if not 0 <= device < DEVICE_COUNT:
        raise CUDARuntimeError(101)  # cudaErrorInvalidDevice


def getDevice():
    return current.device_id


def setDevice(device):
    _check_device(device)
    current.device_id = device


def getDeviceCount():
    return DEVICE_COUNT


def getDeviceProperties(device):
    _check_device(device)
    return {
        "name": b"Simulated GPU",
        "major": COMPUTE_CAPABILITY[0],
        "minor": COMPUTE_CAPABILITY[1],
        "totalGlobalMem": DEVICE_BYTES,
        "multiProcessorCount": 4,
        "maxThreadsPerBlock": 1024,
        "warpSize": 32,
        "sharedMemPerBlockOptin": 227 * 1024,
        "sharedMemPerMultiprocessor": 228 * 1024,
        "reservedSharedMemPerBlock": 1024,
        "maxThreadsPerMultiProcessor": 2048,
        "maxBlocksPerMultiProcessor": 32,
        "cooperativeLaunch": 1,
    }


def memGetInfo():
    return DEVICE_BYTES - pool.total_bytes() - allocator.get_reserved_bytes(), DEVICE_BYTES


def deviceSynchronize():
    counters.count_sync()


class MemoryPool:
    """Track the memory usage of each device. Only tests set the cached blocks."""

    def __init__(self):
        self._used_bytes = [0] * DEVICE_COUNT
        self._limits = [0] * DEVICE_COUNT
        self._cached_bytes = 0  # in whole blocks, which the pool can release
        self._split_chunks = []  # the sizes of free chunks in blocks that are partly in use

    def set_limit(self, size=None, fraction=None):
        self._limits[current.device_id] = int(fraction * DEVICE_BYTES) if fraction else size or 0

    def get_limit(self):
        return self._limits[current.device_id]

    def used_bytes(self):
        return self._used_bytes[current.device_id]

    def total_bytes(self):
        return self.used_bytes() + self.free_bytes()

    def free_bytes(self):
        return self._cached_bytes + sum(self._split_chunks)

    def free_all_blocks(self, stream=None):
        self._cached_bytes = 0

    def malloc(self, size):
        """Raise OutOfMemoryError if `size` bytes do not fit; allocate nothing."""
        if size <= max(self._split_chunks, default=0):
            return
        if self.used_bytes() + sum(self._split_chunks) + size > (self.get_limit() or DEVICE_BYTES):
            raise OutOfMemoryError(size, self.used_bytes(), self.get_limit())

    def _add_used_bytes(self, device_id, byte_count):
        with counters.lock:
            self._used_bytes[device_id] += byte_count
            counters.peak_bytes = max(counters.peak_bytes, self._used_bytes[device_id])


pool = MemoryPool()


class _Allocator:
    """The allocator passed to `set_allocator`. It raises if an allocation does not fit."""

    function = pool.malloc

    def get_reserved_bytes(self):
        return getattr(self.function, "reserved_bytes", 0)


allocator = _Allocator()


def get_allocator():
    return allocator.function


def set_allocator(allocator=None):
    _Allocator.function = staticmethod(allocator or _allocate_from_driver)


def _allocate_from_driver(size):
    if size > memGetInfo()[0]:
        raise CUDARuntimeError(2)  # cudaErrorMemoryAllocation


class RmmPool:
    """An allocator like `rmm_cupy_allocator` on a preallocated pool that cannot grow."""

    def __init__(self, reserved_bytes):
        self.reserved_bytes = reserved_bytes

    def __call__(self, size):
        if size > self.reserved_bytes:
            raise MemoryError("std::bad_alloc: out_of_memory: RMM failure: Maximum pool size exceeded")


class Allocation:
    """Device memory: a NumPy array that owns its data, shared by all views of it."""

    by_buffer: ClassVar = weakref.WeakValueDictionary()  # keyed by the id of the NumPy array
    by_address: ClassVar = weakref.WeakValueDictionary()  # each address that `data.ptr` has returned
    _allocated_bytes = 0

    def __init__(self, buffer):
        self.buffer = buffer
        self.device_id = current.device_id
        self._start = None
        size = -(-buffer.nbytes // ALLOCATION_UNIT) * ALLOCATION_UNIT
        self._pool = pool  # module globals may be gone when __del__ runs at exit
        allocator.function(size)
        pool._add_used_bytes(self.device_id, size)
        self._allocated_bytes = size
        self.by_buffer[id(buffer)] = self

    def __del__(self):
        if self._allocated_bytes:
            self._pool._add_used_bytes(self.device_id, -self._allocated_bytes)

    @property
    def start(self):
        if self._start is None:
            self._start = self.buffer.ctypes.data
        return self._start
