"""scikit-learn estimators that cluster a precomputed graph of the samples."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_non_negative, validate_data

from gpucd import detection
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_choice
from gpucd.graph import Graph
from gpucd.integrations.affinity import DISTANCES, WEIGHTS, infer_affinity
from gpucd.integrations.seeds import as_seed

_AFFINITIES = "auto", WEIGHTS, DISTANCES


class _GraphClustering(ClusterMixin, BaseEstimator):
    _detect: ClassVar[Any]

    def __init__(
        self,
        resolution: float | None = None,
        *,
        quality: Any = "modularity",
        n_clusters: int | None = None,
        affinity: str = "auto",
        symmetrize: str | None = "max",
        iterations: int = 1,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.resolution = resolution
        self.quality = quality
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.symmetrize = symmetrize
        self.iterations = iterations
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_samples), or gpucd.Graph
            The affinities or neighbor distances, as specified by `affinity`. A Graph keeps its kind, and all
            its vertices are samples: in a bipartite one, the rows and then the columns.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If `X` is not square, `X` has a negative entry, a parameter is invalid, or ``affinity="auto"``
            cannot determine whether the entries are weights or distances.

        Examples
        --------
        >>> import gpucd
        >>> gpucd.integrations.sklearn.Leiden().fit([[0, 1, 0], [1, 0, 0], [0, 0, 0]]).labels_
        array([0, 0, 1])
        """
        partition = self._detect(
            self._as_graph(X),
            self.quality,
            self.resolution,
            as_seed(self.random_state),
            n_communities=self.n_clusters,
            iterations=self.iterations,
        )
        self.labels_ = partition.labels.astype(np.int64)
        self.n_clusters_, self.quality_ = partition.n_communities, partition.quality
        return self

    def _as_graph(self, X: Any) -> Graph:
        check_choice("affinity", self.affinity, _AFFINITIES)
        if isinstance(X, Graph):
            self.n_features_in_ = X.n_vertices
            graph = Graph(X, None if self.affinity == DISTANCES else "weight", device=self.device)
        else:
            graph = self._convert_matrix(X)
        data = graph.data.map_csr(lambda csr: csr._replace(loops=None))
        return Graph.from_data(data, graph.backend)

    def _convert_matrix(self, X: Any) -> Graph:
        X = validate_data(self, X, accept_sparse="csr")
        if X.shape[0] != X.shape[1]:
            raise InputError(
                Argument("X"),
                f" must be a square matrix of affinities; got shape {X.shape}.",
                remedy="To cluster points, add a KNeighborsTransformer before this step.",
            )
        check_non_negative(X, type(self).__name__)
        affinity = infer_affinity(X) if self.affinity == "auto" else self.affinity
        if affinity == DISTANCES:
            X = sparse.csr_array(X)  # an explicit zero is also a neighbor: a duplicate of the point
            X = sparse.csr_array((np.ones(X.nnz, bool), X.indices, X.indptr), X.shape)
        return Graph(X, symmetrize=self.symmetrize, device=self.device)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class Leiden(_GraphClustering):
    """Cluster a graph of the samples with the Leiden algorithm, ignoring the diagonal of its matrix.

    Parameters
    ----------
    resolution : float, optional
        Higher values give smaller clusters. The default depends on `quality`.
    quality : str or quality object, default "modularity"
        The quality to optimize, as in `gpucd.leiden`.
    n_clusters : int, optional
        Search for this many clusters, not counting isolated samples and other tiny components.
    affinity : {"auto", "precomputed", "precomputed_nearest_neighbors"}, default "auto"
        ``"precomputed"`` uses the entries as weights. ``"precomputed_nearest_neighbors"`` uses every stored
        entry as an edge of weight 1. ``"auto"`` selects the latter for neighbor distances, and the former for
        values that cannot be distances. It rejects a matrix that may be either.
    symmetrize : {"max", "sum"} or None, default "max"
        How to combine the two directions. With None, an asymmetric matrix is an error.
    iterations : int, default 1
        The number of runs, each from the previous result. -1 iterates until convergence.
    random_state : int, numpy.random.RandomState, numpy.random.Generator or None, default 0
        The seed. None uses fresh entropy.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Attributes
    ----------
    labels_ : numpy.ndarray
        The cluster of each sample. Cluster 0 is the largest.
    n_clusters_ : int
        The number of clusters.
    quality_ : float
        The value of `quality` for `labels_`.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import gpucd
    >>> from sklearn.neighbors import KNeighborsTransformer
    >>> from sklearn.pipeline import make_pipeline
    >>> points = [[0], [1], [2], [10], [11], [12]]
    >>> estimator = gpucd.integrations.sklearn.Leiden()
    >>> make_pipeline(KNeighborsTransformer(n_neighbors=2), estimator).fit_predict(points)
    array([0, 0, 0, 1, 1, 1])
    """

    _detect = staticmethod(detection.leiden)


class Louvain(_GraphClustering):
    """Cluster a graph of the samples with the Louvain algorithm, ignoring the diagonal of its matrix.

    Parameters
    ----------
    resolution : float, optional
        Higher values give smaller clusters. The default depends on `quality`.
    quality : str or quality object, default "modularity"
        The quality to optimize, as in `gpucd.leiden`.
    n_clusters : int, optional
        Search for this many clusters, not counting isolated samples and other tiny components.
    affinity : {"auto", "precomputed", "precomputed_nearest_neighbors"}, default "auto"
        ``"precomputed"`` uses the entries as weights. ``"precomputed_nearest_neighbors"`` uses every stored
        entry as an edge of weight 1. ``"auto"`` selects the latter for neighbor distances, and the former for
        values that cannot be distances. It rejects a matrix that may be either.
    symmetrize : {"max", "sum"} or None, default "max"
        How to combine the two directions. With None, an asymmetric matrix is an error.
    iterations : int, default 1
        The number of runs, each from the previous result. -1 iterates until convergence.
    random_state : int, numpy.random.RandomState, numpy.random.Generator or None, default 0
        The seed. None uses fresh entropy.
    device : str, default "auto"
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

    Attributes
    ----------
    labels_ : numpy.ndarray
        The cluster of each sample. Cluster 0 is the largest.
    n_clusters_ : int
        The number of clusters.
    quality_ : float
        The value of `quality` for `labels_`.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of communities in
       large networks", Journal of Statistical Mechanics, P10008, 2008.

    Examples
    --------
    >>> import gpucd
    >>> from sklearn.neighbors import KNeighborsTransformer
    >>> from sklearn.pipeline import make_pipeline
    >>> points = [[0], [1], [2], [10], [11], [12]]
    >>> estimator = gpucd.integrations.sklearn.Louvain()
    >>> make_pipeline(KNeighborsTransformer(n_neighbors=2), estimator).fit_predict(points)
    array([0, 0, 0, 1, 1, 1])
    """

    _detect = staticmethod(detection.louvain)
