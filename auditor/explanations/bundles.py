"""Bundles of paths that arrive over one link, or over links to one kind of neighbour.

On a dense graph a shift is spread over thousands of paths, and no five of them carry it. The
candidates form a tree: a kind of neighbour, its removed or its remaining links, and one link.
Those that are shown share no path.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.explanations.contributions import Altered
from auditor.explanations.representatives import ExplainedCases
from auditor.explanations.selection import LEAST_DIVERGENCE, divergence, divergences, fidelity
from auditor.graph.graph import Links
from auditor.results.explanations import Bundle

MAX_SINGLE_LINKS = 40
LEAST_GAIN = 0.005  # of the shift, for a bundle to be worth a row
SWAP_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Bundler:
    """`keep` flags the links that the mask keeps, and `decisions` are the submitted model's."""

    links: Links
    keep: np.ndarray
    population: ExplainedCases
    decisions: np.ndarray

    def bundles(
        self, node: int, altered: Altered, before: np.ndarray, after: np.ndarray, count: int
    ) -> list[Bundle]:
        """At most `count` bundles that together reproduce the shift, the weightiest first."""
        if divergence(after, before) <= LEAST_DIVERGENCE:
            return []
        arrivals, sums = self._arrivals(node, altered)
        members, levels = _candidates(arrivals, np.ptp(sums, axis=1))
        contributions = members @ sums
        sizes = np.ptp(contributions, axis=1)
        # Bundles that cancel are worth nothing one at a time, so whole levels are tried too.
        starts = [sorted(level, key=lambda at: -sizes[at])[:count] for level in levels]
        chosen = BundleSearch(contributions, members @ members.T > 0, before, after, count).best(
            starts
        )
        if (fidelity(before, after, after - contributions[chosen].sum(axis=0)) or 0) > 1:
            return []
        bundles = []
        for at in sorted(chosen, key=lambda at: -sizes[at]):
            own = arrivals[members[at] > 0]
            parts = self._described(node, own)
            amounts = {"paths": own["paths"].sum(), "contribution": contributions[at].tolist()}
            bundles.append(Bundle(description="".join(parts), parts=parts, **amounts))
        return bundles

    def _arrivals(self, node: int, altered: Altered) -> tuple[pd.DataFrame, np.ndarray]:
        """A row for each link that paths arrive over, and (rows, classes) of their sums.

        Every path into a node with one link comes over it, so there the next link counts.
        """
        links = self.links
        wanted = 2 if self._gateway(node) is not None else 1
        crossing = altered.edges != NONE
        step = (crossing & (crossing.cumsum(axis=1) == wanted)).argmax(axis=1)
        rows = np.arange(len(step))
        edge = np.where(crossing.sum(axis=1) >= wanted, altered.edges[rows, step], NONE)
        edge, first, row, paths = np.unique(
            edge, return_index=True, return_inverse=True, return_counts=True
        )
        sums = np.stack([np.bincount(row, each) for each in altered.contributions.T], axis=1)
        sender = altered.nodes[first, step[first]]
        scored = links.node_type[sender] == links.schema.scored
        arrivals = {
            "edge": edge,
            "sender": sender,
            "type": np.where(edge == NONE, NONE, links.link_type[edge]),
            "decision": np.where(scored, self.decisions[sender], NONE),
            "removed": ~self.keep[edge],
            "paths": paths,
        }
        return pd.DataFrame(arrivals), sums

    def _gateway(self, node: int) -> int | None:
        """A node's only neighbour, if it is still linked to it."""
        senders, edges = self.links.senders(node)
        return int(senders[0]) if len(edges) == 1 and self.keep[edges[0]] else None

    def _described(self, node: int, arrivals: pd.DataFrame) -> list[str]:
        ids = self.population.ids
        gateway = self._gateway(node)
        first = next(arrivals.itertuples())
        if first.edge == NONE:
            if gateway is None:
                return ["its own features"]
            return ["its own and ", ids[gateway], "’s features"]
        state = ["removed" if first.removed else "remaining"]
        link_type = self.links.schema.link_types[first.type].name
        words = [*(state if arrivals["removed"].nunique() == 1 else []), link_type]
        kind = "".join(f"{word} " for word in words if word)
        parts = [f"the {kind}link" if len(arrivals) == 1 else f"{len(arrivals):,} {kind}links"]
        if gateway is not None:
            parts = [f"{parts[0]} from ", ids[gateway], ""]
        if len(arrivals) == 1:
            return [*parts[:-1], f"{parts[-1]} to ", ids[first.sender]]
        if first.decision != NONE:
            parts[-1] += f" to cases decided “{self.population.classes[first.decision]}”"
        return parts


def _candidates(arrivals: pd.DataFrame, sizes: np.ndarray) -> tuple[np.ndarray, list[list[int]]]:
    """(candidates, arrivals), with 1 where a candidate holds a link, and those of each level."""
    kinds = np.unique(arrivals[["type", "decision"]].to_numpy(), axis=0, return_inverse=True)[1]
    kinds = kinds.ravel()
    states = 2 * kinds + arrivals["removed"].to_numpy()
    largest = np.argsort(-sizes, kind="stable")[:MAX_SINGLE_LINKS]
    members = [
        np.arange(len(sizes)) == largest[:, None],
        states == np.unique(states)[:, None],
        kinds == np.unique(kinds)[:, None],
    ]
    distinct = {row.tobytes(): row for row in np.vstack(members)}
    position = {key: at for at, key in enumerate(distinct)}
    levels = [[position[row.tobytes()] for row in level] for level in members]
    return np.array(list(distinct.values()), dtype=float), levels


@dataclass(frozen=True, eq=False)
class BundleSearch:
    """Greedy choice and swaps. The cost counts both adding the bundles and taking them off."""

    contributions: np.ndarray
    overlaps: np.ndarray
    before: np.ndarray
    after: np.ndarray
    count: int

    def best(self, starts: list[list[int]]) -> list[int]:
        chosen = min(map(self._settled, [[], *starts]), key=self._price)
        for _ in range(SWAP_ROUNDS):
            trials = [self._settled([at for at in chosen if at != left]) for left in chosen]
            best = min([chosen, *trials], key=self._price)
            if best is chosen:
                break
            chosen = best
        return chosen

    @cached_property
    def _least_gain(self) -> float:
        return LEAST_GAIN * float(self._costs(0 * self.before))

    def _costs(self, sums: np.ndarray) -> np.ndarray:
        added = divergences(self.after, self.before + sums)
        return added + divergences(self.after - sums, self.before)

    def _price(self, chosen: list[int]) -> float:
        cost = self._costs(self.contributions[sorted(chosen)].sum(axis=0))
        return float(cost) + self._least_gain * len(chosen)

    def _settled(self, chosen: list[int]) -> list[int]:
        """Adds or drops one bundle at a time, while that lowers the price."""
        while True:
            trials = [[at for at in chosen if at != left] for left in chosen]
            free = np.flatnonzero(~self.overlaps[chosen].any(axis=0))
            if len(chosen) < self.count and len(free):
                sums = self.contributions[chosen].sum(axis=0) + self.contributions[free]
                trials.append([*chosen, int(free[self._costs(sums).argmin()])])
            best = min([chosen, *trials], key=self._price)
            if best is chosen:
                return chosen
            chosen = best
