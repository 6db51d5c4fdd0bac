"""Score a batch of trials. Only the scores are copied to the host, unless the labels are needed there."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd._engine import Batch, Solution
from gpucd.bounds import bound_from_correlation, is_sufficient
from gpucd.experiments.indices import apply_label_function, compare_on_device, is_label_function
from gpucd.experiments.individual import Detections
from gpucd.experiments.methods import Method, bind_quality, solve_method
from gpucd.experiments.plan import ModelPlan
from gpucd.experiments.table import LABELS, NULLABLE
from gpucd.graph import DIRECTED, Graph
from gpucd.models import Figures
from gpucd.qualities import QualityFunction, get_quality


class GroundTruth:
    """Graphs of one size on a device. `labels` has one row per graph or a single shared row, or is None."""

    def __init__(
        self, batch: Batch, labels: LabelMatrix | None, compute_figures: Callable[[np.ndarray], Figures]
    ) -> None:
        self.batch, self.labels, self._compute_figures = batch, labels, compute_figures
        if (vertex_count := int(batch.vertex_counts[0])) < 2:
            raise ValueError(f"A sweep's graphs must have at least two vertices; got {vertex_count}.")
        pearson = get_quality("correlation")
        self.pearson = pearson.bind(batch) if batch.kind in pearson.kinds else None
        self._qualities: dict[str | None, np.ndarray] = {}

    @cached_property
    def _solution(self) -> Solution:
        """The true partition, with the weighted degrees as vertex weights."""
        assert self.labels is not None
        labels = self.labels.values.ravel()
        if len(self.labels.bounds) < self.batch.job_count:
            labels = self.batch.backend.xp.tile(labels, self.batch.job_count)
        return self.batch.evaluate_labels(labels)

    @cached_property
    def _unit_weight_solution(self) -> Solution:
        """The true partition, with unit vertex weights."""
        assert self.labels is not None and self.pearson is not None
        if self.pearson.batch is not self.batch.unit_weight_batch:  # its edge weights are more precise
            return self.pearson.batch.evaluate_labels(self._solution.labels)
        self_pairs = np.arange(len(self.labels.bounds)).repeat(2).reshape(-1, 2)
        pair_counts = self.batch.backend.count_pairs(self.labels, self.labels, self_pairs)
        return self._solution.with_pair_counts(np.resize(pair_counts[:, 0], self.batch.job_count))

    @cached_property
    def graph_columns(self) -> dict[str, np.ndarray]:
        batch = self.batch
        internal_weight = correlation = bound = np.full(batch.job_count, np.nan)
        if self.labels is not None and self.pearson is not None:
            internal_weight = self._solution.internal_weight
            correlation = self.pearson.evaluate(self._unit_weight_solution)
            bound = bound_from_correlation(correlation)
        figures, edge_counts = self._compute_figures(internal_weight), batch.arc_counts // 2
        if batch.kind == DIRECTED or batch.total_loop_weights.any():
            edge_counts = np.array([graph.n_edges for graph in batch.get_graphs()])[batch.graph_indices]
        return {
            "n_vertices": batch.vertex_counts,
            "n_edges": edge_counts,
            "actual_mu": figures.mu,
            "actual_degree": figures.degree,
            "actual_r": figures.r,
            "truth_graph_correlation": correlation,
            "bound": bound,
        }

    def evaluate_quality(self, method: Method, quality: QualityFunction | None) -> np.ndarray:
        """Return the method's quality of the truth. `quality` is that quality bound to `batch`, if known."""
        if method.name not in self._qualities:
            quality = quality or bind_quality(method, self.batch)
            known = {self.batch: self._solution}
            if self.pearson is not None:
                known[self.pearson.batch] = self._unit_weight_solution
            solution = known.get(quality.batch) or quality.batch.evaluate_labels(self._solution.labels)
            self._qualities[method.name] = quality.evaluate(solution)
        return self._qualities[method.name]


