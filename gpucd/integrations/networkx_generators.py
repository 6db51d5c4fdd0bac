"""NetworkX's block model generators, sampled by `gpucd.models`. They return plain NetworkX graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from gpucd import models
from gpucd.graph.objects import to_networkx
from gpucd.integrations.seeds import as_seed

_SYMMETRY_TOLERANCE = 1e-8  # the same as in NetworkX


def stochastic_block_model(
    sizes: Sequence[int],
    p: Any,
    nodelist: Any = None,
    seed: Any = None,
    directed: bool = False,
    selfloops: bool = False,
    sparse: bool = True,
    *,
    device: str = "auto",
) -> Any:
    """Sample a stochastic block model.

    Parameters
    ----------
    sizes : sequence of int
        The number of nodes in each block.
    p : array-like of shape (n_blocks, n_blocks)
        The symmetric matrix of edge probabilities between blocks.
    nodelist : sequence, optional
        The nodes, in block order. The default is ``range(sum(sizes))``.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    directed : bool, default False
        Only False is supported.
    selfloops : bool, default False
        Only False is supported.
    sparse : bool, default True
        Ignored. In NetworkX it selects between two samplers of the same distribution.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    networkx.Graph
        A graph with the node attribute ``"block"`` and the graph attribute ``"partition"``.

    Raises
    ------
    NotImplementedError
        If a directed graph or loops are requested.
    networkx.NetworkXError
        If the model parameters are invalid.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> list(nx.stochastic_block_model([2, 2], [[1, 0], [0, 1]], backend="gpucd").edges)
    [(0, 1), (2, 3)]
    """
    _check_simple_graph(directed, selfloops)
    if len(p) != len(sizes) or any(len(row) != len(sizes) for row in p):
        raise nx.NetworkXError(f"p must have shape ({len(sizes)}, {len(sizes)}), to match sizes.")
    matrix = np.array(p, np.float64).reshape(len(sizes), len(sizes))
    if (abs(matrix - matrix.T) <= _SYMMETRY_TOLERANCE).all():
        matrix = np.triu(matrix) + np.triu(matrix, 1).T
    if nodelist is not None and not len(nodelist) == len(set(nodelist)) == sum(sizes):
        raise nx.NetworkXError(f"nodelist must contain sum(sizes)={sum(sizes):,} distinct nodes.")
    nonempty = np.flatnonzero(sizes)
    matrix = matrix[np.ix_(nonempty, nonempty)]
    return _sample_graph(partial(models.SBM, p=matrix), sizes, nodelist, seed, device)


def random_partition_graph(
    sizes: Sequence[int],
    p_in: float,
    p_out: float,
    seed: Any = None,
    directed: bool = False,
    *,
    device: str = "auto",
) -> Any:
    """Sample a planted partition model with the given block sizes.

    Parameters
    ----------
    sizes : sequence of int
        The number of nodes in each block.
    p_in : float
        The edge probability within a block.
    p_out : float
        The edge probability between blocks.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    directed : bool, default False
        Only False is supported.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    networkx.Graph
        A graph with the node attribute ``"block"`` and the graph attribute ``"partition"``.

    Raises
    ------
    NotImplementedError
        If a directed graph or loops are requested.
    networkx.NetworkXError
        If the model parameters are invalid.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> list(nx.random_partition_graph([2, 2], 1, 0, backend="gpucd").edges)
    [(0, 1), (2, 3)]
    """
    _check_simple_graph(directed)
    return _sample_graph(partial(models.PlantedPartition, p_in=p_in, p_out=p_out), sizes, None, seed, device)


def planted_partition_graph(
    l: int,  # noqa: E741
    k: int,
    p_in: float,
    p_out: float,
    seed: Any = None,
    directed: bool = False,
    *,
    device: str = "auto",
) -> Any:
    """Sample a planted partition model with equal block sizes.

    Parameters
    ----------
    l : int
        The number of blocks.
    k : int
        The number of nodes in each block.
    p_in : float
        The edge probability within a block.
    p_out : float
        The edge probability between blocks.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    directed : bool, default False
        Only False is supported.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    networkx.Graph
        A graph with the node attribute ``"block"`` and the graph attribute ``"partition"``.

    Raises
    ------
    NotImplementedError
        If a directed graph or loops are requested.
    networkx.NetworkXError
        If the model parameters are invalid.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> list(nx.planted_partition_graph(2, 2, 1, 0, backend="gpucd").edges)
    [(0, 1), (2, 3)]
    """
    return random_partition_graph([k] * l, p_in, p_out, seed, directed, device=device)


def gaussian_random_partition_graph(
    n: int,
    s: float,
    v: float,
    p_in: float,
    p_out: float,
    directed: bool = False,
    seed: Any = None,
    *,
    device: str = "auto",
) -> Any:
    """Sample a planted partition model with normally distributed block sizes.

    Parameters
    ----------
    n : int
        The number of nodes.
    s : float
        The mean block size.
    v : float
        The shape parameter. Block sizes have standard deviation ``s / v + 0.5``.
    p_in : float
        The edge probability within a block.
    p_out : float
        The edge probability between blocks.
    directed : bool, default False
        Only False is supported.
    seed : int, random state or None, optional
        The seed. None uses fresh entropy.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Returns
    -------
    networkx.Graph
        A graph with the node attribute ``"block"`` and the graph attribute ``"partition"``.

    Raises
    ------
    NotImplementedError
        If a directed graph or loops are requested.
    networkx.NetworkXError
        If the model parameters are invalid.

    Examples
    --------
    >>> import gpucd
    >>> import networkx as nx
    >>> len(nx.gaussian_random_partition_graph(100, 10, 10, 0.5, 0.01, seed=0, backend="gpucd"))
    100
    """
    _check_simple_graph(directed)
    if s > n:
        raise nx.NetworkXError(f"s must be at most n={n}; got {s}.")
    rng, sizes, remaining = np.random.default_rng(as_seed(seed)), [], n
    while remaining > 0:
        if (size := min(int(rng.normal(s, abs(s / v + 0.5))), remaining)) > 0:
            sizes.append(size)
            remaining -= size
    return random_partition_graph(sizes, p_in, p_out, rng, device=device)


def _check_simple_graph(directed: bool, selfloops: bool = False) -> None:
    if directed or selfloops:
        raise NotImplementedError(f"directed and selfloops must be False; got {directed} and {selfloops}.")


def _sample_graph(
    create_model: Callable[..., models.Model], sizes: Sequence[int], nodelist: Any, seed: Any, device: str
) -> Any:
    """Sample a NetworkX graph from the model that `create_model` returns for the nonzero `sizes`."""
    if nonempty_sizes := [size for size in sizes if size]:
        try:
            model = create_model(nonempty_sizes)
        except ValueError as error:
            raise nx.NetworkXError(str(error)) from None
        names = None if nodelist is None else np.fromiter(nodelist, object, len(nodelist))
        graph = to_networkx(model.sample(as_seed(seed), device)[0].to("cpu").data._replace(names=names))
    else:
        graph = nx.Graph()
    nodes = iter(graph)
    blocks = [set(islice(nodes, int(size))) for size in sizes]
    for index, block in enumerate(blocks):
        graph.add_nodes_from(block, block=index)
    graph.graph.update(partition=blocks, name="stochastic_block_model")
    return graph
