"""`gpucd recommend`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpucd import recommendation
from gpucd.cli.console import Device, Seed, print_summary, show_progress
from gpucd.cli.reading import GraphReader, add_reader_options
from gpucd.io.write import open_output, serialize_labels
from gpucd.similarity import registry


@add_reader_options
def recommend(
    reader: GraphReader,
    file: Annotated[Path, Argument(help="The graph, as for `gpucd detect`.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The CSV for the best partition.")] = None,
    n_communities: Annotated[int | None, Option(help="The approximate number of communities.")] = None,
    index: Annotated[str, Option(help="The similarity index that scores the methods.")] = "correlation",
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Select the best method for the graph in FILE, and show the evidence."""
    registry.get_index(index)
    inputs = filter(None, (file, reader.vertices))
    with nullcontext() if output is None else open_output(output, inputs) as temporary_output:
        graph = reader.load_graph(file, device)
        with show_progress("Comparing methods") as progress:
            result = recommendation.recommend(graph, n_communities, seed, index=index, progress=progress)
        if temporary_output is not None:
            serialize_labels(result.partition, temporary_output)
    print_summary(str(result) if output is None else f"{result}\n\nOutput: {output}", output)
