"""Device selection. numba and CuPy are imported only when their backend is first used."""

import glob
import os
import re
import shutil
import sys
import threading
from typing import NamedTuple

from gpucd._backend.arrays import Array, is_cuda_array
from gpucd._backend.kernel_cache import configure_kernel_cache
from gpucd._backend.protocol import Backend
from gpucd._utils.errors import Argument, DeviceError, InputError, warn

_DEVICE_NAME = re.compile(r"auto|cpu|cuda(:[0-9]+)?")


class _Selection(NamedTuple):
    backend: Backend
    reason: str


_selections: dict[str, _Selection] = {}
_lock = threading.RLock()
_is_forked_after_cuda = False


def select_backend(device: str = "auto") -> Backend:
    """Return the singleton backend of `device`. "auto" uses GPUCD_DEVICE if set, and else prefers CUDA."""
    return _get_selection(parse_device(device)).backend


def explain_device(device: str = "auto") -> str:
    """Return the reason why ``select_backend(device)`` selects its backend."""
    name = parse_device(device)
    reason, source = _get_selection(name).reason, "GPUCD_DEVICE" if device == "auto" else "the caller"
    return reason if name == "auto" else f"requested by {source}; {reason}"


def get_array_backend(array: Array) -> Backend:
    return select_backend(f"cuda:{array.device.id}" if is_cuda_array(array) else "cpu")


def parse_device(device: str) -> str:
    """Normalize `device` to "auto", "cpu" or "cuda:N", reading GPUCD_DEVICE for "auto"."""
    source: str | Argument = Argument("device")
    if device == "auto":
        source, device = "GPUCD_DEVICE", os.environ.get("GPUCD_DEVICE", "").strip().lower() or "auto"
    if not isinstance(device, str) or not _DEVICE_NAME.fullmatch(device):
        raise InputError(source, f' must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}.')
    return f"cuda:{int(device[5:] or 0)}" if device.startswith("cuda") else device


def _get_selection(name: str) -> _Selection:
    if name not in _selections:
        with _lock:
            if name not in _selections:
                _selections[name] = _open_device(name)
    return _selections[name]


def _open_device(name: str) -> _Selection:
    if name == "cpu":
        from gpucd._backend.cpu import CpuBackend

        return _Selection(CpuBackend(), "the CPU is always available")
    if name != "auto":
        try:
            return _open_cuda(int(name.removeprefix("cuda:")))
        except RuntimeError as error:
            remedy = "To run on the CPU, pass ", Argument("device", "cpu"), " or set GPUCD_DEVICE=cpu."
            raise DeviceError(f"Cannot use {name}: {error}.", remedy=remedy) from error
    try:
        return _get_selection("cuda:0")
    except RuntimeError as error:
        reason = str(error.__cause__)
    if _has_visible_gpu():
        problem = f"This host has a GPU, but gpucd runs on the CPU: {reason}."
        warn(RuntimeWarning(f"{problem} Set GPUCD_DEVICE=cpu to select the CPU without this warning."))
    return _Selection(select_backend("cpu"), reason)


def _open_cuda(ordinal: int) -> _Selection:
    if _is_forked_after_cuda:
        raise RuntimeError("CUDA is unusable after fork (start worker processes with the 'spawn' method)")
    try:
        configure_kernel_cache()
        from gpucd._backend.cuda import CudaBackend
        from gpucd._backend.cuda.probe import probe_device
    except Exception as error:  # a broken CuPy installation raises more than ImportError
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            advice = "install gpucd with its extra cuda12 or cuda13, to match the driver"
            raise RuntimeError(f"CuPy is not installed ({advice})") from error
        raise RuntimeError(f"CuPy cannot be imported ({error})") from error
    model = probe_device(ordinal)
    return _Selection(CudaBackend(ordinal), f"a probe kernel ran on {model}")


def _has_visible_gpu() -> bool:
    """Return whether an NVIDIA GPU is present and visible, without loading a CUDA library."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    if sys.platform == "win32" or os.path.exists("/dev/dxg"):  # WSL has no /dev/nvidia0
        return shutil.which("nvidia-smi") is not None
    return bool(glob.glob("/dev/nvidia[0-9]*"))


def _discard_cuda_backends() -> None:
    global _is_forked_after_cuda, _lock
    _lock = threading.RLock()
    for name, selection in list(_selections.items()):
        if selection.backend.device != "cpu":
            _is_forked_after_cuda = True
            del _selections[name]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_discard_cuda_backends)
