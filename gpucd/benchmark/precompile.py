"""Fill numba's disk cache in child processes. In threads, the compiler would hold the parent's GIL."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile

Task = Callable[[], object]  # must be picklable


@contextmanager
def precompile_cpu_code(task_groups: Iterable[list[Task]], deadline: float) -> Iterator[None]:
    """Run the tasks on the CPU during the block, in one process per group.

    On exit, wait for the processes until `deadline`, a value of `time.monotonic`, and then kill them.
    Their errors are ignored: the parent compiles whatever is not in the cache, and reports its own errors.
    """
    processes = []
    with ExitStack() as stack:
        for tasks in task_groups:
            process = _start_process(tasks)
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)
        yield
        with suppress(subprocess.TimeoutExpired):
            for process in processes:
                process.wait(max(deadline - time.monotonic(), 0))


def _start_process(tasks: list[Task]) -> subprocess.Popen[bytes]:
    with TemporaryFile() as file:
        pickle.dump(tasks, file)
        file.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=file,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"GPUCD_DEVICE": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)},
        )


if __name__ == "__main__":
    for task in pickle.load(sys.stdin.buffer):
        task()
