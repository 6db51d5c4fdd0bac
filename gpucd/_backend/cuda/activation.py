"""The context manager for all GPU work: it selects the device, synchronizes and translates errors."""

import threading
from typing import Any

import cupy

from gpucd._backend.cuda.memory import is_out_of_memory
from gpucd._utils.errors import Argument, OutOfMemoryError


class ActiveStream(threading.local):
    """For one device, the stream of this thread's innermost activation, or None outside any."""

    stream: Any = None


def wait_for_stream(stream: Any) -> None:
    if not stream.done:
        stream.synchronize()


class Activation:
    """A context that makes a device current. The outermost one on a stream synchronizes it on exit."""

    __slots__ = ("_active", "_ordinal", "_outer_ordinal", "_outer_stream")

    def __init__(self, ordinal: int, active: ActiveStream) -> None:
        self._ordinal, self._active = ordinal, active

    def __enter__(self) -> None:
        self._outer_ordinal = cupy.cuda.runtime.getDevice()
        if self._outer_ordinal != self._ordinal:
            cupy.cuda.runtime.setDevice(self._ordinal)
        outer_stream = self._outer_stream = self._active.stream
        stream = cupy.cuda.get_current_stream(self._ordinal)
        if outer_stream is not None and outer_stream is not stream:  # a callback has switched streams
            wait_for_stream(outer_stream)
        self._active.stream = stream

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        stream, self._active.stream = self._active.stream, self._outer_stream
        try:
            if error is None:
                if stream is not self._outer_stream:
                    wait_for_stream(stream)
            elif is_out_of_memory(error):
                raise OutOfMemoryError(
                    f"cuda:{self._ordinal} has too little memory for this work ({error}).",
                    remedy="Free GPU memory, or raise the limit of the memory pool.",
                ).add_remedy("To run on the CPU, pass ", Argument("device", "cpu"), ".") from error
        finally:
            if self._outer_ordinal != self._ordinal:
                cupy.cuda.runtime.setDevice(self._outer_ordinal)
