"""Mocks of other libraries' GPU arrays, limited to the behavior of the real ones."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from gpucd._backend import select_backend

PER_THREAD_STREAM = 2


class CudaInterfaceArray:
    """An array that implements only `__cuda_array_interface__`."""

    def __init__(self, values):
        self._array = select_backend("cuda").to_device(np.asarray(values))

    @property
    def __cuda_array_interface__(self):
        return self._array.__cuda_array_interface__


class DlpackArray:
    """A DLPack producer. Like a torch tensor, it rejects NumPy and the per-thread default stream."""

    def __init__(self, values, device="cuda"):
        self._array = select_backend(device).to_device(np.asarray(values))
        self.shape = self._array.shape

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream=None, **options):
        if stream == PER_THREAD_STREAM:
            raise BufferError("per-thread default stream is not supported.")
        return self._array.__dlpack__(stream=stream, **options)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("can't convert cuda:0 device type tensor to numpy.")


class _CudfObject:
    def __init__(self, *arguments, **options):
        self._host = getattr(pd, type(self).__name__)(*arguments, **options)
        self.ndim, self.shape = self._host.ndim, self._host.shape

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        raise TypeError("The object is not iterable.")

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a host NumPy array via __array__ is not allowed")

    def to_pandas(self):
        if self.ndim == 1 and self._host.dtype.kind in "iuf" and not isinstance(self._host, pd.RangeIndex):
            # Download a device copy, so that the emulator counts the transfer.
            select_backend("cuda").to_device(self._host.to_numpy()).get()
        return self._host


class _CudfColumn(_CudfObject):
    @property
    def dtype(self):
        return self._host.dtype

    @property
    def __cuda_array_interface__(self):
        if self.dtype.kind not in "biuf":
            raise AttributeError("__cuda_array_interface__")
        self._array = vars(self).get(
            "_array", select_backend("cuda").to_device(np.asarray(self._host.fillna(0)))
        )
        interface = self._array.__cuda_array_interface__ | {"stream": None}
        return interface | ({"mask": object()} if self._host.hasnans else {})


class Index(_CudfColumn):
    @property
    def names(self):
        return tuple(self._host.names)


class Series(_CudfColumn):
    @property
    def index(self):
        return Index(self._host.index)

    def isna(self):
        return Series(self._host.isna())

    def any(self):
        return self._host.any()


class DataFrame(_CudfObject):
    @property
    def columns(self):
        return self._host.columns

    @property
    def index(self):
        return Index(self._host.index)

    @property
    def iloc(self):
        return _Indexer(self._host)

    def __iter__(self):
        return iter(self.columns)

    def items(self):
        return ((name, Series(column)) for name, column in self._host.items())


class _Indexer:
    def __init__(self, frame):
        self._frame = frame

    def __getitem__(self, key):
        return Series(self._frame.iloc[key])


cudf = SimpleNamespace(Series=Series, Index=Index, DataFrame=DataFrame)
