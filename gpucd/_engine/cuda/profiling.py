"""Per-step timing of kernels/cycle.cu."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import load

# In the order of the kernel's enum Step.
STEPS = (
    "move down",
    "refine",
    "move up",
    "renumber",
    "contract",
    "project",
    "initialize",
    "evaluate",
    "join",
)

step_clocks: ContextVar[Array | None] = ContextVar("step_clocks", default=None)


@contextmanager
def record_step_clocks() -> Iterator[np.ndarray]:
    """Yield an array that, on exit, holds the clock ticks of each launch's first block by depth and step.

    It covers the cycles that this thread runs on the current device.
    """
    depth_count = load("cycle", Weight="int").get_constant("PROFILED_DEPTHS")
    ticks = np.zeros((depth_count, len(STEPS)), np.int64)
    device_ticks = cupy.asarray(ticks)
    token = step_clocks.set(device_ticks)
    try:
        yield ticks
    finally:
        step_clocks.reset(token)
    ticks[:] = device_ticks.get()
