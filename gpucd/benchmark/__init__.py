"""The benchmark of `gpucd benchmark`: generated workloads, timed on a GPU and on the CPU."""
