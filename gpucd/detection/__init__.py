"""Finds communities: the algorithms that combine a quality with the engine."""

from gpucd.detection.api import leiden, louvain
from gpucd.detection.batches import detect_many
from gpucd.detection.consensus import consensus
from gpucd.detection.optimizers import get_optimizer
from gpucd.detection.partitioners import label_propagation, spectral
from gpucd.detection.profile import Profile, resolution_profile
from gpucd.detection.solver import solve
