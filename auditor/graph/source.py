"""A graph as it was read, before any split is drawn."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from auditor.graph.column import Categories, Column
from auditor.graph.edges import merge
from auditor.graph.graph import Arcs, Features, Flow, Links
from auditor.graph.table import Table
from auditor.spec.data import DataSpec

MAX_CLASSES = 200


@dataclass(frozen=True, eq=False)
class Source:
    """`features` is a ready matrix, or the columns to encode once the training nodes are known.

    `declared` holds the messages that a supplied model is to get, self-loops and all.
    """

    description: str
    ids: np.ndarray
    links: Links
    declared: Arcs | None
    attributes: Table
    features: Features | list[Column]
    label: str
    labels: Categories
    split: Column | None = None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    in_memory: bool = False


def read_labels(column: Column, spec: DataSpec, *, negative_is_blank: bool = False) -> Categories:
    blank = [*spec.unlabelled, *(["-1"] if negative_is_blank else [])]
    advice = "A label names a class: is data.label the right column?"
    return column.categories(blank=blank, limit=MAX_CLASSES, advice=advice)


def redirected(source: Source, flow: Flow) -> Source:
    """The same source, its links running the way that the model sends messages along them."""
    arcs = source.declared
    if arcs is None or flow == "forwards":
        return source
    directed = flow == "backwards"
    weights = arcs.weights if directed else None  # two directions may differ in weight
    merged = merge(len(source.ids), arcs.ends[::-1], weights, directed=directed, where=str)
    way = "from each link’s target to its source" if directed else "both ways along each link"
    note = f"The model sends messages {way}, so each case’s links were counted that way."
    return replace(
        source,
        links=replace(merged.links, listed_backwards=directed),
        declared=Arcs(arcs.ends, merged.listed.edge, arcs.weights),
        notes=[*source.notes, note],
    )
