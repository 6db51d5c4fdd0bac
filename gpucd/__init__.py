"""Find communities in graphs, on CUDA or the CPU, and say how far to trust them."""

from typing import TYPE_CHECKING, Any

from gpucd import bounds, integrations, models, plots
from gpucd._metrics import Description, describe
from gpucd._utils.errors import InputError
from gpucd._utils.version import __version__ as __version__
from gpucd.assessment import Assessment, Densities, assess, densities
from gpucd.detection import (
    Profile,
    consensus,
    detect_many,
    label_propagation,
    leiden,
    louvain,
    resolution_profile,
    spectral,
)
from gpucd.experiments import Method, Ranking, grid, rank_methods, read_sweep, summarize, sweep
from gpucd.explanation import Explanation, explain_partition
from gpucd.graph import Graph
from gpucd.io import read_graph
from gpucd.io.write import write_graph, write_labels
from gpucd.partition import Partition
from gpucd.qualities import Projection, Quality, heuristic_latitude, score
from gpucd.recommendation import Recommendation, recommend
from gpucd.similarity import (
    INDICES,
    PAIR_INDICES,
    PairIndex,
    baseline_test,
    check_index,
    compare,
    compare_all,
    compare_many,
    contingency,
    pair_counts,
    property_tables,
    rank_candidates,
    selection_bias_test,
    standardized_mutual_information,
)
from gpucd.tracking import Tracking, match_labels, track_communities

if TYPE_CHECKING:
    from gpucd.io.labels import read_labels

__all__ = [
    "INDICES",
    "PAIR_INDICES",
    "Assessment",
    "Densities",
    "Description",
    "Explanation",
    "Graph",
    "InputError",
    "Method",
    "PairIndex",
    "Partition",
    "Profile",
    "Projection",
    "Quality",
    "Ranking",
    "Recommendation",
    "Tracking",
    "assess",
    "baseline_test",
    "bounds",
    "check_index",
    "compare",
    "compare_all",
    "compare_many",
    "consensus",
    "contingency",
    "densities",
    "describe",
    "detect_many",
    "explain_partition",
    "grid",
    "heuristic_latitude",
    "integrations",
    "label_propagation",
    "leiden",
    "louvain",
    "match_labels",
    "models",
    "pair_counts",
    "plots",
    "property_tables",
    "rank_candidates",
    "rank_methods",
    "read_graph",
    "read_labels",
    "read_sweep",
    "recommend",
    "resolution_profile",
    "score",
    "selection_bias_test",
    "spectral",
    "standardized_mutual_information",
    "summarize",
    "sweep",
    "track_communities",
    "write_graph",
    "write_labels",
]


def __getattr__(name: str) -> Any:
    if name == "read_labels":  # on first use, because it loads pyarrow
        from gpucd.io.labels import read_labels

        return read_labels
    raise AttributeError(f"module 'gpucd' has no attribute {name!r}")
