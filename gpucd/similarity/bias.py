"""Statistical tests of whether an index favors some cluster sizes among random candidates."""

from __future__ import annotations

from collections.abc import Sequence
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.errors import Argument, InputError
from gpucd._utils.seeds import Seed, create_generator
from gpucd._utils.validation import check_integer
from gpucd.partition import Partition
from gpucd.similarity.evaluator import IndexEvaluator

_LABELS_PER_BATCH = 1 << 24


class BiasTest(NamedTuple):
    """The result of `baseline_test` or `selection_bias_test`.

    Attributes
    ----------
    p_value : float
        Small if the index favors some cluster sizes.
    statistic : float
        The F or chi-squared statistic.
    per_sizes : numpy.ndarray
        For each list of sizes, the mean index value or the number of times it was selected.
    """

    p_value: float
    statistic: float
    per_sizes: np.ndarray


def baseline_test(
    index: Any,
    reference: Any = 1000,
    sizes: Sequence[Sequence[int]] | None = None,
    repeats: int = 100,
    *,
    seed: Seed = 0,
    device: str = "auto",
) -> BiasTest:
    """Test by one-way ANOVA whether the mean score of random candidates depends on their cluster sizes.

    Parameters
    ----------
    index : str, PairIndex or callable
        A name in `INDICES`, a custom pair-counting index, or a function of two label arrays.
    reference : int or labels-like, default 1000
        Labels, or a vertex count n >= 16, which is split evenly into sqrt(n) clusters.
    sizes : sequence of sequences of int, optional
        Two or more lists of cluster sizes. By default n^(1/4), n^(1/2) and n^(3/4) clusters of equal size.
    repeats : int, default 100
        The number of candidates for each list of sizes.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same result on every device. None uses fresh entropy.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    BiasTest
        A named tuple of ``p_value``, ``statistic`` and ``per_sizes``, the mean score for each list of sizes.

    Raises
    ------
    ValueError
        If an argument is invalid, or the index is undefined for a candidate.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, appendix C.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.baseline_test("rand", 50, repeats=10).p_value < 0.01
    True
    """
    from scipy.stats import f_oneway

    evaluator = IndexEvaluator(index, None, device)
    scores, _ = _score_random_candidates(evaluator, reference, sizes, repeats, seed)
    means = evaluator.sign * scores.mean(1)
    if not np.ptp(scores, axis=1).any():  # the F statistic is undefined without within-group variance
        return BiasTest(0.0, np.inf, means) if np.ptp(means) else BiasTest(1.0, 0.0, means)
    result = f_oneway(*scores)
    return BiasTest(float(result.pvalue), float(result.statistic), means)


def selection_bias_test(
    index: Any,
    reference: Any = 1000,
    sizes: Sequence[Sequence[int]] | None = None,
    repeats: int = 100,
    *,
    lower_is_better: bool | None = None,
    seed: Seed = 0,
    device: str = "auto",
) -> BiasTest:
    """Test by chi-squared whether the best of a pool of random candidates favors some cluster sizes.

    A pool has one candidate for each list in `sizes`. Ties are broken at random.

    Parameters
    ----------
    index : str, PairIndex or callable
        A name in `INDICES`, a custom pair-counting index, or a function of two label arrays.
    reference : int or labels-like, default 1000
        As in `baseline_test`.
    sizes : sequence of sequences of int, optional
        As in `baseline_test`.
    repeats : int, default 100
        The number of pools.
    lower_is_better : bool, optional
        True if `index` is a function of labels that measures a distance.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same result on every device. None uses fresh entropy.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"``, which keeps GPU data on its GPU.

    Returns
    -------
    BiasTest
        A named tuple of ``p_value``, ``statistic`` and ``per_sizes``, the win count of each list of sizes.

    Raises
    ------
    ValueError
        If an argument is invalid, or the index is undefined for a candidate.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, appendix C.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.selection_bias_test("rand", 50, repeats=10).per_sizes.tolist()
    [0, 0, 10]
    """
    from scipy.stats import chisquare

    evaluator = IndexEvaluator(index, lower_is_better, device)
    scores, rng = _score_random_candidates(evaluator, reference, sizes, repeats, seed)
    is_best = np.isclose(scores, scores.max(0), rtol=1e-12, atol=1e-14)
    wins = np.bincount(np.where(is_best, rng.random(scores.shape), -1).argmax(0), minlength=len(scores))
    result = chisquare(wins)
    return BiasTest(float(result.pvalue), float(result.statistic), wins)


def _score_random_candidates(
    evaluator: IndexEvaluator, reference: Any, sizes: Sequence[Sequence[int]] | None, repeats: int, seed: Seed
) -> tuple[np.ndarray, np.random.Generator]:
    if isinstance(reference, (int, np.integer)):
        n = check_integer("reference", reference, 16)
        reference = np.arange(n) % isqrt(n)
    labels = Partition(reference).labels
    n = len(labels)
    if sizes is None:
        cluster_counts = isqrt(isqrt(n)), isqrt(n), isqrt(isqrt(n**3))
        templates = [np.arange(n) % max(count, 1) for count in cluster_counts]
    elif len(sizes) < 2 or any(np.ndim(entry) != 1 or sum(entry) != n or min(entry) < 1 for entry in sizes):
        problem = f" must be two or more lists of positive sizes that sum to {n:,}."
        raise InputError(Argument("sizes"), problem)
    else:
        templates = [np.repeat(np.arange(len(size_list)), size_list) for size_list in sizes]
    repeats = check_integer("repeats", repeats, 2)
    rng, batch_size = create_generator(seed), max(1, _LABELS_PER_BATCH // max(n, 1))
    scores = np.empty((len(templates), repeats))
    for row, template in zip(scores, templates, strict=True):
        for start in range(0, repeats, batch_size):
            shuffled = np.tile(template.astype(np.int32), (min(batch_size, repeats - start), 1))
            rng.permuted(shuffled, axis=1, out=shuffled)
            row[start : start + batch_size] = evaluator.compute_scores(labels[None], shuffled)[0]
    if np.isnan(scores).any():
        remedy = "Remove trivial partitions (one cluster, all singletons) from ", Argument("sizes"), "."
        raise InputError("The index is undefined for some candidates.", remedy=remedy)
    return scores, rng
