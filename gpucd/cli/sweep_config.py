"""The TOML file of `gpucd sweep`."""

import json
import sys
import tomllib
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from gpucd import experiments
from gpucd._utils.errors import Argument, Diagnostic
from gpucd._utils.validation import check_choice, check_integer
from gpucd.cli.generate import MODEL_PARAMETERS, SEQUENCE_PARAMETERS, STRICT_MODELS, is_inline, parse_sequence
from gpucd.cli.reading import GraphReader, MergeRule
from gpucd.experiments.plan import name_models
from gpucd.models.registry import MODELS

_TOP_LEVEL_KEYS = ["models", "graphs", "methods", "repeats", "indices", "seed", "keep_labels"]
_METHOD_KEYS = ["optimizer", "quality", "resolution", "iterations", "n_communities", "initial", "name"]
_METHOD_KEYS += ["trials", "steps", "function"]
_GRAPH_KEYS = ["path", "truth", "name", "source", "target", "weight", "unweighted", "sep", "n", "duplicates"]
_GRAPH_KEYS += ["vertices", "directed", "bipartite"]
_ALL_KEYS = {*_TOP_LEVEL_KEYS, *_METHOD_KEYS, *_GRAPH_KEYS, "strict"}.union(*MODEL_PARAMETERS.values())


class FunctionLoader:
    """Imports the functions that a configuration names. `modules` are those of its own files."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.modules: dict[Path, ModuleType] = {}

    def load_function(self, reference: Any) -> Any:
        source, _, name = str(reference).rpartition(":")
        if not source or not name.isidentifier():
            raise ValueError(f'Name a function like "file.py:name" or "module:name"; got {reference!r}.')
        path = (self._directory / (source.removesuffix(".py") + ".py")).resolve()
        try:
            module = (
                self._import_file(path) if source.endswith(".py") or path.is_file() else import_module(source)
            )
        except Exception as error:  # the user's module may raise anything
            raise ValueError(f"Cannot import {source} ({type(error).__name__}: {error}).") from None
        if not callable(function := getattr(module, name, None)):
            raise ValueError(f"{source} has no function {name!r}.")
        return function

    def _import_file(self, path: Path) -> ModuleType:
        if path not in self.modules:
            spec = spec_from_file_location(f"_sweep_{len(self.modules)}_{path.stem.replace('.', '_')}", path)
            assert spec is not None and spec.loader is not None
            if str(path.parent) not in sys.path:  # for the modules beside it
                sys.path.append(str(path.parent))
            sys.modules[spec.name] = self.modules[path] = module_from_spec(spec)
            spec.loader.exec_module(self.modules[path])
        return self.modules[path]


def read_config(path: Path, loader: FunctionLoader) -> dict[str, Any]:
    """Return the arguments of `sweep`."""
    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
        _check_keys(config, _TOP_LEVEL_KEYS, "the file")
        config = {"models": [], "graphs": [], "methods": [{}]} | config
        for key in ("models", "graphs", "methods"):
            if not isinstance(config[key], list) or not all(isinstance(x, dict) for x in config[key]):
                raise ValueError(f"{key} must be an array of tables, each under a heading [[{key}]].")
        indices = config.get("indices", ["correlation"])
        if not isinstance(indices, list) or not all(isinstance(index, str) for index in indices):
            raise ValueError(f'indices must be a list of names, like ["nmi", "ami"]; got {indices!r}.')
        indices = [loader.load_function(index) if ":" in index else index for index in indices]
        seed = check_integer("seed", config.get("seed", 0), 0, 2**63 - 1)
        models, methods = [], []
        for entry in config["models"]:
            models += _build_models(entry, path.parent, seed)
        for entry in config["methods"]:
            methods += _build_methods(entry, loader)
        if not config["models"] and not config["graphs"]:
            raise ValueError("The file needs at least one heading [[models]] or [[graphs]].")
        graphs = [_read_graph(entry, path.parent) for entry in config.pop("graphs")]
        named_models = name_models([*((None, model) for model in models), *graphs])
    except (ValueError, TypeError) as error:
        message = error.format_message(_format_toml_key) if isinstance(error, Diagnostic) else error
        raise ValueError(f"{path}: {message}") from None
    return config | {"models": named_models, "methods": methods, "indices": indices}


def _format_toml_key(argument: Argument) -> str | None:
    """Return `key` or `key = value`, or None if a configuration file cannot express `argument`."""
    name, value = argument
    if name not in _ALL_KEYS or value is None:
        return None
    return name if value is ... else f"{name} = {json.dumps(value)}"


def _build_methods(entry: dict[str, Any], loader: FunctionLoader) -> list[experiments.Method]:
    if "function" not in entry:
        _check_keys(entry, _METHOD_KEYS, "a method")
        return experiments.grid(experiments.Method, **entry)
    function = loader.load_function(entry.pop("function"))
    name, version = entry.pop("name", None), entry.pop("version", None)
    combinations = experiments.grid(lambda **options: options, **entry)
    return [
        experiments.Method(function, name=name, options=options, version=version) for options in combinations
    ]


def _read_graph(entry: dict[str, Any], directory: Path) -> tuple[str, Any]:
    """Return the name, and the graph with its truth or None. The driver keeps them on the host."""
    from gpucd.io.labels import read_labels

    _check_keys(entry, _GRAPH_KEYS, "a graph")
    if "path" not in entry:
        raise ValueError('Each graph needs a line like path = "edges.csv".')
    if invalid := [
        key for key in ("path", "truth", "name", "vertices") if not isinstance(entry.get(key, ""), str)
    ]:
        raise ValueError(f"{invalid[0]} must be a string; got {entry[invalid[0]]!r}.")
    path, truth = Path(entry.pop("path")), entry.pop("truth", None)
    name = entry.pop("name", Path(path.name.removesuffix(".gz")).stem)
    options: dict[str, Any] = {
        key: str(value) if key in ("source", "target", "weight") else value for key, value in entry.items()
    }
    if "vertices" in options:
        options["vertices"] = directory / options["vertices"]
    if "duplicates" in options:
        options["duplicates"] = MergeRule(check_choice("duplicates", entry["duplicates"], list(MergeRule)))
    graph = GraphReader(**options).load_graph(directory / path, "cpu")
    return name, (graph, None if truth is None else read_labels(directory / truth, graph))


def _build_models(entry: dict[str, Any], directory: Path, seed: int) -> list[Any]:
    name = str(entry.pop("model", "")).lower()
    if name not in MODELS:
        raise ValueError(f'Each model needs a line like model = "lfr", with one of {", ".join(MODELS)}.')
    model_class, required = MODELS[name], MODEL_PARAMETERS[name]
    _check_keys(entry, [*required, "strict"] if name in STRICT_MODELS else required, name)
    if missing := [key for key in required if key not in entry]:
        raise ValueError(f"{name} also needs {', '.join(missing)}.")

    def parse_value(key: str, value: Any) -> Any:
        if isinstance(value, str) and key in SEQUENCE_PARAMETERS:
            text = value if is_inline(value) else str(directory / value)
            return parse_sequence(key, text, model_class, seed)
        return [parse_value(key, item) for item in value] if isinstance(value, list) else value

    return experiments.grid(model_class, **{key: parse_value(key, value) for key, value in entry.items()})


def _check_keys(entry: dict[str, Any], valid_keys: list[str], section: str) -> None:
    if unknown := [key for key in entry if key not in valid_keys]:
        raise ValueError(f"Unknown key {unknown[0]!r} in {section}, which takes {', '.join(valid_keys)}.")
