"""The table of a sweep, allocated once and filled in any order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

_FIGURE_COLUMNS = "actual_mu", "actual_degree", "actual_r"
_GRAPH_DTYPES = {"n_vertices": "i4", "n_edges": "i8"} | dict.fromkeys(_FIGURE_COLUMNS, "f8")
# If a method fails, its float columns are NaN and its NULLABLE columns are -1.
_METHOD_DTYPES = {
    "stability": "f8",
    "n_communities": "i4",
    "quality": "f8",
    "truth_quality": "f8",
    "graph_correlation": "f8",
    "truth_graph_correlation": "f8",
    "sufficient": "i1",
    "bound": "f8",
    "seconds": "f8",
}
NULLABLE = "n_communities", "sufficient"
LABELS = "labels"
COLUMNS = "model", "repeat", "seed", "method", "resolution", *_GRAPH_DTYPES, *_METHOD_DTYPES, LABELS, "error"


@dataclass
class TrialRows:
    """Consecutive repeats of one model. Each column has the shape (repeats, methods)."""

    methods: list[str]
    columns: dict[str, np.ndarray]  # the optional column LABELS contains arrays, or None
    errors: dict[tuple[int, int], str]  # keyed by (repeat, method)
    pending: dict[str, np.ndarray] = field(default_factory=dict)  # by index: masks of the uncomputed cells
    elapsed_seconds: float = 0.0  # to compute the rows, including sampling and scoring

    @classmethod
    def allocate(
        cls, repeats: int, methods: Iterable[str], indices: Iterable[str], has_labels: bool = False
    ) -> TrialRows:
        """Return rows whose values are all missing."""
        dtypes = {"seed": "i8"} | _GRAPH_DTYPES | dict.fromkeys(indices, "f8") | _METHOD_DTYPES
        methods = list(methods)
        shape = repeats, len(methods)
        columns = {
            name: np.full(shape, np.nan if dtype == "f8" else -1, dtype) for name, dtype in dtypes.items()
        }
        return cls(methods, columns | ({LABELS: np.full(shape, None)} if has_labels else {}), {})

    def __len__(self) -> int:
        return len(self.columns["seed"])

    def slice_repeats(self, first: int, end: int) -> TrialRows:
        errors = {
            (row - first, method): text for (row, method), text in self.errors.items() if first <= row < end
        }
        columns = {name: column[first:end] for name, column in self.columns.items()}
        return TrialRows(self.methods, columns, errors, elapsed_seconds=self.elapsed_seconds)


def find_ranges(mask: np.ndarray) -> Iterator[tuple[int, int, list[int]]]:
    """Yield the first row, the end row and the true columns of each run of equal rows that have any."""
    starts = np.flatnonzero((mask[1:] != mask[:-1]).any(axis=1)) + 1
    for first, end in pairwise([0, *starts.tolist(), len(mask)]):
        if mask[first].any():
            yield first, end, np.flatnonzero(mask[first]).tolist()


class SweepTable:
    def __init__(self, manifest: dict[str, Any], repeats: int, has_labels: bool = False) -> None:
        self._manifest, self.repeats, self.has_labels = manifest, repeats, has_labels
        self._model_indices, self._method_indices = (
            {name: index for index, name in enumerate(manifest[section])} for section in ("models", "methods")
        )
        self._is_done = np.zeros((len(manifest["models"]), repeats, len(manifest["methods"])), bool)
        trial_count = len(manifest["models"]) * repeats
        self._rows = TrialRows.allocate(trial_count, manifest["methods"], manifest["indices"], has_labels)
        self._errors = np.full(self._rows.columns["seed"].shape, -1, np.int32)
        self._error_codes: dict[str, int] = {}
        self.n_missing = self._is_done.size  # rows

    def iter_missing_ranges(self, model: str) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the first repeat, the end repeat and the methods of each range of missing rows."""
        for first, end, method_indices in find_ranges(~self._is_done[self._model_indices[model]]):
            yield first, end, [self._rows.methods[index] for index in method_indices]

    def write_rows(self, model: str, first: int, rows: TrialRows) -> None:
        """Copy those of the repeats, methods and columns of `rows` that the table has."""
        model_index, count = self._model_indices[model], min(len(rows), self.repeats - first)
        start = model_index * self.repeats + first
        targets = {
            source: self._method_indices[name]
            for source, name in enumerate(rows.methods)
            if name in self._method_indices
        }
        cells = slice(start, start + count), list(targets.values())
        for name in self._rows.columns.keys() & rows.columns.keys():
            self._rows.columns[name][cells] = rows.columns[name][:count, list(targets)]
        self._errors[cells] = -1
        for (repeat, method), message in rows.errors.items():
            if repeat < count and method in targets:
                code = self._error_codes.setdefault(message, len(self._error_codes))
                self._errors[start + repeat, targets[method]] = code
        is_done = self._is_done.reshape(self._errors.shape)
        self.n_missing -= int(np.count_nonzero(~is_done[cells]))
        is_done[cells] = True

    def to_frame(self) -> Any:
        """Return the finished rows as a DataFrame, which takes ownership of the arrays."""
        import pandas as pd

        manifest = self._manifest
        model_count, repeats, method_count = shape = self._is_done.shape
        values: dict[str, Any] = {name: column.ravel() for name, column in self._rows.columns.items()}
        counts, sufficient = (values[name] for name in NULLABLE)
        values["n_communities"] = pd.arrays.IntegerArray(counts, counts < 0)
        values["sufficient"] = pd.arrays.BooleanArray(sufficient > 0, sufficient < 0)
        errors = pd.Categorical.from_codes(self._errors.ravel(), pd.Index(list(self._error_codes), dtype=str))
        models_without_truth = [
            name for name, entry in manifest["models"].items() if entry.get("truth", "") is None
        ]
        if not models_without_truth and "stability" not in manifest["indices"]:
            del values["stability"]

        used_names = {*COLUMNS, *values}
        model_columns = _build_parameter_columns("model", manifest["models"], "parameters", used_names)
        method_columns = _build_parameter_columns("method", manifest["methods"], "options", used_names)
        resolutions = np.array([entry["resolution"] for entry in manifest["methods"].values()], np.float64)
        method_columns = {"method": method_columns.pop("method"), "resolution": resolutions, **method_columns}
        method_codes = np.arange(method_count, dtype=np.min_scalar_type(-method_count))
        method_codes = np.tile(method_codes, model_count * repeats)
        columns = {name: column.repeat(repeats * method_count) for name, column in model_columns.items()} | {
            "repeat": np.broadcast_to(np.arange(repeats)[:, None], shape).flatten(),
            "seed": values.pop("seed"),
            **{name: column[method_codes] for name, column in method_columns.items()},
            **values,
            "error": errors.reorder_categories(errors.categories.sort_values()),
        }
        frame = pd.DataFrame(columns, copy=False)
        if self._error_codes:  # a retry may have replaced every row with one of the messages
            frame["error"] = frame["error"].cat.remove_unused_categories()
        if self.n_missing:
            frame = frame[self._is_done.ravel()].reset_index(drop=True)
        frame.attrs = {key: manifest[key] for key in ("seed", "results_version")}
        frame.attrs["indices"] = list(manifest["indices"])
        frame.attrs["models_without_truth"] = models_without_truth
        frame.attrs["lower_is_better"] = manifest.get("lower_is_better", {})
        frame.attrs["qualities"] = {name: entry["quality"] for name, entry in manifest["methods"].items()}
        return frame


def _build_parameter_columns(
    kind: str, entries: dict[str, Any], key: str, used_names: set[str]
) -> dict[str, Any]:
    """Return a column of the names of `entries`, and one for each parameter. Add those to `used_names`."""
    import pandas as pd

    columns = {kind: pd.Categorical(list(entries), list(entries))}
    parameters = [entry.get(key, {}) for entry in entries.values()]
    for name in dict.fromkeys(name for entry in parameters for name in entry):
        column_name = f"{kind}_{name}" if name in used_names else name
        columns[column_name] = _build_parameter_column([entry.get(name) for entry in parameters])
    used_names.update(columns)
    return columns


def _build_parameter_column(values: list[Any]) -> Any:
    import pandas as pd

    if any(isinstance(value, str) for value in values):
        texts = [None if value is None else str(value) for value in values]
        return pd.Categorical(texts, [text for text in dict.fromkeys(texts) if text is not None])
    return np.array([np.nan if value is None else value for value in values])
