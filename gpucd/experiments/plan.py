"""Validate and name a sweep's arguments, and build its manifest."""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import Seed, draw_seed
from gpucd.experiments.identity import compute_digest, format_parameter, get_parameters
from gpucd.experiments.indices import get_index_name, is_label_function
from gpucd.experiments.methods import Method
from gpucd.experiments.real_graphs import RealGraph, is_graph_with_truth, is_model, is_single_graph
from gpucd.experiments.table import COLUMNS
from gpucd.experiments.version import RESULTS_VERSION
from gpucd.models import Model
from gpucd.similarity.registry import get_index


@dataclass(frozen=True)
class ModelPlan:
    """The data that a worker needs to run trials of one model."""

    name: str
    model: Any
    key: str  # a digest of the sweep's seed and the model's parameters
    methods: dict[str, Method]
    indices: dict[str, Any]
    is_unbatched: bool  # whether the sweep has an external method, so that all are timed one call at a time
    keeps_labels: bool

    @property
    def has_user_model(self) -> bool:
        return not is_built_in(self.model) and not isinstance(self.model, RealGraph)

    @property
    def measures_stability(self) -> bool:
        return isinstance(self.model, RealGraph) and self.model.truth is None

    def check_kind(self, kind: str) -> None:
        for method in self.methods.values():
            method.check_kind(kind, self.name)

    def select_methods(self, names: list[str]) -> ModelPlan:
        return replace(self, methods={name: self.methods[name] for name in names})


def is_built_in(model: Any) -> bool:
    return isinstance(model, Model) and type(model).sample is Model.sample


def build_plan(
    models: Any, methods: Any, indices: Any, seed: Seed, keeps_labels: bool = False
) -> tuple[list[ModelPlan], dict[str, Any]]:
    """Return the plan of each model, and the JSON-serializable manifest of the sweep."""
    methods = [_as_method(name, entry) for name, entry in _list_entries(methods, "methods")]
    index_entries = _list_entries(indices, "indices")
    default_names = [get_index_name(index) for _, index in index_entries]
    index_names = [name or default for (name, _), default in zip(index_entries, default_names, strict=True)]
    _check_unique_names([method.name for method in methods], "methods", "Give each Method its own name.")
    _check_unique_names(index_names, "indices", "List each once, or pass a dict from names to indices.")
    if reserved := set(index_names) & set(COLUMNS):
        raise InputError(Argument("indices"), f" must not reuse the name of the column {reserved.pop()!r}.")
    indices = {name: index for name, (_, index) in zip(index_names, index_entries, strict=True)}
    methods = {method.name: method for method in methods}
    sweep_seed = draw_seed(seed)
    entries = [(name, _as_model(name, entry)) for name, entry in _list_entries(models, "models")]
    descriptions = [_describe_model(name, model) for name, model in entries]
    _check_unique_names([name for name, _ in descriptions], "models", "Pass a dict from names to models.")
    manifest = {
        "results_version": RESULTS_VERSION,
        "seed": sweep_seed,
        "indices": {
            name: index if isinstance(index, str) else compute_digest(index)
            for name, index in indices.items()
        },
        "lower_is_better": {
            name: get_index(index).lower_is_better
            for name, index in indices.items()
            if not is_label_function(index)
        },
        "methods": {name: method.to_manifest_entry() for name, method in methods.items()},
        "models": dict(descriptions),
    }
    shared = methods, indices, any(method.is_external for method in methods.values()), keeps_labels
    plans = [
        ModelPlan(name, model, compute_digest([sweep_seed, metadata["fingerprint"]]), *shared)
        for (_, model), (name, metadata) in zip(entries, descriptions, strict=True)
    ]
    for plan in plans:
        if not plan.has_user_model:  # the kind of a user model is known only from its samples
            plan.check_kind(plan.model.kind)
    return plans, manifest


def _list_entries(argument: Any, parameter_name: str) -> list[tuple[str | None, Any]]:
    """Convert one value, a sequence or a dict to (name, value) pairs. Only a dict provides names."""
    entries: list[tuple[str | None, Any]]
    if parameter_name == "models" and (is_single_graph(argument) or is_graph_with_truth(argument)):
        entries = [(None, argument)]
    elif isinstance(argument, Mapping):
        if invalid_names := [name for name in argument if not isinstance(name, str) or not name]:
            problem = f" must have nonempty strings as keys; got {invalid_names[0]!r}."
            raise InputError(Argument(parameter_name), problem)
        entries = list(argument.items())
    elif isinstance(argument, (set, frozenset)):
        raise TypeError(f"{parameter_name} must be a list; got a {type(argument).__name__}.")
    elif isinstance(argument, Iterable) and not isinstance(argument, str) and not hasattr(argument, "sample"):
        entries = [(None, entry) for entry in argument]
    else:
        entries = [(None, argument)]
    if not entries:
        raise InputError(Argument(parameter_name), f" must not be empty; got no {parameter_name}.")
    return entries


def _as_method(name: str | None, argument: Any) -> Method:
    method = argument if isinstance(argument, Method) else Method(argument)
    return method if name is None else replace(method, name=name)


def name_models(entries: list[tuple[str | None, Any]]) -> dict[str, Any]:
    """Return a dict of the (name, model) pairs, in which None selects the default name."""
    names = [name or _describe_model(None, _as_model(None, model))[0] for name, model in entries]
    _check_unique_names(names, "models", "List each once, and give each graph its own name.")
    return {name: model for name, (_, model) in zip(names, entries, strict=True)}


def _as_model(name: str | None, argument: Any) -> Any:
    if is_model(argument) or isinstance(argument, RealGraph):
        return argument
    if is_single_graph(argument):
        return RealGraph(name, argument)
    if is_graph_with_truth(argument):
        return RealGraph(name, *argument)
    raise TypeError(
        "A model must be an object with sample(seed), such as models.GirvanNewman(0.3), a graph or a "
        f"(graph, truth) pair; got {reprlib.repr(argument)}. For a file, use gpucd.read_graph."
    )


def _describe_model(name: str | None, model: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(model, RealGraph):
        name = name or f"Graph({model.n_vertices} vertices, #{model.fingerprint[:8]})"
        truth = None if model.truth is None else compute_digest(model.truth)
        return name, {"fingerprint": model.fingerprint, "truth": truth, "parameters": {}}
    class_name, parameters = type(model).__name__, get_parameters(model)
    formatted = {key: format_parameter(value) for key, value in parameters.items()}
    if is_built_in(model):
        metadata = {"fingerprint": model.fingerprint}
    else:
        code = getattr(model, "version", getattr(model.sample, "__func__", model.sample))
        metadata = {"fingerprint": compute_digest([class_name, parameters]), "code": compute_digest(code)}
    name = name or f"{class_name}({', '.join(f'{key}={value}' for key, value in formatted.items())})"
    return name, metadata | {"parameters": formatted}


def _check_unique_names(names: list[Any], parameter_name: str, remedy: str) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        problem = f" must have unique names; got {name!r} {count} times."
        raise InputError(Argument(parameter_name), problem, remedy=remedy)
