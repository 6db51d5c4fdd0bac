"""Check the properties of an index by exhaustive search over small cases.

A failure is a proof and includes its counterexample; a pass covers only the cases searched. Cases in which
the index is undefined are skipped, and the index is assumed invariant under relabeling vertices and clusters.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.validation import check_choice, check_integer
from gpucd.similarity.evaluator import IndexEvaluator
from gpucd.similarity.pair_indices import PAIR_PROPERTY_FLAGS, PairIndex
from gpucd.similarity.property_flags import PAIR_PROPERTIES, PROPERTIES
from gpucd.similarity.table_indices import TABLE_PROPERTY_FLAGS

Counterexample = dict[str, Any]

TOLERANCE = 1e-9
MAX_VERTICES = 7
_MAX_PAIR_COUNT = 5
_GRID_VERTICES = (10, 100, 1000)
_DENSITIES = np.linspace(0.05, 0.95, 19)


class Verdict(NamedTuple):
    """The result of checking one property. Its truth value is `holds`.

    Attributes
    ----------
    holds : bool
        Whether no counterexample was found.
    counterexample : dict or None
        The partitions or pair counts that violate the property, with the index values under ``"values"``.
    """

    holds: bool
    counterexample: Counterexample | None

    def __bool__(self) -> bool:
        return self.holds


class _PartitionEnumeration:
    """All partitions of n vertices and their pairwise scores, signed so that higher is better."""

    def __init__(self, evaluator: IndexEvaluator, n: int) -> None:
        labels = [[0]]
        for _ in range(n - 1):
            labels = [[*start, label] for start in labels for label in range(max(start) + 2)]
        self.labels, self.sign, matrix = labels, evaluator.sign, np.array(labels)
        self.scores = evaluator.compute_scores(matrix, matrix)
        u, v = np.triu_indices(n, 1)
        self.pair_masks = (matrix[:, u] == matrix[:, v]) @ (1 << np.arange(len(u)))  # a bit per pair
        self.by_sizes: dict[tuple[int, ...], list[int]] = {}
        for position, partition in enumerate(labels):
            self.by_sizes.setdefault(tuple(sorted(np.bincount(partition).tolist())), []).append(position)
        self.references = [members[0] for sizes, members in self.by_sizes.items() if 1 < len(sizes) < n]

    def build_example(self, *pairs: tuple[int, int], **positions: int) -> Counterexample:
        values = tuple(float(self.sign * self.scores[pair]) for pair in pairs)
        return {name: self.labels[position] for name, position in positions.items()} | {"values": values}


class _PartitionChecks:
    """One method per property, named after it, which yields counterexamples, smallest first."""

    def __init__(self, evaluator: IndexEvaluator, n: int) -> None:
        self._evaluator, self._index, self._n = evaluator, evaluator.index, n

    @cached_property
    def _spaces(self) -> list[_PartitionEnumeration]:
        return [_PartitionEnumeration(self._evaluator, n) for n in range(3, self._n + 1)]

    def maximal_agreement(self) -> Iterator[Counterexample]:
        baseline = None
        for space in self._spaces:
            self_scores = space.scores.diagonal()
            for a, b in np.argwhere(space.scores > self_scores[:, None] - TOLERANCE):
                if a != b:
                    yield space.build_example((a, a), (a, b), a=a, b=b)
            for a in np.flatnonzero(~np.isnan(self_scores)):
                baseline = baseline or (space.labels[a], float(space.sign * self_scores[a]))
                if abs((value := float(space.sign * self_scores[a])) - baseline[1]) > TOLERANCE:
                    yield {"a": baseline[0], "other_a": space.labels[a], "values": (baseline[1], value)}

    def symmetry(self) -> Iterator[Counterexample]:
        for space in self._spaces:
            for a, b in np.argwhere(abs(space.scores - space.scores.T) > TOLERANCE):
                yield space.build_example((a, b), (b, a), a=a, b=b)

    def monotonicity(self, min_gain: float = TOLERANCE) -> Iterator[Counterexample]:
        for space in self._spaces:
            for a in space.references:
                errors, scores = space.pair_masks ^ space.pair_masks[a], space.scores[a]
                improves = (errors & ~errors[:, None] == 0) & (errors != errors[:, None])
                for b, improved in np.argwhere(improves & (scores - scores[:, None] < min_gain)):
                    yield space.build_example((a, b), (a, improved), a=a, b=b, b_improved=improved)

    def weak_monotonicity(self) -> Iterator[Counterexample]:
        return self.monotonicity(-TOLERANCE)

    def distance(self) -> Iterator[Counterexample]:
        yield from self.symmetry()
        yield from self.maximal_agreement()
        for space in self._spaces:
            distances = np.fmax.reduce(space.scores, axis=None) - space.scores
            for a, *_ in space.by_sizes.values():
                for b, c in np.argwhere(distances[a] > distances[a][:, None] + distances + TOLERANCE):
                    yield space.build_example((a, b), (b, c), (a, c), a=a, b=b, c=c)

    def constant_baseline(self) -> Iterator[Counterexample]:
        baseline = None
        for space in self._spaces:
            for a, (sizes, members) in product(space.references, space.by_sizes.items()):
                if np.isnan(mean := float(space.sign * space.scores[a, members].mean())):
                    continue
                baseline = baseline or (space.labels[a], sizes, mean)
                if abs(mean - baseline[2]) > TOLERANCE:
                    other = {"other_a": space.labels[a], "other_sizes": sizes}
                    yield {"a": baseline[0], "sizes": baseline[1], **other, "values": (baseline[2], mean)}


class _PairChecks(_PartitionChecks):
    """The additional properties of a pair-counting index, checked on counts (n11, n10, n01, n00)."""

    _counts = np.indices((_MAX_PAIR_COUNT + 1,) * 4).reshape(4, -1).T[1:]

    def _compute_gains(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self._evaluator.sign * (self._index(*after.T) - self._index(*before.T))

    def _build_examples(
        self, before: np.ndarray, after: np.ndarray, is_violation: np.ndarray
    ) -> Iterator[Counterexample]:
        for row in np.flatnonzero(is_violation):
            x, y = (tuple(counts[row].tolist()) for counts in np.broadcast_arrays(before, after))
            yield {"counts": x, "other_counts": y, "values": (self._index.value(*x), self._index.value(*y))}

    def minimal_agreement(self) -> Iterator[Counterexample]:
        opposite, counts = np.array([[0, 1, 1, 0]]), self._counts
        gains, has_agreement = self._compute_gains(opposite, counts), counts[:, 0] + counts[:, 3] > 0
        is_violation = np.where(has_agreement, gains < TOLERANCE, abs(gains) > TOLERANCE)
        return self._build_examples(opposite, counts, is_violation)

    def _check_steps(self, steps: list[list[int]], allows_ties_at_extremes: bool) -> Iterator[Counterexample]:
        for step in steps:
            endpoints = np.array([self._counts, self._counts + step])
            a, b, c, d = endpoints.transpose(2, 0, 1)
            is_valid = (endpoints >= 0).all((0, 2)) & ((a + b) * (c + d) * (a + c) * (b + d) > 0).all(0)
            is_strict = ((b + c) * (a + d) > 0).all(0) | (not allows_ties_at_extremes)
            before, after = endpoints[:, is_valid]
            min_gain = np.where(is_strict[is_valid], TOLERANCE, -TOLERANCE)
            yield from self._build_examples(before, after, self._compute_gains(before, after) < min_gain)

    def pair_counting_monotonicity(self) -> Iterator[Counterexample]:
        return self._check_steps([[1, -1, 0, 0], [1, 0, -1, 0], [0, -1, 0, 1], [0, 0, -1, 1]], False)

    def strong_monotonicity(self) -> Iterator[Counterexample]:
        return self._check_steps([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]], True)

    def asymptotic_constant_baseline(self) -> Iterator[Counterexample]:
        counts = np.concatenate([_compute_expected_counts(n, _DENSITIES) for n in _GRID_VERTICES])
        gains = self._compute_gains(counts[:1], counts)
        return self._build_examples(counts[:1], counts, abs(gains) > TOLERANCE)

    def _find_drifts(self, direction: int) -> Iterator[Counterexample]:
        """Yield the cases in which the score at the expected counts changes with the candidate's density."""
        before = _compute_expected_counts(_GRID_VERTICES[-1], _DENSITIES)
        after = _compute_expected_counts(_GRID_VERTICES[-1], _DENSITIES + 0.01)
        return self._build_examples(before, after, direction * self._compute_gains(before, after) > TOLERANCE)

    def no_npinc_bias(self) -> Iterator[Counterexample]:
        return self._find_drifts(1)

    def no_npdec_bias(self) -> Iterator[Counterexample]:
        return self._find_drifts(-1)

    def no_ground_truth_bias(self) -> Iterator[Counterexample]:
        for rising, falling in zip(self._find_drifts(1), self._find_drifts(-1), strict=False):
            yield {"npinc": rising, "npdec": falling}


