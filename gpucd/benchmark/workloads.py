"""The calls that are timed, with their inputs and sizes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gpucd._backend import Backend
from gpucd.benchmark import inputs
from gpucd.detection import leiden, louvain
from gpucd.experiments import sweep
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.similarity import compare_many

CHECK_SIZE, MAX_SIZE = 10**5, 10**8


@dataclass(frozen=True)
class Workload(ABC):
    """One public call on one input. `size` is the input's nominal edge count, or a comparable scale."""

    call: str
    variant: str
    size: int

    suite: ClassVar[str]
    unit: ClassVar[str]

    @property
    def series(self) -> str:
        """The name shared by the workloads that differ only in size."""
        return f"{self.call}, {self.variant}"

    @property
    def input_key(self) -> tuple[str, str, int]:
        """Equal for workloads that have the same input."""
        return self.suite, self.variant, self.size

    @abstractmethod
    def describe_input(self) -> str: ...

    def estimate_bytes(self) -> int:
        """The free memory needed to start. An allocation may still raise MemoryError."""
        return 0

    @abstractmethod
    def create_input(self, backend: Backend) -> Any: ...

    @abstractmethod
    def prepare_call(self, data: Any, backend: Backend) -> Callable[[], Any]:
        """Copy the input to the backend's device, and return the call to time."""

    @abstractmethod
    def count_items(self, data: Any, result: Any) -> int:
        """The work of one call, in `unit`."""

    @abstractmethod
    def get_arrays(self, result: Any) -> list[np.ndarray]:
        """The host arrays that must be equal on all devices."""


def _create_planted_graph(edge_count: int, device: str, shuffle: bool) -> Graph:
    community_size = 1000 if edge_count >= 10**6 else 100
    return inputs.create_planted_graph(edge_count, community_size, device, shuffle=shuffle)


SHAPES: dict[str, Callable[[int, str], Graph]] = {
    "shuffled": partial(_create_planted_graph, shuffle=True),
    "planted": partial(_create_planted_graph, shuffle=False),
    "mesh": inputs.create_mesh_graph,
    "rmat": inputs.create_rmat_graph,
    "knn": inputs.create_knn_graph,
}
_OPTIMIZERS = {"louvain": louvain, "leiden": leiden}


class Detection(Workload):
    suite, unit = "detection", "edges"

    def describe_input(self) -> str:
        return f"{self.variant}, {self.size:,} edges"

    def estimate_bytes(self) -> int:
        return self.size * (180 if self.variant == "knn" else 100)

    def create_input(self, backend: Backend) -> Graph:
        return SHAPES[self.variant](self.size, backend.device)

    def prepare_call(self, data: Graph, backend: Backend) -> Callable[[], Partition]:
        graph = data.to(backend.device)
        # Fixed-point weights are cached per Graph object, so a new one makes each call convert them.
        return lambda: _OPTIMIZERS[self.call](Graph(graph))

    def count_items(self, data: Graph, result: Partition) -> int:
        return data.n_edges

    def get_arrays(self, result: Partition) -> list[np.ndarray]:
        return [result.labels, np.array([result.quality])]


