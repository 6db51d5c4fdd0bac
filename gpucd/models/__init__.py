"""Random graph models with known communities; see docs/models.md."""

from gpucd._metrics import Figures, measure
from gpucd.models.abcd import ABCD
from gpucd.models.base import Model
from gpucd.models.independent import (
    DCSBM,
    ILFR,
    SBM,
    ChungLu,
    ErdosRenyi,
    GirvanNewman,
    PlantedPartition,
    RingOfCliques,
)
from gpucd.models.lfr import LFR
from gpucd.models.matching import ConfigurationModel, HierarchicalConfigurationModel, RelaxedCaveman
from gpucd.models.oriented import BipartiteSBM, DirectedSBM
from gpucd.models.power_law import PLSBM, SPLSBM
from gpucd.models.sequences import dfspl, pareto, random_partition

__all__ = [
    "ABCD",
    "DCSBM",
    "ILFR",
    "LFR",
    "PLSBM",
    "SBM",
    "SPLSBM",
    "BipartiteSBM",
    "ChungLu",
    "ConfigurationModel",
    "DirectedSBM",
    "ErdosRenyi",
    "Figures",
    "GirvanNewman",
    "HierarchicalConfigurationModel",
    "Model",
    "PlantedPartition",
    "RelaxedCaveman",
    "RingOfCliques",
    "dfspl",
    "measure",
    "pareto",
    "random_partition",
]
