"""Run CUDA source on the CPU and report data races, invalid addresses and divergent barriers."""
