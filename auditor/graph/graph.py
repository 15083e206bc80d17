"""The graph, and the labels that training and mitigation may see."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.graph.matrices import Features
from auditor.graph.schema import Schema

if TYPE_CHECKING:
    from auditor.graph.encoder import Encoder
    from auditor.graph.stored import Stored

Flow = Literal["forwards", "backwards", "both"]  # how a model sends messages along listed edges
SPLITS = ("train", "validation", "test", "unlabelled", "unused")
TRAIN, VALIDATION, TEST, UNLABELLED, UNUSED = range(len(SPLITS))


def _taken(values: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False)
class Arcs:
    """One-way messages. `ends` is (2, arcs); `edge` is each arc's edge, or NONE for a self-loop.

    `features` is (arcs, columns), and `relation` each arc's position in a typed graph's relations.
    `times` is when each began to exist, in a dated graph.
    """

    ends: np.ndarray
    edge: np.ndarray
    weights: np.ndarray | None
    features: np.ndarray | None = None
    relation: np.ndarray | None = None
    times: np.ndarray | None = None

    def taking(self, rows: np.ndarray) -> "Arcs":
        """These arcs, in this order."""
        own = (self.weights, self.features, self.relation, self.times)
        values = (_taken(each, rows) for each in own)
        return Arcs(self.ends[:, rows], self.edge[rows], *values)

    def keeping(self, keep: np.ndarray) -> "Arcs":
        """The arcs of the kept edges, which are numbered afresh, and every self-loop."""
        kept = self.taking(np.append(keep, True)[self.edge])
        return replace(kept, edge=np.append(np.cumsum(keep) - 1, NONE)[kept.edge])

    def by_receiver(self) -> "Arcs":
        """The arcs sorted by receiver, which some of PyG's aggregations require."""
        return self.taking(np.lexsort(self.ends))

    @staticmethod
    def joined(parts: "list[Arcs]") -> "Arcs":
        def stacked(name: str) -> Any:
            values = [getattr(part, name) for part in parts]
            return None if any(each is None for each in values) else np.concatenate(values)

        ends = np.hstack([part.ends for part in parts])
        return Arcs(ends, *map(stacked, ("edge", "weights", "features", "relation", "times")))


