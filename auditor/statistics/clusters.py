"""Clusters of linked nodes, from the edges alone, for intervals that allow for dependence."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

ROUNDS = 12
MOST_CLUSTERS = 1000
LINKS_AT_ONCE = 2**22


def pooled_at_random(units: np.ndarray, seed: int) -> np.ndarray:
    """Units dealt whole into a bounded number of clusters, which are as independent as they are."""
    codes = np.unique(units, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % MOST_CLUSTERS


def joined(regions: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The regions, with each unit, such as one person's rows, moved whole to its first row's."""
    _, first, codes = np.unique(units, return_index=True, return_inverse=True)
    return np.unique(np.where(units < 0, regions, regions[first][codes]), return_inverse=True)[1]


def cluster(incoming: sparse.csr_array, seed: int, *, directed: bool = False) -> np.ndarray:
    """Regions grown from random centres, then moved by modularity until communities are whole.

    Only the pattern of `incoming` is read: row v has an entry for each node linked to v.
    """
    size = incoming.shape[0]
    random = np.random.default_rng(seed)
    count = min(size, int(np.clip(size // 25, 20, 200)))
    ones = np.ones(incoming.nnz, dtype=np.int8)
    adjacency = sparse.csr_array((ones, incoming.indices, incoming.indptr), incoming.shape)
    if directed:
        adjacency = adjacency + adjacency.T
    clusters = _regions(adjacency, random.choice(size, count, replace=False))
    apart = clusters < 0
    components = csgraph.connected_components(adjacency[apart][:, apart], directed=False)[1]
    clusters[apart] = random.integers(count, size=size)[components]
    degree = np.zeros(size, np.float32)
    for nodes, rows in _blocks(adjacency, np.arange(size)):
        degree[nodes] = rows.sum(axis=1)
    linked = random.permutation(np.flatnonzero(degree))
    # Half move at a time, or two linked nodes would swap clusters for ever.
    halves = [np.sort(nodes) for nodes in np.array_split(linked, 2) if len(nodes)]
    for half in halves * (ROUNDS // 2):
        share = np.bincount(clusters, degree, count) / degree.sum()
        before = clusters.astype(np.int16)
        for nodes, rows in _blocks(adjacency, half):
            clusters[nodes] = _best_cluster(_votes(rows, before, count), degree[nodes], share)
    return np.unique(clusters, return_inverse=True)[1]


def _blocks(
    adjacency: sparse.csr_array, nodes: np.ndarray
) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """The nodes in order, a bounded number of links at a time, each block with its rows."""
    block = np.cumsum(np.diff(adjacency.indptr)[nodes]) // LINKS_AT_ONCE
    for some in np.split(nodes, 1 + np.flatnonzero(np.diff(block))):
        yield some, adjacency[some]


def _regions(adjacency: sparse.csr_array, centres: np.ndarray) -> np.ndarray:
    """Each node's nearest centre, or -1 if it reaches none."""
    regions = np.full(adjacency.shape[0], -1)
    regions[centres] = np.arange(len(centres))
    frontier = centres
    while len(frontier):
        found = []
        for nodes, rows in _blocks(adjacency, frontier):
            fresh = regions[rows.indices] < 0
            reached, first = np.unique(rows.indices[fresh], return_index=True)
            regions[reached] = np.repeat(regions[nodes], np.diff(rows.indptr))[fresh][first]
            found.append(reached)
        frontier = np.sort(np.concatenate(found))
    return regions


def _votes(rows: sparse.csr_array, clusters: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's links into each cluster. The product adds up repeats without sorting them."""
    cells = (rows.data.astype(np.float32), clusters.take(rows.indices), rows.indptr)
    repeated = sparse.csr_array(cells, shape=(rows.shape[0], count))
    return repeated @ sparse.eye_array(count, dtype=np.float32, format="csr")


def _best_cluster(votes: sparse.csr_array, degree: np.ndarray, share: np.ndarray) -> np.ndarray:
    lengths = np.diff(votes.indptr)
    # Resolution 2 keeps clusters small enough to leave degrees of freedom.
    gain = votes.data - 2 * np.repeat(degree, lengths) * share[votes.indices]
    best = gain == np.repeat(np.maximum.reduceat(gain, votes.indptr[:-1]), lengths)
    return np.maximum.reduceat(np.where(best, votes.indices, -1), votes.indptr[:-1])
