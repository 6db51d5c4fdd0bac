"""A given graph in a sweep, whose repeats differ only in the seed of the detection."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from gpucd._utils.errors import InputError
from gpucd.experiments.identity import compute_digest, get_edge_components
from gpucd.experiments.methods import as_partition
from gpucd.graph import Graph, as_graph, is_graph


class RealGraph:
    """A graph, and its canonical true labels on the host or None."""

    def __init__(self, name: str | None, data: Any, truth: Any = None) -> None:
        description = "a graph" if name is None else repr(name)
        try:
            # The driver of a Dask sweep needs no GPU, so only a Graph may be on one.
            self.graph = as_graph(data, "auto" if isinstance(data, Graph) else "cpu")
            if self.n_vertices < 2:
                raise InputError(f"A sweep's graphs must have at least two vertices; got {self.n_vertices}.")
            self.truth = None if truth is None else as_partition(truth, self.graph, "truth").labels
        except InputError as error:
            raise error.add_prefix(f"In {description}: ") from None
        self.device_cache: dict[Any, Any] = {}  # what all trials on one backend share

    @property
    def kind(self) -> str:
        return self.graph.kind

    @property
    def n_vertices(self) -> int:
        return self.graph.n_vertices

    @property
    def edge_estimate(self) -> int:
        return self.graph.n_nonloop_edges

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the kind, edges and weights. Names affect only the order of the vertices."""
        return compute_digest(get_edge_components(self.graph))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"graph": self.graph.to("cpu"), "device_cache": {}}


def is_model(value: Any) -> bool:
    """Return whether `value` has ``sample(seed)``. The method of a DataFrame or a Series samples rows."""
    is_table = hasattr(value, "to_numpy") and hasattr(value, "index")
    return callable(getattr(value, "sample", None)) and not is_table and not isinstance(value, type)


def is_single_graph(value: Any) -> bool:
    """Return whether `value` is a graph, as opposed to a vector of labels or a list of (graph, truth)."""
    if not is_graph(value) or is_model(value):
        return False
    if isinstance(value, list):
        return not is_model(value[0]) and not any(map(is_graph, value[0][:1]))
    return getattr(value, "ndim", 2) == 2


def is_graph_with_truth(value: Any) -> bool:
    if not isinstance(value, (tuple, list)) or len(value) != 2 or not is_single_graph(value[0]):
        return False
    return not (is_model(value[1]) or is_single_graph(value[1]) or is_graph_with_truth(value[1]))
