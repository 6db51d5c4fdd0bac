"""Measure the run time and the accuracy of `recommend`.

Run the accuracy studies with ``python -m benchmarks.recommending development|held-out|weak|real``, and count
the work with ``python -m benchmarks.recommending work``.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

import gpucd
from benchmarks import inputs
from benchmarks.harness import measure_best_times, print_table
from benchmarks.partitioners import WEAK_SETTINGS, create_weak_model
from gpucd import models
from gpucd._engine import cpu
from gpucd.recommendation import recommend
from gpucd.similarity import compare

GROUND_TRUTH_DIRECTORY = inputs.DATA_DIRECTORY.parent / "truth"
GRAPHS_PER_MODEL = 2


def run_suite(repeats: int, edges: int = 1_000_000) -> None:
    def measure_row(community_size: int) -> list[str]:
        graph = inputs.build_planted_graph(edges, community_size)
        times = measure_best_times(
            {call.__name__: partial(call, graph) for call in (gpucd.leiden, recommend)}, repeats
        )
        ratio = times["recommend"] / times["leiden"]
        return [
            f"{graph.n_edges:,}",
            f"{community_size:,}",
            *(f"{seconds:.3f}" for seconds in times.values()),
            f"{ratio:.0f}",
        ]

    header = ["Edges", "Community size", "leiden, s", "recommend, s", "Ratio (target: at most 100)"]
    print_table(header, map(measure_row, (100, edges // 200)))


def _create_planted_model(sizes, internal_degree: float, external_degree: float) -> models.PlantedPartition:
    """Return a model with approximately the given internal and external degrees."""
    community_size = np.square(sizes).sum() / sum(sizes)
    return models.PlantedPartition(
        sizes, min(internal_degree / (community_size - 1), 1), external_degree / (sum(sizes) - community_size)
    )


def _create_ilfr_model(sizes, degree: float, mu: float) -> models.ILFR:
    return models.ILFR(sizes, models.pareto(3.5, sum(sizes), 0.6 * degree, seed=1), mu)


def create_development_models() -> dict[str, list]:
    """Return the model families that the constants in gpucd/recommendation were tuned on."""
    return {
        "small": [
            _create_planted_model([8] * 150, 6, 3),
            _create_planted_model([12] * 100, 5, 4),
            models.RingOfCliques(60, 4),
        ],
        "large": [
            _create_planted_model([500] * 3, 5, 1),
            _create_ilfr_model([400] * 5, 6, 0.2),
            _create_planted_model([800] * 2, 4, 0.5),
        ],
        "uneven": [
            _create_ilfr_model(models.dfspl(2.8, 40, 1500), 10, 0.3),
            _create_ilfr_model(models.dfspl(3.5, 80, 1500), 8, 0.4),
        ],
    }


def create_held_out_models() -> dict[str, list]:
    """Return the held-out model families. Do not tune constants on them."""
    affinity = np.full((4, 4), 0.2) + 3.2 * np.eye(4)
    return {
        "small cliques": [
            models.RelaxedCaveman([6] * 300, 0.2),
            models.RelaxedCaveman([10] * 200, 0.5),
            models.RingOfCliques(250, 5),
        ],
        "few large sparse": [
            models.SBM([1200, 900, 600], np.full((3, 3), 0.0003) + np.diag([0.0035, 0.005, 0.007])),
            models.DCSBM([600] * 4, models.pareto(3, 2400, 2.5, seed=2), affinity),
            models.LFR(3000, 5, 30, 3, 2, 700, 1200, 0.1),
        ],
        "power-law sizes": [
            models.LFR(3000, 12, 50, 2.5, 1.5, 10, 150, 0.45),
            models.LFR(2000, 8, 30, 3, 2, 8, 100, 0.3),
            models.SPLSBM(models.dfspl(3, 100, 2500), 3, 3, 0.35, 8),
        ],
    }


def _compute_scores(graph: gpucd.Graph, ground_truth: gpucd.Partition) -> list[float]:
    """Return the scores of default Leiden, the recommendation, and the best candidate."""
    recommendation = recommend(graph)
    scores = [compare(ground_truth, method.detect(graph)) for method in recommendation.candidates]
    return [
        compare(ground_truth, gpucd.leiden(graph)),
        compare(ground_truth, recommendation.partition),
        max(scores),
    ]


def run_planted_study(families: dict[str, list]) -> None:
    def format_row(name: str, scores: list[list[float]]) -> list[str]:
        default, recommended, best = means = np.mean(scores, axis=0)
        return [name, *(f"{mean:.3f}" for mean in means), f"{(recommended - default) / (best - default):.0%}"]

    scores = {
        name: [
            _compute_scores(*model.sample(seed))
            for model in family
            for seed in range(1, GRAPHS_PER_MODEL + 1)
        ]
        for name, family in families.items()
    }
    scores["all"] = [row for family in scores.values() for row in family]
    header = ["Family", "Default Leiden", "Recommended", "Best in hindsight", "Gap closed"]
    print_table(header, (format_row(*item) for item in scores.items()))


def run_weak_study() -> None:
    def generate_rows() -> Iterator[list[object]]:
        for setting in WEAK_SETTINGS:
            samples = map(create_weak_model(*setting).sample, range(1, GRAPHS_PER_MODEL + 1))
            scores = [
                [compare(truth, result) for result in (gpucd.leiden(graph), recommend(graph).partition)]
                for graph, truth in samples
            ]
            yield [*setting, *(f"{mean:.2f}" for mean in np.mean(scores, axis=0))]

    print_table(["Blocks", "Mixing", "Default Leiden", "Recommended"], generate_rows())


def count_cycle_arcs(call: Callable[[], object]) -> int:
    """Return the total arcs of the graphs on which `call` starts a multilevel cycle."""
    arc_counts, run_cycle = [], cpu.run_cycle

    def run_counted_cycle(level, *arguments):
        arc_counts.append(int(level.arcs.sum()))
        return run_cycle(level, *arguments)

    with patch.object(cpu, "run_cycle", run_counted_cycle):
        call()
    return sum(arc_counts)


def run_work_study() -> None:
    def generate_rows() -> Iterator[list[str]]:
        for name, create_graph in inputs.get_graph_factories().items():
            graph = create_graph()
            arc_count = count_cycle_arcs(partial(recommend, graph))
            ratio = arc_count / count_cycle_arcs(partial(gpucd.leiden, graph))
            yield [name, f"{graph.n_edges:,}", f"{arc_count / graph.n_arcs:.0f}", f"{ratio:.0f}"]

    print_table(["Graph", "Edges", "Cycles of the graph's size", "Ratio to leiden"], generate_rows())


def run_real_study() -> None:
    def generate_rows() -> Iterator[list[str]]:
        scores = []
        for path in sorted(GROUND_TRUTH_DIRECTORY.glob("*.labels.gz")):
            name, ground_truth = path.name.split(".")[0], np.loadtxt(path, np.int64)
            graph = gpucd.read_graph(GROUND_TRUTH_DIRECTORY / f"{name}.edges.gz", n=len(ground_truth))
            partitions = [recommend(graph, hint).partition for hint in (None, len(set(ground_truth)))]
            scores.append(
                [compare(ground_truth, partition) for partition in (gpucd.leiden(graph), *partitions)]
            )
            yield [name, *(f"{score:.3f}" for score in scores[-1])]
        yield ["Mean", *(f"{score:.3f}" for score in np.mean(scores, axis=0))]

    print_table(["Graph", "Default Leiden", "No hint", "Given the number"], generate_rows())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recommending", description=__doc__)
    studies = {
        "development": lambda: run_planted_study(create_development_models()),
        "held-out": lambda: run_planted_study(create_held_out_models()),
        "weak": run_weak_study,
        "real": run_real_study,
        "work": run_work_study,
    }
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
