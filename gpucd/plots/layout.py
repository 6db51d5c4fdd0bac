"""A deterministic layout: a disk per community, and the members inside it. A point is a complex number."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpucd.plots.embedding import embed_groups, spread_points, sum_by_group

_MAX_DIRECT_COUNT = 400  # more disks get too few steps to leave their initial arrangement
_INITIAL_FILL = 0.4  # the fraction of the layout's area that the disks cover before they attract each other
_STEP_COUNT_RANGE, _STEP_BUDGET = (3, 200), 1_000_000  # the budget is in moved disks
_ATTRACTION, _GRAVITY = 0.25, 0.03
_MAX_MESH_EDGE_LENGTH, _MIN_MESH_RADIUS = 0.04, 0.3  # means, in radii of the community's disk
_MIN_MESH_FRACTION = 0.05  # of the vertices; the shape of a smaller community would not be visible
_EXTERNAL_PULL = 0.3  # of an edge to another community, relative to an internal edge


def place_disks(links: Any, sizes: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centers of disjoint disks, near those they are linked to, and their radii.

    `links` is a symmetric sparse matrix of weights. The initial arrangement of few disks depends only on it
    and `sizes`, so plots with other `radii` look alike. A radius is reduced where an overlap remains.
    """
    count, arcs, strengths = len(radii), links.tocoo(), links.sum(axis=1)
    affinities = links.copy()  # squared, or many weak links would outweigh a few strong ones
    affinities.data = arcs.data**2 / (strengths[arcs.row] * strengths[arcs.col])
    if count <= _MAX_DIRECT_COUNT:
        centers = _arrange_points(affinities, sizes + 0.1 * sizes.mean()) * np.sqrt((radii**2).sum())
    else:
        centers = _arrange_around_holes(affinities, radii**2)
    centers /= np.sqrt(_INITIAL_FILL)

    shares = affinities.data / affinities.sum(axis=1)[arcs.row]
    gravity, max_lengths = _GRAVITY * min(1, 10 / np.sqrt(count)), np.minimum(radii, 2 * radii.mean())
    step_count = int(np.clip(_STEP_BUDGET // (count + links.nnz // 10), *_STEP_COUNT_RANGE))
    # Attraction vanishes before the last steps, which only separate the disks.
    for rate in np.linspace(1, -0.5, step_count).clip(0):
        offsets = centers[arcs.col] - centers[arcs.row]
        slack = 1 - (radii[arcs.row] + radii[arcs.col]) / np.maximum(abs(offsets), 1e-9)
        forces = sum_by_group(arcs.row, shares * slack.clip(0) * offsets, count)
        centers += rate * (_ATTRACTION * _limit_lengths(forces, max_lengths) - gravity * centers)
        centers += _compute_separation(centers, radii)
    first, second = _find_overlaps(centers, radii)
    ratios, scales = abs(centers[first] - centers[second]) / (radii[first] + radii[second]), np.ones(count)
    np.minimum.at(scales, np.r_[first, second], np.r_[ratios, ratios])
    return centers, radii * scales


def _arrange_points(affinities: Any, areas: np.ndarray) -> np.ndarray:
    """Return points that divide the unit disk in proportion to `areas`, near their linked points."""
    arcs, lengths, groups = affinities.tocoo(), affinities.copy(), np.zeros(len(areas), np.int64)
    lengths.data = (np.sqrt(areas[arcs.row]) + np.sqrt(areas[arcs.col])) * (1 - np.log(arcs.data) / 4)
    return spread_points(embed_groups(lengths, groups, areas), affinities, groups, areas)


def _arrange_around_holes(affinities: Any, areas: np.ndarray) -> np.ndarray:
    """Arrange the points as if all were small, then open a hole at each large one, preserving areas.

    `_arrange_points` alone gives a large item a strip, which few steps cannot turn into a disk.
    """
    order = np.argsort(-areas, kind="stable")
    strip_area = areas.sum() / np.sqrt(len(areas))
    small_areas = np.minimum(areas, max(areas[order[_MAX_DIRECT_COUNT]], strip_area / 20))
    points = _arrange_points(affinities, small_areas) * np.sqrt(small_areas.sum())
    for hole in order[areas[order] > small_areas[order]]:
        offsets = points - points[hole]
        squares = np.maximum(offsets.real**2 + offsets.imag**2, 1e-18)
        points = points[hole] + offsets * np.sqrt(1 + (areas[hole] - small_areas[hole]) / squares)
    return points


def _limit_lengths(vectors: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return vectors * limits / np.maximum(abs(vectors), limits)


def _compute_separation(centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return moves that separate each overlapping pair, of which the smaller disk moves more."""
    first, second = _find_overlaps(centers, radii)
    first, second = np.r_[first, second], np.r_[second, first]
    offsets = centers[first] - centers[second] + 1e-9 * np.sign(first - second)
    depths = radii[first] + radii[second] - abs(offsets)
    shares = radii[second] ** 2 / (radii[first] ** 2 + radii[second] ** 2)
    return sum_by_group(first, offsets / abs(offsets) * depths * shares, len(radii))


def _find_overlaps(centers: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each overlapping pair once. A search per octave of radii keeps the candidate count linear."""
    from scipy.spatial import KDTree

    coordinates, octaves = to_coordinates(centers), np.log2(radii.max() / radii).astype(int)
    classes = [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]
    trees = [KDTree(coordinates[disks], balanced_tree=False) for disks in classes]
    pairs = []
    for index, (disks, tree) in enumerate(zip(classes, trees, strict=True)):
        radius = radii[disks].max()
        pairs.append(disks[tree.query_pairs(2 * radius, output_type="ndarray")].T)
        for others, other_tree in zip(classes[:index], trees, strict=False):
            found = tree.sparse_distance_matrix(
                other_tree, radius + radii[others].max(), output_type="ndarray"
            )
            pairs.append(np.stack([disks[found["i"]], others[found["j"]]]))
    first, second = np.concatenate(pairs, axis=1)
    is_overlapping = abs(centers[first] - centers[second]) < radii[first] + radii[second]
    return first[is_overlapping], second[is_overlapping]


def place_members(adjacency: Any, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return each vertex's point in the unit disk of its community, whose position is in `centers`.

    A vertex lies near its neighbors, and on the side that faces its neighbors in other communities.
    """
    n, arcs = len(labels), adjacency.tocoo()
    is_external, areas = labels[arcs.row] != labels[arcs.col], np.ones(n)
    sources, weights = arcs.row[is_external], _EXTERNAL_PULL * arcs.data[is_external]
    offsets = centers[labels[arcs.col[is_external]]] - centers[labels[sources]]
    anchors = sum_by_group(sources, weights * np.exp(1j * np.angle(offsets)), n)
    internal = adjacency.copy()
    internal.data[is_external] = 0
    internal.eliminate_zeros()
    points = embed_groups(internal.sign(), labels, areas)

    # Rotate and reflect each community to match its anchors, by orthogonal Procrustes analysis.
    direct, mirrored = (sum_by_group(labels, anchors * factor) for factor in (points.conj(), points))
    is_mirrored = abs(mirrored) > abs(direct)
    rotations = np.exp(1j * np.angle(np.where(is_mirrored, mirrored, direct)))
    points = np.where(is_mirrored[labels], points.conj(), points) * rotations[labels]
    spread = spread_points(points, internal, labels, areas, anchors, np.bincount(sources, weights, n))

    # A large mesh or road network keeps its shape, since filling the disk would stretch its edges.
    arcs, extents = internal.tocoo(), np.zeros(len(centers))
    np.maximum.at(extents, labels, abs(points))
    points /= extents[labels]
    sizes, arc_labels = np.bincount(labels), labels[arcs.row]
    total_lengths = np.bincount(arc_labels, abs(points[arcs.row] - points[arcs.col]), len(sizes))
    is_mesh = total_lengths < _MAX_MESH_EDGE_LENGTH * np.bincount(arc_labels, minlength=len(sizes))
    is_mesh &= (np.bincount(labels, abs(points)) > _MIN_MESH_RADIUS * sizes) & (
        sizes > _MIN_MESH_FRACTION * n
    )
    return np.where(is_mesh[labels], points, spread)


def to_coordinates(points: np.ndarray) -> np.ndarray:
    """Return complex `points` with a last axis of x and y."""
    return np.stack([points.real, points.imag], axis=-1)