class TrialBatch:
    """One job for each graph of `truth`, or `job_count` jobs that share its only graph."""

    def __init__(self, truth: GroundTruth, job_count: int | None = None) -> None:
        self.truth, self._batch, self._pearson = truth, truth.batch, truth.pearson
        if job_count is not None:
            jobs = np.zeros(job_count, np.int64)
            self._batch, self._pearson = truth.batch.take(jobs), truth.pearson and truth.pearson.take(jobs)
        self.backend, self._jobs = self._batch.backend, np.arange(self._batch.job_count)

    def list_graphs(self) -> list[Graph]:
        graphs = self._batch.get_graphs()
        return [graphs[index] for index in self._batch.graph_indices]

    def compute_method_columns(
        self, plan: ModelPlan, method: Method, seeds: np.ndarray, detections: Detections | None
    ) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """Return one method's scores in every job, and its error messages by job index.

        If `detections` is None, the method runs on the whole batch.
        """
        quality = bind_quality(method, self._batch)
        errors: dict[int, str] = {}
        if detections is not None:
            labels, seconds, errors = detections
            solution = quality.batch.evaluate_labels(labels.ravel())
            value = quality.evaluate(solution)
        else:
            start = time.perf_counter()
            solution, value, *_ = solve_method(method, self._batch, quality, seeds)
            seconds = np.full(len(seeds), (time.perf_counter() - start) / len(seeds))

        if self._pearson is not None and quality.batch.arc_weights is not self._pearson.batch.arc_weights:
            solution = self._pearson.batch.evaluate_labels(solution.labels)
        columns = self._compare(solution, plan.indices, list(errors)) | {"quality": value}
        truth_value = np.full(1, np.nan)
        if self.truth.labels is not None:
            is_shared = self._batch is self.truth.batch
            truth_value = self.truth.evaluate_quality(method, quality if is_shared else None)
            columns["sufficient"] = is_sufficient(value, truth_value, quality.lower_is_better).astype(np.int8)
        for name, values in columns.items():
            values[list(errors)] = -1 if name in NULLABLE else np.nan
        columns |= self._compute_host_columns(plan, solution, errors)
        return columns | {"truth_quality": truth_value, "seconds": seconds}, errors

    def _compare(
        self, solution: Solution, indices: dict[str, Any], failed_jobs: list[int]
    ) -> dict[str, np.ndarray]:
        jobs, truths = self._jobs, self.truth.labels
        candidates = LabelMatrix(solution.labels.reshape(len(jobs), -1), 0 * solution.counts, solution.counts)
        references = jobs ^ 1 if truths is None else jobs % len(truths.bounds)
        if truths is None:  # compare the repeats 0 and 1, 2 and 3, and so on
            truths, indices = candidates, {"stability": "correlation"}
        pairs = np.stack([references, jobs], axis=1)
        columns, pair_counts = compare_on_device(self.backend, indices, truths, candidates, pairs)
        if self.truth.labels is None:
            columns["stability"][references[failed_jobs]] = np.nan
        correlation = np.full(len(jobs), np.nan)
        if self._pearson is not None:
            correlation = self._pearson.evaluate(solution.with_pair_counts(pair_counts))
        return columns | {"n_communities": solution.counts.copy(), "graph_correlation": correlation}

    def _compute_host_columns(
        self, plan: ModelPlan, solution: Solution, errors: dict[int, str]
    ) -> dict[str, np.ndarray]:
        """Return the labels if they are kept, and the indices that are functions of label arrays."""
        functions = {name: index for name, index in plan.indices.items() if is_label_function(index)}
        truths = self.backend.to_host(self.truth.labels.values) if functions and self.truth.labels else None
        if truths is None and not plan.keeps_labels:
            return {}
        matrix = self.backend.to_host(self._batch.rank_by_size(solution)).reshape(len(self._jobs), -1)
        jobs = [job for job in range(len(matrix)) if job not in errors]
        columns = {name: np.full(len(matrix), np.nan) for name in functions}
        kept_labels = np.full(len(matrix), None)
        for job in jobs:
            kept_labels[job] = matrix[job]
            if truths is not None:
                for name, function in functions.items():
                    columns[name][job] = apply_label_function(
                        function, truths[job % len(truths)], matrix[job]
                    )
        return columns | ({LABELS: kept_labels} if plan.keeps_labels else {})
