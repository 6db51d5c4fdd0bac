"""The optimizers by name, and the arguments that apply to each."""

from __future__ import annotations

from typing import Any, NamedTuple

from gpucd._backend.arrays import PerJob
from gpucd._engine import UNTIL_STABLE, Batch, Optimizer, Solution
from gpucd._engine.partitioners import cluster_spectrally, propagate_labels
from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd._utils.progress import Report
from gpucd._utils.validation import check_choice, check_integer
from gpucd.graph.kinds import UNDIRECTED, check_kind

MAX_EIGENVECTORS = 256  # the spectral method takes time in proportion to the square of their number
MULTILEVEL_OPTIMIZERS = ("leiden", "louvain")
OPTIMIZERS = (*MULTILEVEL_OPTIMIZERS, "label_propagation", "spectral")


class Partitioner(NamedTuple):
    """An optimizer that maximizes no quality."""

    name: str
    n_communities: int | None = None
    iterations: int = 1
    count_limit: int | None = None  # a spectral estimate that reaches it gives up, and returns the components

    def run(self, batch: Batch, seeds: PerJob, report: Report) -> Solution:
        check_kind(f"The optimizer {self.name!r}", batch.kind, [UNDIRECTED])
        if self.name == "label_propagation":
            return propagate_labels(batch, seeds, report)
        count = self.n_communities
        if count is not None:
            check_integer("n_communities", count, 1, int(batch.vertex_counts.min()))
        max_count, truncates = self.count_limit or MAX_EIGENVECTORS, self.count_limit is None
        solution, vector_counts = cluster_spectrally(batch, seeds, count, max_count, truncates, report)
        if count is None and vector_counts.max() == MAX_EIGENVECTORS:
            problem = f"The spectral estimate reached its limit of {MAX_EIGENVECTORS} communities."
            warn(InputWarning(problem, remedy=("To find more, use ", Argument("optimizer", "leiden"), ".")))
        elif count is not None and solution.counts.min() < count:
            warn(
                InputWarning(
                    f"The eigenvectors separate only {solution.counts.min()} of {count} communities."
                )
            )
        return solution


def get_optimizer(
    name: Any,
    iterations: Any = 1,
    quality: Any = "modularity",
    resolution: Any = None,
    n_communities: Any = None,
) -> Optimizer | Partitioner:
    """Validate the `optimizer` argument, and that the other arguments apply to it."""
    check_choice("optimizer", name, OPTIMIZERS)
    iterations = check_integer("iterations", 1 if iterations is None else iterations, UNTIL_STABLE)
    if n_communities is not None and name != "spectral":
        _reject_argument("n_communities", name, "spectral")
    if name in MULTILEVEL_OPTIMIZERS:
        if iterations == 0:
            raise InputError(Argument("iterations"), " must be positive, or -1 to run until stable; got 0.")
        return Optimizer(name == "leiden", iterations)
    if not (isinstance(quality, str) and quality == "modularity"):
        _reject_argument("quality", name, "leiden")
    if resolution is not None:
        _reject_argument("resolution", name, "leiden")
    if iterations != 1:
        _reject_argument("iterations", name, "leiden")
    if n_communities is not None:
        n_communities = check_integer("n_communities", n_communities, 1, MAX_EIGENVECTORS)
    return Partitioner(name, n_communities)


def _reject_argument(argument: str, optimizer: str, alternative: str) -> None:
    problem = Argument(argument), " does not apply to ", Argument("optimizer", optimizer), "."
    raise InputError(*problem, remedy=("It applies to ", Argument("optimizer", alternative), "."))


def check_min_size(min_size: int, n_communities: int | None) -> int:
    """Validate `min_size`, whose merges would change a requested number of communities."""
    min_size = check_integer("min_size", min_size)
    if min_size > 1 and n_communities is not None:
        raise InputError("Pass ", Argument("n_communities"), " or ", Argument("min_size"), ", not both.")
    return min_size
