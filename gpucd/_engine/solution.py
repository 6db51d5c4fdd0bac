"""Labels for each job of a batch, with the sums that qualities are functions of."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, PerJob, compute_offsets


@dataclass
class Solution:
    offsets: PerJob
    labels: Array  # each job's communities are numbered by their smallest vertex
    counts: PerJob  # of communities
    internal_weight: PerJob  # of the edges inside communities, excluding loops
    pair_weight: PerJob  # the sum of a_u * a_v over the pairs inside communities

    def compute_objective(self, penalties: PerJob | float) -> PerJob:
        return self.internal_weight - penalties * self.pair_weight

    def with_pair_counts(self, pair_counts: PerJob) -> Solution:
        """Return this solution under unit vertex weights, given the number of pairs inside communities."""
        return replace(self, pair_weight=pair_counts.astype(np.float64))

    def take(self, backend: Backend, jobs: PerJob) -> Solution:
        """Return a copy of `jobs`."""
        sizes = self.offsets[jobs + 1] - self.offsets[jobs]
        labels = backend.copy_ranges(self.labels, self.offsets[jobs], sizes)
        sums = self.counts[jobs], self.internal_weight[jobs], self.pair_weight[jobs]
        return Solution(compute_offsets(sizes), labels, *sums)

    def update(self, backend: Backend, jobs: PerJob, other: Solution, mask: PerJob) -> None:
        """Replace ``jobs[i]`` with job i of `other` where `mask` is true. `jobs` must ascend.

        The two solutions may share their labels afterward, so `other` must not be used again.
        """
        sources = mask.nonzero()[0]
        targets = jobs[sources]
        if len(sources) == len(self.counts):
            self.labels = other.labels
        elif len(sources):
            starts = other.offsets[sources]
            sizes = other.offsets[sources + 1] - starts
            backend.copy_ranges(other.labels, starts, sizes, out=(self.labels, self.offsets[targets]))
        self.counts[targets] = other.counts[sources]
        self.internal_weight[targets] = other.internal_weight[sources]
        self.pair_weight[targets] = other.pair_weight[sources]
