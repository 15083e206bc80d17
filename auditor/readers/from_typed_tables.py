"""A typed graph from a table for each type of node and of link."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.graph.link_table import LinkTable, repeats_of
from auditor.graph.merging import Merged, of_types
from auditor.graph.schema import LinkType, Relation, Schema
from auditor.graph.source import NodeTable, Source, no_labels, numbered
from auditor.readers.dating import with_table_times
from auditor.readers.node_tables import feature_columns, named_columns, with_outcomes
from auditor.readers.where import counted_links
from auditor.spec.data import ENDS, DataSpec, LinkTypeSpec
from auditor.spec.loader import Request
from auditor.tables.column import Column
from auditor.tables.ids import is_blank, read_ids, resolve, row_numbers
from auditor.tables.renaming import renamed, shared_out
from auditor.tables.table import Table, table_of
from auditor.tables.times import read_times

Reader = Callable[[str], Table]


def from_typed_tables(request: Request, *, supplied: bool, labelled: bool) -> Source:
    """Without `labelled`, the scored type's label and split are not looked for."""
    spec = request.spec.data
    read = functools.cache(lambda written: table_of(request, written).with_header())
    scored = list(spec.node_types).index(str(spec.scored))
    nodes, notes = _node_tables(request, read, supplied)
    nodes, ids, node_type = numbered(nodes, scored)
    by_type = {each.type: each for each in nodes}
    listed = []
    for name, link in spec.link_types.items():
        table, remarks = _link_table(name, link, read(link.file), by_type, spec)
        listed.append(table)
        notes += remarks
    merged = _merged(spec, listed, node_type, reversed_apart=set())
    files = [*(each.table.file for each in nodes), *(each.table.file for each in listed)]
    source = Source(
        description=", ".join(dict.fromkeys(files)),
        ids=ids,
        links=merged.links,
        declared=merged.arcs_with_loops() if supplied else None,
        nodes=nodes,
        label="",
        labels=no_labels(nodes[scored].size),
        notes=notes + merged.notes,
        listed=listed,
        row_links=merged.listed.edge,
    )
    source = with_table_times(source, spec, listed)
    return with_outcomes(source, spec) if labelled else source


def with_reverses(source: Source, spec: DataSpec, names: set[str]) -> Source:
    """The source with these link types, which join nodes of one type, given a `rev_` relation."""
    before = _merged(spec, source.listed, source.links.node_type, set()).notes
    merged = _merged(spec, source.listed, source.links.node_type, names)
    notes = [note for note in source.notes if note not in before] + merged.notes
    links = merged.links
    if source.links.times is not None:  # which allow for when the ends began to exist
        by_row = source.links.times[np.asarray(source.row_links)]
        links = replace(links, times=by_row[links.rows])
    return replace(
        source,
        links=links,
        declared=source.declared and merged.arcs_with_loops(),
        row_links=merged.listed.edge,
        notes=notes,
    )


def _node_tables(
    request: Request, read: Reader, supplied: bool
) -> tuple[list[NodeTable], list[str]]:
    types = request.spec.data.node_types
    tables = [read(own.file) for own in types.values()]
    specs = shared_out(tables, request.spec)
    nodes = []
    notes = []
    for (name, own), written, spec in zip(types.items(), tables, specs, strict=True):
        is_link = bool(spec.data.scored_link) and name == spec.data.scored
        key = f"data.{'edges' if is_link else 'nodes'}.{name}"
        if written.frame.empty:
            raise InputError(f"{written.file} has a header but no rows.")
        table, renamings = renamed(written, spec, supplied=supplied, is_batch=request.is_batch)
        table = table.spelled_like(named_columns(spec, own))
        size = len(table.frame)
        ids = read_ids(table.column(own.id, f"{key}.id")) if own.id else row_numbers(size)
        ends = [
            end.partition(".")[2]
            for link in spec.data.link_types.values()
            for end in (link.source, link.target)
            if Path(link.file) == Path(own.file)
        ]
        table = table.spelled_like(ends)
        features, remarks = feature_columns(table, spec, own, key, ends)
        if is_link:
            features = [
                _filled(each) if each.name == spec.data.label else each for each in features
            ]
        nodes.append(NodeTable(table, ids, features, name, 0, own.id, own.categorical, written))
        notes += table.notes + renamings + remarks
    return nodes, notes


def _filled(label: Column) -> Column:
    """Returns the outcomes as a feature, in which one that is not known is 0."""
    numbers = label.numbers("As a feature of earlier links, the label must be a number.")
    return replace(label, cells=pd.Series(np.nan_to_num(numbers), label.cells.index))


