"""A graph from a node table and an edge table."""

import re

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.graph.column import Column
from auditor.graph.edges import edge_ends, read_edges
from auditor.graph.graph import NONE
from auditor.graph.ids import lookup, read_ids, row_numbers
from auditor.graph.renaming import renamed
from auditor.graph.source import Source, read_labels
from auditor.graph.table import Table, table_of
from auditor.spec.loader import Request
from auditor.spec.schema import Spec

ID_NAME = r"(?i)(.*[_ .])?(id|node)"


def from_tables(request: Request, *, supplied: bool) -> Source:
    spec = request.spec.data
    nodes = table_of(request, str(spec.nodes)).with_header()
    edges = table_of(request, str(spec.edges))
    if nodes.frame.empty:
        raise InputError(f"{nodes.file} has a header but no rows.")
    nodes, renamings = renamed(nodes, request.spec, supplied=supplied)
    nodes = nodes.spelled_like(_named_columns(request.spec))
    ids = (
        read_ids(nodes.column(spec.id, "data.id"))
        if spec.id
        else _unnamed_ids(nodes, edges, request)
    )
    labels = read_labels(nodes.column(str(spec.label), "data.label"), spec)
    features, notes = _feature_columns(nodes, request.spec)
    merged = read_edges(edges, ids, spec)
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
        notes=nodes.notes + merged.notes + renamings + notes,
    )


def _named_columns(spec: Spec) -> list[str | None]:
    data = spec.data
    grouping = [name for group in spec.groups for name in group.by if name != "degree"]
    features = [*(data.features or []), *data.exclude, *data.categorical]
    return [data.id, data.label, data.split, *features, *grouping]


def _unnamed_ids(nodes: Table, edges: Table, request: Request) -> np.ndarray:
    """Row numbers, unless the edges could equally mean a column or a saved index."""
    rows = row_numbers(len(nodes.frame))
    index = nodes.saved_index
    if index is None and request.path(str(request.spec.data.nodes)).is_dir():
        raise InputError(
            f"{nodes.file} is in several files, whose rows have no order. Set data.id."
        )
    named = [name for name in nodes.names if re.fullmatch(ID_NAME, name)]
    ends = edge_ends(edges, rows, request.spec.data)[1]
    for name in named if index is None else [str(index.name), *named]:
        ids = pd.Index(nodes.column(name, "data.id").text, dtype="str")
        if not ids.is_unique or (ids == rows).all():
            continue
        saved = index is not None and name == index.name
        fits = all((lookup(end.distinct[1], ids) != NONE).all() for end in ends)
        if fits if saved else set(ids) == set(rows):
            raise InputError(
                f"{nodes.file}: the edges could name its rows by their numbers, or by"
                f" {'its saved index' if saved else f'column {name!r}'}, which differs. Set"
                f" data.id: {name}, or save the table without it."
            )
    return rows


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
