"""Zero-copy input for Arrow's multithreaded readers."""

import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import pyarrow as pa

_RELEASE_TIMEOUT_SECONDS = 10


def run_arrow_reader(read: Callable[[Any], Any], data: bytes, offset: int = 0) -> Any:
    """Return `read(stream)` for a stream of `data[offset:]`, once Arrow has released `data`.

    A reader's tasks can outlive the call, whether it returns or raises. The last one acquires the GIL to
    release `data`, which crashes CPython during `tracemalloc.stop` or interpreter shutdown. The result of
    `read` must not reference the stream.
    """
    view = memoryview(data)[offset:]
    released: SimpleQueue[Any] = SimpleQueue()
    # The callback is a C function, so Arrow's thread holds the GIL until it is done with the interpreter.
    _reference = weakref.ref(view, released.put)
    stream = pa.BufferReader(pa.py_buffer(view))
    try:
        return read(stream)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # their locals reference `stream`
        raise
    finally:
        del view, stream
        with suppress(Empty):
            released.get(timeout=_RELEASE_TIMEOUT_SECONDS)
