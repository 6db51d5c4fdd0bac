"""Community detection on the snapshots of a changing graph."""

from __future__ import annotations

from typing import Any

from gpucd._utils.progress import Progress, track_progress
from gpucd._utils.seeds import Seed, draw_seeds
from gpucd.graph import Graph
from gpucd.graph.names import find_names
from gpucd.partition.core import split_names
from gpucd.qualities import Quality, get_quality
from gpucd.tracking.result import Tracking
from gpucd.tracking.snapshots import get_vertex_names, read_snapshots
from gpucd.tracking.tracker import Tracker


def track_communities(
    snapshots: Any,
    quality: Any = "modularity",
    resolution: float | None = None,
    seed: Seed = 0,
    *,
    time: str | int | None = None,
    period: Any = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | None = "weight",
    duplicates: str | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    progress: Progress = None,
    device: str = "auto",
) -> Tracking:
    """Find the communities of each snapshot of a graph, with ids that persist over time.

    Each snapshot starts from the communities of the previous one. They merge or split where the gain exceeds
    the sampling noise, or where keeping them would lose over 2% of the objective of a run from scratch.

    Parameters
    ----------
    snapshots : list or dict of graph-like, or a table of edges
        Any inputs that `Graph` accepts, in chronological order; the keys of a dict are their times. Or a
        pandas, cuDF, polars or Arrow table with a `time` column. Vertices are matched by name, or by index
        if they have no names, and may be absent from any snapshot.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        As in `leiden`. The vertex weights of a `Quality` may be a Series or dict for all snapshots.
    resolution : float, optional
        As in `leiden`.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same result on every device. None uses fresh entropy.
    time : str or int, optional
        The name or index of the table's time column: numbers, dates, periods, an ordered categorical, or
        text with an unambiguous order, such as ``"2024-03"`` or ``"week 9"``.
    period : str or float, optional
        Groups the times into snapshots: for dates a pandas period such as ``"M"``, ``"W"`` or ``"6h"``, and
        for numbers the length of an interval. By default each distinct time is a snapshot.
    source, target : str or int, optional
        As in `Graph`.
    weight : str or None, default "weight"
        As in `Graph`.
    duplicates : {"sum", "max"}, optional
        As in `Graph`, within each snapshot.
    directed, bipartite : bool, optional
        As in `Graph`.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Tracking
        The id of each vertex in each snapshot, and the births, deaths, merges and splits.

    Raises
    ------
    ValueError
        If an argument is invalid, the order of the times is ambiguous, or raw timestamps lack a `period`.

    Examples
    --------
    >>> import gpucd
    >>> from itertools import combinations
    >>> together = list(combinations("abcdef", 2))
    >>> apart = [*combinations("abcd", 2), ("e", "f")]
    >>> gpucd.track_communities({"May": together, "June": apart}).events
       time  event  community before   after  size
    0  June  split          0   (0,)  (0, 1)     6
    """
    resolution, seeds = get_quality(quality).check_resolution(resolution), draw_seeds(seed)
    options = {
        "source": source,
        "target": target,
        "duplicates": duplicates,
        "directed": directed,
        "bipartite": bipartite,
    }
    given = {name: value for name, value in options.items() if value is not None}
    with track_progress(progress, "Tracking") as report:
        sequence = read_snapshots(snapshots, time, period, device, given | {"weight": weight})
        tracker = Tracker(sequence)
        for index, graph in enumerate(sequence.graphs):
            report(index / len(sequence.graphs))
            tracker.add_snapshot(get_quality(_restrict_quality(quality, graph)), resolution, seeds)
    return Tracking(sequence.times, sequence.names, sequence.vertices, tracker.partitions, tracker.events)


def _restrict_quality(quality: Any, graph: Graph) -> Any:
    """Drop the named vertex weights of the vertices that `graph` lacks."""
    if not isinstance(quality, Quality):
        return quality
    values, names = split_names(quality.vertex_weights, "vertex_weights", "cpu")
    if names is None:
        return quality
    is_present = find_names(names, get_vertex_names(graph.names, graph.n_vertices, graph.n_rows)) >= 0
    return Quality(
        dict(zip(names[is_present].tolist(), values[is_present.nonzero()[0]].tolist(), strict=True))
    )
