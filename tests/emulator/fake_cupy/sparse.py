"""The subset of `cupyx.scipy.sparse` needed to pass a matrix to gpucd."""

import scipy.sparse

from tests.emulator.fake_cupy import machine
from tests.emulator.fake_cupy.array import ndarray, unwrap
from tests.emulator.fake_cupy.functions import array
from tests.emulator.fake_cupy.machine import counters


def _unwrap_nested(value):
    if isinstance(value, tuple):
        return tuple(map(_unwrap_nested, value))
    return value if isinstance(value, int) else unwrap(value)


class _Matrix:
    def __init__(self, arg1, shape=None, dtype=None):
        # CuPy imports cupyx.cusparse to construct a CSR matrix, and to convert between formats.
        missing = {"cusparse", "nvjitlink"} - machine.TOOLKIT_COMPONENTS
        if missing and (self.format == "csr" or isinstance(arg1, _Matrix)):
            raise ImportError(f"Failure finding the libraries {sorted(missing)}")
        if isinstance(arg1, _Matrix):
            arg1 = arg1._to_scipy()
        elif isinstance(arg1, (tuple, ndarray)):
            arg1 = _unwrap_nested(arg1)
        elif not scipy.sparse.issparse(arg1):
            raise ValueError("Unsupported initializer format")
        matrix = getattr(scipy.sparse, f"{self.format}_matrix")(arg1, shape=shape, dtype=dtype)
        if matrix.dtype.kind not in "bf":
            raise ValueError(f"sparse matrices of dtype {matrix.dtype} are not supported")
        self.shape, self.dtype, self.nnz, self.ndim = matrix.shape, matrix.dtype, matrix.nnz, 2
        for name in self._array_names:
            setattr(self, name, array(getattr(matrix, name)))

    def get(self):
        counters.count_sync(sum(getattr(self, name).nbytes for name in self._array_names))
        return self._to_scipy().copy()

    def tocsr(self, copy=False):
        return self if self.format == "csr" and not copy else csr_matrix(self)

    def tocoo(self, copy=False):
        return self if self.format == "coo" and not copy else coo_matrix(self)


class csr_matrix(_Matrix):
    format = "csr"
    _array_names = ("data", "indices", "indptr")

    def _to_scipy(self):
        return scipy.sparse.csr_matrix(
            _unwrap_nested((self.data, self.indices, self.indptr)), shape=self.shape
        )


class coo_matrix(_Matrix):
    format = "coo"
    _array_names = ("data", "row", "col")

    def _to_scipy(self):
        return scipy.sparse.coo_matrix(_unwrap_nested((self.data, (self.row, self.col))), shape=self.shape)


def issparse(x):
    return isinstance(x, _Matrix)
