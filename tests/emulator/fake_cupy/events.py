"""CUDA events. Kernels run synchronously, so an event records the host time."""

import time

from tests.emulator.fake_cupy.machine import CUDARuntimeError


class Event:
    def __init__(self):
        self._timestamp = None

    def record(self, stream=None):
        self._timestamp = time.perf_counter()


def get_elapsed_time(start_event, end_event):
    """Return the time between two events in milliseconds."""
    if start_event._timestamp is None or end_event._timestamp is None:
        raise CUDARuntimeError(400)  # cudaErrorInvalidResourceHandle
    return 1000 * (end_event._timestamp - start_event._timestamp)
