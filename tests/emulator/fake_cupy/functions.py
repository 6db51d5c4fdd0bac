"""Build functions on device arrays from the allowlist."""

import inspect

import numpy as np

from tests.emulator.fake_cupy import allowlist, overrides, streams
from tests.emulator.fake_cupy.array import (
    DLPACK_CUDA,
    flush_subnormals,
    ndarray,
    unwrap,
    unwrap_arithmetic_operand,
    unwrap_operand,
    wrap,
    wrap_result,
)
from tests.emulator.fake_cupy.machine import Allocation, Device, counters, current


def _to_numpy(parameter, value):
    if value is None or (parameter == "v" and type(value) in (int, float)):  # searchsorted rejects np.int64
        return value
    if parameter in allowlist.ARRAY_PARAMETERS:
        return unwrap(value)
    if parameter in allowlist.OPERAND_PARAMETERS:
        return unwrap_operand(value)
    if parameter == "tup":
        return [unwrap(array) for array in value]
    if isinstance(value, (ndarray, np.ndarray)):
        raise TypeError(f"{parameter} must be a plain host value, got {type(value)}")
    return value


def _build_function(declaration, custom_functions, owner):
    """Parse an allowlist entry; return its name and a function with exactly the declared signature."""
    name, parameters = declaration.removesuffix(")").split("(", 1)
    implementation = custom_functions.get(name) or getattr(owner, name)
    check_arguments = eval(f"lambda {parameters}: None")
    check_arguments.__qualname__ = name
    signature = inspect.signature(check_arguments)
    names = list(signature.parameters)
    sync_count = allowlist.SYNC_COUNTS.get(name, 0)

    def function(*args, **kwargs):
        check_arguments(*args, **kwargs)
        arguments = [_to_numpy(names[min(i, len(names) - 1)], value) for i, value in enumerate(args)]
        result = implementation(
            *(map(flush_subnormals, arguments) if name in allowlist.FLUSHES_SUBNORMALS else arguments),
            **{parameter: _to_numpy(parameter, value) for parameter, value in kwargs.items()},
        )
        for _ in range(sync_count):
            counters.count_sync()
        return wrap(result) if name in allowlist.UNCOUNTED_CALLS else wrap_result(result, *args)

    function.__signature__ = signature
    return name, function


class ufunc:
    def __init__(self, name):
        self._numpy = getattr(np, name)

    def __call__(self, *operands, out=None, dtype=None):
        options = {} if out is None else {"out": unwrap(out)}
        return wrap_result(
            self._numpy(*map(unwrap_arithmetic_operand, operands), dtype=dtype, **options), *operands
        )

    def at(self, a, indices, b=None):
        overrides.ufunc_at(self._numpy, unwrap(a), unwrap(indices), unwrap_operand(b))
        counters.count_operation(indices, b)


def asarray(a, dtype=None):
    if not isinstance(a, ndarray) and hasattr(a, "__cuda_array_interface__"):
        a = _from_cuda_array_interface(a.__cuda_array_interface__)
    if isinstance(a, ndarray) and a.data.device_id == current.device_id:
        return a if dtype is None or a.dtype == dtype else a.astype(dtype)
    return array(a, dtype)


def array(obj, dtype=None):
    if isinstance(obj, ndarray):
        return obj.copy() if dtype is None else obj.copy().astype(dtype, copy=False)
    host = np.array(obj, dtype)
    counters.count_upload(host.nbytes)
    return wrap(host)


def _from_cuda_array_interface(interface):
    """Return a view of the memory in `interface`, which must belong to a live fake_cupy array."""
    if interface.get("mask") is not None:
        raise ValueError("CuPy currently does not support masked arrays.")
    if interface.get("stream") is not None:
        streams.streams_by_pointer[interface["stream"]].synchronize()
    address, _ = interface["data"]
    if not address:
        return wrap(np.empty(interface["shape"], interface["typestr"]))
    allocation = Allocation.by_address[address]
    offset = address - allocation.start
    host = np.ndarray(
        interface["shape"], interface["typestr"], allocation.buffer, offset, interface.get("strides")
    )
    return ndarray(host, allocation)


def from_dlpack(array):
    device_type, device_id = array.__dlpack_device__()
    if device_type != DLPACK_CUDA:
        raise TypeError("CPU arrays cannot be directly imported to CuPy.")
    with Device(device_id):
        stream = streams.get_current_stream().ptr or streams.LEGACY_POINTER
        return array.__dlpack__(stream=stream, max_version=(1, 0), copy=None)


def asnumpy(a):
    if not isinstance(a, ndarray) and not hasattr(a, "__cuda_array_interface__"):
        return np.asarray(a)
    return (a if isinstance(a, ndarray) else asarray(a)).get()


def build_namespace():
    """Return the top-level members of `cupy`, excluding the kernel and device APIs."""
    names = {"ndarray": ndarray, "array": array, "asarray": asarray, "asnumpy": asnumpy}
    names["from_dlpack"] = from_dlpack
    names |= dict(
        _build_function(line, overrides.FUNCTIONS, np) for line in allowlist.FUNCTIONS.strip().splitlines()
    )
    names |= {name: ufunc(name) for name in allowlist.UFUNCS.split()}
    return names | {name: getattr(np, name) for name in allowlist.CONSTANTS.split()}


for _line in allowlist.METHODS.strip().splitlines():
    setattr(ndarray, *_build_function(_line, overrides.METHODS, np.ndarray))
