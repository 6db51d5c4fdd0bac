"""Benchmark partition comparison against scikit-learn and genieclust."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import measure_best_times, print_table
from gpucd.benchmark.inputs import create_noisy_labels
from gpucd.similarity import compare, compare_many


def run_suite(repeats: int, scale: float = 1) -> None:
    header = ["Workload", "gpucd, ms", "Peer", "Peer, ms", "Speedup", "Target"]
    print_table(header, _generate_rows(repeats, scale))


def _generate_rows(repeats: int, scale: float) -> Iterator[list[str]]:
    from genieclust.compare_partitions import adjusted_rand_score as genieclust_adjusted_rand
    from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

    def measure_row(
        name: str,
        run_gpucd: Callable,
        peer: str,
        run_peer: Callable,
        target_speedup: int,
        loop_count: int = 1,
        peer_fraction: float = 1,
    ) -> list[str]:
        """Time both functions. `run_peer` computes only the first `peer_fraction` of gpucd's values."""
        actual, expected = np.ravel(run_gpucd()), np.ravel(run_peer())
        if not np.allclose(actual[: len(expected)], expected, rtol=0, atol=1e-8):
            raise AssertionError(f"{name}: gpucd and {peer} differ by more than 1e-8")
        calls = {
            key: lambda call=call: [call() for _ in range(loop_count)]
            for key, call in enumerate((run_gpucd, run_peer))
        }
        gpucd_ms, peer_ms = (
            1000 * seconds / loop_count
            for seconds in measure_best_times(calls, repeats, timeout_seconds=8).values()
        )
        return [
            name,
            f"{gpucd_ms:.3g}",
            peer,
            f"{peer_ms / peer_fraction:,.2f}",
            f"{peer_ms / peer_fraction / gpucd_ms:.1f}x",
            f"{target_speedup}x",
        ]

    def scale_size(size: int) -> int:
        return max(int(size * scale), 10)

    for label_count, cluster_count in [(1000, 10), *((10**6, 10**power) for power in range(1, 6))]:
        labels_a, labels_b = create_noisy_labels(2, scale_size(label_count), scale_size(cluster_count))
        name, run_gpucd = (
            f"Adjusted Rand, {label_count:,} labels, {cluster_count:,} clusters",
            partial(compare, labels_a, labels_b, "adjusted_rand", device="cpu"),
        )
        target_speedup, loop_count = (20, 100) if label_count == 1000 else (25, 1)
        yield measure_row(
            name,
            run_gpucd,
            "scikit-learn",
            partial(adjusted_rand_score, labels_a, labels_b),
            target_speedup,
            loop_count,
        )
        if label_count > 1000 >= cluster_count:
            yield measure_row(
                name, run_gpucd, "genieclust", partial(genieclust_adjusted_rand, labels_a, labels_b), 2, 5
            )
    for cluster_count in (10, 100, 1000):
        batch_a, batch_b = np.split(create_noisy_labels(200, scale_size(10**5), scale_size(cluster_count)), 2)
        yield measure_row(
            f"Adjusted Rand, 100 x 100 partitions of 100,000 labels, {cluster_count:,} clusters",
            partial(compare_many, batch_a, batch_b, "adjusted_rand", device="cpu"),
            "scikit-learn, one row x 100",
            lambda batch_a=batch_a, batch_b=batch_b: [
                adjusted_rand_score(batch_a[0], labels_b) for labels_b in batch_b
            ],
            100,
            peer_fraction=0.01,
        )
    labels_a, labels_b = create_noisy_labels(2, scale_size(10**5), scale_size(1000))
    run_gpucd, run_peer = (
        partial(compare, labels_a, labels_b, "ami", device="cpu"),
        partial(adjusted_mutual_info_score, labels_a, labels_b),
    )
    yield measure_row(
        "AMI, 100,000 labels, 1,000 clusters",
        partial(_call_uncached, run_gpucd),
        "scikit-learn",
        run_peer,
        100,
    )


def _call_uncached(call: Callable[[], float]) -> float:
    from gpucd.similarity.chance import expectations

    expectations.cache_clear()
    return call()
