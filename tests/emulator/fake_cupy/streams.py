"""CUDA streams. Operations run immediately but stay pending until the host synchronizes the stream."""

import itertools
import threading
import weakref

from tests.emulator.fake_cupy.machine import DEVICE_COUNT, counters, current

LEGACY_POINTER, PER_THREAD_POINTER = 1, 2
_pointers = itertools.count(3)
streams_by_pointer = weakref.WeakValueDictionary()


class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False):
        self.ptr = 0 if null else PER_THREAD_POINTER if ptds else next(_pointers)
        self._device_id = None if null or ptds else current.device_id
        self._pending_devices = set()
        streams_by_pointer[self.ptr or LEGACY_POINTER] = self

    def __enter__(self):
        if self._device_id not in (None, current.device_id):
            raise RuntimeError(f"This stream was not created on device {current.device_id}")
        _entered.stacks[current.device_id].append(self)
        return self

    def __exit__(self, *exception):
        _entered.stacks[current.device_id].pop()

    @property
    def done(self):
        return self._get_device_id() not in self._pending_devices

    def synchronize(self):
        counters.count_sync(stream=self)

    def _get_device_id(self):
        return current.device_id if self._device_id is None else self._device_id

    def _set_pending(self, is_pending):
        (self._pending_devices.add if is_pending else self._pending_devices.discard)(self._get_device_id())


class _EnteredStreams(threading.local):
    def __init__(self):
        self.stacks = [[Stream.null] for _ in range(DEVICE_COUNT)]


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)
_entered = _EnteredStreams()


def get_current_stream(device_id=-1):
    return _entered.stacks[current.device_id if device_id == -1 else device_id][-1]


counters.get_current_stream = get_current_stream
