"""The built-in models by their command-line names."""

from gpucd import models

MODELS: dict[str, type[models.Model]] = {
    "erdos-renyi": models.ErdosRenyi,
    "planted-partition": models.PlantedPartition,
    "girvan-newman": models.GirvanNewman,
    "sbm": models.SBM,
    "directed-sbm": models.DirectedSBM,
    "bipartite-sbm": models.BipartiteSBM,
    "chung-lu": models.ChungLu,
    "dcsbm": models.DCSBM,
    "ilfr": models.ILFR,
    "plsbm": models.PLSBM,
    "splsbm": models.SPLSBM,
    "configuration-model": models.ConfigurationModel,
    "hierarchical-configuration-model": models.HierarchicalConfigurationModel,
    "relaxed-caveman": models.RelaxedCaveman,
    "lfr": models.LFR,
    "abcd": models.ABCD,
    "ring-of-cliques": models.RingOfCliques,
}
