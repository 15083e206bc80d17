"""A graph as it was read, before any split is drawn."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from auditor.codes import NONE
from auditor.graph.graph import Arcs, Flow, Graph, Links
from auditor.graph.link_table import LinkTable
from auditor.graph.matrices import Features
from auditor.graph.merging import merge
from auditor.graph.neighbourhoods import Copies, Neighbourhoods
from auditor.graph.stored import Stored
from auditor.spec.data import DataSpec
from auditor.tables.column import Categories, Column
from auditor.tables.table import Table
from auditor.tables.tally import Tally

MAX_CLASSES = 200
AMOUNT = "amount"  # the one "class" of a model that gives amounts


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The nodes of one type, which are numbered from `start`. `ids` are as written.

    `features` is a ready matrix, or the columns to encode once the training nodes are known.
    `written` is the table under the file's own names and values, if it came from one. `stored`
    takes the place of `features` where they stay on disk.
    """

    table: Table
    ids: np.ndarray
    features: Features | list[Column]
    type: str = ""
    start: int = 0
    id_column: str | None = None
    categorical: list[str] = field(default_factory=list)
    written: Table | None = None
    stored: Stored | None = None

    @property
    def size(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Source:
    """`nodes` follows the schema's node types, and `listed` its link types, if read from tables.

    `declared` holds the messages that a supplied model is to get, self-loops and all. `labels` and
    `split` have a row for each scored node, and `label` is empty where no outcome is known.
    `recorded` is the table of the model's recorded outputs. A `lean` source declares only its
    self-loops, as each link is one message in each direction that it runs.

    `decided` is each case's time. Where cases have `neighbourhoods` of their own, the audit works
    on `copies`. `undeclared_times` names a column of links and one of cases that look dated.
    """

    description: str
    ids: np.ndarray
    links: Links
    declared: Arcs | None
    nodes: list[NodeTable]
    label: str
    labels: Categories
    split: Column | None = None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    in_memory: bool = False
    linked: bool = True
    listed: list[LinkTable] = field(default_factory=list)
    recorded: Table | None = None
    awaits_preprocessing: bool = False
    lean: bool = False
    row_links: np.ndarray | None = None  # the link of each listed row, through all the tables
    keeps_repeats: bool = False  # whether the model gets a link once for each of its rows
    unseen_repeats: bool = False  # whether a lean source had repeated rows, which it forgot
    tally: Tally | None = None  # of a long log, whose lines are then the nodes
    decided: np.ndarray | None = None
    neighbourhoods: Neighbourhoods | None = None
    copies: Copies | None = None
    undeclared_times: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """How many nodes the graph that is audited has."""
        return len(self.copies.nodes if self.copies else self.ids)

    @property
    def scored(self) -> NodeTable:
        return self.nodes[self.links.schema.scored]

    @property
    def attributes(self) -> Table:
        """The scored nodes' table."""
        return self.scored.table

    @property
    def own_ids(self) -> Iterator[str]:
        """Every node's id as it is written, with no type in front."""
        return itertools.chain.from_iterable(nodes.ids for nodes in self.nodes)

    def audited(self, graph: Graph) -> Graph:
        """Returns what is audited of the source's graph: itself, or its cases' neighbourhoods."""
        return self.copies.of(graph) if self.copies else graph

    def padded(self, values: np.ndarray, other: float = NONE) -> np.ndarray:
        """A value for every node, from one for each scored node."""
        return np.append(values, np.full(self.size - len(values), other, dtype=values.dtype))


def numbered(nodes: list[NodeTable], scored: int) -> tuple[list[NodeTable], np.ndarray, np.ndarray]:
    """The tables in one numbering, the scored type first, then every node's id and type."""
    order = [scored, *(code for code in range(len(nodes)) if code != scored)]
    sizes = [nodes[code].size for code in order]
    starts = dict(zip(order, np.cumsum([0, *sizes]).tolist(), strict=False))
    ids = [nodes[scored].ids, *(f"{nodes[code].type} " + nodes[code].ids for code in order[1:])]
    placed = [replace(each, start=starts[code]) for code, each in enumerate(nodes)]
    return placed, np.concatenate(ids), np.repeat(np.array(order, dtype=np.int16), sizes)


def read_labels(column: Column, spec: DataSpec, *, negative_is_blank: bool = False) -> Categories:
    """Each row's class or, where the spec is for amounts, its amount."""
    if spec.labels_are_amounts:
        known = column
        if spec.unlabelled:
            known = replace(column, cells=column.cells.mask(np.isin(column.text, spec.unlabelled)))
        amounts = known.numbers("With model.output: amount, the label is the true amount.")
        return Categories(np.where(np.isnan(amounts), NONE, 0), [AMOUNT], [], amounts)
    blank = [*spec.unlabelled, *(["-1"] if negative_is_blank else [])]
    advice = "A label names a class: is data.label the right column?"
    if column.looks_numeric():
        advice = "If it is an amount, set model.output: amount. " + advice
    return column.categories(blank=blank, limit=MAX_CLASSES, advice=advice)


def no_labels(size: int) -> Categories:
    return Categories(np.full(size, NONE), [], [])


def redirected(source: Source, flow: Flow) -> Source:
    """The same source, its links running the way that the model sends messages along them."""
    arcs = source.declared
    if arcs is None or flow == "forwards" or (flow == "both" and source.decided is not None):
        return source
    directed = flow == "backwards"
    weights = arcs.weights if directed else None  # two directions may differ in weight
    size = len(source.ids)
    times = None if source.links.times is None else np.append(source.links.times, 0)[arcs.edge]
    merged = merge(
        size,
        arcs.ends[::-1],
        weights,
        directed=directed,
        where=str,
        features=arcs.features,
        times=times,
    )
    way = "from each link’s target to its source" if directed else "both ways along each link"
    note = f"The model sends messages {way}, so each case’s links were counted that way."
    return replace(
        source,
        links=replace(merged.links, listed_backwards=directed, schema=source.links.schema),
        declared=replace(arcs, edge=merged.listed.edge),
        row_links=None,
        notes=[*source.notes, note],
    )
