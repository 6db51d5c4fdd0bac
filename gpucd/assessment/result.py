"""The result of an assessment: its statistics, verdicts and report sections."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpucd.assessment import report, sections
from gpucd.assessment.density import Densities
from gpucd.assessment.p_values import TOLERANCE

T_TEST_CLUSTER_THRESHOLD = 30  # above this cluster count, gamma is approximately normal
MODULARITY_TOLERANCE = TOLERANCE
_SCALAR_FIELDS = """
n_clusters fitted alpha significant density_significant null_significant has_structure
density mean_intra mean_inter gamma inequalities_hold label_p_value t_statistic t_p_value t_test_applies
density_p_value null_model null_statistic null_p_value graph_modularity structure_p_value
undirected_p_value separation graph_separation
modularity cpm correlation coverage gini_simpson conductance
""".split()  # noqa: SIM905
_WEIGHTED_FIELDS = "density", "mean_intra", "mean_inter", "gamma", "inequalities_hold"


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Densities):
    """The result of `assess`. Print it for a report. Undefined values are NaN.

    It also has the attributes of `Densities`. Per-cluster arrays are ordered largest cluster first.

    Attributes
    ----------
    fitted : bool
        The argument of `assess`.
    alpha : float
        The significance level.
    shuffled_gammas : numpy.ndarray
        The gamma of each label permutation.
    label_p_value : float
        The p-value of `gamma` under label permutations.
    density_p_value : float
        The p-value of the density test. It is `label_p_value` unless the graph has weights.
    null_model : {"degrees", "geometric", "gaussian", "none"} or None
        The kind of random graphs; "none" if no kind fits the graph, and None if the test was skipped.
    null_p_value, structure_p_value : float
        The p-values of the random-graph test, for the labels and for the graph itself.
    undirected_p_value : float
        The p-value of the labels without directions, where an order could explain that they pass with them.
        `null_p_value` is then at least this.
    separation, graph_separation : float
        For a neighbor graph, how far apart the groups are that the labels capture, and that the graph has.
        One convex group has up to about 1.
    null_separations : numpy.ndarray
        The separation of each random neighbor graph, with a margin of 10% for ``"gaussian"``.
    cluster_p_values : numpy.ndarray
        The p-value of each cluster, which allows for the search and for the number of clusters.
    indistinct_indices : numpy.ndarray
        The rows of `indistinct_pairs`, as cluster indices.
    null_modularities : numpy.ndarray
        The modularity that a search reaches on each random graph.
    graph_modularity : float
        The modularity that default Leiden reaches on the observed graph.
    modularity, cpm, correlation : float
        The values of `score` for the labels. The correlation is defined only for undirected graphs.
    coverage : float
        The fraction of the edge weight that is inside clusters.
    gini_simpson : float
        One minus the sum of the squared volume fractions of the clusters.
    conductance : float
        The minimum of `conductances`.
    conductances : numpy.ndarray
        The conductance of each cluster.
    parts : numpy.ndarray
        The number of connected components of each cluster.
    too_small : numpy.ndarray
        Whether each cluster is below the resolution limit, so that modularity may merge it with a neighbor.
    too_large : numpy.ndarray
        Whether each cluster is too large, given its fraction of outgoing edges, to add to modularity.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> gpucd.assess(graph, truth).significant
    True
    """

    fitted: bool
    alpha: float
    shuffled_gammas: np.ndarray
    label_p_value: float
    null_modularities: np.ndarray
    graph_modularity: float
    modularity: float
    cpm: float
    correlation: float
    coverage: float
    gini_simpson: float
    conductance: float
    conductances: np.ndarray
    parts: np.ndarray
    too_small: np.ndarray
    too_large: np.ndarray
    density_p_value: float
    null_model: str | None
    null_p_value: float
    structure_p_value: float
    undirected_p_value: float
    separation: float
    graph_separation: float
    null_separations: np.ndarray
    cluster_p_values: np.ndarray
    indistinct_indices: np.ndarray

    @property
    def significant(self) -> bool:
        """Whether the density test passes and, for fitted labels, the random-graph test as well."""
        return self.density_significant and (not self.fitted or bool(self.null_significant))

    @property
    def density_significant(self) -> bool:
        """Whether the inequalities hold, with or without weights, and ``density_p_value <= alpha``."""
        holds_with_weights = self.weighted is not None and self.weighted.inequalities_hold
        return (self.inequalities_hold or holds_with_weights) and self.density_p_value <= self.alpha

    @property
    def null_statistic(self) -> float:
        """The modularity of the labels, capped so that a stronger optimizer than the test's gains nothing."""
        return float(np.minimum(self.modularity, self.graph_modularity))

    @property
    def null_significant(self) -> bool | None:
        """Whether `null_p_value` is at most `alpha`; None if the random-graph test was skipped."""
        return None if self.null_model is None else self.null_p_value <= self.alpha

    @property
    def has_structure(self) -> bool | None:
        """Whether `structure_p_value` is at most `alpha`; None if it was not tested."""
        return None if math.isnan(self.structure_p_value) else self.structure_p_value <= self.alpha

    @cached_property
    def indistinct_pairs(self) -> Any:
        """A pandas DataFrame of the joined clusters, `first` and `second`, that are not distinct."""
        import pandas as pd

        return pd.DataFrame(self.cluster_names[self.indistinct_indices], columns=["first", "second"])

    @property
    def t_statistic(self) -> float:
        """The ratio of `gamma` to the standard deviation of `shuffled_gammas`."""
        if len(self.shuffled_gammas) < 2 or np.ptp(self.shuffled_gammas) <= 1e-12 * self.density:
            return math.nan
        return self.gamma / float(self.shuffled_gammas.std(ddof=1))

    @property
    def t_p_value(self) -> float:
        """The one-sided p-value of `t_statistic`, with ``shuffles - 1`` degrees of freedom.

        No verdict depends on it.
        """
        from scipy.special import stdtr

        return float(stdtr(len(self.shuffled_gammas) - 1, -self.t_statistic))

    @property
    def t_test_applies(self) -> bool:
        """Whether there are more than 30 clusters, which the t-test requires."""
        return self.n_clusters > T_TEST_CLUSTER_THRESHOLD

    def _get_columns(self) -> dict[str, np.ndarray]:
        return {
            "label": self.cluster_names,
            "size": self.sizes,
            "internal_edges": self.internal_edges,
            "cut_edges": self.cut_edges,
            "density": self.cluster_densities,
            **({} if self.weighted is None else {"weighted_density": self.weighted.cluster_densities}),
            "conductance": self.conductances,
            "p_value": self.cluster_p_values,
            "parts": self.parts,
            "too_small": self.too_small,
            "too_large": self.too_large,
        }

    @cached_property
    def clusters(self) -> Any:
        """A pandas DataFrame with one row per cluster, largest first."""
        import pandas as pd

        return pd.DataFrame(self._get_columns()).rename_axis("cluster")

    def to_dict(self) -> dict[str, Any]:
        """Convert the statistics, verdicts and cluster table to JSON-compatible values.

        Returns
        -------
        dict
            The scalars by name, and a list of rows under ``"clusters"``. NaN becomes None.

        Examples
        --------
        >>> import gpucd
        >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
        >>> gpucd.assess(graph, truth).to_dict()["n_clusters"]
        4
        """
        columns = self._get_columns()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return {
            "kind": self.graph.kind,
            "n_vertices": self.graph.n_vertices,
            "n_edges": self.graph.n_edges,
            "shuffles": len(self.shuffled_gammas),
            "null_graphs": len(self.null_modularities),
            **{name: _replace_nan(getattr(self, name)) for name in _SCALAR_FIELDS},
            "weighted": self.weighted
            and {name: _replace_nan(getattr(self.weighted, name)) for name in _WEIGHTED_FIELDS},
            "indistinct_pairs": self.cluster_names[self.indistinct_indices].tolist(),
            "clusters": [dict(zip(columns, map(_replace_nan, row), strict=True)) for row in rows],
        }

    def list_sections(self) -> list[tuple[str, str]]:
        """Return the title and text of each section of the report. For internal use."""
        return sections.list_sections(self)

    def __repr__(self) -> str:
        return report.format_text(self)

    def _repr_html_(self) -> str:
        return report.format_html(self, self.clusters, self.significant)


def _replace_nan(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
