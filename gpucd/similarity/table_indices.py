"""Indices that depend on the full contingency table. Logarithms are natural."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from gpucd.similarity import chance
from gpucd.similarity import warning_adapter as warnings  # an assignment would change the bytecode of _smi
from gpucd.similarity.property_flags import parse_property_flags
from gpucd.similarity.tables import Margin, Tables

# Stored sweep digests hash the field names of TableIndex, and the bytecode, docstring and global and
# attribute names of its __call__ and of each formula, including the warning in _smi. Changing any of these
# stops stored sweeps from resuming; test_digests_of_index_objects in tests/system/test_pinned_results.py
# checks them.


@dataclass(frozen=True)
class TableIndex:
    """An index of two partitions, with the attributes of a `PairIndex`."""

    function: Callable[[Tables], np.ndarray]
    name: str
    best: float | None
    equivalents: ClassVar[tuple[str, ...]] = ()

    @property
    def lower_is_better(self) -> bool:
        return self.best == 0

    @property
    def properties(self) -> Mapping[str, bool]:
        return parse_property_flags(TABLE_PROPERTY_FLAGS.get(self.name, ""))

    def __call__(self, tables: Tables) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.function(tables)
        return values if self.best is None else np.where(tables.identical, self.best, values)


class Estimate(NamedTuple):
    """A value with its standard error, and the number of samples, which is 0 if the value is exact."""

    value: float
    standard_error: float
    samples: int


def standardize(tables: Tables, samples: int | None = None) -> list[Estimate]:
    """Compute each table's SMI from `samples` shuffles, or by default exactly if that is feasible."""
    estimates, device = [], tables.backend.device
    for information, sizes in zip(tables.mutual_information.tolist(), tables.size_counts(), strict=True):
        if samples is None and chance.is_exact_feasible(*sizes):
            spread = chance.compute_exact_deviation(*sizes)
        else:
            spread = chance.estimate_deviation(device, *sizes, samples or chance.SAMPLES, tables.seed)
        value = (information - chance.expectations(*sizes)[0]) / spread.deviation
        estimates.append(Estimate(value, abs(value) * spread.relative_error, spread.samples))
    return estimates


def _smi(tables: Tables) -> np.ndarray:
    estimates = standardize(tables)
    if errors := [
        estimate.standard_error / abs(estimate.value)
        for estimate in estimates
        if estimate.samples and estimate.value
    ]:
        warnings.warn(
            f"The exact SMI costs too much here, so it comes from {chance.SAMPLES:,} shuffles, with a "
            f"standard error of {max(errors):.0%}. standardized_mutual_information() can take more.",
            stacklevel=2,
        )
    return np.array([estimate.value for estimate in estimates])


def _ami(tables: Tables) -> np.ndarray:
    """(MI - E[MI]) / (mean entropy - E[MI]), in a form that does not cancel when clusters are tiny."""
    values = 1 - tables.variation / [chance.expectations(*sizes)[1] for sizes in tables.size_counts()]
    counts = tables.reference.n_clusters, tables.candidate.n_clusters
    return np.where((np.minimum(*counts) == 1) | (np.maximum(*counts) == tables.n), 0.0, values)


def _nmi(tables: Tables) -> np.ndarray:
    return 2 * tables.mutual_information / (tables.reference.entropy + tables.candidate.entropy)


def _nmi_max(tables: Tables) -> np.ndarray:
    return tables.mutual_information / np.maximum(tables.reference.entropy, tables.candidate.entropy)


def _fnmi(tables: Tables) -> np.ndarray:
    return np.exp(-abs(tables.candidate.n_clusters / tables.reference.n_clusters - 1)) * _nmi(tables)


def _bcubed(tables: Tables, margin: Margin) -> np.ndarray:
    return tables.average_cells(tables.counts / margin.cell_sizes)


def _harmonic_mean(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 2 * x * y / (x + y)


_FORMULAS: dict[str, tuple[Callable[[Tables], np.ndarray], float | None]] = {
    "mi": (lambda t: t.mutual_information, None),
    "nmi": (_nmi, 1),
    "nmi_max": (_nmi_max, 1),
    "fnmi": (_fnmi, 1),
    "vi": (lambda t: t.variation, 0),
    "ami": (_ami, 1),
    "smi": (_smi, None),
    "fmeasure": (lambda t: _harmonic_mean(t.reference.purity, t.candidate.purity), 1),
    "fmeasure_precision": (lambda t: t.candidate.purity, 1),
    "fmeasure_recall": (lambda t: t.reference.purity, 1),
    "bcubed": (lambda t: _harmonic_mean(_bcubed(t, t.reference), _bcubed(t, t.candidate)), 1),
    "bcubed_precision": (lambda t: _bcubed(t, t.candidate), 1),
    "bcubed_recall": (lambda t: _bcubed(t, t.reference), 1),
}
# Optional metadata, from Figure 4.1 of Gösgens, "A framework for community detection", with the corrections
# in docs/errata.md.
TABLE_PROPERTY_FLAGS = {
    "nmi": "++++--",
    "nmi_max": "++-++-",
    "fnmi": "+-----",
    "vi": "+++++-",
    "smi": "-+---+",
    "fmeasure": "++-+--",
    "bcubed": "++++--",
}
TABLE_INDICES = {name: TableIndex(formula, name, best) for name, (formula, best) in _FORMULAS.items()}
