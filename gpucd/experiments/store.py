"""Sweep storage. docs/sweeps.md defines the format; every later release must still read all versions."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.files import TEMPORARY_NAME, write_atomically
from gpucd.experiments.parts import Part, read_rows, write_rows
from gpucd.experiments.table import TrialRows

FORMAT_VERSION = 2  # the files of format 1 are valid in it, so a migration rewrites only the manifest
MANIFEST_NAME = "_sweep.json"  # Parquet readers skip names that start with _ or a dot
LOCK_NAME = ".sweep.lock"
_PART_NAME = re.compile(r"model(\d+)-(\d+)-(\d+)(-method\d+)?\.parquet")
_MANIFEST_TYPES: dict[str, type] = dict.fromkeys(("format", "results_version", "seed"), int)
_MANIFEST_TYPES |= dict.fromkeys(("indices", "methods", "models"), dict)


class SweepStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            parsed = json.loads((path / MANIFEST_NAME).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{path} contains no sweep: {MANIFEST_NAME} is missing.") from None
        except ValueError:
            parsed = None
        self.manifest: dict[str, Any] = parsed if isinstance(parsed, dict) else {}
        if self.manifest.get("format", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            problem = (
                f"{path} has format {self.manifest['format']}, but this gpucd reads up to {FORMAT_VERSION}."
            )
            raise InputError(problem, remedy="Upgrade gpucd.")
        if not all(isinstance(self.manifest.get(key), expected) for key, expected in _MANIFEST_TYPES.items()):
            problem = f"{path / MANIFEST_NAME} is corrupt."
            raise InputError(problem, remedy="Restore it, or choose another directory.")
        self._model_indices, self._method_indices = (
            {name: index for index, name in enumerate(self.manifest[section])}
            for section in ("models", "methods")
        )

    def list_parts(self) -> list[Part]:
        models = list(self.manifest["models"])
        matches = filter(None, map(_PART_NAME.fullmatch, sorted(os.listdir(self._path))))
        # A running sweep may have added a model since the manifest was read.
        return [
            Part(models[int(match[1])], int(match[2]), int(match[3]), match[0])
            for match in matches
            if int(match[1]) < len(models)
        ]

    def read_part(self, part: Part, reads_labels: bool) -> TrialRows:
        path = self._path / part.file_name
        try:
            return read_rows(path, part.end - part.first, self.manifest["indices"], reads_labels)
        except (ValueError, KeyError, OSError) as error:
            remedy = "If it is corrupt, delete it; the sweep then recomputes its rows."
            raise InputError(f"Cannot read {path} ({error}).", remedy=remedy) from error

    def write_part(self, model: str, first: int, rows: TrialRows) -> None:
        """Write a file. Its first repeat and lowest method identify it, since no two files share a row."""
        name = f"model{self._model_indices[model]:04}-{first:09}-{first + len(rows):09}"
        if method_index := min(self._method_indices[method] for method in rows.methods):
            name += f"-method{method_index:04}"
        write_rows(self._path / f"{name}.parquet", model, first, rows)


@contextmanager
def open_store(
    path: Path, manifest: dict[str, Any], compute_deep_digests: Callable[[], dict[str, str]]
) -> Iterator[SweepStore]:
    """Lock the directory, create or extend its manifest, and yield its store."""
    if path.exists() and not path.is_dir():
        raise InputError(Argument("out"), f" must be a directory; {path} is a file.")
    digests = compute_deep_digests()
    path.mkdir(parents=True, exist_ok=True)
    _read_compatible_manifest(path, manifest, digests)  # so that a rejected directory gets no lock file
    with _lock_directory(path):
        stored = _read_compatible_manifest(path, manifest, digests)  # another sweep may have written it since
        merged = (stored or manifest) | {"format": FORMAT_VERSION}
        sections = "indices", "lower_is_better", "methods", "models"
        is_extended = stored is None or any(
            manifest[key].keys() - stored.get(key, {}).keys() for key in sections
        )
        merged |= {key: merged.get(key, {}) | manifest[key] for key in sections}
        if _add_deep_digests(merged, digests) or is_extended:
            _write_manifest(path, merged)
        for name in filter(TEMPORARY_NAME.fullmatch, os.listdir(path)):  # left by a killed sweep
            (path / name).unlink(missing_ok=True)
        try:
            yield SweepStore(path)
        finally:
            # User code may update its own state, such as a cache. That state also identifies the same code.
            if _add_deep_digests(merged, compute_deep_digests()):
                _write_manifest(path, merged)


def _write_manifest(path: Path, manifest: dict[str, Any]) -> None:
    with write_atomically(path / MANIFEST_NAME, is_durable=True) as file:
        file.write(json.dumps(manifest, indent=1).encode())


def _add_deep_digests(manifest: dict[str, Any], digests: dict[str, str]) -> bool:
    """Add `digests` to those that `manifest` accepts, and return whether any is new."""
    accepted = manifest.get("deep_digests", {})
    new_digests = {key: digest for key, digest in digests.items() if digest not in accepted.get(key, ())}
    for key, digest in new_digests.items():
        manifest.setdefault("deep_digests", {}).setdefault(key, []).append(digest)
    return bool(new_digests)


def _read_compatible_manifest(
    path: Path, requested: dict[str, Any], digests: dict[str, str]
) -> dict[str, Any] | None:
    """Return the stored manifest, or None for an unused directory. Raise if `path` has other contents."""
    names = [name for name in os.listdir(path) if name[0] != "."]
    if not names:
        return None
    remedy = "Set ", Argument("out"), " to a new or empty directory."
    if MANIFEST_NAME not in names:
        raise InputError(f"{path} contains {names[0]!r} but no sweep.", remedy=remedy)
    stored = SweepStore(path).manifest
    if (old := stored["results_version"]) != (new := requested["results_version"]):
        error = InputError(
            f"{path} contains a different sweep: it comes from version {old} of gpucd's algorithms, and this "
            f"is version {new}, which gives other results for the same seeds.",
            remedy=("To compute all rows again, set ", Argument("out"), " to a new or empty directory."),
        ).add_remedy("To continue the stored sweep, install the release of gpucd that wrote it.")
        raise error.add_remedy("gpucd.read_sweep still reads all of its rows.", is_python_only=True)
    if difference := _find_difference(stored, requested, digests):
        error = InputError(f"{path} contains a different sweep: {difference}.", remedy=remedy)
        raise error.add_remedy("gpucd.read_sweep still reads the stored one.", is_python_only=True)
    return stored


def _find_difference(
    stored: dict[str, Any], requested: dict[str, Any], digests: dict[str, str]
) -> str | None:
    if stored["seed"] != requested["seed"]:
        return f"its seed is {stored['seed']}, not {requested['seed']}"
    for section in ("indices", "methods", "models"):
        for name in stored[section].keys() & requested[section].keys():
            old, new = (_get_identity(manifest[section][name]) for manifest in (stored, requested))
            if old != new:
                if "truth" in new:
                    return f"the edges or the truth of {name!r} have changed"
                if old.get("igraph", new.get("igraph")) != new.get("igraph", old.get("igraph")):
                    return f"{name!r} comes from igraph {old['igraph']}, not {new['igraph']}"
                return f"the parameters or the code of {name!r} have changed"
    for key, digest in digests.items():
        if digest not in stored.get("deep_digests", {}).get(key, [digest]):
            return f"the variables or helper functions that {key.partition('/')[2]!r} uses have changed"
    omitted = [name for name in stored["models"] if name not in requested["models"]]
    if omitted and requested["models"].keys() - stored["models"].keys():
        return f"it has the model {omitted[0]!r}, which a sweep that adds models must also list"
    return None


def _get_identity(entry: str | dict[str, Any]) -> dict[str, Any]:
    """Return a manifest entry without its values for display, which may contain NaN != NaN."""
    if isinstance(entry, str):
        return {"index": entry}
    return {key: value for key, value in entry.items() if key not in ("parameters", "options")}


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, which the OS releases on exit. Proceed unlocked if locking is unsupported."""
    from filelock import FileLock, Timeout

    # A soft lock could outlive a killed sweep and prevent it from resuming.
    lock = FileLock(path / LOCK_NAME, timeout=0, fallback_to_soft=False)
    with suppress(OSError, NotImplementedError):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another sweep is writing to {path}. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        lock.release()
