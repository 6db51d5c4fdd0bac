"""Statistics of a graph with labels: cuts, volumes, mixing and connectivity."""

from gpucd._metrics.communities import (
    CommunityWeights,
    build_batch_quotient,
    build_quotient_matrix,
    compute_community_weights,
    count_components,
    count_edges_between,
    count_side_sizes,
    drop_loops,
)
from gpucd._metrics.description import Description, describe
from gpucd._metrics.figures import Figures, measure
from gpucd._metrics.key_members import find_key_members, get_plain_names, list_member_names, split_strengths
