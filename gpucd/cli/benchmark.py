"""`gpucd benchmark`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from gpucd._backend import parse_device, select_backend
from gpucd._utils.files import is_stream, write_atomically
from gpucd.benchmark.results import list_failures, read_results
from gpucd.benchmark.runner import TIME_LIMIT_SECONDS, run_benchmark
from gpucd.benchmark.tables import render_tables
from gpucd.benchmark.workloads import MAX_SIZE, SHAPES, SUITES, select_workloads
from gpucd.cli.console import Device, print_summary, print_to_stderr

_DEFAULT_OUTPUT = Path("gpucd-benchmark.json")


def benchmark(
    output: Annotated[Path, Option("--output", "-o", help="The JSON file to write.")] = _DEFAULT_OUTPUT,
    results_file: Annotated[
        Path | None, Option("--from", help="Print the tables of this result file, and run nothing.")
    ] = None,
    suite: Annotated[list[str] | None, Option(help=f"{', '.join(SUITES)}. May repeat.")] = None,
    shape: Annotated[list[str] | None, Option(help=f"Detection: {', '.join(SHAPES)}. May repeat.")] = None,
    max_edges: Annotated[int, Option(min=1000, help="The graph size limit; scales other inputs.")] = MAX_SIZE,
    time_limit: Annotated[
        float, Option(min=0, help="Seconds after which only the headline workloads start.")
    ] = TIME_LIMIT_SECONDS,
    no_cpu: Annotated[bool, Option("--no-cpu", help="Time the GPU only, and compare no results.")] = False,
    device: Device = "auto",
) -> None:
    """Check the GPU's results against the CPU's, time both, and print the tables."""
    if results_file is not None:
        try:
            print(render_tables(read_results(results_file)), end="")
        except (LookupError, TypeError) as error:
            raise ValueError(f"{results_file} has a missing or invalid field ({error!r}).") from None
        return
    if not math.isfinite(time_limit):
        raise ValueError(f"--time-limit must be finite; got {time_limit}.")
    workloads = select_workloads(suite or SUITES, shape or SHAPES, max_edges)
    # "auto" does not fall back to the CPU here.
    backend = select_backend("cuda" if parse_device(device) == "auto" else device)
    if no_cpu and backend.device == "cpu":
        raise ValueError("--no-cpu needs a GPU, but the device is cpu.")
    with _select_results_path(output) as path:
        results = run_benchmark(
            workloads, backend, path, time_limit=time_limit, compare_with_cpu=not no_cpu, log=print_to_stderr
        )
    print_summary(render_tables(results).removesuffix("\n"), output)
    print_to_stderr(f"Results: {output}")
    if failures := list_failures(results):
        raise RuntimeError(f"{len(failures)} failure(s). The first: {failures[0]}")


@contextmanager
def _select_results_path(output: Path) -> Iterator[Path]:
    """Yield the file to replace after each measurement. A stream receives only the last version."""
    if not is_stream(output):
        yield output
        return
    with write_atomically(output) as stream, TemporaryDirectory() as directory:
        path = Path(directory, _DEFAULT_OUTPUT)
        try:
            yield path
        finally:
            if path.exists():
                stream.write(path.read_bytes())
