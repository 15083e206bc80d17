"""Giving some nodes a partner's features, number of links or neighbours, where they stand."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.graph.graph import Graph, Links


@dataclass(frozen=True, eq=False)
class Draws:
    """Pairs of a node and a partner like it from the other group. Each array has a row a pair.

    `side` is −1 for a node of the worse-served group and 1 for the better. Each side's weights
    add up to 1. Nodes with the same `pool` are of one side and one stratum.
    """

    nodes: np.ndarray
    partners: np.ndarray
    side: np.ndarray
    weights: np.ndarray
    pool: np.ndarray
    batch: np.ndarray

    def subset(self, rows: np.ndarray) -> "Draws":
        """The flagged pairs, with each side's weights adding up to 1 again."""
        kept = Draws(*(column[rows] for column in vars(self).values()))
        better = (kept.side > 0).astype(int)
        return replace(kept, weights=kept.weights / np.bincount(better, kept.weights)[better])


@dataclass(frozen=True, eq=False)
class Arrivals:
    """The links along which some nodes receive. `owner` is the receiver's position among them."""

    owner: np.ndarray
    edge: np.ndarray
    relation: np.ndarray

    @classmethod
    def of(cls, links: Links, nodes: np.ndarray) -> "Arrivals":
        rows = links.incoming[nodes]
        owner = np.repeat(np.arange(len(nodes)), np.diff(rows.indptr))
        return cls(owner, rows.data, links.relation_into(nodes[owner], rows.data))


