"""`gpucd sweep`."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from gpucd import experiments
from gpucd._utils.errors import InputError
from gpucd.cli.console import Device, print_fields, print_to_stderr, show_progress
from gpucd.cli.sweep_config import FunctionLoader, read_config
from gpucd.experiments.ranking import has_common_quality


def sweep(
    config: Annotated[Path, typer.Argument(help="A TOML file with [[models]], [[graphs]] and [[methods]].")],
    out: Annotated[Path, Option("--out", "-o", help="The output directory. A second run resumes from it.")],
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler to run on.")] = None,
    device: Device = "auto",
) -> None:
    """Run methods on graphs as CONFIG describes, store the rows, and print a summary and a ranking."""
    loader = FunctionLoader(config.parent)
    arguments = read_config(config, loader)
    with _connect_scheduler(scheduler, loader) as client, show_progress("Sweeping") as progress:
        table = experiments.sweep(**arguments, out=out, client=client, progress=progress, device=device)
    summary = experiments.summarize(table)
    scores = [name + suffix for name in table.attrs["indices"] for suffix in ("", "_low", "_high")]
    scores += ["sufficiency", *["quality", "stability"] * ("stability" in table)]
    printed_table = summary[["model", "method", "trials", "errors", *scores]]
    print(printed_table.to_string(index=False, float_format="{:.3f}".format), end="\n\n")
    print_fields({"Rows": f"{len(table):,}", "Output": out})
    if table["method"].nunique() > 1:
        _print_rankings(table)


def _print_rankings(table: Any) -> None:
    """Rank the graphs without a truth by quality, and the others by the first index."""
    has_no_truth = table["model"].isin(table.attrs["models_without_truth"])
    quality = "quality" if has_common_quality(table) else "graph_correlation"
    # summarize has already reported the failed trials.
    table = table.drop(columns="error")
    for rows, index in (table[has_no_truth], quality), (table[~has_no_truth], table.attrs["indices"][0]):
        if len(rows):
            try:
                print(f"\n{experiments.rank_methods(rows, index)}")
            except InputError as error:
                print_to_stderr(f"No ranking by {index}: {error.args[0]}")


@contextmanager
def _connect_scheduler(address: str | None, loader: FunctionLoader) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from cloudpickle import register_pickle_by_value
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise RuntimeError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
    for module in loader.modules.values():  # the workers do not have these files
        register_pickle_by_value(module)
    with Client(address, set_as_default=False) as client:
        try:
            yield client
        except (KilledWorker, CancelledError) as error:
            message = f"The cluster lost a task ({error}). Run the same command to resume."
            raise RuntimeError(message) from None
