"""Compare default `leiden` with leidenalg on directed graphs, and with scikit-network on bipartite ones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

import gpucd
from benchmarks.harness import measure_best_times, print_table
from benchmarks.inputs import DATA_DIRECTORY

EDGE_COUNTS = (25_000, 1_000_000)
MIXING = 0.35


def sample_matrix(edge_count: int, shape: tuple[int, int], is_skewed: bool) -> sparse.csr_matrix:
    """Return a matrix with shuffled blocks of about 200 rows, and uniform or Pareto-distributed degrees."""
    rng, block_count = np.random.default_rng(0), max(shape[0] // 200, 2)
    blocks, ends = rng.integers(block_count, size=edge_count), []
    for count in shape:
        size = count // block_count
        propensities = rng.pareto(2, size) + 1 if is_skewed else np.ones(size)
        ends.append(blocks * size + rng.choice(size, edge_count, p=propensities / propensities.sum()))
        blocks = np.where(rng.random(edge_count) < MIXING, rng.integers(block_count, size=edge_count), blocks)
    indices = [
        np.random.default_rng(1).permutation(count)[end] for count, end in zip(shape, ends, strict=True)
    ]
    return to_binary_matrix(*indices, shape)


def to_binary_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    return (sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape) > 0).astype(float)


def generate_matrices(kind: str) -> Iterator[tuple[str, sparse.csr_matrix]]:
    """Yield the inputs. As a bipartite graph, a real network has sources as rows and targets as columns."""
    for path in (
        DATA_DIRECTORY.parent / "formats" / "email-Eu-core.txt",
        DATA_DIRECTORY / "cit-hepth.edges.gz",
    ):
        if path.exists():
            rows, columns = np.loadtxt(path, int).T
            yield (
                path.name.partition(".")[0],
                to_binary_matrix(rows, columns, (max(*rows, *columns) + 1,) * 2),
            )
    for edge_count in EDGE_COUNTS:
        shape = edge_count // 10, edge_count // (10 if kind == "directed" else 25)
        yield "planted", sample_matrix(edge_count, shape, is_skewed=False)
        yield "planted, skewed", sample_matrix(edge_count, shape, is_skewed=True)


def compute_modularity(matrix: sparse.csr_matrix, labels: np.ndarray) -> float:
    """Return Leicht and Newman's or Barber's modularity. The last labels are those of the columns."""
    entries, count = matrix.tocoo(), max(labels) + 1
    sources, targets = labels[entries.row], labels[-matrix.shape[1] :][entries.col]
    expected = np.bincount(sources, minlength=count) @ np.bincount(targets, minlength=count) / entries.nnz**2
    return np.mean(sources == targets) - expected


def get_peers(kind: str, matrix: sparse.csr_matrix) -> dict[str, Callable[[], np.ndarray]]:
    import leidenalg
    from sknetwork.clustering import Leiden, Louvain

    def run_sknetwork(algorithm: type) -> np.ndarray:
        result = algorithm(return_probs=False, return_aggregate=False, random_state=0).fit(
            matrix, force_bipartite=kind == "bipartite"
        )
        return (
            result.labels_ if kind == "directed" else np.concatenate([result.labels_row_, result.labels_col_])
        )

    def run_leidenalg() -> np.ndarray:
        return np.array(
            leidenalg.find_partition(graph, leidenalg.ModularityVertexPartition, seed=0).membership
        )

    peers = {"scikit-network Louvain": partial(run_sknetwork, Louvain)}
    if kind == "bipartite":
        return peers | {"scikit-network Leiden": partial(run_sknetwork, Leiden)}
    graph = gpucd.Graph(matrix, directed=True).to_igraph()
    return {"leidenalg": run_leidenalg} | peers


def compare_with_peers(kind: str, name: str, matrix: sparse.csr_matrix, repeats: int) -> list[str]:
    """The time of gpucd includes building the Graph from the matrix."""
    functions = {"gpucd": lambda: gpucd.leiden(gpucd.Graph(matrix, **{kind: True})).labels}
    functions |= get_peers(kind, matrix)
    labels: dict[str, np.ndarray] = {}
    calls = {key: lambda key=key: labels.update({key: functions[key]()}) for key in functions}
    calls["gpucd"]()  # warm-up
    seconds = measure_best_times(calls, repeats, timeout_seconds=5)
    own_seconds, own_score = seconds.pop("gpucd"), compute_modularity(matrix, labels["gpucd"])
    cells = [name, f"{matrix.nnz:,}", f"{own_score:.4f}"]
    for peer, peer_seconds in seconds.items():
        cells.append(
            f"{peer_seconds / own_seconds:.1f}x, {own_score - compute_modularity(matrix, labels[peer]):+.4f}"
        )
    return cells


def run_suite(repeats: int) -> None:
    for kind in "directed", "bipartite":
        peers = list(get_peers(kind, sparse.csr_matrix(np.eye(2))))
        rows = (compare_with_peers(kind, name, matrix, repeats) for name, matrix in generate_matrices(kind))
        print_table([f"{kind} graph", "edges", "Q", *(f"speed and Q vs {peer}" for peer in peers)], rows)
