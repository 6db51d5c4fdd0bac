"""Detect the capabilities of the test host."""

import ctypes
import os
import subprocess
import sys
from functools import cache

import pytest

_PROBE = "import cupy; assert int(cupy.arange(4).sum()) == 6"


@cache
def has_gpu():
    """Return whether CuPy can run a kernel. Use a subprocess to avoid creating a CUDA context."""
    if os.environ.get("GPUCD_RIG") == "1":
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return subprocess.run([sys.executable, "-c", _PROBE], capture_output=True).returncode == 0


def skip_outside_ci(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason}, and CI may not skip this test", pytrace=False)
    pytest.skip(reason)
