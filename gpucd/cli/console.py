"""Output that all commands share: results on stdout; progress, warnings and errors on stderr."""

import logging
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from typer.core import TyperCommand

from gpucd._utils.errors import Argument, Diagnostic
from gpucd._utils.files import is_stdout
from gpucd._utils.terminal import escape_control_characters
from gpucd.graph import Graph

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Seed = Annotated[int, typer.Option(help="The random seed. Results are identical on every device.")]

_INTERRUPTED_EXIT_CODE = 130
_FLAG_BY_ARGUMENT = {
    Argument("weight", None): "--unweighted",
    Argument("fitted", False): "--external",
    Argument("missing", "drop"): "--shared",
    Argument("strict", False): "--no-strict",
    Argument("directed", True): "--directed",
    Argument("bipartite", True): "--bipartite",
}


def format_option_name(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _quote_for_shell(text: str) -> str:
    """Quote `text` as one shell word, with ANSI-C quoting if it contains control characters."""
    if escape_control_characters(text) == text:
        return shlex.quote(text)
    characters = (c if c.isprintable() and c not in "\\'" else _escape_bytes(c) for c in text)
    return f"$'{''.join(characters)}'"


def _escape_bytes(text: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(text))


class _EscapingStream:
    """A proxy of a text stream that escapes control characters, which may originate in an input file."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._stream.write(escape_control_characters(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()


class Command(TyperCommand):
    """A command that prints warnings and expected errors as one line each, in terms of its options."""

    def invoke(self, ctx: Any) -> Any:
        with warnings.catch_warnings(), redirect_stdout(sys.stdout and _EscapingStream(sys.stdout)):
            warnings.showwarning = lambda message, *_, **__: self._print_diagnostic("Warning", message)
            try:
                return super().invoke(ctx)
            except KeyboardInterrupt:
                print("Interrupted.", file=sys.stderr)
                raise typer.Exit(_INTERRUPTED_EXIT_CODE) from None
            except BrokenPipeError:
                raise  # the consumer, such as `head`, has exited; Typer exits without a message
            except OSError as error:
                message = f"{error.filename}: {error.strerror}." if error.filename else error
                self._print_diagnostic("Error", message)
            except (ValueError, RuntimeError, MemoryError) as error:
                self._print_diagnostic("Error", error if str(error) else "Out of memory.")
        raise typer.Exit(1)

    def format_argument(self, argument: Argument) -> str | None:
        """Return the option that passes `argument`, or None if this command has no such option."""
        options = {option for parameter in self.params for option in parameter.opts}
        # A linear search, because the value may be unhashable.
        flag = next((flag for key, flag in _FLAG_BY_ARGUMENT.items() if key == argument), None)
        option = flag or format_option_name(argument.name)
        if option not in options:
            return None
        if flag or argument.value is ...:
            return option
        return (
            f"no {option}" if argument.value is None else f"{option} {_quote_for_shell(str(argument.value))}"
        )

    def _print_diagnostic(self, severity: str, message: object) -> None:
        text = message.format_message(self.format_argument) if isinstance(message, Diagnostic) else message
        print_to_stderr(f"{severity}: {text}")


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_to_stderr(record.getMessage())


def enable_logging() -> None:
    """Print the library's INFO messages, such as the compilation notice, to stderr."""
    logger = logging.getLogger("gpucd")
    logger.setLevel(logging.INFO)
    logger.addHandler(_StderrHandler())


@contextmanager
def show_progress(activity: str) -> Iterator[Callable[[float], None]]:
    """Show a transient progress bar if stderr is a terminal. It is indeterminate until the first update."""
    console = Console(stderr=True)
    console.quiet = not console.is_terminal
    columns = TextColumn(activity, markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=console.quiet) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda fraction: bar.update(task, total=1, completed=fraction)


def print_to_stderr(text: str) -> None:
    # sys.stderr is resolved on each call, because a progress bar replaces it while it is shown.
    print(escape_control_characters(text), file=sys.stderr, flush=True)


def print_summary(text: str, *outputs: Path | None) -> None:
    """Print `text` to stdout, or to stderr if one of `outputs` is stdout."""
    if any(map(is_stdout, filter(None, outputs))):
        print_to_stderr(text)
    else:
        print(text)


def describe_size(graph: Graph) -> str:
    """Return the numbers of vertices and edges, with the kind unless it is undirected."""
    sides = f" ({graph.n_rows:,} rows, {graph.n_columns:,} columns)" if graph.is_bipartite else ""
    return f"{graph.n_vertices:,} vertices{sides}, {graph.n_edges:,} {'directed ' * graph.is_directed}edges"


def format_fields(fields: Mapping[str, object]) -> str:
    width = max(map(len, fields)) + 1
    lines = (f"{name + ':':<{width}} {value}" for name, value in fields.items())
    return "\n".join(line.replace("\n", "\n" + " " * (width + 1)) for line in lines)


def print_fields(fields: Mapping[str, object]) -> None:
    print(format_fields(fields))
