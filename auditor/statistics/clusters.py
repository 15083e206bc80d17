"""Clusters of linked nodes, from the edges alone, for intervals that allow for dependence."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from auditor.graph.graph import Links

ROUNDS = 12


def cluster(links: Links, seed: int) -> np.ndarray:
    """Regions grown from random centres, then moved by modularity until communities are whole."""
    random = np.random.default_rng(seed)
    count = min(links.size, int(np.clip(links.size // 25, 20, 200)))
    incoming = links.incoming
    ones = np.ones(incoming.nnz, dtype=np.float32)
    adjacency = sparse.csr_array((ones, incoming.indices, incoming.indptr), incoming.shape)
    if links.directed:
        adjacency = adjacency + adjacency.T
    clusters = _regions(adjacency, random.choice(links.size, count, replace=False))
    apart = clusters < 0
    components = csgraph.connected_components(adjacency[apart][:, apart], directed=False)[1]
    clusters[apart] = random.integers(count, size=links.size)[components]
    degree = adjacency.sum(axis=1)
    linked = random.permutation(np.flatnonzero(degree))
    # Half move at a time, or two linked nodes would swap clusters for ever.
    halves = [(nodes, adjacency[nodes]) for nodes in np.array_split(linked, 2) if len(nodes)]
    for nodes, rows in halves * (ROUNDS // 2):
        share = np.bincount(clusters, degree, count) / degree.sum()
        clusters[nodes] = _best_cluster(rows, clusters, degree[nodes], share)
    return np.unique(clusters, return_inverse=True)[1]


def _regions(adjacency: sparse.csr_array, centres: np.ndarray) -> np.ndarray:
    """Each node's nearest centre, or -1 if it reaches none."""
    regions = np.full(adjacency.shape[0], -1)
    regions[centres] = np.arange(len(centres))
    frontier = centres
    while len(frontier):
        rows = adjacency[frontier]
        fresh = regions[rows.indices] < 0
        reached, first = np.unique(rows.indices[fresh], return_index=True)
        regions[reached] = np.repeat(regions[frontier], np.diff(rows.indptr))[fresh][first]
        frontier = reached
    return regions


def _best_cluster(
    rows: sparse.csr_array, clusters: np.ndarray, degree: np.ndarray, share: np.ndarray
) -> np.ndarray:
    size = len(clusters)
    membership = (
        np.ones(size, np.float32),
        clusters.astype(np.int32),
        np.arange(size + 1, dtype=np.int32),
    )
    votes = rows @ sparse.csr_array(membership, shape=(size, len(share)))
    lengths = np.diff(votes.indptr)
    # Resolution 2 keeps clusters small enough to leave degrees of freedom.
    gain = votes.data - 2 * np.repeat(degree, lengths) * share[votes.indices]
    best = gain == np.repeat(np.maximum.reduceat(gain, votes.indptr[:-1]), lengths)
    return np.maximum.reduceat(np.where(best, votes.indices, -1), votes.indptr[:-1])
