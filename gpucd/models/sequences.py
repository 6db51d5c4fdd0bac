"""Sequences of sizes and weights, and random partitions."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd._backend import select_backend
from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import InputError
from gpucd._utils.seeds import Seed, create_generator
from gpucd.models.checks import check_sizes, real, whole
from gpucd.models.independent import expand_labels
from gpucd.models.portable_math import power
from gpucd.partition import Partition

_BYTES_PER_VALUE = 64


def dfspl(exponent: float, count: int, total: int) -> np.ndarray:
    """Return the discrete fixed-sum power law, a deterministic sequence of community sizes.

    Parameters
    ----------
    exponent : float
        The power-law exponent, greater than 2.
    count : int
        The number of values.
    total : int
        The sum of the values.

    Returns
    -------
    numpy.ndarray
        Positive integers in descending order.

    Raises
    ------
    InputError
        If a parameter is invalid, or a value rounds to zero.
    MemoryError
        If the result does not fit in memory.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Definition 4.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.dfspl(3.5, 7, 50).tolist()
    [16, 8, 6, 6, 5, 5, 4]
    """
    exponent = real("exponent", exponent, 2, above=True)
    total = whole("total", total, 1, 2**48)
    count = _check_value_count(whole("count", count, 1, total))
    cumulative_fractions = power(np.arange(1, count + 1) / count, (exponent - 2) / (exponent - 1))
    real_sizes = np.diff(total * cumulative_fractions, prepend=0)
    sizes = np.floor(real_sizes).astype(np.int64)
    sizes[np.argsort(sizes - real_sizes, kind="stable")[: total - sizes.sum()]] += 1  # the largest remainders
    if zero_count := int((sizes == 0).sum()):
        problem = f"dfspl({exponent:g}, {count}, {total}) rounds {zero_count:,} of its values to zero."
        raise InputError(problem, remedy="Raise the exponent or the total, or lower the count.")
    return sizes


def pareto(exponent: float, count: int, minimum: float = 1.0, seed: Seed = None) -> np.ndarray:
    """Draw independent values from a Pareto distribution.

    Parameters
    ----------
    exponent : float
        The density is proportional to ``x ** -exponent``. Must be greater than 1.
    count : int
        The number of values.
    minimum : float, default 1.0
        The positive lower bound of the values.
    seed : int, numpy.random.Generator or None, default None
        The random seed. None uses fresh entropy.

    Returns
    -------
    numpy.ndarray
        The float64 values.

    Raises
    ------
    InputError
        If a parameter is invalid.
    MemoryError
        If the result does not fit in memory.

    Examples
    --------
    >>> import gpucd
    >>> bool(gpucd.models.pareto(2.5, 100, minimum=3, seed=0).min() >= 3)
    True
    """
    exponent, minimum = real("exponent", exponent, 1, above=True), real("minimum", minimum, above=True)
    uniform = 1 - create_generator(seed).random(_check_value_count(whole("count", count, 0)))
    return minimum * power(uniform, -1 / (exponent - 1))


def random_partition(sizes: Any, seed: Seed = None, device: str = "auto") -> Partition:
    """Draw a partition uniformly from those with the given community sizes.

    Parameters
    ----------
    sizes : array_like of int
        The community sizes, each at least 1.
    seed : int, numpy.random.Generator or None, default None
        The random seed. None uses fresh entropy.
    device : str, default "auto"
        "auto", "cpu", "cuda" or "cuda:N".

    Returns
    -------
    Partition
        A partition of ``sum(sizes)`` vertices.

    Raises
    ------
    InputError
        If a parameter is invalid.
    MemoryError
        If the result does not fit in memory.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.random_partition([3, 2], seed=0).sizes.tolist()
    [3, 2]
    """
    sizes = check_sizes(sizes)
    _check_value_count(int(sizes.sum()))
    labels = create_generator(seed).permutation(expand_labels(sizes))
    partition = Partition(select_backend(device).to_device(labels))
    partition.community_names = None  # the labels are not the caller's
    return partition


def _check_value_count(count: int) -> int:
    check_host_memory(count * _BYTES_PER_VALUE, f"{count:,} values")
    return count
