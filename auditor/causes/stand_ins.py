"""Giving some nodes a partner's features, or its number of links, where they stand in the graph."""

from dataclasses import dataclass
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
class StandIns:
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

    @cached_property
    def _own(self) -> Arrivals:
        return Arrivals.of(self.graph.links, self.draws.nodes)

    @cached_property
    def _theirs(self) -> Arrivals:
        return Arrivals.of(self.graph.links, self.draws.partners)

    def _relinked(self, rows: np.ndarray) -> Links:
        """For each relation, links are dropped at random, or added to neighbours of like nodes."""
        links = self.graph.links
        count = len(self.draws.nodes)
        keep = np.ones(links.count, dtype=bool)
        copies = []
        for relation in np.union1d(self._own.relation, self._theirs.relation):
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
            owners = arrivals.owner[offered]
            odds = 1 / np.bincount(owners)[owners]  # each lender counts once, however many links
            takers = short[draws.pool[short] == pool]
            taken = self.random.choice(offered, len(takers), p=odds / odds.sum())
            edges = arrivals.edge[taken]
            ends = self.graph.links.edges[:, edges]
            copies.append(
                (edges, np.where(ends == lenders[arrivals.owner[taken]], draws.nodes[takers], ends))
            )
        return copies
