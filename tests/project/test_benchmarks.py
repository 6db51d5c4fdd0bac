"""The peer benchmarks score as the library does, and the manual shows the committed GPU results."""

from pathlib import Path

import pytest

import gpucd
from benchmarks import detection, inputs
from gpucd.benchmark.results import list_failures, read_results
from gpucd.benchmark.tables import render_tables

ROOT = Path(__file__).resolve().parents[2]
GPU_RESULTS = ROOT / "benchmarks/results/h100.json"
BEGIN_MARKER, END_MARKER = "<!-- begin gpucd benchmark -->", "<!-- end gpucd benchmark -->"


def test_peers_are_rescored_by_the_same_modularity():
    graph = inputs.build_knn_graph(300)
    found = gpucd.leiden(graph)
    assert detection.compute_modularity(graph.to_scipy().tocoo(), found.labels) == pytest.approx(
        found.quality
    )


def test_the_manual_shows_the_committed_gpu_results():
    """Without a result file, the manual must show no table."""
    expected = ""
    if GPU_RESULTS.exists():
        results = read_results(GPU_RESULTS)
        assert "H100" in results["environment"]["gpu"]["name"]
        assert list_failures(results) == []
        expected = render_tables(results)
    _, section = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8").split(BEGIN_MARKER)
    shown, _ = section.split(END_MARKER)
    assert shown.strip() == expected.strip()