@dataclass(frozen=True, eq=False)
class Exchange:
    """The draw `owner` gives up one link for a copy of `taken`, which then joins `ends`."""

    owner: np.ndarray
    given_up: np.ndarray
    taken: np.ndarray
    ends: np.ndarray

    def among(self, chosen: np.ndarray) -> "Exchange":
        return Exchange(*(column[..., chosen] for column in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Exchange]") -> "Exchange":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Exchange(*(np.concatenate(each, axis=-1) for each in columns))


@dataclass(frozen=True, eq=False)
class Partners:
    """Makes the graphs in which one batch of draws is changed."""

    graph: Graph
    draws: Draws
    random: np.random.Generator

    def graphs(self, batch: int) -> list[Graph]:
        """With the partners' features; with their numbers of links; and with both."""
        rows = np.flatnonzero(self.draws.batch == batch)
        graph = self.graph
        same = np.arange(graph.links.size)
        swapped = same.copy()
        swapped[self.draws.nodes[rows]] = self.draws.partners[rows]
        relinked = self._relinked(rows)
        return [
            graph.copied(swapped, graph.links),
            graph.copied(same, relinked),
            graph.copied(swapped, relinked),
        ]

    def exchange(self) -> Exchange:
        """For each link of each draw, one of the same relation from someone like its partner."""
        own, theirs = self._own, self._theirs
        pools = self.draws.pool
        nothing = own.edge[:0]
        found = [Exchange(nothing, nothing, nothing, self.graph.links.edges[:, :0])]
        for relation, pool in np.unique([own.relation, pools[own.owner]], axis=1).T:
            offered = np.flatnonzero((theirs.relation == relation) & (pools[theirs.owner] == pool))
            if len(offered):
                wanted = (own.relation == relation) & (pools[own.owner] == pool)
                lent = self._lent(theirs, self.draws.partners, offered, own.owner[wanted])
                found.append(Exchange(own.owner[wanted], own.edge[wanted], *lent))
        return Exchange.joined(found)

    def through_single_links(self) -> "dict[int, Partners]":
        """Returns, by type of link of which all have exactly one, the pairs at its other end."""
        links = self.graph.links
        everybody = np.arange(len(self.draws.nodes))
        sides = ((self._own, self.draws.nodes), (self._theirs, self.draws.partners))
        found = {}
        for kind in range(len(links.schema.link_types) * links.schema.typed):
            ends = []
            for arrivals, nodes in sides:
                own = links.link_type[arrivals.edge] == kind
                if np.array_equal(arrivals.owner[own], everybody):
                    ends.append(links.edges[:, arrivals.edge[own]].sum(axis=0) - nodes)
            if len(ends) == 2:
                draws = replace(self.draws, nodes=ends[0], partners=ends[1])
                found[kind] = replace(self, draws=draws)
        return found

    def exchanging(self, exchange: Exchange, chosen: np.ndarray) -> Graph:
        """The graph with the flagged exchanges made."""
        keep = np.ones(self.graph.links.count, dtype=bool)
        keep[exchange.given_up[chosen]] = False
        links = self._with_copies(keep, [(exchange.taken[chosen], exchange.ends[:, chosen])])
        return self.graph.copied(np.arange(links.size), links)

    @cached_property
    def _own(self) -> Arrivals:
        return Arrivals.of(self.graph.links, self.draws.nodes)

    @cached_property
    def _theirs(self) -> Arrivals:
        return Arrivals.of(self.graph.links, self.draws.partners)

    def _relinked(self, rows: np.ndarray) -> Links:
        """For each relation, links are dropped at random, or added to neighbours of like nodes.

        The links of a scored link are those of its two ends.
        """
        keep = np.ones(self.graph.links.count, dtype=bool)
        ends = self._at_ends or [self]
        return self._with_copies(keep, [each for end in ends for each in end._relink(rows, keep)])

    @cached_property
    def _at_ends(self) -> "list[Partners]":
        return list(self.through_single_links().values()) if self.graph.links.schema.anchors else []

    def _relink(self, rows: np.ndarray, keep: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Clears the dropped links in `keep`, and returns those to add."""
        count = len(self.draws.nodes)
        copies = []
        relations = np.union1d(self._own.relation, self._theirs.relation)
        for relation in np.intersect1d(relations, self.graph.links.schema.model_relations):
            own = np.flatnonzero(self._own.relation == relation)
            have = np.bincount(self._own.owner[own], minlength=count)
            want = have.copy()
            want[rows] = np.bincount(
                self._theirs.owner[self._theirs.relation == relation], minlength=count
            )[rows]
            own = own[np.lexsort((self.random.random(len(own)), self._own.owner[own]))]
            owner = self._own.owner[own]
            rank = np.arange(len(own)) - (np.cumsum(have) - have)[owner]
            keep[self._own.edge[own[rank >= want[owner]]]] = False
            copies += self._borrowed(
                np.repeat(np.arange(count), np.maximum(want - have, 0)), relation, have
            )
        return copies

    def _with_copies(self, keep: np.ndarray, copies: list[tuple[np.ndarray, np.ndarray]]) -> Links:
        """The kept links, and copies of some links with other ends."""
        links = self.graph.links
        edges = np.concatenate([np.flatnonzero(keep), *(edges for edges, _ in copies)])
        ends = np.hstack([links.edges[:, keep], *(ends for _, ends in copies)])
        order = np.argsort(ends[0] * links.size + ends[1], kind="stable")
        order = order[ends[0, order] != ends[1, order]]
        return links.copied(np.arange(links.size), edges[order], ends[:, order])

    def _borrowed(
        self, short: np.ndarray, relation: int, have: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """A link for each draw in `short`: that of a random like node, moved to end at its own."""
        draws = self.draws
        copies = []
        for pool in np.unique(draws.pool[short]):
            arrivals = self._own
            lenders = draws.nodes
            offered = np.flatnonzero(
                (arrivals.relation == relation) & (draws.pool[arrivals.owner] == pool)
            )
            if not len(offered):  # nobody on this side has such a link, so their partners lend
                arrivals = self._theirs
                lenders = draws.partners
                offered = np.flatnonzero(
                    (arrivals.relation == relation) & (draws.pool[arrivals.owner] == pool)
                )
            copies.append(self._lent(arrivals, lenders, offered, short[draws.pool[short] == pool]))
        return copies

    def _lent(
        self, arrivals: Arrivals, lenders: np.ndarray, offered: np.ndarray, takers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each taker, one of the offered links, and its ends once it has the lender's place."""
        owners = arrivals.owner[offered]
        odds = 1 / np.bincount(owners)[owners]  # each lender counts once, however many links
        taken = self.random.choice(offered, len(takers), p=odds / odds.sum())
        edges = arrivals.edge[taken]
        ends = self.graph.links.edges[:, edges]
        lending = ends == lenders[arrivals.owner[taken]]
        return edges, np.where(lending, self.draws.nodes[takers], ends)
