"""The backend metadata that NetworkX reads through the `networkx.backend_info` entry point.

Every ``import networkx`` executes this module, so it has no imports and is outside the package.
"""

_GRAPH_NOTE = "Graphs with finite, non-negative weights only."
_DETECTION_NOTE = f"{_GRAPH_NOTE}\nCommunities are weakly connected, and sorted by decreasing size."
_GENERATION_NOTE = "Undirected graphs without loops only. A seed gives a different graph than in NetworkX."
_NOTES = {
    "louvain_communities": _DETECTION_NOTE,
    "louvain_partitions": _DETECTION_NOTE,
    "leiden_communities": _DETECTION_NOTE,
    "leiden_partitions": _DETECTION_NOTE,
    "modularity": _GRAPH_NOTE,
    "stochastic_block_model": _GENERATION_NOTE,
    "random_partition_graph": _GENERATION_NOTE,
    "planted_partition_graph": _GENERATION_NOTE,
    "gaussian_random_partition_graph": _GENERATION_NOTE,
}


def describe() -> dict[str, object]:
    device = {"device : str, optional": '"auto" (the default), "cpu", "cuda" or "cuda:N".'}
    return {
        "backend_name": "gpucd",
        "project": "gpucd",
        "package": "gpucd",
        "short_summary": "Community detection on CUDA and CPU, with one answer per seed.",
        "functions": {
            name: {"additional_docs": note, "additional_parameters": device} for name, note in _NOTES.items()
        },
    }
