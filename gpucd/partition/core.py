"""The Partition type, and the conversion of labels to canonical form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend, get_array_backend, select_backend
from gpucd.graph import Graph
from gpucd.graph.kinds import get_sided_names, mark_columns
from gpucd.graph.names import (
    SIDES,
    add_sides,
    as_index,
    as_names,
    as_read_only,
    as_vector,
    as_vertex_index,
    build_error,
    check_consistent_types,
    check_length,
    count_row_names,
    factorize,
    get_item,
    match_names,
)
from gpucd.graph.objects import is_library_instance
from gpucd.partition.communities import (
    check_unambiguous,
    is_clustering,
    is_collection_of,
    read_clustering,
    read_vertex_sets,
)


class Partition:
    """An assignment of every vertex to one community.

    Communities are numbered from 0 by decreasing size, with ties broken by the smallest vertex index.

    Parameters
    ----------
    labels : labels-like
        One integer or string per vertex: a list, an array of any supported library, a pandas or cuDF
        Series, a dict or a Partition. Or the communities: a list of vertex sets, or an igraph clustering.
        All but a list or array of labels also provide the vertex names.
    names : array-like, optional
        The vertex names. If `labels` has names, it is reordered to match.

    Attributes
    ----------
    n_communities : int
        The number of communities.
    names : numpy.ndarray or None
        The name of each vertex, or None if vertices are identified by index.
    community_names : numpy.ndarray or None
        The caller's label of each community, or None if communities are identified by number.
    quality : float or None
        The quality that the detection reached, or None if the labels are not a detection result.
    device_labels : numpy.ndarray or cupy.ndarray
        The int32 labels on the device that computed them. Do not modify them.

    Raises
    ------
    ValueError
        If a label is missing or fractional, or if `labels` does not match `names`.

    Examples
    --------
    >>> import gpucd
    >>> partition = gpucd.Partition(["x", "y", "y"])
    >>> partition.labels.tolist(), partition.community_names.tolist()
    ([1, 0, 0], ['y', 'x'])
    """

    backend: Backend
    device_labels: Array
    n_communities: int
    names: np.ndarray | None
    community_names: np.ndarray | None = None
    quality: float | None
    settings: Any = None  # the DetectionSettings of a detection result. For internal use; not pickled.
    n_rows: int | None = None  # of the bipartite graph that it was detected on
    _levels: Callable[[], list[np.ndarray]] | list[np.ndarray] | None

    def __init__(self, labels: Any, names: Any = None) -> None:
        labels = list(labels) if isinstance(labels, Iterator) else labels
        values, value_names = split_labels(labels, "labels")
        names = value_names if names is None else as_names(names, "names")
        if names is not None:
            values = to_vertex_order(values, value_names, len(names), names, "labels")
        self.backend = get_array_backend(values)
        self.device_labels, self.n_communities = renumber_labels(self.backend, values, "labels")
        self.names, self.quality, self._levels = names, None, None
        self.n_rows = labels.n_rows if isinstance(labels, Partition) and names is None else None
        if not is_collection_of(labels, Set):
            representatives = find_representatives(self.backend, self.device_labels, self.n_communities)
            self.community_names = as_read_only(select_original_labels(labels, values, representatives))

    @classmethod
    def from_device(
        cls,
        device_labels: Array,
        n_communities: int,
        graph: Graph,
        quality: float | None,
        levels: Callable[[], list[np.ndarray]] | None,
    ) -> Partition:
        """Wrap canonical int32 labels on the graph's device, without validation. For internal use."""
        partition = cls.__new__(cls)
        partition.backend, partition.names, partition.n_rows = graph.backend, graph.names, graph.n_rows
        partition.device_labels, partition.n_communities = device_labels, n_communities
        partition.quality, partition._levels = quality, levels
        return partition

    @cached_property
    def labels(self) -> np.ndarray:
        """The community of each vertex: a read-only int32 array."""
        return as_read_only(self.backend.to_host(self.device_labels))

    @property
    def row_labels(self) -> np.ndarray:
        """The `labels` of the row vertices of a bipartite graph."""
        return as_read_only(self.labels[self._get_row_mask()])

    @property
    def column_labels(self) -> np.ndarray:
        """The `labels` of the column vertices of a bipartite graph."""
        return as_read_only(self.labels[~self._get_row_mask()])

    def _get_row_mask(self) -> np.ndarray:
        if self.n_rows is not None:
            return np.arange(len(self)) < self.n_rows
        if self.names is None or count_row_names(self.names) is None:
            raise AttributeError("Only the partition of a bipartite graph has row_labels and column_labels.")
        return ~mark_columns(self.names)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of vertices in each community, as a read-only array."""
        return as_read_only(np.bincount(self.labels, minlength=self.n_communities))

    @property
    def levels(self) -> list[np.ndarray]:
        """The labels at each level of the hierarchy, finest first. The last level equals `labels`."""
        levels = self._levels
        if callable(levels):
            with self.backend.activate():
                levels = self._levels = levels()
        return [as_read_only(level) for level in levels or [self.labels]]

    def communities(self) -> list[set[Any]]:
        """Return the communities as sets of vertices.

        Returns
        -------
        list of set
            The vertex names of each community, or the vertex indices if there are no names.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Partition([5, 3, 3]).communities()
        [{1, 2}, {0}]
        """
        order = np.argsort(self.labels, kind="stable")
        members = (order if self.names is None else self.names[order]).tolist()
        ends, sizes = np.cumsum(self.sizes).tolist(), self.sizes.tolist()
        return [set(members[end - size : end]) for end, size in zip(ends, sizes, strict=True)]

    def to_series(self) -> Any:
        """Return the labels as a pandas Series.

        Returns
        -------
        pandas.Series
            The label of each vertex, from `community_names` if there are any. It is named ``"community"``,
            and its index ``"vertex"``. For a bipartite graph with names, the index also has a ``"side"``.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.Partition({"a": 5, "b": 3, "c": 3}).to_series().to_dict()
        {'a': 5, 'b': 3, 'c': 3}
        """
        import pandas as pd

        index = as_vertex_index(self.names, len(self))
        return pd.Series(self.get_original_labels(self.labels), index=index, name="community", copy=True)

    def get_original_labels(self, numbers: np.ndarray) -> np.ndarray:
        """Return the name, or else the number, of each of the communities `numbers`. For internal use."""
        return numbers if self.community_names is None else self.community_names[numbers]

    def __getitem__(self, vertex: Any) -> Any:
        """Return the label in `to_series` of the vertex with this name, or index if there are no names."""
        index = self._vertex_index
        if vertex not in index and self.names is None and self.n_rows is not None:
            index = self._sided_vertex_index
        elif vertex not in index:  # the name of a row or a column may lack its side
            candidates = as_vector([(side, vertex) for side in SIDES], "vertex")
            known = candidates[[name in index for name in candidates]]
            vertex = add_sides(as_vector([vertex], "vertex"), known).tolist()[0]
        return get_item(self.get_original_labels(self.labels[[index.get_loc(vertex)]]), 0)

    __iter__ = None  # otherwise Python iterates by calling __getitem__ with 0, 1, ...

    def __getattribute__(self, name: str) -> Any:
        # pandas gets __iter__ to recognize a column, and would store a non-iterable in every row.
        if name == "__iter__":
            remedy = "Use to_series() to match a table by vertex name, or labels to match by position."
            raise TypeError(f"A Partition is not iterable, and is not a column. {remedy}")
        return object.__getattribute__(self, name)

    @cached_property
    def _vertex_index(self) -> Any:
        return as_index(np.arange(len(self)) if self.names is None else self.names)

    @cached_property
    def _sided_vertex_index(self) -> Any:
        return as_index(np.asarray(get_sided_names(self.names, self.n_rows, len(self))))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.labels, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.device_labels)

    def __getstate__(self) -> tuple[Any, ...]:
        levels = None if self._levels is None else self.levels
        optional_fields = self.community_names, self.n_rows
        return self.labels, self.n_communities, self.names, self.quality, levels, *optional_fields

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.device_labels, self.n_communities, names, self.quality, self._levels = state[:5]
        self.community_names, self.n_rows = (*state[5:], None, None)[:2]  # stored pickles may lack them
        self.backend, self.names = select_backend("cpu"), None if names is None else as_read_only(names)

    def __repr__(self) -> str:
        quality = "" if self.quality is None else f", quality {self.quality:.6g}"
        return f"<Partition: {len(self):,} vertices in {self.n_communities:,} communities{quality}>"


def split_labels(data: Any, parameter: str, device: str = "auto") -> tuple[Array, np.ndarray | None]:
    """Like `split_names`, and also accept sets of vertices and igraph clusterings."""
    if is_clustering(data):
        return read_clustering(data, parameter)
    data = list(data) if isinstance(data, Iterator) else data
    if is_collection_of(data, Set):
        return read_vertex_sets(data, parameter)
    check_unambiguous(data, parameter)
    return split_names(data, parameter, device)


def split_names(data: Any, parameter: str, device: str = "auto") -> tuple[Array, np.ndarray | None]:
    """Return per-vertex `data` as an array for use on `device`, and its vertex names or None."""
    check_length(data, parameter)
    if isinstance(data, Partition):
        return data.device_labels, data.names
    if isinstance(data, Mapping):
        return as_vector(data.values(), parameter), as_names(list(data), parameter)
    is_series = is_library_instance(data, "pandas.Series", "cudf.Series")
    values = as_vector(data, parameter, device)
    check_length(values, parameter)  # an object with only the CUDA array interface has no length
    return values, as_names(data.index, parameter) if is_series else None


def to_vertex_order(
    values: Array, value_names: np.ndarray | None, n: int, names: np.ndarray | None, parameter: str
) -> Array:
    """Reorder `values` from `value_names`, if any, to `names`, which defaults to ``range(n)``."""
    if value_names is None:
        if len(values) != n:
            problem = f" has {len(values):,} entries for {n:,} vertices."
            error = build_error(parameter, problem, "Provide one per vertex, in vertex order.")
            raise error.add_remedy("Or pass a Series or dict keyed by vertex name.", is_python_only=True)
        return values
    names = np.arange(n) if names is None else names
    if value_names is names or np.array_equal(value_names, names):
        return values
    array_backend = get_array_backend(values)
    with array_backend.activate():
        return values[array_backend.to_device(match_names(names, value_names, parameter))]


def find_representatives(backend: Backend, codes: Array, n_communities: int) -> np.ndarray:
    """Return the first vertex of each community."""
    xp, n = backend.xp, len(codes)
    with backend.activate():
        representatives = xp.full(n_communities, n, np.int32)
        xp.minimum.at(representatives, codes, xp.arange(n, dtype=np.int32))
        return backend.to_host(representatives)


def select_original_labels(data: Any, values: Array, indices: np.ndarray) -> np.ndarray:
    """Return the caller's labels at `indices` of `values`, which `split_labels` took from `data`."""
    backend = get_array_backend(values)
    with backend.activate():
        selected = backend.to_host(values[backend.to_device(indices)])
    return data.get_original_labels(selected) if isinstance(data, Partition) else selected


def renumber_labels(backend: Backend, labels: Array, parameter: str) -> tuple[Array, int]:
    """Return new canonical int32 labels on the device of `backend`, and the number of communities."""
    if labels.dtype.kind not in "biuf":
        labels, unique_values = factorize(labels, parameter)
        check_consistent_types(unique_values, parameter)
    xp, n = backend.xp, len(labels)
    with backend.activate():
        if n == 0:
            return xp.empty(0, np.int32), 0
        labels = backend.to_device(labels)
        if labels.dtype == np.float32:  # a GPU flushes subnormal float32 values to the label 0
            labels = backend.to_float64(labels)
        if labels.dtype.kind == "f":
            invalid_indices = xp.flatnonzero(~xp.isfinite(labels) | (labels != xp.floor(labels)))
            if len(invalid_indices):
                vertex = int(invalid_indices[0])
                problem = " must contain an integer or a string for every vertex"
                raise build_error(parameter, f"{problem}; got {get_item(labels, vertex)} at index {vertex}.")
        return backend.rank_labels(labels)
