"""The Partition type, and the alignment of per-vertex data with a graph's vertices."""

from gpucd.partition.alignment import (
    align_initial_labels,
    align_labels,
    align_labels_with_names,
    align_values,
    name_pinned_communities,
)
from gpucd.partition.core import Partition, renumber_labels, split_labels
from gpucd.partition.missing import drop_unlabeled