def _compute_expected_counts(n: int, candidate_densities: np.ndarray) -> np.ndarray:
    """Return the expected pair counts of a shuffled candidate, for each reference and candidate density."""
    p, q = (grid.ravel() for grid in np.meshgrid(_DENSITIES, candidate_densities))
    return n * (n - 1) / 2 * np.transpose([p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)])


_BIAS_CHECKS = "no_npinc_bias", "no_npdec_bias", "no_ground_truth_bias"
_PAIR_CHECKS = *PAIR_PROPERTIES, "pair_counting_monotonicity", *_BIAS_CHECKS


def check_index(
    index: Any, properties: Any = None, *, n: int = 6, lower_is_better: bool | None = None
) -> dict[str, Verdict]:
    """Check which properties an index has, by exhaustive search for counterexamples.

    A failure is a proof. A pass covers only the cases searched.

    Parameters
    ----------
    index : str, PairIndex or callable
        A name in `INDICES`, a custom pair-counting index, or a function of two label arrays.
    properties : str or iterable of str, optional
        The properties to check. By default all that apply to this kind of index.
    n : int, default 6
        Search all partitions of 3 to `n` vertices. At most 7.
    lower_is_better : bool, optional
        True if `index` is a function of labels that measures a distance.

    Returns
    -------
    dict of str to Verdict
        For each property, a named tuple of ``holds`` and ``counterexample``.

    Raises
    ------
    ValueError
        If `n` is out of range, or a property does not apply to `index`.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, sections 4.4 and 4.5.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.check_index("wallace1")["symmetry"].counterexample
    {'a': [0, 0, 0], 'b': [0, 0, 1], 'values': (0.3333333333333333, 1.0)}
    """
    n = check_integer("n", n, 3, MAX_VERTICES)
    evaluator = IndexEvaluator(index, lower_is_better, device="cpu")  # the tables are too small for a GPU
    is_pair_index = isinstance(evaluator.index, PairIndex)
    checks = (_PairChecks if is_pair_index else _PartitionChecks)(evaluator, n)
    supported = _PAIR_CHECKS if is_pair_index else PROPERTIES
    if properties is None:
        properties = supported
    verdicts = {}
    for name in [properties] if isinstance(properties, str) else properties:
        find_counterexamples = getattr(checks, check_choice("properties", name, supported))
        example = next(find_counterexamples(), None)
        verdicts[name] = Verdict(example is None, example)
    return verdicts


def property_tables(n: int = 6) -> tuple[Any, Any]:
    """Compute which of the main indices have which properties.

    Parameters
    ----------
    n : int, default 6
        Search all partitions of 3 to `n` vertices. At most 7.

    Returns
    -------
    general, pair_counting : pandas.DataFrame
        Boolean tables with a row per index and a column per property.

    Raises
    ------
    ValueError
        If `n` is out of range.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, figures 4.1 and 4.2.

    Examples
    --------
    >>> import gpucd
    >>> general, pair_counting = gpucd.property_tables(n=4)
    >>> bool(pair_counting.loc["wallace1", "symmetry"])
    False
    """
    import pandas as pd

    def build_table(flags: dict[str, str], properties: tuple[str, ...]) -> Any:
        rows = [list(map(bool, check_index(name, properties, n=n).values())) for name in flags]
        return pd.DataFrame(rows, list(flags), list(properties))

    return build_table(TABLE_PROPERTY_FLAGS, PROPERTIES), build_table(PAIR_PROPERTY_FLAGS, PAIR_PROPERTIES)