class PairCounting(Workload):
    suite, unit = "pairs", "label pairs"

    def _get_dimensions(self) -> tuple[int, int, int]:
        """The partitions on each side, the labels in each, and the clusters."""
        label_count = max(self.size // 50, 200)
        if self.variant == "sparse":
            return min(label_count // 100, 8), label_count, label_count // 20
        return min(label_count // 100, 32), label_count, 30

    def describe_input(self) -> str:
        row_count, label_count, cluster_count = self._get_dimensions()
        pairs = f"{row_count} pairs of" if self.variant == "paired" else f"{row_count} x {row_count}"
        return f"{pairs} partitions, {label_count:,} labels, {cluster_count:,} clusters"

    def create_input(self, backend: Backend) -> np.ndarray:
        row_count, label_count, cluster_count = self._get_dimensions()
        return inputs.create_noisy_labels(2 * row_count, label_count, cluster_count, np.int32)

    def prepare_call(self, data: np.ndarray, backend: Backend) -> Callable[[], np.ndarray]:
        first, second = ([Partition(backend.to_device(row)) for row in side] for side in np.split(data, 2))
        paired = self.variant == "paired"
        return partial(compare_many, first, second, "adjusted_rand", paired, device=backend.device)

    def count_items(self, data: np.ndarray, result: np.ndarray) -> int:
        return data.shape[1] * result.size

    def get_arrays(self, result: np.ndarray) -> list[np.ndarray]:
        return [result]


_MODELS: dict[str, Callable[[int], Any]] = {
    "SBM": inputs.create_sbm_model,
    "SPLSBM": inputs.create_splsbm_model,
    "LFR": inputs.create_lfr_model,
}


class Sampling(Workload):
    suite, unit = "sampling", "edges"

    def describe_input(self) -> str:
        return f"{self.variant}, {self.size:,} edges"

    def create_input(self, backend: Backend) -> Any:
        return _MODELS[self.variant](self.size)

    def prepare_call(self, data: Any, backend: Backend) -> Callable[[], Graph]:
        return lambda: data.sample(0, backend.device)[0]

    def count_items(self, data: Any, result: Graph) -> int:
        return result.n_edges

    def get_arrays(self, result: Graph) -> list[np.ndarray]:
        return [result.backend.to_host(array) for array in (result.csr.indptr, result.csr.indices)]


class Sweep(Workload):
    suite, unit = "sweeps", "trials"

    def _get_dimensions(self) -> tuple[int, int, int, int]:
        """The trials, and each graph's community count, community size and degree."""
        if self.variant == "small":
            return max(self.size // 100, 2), 14, 7, 6
        return max(self.size // 10**5, 2), min(max(self.size // 1000, 2), 100), 100, 16

    def describe_input(self) -> str:
        trial_count, community_count, community_size, _ = self._get_dimensions()
        return f"{trial_count:,} trials of {community_count * community_size:,} vertices"

    def create_input(self, backend: Backend) -> Any:
        return inputs.create_planted_model(*self._get_dimensions()[1:])

    def prepare_call(self, data: Any, backend: Backend) -> Callable[[], Any]:
        trial_count = self._get_dimensions()[0]
        # backend.device names one GPU, whereas "cuda" would use all of them.
        return partial(sweep, data, "louvain", trial_count, ["adjusted_rand"], device=backend.device)

    def count_items(self, data: Any, result: Any) -> int:
        return len(result)

    def get_arrays(self, result: Any) -> list[np.ndarray]:
        columns = "seed", "n_edges", "n_communities", "quality", "adjusted_rand"
        return [result[column].to_numpy(np.float64, na_value=np.nan) for column in columns]


SUITES = tuple(kind.suite for kind in (Detection, PairCounting, Sampling, Sweep))
HEADLINE_SERIES = "sweep, small", "louvain, shuffled"


def _generate_workloads(shapes: Collection[str]) -> Iterator[Workload]:
    for shape in (shape for shape in SHAPES if shape in shapes):
        for optimizer in _OPTIMIZERS:
            yield from (Detection(optimizer, shape, size) for size in (10**5, 3 * 10**5, 10**6, 10**7, 10**8))
    for variant in ("dense", "paired", "sparse"):
        yield from (PairCounting("compare_many", variant, size) for size in (10**7, 10**8))
    for model in _MODELS:
        sizes = (10**6, 10**7) if model == "LFR" else (10**7, 10**8)
        yield from (Sampling("sample", model, size) for size in sizes)
    for variant in ("small", "large"):
        yield from (Sweep("sweep", variant, size) for size in (10**7, 10**8))


def select_workloads(
    suites: Collection[str] = SUITES, shapes: Collection[str] = SHAPES, max_size: int = MAX_SIZE
) -> list[Workload]:
    """The workloads of `suites`, each series in ascending size. `shapes` applies to detection only."""
    for kind, names, known in (("suite", suites, SUITES), ("shape", shapes, SHAPES)):
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"Unknown {kind} {unknown[0]!r}. Choose from {', '.join(known)}.")
    workloads = [workload for workload in _generate_workloads(shapes) if workload.suite in suites]
    return limit_size(workloads, max_size)


def limit_size(workloads: list[Workload], max_size: int) -> list[Workload]:
    """Replace the larger workloads of each series by one of `max_size`."""
    return list(dict.fromkeys(replace(workload, size=min(workload.size, max_size)) for workload in workloads))
