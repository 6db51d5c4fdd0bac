"""Sequences of planted partitions with known events, for the `tracking` suite and the tests."""

import numpy as np

import gpucd


def sample_snapshot(blocks, names, degree, mixing, rng, **options):
    """Return a graph in which each vertex draws `degree` / 2 neighbors, a fraction `mixing` from anywhere."""
    order = np.argsort(blocks, kind="stable")
    blocks, names = blocks[order], names[order]
    sources = np.arange(len(blocks)).repeat(degree // 2)
    low, high = (np.searchsorted(blocks, blocks[sources], side) for side in ("left", "right"))
    is_mixed = rng.random(len(sources)) < mixing
    targets = rng.integers(np.where(is_mixed, 0, low), np.where(is_mixed, len(blocks), high))
    vertices = None if options.get("bipartite") else np.sort(names)
    if options.get("bipartite"):
        vertices = np.sort(names), np.sort(names)
    options = {"duplicates": "max"} | options
    return gpucd.Graph.from_edges(names[sources], names[targets], vertices=vertices, **options)


def plant_events(
    seed, block_count=10, size=60, degree=16, mixing=0.15, turnover=0.0, parts=(1, 1), **options
):
    """Return 9 snapshots, and the (time, event, number of communities involved) of each planted event.

    A block splits in the proportions `parts`, and as many blocks merge. In each step, each vertex is replaced
    by a new one with the probability `turnover`.
    """
    rng, part_count = np.random.default_rng(seed), len(parts)
    split_sizes = np.array(parts) * size // min(parts) * 2 // 3
    sizes = [split_sizes.sum(), *[size] * (block_count - 1)]
    blocks, names, graphs = np.arange(block_count).repeat(sizes), np.arange(sum(sizes)), []
    for time in range(9):
        if time == 2:
            blocks[blocks == 0] = block_count + 1 + np.arange(part_count).repeat(split_sizes)
        elif time == 4:
            blocks[blocks <= part_count] = 1
        elif time == 5:
            blocks = np.append(blocks, [block_count] * size)
            names = np.append(names, names.max() + 1 + np.arange(size))
        elif time == 7:
            blocks, names = blocks[blocks != block_count - 1], names[blocks != block_count - 1]
        is_replaced = rng.random(len(names)) < turnover
        names[is_replaced] = 10**7 * (time + 1) + np.flatnonzero(is_replaced)
        graphs.append(sample_snapshot(blocks, names, degree, mixing, rng, **options))
    return graphs, [(2, "split", part_count), (4, "merge", part_count), (5, "birth", 1), (7, "death", 1)]


def summarize_events(tracking):
    """Return the events in the format of `plant_events`."""
    rows = tracking.events.itertuples()
    return [(row.time, row.event, max(len(row.before), len(row.after))) for row in rows]
