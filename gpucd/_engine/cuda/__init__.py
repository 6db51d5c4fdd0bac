"""The CUDA implementation of `DeviceEngine`."""

from gpucd._engine.cuda.cycle import run_cycle
from gpucd._engine.cuda.labels import build_quotient, evaluate_labels, rank_by_size
