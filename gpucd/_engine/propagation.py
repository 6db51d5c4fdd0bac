"""Label propagation: the engine's move phase without a penalty, on the finest level only."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._engine import driver
from gpucd._engine.batch import Batch
from gpucd._engine.search import Objective, Search
from gpucd._engine.solution import Solution
from gpucd._utils.progress import Report

MAX_SWEEPS = 1024
UNPRUNED_SWEEPS = 2  # nearly every vertex moves in these, so tracking the active ones would skip none


def propagate_labels(batch: Batch, seeds: PerJob, report: Report) -> Solution:
    """Return connected communities in which no vertex has more weight to another community than to its own.

    Without a penalty, only the move of a neighbor can make a vertex unstable, so pruning hides none.
    """
    tuning = driver.TUNING._replace(max_sweeps=MAX_SWEEPS, max_discount=0.0)
    search = Search(Objective(batch, np.zeros(batch.job_count)), seeds, None, tuning)
    singletons, jobs = search.get_solution(), np.arange(batch.job_count)
    if not batch.arc_counts.any():
        return singletons
    options = {"contracts": False, "until_convergence": True, "annealing_sweeps": UNPRUNED_SWEEPS}
    return search.run_cycle(jobs, singletons.labels, report, iteration=0, **options).solution
