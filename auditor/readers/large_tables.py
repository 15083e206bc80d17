"""Telling from its files that a graph is large, and leaving its features in them."""

import re
from pathlib import Path
from typing import NamedTuple

from auditor.graph.stored import Format, Stored
from auditor.readers.node_tables import bookkeeping, feature_columns, named_columns
from auditor.spec.loader import Request
from auditor.tables import parquet
from auditor.tables.damage import reading
from auditor.tables.ids import ID_NAME
from auditor.tables.memory import MemoryLimit
from auditor.tables.table import UNNAMED_INDEX, Table

MANY_LINKS = 2_000_000
MANY_VALUES = 2**29
BYTES_PER_STORED_VALUE = 16


def has_large_tables(request: Request) -> bool:
    """Whether Parquet tables say, before a row is read, that the graph is large."""
    data = request.spec.data
    if not isinstance(data.nodes, str) or not data.edges:
        return False
    links = _shape(request.path(str(data.edges)))[0]
    return links > MANY_LINKS or _shape(request.path(data.nodes))[1] > MANY_VALUES


def _shape(path: Path) -> tuple[int, int]:
    """A Parquet table's rows and values. Other files are known only once they are read."""
    if not parquet.is_parquet(path):
        return 0, 0
    with reading(path.name):
        table = parquet.opened(path)
        return table.rows, table.values


class OnDisk(NamedTuple):
    """A node table's features, the columns that nothing else needs, and notes on the choice."""

    stored: Stored
    unread: list[str]
    notes: list[str]


def stored_features(request: Request) -> OnDisk | None:
    """The node table's features, if they can stay in its files."""
    spec = request.spec
    (own,) = spec.data.node_types.values()
    path = request.path(own.file)
    if not parquet.is_parquet(path) or spec.data.rename or spec.data.recode:
        return None
    with reading(path.name):
        table = parquet.opened(path)
        groups = table.row_groups
    empty = parquet.frame_of(table.schema.empty_table()).drop(
        columns=UNNAMED_INDEX, errors="ignore"
    )
    given = [name for criterion in spec.criteria for name in criterion.given]
    header = Table(path.name, empty, True).spelled_like([*named_columns(spec, own), *given])
    in_file = dict(zip(header.names, empty.columns, strict=True))
    features, notes = feature_columns(header, spec, own, "data")
    if not features or not groups or len(features) == len(in_file):
        return None
    largest = max(group.stop - group.start for group in groups)
    MemoryLimit.of(request.max_memory).require(
        BYTES_PER_STORED_VALUE * largest * len(features),
        f"Reading one row group of {path.name}, with {largest:,} rows,",
    )
    columns = {in_file[column.name]: column.name for column in features}
    used = [*bookkeeping(spec.data), *given, *(name for group in spec.groups for name in group.by)]
    if not own.id:  # then the reader must see any column that the edges could mean
        used += [name for name in header.names if re.fullmatch(ID_NAME, name)]
        used += (table.schema.pandas_metadata or {}).get("index_columns", [])
    unread = [name for name, ours in columns.items() if ours not in used]
    stored = Stored.of(Format(path.name, columns, spec.data.decimal), groups)
    notes.append(f"The checks on single features used {len(stored.preview):,} evenly spread rows.")
    return OnDisk(stored, unread, notes)
