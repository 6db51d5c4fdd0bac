"""Load a compiled CUDA source and run its kernels."""

import ctypes
import os
import re
import struct
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.emulator.simt import build

# An endless loop is reported after this many memory accesses without a barrier or a completed block.
MAX_STALLED_ACCESSES = 2**31
# The same limit for a whole launch.
MAX_TOTAL_ACCESSES = 2**38
# The range of simt::Record::time, minus a margin for starting the resident blocks.
MAX_LOGICAL_TIME = 2**30 - 2**10
MAX_CODE_BYTES = 4 * 2**20

_LAUNCH = struct.Struct("13Q")  # simt::Launch
_REGION = struct.Struct("3Q")  # simt::Region

_lock = threading.Lock()  # the runtime runs one launch at a time
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class KernelFault(Exception):
    """Undefined behavior in a kernel. Not a RuntimeError, so that the CPU fallback cannot catch it."""


@cache
def _load_runtime():
    runtime = ctypes.CDLL(str(build.build_runtime_library()))
    runtime.simt_launch.argtypes = [ctypes.c_char_p]
    runtime.simt_launch.restype = ctypes.c_char_p
    runtime.simt_get_dynamic_shared.restype = ctypes.c_void_p
    return runtime


class Traffic(ctypes.Structure):
    """Global memory traffic in bytes; mirrors simt::Traffic."""

    _fields_ = [(name, ctypes.c_uint64) for name in ("read", "written", "touched", "missed")]


@contextmanager
def measure_traffic(cache_bytes):
    """Yield a `Traffic` that accumulates over launches, with a simulated cache of `cache_bytes`."""
    traffic, set_meter = Traffic(), _load_runtime().simt_set_meter
    set_meter.argtypes = [ctypes.POINTER(Traffic), ctypes.c_uint64]
    with _lock:
        set_meter(traffic, cache_bytes)
    try:
        yield traffic
    finally:
        with _lock:
            set_meter(None, 0)


def _get_address(pointer):
    return ctypes.cast(pointer, ctypes.c_void_p).value


class Library:
    """A CUDA source compiled for the emulator. `kernels` are its parsed signatures."""

    def __init__(self, source, define_flags, kernels):
        self._path = build.build_kernel_library(source, define_flags, kernels)
        self._handle = ctypes.CDLL(str(self._path))
        self._entries = {
            kernel.name: _get_address(self._handle[f"simt_entry_{kernel.name}"]) for kernel in kernels
        }

        symbols = [
            line.split() for line in build.run_command("nm", "-P", "--defined-only", self._path).splitlines()
        ]
        offsets = {name: int(offset, 16) for name, _, offset, *_ in symbols}
        name, entry = next(iter(self._entries.items()))
        self._base_address = entry - offsets[f"simt_entry_{name}"]
        # The only zero-filled C++ objects are the __shared__ variables, and constants precede them.
        shared = {
            name: (self._base_address + int(offset, 16), int(size[0], 16), 0)
            for name, section, offset, *size in symbols
            if name.startswith("_Z") and section in "bB"
        }
        self._shared_regions = b"".join(_REGION.pack(*region) for region in shared.values())
        self._shared_sizes = {name: size for name, (_, size, _) in shared.items()}
        self._constants_end = self._base_address + offsets["_DYNAMIC"]
        if offsets["_fini"] > MAX_CODE_BYTES:
            raise build.CompileError(f"{offsets['_fini']} bytes of code exceed {MAX_CODE_BYTES}")

    def count_static_shared_bytes(self, name):
        """Return an upper bound: the size of all __shared__ variables outside other kernels' bodies."""
        other_kernel_prefixes = tuple(f"_ZZ{len(other)}{other}E" for other in self._entries if other != name)
        return sum(
            size
            for symbol, size in self._shared_sizes.items()
            if not symbol.startswith(other_kernel_prefixes)
        )

    def get_max_threads(self, name):
        return ctypes.c_int.in_dll(self._handle, f"simt_max_threads_{name}").value

    def launch(self, name, grid, block, arguments, regions, seed, shared_bytes=0, cooperative=False):
        """Run a kernel on packed `arguments`. It may access `regions`: (address, size, element size)."""
        if shared_bytes:
            regions = [*regions, (_load_runtime().simt_get_dynamic_shared(), shared_bytes, 0)]
        table = b"".join([_REGION.pack(*region) for region in regions]) + self._shared_regions
        request = _LAUNCH.pack(
            self._entries[name],
            _get_address(arguments),
            _get_address(table),
            len(table) // _REGION.size,
            grid,
            block,
            cooperative,
            seed,
            MAX_STALLED_ACCESSES,
            MAX_TOTAL_ACCESSES,
            MAX_LOGICAL_TIME,
            self._base_address,
            self._constants_end,
        )
        simt_launch = _load_runtime().simt_launch
        with _lock:
            fault = simt_launch(request)
        if fault:
            description = re.sub(
                r"<(0x\w+)>", lambda match: self._get_source_location(match[1]), fault.decode()
            )
            raise KernelFault(f"{name}<<<{grid}, {block}>>>, {description}")

    def _get_source_location(self, offset):
        """Return the file and line of a code offset, followed by those of its inlining callers."""
        lines = build.run_command("addr2line", "-i", "-e", self._path, offset).splitlines()
        return " from ".join(Path(line.split(" (")[0]).name for line in lines)
