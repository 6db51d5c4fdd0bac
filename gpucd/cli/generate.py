"""`gpucd generate`."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer import Context, Option

from gpucd import models
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.files import is_stdout, is_stream
from gpucd._utils.validation import check_integer
from gpucd.cli.console import (
    Device,
    Seed,
    describe_size,
    format_fields,
    format_option_name,
    print_summary,
    show_progress,
)
from gpucd.graph import UNDIRECTED, Graph
from gpucd.graph.csr import MAX_VERTICES
from gpucd.graph.kinds import join_side_names
from gpucd.io.files import read_text_file
from gpucd.io.parsed_graph import build_one_based_ids
from gpucd.io.write import Destination, has_one_based_ids, open_outputs, serialize_graph, serialize_labels
from gpucd.models.registry import MODELS
from gpucd.partition import Partition

MODEL_PARAMETERS = {
    name: [field.name for field in fields(model) if not field.kw_only] for name, model in MODELS.items()
}
STRICT_MODELS = [name for name, model in MODELS.items() if hasattr(model, "strict")]
_LIST_PARAMETERS = "sizes", "row_sizes", "column_sizes", "weights", "degrees"
SEQUENCE_PARAMETERS = *_LIST_PARAMETERS, "p", "affinity", "edges"  # that `parse_sequence` reads
_LIST_SYNTAX = "20,10,10 or 14x7 (14 of 7) or dfspl:EXPONENT,COUNT,TOTAL or pareto:EXPONENT,COUNT,MINIMUM"
_MATRIX_SYNTAX = "'0.5,0.1;0.1,0.5'"


def _build_option(parameter: str, description: str) -> Any:
    names = ", ".join(name for name, parameters in MODEL_PARAMETERS.items() if parameter in parameters)
    return Option(format_option_name(parameter), help=f"{description} For {names}.")


def _join_options(parameters: list[str]) -> str:
    return ", ".join(map(format_option_name, parameters))


def generate(
    context: Context,
    model: Annotated[str, typer.Argument(help=f"One of {', '.join(MODELS)}.")],
    output: Annotated[Path, Option("--output", "-o", help="The edge list: .csv, .tsv or .txt, and .gz.")],
    truth: Annotated[Path | None, Option(help="The label CSV. Default: a new OUTPUT_STEM.truth.csv.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    n: Annotated[int | None, _build_option("n", "The number of vertices.")] = None,
    sizes: Annotated[
        str | None, _build_option("sizes", f"Community sizes: a file, or {_LIST_SYNTAX}.")
    ] = None,
    row_sizes: Annotated[str | None, _build_option("row_sizes", "Row block sizes, like --sizes.")] = None,
    column_sizes: Annotated[
        str | None, _build_option("column_sizes", "Column block sizes, like --sizes.")
    ] = None,
    weights: Annotated[str | None, _build_option("weights", "One per vertex, written like --sizes.")] = None,
    degrees: Annotated[str | None, _build_option("degrees", "Stubs per vertex, like --sizes.")] = None,
    p: Annotated[
        str | None, _build_option("p", f"A probability, or a matrix as a file or {_MATRIX_SYNTAX}.")
    ] = None,
    affinity: Annotated[str | None, _build_option("affinity", "A matrix, written like --p.")] = None,
    edges: Annotated[
        str | None, _build_option("edges", "Pairs inside communities: a file, or '0,1;1,2'.")
    ] = None,
    p_in: Annotated[float | None, _build_option("p_in", "The probability inside a community.")] = None,
    p_out: Annotated[float | None, _build_option("p_out", "The probability between communities.")] = None,
    mu: Annotated[float | None, _build_option("mu", "The mixing rate.")] = None,
    xi: Annotated[float | None, _build_option("xi", "The fraction of background edges.")] = None,
    degree: Annotated[float | None, _build_option("degree", "The mean degree.")] = None,
    min_degree: Annotated[int | None, _build_option("min_degree", "The smallest degree.")] = None,
    max_degree: Annotated[int | None, _build_option("max_degree", "The largest degree.")] = None,
    tau: Annotated[float | None, _build_option("tau", "The exponent of the degrees.")] = None,
    gamma: Annotated[float | None, _build_option("gamma", "The exponent of the sizes.")] = None,
    min_size: Annotated[int | None, _build_option("min_size", "The smallest community.")] = None,
    max_size: Annotated[int | None, _build_option("max_size", "The largest community.")] = None,
    alpha: Annotated[float | None, _build_option("alpha", "The exponent of the inner degree.")] = None,
    x_in: Annotated[float | None, _build_option("x_in", "The factor of the inner degree.")] = None,
    beta: Annotated[float | None, _build_option("beta", "The exponent of the outer degree.")] = None,
    x_out: Annotated[float | None, _build_option("x_out", "The factor of the outer degree.")] = None,
    count: Annotated[int | None, _build_option("count", "The number of cliques.")] = None,
    size: Annotated[int | None, _build_option("size", "The size of each clique.")] = None,
    no_strict: Annotated[
        bool,
        Option("--no-strict", help=f"Accept a missed mean degree or mixing. For {', '.join(STRICT_MODELS)}."),
    ] = False,
) -> None:
    """Sample a graph from MODEL, and write it with its true communities."""
    model = model.lower()
    arguments = _select_arguments(model, context.params)
    texts = {name: value for name, value in arguments.items() if isinstance(value, str)}
    inputs = [Path(text) for text in texts.values() if not is_inline(text)]
    truth_path = truth or _select_default_truth(output)
    destinations = [Destination(output, is_graph=True)]
    if truth_path is not None:
        if truth_path.resolve() == output.resolve() or (is_stdout(truth_path) and is_stdout(output)):
            raise ValueError("--output and --truth must be two files; got the same path.")
        destinations.append(Destination(truth_path))
    with open_outputs(destinations, inputs) as (graph_output, *truth_outputs):
        arguments |= {name: parse_sequence(name, text, MODELS[model], seed) for name, text in texts.items()}
        with show_progress("Sampling"):
            graph, partition = MODELS[model](**arguments).sample(seed, device)
            actual = models.measure(graph, partition) if graph.kind == UNDIRECTED else None
        with show_progress("Writing"):
            serialize_graph(graph, graph_output)
            if has_one_based_ids(output):
                partition = Partition(partition.labels, names=_build_one_based_names(graph))
            for truth_output in truth_outputs:
                serialize_labels(partition, truth_output)
        if truth is None:
            _select_default_truth(output)  # another process may have created the file during sampling
    summary = {
        "Graph": describe_size(graph),
        "Model": f"{model}, seed {seed}, on {graph.device}",
        "Communities": f"{partition.n_communities:,}",
    }
    if actual is not None:
        summary["Actual"] = f"mean degree {actual.degree:.4g}, mixing {actual.mu:.4g}, r {actual.r:.4g}"
    paths = {"Output": output, "Truth": truth_path or "none; pass --truth FILE to write it"}
    print_summary(format_fields(summary | paths), output, truth_path)


def _build_one_based_names(graph: Graph) -> np.ndarray | None:
    if graph.n_rows is None:
        return build_one_based_ids(graph.n_vertices)
    rows, columns = map(build_one_based_ids, (graph.n_rows, graph.n_vertices - graph.n_rows))
    return join_side_names(rows, len(rows), columns, len(columns))


def _select_default_truth(output: Path) -> Path | None:
    """Return the truth path that `output` implies, which must not exist, or None if `output` is a stream."""
    if is_stream(output):
        return None
    path = output.parent / f"{Path(output.name.removesuffix('.gz')).stem}.truth.csv"
    if os.path.lexists(path):
        remedy = "Pass ", Argument("truth", str(path)), " to replace it, or choose another path."
        raise InputError(f"The default truth file {path} already exists.", remedy=remedy)
    return path


def _select_arguments(model: str, options: dict[str, Any]) -> dict[str, Any]:
    if model not in MODELS:
        raise ValueError(f"Unknown model {model!r}. Choose from {', '.join(MODELS)}.")
    required, model_options = MODEL_PARAMETERS[model], set().union(*MODEL_PARAMETERS.values())
    arguments = {key: value for key, value in options.items() if key in model_options and value is not None}
    if extra := [name for name in arguments if name not in required]:
        raise ValueError(f"{model} does not take {_join_options(extra)}. It takes {_join_options(required)}.")
    if missing := [name for name in required if name not in arguments]:
        raise ValueError(f"{model} also needs {_join_options(missing)}.")
    if options["no_strict"] and model not in STRICT_MODELS:
        raise ValueError(f"{model} does not take --no-strict. It takes {_join_options(required)}.")
    return arguments | ({"strict": False} if options["no_strict"] else {})


def is_inline(text: str) -> bool:
    return re.fullmatch(r"(dfspl|pareto):.*|[-+.,;\sex0-9]*", text) is not None


def parse_sequence(name: str, text: str, model_class: type, seed: int) -> Any:
    """Parse a number, a list or a matrix from `text`, or from the file that it names."""
    try:
        distribution, _, body = text.rpartition(":")
        if not is_inline(text):
            distribution, body = "", read_text_file(Path(text)).decode()
        lines = (line.replace(",", " ").split() for line in re.split("[;\n]", re.sub("#.*", "", body)))
        rows = [np.concatenate([_expand_repetition(token) for token in line]) for line in lines if line]
        if name not in _LIST_PARAMETERS:
            return np.array(rows).item() if model_class is models.ErdosRenyi else np.array(rows)
        values = np.concatenate(rows)
        if distribution:
            exponent, count, total_or_minimum = values.tolist()
    except ValueError:
        example = "a number" if model_class is models.ErdosRenyi else _MATRIX_SYNTAX
        example = _LIST_SYNTAX if name in _LIST_PARAMETERS else example
        remedy = f"Write it like {example}."
        raise InputError("Cannot read ", Argument(name), f" from {text[:80]!r}.", remedy=remedy) from None
    try:
        if distribution == "pareto":
            return models.pareto(exponent, count, total_or_minimum, seed)
        return models.dfspl(exponent, count, total_or_minimum) if distribution else values
    except InputError as error:  # its arguments are the distribution's, not the command's
        raise InputError("Invalid ", Argument(name), f" {text!r}: {error}") from None


def _expand_repetition(token: str) -> np.ndarray:
    repeat_count, _, value = token.rpartition("x")
    return np.broadcast_to(float(value), check_integer("count", float(repeat_count or 1), high=MAX_VERTICES))
