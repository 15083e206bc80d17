"""The graph, and the labels that training and mitigation may see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

Features: TypeAlias = np.ndarray | sparse.csr_array
Flow = Literal["forwards", "backwards", "both"]  # how a model sends messages along listed edges
NONE = -1  # no label, no group, no edge
SPLITS = ("train", "validation", "test", "unlabelled", "unused")
TRAIN, VALIDATION, TEST, UNLABELLED, UNUSED = range(len(SPLITS))


@dataclass(frozen=True, eq=False)
class Arcs:
    """One-way messages. `ends` is (2, arcs); `edge` is each arc's edge, or NONE for a self-loop."""

    ends: np.ndarray
    edge: np.ndarray
    weights: np.ndarray | None

    def keeping(self, keep: np.ndarray) -> "Arcs":
        """The arcs of the kept edges, which are numbered afresh, and every self-loop."""
        kept = np.append(keep, True)[self.edge]
        edge = np.append(np.cumsum(keep) - 1, NONE)[self.edge[kept]]
        return Arcs(self.ends[:, kept], edge, None if self.weights is None else self.weights[kept])


@dataclass(frozen=True, eq=False)
class Links:
    """Distinct edges without self-loops, as (2, edges), sorted. Undirected ones run low to high.

    Directed ones run from sender to receiver. `listed_backwards` says that the user's own list,
    and the model, have them the other way round.
    """

    size: int
    edges: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False
    listed_backwards: bool = False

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
            return Arcs(
                self.edges[::-1] if self.listed_backwards else self.edges, edge, self.weights
            )
        weights = None if self.weights is None else np.tile(self.weights, 2)
        return Arcs(np.hstack([self.edges, self.edges[::-1]]), np.tile(edge, 2), weights)

    def keeping(self, keep: np.ndarray) -> "Links":
        weights = None if self.weights is None else self.weights[keep]
        return replace(self, edges=self.edges[:, keep], weights=weights)


@dataclass(frozen=True, eq=False)
class Graph:
    """Everything about the nodes except their labels. `features` is (nodes, columns).

    `arcs` are the messages as a team's own model is given them: in their order, with self-loops.
    """

    ids: np.ndarray
    links: Links
    features: Features
    feature_names: list[str]
    arcs: Arcs | None = None

    def keeping(self, keep: np.ndarray) -> "Graph":
        """The graph without the edges for which `keep` is false."""
        arcs = self.arcs and self.arcs.keeping(keep)
        return replace(self, links=self.links.keeping(keep), arcs=arcs)


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels with every test node's set to NONE."""

    labels: np.ndarray
    split: np.ndarray
    classes: list[str]
    favourable: int | None

    def nodes(self, part: int) -> np.ndarray:
        """The nodes of one part of the split whose label is known."""
        return np.flatnonzero((self.split == part) & (self.labels != NONE))


def compact(features: Features) -> Features:
    """float32, and sparse if mostly zero."""
    if features.dtype == np.float16:  # scipy has no such type
        features = features.astype(np.float32)
    filled = features.nnz if isinstance(features, sparse.csr_array) else np.count_nonzero(features)
    if filled < 0.5 * features.shape[0] * features.shape[1]:
        return sparse.csr_array(features, dtype=np.float32)
    return np.ascontiguousarray(dense(features), dtype=np.float32)


def dense(features: Features) -> np.ndarray:
    return features if isinstance(features, np.ndarray) else features.toarray()
