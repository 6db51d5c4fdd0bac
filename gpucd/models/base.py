"""The base class of the models: equality by parameters, seed handling and batch sampling."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, TypeVar

import numpy as np

from gpucd._backend import Array, Backend, select_backend
from gpucd._backend.memory import check_host_memory, check_memory
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import GOLDEN_STRIDE, Seed, draw_seed, draw_seeds, offset_seeds
from gpucd.graph import UNDIRECTED, Graph, GraphBatch
from gpucd.graph.csr import MAX_VERTICES
from gpucd.graph.names import as_read_only
from gpucd.models.checks import whole
from gpucd.partition import Partition

T = TypeVar("T")
STREAM_BITS = 31  # key = (seed << STREAM_BITS) + the index of a random stream
_OBJECT_BYTES = 800  # the host overhead of one Graph and its Partition


@dataclass(frozen=True, eq=False)
class Samples(GraphBatch):
    """A batch of sampled graphs with the same true communities."""

    truth: Array  # int32: the canonical labels of one graph
    sizes: np.ndarray  # of the communities, on the host

    def unpack(self) -> tuple[list[Graph], list[Partition]]:
        """Return the graphs and their true partitions."""
        truth = Partition.from_device(self.truth, len(self.sizes), self.graphs[0], None, None)
        return self.graphs, [truth] * self.count


@dataclass(frozen=True, eq=False)
class Model:
    """The base class of random graph models.

    A model is immutable, and is compared, hashed and pickled by its parameters. Each community is a range
    of consecutive vertices, in the order of `community_sizes`; in a bipartite graph, one range on each side.

    Attributes
    ----------
    kind : str
        The `Graph.kind` of the samples.

    Examples
    --------
    >>> import gpucd
    >>> isinstance(gpucd.models.GirvanNewman(0.3), gpucd.models.Model)
    True
    """

    kind: ClassVar[str] = UNDIRECTED
    # Peak bytes per vertex, per edge on the CPU, and per edge on a GPU.
    _peak_bytes: ClassVar[tuple[int, int, int]] = 32, 20, 18
    _slots_per_vertex: ClassVar[int] = 1  # the rows that `_draw` uses for each vertex

    def sample(self, seed: Seed = None, device: str = "auto") -> tuple[Graph, Partition]:
        """Sample one graph. The same seed gives the same graph on every device.

        Parameters
        ----------
        seed : int, numpy.random.Generator or None, default None
            The random seed. None uses fresh entropy.
        device : str, default "auto"
            "auto", "cpu", "cuda" or "cuda:N".

        Returns
        -------
        graph : Graph
            An unweighted graph without loops or parallel edges.
        truth : Partition
            Its true communities.

        Raises
        ------
        InputError
            If `seed` is invalid.
        MemoryError
            If the result does not fit in memory.

        Examples
        --------
        >>> import gpucd
        >>> graph, truth = gpucd.models.GirvanNewman(0.3).sample(seed=0)
        >>> graph.n_vertices, truth.n_communities
        (128, 4)
        """
        graphs, truths = self.sample_batch(draw_seeds(seed), select_backend(device)).unpack()
        return graphs[0], truths[0]

    def sample_many(
        self, count: int, seed: Seed | Iterable[Seed] = None, device: str = "auto"
    ) -> tuple[list[Graph], list[Partition]]:
        """Sample independent graphs in one batch.

        Parameters
        ----------
        count : int
            The number of graphs.
        seed : int, numpy.random.Generator, None or an iterable of these, default None
            With one seed per graph, graph i equals ``sample(seed[i])``. With a single seed, the first graph
            equals ``sample(seed)``, and a larger `count` extends the same sequence.
        device : str, default "auto"
            "auto", "cpu", "cuda" or "cuda:N".

        Returns
        -------
        graphs : list of Graph
            The graphs, which are views of shared arrays.
        truths : list of Partition
            The true communities of each graph.

        Raises
        ------
        InputError
            If `count` or `seed` is invalid, or the batch exceeds 2 ** 30 vertices.
        MemoryError
            If the result does not fit in memory.

        Examples
        --------
        >>> import gpucd
        >>> graphs, truths = gpucd.models.GirvanNewman(0.3).sample_many(3, seed=0)
        >>> len(graphs), len(truths)
        (3, 3)
        """
        backend, count = select_backend(device), whole("count", count, 0)
        self._check_batch_size(backend, count)
        check_host_memory(count * _OBJECT_BYTES, f"{count:,} graphs")
        if isinstance(seed, Iterable) and not isinstance(seed, str):
            seeds = np.array([draw_seed(graph_seed) for graph_seed in islice(seed, count + 1)], np.int64)
            if len(seeds) != count:
                seed_count = f"{len(seeds):,}" if len(seeds) < count else "too many"
                problem = f"There are {seed_count} seeds for {count:,} graphs."
                raise InputError(problem, remedy=("Pass one ", Argument("seed"), ", or one per graph."))
        else:
            seeds = offset_seeds(draw_seeds(seed), np.arange(count), GOLDEN_STRIDE)
        return self.sample_batch(seeds, backend).unpack() if count else ([], [])

    def sample_batch(self, seeds: np.ndarray, backend: Backend) -> Samples:
        """Sample one graph per seed in a nonempty int64 host array. For internal use."""
        self._check_batch_size(backend, len(seeds))
        with backend.activate():
            indptr, indices = self._draw(backend, backend.to_device(seeds << STREAM_BITS))
            arrays = indptr, indices, self._get_true_labels(backend), self.community_sizes
            return Samples(backend, len(seeds), self.n_vertices, *arrays, kind=self.kind, n_rows=self._n_rows)

    @cached_property
    def community_sizes(self) -> np.ndarray:
        """The sizes of the true communities, in vertex order; ``[n_vertices]`` if the model has none."""
        return self.sizes  # type: ignore[attr-defined]

    @cached_property
    def n_vertices(self) -> int:
        """The number of vertices in a sample."""
        return int(self.community_sizes.sum())

    @property
    def edge_estimate(self) -> float:
        """An estimate of the number of edges in a sample, biased upward."""
        raise NotImplementedError

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments that determine the samples, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "strict"}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the class name and the parameters, identical in every process."""
        digest = hashlib.blake2b(type(self).__name__.encode(), digest_size=16)
        for value in self.parameters.values():
            for part in (value.indptr, value.indices, value.data) if hasattr(value, "tocsr") else (value,):
                array = np.asarray(part, "<f8") + 0.0
                digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.hexdigest()

    @property
    def _n_rows(self) -> int | None:
        return None

    def _list_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the community index and the size of each range of consecutive vertices."""
        return np.arange(len(self.community_sizes)), self.community_sizes

    def _draw(self, backend: Backend, keys: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _store(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def _get_cached(self, backend: Backend, name: str, create: Callable[[], T]) -> T:
        """Return the device value `name`, calling `create` on the first request for each backend."""
        cache = self.__dict__.setdefault("_on_devices", {})
        if (backend, name) not in cache:
            value = create()
            backend.synchronize()  # other threads read it on their own streams
            cache[backend, name] = value
        return cache[backend, name]

    def _get_true_labels(self, backend: Backend) -> Array:
        def create() -> Array:
            communities, sizes = self._list_ranges()
            ranks = np.argsort(np.argsort(-self.community_sizes, kind="stable")).astype(np.int32)
            return backend.to_device(np.repeat(ranks[communities], sizes))

        return self._get_cached(backend, "truth", create)

    def _check_batch_size(self, backend: Backend, count: int) -> None:
        n, (vertex_bytes, *edge_bytes) = self.n_vertices, self._peak_bytes
        if count * n > (max_vertices := MAX_VERTICES // self._slots_per_vertex):
            problem = f"A batch must have at most {max_vertices:,} vertices; got {count * n:,}."
            raise InputError(problem, remedy=("Lower ", Argument("count"), "."))
        edge_count = count * self.edge_estimate
        byte_count = count * n * vertex_bytes + edge_count * edge_bytes[backend.device != "cpu"]
        check_memory(backend, byte_count, f"{count * n:,} vertices and {edge_count:,.0f} edges")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return int(self.fingerprint[:15], 16)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self.__dict__[name] = as_read_only(value) if isinstance(value, np.ndarray) else value
