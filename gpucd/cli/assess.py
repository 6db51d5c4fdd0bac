"""`gpucd assess`."""

import json
import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpucd import assessment
from gpucd.assessment.report import format_text
from gpucd.cli.console import Device, Seed, show_progress
from gpucd.cli.reading import (
    GraphReader,
    add_reader_options,
    parse_column,
    parse_separator,
    rename_file_arguments,
)

_MAX_REPORT_WIDTH = 100


class Singletons(StrEnum):
    exclude = "exclude"
    zero = "zero"


@add_reader_options
def assess(
    reader: GraphReader,
    graph: Annotated[Path, Argument(help="The graph, as for `gpucd detect`.")],
    labels: Annotated[Path, Argument(help="Each vertex and its label, or one label per line.")],
    external: Annotated[
        bool, Option("--external", help="The labels come from outside the graph, as departments do.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print all statistics and clusters as JSON.")] = False,
    alpha: Annotated[float, Option(help="The significance level.")] = 0.05,
    seed: Seed = 0,
    shuffles: Annotated[int | None, Option(help="Label permutations: 999, or up to 199 if large.")] = None,
    null_graphs: Annotated[int | None, Option(help="Random graphs: up to 99, or 19 if large.")] = None,
    singletons: Annotated[Singletons, Option(help="How a singleton cluster counts.")] = Singletons.exclude,
    device: Device = "auto",
    vertex: Annotated[str | None, Option(help="The column of vertices in LABELS.")] = None,
    label: Annotated[str | None, Option(help="The column of labels in LABELS.")] = None,
    label_sep: Annotated[str | None, Option(help="The separator of LABELS, as for --sep.")] = None,
    label_encoding: Annotated[str | None, Option(help="The encoding of LABELS, if not --encoding.")] = None,
) -> None:
    """Test whether the clustering in LABELS is better than chance for the graph in GRAPH."""
    from gpucd.io.labels import read_labels  # imports pyarrow

    loaded_graph = reader.load_graph(graph, device)
    with show_progress("Reading"), rename_file_arguments("label"):
        partition = read_labels(
            labels,
            loaded_graph,
            vertex=parse_column(vertex),
            label=parse_column(label),
            sep=parse_separator(label_sep),
            encoding=label_encoding or reader.encoding,
        )
    with show_progress("Assessing") as progress:
        result = assessment.assess(
            loaded_graph,
            partition,
            fitted=not external,
            seed=seed,
            alpha=alpha,
            shuffles=shuffles,
            null_graphs=null_graphs,
            singletons=singletons.value,
            progress=progress,
        )
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        print(format_text(result, min(shutil.get_terminal_size().columns, _MAX_REPORT_WIDTH)))
