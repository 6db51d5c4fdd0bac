"""Similarity indices for partitions and graphs, and tests of their properties."""

from gpucd.similarity.api import (
    compare,
    compare_all,
    compare_many,
    contingency,
    pair_counts,
    standardized_mutual_information,
)
from gpucd.similarity.bias import baseline_test, selection_bias_test
from gpucd.similarity.pair_indices import PAIR_INDICES, PairIndex
from gpucd.similarity.properties import check_index, property_tables
from gpucd.similarity.ranking import rank_candidates
from gpucd.similarity.registry import INDICES
