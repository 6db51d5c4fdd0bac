"""The decorators that compile the loops, and their disk cache."""

import logging
import pickle
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit, types
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from gpucd._backend.cpu.pipeline import KernelCompiler, SubroutineCompiler

# Compiled code allocates nothing, so it runs without numba's memory manager.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": SubroutineCompiler}
subroutine: Any = njit(forceinline=False, **_INTERNAL)  # otherwise it inherits its caller's setting
inlined: Any = njit(forceinline=True, **_INTERNAL)

_SOURCE_PATTERNS = "_*/cpu/*.py", "_backend/protocol/*.py", "_engine/config.py"
_SOURCES = sorted(path for pattern in _SOURCE_PATTERNS for path in Path(__file__).parents[2].glob(pattern))
_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


@cache
def _log_compile_notice(is_cached: bool) -> None:
    """Explain a slow first call, once per process. `is_cached` is whether the code is stored on disk."""
    advice = "Set NUMBA_CACHE_DIR to a writable directory to cache it."
    suffix = "Later runs skip this." if is_cached else advice
    logging.getLogger("gpucd").info("Compiling for this machine, which takes up to half a minute. %s", suffix)


class _CheckedCacheFile(IndexDataCacheFile):
    """Cache files with checksums. An unreadable or corrupt file is a cache miss, and is overwritten."""

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump((key, data))
        super().save(key, (zlib.crc32(payload), payload))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling corrupt data can raise any exception
            checksum, payload = super().load(key)
            if checksum == zlib.crc32(payload):  # corrupt machine code would crash the process
                stored_key, data = pickle.loads(payload)
                # After a failed or concurrent write, the index may refer to the code of another signature.
                return data if stored_key == key else None
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _DiskCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedCacheFile(self.cache_path, self._impl.filename_base, source_stamp)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # the directory may be full or no longer writable
            self._save_overload(signature, data)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load the overload without importing numba's compiler, which takes half a second and is unused."""
        if (overload := self._load_overload(signature, context)) is not None:
            return overload
        _log_compile_notice(is_cached=True)
        return None


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _log_compile_notice(is_cached=False)


def _as_writable(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Array):
        return numba_type.copy(readonly=False)
    if isinstance(numba_type, types.BaseTuple):
        fields = [_as_writable(field) for field in numba_type.types]  # type: ignore[attr-defined]
        return types.BaseTuple.from_types(fields, getattr(numba_type, "instance_class", None))
    return numba_type


def _compile_shared(dispatcher: Any, argument_types: tuple[Any, ...]) -> Any:
    """Compile one version for read-only and writable arrays, which numba takes for different types."""
    writable_types = tuple(map(_as_writable, argument_types))
    entry_point = type(dispatcher).compile(dispatcher, writable_types)
    if argument_types not in dispatcher.overloads:
        result = dispatcher.overloads[writable_types]
        dispatcher.add_overload(result._replace(signature=result.signature.replace(args=argument_types)))
    return entry_point


def kernel(function: Any) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    numba does not detect changes in the files of callees, so the cache key has a checksum of all sources.
    """
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    dispatcher: Any = njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher.compile = partial(_compile_shared, dispatcher)
    dispatcher._cache = _NoCache()
    with suppress(RuntimeError):  # no writable cache directory: each process compiles
        dispatcher._cache = _DiskCache(function)
    return dispatcher
