"""The options that commands share for reading a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpucd._utils.errors import Argument, InputError
from gpucd.cli.console import show_progress
from gpucd.graph import Graph
from gpucd.graph.kinds import BIPARTITE, get_kind
from gpucd.io import read_graph_file
from gpucd.io.assembly import GraphFile
from gpucd.io.files import prefix_errors, read_text_file

_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " "}


class MergeRule(StrEnum):
    sum = "sum"
    max = "max"


Separator = Annotated[str | None, Option(help="The separator: one character, 'tab' or 'space'.")]
Encoding = Annotated[str | None, Option(help="The encoding of text files, such as cp1252 or utf-16.")]


@dataclass(frozen=True)
class GraphReader:
    source: Annotated[str | None, Option(help="The source column: a name or a zero-based index.")] = None
    target: Annotated[str | None, Option(help="The target column.")] = None
    weight: Annotated[str | None, Option(help="The column or attribute of weights.")] = None
    unweighted: Annotated[bool, Option("--unweighted", help="Ignore any weights.")] = False
    sep: Separator = None
    n: Annotated[int | None, Option("--n", help="Interpret ids as vertex indices from 0 to N - 1.")] = None
    vertices: Annotated[Path | None, Option(help="A file of all vertex names, one per line.")] = None
    duplicates: Annotated[MergeRule | None, Option(help="How to merge records of the same edge.")] = None
    encoding: Encoding = None
    network: Annotated[str | None, Option(help="The network of a .paj or .mat file: a name or index.")] = None
    directed: Annotated[bool, Option("--directed", help="Keep the direction of the edges.")] = False
    bipartite: Annotated[
        bool, Option("--bipartite", help="Sources and targets, or rows and columns, are two sides.")
    ] = False

    def load_graph(self, path: Path, device: str) -> Graph:
        return self.load_file(path, device).graph

    def load_file(self, path: Path, device: str) -> GraphFile:
        if self.unweighted and self.weight is not None:
            raise ValueError("Pass --weight or --unweighted, not both.")
        kind = get_kind(self.directed, self.bipartite)
        if kind == BIPARTITE and (self.n is not None or self.vertices is not None):
            parameter = Argument("vertices" if self.n is None else "n")
            raise InputError(
                parameter, " does not apply with ", Argument("bipartite", True), ".", remedy="Omit it."
            )
        source, target, sep = parse_column(self.source), parse_column(self.target), parse_separator(self.sep)
        weight = None if self.unweighted else parse_column(self.weight or "auto")
        with show_progress("Reading"):
            vertices = self.vertices and _read_names(self.vertices, self.encoding)
            duplicates = self.duplicates and self.duplicates.value
            network = parse_column(self.network)
            return read_graph_file(
                path,
                source,
                target,
                weight,
                sep,
                self.n,
                vertices,
                duplicates,
                device,
                self.encoding,
                network,
                kind,
            )


def add_reader_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the first parameter of `command`, a GraphReader, with one option per field."""
    _, *parameters = signature(command).parameters.values()
    options = signature(GraphReader).parameters

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        reader = GraphReader(**{name: arguments.pop(name) for name in options})
        command(reader, **arguments)

    run_command.__signature__ = Signature([*parameters, *options.values()])  # type: ignore[attr-defined]
    return run_command


@contextmanager
def rename_file_arguments(prefix: str) -> Iterator[None]:
    """Make the remedies of an error name the options for a second file instead of those for the graph."""

    def rename_argument(part: str | Argument) -> str | Argument:
        if isinstance(part, str) or part.name not in ("sep", "encoding"):
            return part
        return part._replace(name=f"{prefix}_{part.name}")

    try:
        yield
    except InputError as error:
        error.remedies = [r._replace(text=tuple(map(rename_argument, r.text))) for r in error.remedies]
        raise


def parse_column(option: str | None) -> str | int | None:
    return int(option) if option is not None and option.isdecimal() else option


def parse_separator(option: str | None) -> str | None:
    return option and _SEPARATOR_ALIASES.get(option, option)


def _read_names(path: Path, encoding: str | None) -> list[str]:
    with prefix_errors(path):
        lines = read_text_file(path, encoding).splitlines()
    return [name for line in lines if (name := line.decode().strip())]
