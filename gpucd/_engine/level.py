"""The graphs of a batch as the device code takes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, PerJob


@dataclass(eq=False)
class Level:
    """The graphs of a batch of jobs, without their loops: the finest level of their hierarchies.

    Job j owns the range ``offsets[j]:offsets[j + 1]`` of every per-vertex array. Neighbors and labels are
    numbered within the job, so jobs on one graph share its arcs and no result depends on the rest of the
    batch. The neighbors in a row ascend, except in a quotient.
    """

    offsets: PerJob
    arcs: PerJob  # the arc count
    starts: Array  # int64 per vertex: its row is neighbors[start:end]
    ends: Array
    neighbors: Array  # int32
    weights: Array | None  # positive int32 or int64 per arc; None when all are 1
    vertex_weights: Array  # int64 per vertex: the a of the objective w_uv - penalty * a_u * a_v
    pinned: Array | None  # uint8 per vertex: may not change community
    weight_type: type[np.signedinteger]  # wide enough for the total weight
    has_wide_vertex_weights: bool = False  # whether a job's total vertex weight may exceed weight_type
    term_count: int = 1  # with 2, the vertex weights are packed as terms.py describes
    vertex_weight_squares: PerJob | None = field(default=None, init=False)  # derived on first use

    @cached_property
    def sizes(self) -> PerJob:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def vertex_count(self) -> int:
        """The total over all jobs."""
        return int(self.offsets[-1])


def is_identity(jobs: PerJob, job_count: int) -> bool:
    return len(jobs) == job_count and (job_count == 1 or bool((jobs == np.arange(job_count)).all()))


def take_vertices(backend: Backend, values: Array, offsets: PerJob, jobs: PerJob) -> Array:
    """Return the per-vertex `values` of `jobs`, which may repeat. The result may be a view."""
    if len(jobs) == 1:
        return values[int(offsets[jobs[0]]) : int(offsets[jobs[0] + 1])]
    if is_identity(jobs, len(offsets) - 1):
        return values
    return backend.copy_ranges(values, offsets[jobs], offsets[jobs + 1] - offsets[jobs])


def sum_ranges(xp: Any, values: Array, starts: Array, ends: Array) -> Array:
    """Return each range's sum. The cumulative sum may wrap around, which leaves differences exact."""
    totals = xp.zeros(len(values) + 1, np.uint64)
    xp.cumsum(values.astype(np.uint64), out=totals[1:])
    return (totals[ends] - totals[starts]).astype(np.int64)
