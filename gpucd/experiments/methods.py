"""Named community detection methods."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

from gpucd._backend.arrays import PerJob
from gpucd._engine import Batch
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import Seed, draw_seed
from gpucd._utils.validation import check_choice
from gpucd.detection import detect_many, get_optimizer, leiden, louvain, solve
from gpucd.detection.optimizers import MULTILEVEL_OPTIMIZERS, OPTIMIZERS
from gpucd.detection.solver import SolverResult
from gpucd.experiments.baselines import BASELINE_KINDS, BASELINES, check_baseline_options, import_igraph
from gpucd.experiments.identity import compute_digest, format_parameter, get_function_name
from gpucd.graph import BIPARTITE, DIRECTED, UNDIRECTED, Graph, as_graph
from gpucd.partition import Partition, align_labels
from gpucd.qualities import Projection, Quality, QualityFunction, get_quality
from gpucd.similarity import PairIndex


@dataclass(frozen=True)
class Method:
    """A community detection method: a built-in optimizer with a quality, a baseline or a user function.

    Parameters
    ----------
    optimizer : str or callable, default "leiden"
        "leiden", "louvain", "label_propagation" or "spectral"; igraph's "infomap", "walktrap" or
        "fast_greedy"; or a function. That is called as ``optimizer(graph, seed, **options)`` with a `Graph`,
        and returns labels, a list of sets of vertices, or an igraph clustering.
    quality : str, Quality, Projection or PairIndex, default "modularity"
        The quality to optimize, as for `leiden`. For a function or a method of igraph, it scores the result.
    resolution : float, optional
        The resolution of `quality`, as for `leiden`.
    name : str, optional
        The name in a sweep's table. By default it is built from the other arguments.
    iterations : int, default 1
        As for `leiden`. Applies only to Leiden and Louvain.
    n_communities : int, optional
        As for `spectral`. Applies only to that optimizer.
    initial : str or Method, optional
        A built-in optimizer or method. Leiden or Louvain starts from its result for the same seed.
    options : dict, optional
        Keyword arguments of a function, ``trials`` of "infomap" or ``steps`` of "walktrap". Each is a column
        of a sweep's table.
    version : str, optional
        Identifies a function in a stored sweep, instead of the digest of its code.

    Raises
    ------
    InputError
        If an argument is invalid or does not apply to `optimizer`.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.Method("louvain", "cpm", 0.25).name
    'louvain(cpm, 0.25)'
    """

    optimizer: str | Callable[[Graph, int], Any] = "leiden"
    quality: str | Quality | Projection | PairIndex = "modularity"
    resolution: float | None = None
    name: str | None = None
    _: KW_ONLY
    iterations: int = 1
    n_communities: int | None = None
    initial: str | Method | None = None
    options: Mapping[str, Any] | None = field(default=None, hash=False)
    version: str | None = None

    def __post_init__(self) -> None:
        resolution = get_quality(self.quality).check_resolution(self.resolution)
        if self.resolution is not None:
            object.__setattr__(self, "resolution", resolution)
        if not callable(self.optimizer):
            check_choice("optimizer", self.optimizer, (*OPTIMIZERS, *BASELINES))
            if self.version is not None:
                raise InputError(Argument("version"), " applies only to a user function. Omit it.")
        if self.is_external:
            for argument, default in ("iterations", 1), ("n_communities", None):
                if getattr(self, argument) != default:
                    raise InputError(Argument(argument), f" does not apply to {self._base_name}. Omit it.")
            object.__setattr__(self, "options", self._check_options())
        elif self.options:
            raise InputError(f"{self.optimizer} has no option {next(iter(self.options))!r}.")
        else:
            optimizer = self._get_optimizer()
            object.__setattr__(self, "iterations", optimizer.iterations)
            object.__setattr__(self, "n_communities", getattr(optimizer, "n_communities", None))
        if self.initial is not None:
            object.__setattr__(self, "initial", self._check_initial())
        if self.name is None:
            object.__setattr__(self, "name", self._build_default_name())
        elif not isinstance(self.name, str) or not self.name:
            raise InputError(Argument("name"), f" must be a nonempty string; got {self.name!r}.")

    @property
    def is_external(self) -> bool:
        """Whether the method is a function or igraph's, and so runs unbatched. For internal use."""
        return callable(self.optimizer) or self.optimizer in BASELINES

    @property
    def _optimizer_kinds(self) -> tuple[str, ...]:
        if callable(self.optimizer) or self.optimizer in MULTILEVEL_OPTIMIZERS:
            return UNDIRECTED, DIRECTED, BIPARTITE
        return BASELINE_KINDS.get(self.optimizer, (UNDIRECTED,))

    def check_kind(self, kind: str, model_name: str) -> None:
        """Raise unless a sweep can run and score the method on a model of this `kind`. For internal use."""
        is_supported = kind in self._optimizer_kinds and kind in get_quality(self.quality).kinds
        if not is_supported:
            problem = f"The method {self.name!r} does not support {kind} graphs, such as {model_name!r}."
            raise InputError(problem, remedy="Omit the method, or sweep these graphs separately.")
        if isinstance(self.initial, Method):
            self.initial.check_kind(kind, model_name)

    def get_function(self) -> Callable[[Graph, int], Any]:
        """Return the function of an external method, with its options. For internal use."""
        function = self.optimizer if callable(self.optimizer) else BASELINES[self.optimizer]
        return partial(function, **self.options) if self.options else function

    @property
    def _base_name(self) -> str:
        return get_function_name(self.optimizer) if callable(self.optimizer) else self.optimizer

    def _check_options(self) -> dict[str, Any] | None:
        if not isinstance(self.options, Mapping | None):
            raise InputError(Argument("options"), f" must be a dict of keywords; got {self.options!r}.")
        options = dict(self.options or {})
        function = self.optimizer if callable(self.optimizer) else BASELINES[self.optimizer]
        if problem := find_binding_error(function, 2, options):
            arguments = ", ".join(["graph", "seed", *(f"{name}=..." for name in options)])
            raise InputError(f"Cannot call {self._base_name}({arguments}): {problem}.")
        if isinstance(self.optimizer, str):
            import_igraph(self.optimizer)
            options = check_baseline_options(options)
        return options or None

    def _format_options(self) -> dict[str, Any]:
        return {name: format_parameter(value) for name, value in (self.options or {}).items()}

    def _get_optimizer(self) -> Any:
        return get_optimizer(
            self.optimizer, self.iterations, self.quality, self.resolution, self.n_communities
        )

    def _check_initial(self) -> Method:
        if self.optimizer not in MULTILEVEL_OPTIMIZERS:
            raise InputError(Argument("initial"), " applies only to leiden and louvain. Omit it.")
        if isinstance(self.initial, str):
            return Method(check_choice("initial", self.initial, OPTIMIZERS))
        if not isinstance(self.initial, Method) or self.initial.is_external:
            problem = f" must be a built-in optimizer's name, or a Method with one; got {self.initial!r}."
            raise InputError(Argument("initial"), problem)
        return self.initial

    def _build_default_name(self) -> str:
        if not self.is_external and self.optimizer not in MULTILEVEL_OPTIMIZERS:
            return self._base_name + f"({self.n_communities})" * (self.n_communities is not None)
        quality = get_quality(self.quality).name
        details = [quality] + [repr(self.resolution)] * (self.resolution is not None)
        details += [f"{self.iterations} iterations"] * (self.iterations != 1)
        if isinstance(self.initial, Method):
            details.append(f"from {self.initial.name}")
        if self.is_external:
            options = [f"{name}={value}" for name, value in self._format_options().items()]
            details = options if details == ["modularity"] else options + details
        return f"{self._base_name}({', '.join(details)})" if details else self._base_name

    def detect(self, graph: Any, seed: Seed = 0, *, device: str = "auto") -> Partition:
        """Run the method on one graph.

        Parameters
        ----------
        graph : Graph or any input that `Graph` accepts
            The graph to partition.
        seed : int, numpy.random.Generator or None, default 0
            The random seed. A row's seed reproduces that row of a sweep.
        device : str, default "auto"
            "auto", "cpu", "cuda" or "cuda:N".

        Returns
        -------
        Partition
            The detected communities.

        Raises
        ------
        ValueError
            If an argument is invalid, or a user function does not return a partition of `graph`.

        Examples
        --------
        >>> import gpucd
        >>> graph, _ = gpucd.models.RingOfCliques(4, 5).sample()
        >>> gpucd.Method("louvain").detect(graph).n_communities
        4
        """
        graph, seed = as_graph(graph, device), draw_seed(seed)
        graph.check_kind(f"The optimizer {self._base_name!r}", *self._optimizer_kinds)
        if self.is_external:
            return as_partition(self.get_function()(graph, seed), graph, "The method's result")
        if self.optimizer not in MULTILEVEL_OPTIMIZERS:
            return detect_many(graph, self._base_name, seed=seed, n_communities=self.n_communities)[0]
        algorithm = leiden if self.optimizer == "leiden" else louvain
        initial = self.initial.detect(graph, seed) if isinstance(self.initial, Method) else None
        return algorithm(
            graph, self.quality, self.resolution, seed, initial=initial, iterations=self.iterations
        )

    def to_manifest_entry(self) -> dict[str, Any]:
        """Return the values that identify this method in a sweep's manifest. For internal use."""
        optimizer = self.optimizer
        if callable(optimizer):
            optimizer = f"function {compute_digest(optimizer) if self.version is None else self.version}"
        entry: dict[str, Any] = {
            "optimizer": optimizer,
            "quality": self.quality if isinstance(self.quality, str) else compute_digest(self.quality),
            "resolution": self.resolution,
            "iterations": self.iterations,
        }
        if self.n_communities is not None:
            entry["n_communities"] = self.n_communities
        if isinstance(self.initial, Method):
            entry["initial"] = self.initial.to_manifest_entry()
        if self.options:
            entry |= {"options": self._format_options(), "options_digest": compute_digest(self.options)}
        if optimizer in BASELINES:
            entry["igraph"] = import_igraph(optimizer).__version__
        return entry


def find_binding_error(function: Any, positional_count: int, keywords: Mapping[str, Any]) -> str | None:
    """Return why `function` does not accept such arguments, or None if it does or has no signature."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*[None] * positional_count, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:
        pass
    return None


def bind_quality(method: Method, batch: Batch) -> QualityFunction:
    quality = get_quality(method.quality)
    return quality.bind(batch, quality.check_resolution(method.resolution))


def solve_method(method: Method, batch: Batch, quality: QualityFunction, seeds: PerJob) -> SolverResult:
    """Run a built-in method on each job of `batch`. `quality` is the result of `bind_quality`."""
    initial, labels = method.initial, None
    if isinstance(initial, Method):
        labels = solve_method(initial, batch, bind_quality(initial, batch), seeds).solution.labels
    return solve(quality, method._get_optimizer(), seeds, labels=labels)


def as_partition(result: Any, graph: Graph, description: str) -> Partition:
    """Convert labels, a list of vertex sets or an igraph clustering to a Partition on the graph's device."""
    if result is None:
        raise ValueError(f"{description} must have one label per vertex; got None.")
    return Partition.from_device(*align_labels(result, graph, description), graph, None, None)
