"""The links in a user's edge table."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.merging import Merged, Repeats, merge, merged_in_place
from auditor.spec.data import DataSpec
from auditor.tables.column import NUMBER, Column, as_written
from auditor.tables.ids import lookup, resolve, whole_number_ends
from auditor.tables.table import Table
from auditor.tables.times import Times, read_times

END_NAMES = (
    *(("source", "target"), ("src", "dst"), ("from", "to")),
    *(("source", "destination"), ("src", "dest")),
)
ID_END_NAMES = (*END_NAMES, ("start", "end"))  # these count with `id` or `node` after them


@dataclass(frozen=True, eq=False)
class LinkTable:
    """One type's links as the user listed them. `ends` is (2, rows) of nodes.

    `columns` names the source and target columns, and `features` those of the links' features.
    """

    table: Table
    columns: list[str]
    ends: np.ndarray
    features: list[str]
    weight: str | None = None
    times: Times | None = None
    repeats: Repeats | None = None

    def merged(self, size: int, *, directed: bool) -> Merged:
        table = self.table
        weights = table.column(self.weight, "data.weight").numbers() if self.weight else None
        features = [table.column(name, "data.edge_features") for name in self.features]
        return merge(
            size,
            self.ends,
            weights,
            directed=directed,
            where=lambda row: f"{table.file}, row {table.frame.index[row]}",
            features=as_written(features)[0] if features else None,
            times=self.times.values if self.times else None,
            repeats=self.repeats,
        )


def edge_ends(table: Table, ids: np.ndarray, spec: DataSpec) -> tuple[Table, list[Column]]:
    """The edge table under its header, if it has one, and its source and target columns."""
    index = pd.Index(ids, dtype="str")
    if len(table.names) < 2:
        raise InputError(f"{table.file} has one column, and an edge needs two.")
    if has_header(table, index, spec):
        table = table.with_header().spelled_like(
            [spec.source, spec.target, spec.weight, spec.time, *spec.edge_features]
        )
    if len(table.names) < 2:
        raise InputError(f"{table.file}, row 1: if this is a title above the header, delete it.")
    names = [spec.source, spec.target] if spec.source and spec.target else end_columns(table)
    keys = ("data.source", "data.target")
    return table, [table.column(*end) for end in zip(names, keys, strict=True)]


def read_edges(
    table: Table, ids: np.ndarray, spec: DataSpec, *, lean: bool = False
) -> tuple[LinkTable, Merged]:
    """A plain graph's links, as listed and as merged."""
    table, columns = edge_ends(table, ids, spec)
    names = [column.name for column in columns]
    notes = [f"{table.file} lists no link."] if table.frame.empty else []
    advice = (
        f"Ids must match column {spec.id!r} of the node table exactly."
        if spec.id
        else "Without data.id, nodes are row numbers from 0."
    )
    index = pd.Index(ids, dtype="str")
    ends = whole_number_ends(columns, index) if lean else None
    if ends is None:
        ends = np.stack([resolve(column, index, advice) for column in columns])
    features = table.matching(spec.edge_features, "data.edge_features", never=[*names, spec.time])
    times = read_times(table.column(spec.time, "data.time")) if spec.time else None
    listed = LinkTable(table, names, ends, features, spec.weight, times, repeats_of(times, spec))
    if lean and not features and not spec.weight:
        merged = merged_in_place(len(ids), ends, directed=bool(spec.directed))
    else:
        merged = listed.merged(len(ids), directed=bool(spec.directed))
    notes += table.notes + merged.notes
    used = (*names, spec.weight, spec.time, *features)
    if ignored := [name for name in table.names if name not in used]:
        notes.append(f"Ignored in {table.file}: column {', '.join(ignored[:8])}.")
    return listed, replace(merged, notes=notes)


def repeats_of(times: Times | None, spec: DataSpec) -> Repeats | None:
    """Returns what `data.repeated_links` makes of dated rows."""
    stated: dict[str | None, Repeats] = {"keep": "apart", "merge": "merge"}
    return stated.get(spec.repeated_links) if times else None


def end_columns(table: Table) -> list[str]:
    """The columns whose names say which end they are, or else the first two."""
    return named_ends(table) or table.names[:2]


def named_ends(table: Table) -> list[str] | None:
    """The source and target, if the header names them, as in `src`, `from_id` or `:START_ID`."""
    names = {re.sub(r"\(.*\)|[\W_]", "", name.casefold()): name for name in table.names}
    for suffix in ("", "id", "node", "nodeid"):
        for start, end in ID_END_NAMES if suffix else END_NAMES:
            if {start + suffix, end + suffix} <= set(names):
                return [names[start + suffix], names[end + suffix]]
    return None


def has_header(table: Table, ids: pd.Index, spec: DataSpec) -> bool:
    """A header is a first row whose two opening cells are neither nodes nor numbers."""
    if table.named or spec.header is not None:
        return table.named or bool(spec.header)
    first = pd.Series(Column(table.file, "", table.frame.iloc[0, :2]).text, dtype="str")
    if spec.source and not spec.source.isdigit():
        return True
    return bool((lookup(first, ids) == NONE).all() and not first.str.fullmatch(NUMBER).any())
