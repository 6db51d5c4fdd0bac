"""The Parquet files of a stored sweep. docs/sweeps.md defines their format."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._utils.files import write_atomically
from gpucd.experiments.table import LABELS, NULLABLE, TrialRows

_CATEGORICAL_COLUMNS = ["model", "method", "error"]


class Part(NamedTuple):
    """The name of a file, and the model and the repeats whose rows it has."""

    model: str
    first: int
    end: int
    file_name: str


def read_rows(path: Path, repeats: int, indices: Collection[str], reads_labels: bool) -> TrialRows:
    """Read a file. An index that it lacks, or that is null, is pending."""
    from pyarrow import parquet

    with parquet.ParquetFile(path, page_checksum_verification=True) as file:
        names = [
            name for name in file.schema_arrow.names if reads_labels or name != LABELS or name in indices
        ]
        stored = file.read(names, use_threads=False)
    methods = stored["method"][: len(stored) // repeats].to_pylist()
    rows = TrialRows.allocate(repeats, methods, indices, LABELS in names and LABELS not in indices)
    for name, column in rows.columns.items():
        if column.dtype == object:
            for row, labels in enumerate(stored[name]):
                column[divmod(row, len(methods))] = labels.values.to_numpy() if labels.is_valid else None
        elif name in indices and name not in names:
            rows.pending[name] = np.ones(column.shape, bool)
        elif name in names or name != "stability":  # format 1 has no such column
            values = stored[name].cast("int32").fill_null(-1) if name in NULLABLE else stored[name]
            column[:] = values.to_numpy().reshape(column.shape)
            if values.null_count:
                rows.pending[name] = values.is_null().to_numpy().reshape(column.shape)
    failed_rows = np.flatnonzero(stored["error"].is_valid().to_numpy()).tolist()
    for row, message in zip(failed_rows, stored["error"].drop_null().to_pylist(), strict=True):
        rows.errors[divmod(row, len(methods))] = message
    return rows


def write_rows(path: Path, model: str, first: int, rows: TrialRows) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    def encode_dictionary(codes: np.ndarray, categories: list[str]) -> Any:
        indices = pa.array(codes.ravel(), pa.int32(), mask=codes.ravel() < 0)
        return pa.DictionaryArray.from_arrays(indices, pa.array(categories, pa.string()))

    repeats, method_indices = np.indices((len(rows), len(rows.methods)))
    errors, messages = np.full(repeats.shape, -1), dict[str, int]()
    for cell, message in rows.errors.items():
        errors[cell] = messages.setdefault(message, len(messages))
    columns = {
        "model": encode_dictionary(0 * method_indices, [model]),
        "repeat": first + repeats.ravel(),
        "method": encode_dictionary(method_indices, rows.methods),
        **{name: column.ravel() for name, column in rows.columns.items()},
        "error": encode_dictionary(errors, list(messages)),
    }
    for name, dtype in zip(NULLABLE, (np.int32, bool), strict=True):
        columns[name] = pa.array(columns[name].astype(dtype), mask=columns[name] < 0)
    for name, is_pending in rows.pending.items():
        columns[name] = pa.array(columns[name], mask=is_pending.ravel())
    if LABELS in columns:
        arrays = [np.empty(0, np.int32) if labels is None else labels for labels in columns[LABELS]]
        lengths = np.array(list(map(len, arrays)))
        offsets, values = compute_offsets(lengths), np.concatenate(arrays)
        columns[LABELS] = pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(lengths == 0))
    encoded = [*_CATEGORICAL_COLUMNS, f"{LABELS}.list.element"]
    with write_atomically(path, is_durable=True) as file:
        parquet.write_table(pa.table(columns), file, use_dictionary=encoded, write_page_checksum=True)
