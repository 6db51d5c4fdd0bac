"""How the communities change with the resolution."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.progress import Progress
from gpucd._utils.seeds import Seed, draw_seeds, offset_seeds
from gpucd._utils.validation import check_integer
from gpucd.detection.agreement import compute_mean_correlation
from gpucd.detection.batches import check_partition_memory, detect_many
from gpucd.detection.row_choice import choose_row
from gpucd.graph import Graph, as_graph
from gpucd.partition import Partition
from gpucd.qualities import get_quality, score

DEFAULT_MULTIPLES = np.ldexp(np.tile([1, math.sqrt(2)], 9), np.arange(-8, 10) // 2)[:-1]  # 1/16 to 16
TIE_TOLERANCE = 1e-12
PARALLEL_TOLERANCE = 1e-9  # relative to the slope


@dataclass(frozen=True, eq=False)
class Profile:
    """The result of `resolution_profile`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each resolution, with `resolution`, `n_communities`, `quality`, `stability`, and the range
        from `best_from` to `best_to` in which no other row's partition has a higher quality.
    partitions : list of Partition
        The best run of each row.
    graph : Graph
        The input graph.
    """

    table: Any
    partitions: list[Partition]
    graph: Graph

    @cached_property
    def best_row(self) -> int:
        """The index of `get_best_partition`'s result in `table` and `partitions`."""
        resolutions, stabilities = (self.table[name].to_numpy() for name in ("resolution", "stability"))
        modularities = np.array([score(self.graph, partition) for partition in self.partitions])
        return choose_row(resolutions, self.partitions, stabilities, modularities)

    def get_best_partition(self) -> Partition:
        """Return the partition with the highest product of modularity, stability and persistence.

        The modularity is that at resolution 1. The persistence is the partition's mean correlation with
        those from half to twice its resolution, weighted by their modularity. A single community or all
        singletons is returned only if every row is one of the two.

        Returns
        -------
        Partition
            ``partitions[best_row]``. Whether it is more than noise is for `assess` to test.

        Examples
        --------
        >>> import gpucd
        >>> graph, truth = gpucd.models.RingOfCliques(40, 5).sample(seed=0)
        >>> gpucd.resolution_profile(graph).get_best_partition().n_communities
        40
        """
        return self.partitions[self.best_row]

    def __repr__(self) -> str:
        return str(self.table.to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.table.to_html(index=False))


def resolution_profile(
    graph: Any,
    resolutions: Iterable[float] | None = None,
    quality: Any = "modularity",
    repeats: int = 5,
    seed: Seed = 0,
    *,
    optimizer: str = "leiden",
    progress: Progress = None,
    device: str = "auto",
) -> Profile:
    """Detect communities at many resolutions and seeds in one batch.

    A partition that is best over a wide range and has a stability near 1 marks a scale of the graph.
    `Profile.get_best_partition` chooses one.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    resolutions : sequence of float, optional
        Positive values. The default is 17 values from 1/16 to 16 times the default resolution.
    quality : str or Quality, default "modularity"
        A quality that has a resolution: ``"modularity"``, ``"cpm"`` or a `Quality`.
    repeats : int, default 5
        The number of runs at each resolution. The stability is the mean correlation between them.
    seed : int, numpy.random.Generator or None, default 0
        The source of the seeds of the runs.
    optimizer : {"leiden", "louvain"}, default "leiden"
        The algorithm.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Profile
        The table and the best partition at each resolution.

    Raises
    ------
    ValueError
        If an argument is invalid, or `quality` has no resolution.

    References
    ----------
    .. [1] V. A. Traag, G. Krings and P. Van Dooren, "Significant scales in community structure",
       Scientific Reports 3, 2930, 2013.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.resolution_profile(graph, [0.25, 1, 4]).table["best_to"].round(3).tolist()
    [0.286, 2.625, inf]
    """
    import pandas as pd

    function = get_quality(quality)
    if not function.has_resolution:
        raise InputError(Argument("quality"), f" must have a resolution, as cpm does; got {function.name!r}.")
    repeats, graph = check_integer("repeats", repeats), as_graph(graph, device)
    if resolutions is None:
        resolutions = DEFAULT_MULTIPLES * function.compute_default_resolution(graph)
    is_sequence = isinstance(resolutions, Iterable) and not isinstance(resolutions, str)
    if is_sequence and isinstance(resolutions, Sized):
        check_partition_memory(len(resolutions) * repeats, graph)
    grid = np.unique([function.check_resolution(value) for value in resolutions] if is_sequence else [])
    if not len(grid) or not (grid > 0).all():
        raise InputError(Argument("resolutions"), " must be a list of one or more positive numbers.")

    check_partition_memory(len(grid) * repeats, graph)
    seeds = offset_seeds(draw_seeds(seed), np.arange(repeats))
    partitions = detect_many(graph, optimizer, quality, grid, seeds, grid=True, progress=progress)
    groups = [partitions[first : first + repeats] for first in range(0, len(partitions), repeats)]
    best = [max(runs, key=lambda run: run.quality or 0) for runs in groups]
    values = np.array([partition.quality for partition in best])
    intercepts = np.array([score(graph, partition, quality, 0) for partition in best])
    low, high = _find_optimal_ranges(intercepts, (intercepts - values) / grid)
    counts = [partition.n_communities for partition in best]
    columns = {"resolution": grid, "n_communities": counts, "quality": values}
    columns |= {"stability": list(map(_compute_stability, groups)), "best_from": low, "best_to": high}
    return Profile(pd.DataFrame(columns), best, graph)


