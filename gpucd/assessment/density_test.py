"""The density test: gamma, with and without weights, against shuffled labels."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._metrics import drop_loops
from gpucd._utils.progress import Report
from gpucd.assessment.density import Densities, WeightedDensities, drop_weights
from gpucd.assessment.mean_densities import build_calculator
from gpucd.assessment.p_values import MIN_P_VALUE, compute_p_value
from gpucd.graph import Graph

LABEL_MEMORY_DIVISOR = 16  # shuffled labels use at most 1/16 of the batch memory
MIN_SHUFFLES = 19  # that are drawn for `shuffled_gammas` where the exact moments decide the test


class DensityTest(NamedTuple):
    shuffled_gammas: np.ndarray
    label_p_value: float
    density_p_value: float


class _Gamma:
    """Gamma on one weighting of the graph, in the units of its calculator."""

    def __init__(self, graph: Graph, observed: Densities, figures: Densities | WeightedDensities) -> None:
        labels = observed.partition.device_labels
        self.calculator = build_calculator(graph, labels, observed.sizes, observed.singletons)
        if graph.csr.weights is None:
            means = np.array([figures.mean_intra, figures.mean_inter]) / self.calculator.density_unit
        else:
            means = self.calculator.compute_means(labels.reshape(1, -1))[0]
        self.value, self.tolerance = (
            float(means[0] - means[1]),
            self.calculator.get_tolerance(float(sum(means))),
        )
        self.mean, deviation = self.calculator.compute_gamma_moments()
        self.deviation = max(deviation, self.tolerance) or 1.0
        self.z_score = float(self.standardize(np.array(self.value - self.tolerance)))
        self.tail_bound = max(1 / (1 + max(self.z_score, 0) ** 2), MIN_P_VALUE)  # Cantelli's inequality

    def standardize(self, gammas: np.ndarray) -> np.ndarray:
        return (gammas - self.mean) / self.deviation


def run_density_test(
    observed: Densities, seeds: np.ndarray, is_sequential: bool, report: Report
) -> DensityTest:
    """Shuffle the labels once per seed, or less if `is_sequential` and the exact moments decide the test.

    On a weighted graph, the statistic of `density_p_value` is the larger z-score of the two gammas.
    """
    if math.isnan(observed.gamma):
        return DensityTest(np.empty(0), math.nan, math.nan)
    statistics = [_Gamma(drop_weights(observed.graph), observed, observed)]
    if observed.weighted is not None:
        statistics.append(_Gamma(drop_loops(observed.graph), observed, observed.weighted))
    unweighted, unit = statistics[0], statistics[0].calculator.density_unit
    bound = len(statistics) * min(statistic.tail_bound for statistic in statistics)
    if is_sequential and bound <= 1 / (len(seeds) + 1):
        gammas = _sample_gammas(observed, [unweighted], seeds[:MIN_SHUFFLES], report)[0]
        label_p_value = unweighted.tail_bound
        if label_p_value > 1 / (len(seeds) + 1):
            label_p_value = compute_p_value(gammas, unweighted.value, unweighted.tolerance)
        return DensityTest(gammas * unit, label_p_value, bound)
    draws = _sample_gammas(observed, statistics, seeds, report)
    z_scores = np.max([each.standardize(row) for each, row in zip(statistics, draws, strict=True)], axis=0)
    p_value = compute_p_value(z_scores, max(statistic.z_score for statistic in statistics), 0)
    return DensityTest(
        draws[0] * unit, compute_p_value(draws[0], unweighted.value, unweighted.tolerance), p_value
    )


def _sample_gammas(
    observed: Densities, statistics: list[_Gamma], seeds: np.ndarray, report: Report
) -> np.ndarray:
    """Return a row for each statistic, with a column for each shuffle."""
    backend, labels = observed.graph.backend, observed.partition.device_labels
    gammas = np.empty((len(statistics), len(seeds)))
    batch_size = max(backend.get_batch_bytes() // (LABEL_MEMORY_DIVISOR * labels.nbytes), 1)
    for start in range(0, len(seeds), batch_size):
        shuffled = statistics[0].calculator.shuffle_labels(labels, seeds[start : start + batch_size])
        for row, statistic in zip(gammas, statistics, strict=True):
            intra, inter = statistic.calculator.compute_means(shuffled).T
            row[start : start + batch_size] = intra - inter
        report(min((start + batch_size) / len(seeds), 1))
    return gammas
