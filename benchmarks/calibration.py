"""Measure how often `assess` reports significance, on random graphs and on graphs with real groups.

python -m benchmarks.calibration [GRAPHS [TEXT ...]]

Run GRAPHS graphs of each family, by default 100, or of those whose name contains a TEXT. Exit with status 1
if a rate misses its limit.
"""

import random
import sys
import warnings
from collections import Counter
from functools import partial

import numpy as np

import gpucd
from benchmarks import families, oriented_families
from benchmarks.families import create_power_law_degrees, sample_groups, sample_model
from benchmarks.harness import print_table
from benchmarks.inputs import DATA_DIRECTORY
from gpucd import models
from gpucd.similarity import PAIR_INDICES

NULL_LIMITS, PLANTED_LIMITS = (0, 0.08), (0.95, 1)
BLOCK_LIMITS, NOISE_CLUSTER_LIMITS = (0.9, 1), (0, 0.1)
QUALITIES = ["cpm", *(name for name, index in PAIR_INDICES.items() if index.optimisable)]
TRUTH_DIRECTORY = DATA_DIRECTORY.parent / "truth"


def detect_with_igraph(graph, seed):
    random.seed(seed)
    igraph_graph = graph.to_igraph()
    runs = [igraph_graph.community_leiden("modularity", n_iterations=-1) for _ in range(5)]
    return max(runs, key=lambda run: run.modularity).membership


def detect_with_other_quality(graph, seed):
    return gpucd.leiden(graph, quality=QUALITIES[seed % len(QUALITIES)], seed=seed)


def draw_labels(graph, seed):
    """Return random labels, whose sizes are equal for even seeds and uneven for odd ones."""
    rng = np.random.default_rng(seed)
    return rng.geometric(0.1, graph.n_vertices) if seed % 2 else rng.permutation(graph.n_vertices) % 20


# The arguments of `assess` that follow the graph, from a sample and a seed.
LABELINGS = {
    "Leiden": lambda sample, seed: {"labels": gpucd.leiden(sample.graph, seed=seed)},
    "Leiden, points, 19 null graphs": lambda sample, seed: (
        LABELINGS["Leiden"](sample, seed) | {"points": sample.points, "null_graphs": 19}
    ),
    "other qualities": lambda sample, seed: {"labels": detect_with_other_quality(sample.graph, seed)},
    "igraph": lambda sample, seed: {"labels": detect_with_igraph(sample.graph, seed)},
    "Leiden, 19 null graphs": lambda sample, seed: LABELINGS["Leiden"](sample, seed) | {"null_graphs": 19},
    "truth, 19 null graphs": lambda sample, seed: {"labels": sample.truth, "null_graphs": 19},
    "truth, external": lambda sample, seed: {"labels": sample.truth, "fitted": False, "null_graphs": 0},
    "random, external": lambda sample, seed: {
        "labels": draw_labels(sample.graph, seed),
        "fitted": False,
        "null_graphs": 0,
    },
}