def _compute_stability(runs: list[Partition]) -> float:
    if len(runs) < 2 or len(runs[0]) < 2:
        return math.nan
    backend = runs[0].backend
    with backend.activate():
        return compute_mean_correlation(backend, backend.xp.stack([run.device_labels for run in runs]))


def _find_optimal_ranges(intercepts: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the range in which each line ``intercept - resolution * slope`` is the maximum, or NaN.

    Only the lines of the upper envelope that are nearest in slope can bound a line's range.
    """
    envelope = _find_upper_envelope(intercepts, slopes)
    positions = np.searchsorted(slopes[envelope], slopes)[:, None] + np.arange(-2, 3)
    adjacent = envelope[positions.clip(0, len(envelope) - 1)]
    intercept_gaps, slope_gaps = (
        intercepts[:, None] - intercepts[adjacent],
        slopes[:, None] - slopes[adjacent],
    )
    is_parallel = _is_parallel(intercept_gaps, slope_gaps, slopes[adjacent])
    crossings = intercept_gaps / np.where(is_parallel, 1, slope_gaps)
    low = np.where(~is_parallel & (slope_gaps < 0), crossings, 0).max(axis=1, initial=0)
    high = np.where(~is_parallel & (slope_gaps > 0), crossings, np.inf).min(axis=1)
    is_dominated = (low > high) | (is_parallel & (intercept_gaps < -TIE_TOLERANCE)).any(axis=1)
    return np.where(is_dominated, np.nan, low), np.where(is_dominated, np.nan, high)


def _is_parallel(intercept_gap: Any, slope_gap: Any, slope: Any) -> Any:
    """Return whether two lines are parallel or equal, up to rounding. The arguments may be arrays."""
    is_equal = (abs(intercept_gap) <= TIE_TOLERANCE) & (abs(slope_gap) <= TIE_TOLERANCE)
    return (abs(slope_gap) <= PARALLEL_TOLERANCE * abs(slope)) | is_equal


def _find_upper_envelope(intercepts: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return the indices of the lines that are the maximum somewhere, by ascending slope."""
    stack: list[tuple[int, float]] = []  # a line, and the resolution below which it exceeds the previous one
    for line in np.argsort(slopes, kind="stable").tolist():
        crossing = math.inf
        while stack:
            top, top_crossing = stack[-1]
            intercept_gap, slope_gap = intercepts[line] - intercepts[top], slopes[line] - slopes[top]
            if _is_parallel(intercept_gap, slope_gap, slopes[top]):
                crossing = math.inf if intercept_gap > 0 else -math.inf
            else:
                crossing = intercept_gap / slope_gap
            if crossing < top_crossing:
                break
            stack.pop()
        if crossing > -math.inf:
            stack.append((line, crossing))
    return np.array([line for line, _ in stack])