def _link_table(
    name: str, link: LinkTypeSpec, table: Table, nodes: dict[str, NodeTable], spec: DataSpec
) -> tuple[LinkTable, list[str]]:
    key = f"data.edges.{name}"
    types, _, columns = zip(
        *(end.partition(".") for end in (link.source, link.target)), strict=True
    )
    if spec.scored_link and name in (spec.scored, *ENDS):
        return _of_scored_link(name, link, nodes, spec), []
    table = table.spelled_like([*columns, *link.features, link.time])
    notes = list(table.notes)
    if name == spec.recommend:
        table, remarks = counted_links(table, spec, [*columns, *link.features])
        notes += remarks
    if any(Path(own.file) == Path(link.file) for own in spec.node_types.values()):
        # In a node's own row, a blank reference means that it has no such link.
        ends_named = zip(columns, types, strict=True)
        blank = [is_blank(table.column(name, key), nodes[own].ids) for name, own in ends_named]
        filled = ~np.any(blank, axis=0)
        if not filled.all():
            table = replace(table, frame=table.frame[filled], saved_index=None)
            notes.append(f"Rows of {table.file} with no {name} link: {(~filled).sum():,}.")
    if table.frame.empty:
        notes.append(f"{table.file} lists no {name} link.")
    ends = np.stack([_end(table, end, nodes, key) for end in (link.source, link.target)])
    never = [*columns, spec.label, spec.split, link.time]
    features = table.matching(link.features, f"{key}.features", never=never)
    times = read_times(table.column(link.time, f"{key}.time")) if link.time else None
    repeats = repeats_of(times, spec)
    return LinkTable(table, list(columns), ends, features, times=times, repeats=repeats), notes


def _end(table: Table, end: str, nodes: dict[str, NodeTable], key: str) -> np.ndarray:
    """Returns the node that each row names at one end. With no column, that is the row itself."""
    node_type, _, column = end.partition(".")
    own = nodes[node_type]
    if not column:
        return own.start + np.arange(own.size)
    advice = f"Ids must match those of {node_type}, in {own.table.file}, exactly."
    return own.start + resolve(table.column(column, key), pd.Index(own.ids, dtype="str"), advice)


def _of_scored_link(
    name: str, link: LinkTypeSpec, nodes: dict[str, NodeTable], spec: DataSpec
) -> LinkTable:
    """Returns the scored links or their anchors, from the cases' own table. Each row is a link."""
    cases = nodes[str(spec.scored)]
    key = f"data.edges.{spec.scored}"
    ends = np.stack([_end(cases.table, end, nodes, key) for end in (link.source, link.target)])
    columns = [end.partition(".")[2] for end in (link.source, link.target)]
    if name in ENDS:
        return LinkTable(cases.table, columns, ends, [])
    assert isinstance(cases.features, list)
    features = {each.name: each.cells for each in cases.features}
    table = replace(cases.table, frame=cases.table.frame.assign(**features))
    times = read_times(table.column(link.time, f"{key}.time")) if link.time else None
    return LinkTable(table, columns, ends, list(features), times=times, repeats="apart")


def _merged(
    spec: DataSpec, listed: list[LinkTable], node_type: np.ndarray, reversed_apart: set[str]
) -> Merged:
    """The relations are those of PyG's ToUndirected: links within one type get no `rev_`."""
    directed = bool(spec.directed)
    relations = [
        Relation(link.source.partition(".")[0], name, link.target.partition(".")[0])
        for name, link in spec.link_types.items()
    ]
    types = []
    parts = []
    width = 0
    for code, table in enumerate(listed):
        relation = relations[code]
        named = spec.link_types[relation.name].reverse
        apart = bool(named) or relation.name in reversed_apart
        two_sided = relation.source != relation.target or apart
        backwards = code
        is_anchor = bool(spec.scored_link) and relation.name in ENDS
        if two_sided and not directed and not is_anchor:
            reverse = relation.reversed(named)
            if reverse in relations:
                raise InputError(
                    f"data.edges: {reverse.name} is added for you. Leave it out, or set"
                    " data.directed: true."
                )
            backwards = len(relations)
            relations.append(reverse)
        part = table.merged(len(node_type), directed=directed or two_sided)
        count = 0 if part.links.features is None else part.links.features.shape[1]
        types.append(LinkType(relation.name, code, backwards, tuple(range(width, width + count))))
        width += count
        notes = [f"In {relation.name}: {note}" for note in part.notes]
        parts.append(replace(part, notes=notes))
    names = tuple(spec.node_types)
    schema = Schema(names, names.index(str(spec.scored)), tuple(relations), tuple(types))
    if spec.scored_link:
        scored = list(spec.link_types).index(str(spec.scored))
        schema = replace(schema, scored_link=scored, mirrored=not directed)
    return of_types(schema.keeping_links(spec.keep_links), node_type, parts, directed)