def list_families():
    """Return the name, sampler, limits of the rate, and labelings of each family."""
    noise, planted = (
        ["Leiden", "other qualities", "igraph", "random, external"],
        ["Leiden", "igraph", "truth, external"],
    )
    leiden, with_points = ["Leiden"], ["Leiden", "Leiden, points, 19 null graphs"]
    few_draws = ["Leiden, 19 null graphs", with_points[1]]  # faster than the default, and less powerful
    chung_lu = models.ChungLu(create_power_law_degrees(200, 2.1, 8), strict=False)
    ilfr = models.ILFR([50] * 8, create_power_law_degrees(400, 2.1, 12), 0.3, strict=False)
    return [
        ("Erdős-Rényi", partial(sample_model, models.ErdosRenyi(200, 0.04)), NULL_LIMITS, noise),
        ("Chung-Lu, exponent 2.1", partial(sample_model, chung_lu), NULL_LIMITS, noise),
        ("Chung-Lu, normalized weights", families.sample_normalized_noise, NULL_LIMITS, leiden),
        ("Random tree", families.sample_tree, NULL_LIMITS, leiden),
        ("Giant component, degree 2", families.sample_giant_component, NULL_LIMITS, leiden),
        ("Full matrix, no blocks", partial(families.sample_weighted_blocks, 1), NULL_LIMITS, leiden),
        ("Correlations of noise", families.sample_correlations, NULL_LIMITS, leiden),
        ("Random geometric graph", families.sample_radius_graph, NULL_LIMITS, leiden),
        ("Watts-Strogatz", families.sample_small_world, NULL_LIMITS, leiden),
        ("15-NN, one Gaussian", partial(sample_groups, [300], 0), NULL_LIMITS, with_points),
        ("Girvan-Newman, mu 0.4", partial(sample_model, models.GirvanNewman(0.4)), PLANTED_LIMITS, planted),
        ("ILFR, exponent 2.1, mu 0.3", partial(sample_model, ilfr), PLANTED_LIMITS, planted),
        ("Full matrix, 4 blocks", partial(families.sample_weighted_blocks, 100), PLANTED_LIMITS, leiden),
        ("15-NN, two groups", partial(sample_groups, [150] * 2, 6), PLANTED_LIMITS, few_draws),
        ("15-NN, five groups", partial(sample_groups, [100] * 5, 6), PLANTED_LIMITS, few_draws),
        (
            "15-NN, 1,000 and 100 points",
            partial(sample_groups, [1000, 100], 8),
            PLANTED_LIMITS,
            ["truth, 19 null graphs"],
        ),
        *(
            (*family, NULL_LIMITS, ["Leiden", "random, external"])
            for family in oriented_families.NOISE.items()
        ),
        *(
            (*family, PLANTED_LIMITS, ["Leiden", "truth, external"])
            for family in oriented_families.PLANTED.items()
        ),
    ]


def build_row(name, labeling, results, outcomes, limits):
    rate, counts = np.mean(outcomes), Counter(result.null_model or "-" for result in results)
    null_models = ", ".join(f"{model} {count}" for model, count in counts.most_common())
    return name, labeling, null_models, f"{rate:.0%}", "yes" if limits[0] <= rate <= limits[1] else "NO"


def generate_family_rows(name, sampler, limits, labelings, graph_count):
    samples = list(map(sampler, range(graph_count)))
    for labeling in labelings:
        results = [
            gpucd.assess(sample.graph, seed=seed, **LABELINGS[labeling](sample, 1000 + seed))
            for seed, sample in enumerate(samples)
        ]
        yield build_row(name, labeling, results, [result.significant for result in results], limits)


def generate_block_rows(graph_count):
    """Count the graphs in which the block's cluster passes, and those in which another does."""
    results, outcomes = [], []
    for seed in range(graph_count):
        graph, is_block, _ = families.sample_block_in_noise(seed)
        results.append(result := gpucd.assess(graph, gpucd.leiden(graph, seed=1000 + seed), seed=seed))
        passes = result.cluster_p_values <= result.alpha
        block = np.bincount(result.partition.labels[is_block]).argmax()
        outcomes.append((passes[block], np.delete(passes, block).any()))
    block_outcomes, noise_outcomes = np.transpose(outcomes)
    yield build_row("Block in noise: the block", "Leiden", results, block_outcomes, BLOCK_LIMITS)
    yield build_row(
        "Block in noise: any other cluster", "Leiden", results, noise_outcomes, NOISE_CLUSTER_LIMITS
    )


def generate_real_rows():
    graphs = map(gpucd.read_graph, sorted(TRUTH_DIRECTORY.glob("*.edges.gz")))
    if results := [gpucd.assess(graph, gpucd.leiden(graph)) for graph in graphs]:
        yield build_row(
            "Real networks", "Leiden", results, [result.significant for result in results], (1, 1)
        )


def main(graph_count=100, *filters):
    warnings.simplefilter("ignore")  # heavy-tailed degrees cause warnings about clipped probabilities
    generators = {family[0]: generate_family_rows(*family, int(graph_count)) for family in list_families()}
    generators |= {
        "Block in noise": generate_block_rows(int(graph_count)),
        "Real networks": generate_real_rows(),
    }
    table = []

    def record_rows():
        for name, rows in generators.items():
            if not filters or any(text in name for text in filters):
                for row in rows:
                    table.append(row)
                    yield row

    print_table(["Graphs", "Labels", "Null models", "Significant", "Within the limit"], record_rows())
    return int(any(row[-1] != "yes" for row in table))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
