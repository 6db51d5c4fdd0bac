"""`gpucd info`."""

import platform
from importlib import metadata

import gpucd
from gpucd._backend import explain_device, select_backend
from gpucd._backend.threads import get_thread_count
from gpucd.cli.console import Device, print_fields

_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow")
_CUPY_DISTRIBUTIONS = ("cupy-cuda13x", "cupy-cuda12x", "cupy")


def info(device: Device = "auto") -> None:
    """Show which device is used and why, and the versions installed."""
    backend = select_backend(device)
    fields = {
        "Device": backend.device,
        "Reason": explain_device(device),
        "Free memory": f"{backend.get_free_bytes() / 2**30:,.1f} GiB",
        "CPU threads": get_thread_count(),
        "gpucd": gpucd.__version__,
        "Python": platform.python_version(),
        **{library: _get_version(library) for library in _LIBRARIES},
        "cupy": _get_version(*_CUPY_DISTRIBUTIONS),
    }
    print_fields(fields)


def _get_version(*distributions: str) -> str:
    installed = (distribution for name in distributions for distribution in metadata.distributions(name=name))
    return next((distribution.version for distribution in installed), "not installed")
