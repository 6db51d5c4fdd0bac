"""The thread pool for compiled CPU code, and its thread count."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from gpucd._utils.errors import InputError

Result = TypeVar("Result")
POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not interrupt a wait for a lock

_thread_limit: ContextVar[int] = ContextVar("gpucd_threads", default=sys.maxsize)


def get_thread_count() -> int:
    """Return the number of threads for one call: GPUCD_THREADS, or else the cores this process may use."""
    setting = os.environ.get("GPUCD_THREADS", "").strip()
    if not setting:
        core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(core_count, _thread_limit.get())
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"GPUCD_THREADS must be an integer >= 1 or unset; got {setting!r}.")
    return min(int(setting), _thread_limit.get())


@contextmanager
def limit_threads(max_threads: int) -> Iterator[None]:
    """Limit the thread count of calls from the current thread to `max_threads`."""
    token = _thread_limit.set(max_threads)
    try:
        yield
    finally:
        _thread_limit.reset(token)


@cache
def _get_pool(thread_count: int) -> ThreadPoolExecutor:
    """Return the shared pool of this size. Its threads start on first use."""
    return ThreadPoolExecutor(thread_count, thread_name_prefix="gpucd")


def submit_task(function: Callable[..., Result], *args: Any) -> Future[Result]:
    """Submit a call to the pool. If `cancel()` succeeds, it has not started and the caller must run it."""
    try:
        return _get_pool(get_thread_count()).submit(function, *args)
    except RuntimeError:  # the interpreter is shutting down
        canceled: Future[Result] = Future()
        canceled.cancel()
        return canceled


def wait_for_result(future: Future[Result], on_timeout: Callable[[], object] = lambda: None) -> Result:
    """Like ``future.result()``, but interruptible by Ctrl-C on every platform."""
    while not future.done():
        try:
            future.exception(POLL_SECONDS)
        except TimeoutError:
            on_timeout()
    return future.result()


def map_ranges(boundaries: list[int], function: Callable[[int, int], Result]) -> list[Result]:
    """Call ``function(low, high)`` on each range between `boundaries`. Pending calls run in the caller."""
    first, *others = pairwise(boundaries)
    tasks = [(submit_task(function, *span), span) for span in others]
    results = (function(*span) if task.cancel() else wait_for_result(task) for task, span in tasks)
    return [function(*first), *results]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_pool.cache_clear)  # a child inherits the pool but not its threads
