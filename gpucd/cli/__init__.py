"""The `gpucd` command."""

import gc
from typing import Annotated

import typer

import gpucd
from gpucd.cli.assess import assess
from gpucd.cli.benchmark import benchmark
from gpucd.cli.compare import compare
from gpucd.cli.console import Command, enable_logging
from gpucd.cli.demo import demo
from gpucd.cli.detect import detect
from gpucd.cli.generate import generate
from gpucd.cli.info import info
from gpucd.cli.recommend import recommend
from gpucd.cli.sweep import sweep

app = typer.Typer(
    help="Find communities in graphs, on a CUDA GPU or the CPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, info, detect, compare, generate, assess, sweep, recommend, benchmark):
    app.command(cls=Command)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"gpucd {gpucd.__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Garbage collection during imports and at exit takes 20% of a short run.
    gc.set_threshold(200_000)
    enable_logging()
    try:
        app(prog_name="gpucd")
    finally:
        gc.freeze()
