"""The smallest conductance of a community, which can be scored but not optimized."""

from gpucd._backend import Array
from gpucd._metrics import compute_community_weights
from gpucd.graph import BIPARTITE, UNDIRECTED, Graph
from gpucd.qualities.base import QualityFunction
from gpucd.qualities.registry import register_quality


class Conductance(QualityFunction):
    name = "conductance"
    kinds = UNDIRECTED, BIPARTITE
    lower_is_better = True
    has_resolution = is_optimizable = False

    def score(self, graph: Graph, labels: Array, count: int, resolution: float) -> float:
        self.check_kind(graph.kind)
        return compute_community_weights(graph, labels, count).min_conductance


register_quality(Conductance())
