"""The hardware and the software versions that a result file records."""

import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from gpucd._backend import Backend
from gpucd._backend.threads import get_thread_count
from gpucd._utils.version import __version__
from gpucd.experiments.version import RESULTS_VERSION


def describe_environment(backend: Backend) -> dict[str, Any]:
    cpu_model = _search_file("/proc/cpuinfo", r"model name\s*: (.+)")
    return {
        "gpu": None if backend.device == "cpu" else _describe_gpu(backend),
        "cpu_model": cpu_model or platform.processor() or platform.machine(),
        "cpu_threads": get_thread_count(),
        "gpucd_version": __version__,
        "results_version": RESULTS_VERSION,
        "numba_version": metadata.version("numba"),
        "numpy_version": metadata.version("numpy"),
        "python_version": platform.python_version(),
    }


def _describe_gpu(backend: Backend) -> dict[str, Any]:
    runtime = backend.xp.cuda.runtime
    with backend.activate():
        properties = runtime.getDeviceProperties(runtime.getDevice())
    cuda_version = runtime.driverGetVersion()
    return {
        "name": properties["name"].decode(),
        "memory_bytes": properties["totalGlobalMem"],
        "driver_version": _search_file("/proc/driver/nvidia/version", r"NVRM.*?\s(\d+\.\d+(?:\.\d+)?)\s"),
        "driver_cuda_version": f"{cuda_version // 1000}.{cuda_version % 1000 // 10}",
        "cupy_version": backend.xp.__version__,
    }


def _search_file(path: str, pattern: str) -> str | None:
    """The first group of the first match, or None if there is no match or no such file."""
    with suppress(OSError):
        if match := re.search(pattern, Path(path).read_text(errors="replace")):
            return match[1]
    return None
