"""The interface of the optimizers that maximize no objective. Other packages import them from this module."""

from gpucd._engine.propagation import propagate_labels
from gpucd._engine.spectral import cluster_spectrally

__all__ = ["cluster_spectrally", "propagate_labels"]
