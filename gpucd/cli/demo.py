"""`gpucd demo`."""

import gpucd
from gpucd import models
from gpucd._backend import select_backend
from gpucd._backend.threads import get_thread_count
from gpucd.benchmark.precompile import precompile_cpu_code
from gpucd.cli.console import Device, print_fields, show_progress
from gpucd.cli.summary import build_summary

_GROUP_COUNT, _GROUP_SIZE = 20, 100
_P_IN, _P_OUT = 0.14, 0.003  # edge probabilities within and between groups


def demo(device: Device = "auto") -> None:
    """Sample a graph with planted groups, detect them, and evaluate the result."""
    print(f"Planting {_GROUP_COUNT} groups of {_GROUP_SIZE} vertices.")
    # In a first run, a second core compiles the evaluation while this process compiles the detection.
    has_idle_core = select_backend(device).device == "cpu" and get_thread_count() > 1
    with precompile_cpu_code([[_compile_evaluation]] if has_idle_core else [], deadline=0):
        with show_progress("Sampling"):
            graph, truth = models.PlantedPartition([_GROUP_SIZE] * _GROUP_COUNT, _P_IN, _P_OUT).sample(
                0, device
            )
        with show_progress("Finding communities") as progress:
            partition = gpucd.leiden(graph, progress=progress)
        with show_progress("Evaluating") as progress:
            correlation = gpucd.compare(truth, partition)
            assessment = gpucd.assess(graph, partition, progress=progress)
    recovered_count = sum(group in partition.communities() for group in truth.communities())
    significance = "significant" if assessment.significant else "not significant"
    checks = {
        "Recovered": f"{recovered_count} of the {_GROUP_COUNT} planted groups, exactly",
        "Compared": f"correlation {correlation:.3f} with the planted groups",
        "Assessed": f"{significance} against random graphs (p = {assessment.null_p_value:.2g})",
    }
    print_fields(build_summary(graph, partition, "leiden", "modularity") | checks)
    print("For a graph of your own: gpucd detect EDGES.csv -o communities.csv")


def _compile_evaluation() -> None:
    graph, truth = models.RingOfCliques(_GROUP_COUNT, 5).sample(0)
    gpucd.compare(truth, truth)
    gpucd.assess(graph, truth, null_graphs=0, fitted=False)
    gpucd.assess(graph, truth)
