"""`remedy/signature.json`: the data and the model that an audit's remedies were fitted to."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auditor.graph.graph import Flow
from auditor.graph.matrices import dense
from auditor.graph.neighbourhoods import Reach
from auditor.graph.source import NodeTable, Source
from auditor.models.probe import Probe
from auditor.models.scale import Scale
from auditor.population.groups import banded_numbers
from auditor.population.owners import owners_of
from auditor.results.record import Record
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.tables.column import MISSING, Column, same_value
from auditor.tables.ranges import ColumnRange

MATRIX = "features"  # what a matrix with no column names is checked as


class LinkColumns(Record):
    """The columns of one type of link: its source and target, and its features in order."""

    ends: list[str]
    features: list[str]


class InputSignature(Record):
    """What `audit apply` checks new data and the model against, beside the audited spec.

    `features` are each type's columns in the model's order. `columns` has their ranges, and
    `group_columns` those of the columns that groups are made from. `row_order` has a digest of the
    ids of each type that the model knows by their rows.
    """

    features: dict[str, list[str]] = {}
    links: dict[str, LinkColumns] = {}
    columns: list[ColumnRange] = []
    group_columns: list[ColumnRange] = []
    preprocessed_columns: list[ColumnRange] = []  # those that `model.preprocess` reads
    keeps_repeats: bool = False
    flow: Flow | None = None
    reach: Reach | None = None
    scale: Scale = Scale()
    scores: ColumnRange | None = None
    probe: Probe | None = None
    row_order: dict[str, str] = {}


def of_source(source: Source, spec: Spec, parameter_rows: set[int]) -> InputSignature:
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
        group_columns=_group_ranges(source, spec),
        keeps_repeats=source.keeps_repeats,
        reach=source.neighbourhoods.reach if source.neighbourhoods else None,
        row_order={nodes.type: row_digest(nodes) for nodes in by_row},
    )


def group_columns(source: Source, group: GroupSpec) -> Iterator[tuple[str, Column, GroupSpec]]:
    """Yields each column that a grouping is made from, after the name of its type of node."""
    if group.is_estimated:
        return
    holders = [source.scored]
    if group.through:
        holders.insert(0, owners_of(source, group.through).nodes)
    elif group.of:
        holders = [nodes for nodes in source.nodes if nodes.type == group.of]
    for name in group.by:
        nodes = next((each for each in holders if name in each.table.names), None)
        if nodes and name != "degree":
            yield nodes.type, nodes.table.column(name, "groups.by"), group


def _group_ranges(source: Source, spec: Spec) -> list[ColumnRange]:
    ranges = [_range(source, *each) for own in spec.groups for each in group_columns(source, own)]
    if not spec.report.pseudonymise:
        return ranges
    ids = {name for nodes in source.nodes for name in nodes.ids}
    return [each for each in ranges if ids.isdisjoint(each.categories or ())]


def _range(source: Source, node_type: str, column: Column, group: GroupSpec) -> ColumnRange:
    if group.bands_of(column.name):
        if source.tally:  # its lines hold only the bands
            column = replace(column, cells=source.tally.some_cells(column.name))
        numbers = banded_numbers(column, group)
        return ColumnRange.of_numbers(column.name, numbers, node_type)
    return categories_of(column, node_type)


def categories_of(column: Column, node_type: str) -> ColumnRange:
    """Returns a column's values, and its share of blanks."""
    codes, texts = column.distinct
    is_blank = texts.map(same_value).isin(MISSING).to_numpy()
    own = {"name": column.name, "node_type": node_type, "blank": round(is_blank[codes].mean(), 4)}
    return ColumnRange(categories=sorted(set(texts[texts != ""])), **own)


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


def matrix_values(nodes: NodeTable, most: int = 2**20) -> np.ndarray:
    """Returns the values in evenly spread rows of a type's matrix of features."""
    assert not isinstance(nodes.features, list)
    step = 1 + nodes.size * nodes.features.shape[1] // most
    return dense(nodes.features[::step]).astype(float).ravel()
