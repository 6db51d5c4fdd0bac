"""A functional test of a GPU, since CuPy imports successfully without a driver or a compiler."""

import cupy
import numpy as np

from gpucd._backend.cuda.launch import load

_THREAD_COUNT = 32
_MIN_COMPUTE_CAPABILITY = (7, 0)  # __match_any_sync and independent thread scheduling


def probe_device(ordinal: int) -> str:
    """Compile and run a kernel on the device. Return the GPU's model, or raise RuntimeError."""
    try:
        device_count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise RuntimeError(f"CUDA finds no GPU with a driver compatible with CuPy ({error})") from error
    if ordinal >= device_count:
        raise RuntimeError(f"CUDA detects {device_count} GPU(s), numbered from 0")
    properties = cupy.cuda.runtime.getDeviceProperties(ordinal)
    model, capability = properties["name"].decode(), (properties["major"], properties["minor"])
    if capability < _MIN_COMPUTE_CAPABILITY:
        actual, required = ("{}.{}".format(*version) for version in (capability, _MIN_COMPUTE_CAPABILITY))
        requirement = f"gpucd's kernels need {required} (Volta) or newer"
        raise RuntimeError(f"the {model} has compute capability {actual}, and {requirement}")
    try:
        with cupy.cuda.Device(ordinal):
            indices = cupy.zeros(_THREAD_COUNT, np.int32)
            load("probe").launch("write_thread_indices", 1, _THREAD_COUNT, indices, cooperative=True)
            host_indices = indices.get()
    except Exception as error:  # the compiler, the loader and the driver share no exception class
        raise RuntimeError(f"a probe kernel failed ({type(error).__name__}: {error})") from error
    if not np.array_equal(host_indices, np.arange(_THREAD_COUNT)):
        raise RuntimeError("a probe kernel returned an incorrect result")
    return model
