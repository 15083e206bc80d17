"""A neighbourhood for each case, side by side in one ordinary graph whose links are copies.

A neighbourhood holds nothing later than its case. It may be a random draw, and that of a scored
link is of both its ends. Models, masks, causes and paths all run on that graph unchanged.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.codes import NONE
from auditor.graph.graph import Arcs, Graph, Links, matches
from auditor.graph.inlets import Inlets, mixed, spread, without_replacement
from auditor.graph.matrices import Features

ALL = -1  # as a fan-out
EVERY_HOP = 1000


@dataclass(frozen=True)
class Reach:
    """How far a model looks. `fanout` has, for each hop, the links drawn of each relation.

    `either_way` follows directed links back too. Where it is `one_way`, a message runs only towards
    the case, as a neighbour loader has it. In a `tree` no node is shared between two paths, so a
    sender can carry its link's features.
    """

    fanout: tuple[int, ...]
    either_way: bool = False
    one_way: bool = False
    tree: bool = False

    @property
    def is_drawn(self) -> bool:
        return any(each != ALL for each in self.fanout)


@dataclass(frozen=True, eq=False)
class Copies:
    """Node i is a copy of `nodes[i]` as it stood at `times[i]`, and the first are the cases.

    In a tree, `carried` is the case whose features each copy carries, or NONE. `label` names the
    feature that holds a link's outcome, which only the copies flagged in `shows_label` have.
    """

    nodes: np.ndarray
    links: Links
    times: np.ndarray
    carried: np.ndarray | None = None
    shows_label: np.ndarray | None = None
    label: str | None = None
    is_bare: bool = False  # whether the cases stand alone, in place of their neighbourhoods

    def of(self, real: Graph) -> Graph:
        """Returns the graph that these copies make of a real one."""
        features = real.features[self.nodes]
        if self.carried is not None:
            rows = np.flatnonzero(self.carried != NONE)
            cells = (np.ones(len(rows), features.dtype), (rows, self.carried[rows]))
            features = (
                features + sparse.csr_array(cells, (len(self.nodes), len(real.ids))) @ real.features
            )
        if self.label in real.feature_names:
            features = self._without_labels(features, real.feature_names.index(str(self.label)))
        arcs = real.arcs and Arcs.joined([self.links.arcs(), self._loops(real.arcs)]).by_receiver()
        ids = real.ids[self.nodes]
        return replace(real, ids=ids, links=self.links, features=features, arcs=arcs, real=real)

    def _without_labels(self, features: Features, column: int) -> Features:
        is_hidden = np.ones(len(self.nodes)) if self.shows_label is None else ~self.shows_label
        if isinstance(features, np.ndarray):
            features[is_hidden > 0, column] = 0
            return features
        cells = features.tocoo()
        cells.data[(cells.col == column) & (is_hidden[cells.row] > 0)] = 0
        return cells.tocsr()

    def _loops(self, arcs: Arcs) -> Arcs:
        """Each copy's self-links so far. One that is scored is a case, and never a message."""
        loops = arcs.taking(np.flatnonzero(arcs.edge == NONE))
        schema = self.links.schema
        if schema.scored_link is not None:
            scored = schema.link_types[schema.scored_link].forwards
            loops = loops.taking(np.asarray(loops.relation) != scored)
        copy, rows = matches(self.nodes, loops.ends[0])
        loops = replace(loops.taking(rows), ends=np.stack([copy, copy]))
        return loops if loops.times is None else loops.taking(loops.times <= self.times[copy])


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """`times` has each case's, which is infinite where the graph has no dates.

    `label` is the name and the column of the links' feature that holds their outcome, if one does.
    """

    links: Links
    times: np.ndarray
    reach: Reach = Reach(())
    seed: int = 0
    label: tuple[str, int] | None = None
    _inlets: dict[bool, Inlets] = field(default_factory=dict)  # which copies of it share

    @property
    def inlets(self) -> Inlets:
        either_way = self.reach.either_way
        if either_way not in self._inlets:
            self._inlets[either_way] = Inlets.of(self.links, either_way=either_way)
        return self._inlets[either_way]

    @cached_property
    def scored_links(self) -> "ScoredLinks | None":
        return ScoredLinks.of(self.links, len(self.times)) if self.links.schema.anchors else None

    @cached_property
    def places(self) -> np.ndarray:
        """Each node's row in its own table, which no number of links can change."""
        _, starts, codes = np.unique(self.links.node_type, return_index=True, return_inverse=True)
        return np.arange(self.links.size) - starts[codes]

    def bare(self) -> Copies:
        """Returns every case with no link at all."""
        cases = np.arange(len(self.times))
        links = self.links.copied(cases, cases[:0], self.links.edges[:, :0])
        label = self.label and self.label[0]
        links = replace(links, times=None, cases=len(cases))
        return Copies(cases, links, self.times, label=label, is_bare=True)

    def of(
        self, cases: np.ndarray, most: float = np.inf, *, together: bool = False
    ) -> Copies | None:
        """Returns these cases' neighbourhoods, unless they hold more than `most` links.

        Nodes that are decided at one moment share theirs, if nothing is drawn. Cases that are
        `together` always do.
        """
        shares = together or not (self.reach.one_way or self.reach.is_drawn or self.scored_links)
        growing = Growing(self, cases, shares)
        for fanout in self.reach.fanout:
            if not len(growing.frontier):
                break
            if not growing.hop(fanout, most):
                return None
        return growing.copies()

    def first_that_fit(self, cases: np.ndarray, most: float, least: int = 1) -> Copies:
        """Returns the neighbourhoods of as many of the first cases as fit, in the cases' order."""
        count = len(cases)
        while (
            copies := self.of(np.sort(cases[:count]), most if count > least else np.inf)
        ) is None:
            count = max(int(0.7 * count), least)
        return copies

    def in_batches(self, cases: np.ndarray, most: float) -> Iterator[Copies]:
        """Yields every case's neighbourhood, about `most` links at a time."""
        cases = cases[np.argsort(self.times[cases], kind="stable")]
        count = 1000
        while len(cases):
            copies = self.first_that_fit(cases[:count], most)
            yield copies
            done = copies.links.cases or 1
            cases = cases[done:]
            count = max(int(0.8 * done * most / max(copies.links.count, done)), 1)

    def degree(self, links: Links, end: int) -> np.ndarray:
        """Returns how many of these links each case had. A scored link counts one end's others."""
        inlets = Inlets.of(links)
        if (scored := self.scored_links) is None:
            return inlets.degree_at(np.arange(len(self.times)), self.times)
        degree = inlets.degree_at(scored.ends[end], self.times)
        own = np.flatnonzero(scored.edges != NONE)
        is_counted = links.schema.scored_link in links.link_type and (end or not links.directed)
        if self.links.times is not None:
            own = own[self.links.times[scored.edges[own]] <= self.times[own]]
        degree[own] -= bool(is_counted)
        return degree


