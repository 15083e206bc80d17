"""`remedy/signature.json`: the data and the model that an audit's remedies were fitted to."""

import hashlib
import itertools

import numpy as np

from auditor.graph.graph import Flow
from auditor.graph.matrices import dense
from auditor.graph.source import NodeTable, Source
from auditor.models.probe import Probe
from auditor.models.scale import Scale
from auditor.results.record import Record
from auditor.tables.ranges import ColumnRange

MATRIX = "features"  # what a matrix with no column names is checked as
MOST_VALUES = 2**20


class LinkColumns(Record):
    """The columns of one type of link: its source and target, and its features in order."""

    ends: list[str]
    features: list[str]


class InputSignature(Record):
    """What `audit apply` checks new data and the model against, beside the audited spec.

    `features` are each type's columns in the model's order. `row_order` has a digest of the ids of
    each type that the model knows by their rows.
    """

    features: dict[str, list[str]] = {}
    links: dict[str, LinkColumns] = {}
    columns: list[ColumnRange] = []
    keeps_repeats: bool = False
    flow: Flow | None = None
    scale: Scale = Scale()
    scores: ColumnRange | None = None
    probe: Probe | None = None
    row_order: dict[str, str] = {}


def of_source(source: Source, parameter_rows: set[int]) -> InputSignature:
    """Returns the part of a signature that every task has."""
    sizes = [nodes.size for nodes in source.nodes]
    totals = {sum(sizes), *map(sum, itertools.combinations(sizes, 2))}
    together = bool(parameter_rows & totals)
    by_row = [nodes for nodes in source.nodes if together or nodes.size in parameter_rows]
    links = zip(source.links.schema.link_types, source.listed, strict=False)
    return InputSignature(
        features=feature_names(source),
        links={
            link.name: LinkColumns(ends=own.columns, features=own.features) for link, own in links
        },
        keeps_repeats=source.keeps_repeats,
        row_order={nodes.type: row_digest(nodes) for nodes in by_row},
    )


def feature_names(source: Source) -> dict[str, list[str]]:
    """Returns the feature columns of each type whose features have names."""
    return {
        nodes.type: list(nodes.stored.format.columns.values())
        if nodes.stored
        else [column.name for column in nodes.features]
        for nodes in source.nodes
        if isinstance(nodes.features, list)
    }


def row_digest(nodes: NodeTable) -> str:
    return hashlib.sha256("\0".join(nodes.ids).encode()).hexdigest()


def matrix_values(nodes: NodeTable) -> np.ndarray:
    """Returns the values in evenly spread rows of a type's matrix of features."""
    assert not isinstance(nodes.features, list)
    step = 1 + nodes.size * nodes.features.shape[1] // MOST_VALUES
    return dense(nodes.features[::step]).astype(float).ravel()
