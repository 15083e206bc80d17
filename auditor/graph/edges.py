"""From listed edges to distinct ones, with an account of what was merged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.graph.column import NUMBER, Column
from auditor.graph.graph import NONE, Arcs, Links
from auditor.graph.ids import lookup, resolve
from auditor.graph.table import Table
from auditor.spec.data import DataSpec

END_NAMES = (("source", "target"), ("src", "dst"), ("from", "to"))


@dataclass(frozen=True, eq=False)
class Merged:
    """`listed` maps each row as given to its edge."""

    links: Links
    listed: Arcs
    notes: list[str]

    def arcs_with_loops(self) -> Arcs:
        """Each edge once in each direction that it runs, and each listed self-loop once.

        They are sorted by receiver, which some of PyG's aggregations require.
        """
        arcs, listed = self.links.arcs(), self.listed
        loops = np.flatnonzero(listed.edge == NONE)
        loops = loops[np.unique(listed.ends[0, loops], return_index=True)[1]]
        weights = None
        if arcs.weights is not None and listed.weights is not None:
            weights = np.concatenate([arcs.weights, listed.weights[loops]])
        ends = np.hstack([arcs.ends, listed.ends[:, loops]])
        order = np.lexsort(ends)
        edge = np.concatenate([arcs.edge, listed.edge[loops]])
        return Arcs(ends[:, order], edge[order], None if weights is None else weights[order])


def merge(
    size: int,
    ends: np.ndarray,
    weights: np.ndarray | None,
    *,
    directed: bool,
    where: Callable[[int], str],
) -> Merged:
    """`ends` is (2, rows) of node positions, and `where` names a row for an error."""
    if weights is not None and (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(np.argmax(wrong))
        problem = f"{weights[row]:g} is negative" if weights[row] < 0 else "is missing or infinite"
        raise InputError(f"{where(row)}: the weight {problem}.")
    rows = np.flatnonzero(ends[0] != ends[1])
    source, target = ends[:, rows].astype(np.int64)
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    keys, first, inverse = np.unique(source * size + target, return_index=True, return_inverse=True)
    edge = np.full(ends.shape[1], NONE)
    edge[rows] = inverse
    kept = None
    if weights is not None:
        kept = weights[rows[first]]
        if (differs := ~np.isclose(kept[inverse], weights[rows], rtol=1e-6, atol=0)).any():
            clash = int(np.argmax(differs))
            raise InputError(
                f"{where(rows[clash])}: this edge has weight {weights[rows[clash]]:g} here and "
                f"{kept[inverse[clash]]:g} earlier. Keep one row for each edge"
                + ("." if directed else ", or set data.directed: true.")
            )
    links = Links(size, np.stack(np.divmod(keys, size)), kept, directed)
    notes = []
    if len(keys) < ends.shape[1]:
        notes.append(
            f"The {ends.shape[1]:,} edge rows gave {len(keys):,} "
            f"{'directed' if directed else 'undirected'} links. Rows merged as repeats"
            f"{'' if directed else ' or reverses'}: {len(rows) - len(keys):,}. "
            f"Self-links, which count towards no degree: {ends.shape[1] - len(rows):,}."
        )
    return Merged(links, Arcs(ends, edge, weights), notes)


def edge_ends(table: Table, ids: np.ndarray, spec: DataSpec) -> tuple[Table, list[Column]]:
    """The edge table under its header, if it has one, and its source and target columns."""
    index = pd.Index(ids, dtype="str")
    if len(table.names) < 2:
        raise InputError(f"{table.file} has one column, and an edge needs two.")
    if has_header(table, index, spec):
        table = table.with_header().spelled_like([spec.source, spec.target, spec.weight])
    if len(table.names) < 2:
        raise InputError(f"{table.file}, row 1: if this is a title above the header, delete it.")
    names = [spec.source, spec.target] if spec.source and spec.target else end_columns(table)
    keys = ("data.source", "data.target")
    return table, [table.column(*end) for end in zip(names, keys, strict=True)]


def read_edges(table: Table, ids: np.ndarray, spec: DataSpec) -> Merged:
    table, columns = edge_ends(table, ids, spec)
    names = [column.name for column in columns]
    advice = (
        f"Ids must match column {spec.id!r} of the node table exactly."
        if spec.id
        else "Without data.id, nodes are row numbers from 0."
    )
    index = pd.Index(ids, dtype="str")
    ends = np.stack([resolve(column, index, advice) for column in columns])
    weights = table.column(spec.weight, "data.weight").numbers() if spec.weight else None
    merged = merge(
        len(ids),
        ends,
        weights,
        directed=bool(spec.directed),
        where=lambda row: f"{table.file}, row {table.frame.index[row]}",
    )
    notes = table.notes + merged.notes
    if ignored := [name for name in table.names if name not in (*names, spec.weight)]:
        notes.append(f"Ignored in {table.file}: column {', '.join(ignored[:8])}.")
    return Merged(merged.links, merged.listed, notes)


def end_columns(table: Table) -> list[str]:
    """The columns whose names say which end they are, or else the first two."""
    names = {name.casefold(): name for name in table.names}
    pairs = (pair for pair in END_NAMES if set(pair) <= set(names))
    return next(([names[start], names[end]] for start, end in pairs), table.names[:2])


def has_header(table: Table, ids: pd.Index, spec: DataSpec) -> bool:
    """A header is a first row whose two opening cells are neither nodes nor numbers."""
    if table.named or spec.header is not None:
        return table.named or bool(spec.header)
    first = pd.Series(Column(table.file, "", table.frame.iloc[0, :2]).text, dtype="str")
    if spec.source and not spec.source.isdigit():
        return True
    return bool((lookup(first, ids) == NONE).all() and not first.str.fullmatch(NUMBER).any())
