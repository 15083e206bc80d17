"""The links by which each node receives, in order of time, and random draws among them."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import Links

_MIXERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)  # those of SplitMix64
_STEP = 0x9E3779B97F4A7C15


@dataclass(frozen=True, eq=False)
class Inlets:
    """An inlet is one node's arriving messages of one relation, the earliest first.

    Node v has the inlets from `first[v]`, and inlet i the messages from `starts[i]`. A message has
    a sender and an edge, and runs `backwards` if it leaves that edge's second end.
    """

    first: np.ndarray
    starts: np.ndarray
    relations: np.ndarray
    senders: np.ndarray
    edges: np.ndarray
    backwards: np.ndarray
    moments: np.ndarray  # the distinct times, in order
    keys: np.ndarray  # each message's inlet and moment, as one rising number

    @classmethod
    def of(cls, links: Links, *, either_way: bool = False) -> "Inlets":
        """With `either_way`, a directed link is also followed back."""
        edges = np.flatnonzero(~links.anchors)
        if links.rows is not None:  # equal times stay in the order of the table
            edges = edges[np.argsort(links.rows[edges], kind="stable")]
        ways = 2 if either_way or not links.directed else 1
        backwards = np.tile([False, True][:ways], len(edges))
        edges = np.repeat(edges, ways)
        receivers = links.edges[(~backwards).astype(int), edges].astype(np.int64)
        relations = len(links.schema.relations)
        inlets = receivers * relations + links.relation_into(receivers, edges)
        names, inlets = np.unique(inlets, return_inverse=True)
        times = np.zeros(len(edges)) - np.inf if links.times is None else links.times[edges]
        moments, ranks = np.unique(times, return_inverse=True)
        keys = inlets * (len(moments) + 1) + ranks
        order = np.argsort(keys, kind="stable")
        edges, backwards = edges[order], backwards[order]
        return cls(
            first=np.searchsorted(names, np.arange(links.size + 1) * relations),
            starts=np.searchsorted(inlets[order], np.arange(len(names))),
            relations=names % relations,
            senders=links.edges[backwards.astype(int), edges].astype(np.int64),
            edges=edges,
            backwards=backwards,
            moments=moments,
            keys=keys[order],
        )

    def open_at(self, nodes: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
        """Returns these nodes' inlets: each one's place in `nodes`, number, and count by then."""
        places, steps = spread(self.first[nodes + 1] - self.first[nodes])
        inlets = self.first[nodes][places] + steps
        passed = np.searchsorted(self.moments, times, side="right")[places]
        ends = np.searchsorted(self.keys, inlets * (len(self.moments) + 1) + passed)
        return places, inlets, ends - self.starts[inlets]

    def degree_at(self, nodes: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Returns how many links each node received along, by its time."""
        places, _, counts = self.open_at(nodes, times)
        return np.bincount(places, counts, len(nodes)).astype(int)


def spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each position as often as its count, and beside it 0, 1, 2 and so on."""
    places = np.repeat(np.arange(len(counts)), counts)
    return places, np.arange(len(places)) - (np.cumsum(counts) - counts)[places]


def mixed(key: np.ndarray, *values: np.ndarray | int) -> np.ndarray:
    """Returns random-looking 64-bit numbers that depend only on the key and these integers."""
    for value in values:
        key = (key ^ np.asarray(value).astype(np.uint64)) + np.uint64(_STEP)
        for shift, mixer in zip((30, 27), _MIXERS, strict=True):
            key = (key ^ (key >> np.uint64(shift))) * np.uint64(mixer)
        key = key ^ (key >> np.uint64(31))
    return key


def without_replacement(counts: np.ndarray, size: int, keys: np.ndarray) -> np.ndarray:
    """Returns (counts, size): distinct positions under each count, by Floyd's algorithm.

    A row depends on its count and its key alone, so no other link can change a draw.
    """
    drawn = np.empty((size, len(counts)), dtype=np.int64)
    for step in range(size):
        last = counts - size + step
        pick = (mixed(keys, step) % (last + 1).astype(np.uint64)).astype(np.int64)
        drawn[step] = np.where((drawn[:step] == pick).any(axis=0), last, pick)
    return drawn.T