@dataclass(frozen=True, eq=False)
class ScoredLinks:
    """Each case's `ends` and its edge, which a self-link lacks. `cases` has each edge's case."""

    ends: np.ndarray
    anchors: np.ndarray
    edges: np.ndarray
    cases: np.ndarray

    @classmethod
    def of(cls, links: Links, count: int) -> "ScoredLinks":
        assert links.rows is not None
        anchors = np.empty((2, count), dtype=np.int64)
        for side, link_type in zip(anchors, links.schema.anchors, strict=True):
            own = np.flatnonzero(links.link_type == link_type)
            side[links.edges[1, own]] = own
        ends = links.edges[0, anchors].astype(np.int64)
        listed = np.flatnonzero(links.link_type == links.schema.scored_link)
        edges = np.full(count, NONE)
        edges[ends[0] != ends[1]] = listed[np.argsort(links.rows[listed])]
        cases = np.full(links.count, NONE)
        cases[edges[edges != NONE]] = np.flatnonzero(edges != NONE)
        return cls(ends, anchors, edges, cases)


class Growing:
    """Some cases' neighbourhoods, hop by hop. Each copy has a node, and an owner among them."""

    def __init__(self, source: Neighbourhoods, cases: np.ndarray, shares: bool) -> None:
        self._source = source
        self._cases = cases
        self._times = source.times[cases]
        self.owners = np.arange(len(cases))
        if shares:  # under the first case of each moment
            _, first, moment = np.unique(self._times, return_index=True, return_inverse=True)
            self.owners = first[moment]
        self.nodes = cases.astype(np.int64)
        self.frontier = np.arange(len(cases))
        self._messages: list[np.ndarray] = [np.empty((4, 0), dtype=np.int64)]
        self._count = 0
        if scored := source.scored_links:
            ends = self._copies_of(np.tile(self.owners, 2), scored.ends[:, cases].ravel())
            anchors = scored.anchors[:, cases].ravel()
            self._messages.append(
                np.stack([ends, np.tile(np.arange(len(cases)), 2), anchors, 0 * ends])
            )

    def hop(self, fanout: int, most: float) -> bool:
        """Adds what the last hop's nodes receive, and returns whether that fits."""
        inlets = self._source.inlets
        frontier = self.frontier
        owners = self.owners[frontier]
        places, open_, counts = inlets.open_at(self.nodes[frontier], self._times[owners])
        taken = counts if fanout == ALL else np.minimum(counts, fanout)
        self._count += taken.sum()
        if self._count > most:
            return False
        inlet, steps = spread(taken)
        if (is_drawn := counts > taken).any():
            at = places[is_drawn]
            keys = mixed(
                self._keys[owners[at]],
                self._source.places[self.nodes[frontier[at]]],
                inlets.relations[open_[is_drawn]],
            )
            steps[is_drawn[inlet]] = without_replacement(counts[is_drawn], fanout, keys).ravel()
        messages = inlets.starts[open_][inlet] + steps
        receivers = frontier[places[inlet]]
        if scored := self._source.scored_links:  # a case's own link is added when it is scored
            case = scored.cases[inlets.edges[messages]]
            is_other = self._owner_of(case) != self.owners[receivers]
            messages, receivers = messages[is_other], receivers[is_other]
        senders = self._copies_of(self.owners[receivers], inlets.senders[messages])
        self._messages.append(
            np.stack([senders, receivers, inlets.edges[messages], inlets.backwards[messages]])
        )
        return True

    def _owner_of(self, cases: np.ndarray) -> np.ndarray:
        """Each case's neighbourhood here, or NONE."""
        owners = np.full(len(self._source.times) + 1, NONE)
        owners[self._cases] = self.owners[: len(self._cases)]
        return owners[cases]

    @cached_property
    def _keys(self) -> np.ndarray:
        """For each case, a number that no later link, and no other case, has a say in."""
        scored = self._source.scored_links
        roots = self._source.places[scored.ends[:, self._cases]] if scored else [self._cases]
        return mixed(self._times.astype(np.float64).view(np.uint64), self._source.seed, *roots)

    def _copies_of(self, owners: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Returns each node's copy in a neighbourhood. Those that are new become the frontier."""
        size, known = self._source.links.size, len(self.nodes)
        copies = known + np.arange(len(nodes))
        if not self._source.reach.tree:
            keys = np.append(self.owners * size + self.nodes, owners * size + nodes)
            codes, distinct = pd.factorize(keys)
            copies = codes[known:]
            owners, nodes = np.divmod(distinct[known:], size)
        self.frontier = known + np.arange(len(nodes))
        self.owners = np.append(self.owners, owners)
        self.nodes = np.append(self.nodes, nodes)
        return copies

    def copies(self) -> Copies:
        source = self._source
        real = source.links
        messages = np.hstack(self._messages)
        if not source.reach.one_way:  # a link that was met from both ends is one link
            keys = self.owners[messages[1]] * real.count + messages[2]
            messages = messages[:, ~pd.Series(keys).duplicated().to_numpy()]
            messages[:2] = np.where(messages[3], messages[1::-1], messages[:2])
        order = np.argsort(messages[0] * len(self.nodes) + messages[1], kind="stable")
        senders, receivers, edges, backwards = messages = messages[:, order]
        links = real.copied(self.nodes, edges, messages[:2])
        links = replace(links, times=None, cases=len(self._cases))
        if source.reach.one_way and not real.directed:
            turned = (backwards > 0) ^ (False if links.turned is None else links.turned)
            links = replace(links, directed=True, turned=turned)
        copies = Copies(self.nodes, links, self._times[self.owners])
        if (scored := source.scored_links) is None:
            return copies
        case = scored.cases[edges]
        is_earlier = (case != NONE) & (source.times[case] < copies.times[receivers])
        if source.label and links.features is not None:
            links.features[~is_earlier, source.label[1]] = 0
            copies = replace(copies, label=source.label[0])
        if not source.reach.tree:
            return copies
        carried = np.full(len(self.nodes), NONE)
        carried[senders] = case
        shows_label = np.zeros(len(self.nodes), dtype=bool)
        shows_label[senders] = is_earlier
        return replace(copies, carried=carried, shows_label=shows_label)
