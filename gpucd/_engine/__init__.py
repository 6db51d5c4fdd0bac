"""Maximizes the sum of ``w_uv - penalty * a_u * a_v`` over pairs in one community. It knows no quality.

Other packages import only from this module. They get a `Batch` from `stack_graphs`, and a `Solution` from
`optimize` or `Batch.evaluate_labels`. The batch's device must be active.
"""

from gpucd._engine.batch import Batch, stack_graphs
from gpucd._engine.batching import MAX_BATCH_VERTICES, estimate_bytes, split_into_batches, split_to_fit
from gpucd._engine.driver import (
    MAX_PENALTY,
    UNTIL_STABLE,
    Optimizer,
    optimize,
    record_contractions,
)
from gpucd._engine.fixed_point import quantize_graph, quantize_rows
from gpucd._engine.merging import merge_communities, merge_small_communities
from gpucd._engine.search import Objective
from gpucd._engine.solution import Solution