@dataclass(frozen=True, eq=False)
class Links:
    """Edges without self-loops, as (2, edges), sorted by their first end.

    Two edges join the same nodes only if they differ in type, or have features. Directed ones run
    from sender to receiver. `listed_backwards` says that the user's own list, and the model, have
    them the other way round. Undirected ones run as their type does, or else from low to high.

    `rows` is each edge's identity: where the user first listed it, counting through the tables.
    `features` is (edges, columns). The type codes are None in a plain graph. In a typed one,
    `turned` flags the undirected edges that were listed from high to low, as who paid whom matters.

    In an excerpt of a larger graph, the last `pools` nodes each stand for several. `pooled` is how
    many links each edge stands for, and `fixed` flags the edges that may not be removed.

    `times` is when each edge began to exist. In a graph of neighbourhoods, the first `cases` nodes
    are the cases, and all else is a copy: edges with equal `rows` are copies of one link. If they
    are directed, `turned` flags those that run against the way that it was listed.
    """

    size: int
    edges: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False
    listed_backwards: bool = False
    features: np.ndarray | None = None
    rows: np.ndarray | None = None
    schema: Schema = field(default_factory=Schema)
    node_codes: np.ndarray | None = None
    link_codes: np.ndarray | None = None
    turned: np.ndarray | None = None
    pooled: np.ndarray | None = None
    fixed: np.ndarray | None = None
    pools: int = 0
    times: np.ndarray | None = None
    cases: int | None = None

    @property
    def count(self) -> int:
        return self.edges.shape[1]

    @cached_property
    def node_type(self) -> np.ndarray:
        """Each node's position in the schema's node types."""
        return np.zeros(self.size, np.int8) if self.node_codes is None else self.node_codes

    @cached_property
    def link_type(self) -> np.ndarray:
        """Each edge's position in the schema's link types."""
        return np.zeros(self.count, np.int8) if self.link_codes is None else self.link_codes

    @property
    def removable(self) -> np.ndarray:
        """For each edge, whether a remedy may remove it."""
        allowed = np.array([link.removable for link in self.schema.link_types])[self.link_type]
        return allowed if self.fixed is None else allowed & ~self.fixed

    @cached_property
    def anchors(self) -> np.ndarray:
        """For each edge, whether it ties a scored link to one of its ends."""
        return np.isin(self.link_type, self.schema.anchors)

    @cached_property
    def originals(self) -> np.ndarray:
        """A code for each edge, which only the copies of one link share."""
        if self.cases is None or self.rows is None:
            return np.arange(self.count)
        return np.unique(self.rows, return_inverse=True)[1]

    def distinct(self, flags: np.ndarray) -> int:
        """Returns how many links the flagged edges are, or are copies of."""
        return int(flags.sum()) if self.cases is None else len(np.unique(self.originals[flags]))

    def tied(self, keep: np.ndarray) -> np.ndarray:
        """Returns the flags, with no copy kept of a link that lost one."""
        return keep if self.cases is None else ~np.isin(self.originals, self.originals[~keep])

    def case_degree(self, keep: np.ndarray | None = None) -> np.ndarray:
        """Returns how many kept edges each node receives along. A scored link has its ends'."""
        if not self.schema.anchors:
            lost = self.edges[int(self.directed) :, slice(0) if keep is None else ~keep]
            return self.degree - np.bincount(lost.ravel(), minlength=self.size)
        degree = self.keeping(~self.anchors & (True if keep is None else keep)).degree
        ends, cases = self.edges[:, self.anchors]
        return degree + np.bincount(cases, degree[ends], self.size).astype(int)

    @property
    def strength(self) -> np.ndarray | None:
        """Each edge's weight in a layer that uses weights, unless they are all 1."""
        return self.pooled if self.weights is None else self.weights

    @cached_property
    def degree(self) -> np.ndarray:
        """How many edges each node receives messages along."""
        receivers = self.edges[1] if self.directed else self.edges.ravel()
        return np.bincount(receivers, minlength=self.size)

    @cached_property
    def whole_degree(self) -> np.ndarray:
        """The degree, with a pooled edge counted as all the links that it stands for."""
        return self._received(self.pooled)

    @property
    def weighted_degree(self) -> np.ndarray:
        """The total weight of the edges that each node receives along."""
        return self._received(self.weights)

    def _received(self, values: np.ndarray | None) -> np.ndarray:
        if values is None:
            return self.degree
        receiving = self.edges[int(self.directed) :]
        return np.sum([np.bincount(ends, values, self.size) for ends in receiving], axis=0)

    @cached_property
    def incoming(self) -> sparse.csr_array:
        """Row v lists the nodes that send to v, once an edge; values are the edges' positions."""
        source, target = self.edges.astype(np.int32, copy=False)
        position = np.arange(self.count, dtype=np.int32)
        if not self.directed:
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
            position = np.tile(position, 2)
        arcs = sparse.coo_array((position, (target, source)), shape=(self.size, self.size))
        arcs.has_canonical_format = True  # so that parallel edges are not added together
        matrix = arcs.tocsr()
        # Going by columns and back sorts each row in linear time, and keeps ties in order.
        return matrix if matrix.has_sorted_indices else matrix.tocsc().tocsr()

    def senders(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that send to `node`, and the edges that they send along."""
        row = slice(*self.incoming.indptr[node : node + 2])
        return self.incoming.indices[row], self.incoming.data[row]

    def relation_into(self, receivers: np.ndarray | int, edges: np.ndarray) -> np.ndarray:
        """The relation by which each edge reaches that one of its ends."""
        both = np.array([(link.backwards, link.forwards) for link in self.schema.link_types])
        is_forwards = self.edges[1, edges] == receivers
        if self.directed and self.turned is not None:
            is_forwards ^= self.turned[edges]
        return both[self.link_type[edges], is_forwards.astype(int)]

    def as_listed(self) -> np.ndarray:
        """(2, edges): source and target as the user's own list means them."""
        if self.turned is not None:
            return np.where(self.turned, self.edges[::-1], self.edges)
        return self.edges[::-1] if self.listed_backwards else self.edges

    def arcs(self) -> Arcs:
        """Each edge once in each direction that it runs."""
        ends = self.edges[::-1] if self.listed_backwards else self.edges
        ends = ends if self.directed else np.hstack([ends, ends[::-1]])
        edge = np.tile(np.arange(self.count), 1 if self.directed else 2)
        relation = self.relation_into(ends[1], edge) if self.schema.typed else None
        weights, features, times = (
            _taken(e, edge) for e in (self.weights, self.features, self.times)
        )
        return Arcs(ends, edge, weights, features, relation, times)

    def keeping(self, keep: np.ndarray) -> "Links":
        """The edges that `keep` selects, as flags or as positions."""
        return replace(
            self,
            edges=self.edges[:, keep],
            weights=_taken(self.weights, keep),
            features=_taken(self.features, keep),
            rows=_taken(self.rows, keep),
            link_codes=_taken(self.link_codes, keep),
            turned=_taken(self.turned, keep),
            pooled=_taken(self.pooled, keep),
            fixed=_taken(self.fixed, keep),
            times=_taken(self.times, keep),
        )

    def copied(self, nodes: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> "Links":
        """Links on copies of `nodes`. Link j is a copy of `edges[j]`, and joins `ends[:, j]`."""
        codes = _taken(self.node_codes, nodes)
        return replace(self.keeping(edges), size=len(nodes), edges=ends, node_codes=codes)


@dataclass(frozen=True, eq=False)
class Graph:
    """Everything about the nodes except their labels. `features` is (nodes, columns).

    Nodes of every type share one numbering, with the scored type's first. Each type has its own
    columns, which are zero for other nodes; `feature_types` gives each column's type.

    `arcs` are the messages as a team's own model is given them: in their order, with self-loops.
    `encoder` made the features from the user's columns, unless they are as written. `withheld`
    names the columns whose values are ids, and must not be printed.

    Where the features stay on disk, `stored` reads them and `features` has no columns. In an
    excerpt, the first `sampled` nodes are the cases, and the others are their surroundings.
    A graph of neighbourhoods is made of copies from the `real` one.
    """

    ids: np.ndarray
    links: Links
    features: Features
    feature_names: list[str]
    arcs: Arcs | None = None
    feature_types: np.ndarray | None = None
    encoder: "Encoder | None" = None
    withheld: tuple[str, ...] = ()
    stored: "Stored | None" = None
    sampled: int | None = None
    copies: np.ndarray | None = None  # how many rows of a long log each node stands for
    real: "Graph | None" = field(default=None, compare=False)

    @property
    def scored(self) -> int:
        """How many of the first nodes are cases, which the model scores."""
        if self.sampled is not None:
            return self.sampled
        if self.links.cases is not None:
            return self.links.cases
        return int((self.links.node_type == self.links.schema.scored).sum())

    def columns_of(self, node_type: int) -> np.ndarray:
        """The feature columns of one type of node."""
        if self.feature_types is None:
            return np.arange(self.features.shape[1])
        return np.flatnonzero(self.feature_types == node_type)

    def keeping(self, keep: np.ndarray) -> "Graph":
        """The graph without the edges for which `keep` is false."""
        arcs = self.arcs and self.arcs.keeping(keep)
        return replace(self, links=self.links.keeping(keep), arcs=arcs)

    def without_links(self) -> "Graph":
        return self.keeping(np.zeros(self.links.count, dtype=bool))

    def copied(self, nodes: np.ndarray, links: Links) -> "Graph":
        """Another graph, whose node i is a copy of `nodes[i]`, joined by `Links.copied`."""
        arcs = self.arcs and self._copied_arcs(self.arcs, nodes, links)
        if np.array_equal(nodes, np.arange(self.links.size)):
            return replace(self, links=links, arcs=arcs)
        features = self.features[nodes]
        return replace(self, ids=self.ids[nodes], links=links, features=features, arcs=arcs)

    def _copied_arcs(self, arcs: Arcs, nodes: np.ndarray, links: Links) -> Arcs:
        """Each copied link's arcs as they were listed, and each copied node's self-loops."""
        loops = arcs.taking(arcs.edge == NONE)
        node, rows = matches(nodes, loops.ends[0])
        loops = replace(loops.taking(rows), ends=np.stack([node, node]))
        if links.rows is None or self.links.rows is None or links.cases is not None:
            return Arcs.joined([links.arcs(), loops]).by_receiver()
        edge, rows = matches(links.rows, np.append(self.links.rows, NONE)[arcs.edge])
        taken = arcs.taking(rows)
        along = taken.ends[0] == self.links.edges[0, taken.edge]
        ends = np.where(along, links.edges[:, edge], links.edges[::-1, edge])
        return Arcs.joined([replace(taken, ends=ends, edge=edge), loops]).by_receiver()


def matches(wanted: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of positions at which `wanted` and `values` are equal."""
    near = np.flatnonzero(np.isin(values, wanted))
    order = near[np.argsort(values[near], kind="stable")]
    first = np.searchsorted(values[order], wanted)
    counts = np.searchsorted(values[order], wanted, side="right") - first
    left = np.repeat(np.arange(len(wanted)), counts)
    return left, order[np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(len(left))]


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels with every test node's set to NONE."""

    labels: np.ndarray
    split: np.ndarray
    classes: list[str]
    favourable: int | None
    amounts: np.ndarray | None = None  # for a model that gives them; NaN where `labels` is NONE

    @property
    def usual_amount(self) -> tuple[float, float]:
        """The training nodes' mean and standard deviation, in which a baseline answers."""
        assert self.amounts is not None
        seen = self.amounts[self.nodes(TRAIN)]
        return float(seen.mean()), float(seen.std()) or 1

    def nodes(self, part: int) -> np.ndarray:
        """The nodes of one part of the split whose label is known."""
        return np.flatnonzero((self.split == part) & (self.labels != NONE))
