"""A graph from a node table and an edge table."""

import re

import numpy as np

from auditor.data.column import Column
from auditor.data.edges import read_edges
from auditor.data.ids import read_ids, row_numbers
from auditor.data.renaming import renamed
from auditor.data.source import Source, read_labels
from auditor.data.table import Table, read_table
from auditor.errors import InputError
from auditor.spec.loader import Request
from auditor.spec.schema import Spec

ID_NAME = r"(?i)(.*[_ .])?(id|node)"


def from_tables(request: Request, *, supplied: bool) -> Source:
    spec = request.spec.data

    def table(written: str | None) -> Table:
        return read_table(request.path(str(written)), encoding=spec.encoding, decimal=spec.decimal)

    nodes = table(spec.nodes).with_header()
    if nodes.frame.empty:
        raise InputError(f"{nodes.file} has a header but no rows.")
    nodes, renamings = renamed(nodes, request.spec, supplied=supplied)
    nodes = nodes.spelled_like(_named_columns(request.spec))
    ids = read_ids(nodes.column(spec.id, "data.id")) if spec.id else _unnamed_ids(nodes)
    labels = read_labels(nodes.column(str(spec.label), "data.label"), spec)
    features, notes = _feature_columns(nodes, request.spec)
    merged = read_edges(table(spec.edges), ids, spec)
    return Source(
        description=f"{nodes.file} and {request.path(str(spec.edges)).name}",
        ids=ids,
        links=merged.links,
        declared=merged.arcs_with_loops() if supplied else None,
        attributes=nodes,
        features=features,
        label=str(spec.label),
        labels=labels,
        split=nodes.column(spec.split, "data.split") if spec.split else None,
        notes=merged.notes + renamings + notes,
    )


def _named_columns(spec: Spec) -> list[str | None]:
    data = spec.data
    grouping = [name for group in spec.groups for name in group.by if name != "degree"]
    features = [*(data.features or []), *data.exclude, *data.categorical]
    return [data.id, data.label, data.split, *features, *grouping]


def id_like(nodes: Table) -> str | None:
    """The first column that is named like an id and has no repeats."""
    named = (name for name in nodes.names if re.fullmatch(ID_NAME, name))
    return next((name for name in named if nodes.frame[name].is_unique), None)


def _unnamed_ids(nodes: Table) -> np.ndarray:
    ids = row_numbers(len(nodes.frame))
    name = id_like(nodes)
    if name and set(text := nodes.column(name, "data.id").text) == set(ids) and (text != ids).any():
        raise InputError(
            f"{nodes.file}: column {name!r} holds the row numbers in another order, so the edges "
            f"could mean either. Set data.id: {name}, or delete the column."
        )
    return ids


def _feature_columns(nodes: Table, spec: Spec) -> tuple[list[Column], list[str]]:
    data = spec.data
    for key, names in (("data.exclude", data.exclude), ("data.categorical", data.categorical)):
        for name in names:
            nodes.column(name, key)
    if data.features is not None:
        return [nodes.column(name, "data.features") for name in data.features], []
    if spec.model.predictions:
        return [], []
    grouping = [name for group in spec.groups for name in group.by]
    withheld = [name for name in nodes.names if name in (*data.exclude, *grouping)]
    taken = (data.id, data.label, data.split, *withheld)
    notes = [f"Left out of the features: {', '.join(withheld[:20])}."] if withheld else []
    return [nodes.column(name, "data") for name in nodes.names if name not in taken], notes
