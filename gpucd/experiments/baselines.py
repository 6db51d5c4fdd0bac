"""Baseline methods that igraph implements."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable
from functools import partial
from typing import Any

from gpucd._utils.errors import InputError
from gpucd._utils.validation import check_integer
from gpucd.graph import BIPARTITE, DIRECTED, UNDIRECTED, Graph


def run_infomap(graph: Graph, seed: int, trials: int = 10) -> list[int]:
    igraph, (converted, weights) = import_igraph("infomap"), _convert_graph(graph)
    # igraph has one generator per process. These are C functions, and so are the generator's methods that
    # igraph calls. No other thread runs between them, so none can replace the generator or draw from it.
    calls = (
        partial(igraph.set_random_number_generator, random.Random(seed)),
        partial(igraph.GraphBase.community_infomap, converted, weights, None, trials),
    )
    try:
        _, (membership, _) = map(operator.call, calls)
    finally:
        igraph.set_random_number_generator(random)  # igraph's default; it cannot return the current one
    return membership


def run_walktrap(graph: Graph, seed: int, steps: int = 4) -> list[int]:
    converted, weights = _convert_graph(graph)
    return converted.community_walktrap(weights, steps).as_clustering().membership


def run_fast_greedy(graph: Graph, seed: int) -> list[int]:
    converted, weights = _convert_graph(graph)
    return converted.community_fastgreedy(weights).as_clustering().membership


BASELINES: dict[str, Callable[..., list[int]]] = {
    "infomap": run_infomap,
    "walktrap": run_walktrap,
    "fast_greedy": run_fast_greedy,
}
# Infomap's random walk follows the edges of any kind. The others are cut at the best undirected modularity.
BASELINE_KINDS = dict.fromkeys(BASELINES, (UNDIRECTED,)) | {"infomap": (UNDIRECTED, DIRECTED, BIPARTITE)}


def check_baseline_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: check_integer(name, value) for name, value in options.items()}


def import_igraph(baseline: str) -> Any:
    try:
        import igraph
    except ModuleNotFoundError:
        raise InputError(f"The method {baseline!r} needs igraph.", remedy="Run: pip install igraph") from None
    return igraph


def _convert_graph(graph: Graph) -> tuple[Any, list[float] | None]:
    converted = Graph.from_data(graph.data._replace(names=None), graph.backend).to_igraph()
    return converted, converted.es["weight"] if converted.is_weighted() else None
