"""Undirected, directed and bipartite graphs, stored as CSR arrays on a device."""

from gpucd.graph.batch import GraphBatch
from gpucd.graph.core import Graph, as_graph, is_graph
from gpucd.graph.csr import MAX_VERTICES, Csr, GraphData, PointSet
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED
from gpucd.graph.merging import AsymmetricMatrixError
