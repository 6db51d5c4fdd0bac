"""The version of the results that gpucd computes from a seed."""

# Increment this in every release that changes a sampled graph, a detected label, a score or a trial's seed.
# A sweep rejects an output directory or a worker with a different version.
RESULTS_VERSION = 2
