"""Run methods on many sampled or given graphs; see docs/sweeps.md."""

from gpucd.experiments.api import read_sweep, sweep
from gpucd.experiments.grids import grid
from gpucd.experiments.methods import Method
from gpucd.experiments.ranking import Ranking, rank_methods
from gpucd.experiments.summary import summarize
