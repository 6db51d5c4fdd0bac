"""The numba implementation of `DeviceEngine`."""

from gpucd._engine.cpu.contraction import build_quotient
from gpucd._engine.cpu.cycle import run_cycle
from gpucd._engine.cpu.solutions import evaluate_labels, rank_by_size
