"""Wall-clock times of a call, and its time by kernel."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpucd._backend import Backend

MAX_RUNS = 5
REPEAT_SECONDS = 0.75  # a call is not repeated once its timed runs have taken this long


def synchronize_device(backend: Backend) -> None:
    if backend.device != "cpu":
        with backend.activate():
            backend.xp.cuda.runtime.deviceSynchronize()


def time_call(call: Callable[[], Any], backend: Backend) -> float:
    """The seconds until the call has returned and the device is idle."""
    synchronize_device(backend)
    start = time.perf_counter()
    result = call()
    synchronize_device(backend)
    seconds = time.perf_counter() - start
    del result  # deallocation is not timed
    return seconds


def time_repeatedly(call: Callable[[], Any], backend: Backend, min_runs: int) -> list[float]:
    """The seconds of each run of a call that is already warm."""
    times: list[float] = []
    while len(times) < min_runs or (len(times) < MAX_RUNS and sum(times) < REPEAT_SECONDS):
        times.append(time_call(call, backend))
    return times


def profile_call(call: Callable[[], Any], backend: Backend) -> dict[str, Any]:
    """One run on a GPU, split into gpucd's kernels, longest first, and the remainder."""
    from gpucd._engine.cuda.profiling import STEPS, record_step_clocks  # imports CuPy

    with backend.activate():
        with _record_launches(backend) as launches, record_step_clocks() as clocks:
            seconds = time_call(call, backend)
        kernels: dict[str, dict[str, Any]] = {}
        for name, start, end in launches:
            kernel = kernels.setdefault(name, {"seconds": 0.0, "launch_count": 0})
            kernel["seconds"] += backend.xp.cuda.get_elapsed_time(start, end) / 1000
            kernel["launch_count"] += 1
    step_ticks = zip(STEPS, clocks.sum(axis=0), strict=True)
    return {
        "seconds": seconds,
        "host_and_cupy_seconds": max(seconds - sum(kernel["seconds"] for kernel in kernels.values()), 0.0),
        "kernels": dict(sorted(kernels.items(), key=lambda entry: -entry[1]["seconds"])),
        "phase_fractions": {step: float(ticks / clocks.sum()) for step, ticks in step_ticks if ticks},
    }


@contextmanager
def _record_launches(backend: Backend) -> Iterator[list[tuple[str, Any, Any]]]:
    """Collect the kernel name and a pair of CUDA events for each `Module.launch` in this process."""
    from gpucd._backend.cuda.launch import Module  # imports CuPy

    launches: list[tuple[str, Any, Any]] = []
    launch = Module.launch

    def launch_between_events(module: Module, name: str, grid: int, /, *args: Any, **kwargs: Any) -> None:
        start, end = backend.xp.cuda.Event(), backend.xp.cuda.Event()
        start.record()
        launch(module, name, grid, *args, **kwargs)
        end.record()
        if grid:
            launches.append((name, start, end))

    Module.launch = launch_between_events  # type: ignore[method-assign]
    try:
        yield launches
    finally:
        Module.launch = launch  # type: ignore[method-assign]
