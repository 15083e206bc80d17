"""The graph, and the labels that training and mitigation may see."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

Features: TypeAlias = np.ndarray | sparse.csr_array
NONE = -1  # no label, no group, no edge
SPLITS = ("train", "validation", "test", "unlabelled", "unused")
TRAIN, VALIDATION, TEST, UNLABELLED, UNUSED = range(len(SPLITS))


@dataclass(frozen=True, eq=False)
class Arcs:
    """One-way messages. `ends` is (2, arcs); `edge` is each arc's edge, or NONE for a self-loop."""

    ends: np.ndarray
    edge: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Links:
    """Distinct edges without self-loops, as (2, edges), sorted. Undirected ones run low to high."""

    size: int
    edges: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False

    @property
    def count(self) -> int:
        return self.edges.shape[1]

    @cached_property
    def degree(self) -> np.ndarray:
        """How many edges each node receives messages along."""
        receivers = self.edges[1] if self.directed else self.edges.ravel()
        return np.bincount(receivers, minlength=self.size)

    @cached_property
    def incoming(self) -> sparse.csr_array:
        """Row v lists the nodes that send to v; the values are the edges' positions."""
        source, target = self.edges.astype(np.int32)
        position = np.arange(self.count, dtype=np.int32)
        if not self.directed:
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
            position = np.tile(position, 2)
        return sparse.csr_array((position, (target, source)), shape=(self.size, self.size))

    def senders(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that send to `node`, and the edges that they send along."""
        row = slice(*self.incoming.indptr[node : node + 2])
        return self.incoming.indices[row], self.incoming.data[row]

    def arcs(self) -> Arcs:
        edge = np.arange(self.count)
        if self.directed:
            return Arcs(self.edges, edge, self.weights)
        weights = None if self.weights is None else np.tile(self.weights, 2)
        return Arcs(np.hstack([self.edges, self.edges[::-1]]), np.tile(edge, 2), weights)

    def keeping(self, keep: np.ndarray) -> "Links":
        weights = None if self.weights is None else self.weights[keep]
        return Links(self.size, self.edges[:, keep], weights, self.directed)


@dataclass(frozen=True, eq=False)
class Graph:
    """Everything about the nodes except their labels. `features` is (nodes, columns), float32."""

    ids: np.ndarray
    links: Links
    features: Features
    feature_names: list[str]


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels with every test node's set to NONE."""

    labels: np.ndarray
    split: np.ndarray
    classes: list[str]
    favourable: int | None

    def nodes(self, part: int) -> np.ndarray:
        return np.flatnonzero(self.split == part)


def compact(features: Features) -> Features:
    """float32, and sparse if mostly zero."""
    filled = features.nnz if isinstance(features, sparse.csr_array) else np.count_nonzero(features)
    if filled < 0.5 * features.shape[0] * features.shape[1]:
        return sparse.csr_array(features, dtype=np.float32)
    return np.ascontiguousarray(dense(features), dtype=np.float32)


def dense(features: Features) -> np.ndarray:
    return features if isinstance(features, np.ndarray) else features.toarray()
