"""The disk cache of compiled code, and waiting for threads."""

import errno
import threading
from concurrent.futures import Future

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.threads import wait_for_result


@pytest.fixture
def create_kernel(tmp_path, monkeypatch):
    """Return a function that creates a kernel as a new process would, with its cache in `tmp_path`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))  # the compiler reloads its configuration
    return lambda: kernel(lambda value: 2 * value)


def zero_machine_code(data):
    return data[:300] + bytes(512) + data[812:]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "corrupt", [lambda _: b"", lambda data: data[:50], bytes.swapcase, zero_machine_code]
)
def test_a_corrupt_cache_file_is_replaced(create_kernel, tmp_path, suffix, corrupt):
    create_kernel()(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(corrupt(path.read_bytes()))
    assert create_kernel()(2) == 4
    reloaded = create_kernel()
    assert reloaded(3) == 6 and reloaded.stats.cache_hits


def test_a_failed_write_neither_fails_the_call_nor_selects_other_code(create_kernel, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    create_kernel()(1)
    next(tmp_path.rglob("*.nbi")).unlink()  # the next signature reuses the name of the data file
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", raise_disk_full)
    assert create_kernel()(0.25) == create_kernel()(0.25) == 0.5


def test_every_wait_for_a_thread_has_a_timeout(monkeypatch):
    """Windows handles Ctrl-C only between waits."""
    future, timeouts = Future(), []
    wait = future._condition.wait
    monkeypatch.setattr(future._condition, "wait", lambda timeout: timeouts.append(timeout) or wait(timeout))
    threading.Timer(0.15, future.set_exception, [TimeoutError("from the task")]).start()
    with pytest.raises(TimeoutError, match="from the task"):
        wait_for_result(future)
    assert timeouts and None not in timeouts
