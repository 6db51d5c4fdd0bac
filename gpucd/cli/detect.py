"""`gpucd detect`."""

import json
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gpucd
from gpucd._utils import errors
from gpucd._utils.errors import InputError
from gpucd.cli.attributes import AttributeReader, Side
from gpucd.cli.console import Device, Seed, format_fields, print_summary, show_progress
from gpucd.cli.reading import GraphReader, add_reader_options, parse_column
from gpucd.cli.summary import (
    build_record,
    build_summary,
    describe_attributes,
    describe_communities,
    describe_merging,
    describe_verdict,
    has_merged_arcs,
)
from gpucd.detection.optimizers import MULTILEVEL_OPTIMIZERS
from gpucd.graph.vertex_tables import format_untitled_column
from gpucd.io.files import get_suffix
from gpucd.io.write import can_store_labels, open_output, serialize_graph, serialize_labels

_REPORT_SUFFIXES = ".html", ".htm"
_OUTPUT_HELP = (
    "The file to write: a report (.html), the graph with its communities (.gexf, .graphml, .gml, .json, "
    ".cyjs, .paj), or else the columns vertex,community. '-' is stdout."
)


class Optimizer(StrEnum):
    leiden = "leiden"
    louvain = "louvain"
    label_propagation = "label_propagation"
    spectral = "spectral"


@add_reader_options
def detect(
    reader: GraphReader,
    file: Annotated[Path, Argument(help="A graph file, such as a plain or gzipped edge list.")],
    output: Annotated[Path | None, Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON, with every digit.")] = False,
    optimizer: Annotated[Optimizer, Option(help="The algorithm.")] = Optimizer.leiden,
    quality: Annotated[str, Option(help="modularity, cpm, correlation, jaccard, ...")] = "modularity",
    resolution: Annotated[float | None, Option(help="Higher gives smaller communities.")] = None,
    seed: Seed = 0,
    iterations: Annotated[int, Option(help="Passes over the graph; -1 runs until convergence.")] = 1,
    n_communities: Annotated[int | None, Option(help="Find this many, besides tiny components.")] = None,
    min_size: Annotated[int, Option(help="Merge smaller communities into a neighbor.")] = 1,
    attributes: Annotated[
        Path | None, Option(help="A table about the vertices, such as their country.")
    ] = None,
    attribute_id: Annotated[
        str | None, Option(help="Its column of vertex names. Detected by default.")
    ] = None,
    attribute_names: Annotated[
        str | None, Option(help="Titles for its first columns, as in id,city.")
    ] = None,
    attribute_side: Annotated[
        Side | None, Option(help="The side of a bipartite graph that it describes.")
    ] = None,
    attribute_sep: Annotated[str | None, Option(help="Its separator, as for --sep.")] = None,
    attribute_encoding: Annotated[str | None, Option(help="Its encoding, if not --encoding.")] = None,
    positions: Annotated[
        str | None, Option(help="The attributes X,Y at which a report draws the vertices, or 'none'.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Find the communities of the graph in FILE."""
    attribute_reader = AttributeReader(
        attributes, attribute_id, attribute_names, attribute_side, attribute_sep, attribute_encoding
    )
    attribute_reader.check_options()
    is_report = output is not None and get_suffix(output) in _REPORT_SUFFIXES
    if positions is not None and not is_report:
        raise InputError(
            errors.Argument("positions"), " applies only to a report.", remedy="Pass -o report.html."
        )
    inputs = filter(None, (file, reader.vertices, attributes))
    is_graph = output is not None and can_store_labels(output)
    with nullcontext() if output is None else open_output(output, inputs, is_graph) as temporary_output:
        graph_file = reader.load_file(file, device)
        graph = graph_file.graph
        table = attribute_reader.load_table(graph, reader.encoding)
        with show_progress("Finding communities") as progress:
            options: dict[str, Any] = {"quality": quality, "resolution": resolution, "seed": seed}
            options |= {"iterations": iterations, "n_communities": n_communities}
            options |= {"min_size": min_size, "progress": progress}
            if optimizer in MULTILEVEL_OPTIMIZERS:
                partition = getattr(gpucd, optimizer.value)(graph, **options)
            else:
                (partition,) = gpucd.detect_many(graph, optimizer.value, **options)
        explanation = None
        if is_report or table is not None:
            explanation = gpucd.explain_partition(graph, partition, table, seed=seed)
        if temporary_output is not None:
            with show_progress("Writing"):
                if explanation is not None and is_report:
                    title = f"Communities in {file.name}"
                    explanation.serialize_report(temporary_output, _parse_positions(positions), title)
                elif is_graph:
                    serialize_graph(graph.to("cpu"), temporary_output, partition)
                else:
                    serialize_labels(partition, temporary_output)
    typical = []
    if explanation is not None and "typical_attributes" in explanation.communities.columns:
        typical = explanation.communities["typical_attributes"].tolist()
    if as_json:
        record = build_record(graph, partition, optimizer.value, quality)
        record |= {"n_records": graph_file.record_count, "has_merged_arcs": has_merged_arcs(graph_file)}
        record |= {"typical_attributes": typical} if typical else {}
        summary = json.dumps(record | {"seed": seed, "output": output and str(output)})
    else:
        fields = build_summary(graph, partition, optimizer.value, quality)
        fields |= describe_communities(graph, partition, typical)
        if table is not None:
            fields["Attributes"] = describe_attributes(table)
        if has_merged_arcs(graph_file):
            fields["Merged"] = describe_merging(graph_file)
        if explanation is not None and is_report:
            fields["Verdict"] = describe_verdict(explanation.assessment)
        summary = format_fields(fields | {"Output": output or "none; pass -o FILE to write the labels"})
    print_summary(summary, output)


def _parse_positions(option: str | None) -> Any:
    if option is None:
        return None
    columns = [parse_column(column.strip()) for column in option.split(",")]
    return option != "none" and [format_untitled_column(c) if isinstance(c, int) else c for c in columns]
