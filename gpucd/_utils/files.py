"""Output files: atomic replacement of regular files, and direct writes to streams."""

from __future__ import annotations

import io
import os
import re
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gpucd._utils.errors import InputError

TEMPORARY_NAME = re.compile(r"\.gpucd-[0-9a-f]{16}\.tmp")

_STDOUT_PATH, _STDOUT_DESCRIPTOR = Path("-"), 1
_DESCRIPTOR_PATH = re.compile(r"(?:/dev|/proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")
_MAX_SYMLINK_DEPTH = 40
_TERMINATION_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def is_stdout(path: Path) -> bool:
    """Return whether `path` is ``-`` or an alias of standard output, such as /dev/stdout."""
    return _find_descriptor(path) == _STDOUT_DESCRIPTOR


def is_stream(path: Path) -> bool:
    """Return whether `path` is an open file descriptor, a FIFO or a character device."""
    return _find_descriptor(path) is not None or path.is_fifo() or path.is_char_device()


@contextmanager
def attach_path_to_errors(path: Path) -> Iterator[None]:
    """Set the filename of an OSError from the block to `path`, instead of none or a temporary name."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def write_atomically(path: Path, *, is_durable: bool = False) -> Iterator[BinaryIO]:
    """Yield the file of `write_all_atomically` for one path. An OSError from the block names `path`."""
    with write_all_atomically([path], is_durable=is_durable) as (file,), attach_path_to_errors(path):
        yield file


@contextmanager
def write_all_atomically(paths: Sequence[Path], *, is_durable: bool = False) -> Iterator[list[BinaryIO]]:
    """Yield temporary files that replace all of `paths` if the block succeeds, and otherwise none.

    Permissions are preserved and symbolic links are followed. A stream is written directly. With
    `is_durable`, the data reaches the disk before the replacement.
    """
    with _unwind_on_termination(), ExitStack() as cleanup:
        files, temporary_by_path = [], {}
        for path in paths:
            if not is_stream(path):
                if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                    problem = f"The output {path} is not a writable file."
                    raise InputError(problem, remedy="Choose another output.")
                temporary_by_path[path] = _create_temporary_name(path, cleanup)
            files.append(_open_file(path, temporary_by_path.get(path), cleanup))
        yield files
        for path, file in zip(paths, files, strict=True):
            with attach_path_to_errors(path):
                file.flush()
                if path in temporary_by_path:
                    if is_durable:
                        os.fsync(file.fileno())
                    file.close()
        if temporary_by_path:
            _replace_files(temporary_by_path, cleanup)


def _find_descriptor(path: Path) -> int | None:
    """Return the descriptor of this process that `path` refers to. Reopening it would lose its offset."""
    if path == _STDOUT_PATH:
        return _STDOUT_DESCRIPTOR
    for _ in range(_MAX_SYMLINK_DEPTH):
        path = Path(os.path.realpath(path.parent), path.name)
        if (match := _DESCRIPTOR_PATH.fullmatch(str(path))) and match[1] in (None, str(os.getpid())):
            return int(match[2])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _create_temporary_name(path: Path, cleanup: ExitStack) -> Path:
    """Return an unused path in the directory of the target of `path`, which `cleanup` removes."""
    temporary_path = path.resolve().with_name(f".gpucd-{secrets.token_hex(8)}.tmp")

    @cleanup.callback
    def remove_file() -> None:
        with suppress(OSError):  # it was renamed, or never created
            temporary_path.unlink()

    return temporary_path


def _open_file(path: Path, temporary_path: Path | None, cleanup: ExitStack) -> BinaryIO:
    """Open `temporary_path`, or the stream `path` if it is None. `cleanup` closes the file."""
    descriptor = _find_descriptor(path)
    if descriptor == _STDOUT_DESCRIPTOR and sys.stdout is not None:
        sys.stdout.flush()
        try:
            descriptor = sys.stdout.fileno()
        except io.UnsupportedOperation:  # sys.stdout is captured in memory
            if hasattr(sys.stdout, "buffer"):
                return sys.stdout.buffer

    def close_file() -> None:
        with suppress(OSError):  # a repeated flush must not replace the first error
            file.close()

    try:
        if descriptor is not None:
            file = os.fdopen(descriptor, "wb", closefd=False)
        else:
            file = path.open("wb") if temporary_path is None else temporary_path.open("xb")
        cleanup.callback(close_file)
        if temporary_path is not None and path.exists():
            shutil.copymode(path, temporary_path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", remedy="Choose another output.") from None
    return file


def _replace_files(temporary_by_path: dict[Path, Path], cleanup: ExitStack) -> None:
    """Rename each temporary file to its path. Unless the last rename succeeds, undo the earlier ones."""
    *earlier_paths, last_path = temporary_by_path
    backup_by_path = {path: _create_temporary_name(path, cleanup) for path in earlier_paths}
    try:
        for path, temporary_path in temporary_by_path.items():
            with attach_path_to_errors(path):
                destination = path.resolve()
                if path in backup_by_path and destination.is_file():
                    destination.replace(backup_by_path[path])
                temporary_path.replace(destination)
    except BaseException:
        if temporary_by_path[last_path].exists():
            for path, backup_path in backup_by_path.items():
                if backup_path.exists():
                    backup_path.replace(path.resolve())
                elif not temporary_by_path[path].exists():
                    path.resolve().unlink(missing_ok=True)
        raise


@contextmanager
def _unwind_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP interrupt the block as SIGINT does, then apply their default action.

    A signal that the application handles or ignores is unaffected. Only the main thread can set a handler.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _TERMINATION_SIGNALS if is_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    received: list[int] = []

    def interrupt_block(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not interrupt the cleanup
            raise KeyboardInterrupt

    try:
        for number in numbers:
            signal.signal(number, interrupt_block)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
