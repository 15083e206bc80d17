"""A small graph on which a two-layer model answers for a few nodes as it does on the whole.

It holds the sampled nodes, their neighbours, and one pool for each neighbour: a node whose
features send that neighbour the same first message as all of its other neighbours together. A
first layer is linear in what it gathers, so this stays exact whatever is done to the sampled
nodes' own links and features.

In a typed graph, a pool is for one relation. The links that matter there are often two steps from
a case, so a neighbour's are listed one by one unless it has many.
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
MOST_LISTED = 20  # of a neighbour's links of one relation


@dataclass(frozen=True, eq=False)
class Excerpt:
    """`nodes` and `edges` give each node's and link's position in the whole, or NONE for a pool.

    `shares` is (pools, the whole graph's nodes): the mix that each pool is.
    """

    graph: Graph
    nodes: np.ndarray
    edges: np.ndarray
    shares: sparse.csr_array | None = None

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
class Pools:
    """For each pool: the node that it sends to, how many links it stands for, and their weight.

    `edges` is one of those links, and `senders` its far end. `shares` is as in an Excerpt.
    """

    holders: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    edges: np.ndarray
    senders: np.ndarray
    shares: sparse.csr_array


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
            size = len(outline.nodes) + len(outline._inner)  # with about a pool for each
            excess = max(len(outline._edges) / MOST_LINKS, size * width / MOST_VALUES)
            if excess <= 1:
                break
            count = max(int(0.95 * len(outline.cases) / excess**0.75), LEAST_CASES)
            outline = replace(outline, cases=outline.cases[:count])
        return outline

    def excerpt(self, graph: Graph, work: Work) -> Excerpt:
        """Reads the features that it needs."""
        pools = self._pools()
        size = len(self.nodes)
        own = sparse.csr_array(
            (np.ones(size), self.nodes, np.arange(size + 1)), shape=(size, self.links.size)
        )
        features = compact(mixed(graph, sparse.csr_array(sparse.vstack([own, pools.shares])), work))
        holders = graph.ids[self.nodes[pools.holders]]
        names = [
            f"{count:,} more linked to {name}"
            for count, name in zip(pools.counts.tolist(), holders, strict=True)
        ]
        links, edges = self._links(pools)
        small = replace(
            graph,
            ids=np.append(graph.ids[self.nodes], np.array(names, dtype=object)),
            links=links,
            features=features,
            arcs=None,
            stored=None,
            sampled=len(self.cases),
        )
        return Excerpt(small, np.append(self.nodes, np.full(len(names), NONE)), edges, pools.shares)

    @cached_property
    def nodes(self) -> np.ndarray:
        """The cases, their neighbours, and the far ends of any other listed links."""
        senders = self._arriving.indices[self._listed]
        return np.concatenate([self._inner, np.setdiff1d(senders, self._inner)])

    @cached_property
    def _inner(self) -> np.ndarray:
        """The cases, then their neighbours: the nodes that must get every message."""
        senders = self.links.incoming[self.cases].indices
        return np.concatenate([self.cases, np.setdiff1d(senders, self.cases)])

    def _positions(self, nodes: np.ndarray) -> np.ndarray:
        position = np.full(self.links.size, NONE, np.int32)
        position[nodes] = np.arange(len(nodes))
        return position

    @cached_property
    def _arriving(self) -> sparse.csr_array:
        return self.links.incoming[self._inner]

    @cached_property
    def _receivers(self) -> np.ndarray:
        counts = np.diff(self._arriving.indptr)
        return np.repeat(np.arange(len(self._inner), dtype=np.int32), counts)

    @cached_property
    def _inlets(self) -> np.ndarray:
        """For each arriving message, a number for its receiver and its relation."""
        links = self.links
        if not links.schema.typed:
            return self._receivers
        relations = links.relation_into(self._inner[self._receivers], self._arriving.data)
        return self._receivers * np.int64(len(links.schema.relations)) + relations

    @cached_property
    def _listed(self) -> np.ndarray:
        """For each arriving message, whether it keeps a link of its own."""
        senders = self._positions(self._inner)[self._arriving.indices]
        if self.symmetric and self.changeable:
            return senders != NONE
        listed = (senders != NONE) & (np.minimum(senders, self._receivers) < len(self.cases))
        if not (self.links.schema.typed and self.changeable):
            return listed
        flags = np.zeros(self.links.count, dtype=bool)  # a link is listed at both ends or neither
        few = np.bincount(self._inlets)[self._inlets] <= MOST_LISTED
        flags[self._arriving.data[listed | few]] = True
        return flags[self._arriving.data]

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.unique(self._arriving.data[self._listed])

    def _pools(self) -> Pools:
        links = self.links
        pooled = np.flatnonzero(~self._listed)
        pooled = pooled[np.argsort(self._inlets[pooled], kind="stable")]
        senders = self._arriving.indices[pooled]
        edges = self._arriving.data[pooled]
        first = np.flatnonzero(np.diff(self._inlets[pooled], prepend=NONE))
        starts = np.append(first, len(pooled))
        counts = np.diff(starts)
        shares = np.ones(len(senders))
        if self.symmetric and links.weights is not None:
            shares = links.weights[edges].astype(float)
        totals = np.add.reduceat(shares, first) if len(first) else np.empty(0)
        scales = 1 / np.maximum(totals, 1e-30)
        if self.symmetric:
            shares *= (1 / np.sqrt(1 + links.weighted_degree))[senders]
            scales *= 1 if links.directed else np.sqrt(1 + totals)  # undoes the pool's own degree
        shares *= np.repeat(scales, counts)
        mixes = sparse.csr_array((shares, senders, starts), shape=(len(first), links.size))
        holders = self._receivers[pooled[first]]
        return Pools(holders, counts, totals, edges[first], senders[first], mixes)

    def _links(self, pools: Pools) -> tuple[Links, np.ndarray]:
        """A pool's link is a copy of one that it stands for, with the pool at the far end."""
        whole = self.links
        listed = len(self._edges)
        edges = np.append(self._edges, pools.edges)
        ends = self._positions(self.nodes)[whole.edges[:, edges]].astype(np.int64)
        numbers = len(self.nodes) + np.arange(len(pools.holders))
        ends[:, listed:] = np.where(ends[:, listed:] == pools.holders, pools.holders, numbers)
        if whole.schema.typed:
            fixed = np.arange(len(edges)) >= listed
        else:
            ends = ends if whole.directed else np.sort(ends, axis=0)
            fixed = ends[int(whole.directed)] >= len(self.cases)
        weights = whole.weights
        links = replace(
            whole.copied(np.append(self.nodes, pools.senders), edges, ends),
            weights=None if weights is None else np.append(weights[self._edges], pools.totals),
            rows=None,
            pooled=np.append(np.ones(listed), pools.counts).astype(np.float32),
            fixed=fixed,
            pools=len(numbers),
        )
        order = np.lexsort(ends[::-1])
        return links.keeping(order), np.where(np.arange(len(edges)) < listed, edges, NONE)[order]


def drawn(parts: list[tuple[np.ndarray, float]], size: int, seed: int) -> np.ndarray:
    """Each part's share of `size` nodes, in an order of which any start is a random sample too."""
    random = np.random.default_rng([seed, 1])  # not the stream that drew the split
    chosen = [
        random.choice(nodes, min(len(nodes), round(share * size)), replace=False)
        for nodes, share in parts
    ]
    turns = [np.arange(len(nodes)) / share for nodes, (_, share) in zip(chosen, parts, strict=True)]
    return np.concatenate(chosen)[np.argsort(np.concatenate(turns), kind="stable")]
