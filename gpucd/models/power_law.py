"""The power-law stochastic block models."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._backend.protocol.sampling import BETWEEN, WEIGHTED, Patches
from gpucd._metrics import Figures
from gpucd._utils.errors import Argument, InputError, InputWarning, warn
from gpucd.models.capping import DegreeSums, check_capping
from gpucd.models.checks import check_sizes, real
from gpucd.models.independent import IndependentEdges, expand_labels
from gpucd.models.patches import blocks, lay_out, within
from gpucd.models.portable_math import power


class _PowerLaw(IndependentEdges):
    """The base of models whose probability between two communities is a product of their weights."""

    sizes: Any
    strict: bool
    _peak_bytes = 48, 20, 18

    def _get_plsbm_parameters(self) -> tuple[float, float, float, float]:
        """Return alpha, x_in, beta and x_out."""
        raise NotImplementedError

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The sizes in descending order, their inner probabilities and weights, and the outer scale."""
        alpha, x_in, beta, x_out = self._get_plsbm_parameters()
        sizes = -np.sort(-self.sizes)
        inner = np.where(sizes > 1, x_in * power(sizes, alpha) / np.maximum(sizes - 1, 1), 0)
        weights = power(sizes, beta)
        total_weights = sizes * weights
        suffix_sums = np.cumsum(total_weights[::-1])[::-1]
        scale = x_out * suffix_sums[0] / (2 * (total_weights[:-1] * suffix_sums[1:]).sum())
        return sizes, inner, weights, scale

    @cached_property
    def expected(self) -> Figures:
        """The mean degree, mixing rate and r of the expected edge counts, with probabilities clipped at 1."""
        sizes, inner, weights, scale = self._terms
        internal_edges = (np.minimum(inner, 1) * (sizes * (sizes - 1) // 2)).sum()
        next_indices = np.arange(1, len(sizes) + 1)
        first_unclipped = np.maximum(np.searchsorted(-scale * weights, -1 / weights), next_indices)
        offsets, suffix_sums = compute_offsets(sizes), np.append(np.cumsum((sizes * weights)[::-1])[::-1], 0)
        clipped_degrees = offsets[first_unclipped] - offsets[next_indices]
        external_degrees = clipped_degrees + scale * weights * suffix_sums[first_unclipped]
        edge_count = internal_edges + (sizes * external_degrees).sum()
        return Figures._make(map(float, Figures.from_counts(sizes, edge_count, internal_edges)))

    @property
    def edge_estimate(self) -> float:
        return self.expected.degree * self.n_vertices / 2

    def _check_sizes(self) -> None:
        self._store(sizes=check_sizes(self.sizes))
        if len(self.sizes) < 2:
            problem = f" must have two or more entries; got {len(self.sizes)}."
            raise InputError(Argument("sizes"), problem, remedy="For one community, use ErdosRenyi.")

    def _check_clipping(self, *degree_parameters: str | Argument) -> None:
        sizes, inner, weights, scale = self._terms
        if self.strict:
            alpha, x_in, _, x_out = self._get_plsbm_parameters()
            internal, external = x_in * (sizes * power(sizes, alpha)).sum(), x_out * (sizes * weights).sum()
            total = DegreeSums(internal + external, self.expected.degree * self.n_vertices)
            remedy = "Lower ", *degree_parameters, ", or use larger communities."
            check_capping(
                self.n_vertices, remedy, total, DegreeSums(external, total.capped * self.expected.mu)
            )
        max_probability = max(inner.max(), scale * weights[0] * weights[1])
        if max_probability > 1 + 1e-12:
            degree, mu, r = self.expected
            problem = f"{type(self).__name__} clips block probabilities of up to {max_probability:.3g} at 1."
            warn(InputWarning(f"{problem} Expect mean degree {degree:.3g}, mixing {mu:.3g} and r {r:.3g}."))

    def _lay_out(self) -> Patches:
        (sizes, inner, weights, scale), n = self._terms, self.n_vertices
        is_sorted = np.array_equal(sizes, self.sizes)
        return lay_out(
            within(sizes, inner),
            blocks(0, n, 0, n, scale, WEIGHTED | BETWEEN),
            vertices=() if is_sorted else np.argsort(np.repeat(-self.sizes, self.sizes), kind="stable"),
            weights=np.repeat(weights, sizes),
            labels=expand_labels(sizes),
        )


@dataclass(frozen=True, eq=False)
class PLSBM(_PowerLaw):
    """The power-law stochastic block model.

    In a community of size s, the expected internal degree is ``x_in * s ** alpha``, and the expected
    external degree is about ``x_out * s ** beta``.

    Parameters
    ----------
    sizes : array_like of int
        The sizes of two or more communities.
    alpha : float
        The exponent of the internal degree, in (0, 1].
    x_in : float
        The coefficient of the internal degree.
    beta : float
        The exponent of the external degree, in (0, 1].
    x_out : float
        The coefficient of the external degree.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5%, or the mixing by 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid.

    Warns
    -----
    InputWarning
        If an edge probability exceeds 1 and is clipped.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Definition 20.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.PLSBM([16, 16], alpha=0.5, x_in=1, beta=0.5, x_out=0.25)
    >>> round(model.expected.degree, 6)
    5.0
    """

    sizes: Any
    alpha: float
    x_in: float
    beta: float
    x_out: float
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes()
        self._store(
            alpha=real("alpha", self.alpha, 0, 1, above=True),
            x_in=real("x_in", self.x_in, 0, 1e100),
            beta=real("beta", self.beta, 0, 1, above=True),
            x_out=real("x_out", self.x_out, 0, 1e100),
        )
        self._check_clipping(Argument("x_in"), " and ", Argument("x_out"))

    def _get_plsbm_parameters(self) -> tuple[float, float, float, float]:
        return self.alpha, self.x_in, self.beta, self.x_out


@dataclass(frozen=True, eq=False)
class SPLSBM(_PowerLaw):
    """The sparse power-law stochastic block model: a `PLSBM` with a given mean degree and mixing.

    Parameters
    ----------
    sizes : array_like of int
        The sizes of two or more communities.
    gamma : float
        The power-law exponent of `sizes`, in (2, tau + 1).
    tau : float
        The power-law exponent of the degrees, greater than 2.
    mu : float
        The expected fraction of edges between communities.
    degree : float
        The expected mean degree.
    strict : bool, default True
        Whether to raise if samples would miss the requested mean degree by over 5%, or the mixing by 0.02.

    Raises
    ------
    InputError
        If a parameter is invalid.

    Warns
    -----
    InputWarning
        If an edge probability exceeds 1 and is clipped.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Definition 21.

    Examples
    --------
    >>> import gpucd
    >>> model = gpucd.models.SPLSBM(gpucd.models.dfspl(3.5, 14, 98), gamma=3.5, tau=3, mu=0.4, degree=8)
    >>> round(model.expected.mu, 6)
    0.4
    """

    sizes: Any
    gamma: float
    tau: float
    mu: float
    degree: float
    strict: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes()
        self._store(
            gamma=real("gamma", self.gamma, 2, above=True),
            tau=real("tau", self.tau, 2, above=True),
            mu=real("mu", self.mu, 0, 1),
            degree=real("degree", self.degree, 0, self.n_vertices - 1),
        )
        if self.gamma >= self.tau + 1:
            problem = f" + 1 = {self.tau + 1:g}; got {self.gamma:g}."
            raise InputError(Argument("gamma"), " must be less than ", Argument("tau"), problem)
        self._check_clipping(Argument("degree"))

    def _get_plsbm_parameters(self) -> tuple[float, float, float, float]:
        alpha = (self.gamma - 2) / (self.tau - 1)
        x = self.degree * self.n_vertices / (self.sizes * power(self.sizes, alpha)).sum()
        return alpha, (1 - self.mu) * x, alpha, self.mu * x
