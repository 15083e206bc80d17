"""What a link rule knows of a link: the model's view of its two ends, and no label or group."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from auditor.fingerprint import fingerprint
from auditor.graph.graph import Links
from auditor.tasks.classes.estimated_labels import neighbour_mean
from auditor.tasks.nodes.system import System

VALUES_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class LinkInputs:
    """`nodes` is (nodes, inputs), `pairs` is (links, inputs), and `ends` is (2, links).

    A link that runs both ways alike has its more thinly connected end first.
    """

    nodes: np.ndarray
    pairs: np.ndarray
    ends: np.ndarray


def lent(links: Links, values: np.ndarray) -> np.ndarray:
    """The values, with each node that is not scored given the mean of the nearest that are."""
    known = links.node_type == links.schema.scored
    if known.all():
        return values
    values = values.copy()
    mean = neighbour_mean(links)
    for _ in links.schema.node_types:
        share = mean @ known.astype(np.float32)
        reached = ~known & (share > 0)
        values[reached] = (mean @ (values * known[:, None]))[reached] / share[reached, None]
        known = known | reached
    return values


class Views:
    """What the model says of each node with all the links and with none, each (nodes, classes)."""

    def __init__(self, links: Links, scores: np.ndarray, alone: np.ndarray) -> None:
        scores = lent(links, scores)
        alone = lent(links, alone)
        around = neighbour_mean(links) @ scores
        degree = np.log1p(links.degree)[:, None] - 1.5
        own = np.einsum("ij,ij->i", scores, alone)[:, None]
        surest = scores.max(axis=1, keepdims=True)
        self._links = links
        self._classes = scores.shape[1]
        self._nodes = np.hstack([scores, alone, around, degree, own, surest], dtype=np.float32)
        self._rank = links.degree + surest[:, 0].round(4) / 2
        self._logits: dict[str, np.ndarray] = {}

    def inputs(self, edges: np.ndarray) -> LinkInputs:
        """Those of some links, with a row for each node that is an end of one."""
        ends = self._ends(edges)
        nodes, numbered = np.unique(ends, return_inverse=True)
        pairs = self._pairs(edges, *self._nodes[ends])
        return LinkInputs(self._nodes[nodes], pairs, numbered.reshape(ends.shape))

    def logits(self, weights: dict[str, np.ndarray]) -> np.ndarray:
        """A scorer's value for every link. It has one hidden layer."""
        key = fingerprint(weights)
        if key not in self._logits:
            logits = np.empty(self._links.count, np.float32)
            step = VALUES_AT_ONCE // self._nodes.shape[1]
            for start in range(0, len(logits), step):
                edges = slice(start, start + step)
                first, second = self._nodes.take(self._ends(edges), axis=0)
                hidden = first @ weights["first"] + second @ weights["second"]
                hidden += self._pairs(edges, first, second) @ weights["pair"]
                logits[edges] = hidden.clip(min=0) @ weights["out"] + weights["bias"]
            self._logits[key] = logits
        return self._logits[key]

    def _ends(self, edges: np.ndarray | slice) -> np.ndarray:
        links = self._links
        ends = links.edges[:, edges]
        if links.directed:
            return ends
        sided = np.array([each.forwards != each.backwards for each in links.schema.link_types])
        ranks = self._rank.take(ends)
        return np.where(sided[links.link_type[edges]] | (ranks[0] <= ranks[1]), ends, ends[::-1])

    def _pairs(
        self, edges: np.ndarray | slice, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """How far the two ends' views agree, the link's type and, among scored ones, features."""
        links = self._links
        views = (slice(self._classes), slice(self._classes, 2 * self._classes))
        agreements = [
            np.einsum("ij,ij->i", first[:, left], second[:, right])
            for left in views
            for right in views
        ]
        types = np.eye(len(links.schema.link_types), dtype=np.float32)[links.link_type[edges]]
        found = [2 * np.stack(agreements, axis=1) - 1, types]
        if links.schema.anchors and links.features is not None:
            found.append(np.tanh(np.arcsinh(links.features[edges]) / 2).astype(np.float32) * 4)
        return np.hstack(found)


_VIEWS: WeakKeyDictionary[System, Views] = WeakKeyDictionary()


def views_of(system: System) -> Views:
    """Runs the model once with no removable link, however many rules are tried on the system."""
    if system not in _VIEWS:
        scores = system.shares().astype(np.float32)
        _VIEWS[system] = Views(system.graph.links, scores, system.shares(system.logits_alone))
    return _VIEWS[system]
