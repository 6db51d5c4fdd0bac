"""The steps of a cycle that only set labels and flags."""

from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.intrinsics import FALSE, Pointer
from gpucd._backend.cpu.parallel import WorkerContext
from gpucd._engine.cpu.hierarchy import Hierarchy, get_clusters, get_job_state
from gpucd._engine.cpu.proposals import JobState


@inlined
def initialize_communities(team: WorkerContext, job: JobState, from_singletons: bool) -> None:
    """Activate the vertices that have arcs, and set the community weights and singleton labels."""
    n, weights, vertex_weights = job.graph.n, job.community_weights, job.graph.vertex_weights
    for _, low, high in parallel.iter_chunks(team, n):
        for v in range(low, high):
            job.active[v] = job.graph.starts[v] < job.graph.ends[v]
            weights[v] = vertex_weights[v] * from_singletons
            if from_singletons:
                job.labels[v] = v
        if not job.is_refining:
            for v in range(low, high):
                weights[n + v], job.border[v] = 0, 1
    if not from_singletons:
        for _, low, high in parallel.iter_chunks(team, 1):  # threads would contend for the few labels
            for v in range(low * n, high * n):
                weights[job.labels[v]] += vertex_weights[v]


@inlined
def initialize_coarse_level(
    team: WorkerContext, job: JobState, coarse: JobState, members: Pointer, member_ends: Pointer
) -> None:
    """Give each cluster the label of its members, and activate it if it has arcs."""
    for _, low, high in parallel.iter_chunks(team, coarse.graph.n):
        for cluster in range(low, high):
            coarse.labels[cluster] = job.labels[members[member_ends[cluster] - 1]]
            has_arcs = coarse.graph.starts[cluster] < coarse.graph.ends[cluster]
            coarse.active[cluster] = coarse.border[cluster] = has_arcs


@inlined
def project_labels(team: WorkerContext, levels: Hierarchy, depth: int, job: JobState) -> None:
    """Give each vertex its cluster's label, and activate it if the cluster is active or on a border."""
    coarse, clusters = get_job_state(levels, depth + 1, job.penalty, FALSE), get_clusters(levels, depth)
    for _, low, high in parallel.iter_chunks(team, job.graph.n):
        for v in range(low, high):
            cluster = clusters[v]
            job.labels[v] = coarse.labels[cluster]
            job.active[v] = job.border[v] = coarse.active[cluster] | coarse.border[cluster]
