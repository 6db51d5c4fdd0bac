"""Tests of the array behavior that gpucd relies on. Those without `emulator` also run on the real CuPy."""

import gc
import importlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse


@pytest.mark.parametrize(
    "expression",
    [
        "xp.cumsum(a, dtype=xp.int64)",
        "xp.cumsum(a, out=xp.zeros(7, 'i8')[1:])",
        "xp.argsort(a, kind='stable')",
        "xp.lexsort(xp.stack([-a, a % 2]))",
        "xp.unique(a, return_inverse=True)[1]",
        "xp.searchsorted(xp.sort(a), a, side='right')",
        "xp.bincount(a, minlength=9)",
        "xp.repeat(xp.arange(6), a)",
        "xp.diff(a, prepend=a[:1])",
        "xp.where(a > 2, a, -1)",
        "a[a > 2][xp.nonzero(a == 1)[0][:1]]",
        "xp.ldexp(xp.frexp(a / 3)[0], a)",
        "np.int32(2) * a.reshape(2, 3).T.max(axis=0) >> 1",
        "a[2]",
    ],
)
def test_results_match_numpy(cupy, expression):
    a = np.array([3, 1, 4, 1, 5, 0], "i4")
    result = eval(expression, {"np": np, "xp": cupy, "a": cupy.asarray(a)})
    expected = eval(expression, {"np": np, "xp": np, "a": a})
    np.testing.assert_array_equal(result.get(), expected, strict=True)


def test_views_share_memory_and_transfers_do_not(cupy):
    host = np.arange(4)
    a = cupy.asarray(host)
    element, tail = a[1], a[2:]
    a += 10
    cupy.add.at(tail, cupy.zeros(2, "i4"), 1)
    a.get()[:] = 0
    assert (int(element), a.tolist(), host.tolist()) == (11, [10, 11, 14, 13], [0, 1, 2, 3])
    assert tail.data.ptr == a.data.ptr + 16


def test_foreign_arrays_are_imported_without_a_copy(cupy):
    a = cupy.arange(6)
    view = cupy.asarray(SimpleNamespace(__cuda_array_interface__=a[1::2].__cuda_array_interface__))
    view.fill(0)
    assert a.tolist() == [0, 0, 2, 0, 4, 0]


def test_sparse_round_trip(cupy):
    sparse = importlib.import_module("cupyx.scipy.sparse")
    host = scipy.sparse.csr_matrix(np.triu(np.arange(9.0).reshape(3, 3)))
    coo = sparse.csr_matrix(host).tocoo()
    rebuilt = sparse.coo_matrix((coo.data, (coo.row, coo.col)), shape=coo.shape).tocsr()
    assert sparse.issparse(rebuilt) and not sparse.issparse(host)
    np.testing.assert_array_equal(rebuilt.get().toarray(), host.toarray())


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("a + np.arange(4)", TypeError),
        ("np.arange(4) + a", TypeError),
        ("cupy.maximum(a, [1, 2, 3, 4])", TypeError),
        ("cupy.concatenate([a, np.arange(4)])", TypeError),
        ("cupy.asarray(np.array(['x']))", ValueError),
        ("a[:] = np.arange(4)", TypeError),
        ("a[np.arange(2)]", TypeError),
        ("a[a + 1]", IndexError),
        ("a[a // 2] = a", ValueError),
        ("cupy.add.at(a.astype('u1'), a, 1)", TypeError),
        ("cupy.unique(a, axis=0)", TypeError),
    ],
)
def test_invalid_device_operations_raise(emulator, cupy, statement, error):
    with pytest.raises(error):
        exec(statement, {"np": np, "cupy": cupy, "a": cupy.arange(4)})


def test_empty_is_poisoned(emulator, cupy):
    assert cupy.empty(2, "i4").tolist() == [0x7F7F7F7F] * 2


def test_float_atomics_add_in_varying_order(emulator, cupy):
    weights = cupy.asarray(np.random.default_rng(0).random(1000))
    assert len({cupy.bincount(cupy.zeros(1000, "i4"), weights).item() for _ in range(10)}) > 1


def test_syncs_and_bytes_are_counted(emulator, cupy):
    a = cupy.arange(10)
    total = cupy.cumsum(a[a])[-1]
    assert (emulator.syncs, emulator.bytes_to_host) == (0, 0)
    int(total), a.get(), a[a > 3], cupy.flatnonzero(a)
    assert (emulator.syncs, emulator.bytes_to_host) == (4, 88)


def test_arrays_on_different_devices_cannot_be_combined(emulator, cupy):
    a = cupy.arange(3)
    with cupy.cuda.Device(1), pytest.raises(RuntimeError, match="pending work"):
        cupy.asarray(a)
    cupy.cuda.get_current_stream().synchronize()
    with cupy.cuda.Device(1), ThreadPoolExecutor(1) as pool:
        moved = cupy.asarray(a)
        assert pool.submit(cupy.cuda.runtime.getDevice).result() == 0
        with pytest.raises(ValueError, match="on device 0"):
            moved + a
    assert (moved.device.id, moved.tolist(), cupy.cuda.Device().id) == (1, [0, 1, 2], 0)
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
        cupy.cuda.Device(2).use()


def test_pool_counts_live_arrays_and_enforces_its_limit(emulator, cupy):
    pool = cupy.get_default_memory_pool()
    with cupy.cuda.Device(1):
        gc.collect()
        initial_bytes = pool.used_bytes()
        pool.set_limit(size=initial_bytes + 1024)
        try:
            view = cupy.zeros(1000, "u1")[1:]
            with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
                view + 1
            del view
            gc.collect()
            assert pool.used_bytes() == initial_bytes
        finally:
            pool.set_limit(size=0)
