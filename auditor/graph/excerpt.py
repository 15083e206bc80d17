"""A small graph on which a two-layer model answers for a few nodes as it does on the whole.

It holds the sampled nodes, their neighbours, and one pool for each neighbour: a node whose
features send that neighbour the same first message as all of its other neighbours together. A
first layer is linear in what it gathers, so this stays exact whatever is done to the sampled
nodes' own links and features.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.graph.graph import Graph, Links
from auditor.graph.matrices import compact
from auditor.graph.products import mixed
from auditor.work import Work

MOST_LINKS = 1_000_000
MOST_VALUES = 2**25
LEAST_CASES = 200


@dataclass(frozen=True, eq=False)
class Excerpt:
    """`nodes` and `edges` give each node's and link's position in the whole, or NONE for a pool."""

    graph: Graph
    nodes: np.ndarray
    edges: np.ndarray

    @property
    def cases(self) -> np.ndarray:
        """The sampled nodes, as the whole graph numbers them."""
        return self.nodes[: self.graph.scored]

    def of_nodes(self, values: np.ndarray, pool: float = NONE) -> np.ndarray:
        """A value for each node here, from one for each node of the whole graph."""
        taken = values[self.nodes]
        taken[self.nodes == NONE] = pool
        return taken


@dataclass(frozen=True, eq=False)
class Outline:
    """Which nodes and links an excerpt would hold.

    `symmetric` says that the first layer scales a message by both ends' degrees, as a GCN does.
    Then a neighbour that loses a link changes what it sends to other neighbours, so the links
    between them stay out of the pools. That is needless where no link will be changed.
    """

    links: Links
    cases: np.ndarray
    symmetric: bool
    changeable: bool = True

    def within_limits(self, width: int) -> "Outline":
        """With as many of the first cases as fit, where each node has `width` values."""
        outline = self
        while len(outline.cases) > LEAST_CASES:
            arcs = outline._listed.sum() / (1 if self.links.directed else 2)
            excess = max(arcs / MOST_LINKS, 2 * len(outline.nodes) * width / MOST_VALUES)
            if excess <= 1:
                break
            count = max(int(0.95 * len(outline.cases) / excess**0.75), LEAST_CASES)
            outline = replace(outline, cases=outline.cases[:count])
        return outline

    def excerpt(self, graph: Graph, work: Work) -> Excerpt:
        """Reads the features that it needs."""
        holders, counts, totals, shares = self._pools()
        size = len(self.nodes)
        own = sparse.csr_array(
            (np.ones(size), self.nodes, np.arange(size + 1)), shape=(size, self.links.size)
        )
        features = compact(mixed(graph, sparse.csr_array(sparse.vstack([own, shares])), work))
        pools = [
            f"{count:,} more linked to {name}"
            for count, name in zip(counts.tolist(), graph.ids[self.nodes[holders]], strict=True)
        ]
        links, edges = self._links(holders, counts, totals)
        small = replace(
            graph,
            ids=np.append(graph.ids[self.nodes], np.array(pools, dtype=object)),
            links=links,
            features=features,
            arcs=None,
            stored=None,
            sampled=len(self.cases),
        )
        return Excerpt(small, np.append(self.nodes, np.full(len(pools), NONE)), edges)

    @cached_property
    def nodes(self) -> np.ndarray:
        """The cases, then their neighbours."""
        senders = self.links.incoming[self.cases].indices
        return np.concatenate([self.cases, np.setdiff1d(senders, self.cases)])

    @cached_property
    def _position(self) -> np.ndarray:
        position = np.full(self.links.size, NONE, np.int32)
        position[self.nodes] = np.arange(len(self.nodes))
        return position

    @cached_property
    def _arriving(self) -> sparse.csr_array:
        return self.links.incoming[self.nodes]

    @cached_property
    def _receivers(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.nodes), dtype=np.int32), np.diff(self._arriving.indptr))

    @cached_property
    def _listed(self) -> np.ndarray:
        """For each arriving message, whether it keeps a link of its own."""
        senders = self._position[self._arriving.indices]
        if self.symmetric and self.changeable:
            return senders != NONE
        return (senders != NONE) & (np.minimum(senders, self._receivers) < len(self.cases))

    def _pools(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, sparse.csr_array]:
        """The nodes that get a pool; each pool's links and their weight; and its mix of nodes."""
        links = self.links
        pooled = ~self._listed
        senders = self._arriving.indices[pooled]
        counts = np.bincount(self._receivers[pooled], minlength=len(self.nodes))
        holders = np.flatnonzero(counts)
        counts = counts[holders]
        starts = np.append(0, np.cumsum(counts))
        shares = np.ones(len(senders))
        if self.symmetric and links.weights is not None:
            shares = links.weights[self._arriving.data[pooled]].astype(float)
        totals = np.add.reduceat(shares, starts[:-1]) if len(holders) else np.empty(0)
        scales = 1 / np.maximum(totals, 1e-30)
        if self.symmetric:
            shares *= (1 / np.sqrt(1 + links.weighted_degree))[senders]
            scales *= 1 if links.directed else np.sqrt(1 + totals)  # undoes the pool's own degree
        shares *= np.repeat(scales, counts)
        shape = (len(holders), links.size)
        return holders, counts, totals, sparse.csr_array((shares, senders, starts), shape=shape)

    def _links(
        self, holders: np.ndarray, counts: np.ndarray, totals: np.ndarray
    ) -> tuple[Links, np.ndarray]:
        whole = self.links
        edges = np.unique(self._arriving.data[self._listed])
        pools = len(self.nodes) + np.arange(len(holders))
        ends = np.hstack([self._position[whole.edges[:, edges]], np.stack([pools, holders])])
        if not whole.directed:
            ends = np.sort(ends, axis=0)
        links = Links(
            len(self.nodes) + len(pools),
            ends.astype(np.int64),
            None if whole.weights is None else np.append(whole.weights[edges], totals),
            whole.directed,
            whole.listed_backwards,
            pooled=np.append(np.ones(len(edges)), counts).astype(np.float32),
            fixed=ends[int(whole.directed)] >= len(self.cases),
            pools=len(pools),
        )
        order = np.lexsort(ends[::-1])
        return links.keeping(order), np.append(edges, np.full(len(pools), NONE))[order]


def drawn(parts: list[tuple[np.ndarray, float]], size: int, seed: int) -> np.ndarray:
    """Each part's share of `size` nodes, in an order of which any start is a random sample too."""
    random = np.random.default_rng([seed, 1])  # not the stream that drew the split
    chosen = [
        random.choice(nodes, min(len(nodes), round(share * size)), replace=False)
        for nodes, share in parts
    ]
    turns = [np.arange(len(nodes)) / share for nodes, (_, share) in zip(chosen, parts, strict=True)]
    return np.concatenate(chosen)[np.argsort(np.concatenate(turns), kind="stable")]
