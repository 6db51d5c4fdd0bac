"""The entry point for explaining a partition."""

from __future__ import annotations

from typing import Any

from gpucd._utils.errors import InputError
from gpucd._utils.seeds import Seed, draw_seed
from gpucd._utils.validation import check_boolean
from gpucd.explanation.result import Explanation
from gpucd.graph import as_graph


def explain_partition(
    graph: Any,
    labels: Any,
    attributes: Any = None,
    *,
    fitted: bool = True,
    seed: Seed = 0,
    device: str = "auto",
) -> Explanation:
    """Describe the communities, the vertices and the links between communities in three tables.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    attributes : DataFrame, Series, dict or array-like, optional
        Categorical or numeric data about the vertices. A DataFrame or Series is matched by its index, or
        by the column of vertex names if it has the default index. A dict maps vertices to values or to
        dicts, or attribute names to columns. Rows of other vertices are ignored, and a vertex may lack a row.
    fitted : bool, default True
        As in `assess`: False for labels that were not derived from the graph.
    seed : int, numpy.random.Generator or None, default 0
        The seed of the `p_value` and `stability` columns.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Explanation
        The pandas DataFrames `communities`, `vertices` and `links`. Print it for a summary.

    Raises
    ------
    ValueError
        If the graph has fewer than 2 vertices, `labels` does not match them, or `attributes` matches no
        vertex or repeats one.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges(list("aabddec"), list("bcceffd"))
    >>> colors = {"a": "red", "b": "red", "c": "red", "d": "blue", "e": "blue", "f": "blue"}
    >>> explanation = gpucd.explain_partition(graph, gpucd.leiden(graph), {"color": colors})
    >>> explanation.communities["typical_attributes"].tolist()
    ['color: red (100%)', 'color: blue (100%)']
    >>> explanation.vertices["internal_fraction"].idxmin()
    'c'
    """
    from gpucd.explanation.attributes import align_attributes

    fitted, graph = check_boolean("fitted", fitted), as_graph(graph, device)
    if graph.n_vertices < 2:
        raise InputError(f"The graph must have at least 2 vertices; got {graph.n_vertices}.")
    return Explanation(graph, labels, align_attributes(attributes, graph), fitted, draw_seed(seed))
