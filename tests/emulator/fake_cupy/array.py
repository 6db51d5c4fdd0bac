"""The device array: a NumPy wrapper that raises wherever CuPy would raise or return a wrong result."""

import operator
from functools import cached_property

import numpy as np

from tests.emulator.fake_cupy import machine
from tests.emulator.fake_cupy.machine import Allocation, Device, counters, current
from tests.emulator.fake_cupy.streams import LEGACY_POINTER, get_current_stream, streams_by_pointer

SCALAR_TYPES = (bool, int, float, np.bool_, np.number)
DLPACK_CPU, DLPACK_CUDA = 1, 2


class MemoryPointer:
    def __init__(self, host, allocation):
        self._host = host
        self._allocation = allocation
        self.device_id = allocation.device_id

    @cached_property
    def ptr(self):
        if not self._allocation.buffer.size:
            return 0  # CuPy allocates nothing for an empty array
        address = self._host.ctypes.data
        Allocation.by_address[address] = self._allocation
        return address


class ndarray:
    """Methods that only forward to NumPy are added by functions.py."""

    __array_ufunc__ = None  # makes NumPy operands defer to the reflected operators
    __hash__ = None

    def __init__(self, host, allocation):
        self._host = host
        self._allocation = allocation
        self.dtype = host.dtype

    shape = property(operator.attrgetter("_host.shape"))
    strides = property(operator.attrgetter("_host.strides"))
    ndim = property(operator.attrgetter("_host.ndim"))
    size = property(operator.attrgetter("_host.size"))
    itemsize = property(operator.attrgetter("_host.itemsize"))
    nbytes = property(operator.attrgetter("_host.nbytes"))
    flags = property(operator.attrgetter("_host.flags"))

    @cached_property
    def data(self):
        return MemoryPointer(self._host, self._allocation)

    @property
    def device(self):
        return Device(self._allocation.device_id)

    @property
    def T(self):
        return ndarray(self._host.T, self._allocation)

    @property
    def __cuda_array_interface__(self):
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.data.ptr, False),
            "strides": None if self.flags.c_contiguous else self.strides,
            "stream": get_current_stream().ptr or LEGACY_POINTER,
            "version": 3,
        }

    def __dlpack_device__(self):
        return DLPACK_CUDA, self._allocation.device_id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Return a view instead of a capsule for GPU consumers, and mark `stream` as pending."""
        if dl_device == (DLPACK_CPU, 0):
            return self.get().__dlpack__(max_version=max_version)
        streams_by_pointer[stream or LEGACY_POINTER]._set_pending(True)
        return ndarray(self._host, self._allocation)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use .get()")

    def get(self):
        counters.count_sync(self.nbytes)
        return self._host.copy()

    def set(self, arr):
        if not isinstance(arr, np.ndarray) or arr.dtype != self.dtype:
            raise TypeError(f"arr must be a NumPy array of dtype {self.dtype}")
        if arr.shape != self.shape or not self.flags.c_contiguous:
            raise ValueError(f"set() requires a contiguous destination of shape {arr.shape}")
        counters.count_upload()
        self._host[...] = arr

    def copy(self):
        """Return a copy on the current device; the source may be on any device."""
        if self._allocation.device_id != current.device_id:
            with self.device:
                if not get_current_stream().done:
                    raise RuntimeError("a copy between devices does not wait for the source's pending work")
        return wrap_result(self._host.copy(), self)

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, specification):
        return format(self.get(), specification)

    def __repr__(self):
        return repr(self._host)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        key, has_arrays = _unwrap_index(key)
        if has_arrays:
            selection = unwrap(self)[key]
            return wrap_result(selection, selection, *key)
        # The ellipsis turns a single element into a 0-d view.
        return ndarray(self._host[key if ... in key else (*key, ...)], self._allocation)

    def __setitem__(self, key, value):
        key, has_arrays = _unwrap_index(key)
        target, value = unwrap(self), unwrap_operand(value)
        counters.count_operation(target[key], value, *key)
        if has_arrays and np.ndim(value):
            value = value.astype(self.dtype)
            target[key] = value
            stored = target[key]
            if not np.array_equal(stored, np.broadcast_to(value, stored.shape), equal_nan=True):
                raise ValueError("different values assigned to one index; the result is undefined on a GPU")
        else:
            target[key] = value


def wrap(result):
    """Wrap a NumPy result as an array on the current device. `result` must not alias a host array."""
    if isinstance(result, (tuple, list)):
        return tuple(map(wrap, result))
    if result is None:
        return None
    host = np.asarray(result)
    if host.dtype.kind not in "biuf" or not host.dtype.isnative:
        raise ValueError(f"Unsupported dtype {host.dtype}")
    allocation = Allocation.by_buffer.get(id(host if host.base is None else host.base))
    if allocation is None:
        host = host if host.base is None else host.copy()
        allocation = Allocation(host)
    return ndarray(host, allocation)


def wrap_result(result, *operands):
    """Count one array operation and wrap its result."""
    counters.count_operation(*operands, *(result if isinstance(result, tuple) else [result]))
    return wrap(result)


def unwrap(array):
    """Return the underlying NumPy array of `array`, which must be on the current device."""
    if not isinstance(array, ndarray):
        raise TypeError(f"expected a device array, got {type(array)}")
    if array._allocation.device_id != current.device_id:
        raise ValueError(
            f"the array is on device {array.device.id}, but device {current.device_id} is current"
        )
    return array._host


def unwrap_operand(value):
    return value if isinstance(value, SCALAR_TYPES) else unwrap(value)


def flush_subnormals(value):
    """Replace subnormal float32 values with zero, as CuPy does by compiling with -ftz=true."""
    if not isinstance(value, np.ndarray) or value.dtype != np.float32:
        return value
    return np.where(
        abs(value) < np.finfo(np.float32).smallest_normal, np.copysign(np.float32(0), value), value
    )


def unwrap_arithmetic_operand(value):
    return flush_subnormals(unwrap_operand(value))


def check_mask_count(count):
    if count > machine.MAX_MASK_COUNT:
        raise OverflowError("value too large to convert to int")


def _unwrap_index(key):
    """Return `key` as a NumPy index tuple, and whether it contains an array."""
    parts = []
    has_arrays = False
    for part in key if isinstance(key, tuple) else (key,):
        if not (part is None or part is ... or isinstance(part, (int, np.integer, slice))):
            part = unwrap(part)
            has_arrays = True
            if part.dtype == bool:
                counters.count_sync()
                check_mask_count(np.count_nonzero(part))
        parts.append(part)
    return tuple(parts), has_arrays


def _make_operator(function):
    return lambda *operands: wrap_result(function(*map(unwrap_arithmetic_operand, operands)), *operands)


def _make_reflected_operator(function):
    return lambda self, other: wrap_result(
        function(unwrap_arithmetic_operand(other), unwrap_arithmetic_operand(self)), self, other
    )


def _make_in_place_operator(function):
    def method(self, other):
        function(unwrap(self), unwrap_arithmetic_operand(other))
        counters.count_operation(self, other, self)
        return self

    return method


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():  # noqa: SIM905
    setattr(ndarray, f"__{_name}__", _make_operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__r{_name}__", _make_reflected_operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__i{_name}__", _make_in_place_operator(getattr(operator, f"__i{_name}__")))
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "abs", "invert"):
    setattr(ndarray, f"__{_name}__", _make_operator(getattr(operator, _name)))
