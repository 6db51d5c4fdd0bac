"""Plots, which require matplotlib. Each function returns the Axes that it drew on."""

from gpucd.plots.adjacency import adjacency
from gpucd.plots.alluvial import draw_alluvial
from gpucd.plots.cluster_tree import draw_cluster_tree
from gpucd.plots.communities import draw_communities
from gpucd.plots.community_graph import draw_community_graph
from gpucd.plots.nulls import null_distribution
from gpucd.plots.panels import draw_sweep_panels
from gpucd.plots.profile import profile_curves
from gpucd.plots.ranking import draw_critical_difference
from gpucd.plots.sweeps import sweep_curves

__all__ = [
    "adjacency",
    "draw_alluvial",
    "draw_cluster_tree",
    "draw_communities",
    "draw_community_graph",
    "draw_critical_difference",
    "draw_sweep_panels",
    "null_distribution",
    "profile_curves",
    "sweep_curves",
]
