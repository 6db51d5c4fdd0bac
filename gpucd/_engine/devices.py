"""The part of the engine that each device implements."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any, Protocol

from gpucd._backend import Array, Backend
from gpucd._engine.config import CycleConfig, CycleResult
from gpucd._engine.level import Level
from gpucd._engine.solution import Solution
from gpucd._utils.progress import Report


class DeviceEngine(Protocol):
    def run_cycle(
        self, level: Level, labels: Array | None, config: CycleConfig, report: Report
    ) -> CycleResult:
        """Run one multilevel cycle on each job, from `labels` or singletons. The CPU reports progress."""

    def evaluate_labels(self, level: Level, labels: Array, *, split: bool) -> Solution:
        """See `Batch.evaluate_labels`."""

    def rank_by_size(self, level: Level, solution: Solution) -> Array:
        """See `Batch.rank_by_size`."""

    def build_quotient(
        self, level: Level, labels: Array, label_count: int
    ) -> tuple[Array, Array, Array, Array]:
        """See `Batch.build_quotient`."""


def get_device_engine(backend: Backend) -> DeviceEngine:
    return import_device_module(backend)


def import_device_module(backend: Backend, *names: str) -> Any:
    """Return the package `_engine.cpu` or `_engine.cuda`, or its module with the given name."""
    return _import_module(backend.device.partition(":")[0], *names)


@cache
def _import_module(*names: str) -> Any:
    return import_module(".".join(("gpucd._engine", *names)))
