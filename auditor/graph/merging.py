"""From listed edges to distinct links, with an account of what was merged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import Arcs, Links
from auditor.graph.schema import LinkType, Schema

Repeats = Literal["merge", "apart"]


@dataclass(frozen=True, eq=False)
class Merged:
    """`listed` maps each row as given to its edge."""

    links: Links
    listed: Arcs
    notes: list[str]

    def arcs_with_loops(self) -> Arcs:
        """Each edge once in each direction that it runs, and the listed self-loops."""
        return Arcs.joined([self.links.arcs(), self.loops()]).by_receiver()

    def loops(self) -> Arcs:
        """The listed self-loops."""
        loops = self.listed.taking(self.listed.edge == NONE)
        is_dated = loops.times is not None and np.isfinite(loops.times).any()
        if loops.features is None and not is_dated:  # then repeats are merged, as other edges are
            relation = 0 if loops.relation is None else loops.relation.astype(np.int64)
            keys = loops.ends[0] + self.links.size * relation
            loops = loops.taking(np.unique(keys, return_index=True)[1])
        return loops


def merge(
    size: int,
    ends: np.ndarray,
    weights: np.ndarray | None,
    *,
    directed: bool,
    where: Callable[[int], str],
    features: np.ndarray | None = None,
    times: np.ndarray | None = None,
    repeats: Repeats | None = None,
) -> Merged:
    """`ends` is (2, rows) of node positions, and `where` names a row for an error.

    Rows with features or times are separate links, except that a row and its exact reverse are
    one undirected link. `repeats` may keep even those `apart`, or `merge` dated rows.
    """
    if weights is not None and (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(np.argmax(wrong))
        problem = f"{weights[row]:g} is negative" if weights[row] < 0 else "is missing or infinite"
        raise InputError(f"{where(row)}: the weight {problem}.")
    rows = np.flatnonzero(ends[0] != ends[1])
    pairs = ends[:, rows].astype(np.int64)
    if not directed:
        pairs = np.stack([pairs.min(axis=0), pairs.max(axis=0)])
    keys = pairs[0] * size + pairs[1]
    telling = [e[rows] for e in (features, None if repeats == "merge" else times) if e is not None]
    if repeats == "apart":
        keys = np.argsort(np.argsort(keys, kind="stable"))
    elif telling:
        keys = _parallel_keys(keys, ends[0, rows], np.column_stack(telling))
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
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
    links = Links(size, pairs[:, first], kept, directed, rows=rows[first])
    if features is not None:
        schema = Schema(link_types=(LinkType("", columns=tuple(range(features.shape[1]))),))
        links = replace(links, features=features[rows[first]], schema=schema)
    if times is not None:
        earliest = np.full(len(first), np.inf)
        np.minimum.at(earliest, inverse, times[rows])
        links = replace(links, times=earliest)
    notes = _notes(ends.shape[1], ends.shape[1] - len(rows), links)
    return Merged(links, Arcs(ends, edge, weights, features, times=times), notes)


def merged_in_place(size: int, ends: np.ndarray, *, directed: bool) -> Merged:
    """As `merge` without weights, but of the listed rows only the self-loops are remembered."""
    loop = ends[0] == ends[1]
    loops = ends[:, loop].astype(np.int64)
    keys = (ends[0] if directed else ends.min(axis=0)).astype(np.int64)
    keys *= size
    keys += ends[1] if directed else ends.max(axis=0)
    keys[loop] = NONE
    keys.sort()
    keys = keys[loops.shape[1] :]
    fresh = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    keys = keys if fresh.all() else keys[fresh]
    edges = np.empty((2, len(keys)), np.int32)
    np.divmod(keys, size, out=(edges[0], edges[1]), casting="unsafe")
    links = Links(size, edges, directed=directed)
    listed = Arcs(loops, np.full(loops.shape[1], NONE), None)
    return Merged(links, listed, _notes(ends.shape[1], loops.shape[1], links))


def _notes(rows: int, loops: int, links: Links) -> list[str]:
    """An account of the listed rows, if they gave fewer links."""
    if links.count == rows:
        return []
    return [
        f"The {rows:,} edge rows gave {links.count:,} "
        f"{'' if links.directed else 'undirected '}links. Rows merged as repeats"
        f"{'' if links.directed else ' or reverses'}: {rows - loops - links.count:,}. "
        f"Self-links, which count towards no degree: {loops:,}."
    ]


def _parallel_keys(pairs: np.ndarray, sources: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Keys in the order of `pairs`, which only a row and its reverse with equal features share."""
    rows = pd.DataFrame({"pair": pairs, "source": sources})
    rows["values"] = np.unique(features, axis=0, return_inverse=True)[1].ravel()
    rows["repeat"] = rows.groupby(["pair", "source", "values"]).cumcount()
    return rows.groupby(["pair", "values", "repeat"]).ngroup().to_numpy()


def of_types(schema: Schema, node_type: np.ndarray, parts: list[Merged], directed: bool) -> Merged:
    """The links of a typed graph, from each link type's own, in the schema's order."""
    types = schema.link_types
    width = sum(len(link.columns) for link in types)

    def in_columns(features: np.ndarray | None, link: LinkType, count: int) -> np.ndarray | None:
        if not width:
            return None
        block = np.zeros((count, width))
        if features is not None:
            block[:, list(link.columns)] = features
        return block

    def dates(times: np.ndarray | None, count: int) -> np.ndarray | None:
        """A type with no times was always there."""
        is_dated = any(part.links.times is not None for part in parts)
        return np.full(count, -np.inf) if times is None and is_dated else times

    edges = []
    listed = []
    links_before = rows_before = 0
    for code, (link, part) in enumerate(zip(types, parts, strict=True)):
        count = part.links.count
        size = len(part.listed.edge)
        assert part.links.rows is not None
        features = in_columns(part.links.features, link, count)
        rows = part.links.rows + rows_before
        codes = np.full(count, code, np.int16)
        times = dates(part.links.times, count)
        edges.append(Arcs(part.links.edges, rows, None, features, codes, times))
        edge = np.where(part.listed.edge == NONE, NONE, part.listed.edge + links_before)
        features = in_columns(part.listed.features, link, size)
        relation = part.listed.relation
        relation = np.full(size, link.forwards) if relation is None else relation
        times = dates(part.listed.times, size)
        listed.append(Arcs(part.listed.ends, edge, None, features, relation, times))
        links_before += count
        rows_before += size
    joined = Arcs.joined(edges)
    order = np.lexsort(joined.ends[::-1])
    joined = joined.taking(order)
    turned = [part.listed.ends[0, part.links.rows] != part.links.edges[0] for part in parts]
    links = Links(
        len(node_type),
        joined.ends,
        directed=directed,
        features=joined.features,
        rows=joined.edge,
        schema=schema,
        node_codes=node_type,
        link_codes=joined.relation,
        turned=np.concatenate(turned)[order],
        times=joined.times,
    )
    arcs = Arcs.joined(listed)
    arcs = replace(arcs, edge=np.append(np.argsort(order), NONE)[arcs.edge])
    return Merged(links, arcs, [note for part in parts for note in part.notes])
