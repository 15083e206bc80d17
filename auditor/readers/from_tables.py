"""A graph from node and edge tables, or a log from one table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import Links
from auditor.graph.link_table import LinkTable, edge_ends, read_edges
from auditor.graph.source import NodeTable, Source, no_labels
from auditor.readers.dating import with_table_times
from auditor.readers.large_tables import stored_features
from auditor.readers.long_logs import LongLog, long_log
from auditor.readers.node_tables import feature_columns, named_columns, with_outcomes
from auditor.spec.loader import Request
from auditor.tables.ids import ID_NAME, lookup, read_ids, row_numbers
from auditor.tables.renaming import renamed
from auditor.tables.table import Table, table_of


def from_tables(request: Request, *, supplied: bool, labelled: bool, lean: bool = False) -> Source:
    """A plain graph. Without `labelled`, its label and split are not looked for.

    A `lean` source keeps only what scoring in blocks needs, and leaves Parquet features on disk.
    """
    spec = request.spec.data
    (own,) = spec.node_types.values()
    on_disk = stored_features(request) if lean else None
    log = long_log(request) if labelled else None
    if isinstance(log, LongLog):
        return _tallied(request, log)
    try:
        written = table_of(request, own.file, on_disk.unread if on_disk else ()).with_header()
    except InputError as error:
        raise (InputError(f"{error} It cannot be tallied, as {log}.") if log else error) from None
    if log:
        written = replace(written, notes=[f"This long log was read whole, as {log}."])
    if written.frame.empty:
        raise InputError(f"{written.file} has a header but no rows.")
    table, renamings = renamed(written, request.spec, supplied=supplied, is_batch=request.is_batch)
    table = table.spelled_like(named_columns(request.spec, own))
    edges = table_of(request, str(spec.edges)) if spec.edges else None
    if spec.id:
        ids = read_ids(table.column(spec.id, "data.id"), may_repeat=edges is None)
    else:
        ids = _unnamed_ids(table, edges, request) if edges else row_numbers(len(table.frame))
    features, notes = (
        ([], on_disk.notes) if on_disk else feature_columns(table, request.spec, own, "data")
    )
    nodes = NodeTable(table, ids, features, "", 0, spec.id, own.categorical, written)
    source = Source(
        description=table.file,
        ids=ids,
        links=Links(len(ids), np.empty((2, 0), dtype=np.int64)),
        declared=None,
        nodes=[replace(nodes, stored=on_disk.stored) if on_disk else nodes],
        label="",
        labels=no_labels(len(ids)),
        notes=table.notes + renamings + notes,
        linked=edges is not None,
    )
    if labelled:
        source = with_outcomes(source, spec)
    if edges is None:
        return replace(source, declared=source.links.arcs()) if supplied else source
    listed, merged = read_edges(edges, ids, spec, lean=lean)
    declared = merged.loops if lean else merged.arcs_with_loops
    source = replace(
        source,
        description=f"{table.file} and {edges.file}",
        links=merged.links,
        declared=declared() if supplied else None,
        listed=[] if lean else [listed],
        lean=lean,
        row_links=None if lean else merged.listed.edge,
        unseen_repeats=lean and _has_repeats(listed, merged.links),
        notes=table.notes + merged.notes + renamings + notes,
    )
    return with_table_times(source, spec, [listed])


def _tallied(request: Request, log: LongLog) -> Source:
    """A node for each line of the tally, under the number of its first row."""
    table, renamings = renamed(log.table, request.spec, supplied=False)
    lines = log.tally.lines
    ids = lines.first.astype(str).astype(object)
    source = Source(
        description=table.file,
        ids=ids,
        links=Links(len(ids), np.empty((2, 0), dtype=np.int64)),
        declared=None,
        nodes=[NodeTable(table, ids, [], written=log.table)],
        label="",
        labels=no_labels(len(ids)),
        notes=table.notes + renamings,
        linked=False,
        tally=log.tally,
    )
    return with_outcomes(source, request.spec.data)


def _has_repeats(listed: LinkTable, links: Links) -> bool:
    """Whether there are more rows than links, other than one row for each direction."""
    rows = int((listed.ends[0] != listed.ends[1]).sum())
    upwards = int((listed.ends[0] < listed.ends[1]).sum())
    both_ways = not links.directed and rows == 2 * upwards == 2 * links.count
    return rows > links.count and not both_ways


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
