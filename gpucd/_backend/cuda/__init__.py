"""The CuPy backend."""

import os
from functools import cached_property
from typing import Any

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.activation import Activation, ActiveStream, wait_for_stream
from gpucd._backend.cuda.arrays import ArrayOperations
from gpucd._backend.cuda.assessing import AssessmentOperations
from gpucd._backend.cuda.build import build_symmetric_csr, is_canonical, sort_pairs, sum_segments
from gpucd._backend.cuda.comparing import ComparisonOperations
from gpucd._backend.cuda.memory import can_allocate, estimate_free_bytes, measure_free_bytes
from gpucd._backend.cuda.neighbors import NeighborOperations
from gpucd._backend.cuda.runners_up import find_runners_up
from gpucd._backend.cuda.sampling import SamplingOperations
from gpucd._backend.cuda.transfer import copy_from_peer, upload
from gpucd._utils.errors import DeviceError


class CudaBackend(
    ArrayOperations, ComparisonOperations, SamplingOperations, AssessmentOperations, NeighborOperations
):
    xp: Any = cupy

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self.device = f"cuda:{ordinal}"
        self._process_id = os.getpid()
        self._active_stream = ActiveStream()

    def activate(self) -> Activation:
        if os.getpid() != self._process_id:
            raise DeviceError(
                f"This data is on {self.device}, and CUDA is unusable after fork.",
                remedy="Move it to the CPU before forking, or start workers with the 'spawn' method.",
            )
        return Activation(self.ordinal, self._active_stream)

    def synchronize(self) -> None:
        wait_for_stream(cupy.cuda.get_current_stream(self.ordinal))

    def to_device(self, array: Array) -> Array:
        is_on_gpu = isinstance(array, cupy.ndarray)
        if is_on_gpu and array.data.device_id == self.ordinal:
            return array
        with self.activate():
            return copy_from_peer(array) if is_on_gpu else upload(np.asarray(array))

    def to_host(self, array: Array) -> np.ndarray:
        with self.activate():
            return array.get()

    def import_dlpack(self, array: Any) -> Array:
        """Return a view of another library's array on this device, ready for use on any stream."""
        # Not on the current stream: torch cannot export to a per-thread default stream.
        with self.activate(), self._import_stream:
            view = cupy.from_dlpack(array)
            self.synchronize()
        return view

    def import_cuda_array(self, array: Any) -> Array:
        """Import an object with `__cuda_array_interface__`, as a view if it is on this device."""
        with self.activate():
            # CuPy waits for the stream that the interface names. cuDF names none, and uses the default one.
            wait_for_stream(cupy.cuda.Stream.null)
            return cupy.asarray(array)

    @cached_property
    def _import_stream(self) -> Any:
        return cupy.cuda.Stream(non_blocking=True)

    def get_free_bytes(self) -> int:
        with self.activate():
            return measure_free_bytes()

    def can_allocate(self, byte_count: int) -> bool:
        with self.activate():
            return can_allocate(byte_count)

    def get_batch_bytes(self) -> int:
        with self.activate():
            return estimate_free_bytes() * 3 // 4

    sort_pairs = staticmethod(sort_pairs)
    sum_segments = staticmethod(sum_segments)
    build_symmetric_csr = staticmethod(build_symmetric_csr)
    find_runners_up = staticmethod(find_runners_up)
    is_canonical = staticmethod(is_canonical)
