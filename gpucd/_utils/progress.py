"""Progress callbacks, which take the completed fraction of a call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from gpucd._utils.errors import Argument, InputError

Report: TypeAlias = Callable[[float], object]
Progress: TypeAlias = bool | Report | None


def ignore_progress(fraction: float) -> None:
    pass


def scale_progress(report: Report, low: float, high: float) -> Report:
    """Return the callback of a step that advances `report` from `low` to `high`."""
    return report if report is ignore_progress else lambda fraction: report(low + (high - low) * fraction)


def scale_progress_open_ended(report: Report, index: int, expected_count: float) -> Report:
    """Return the callback of step `index`, where the step count is only known to be near `expected_count`."""
    low, high = index / (index + expected_count), (index + 1) / (index + 1 + expected_count)
    return scale_progress(report, low, high)


@contextmanager
def track_progress(progress: Progress, description: str) -> Iterator[Report]:
    """Yield the callback for a `progress` argument. True draws a bar on stderr."""
    if progress is True:
        from rich.console import Console
        from rich.progress import Progress as ProgressBar

        with ProgressBar(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(description, total=1)
            yield lambda fraction: bar.update(task, completed=fraction)
    elif callable(progress):
        yield progress
        progress(1.0)
    elif progress is None or progress is False:
        yield ignore_progress
    else:
        raise InputError(Argument("progress"), f" must be a bool, None or a function; got {progress!r}.")
