"""`RawModule` on the SIMT emulator. Unlike CuPy, it checks arguments against the kernel signature."""

import threading
import weakref
from typing import ClassVar

import numpy as np

from tests.emulator.fake_cupy import machine
from tests.emulator.fake_cupy.array import unwrap
from tests.emulator.fake_cupy.machine import DEVICE_COUNT, Allocation, CUDADriverError, counters, current
from tests.emulator.simt.build import compute_argument_offsets
from tests.emulator.simt.library import Library

# The emulator matches NVRTC's arithmetic only with these options.
REQUIRED_OPTIONS = {"--std=c++17", "--fmad=false"}
# Static and dynamic shared memory per block, unless the kernel opts in to more.
DEFAULT_SHARED_BYTES = 48 * 1024
# The register limit of a multiprocessor, at 64 registers per thread.
RESIDENT_THREADS = 1024


def occupancyMaxActiveBlocksPerMultiprocessor(func, blockSize, dynamicSMemSize):
    return Function.by_pointer[func]._count_blocks_per_multiprocessor(blockSize, dynamicSMemSize)


class RawModule:
    def __init__(self, *, code=None, options=()):
        if not isinstance(code, str) or not isinstance(options, tuple):
            raise TypeError("code must be a str and options a tuple")
        self._code = code
        self._define_flags = tuple(option for option in options if option.startswith("-D"))
        self._other_options = set(options) - set(self._define_flags)
        self._library = None
        self._lock = threading.Lock()

    def get_function(self, name):
        with self._lock:
            if self._library is None:
                self._compile()
        return RawKernel(self._library, self._kernels[name])

    def _compile(self):
        from gpucd._backend.cuda.signatures import Declarations  # its package imports cupy

        if self._other_options != REQUIRED_OPTIONS:
            raise ValueError(f"the options must be defines and {sorted(REQUIRED_OPTIONS)}")
        defines = dict(flag[2:].split("=", 1) for flag in self._define_flags)
        self._kernels = Declarations(self._code, defines).kernels
        self._library = Library(self._code, self._define_flags, list(self._kernels.values()))


class RawKernel:
    def __init__(self, library, kernel):
        self._functions = [Function(library, kernel) for _ in range(DEVICE_COUNT)]

    def __call__(self, grid, block, args, *, shared_mem=0):
        self.kernel(grid, block, args, shared_mem=shared_mem)

    @property
    def kernel(self):
        return self._functions[current.device_id]

    @property
    def shared_size_bytes(self):
        return self.kernel._static_shared_bytes

    @property
    def max_dynamic_shared_size_bytes(self):
        return self.kernel._max_dynamic_shared_bytes

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size):
        limit = machine.getDeviceProperties(current.device_id)["sharedMemPerBlockOptin"]
        if not 0 <= size <= limit - self.shared_size_bytes:
            raise CUDADriverError(1)
        self.kernel._max_dynamic_shared_bytes = size


class Function:
    """A kernel on one device."""

    by_pointer: ClassVar = weakref.WeakValueDictionary()

    def __init__(self, library, kernel):
        self.ptr = id(self)
        self.by_pointer[self.ptr] = self
        self._static_shared_bytes = library.count_static_shared_bytes(kernel.name)
        self._max_dynamic_shared_bytes = max(DEFAULT_SHARED_BYTES - self._static_shared_bytes, 0)
        self._library = library
        self._name = kernel.name
        self._max_threads = library.get_max_threads(kernel.name)
        self._types = [ctype for _, ctype in kernel.parameters]
        *self._offsets, self._size = compute_argument_offsets(self._types)
        self._pointers = [
            pointer
            for ctype, offset in zip(self._types, self._offsets, strict=True)
            for pointer in _iter_pointers(ctype, offset)
        ]

    def __call__(self, grid, block, args, shared_mem=0, *, enable_cooperative_groups=False):
        if not all(isinstance(value, tuple) for value in (grid, block, args)):
            raise TypeError("grid, block and args must be tuples")
        (block_count,), (thread_count,) = grid, block
        if not (1 <= block_count < 2**31 and 1 <= thread_count <= self._max_threads):
            raise ValueError(f"{self._name}: cannot launch {block_count} blocks of {thread_count} threads")
        if not 0 <= shared_mem <= self._max_dynamic_shared_bytes:
            raise CUDADriverError(1)
        if enable_cooperative_groups:
            multiprocessor_count = machine.getDeviceProperties(current.device_id)["multiProcessorCount"]
            # The driver's error. CuPy would warn and launch fewer blocks.
            if block_count > multiprocessor_count * self._count_blocks_per_multiprocessor(
                thread_count, shared_mem
            ):
                raise CUDADriverError(720)
        packed = bytearray(self._size)
        for ctype, offset, value in zip(self._types, self._offsets, args, strict=True):
            data = self._pack(ctype, value)
            packed[offset : offset + len(data)] = data
        with counters.lock:
            counters.launches[self._name] += 1
        seed = counters.random.getrandbits(64)
        regions, cooperative = self._get_regions(packed), bool(enable_cooperative_groups)
        self._library.launch(
            self._name, block_count, thread_count, bytes(packed), regions, seed, shared_mem, cooperative
        )

    def _count_blocks_per_multiprocessor(self, thread_count, dynamic_shared_bytes):
        if thread_count > self._max_threads or dynamic_shared_bytes > self._max_dynamic_shared_bytes:
            return 0
        device = machine.getDeviceProperties(current.device_id)
        shared_bytes = self._static_shared_bytes + dynamic_shared_bytes + device["reservedSharedMemPerBlock"]
        return min(
            device["maxBlocksPerMultiProcessor"],
            RESIDENT_THREADS // _round_up(thread_count, device["warpSize"]),
            device["sharedMemPerMultiprocessor"] // _round_up(shared_bytes, 128),
        )

    def _pack(self, ctype, value):
        if hasattr(ctype, "element"):
            if value is None:
                return bytes(8)
            if unwrap(value).flags.c_contiguous and value.dtype == ctype.element:
                return value.data.ptr.to_bytes(8, "little")
        elif isinstance(value, (np.generic, np.ndarray)) and value.size == 1 and value.dtype == ctype.dtype:
            return value.tobytes()
        raise TypeError(f"{self._name}: {value!r} does not match {ctype}")

    def _get_regions(self, packed):
        """Return (address, size, smallest element size) for each live allocation in the arguments."""
        words = memoryview(packed).cast("Q")
        element_sizes = {}
        for offset, element_size in self._pointers:
            allocation = Allocation.by_address.get(words[offset // 8])
            if allocation is not None and allocation.device_id == current.device_id:
                element_sizes[allocation] = min(element_size, element_sizes.get(allocation, element_size))
        return [
            (allocation.start, allocation.buffer.nbytes, size) for allocation, size in element_sizes.items()
        ]


def _round_up(value, unit):
    return -(-value // unit) * unit


def _iter_pointers(ctype, offset):
    """Yield the offset and element size of each pointer in a value of type `ctype`."""
    if hasattr(ctype, "element"):
        yield offset, ctype.element.itemsize
    for name, field in getattr(ctype, "fields", ()):
        yield from _iter_pointers(field, offset + ctype.dtype.fields[name][1])
