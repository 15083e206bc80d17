"""A graph as the user's own tables again, for their code to read. No label or split is in them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.graph.encoder import Categorical, Numeric
from auditor.graph.graph import Graph, matches
from auditor.graph.matrices import dense
from auditor.graph.source import NodeTable, Source
from auditor.spec.data import DataSpec
from auditor.tables.table import Table


def node_frame(nodes: NodeTable, spec: DataSpec) -> pd.DataFrame:
    """One type's table under the file's own names, with numbers as numbers."""
    written = nodes.written or nodes.table
    frame = written.typed()
    if nodes.id_column:
        own = _own_name(nodes, nodes.id_column)
        ids = written.column(own, "data.id").typed(parse=True)
        frame[own] = ids if pd.api.types.is_integer_dtype(ids) and ids.is_unique else nodes.ids
    hidden = [_own_name(nodes, name) for name in (spec.label, spec.split) if name]
    return frame.drop(columns=hidden, errors="ignore") if nodes.start == 0 else frame


def _own_name(nodes: NodeTable, name: str) -> str:
    """The file's name for a column that the spec may have renamed."""
    written = nodes.written or nodes.table
    return dict(zip(nodes.table.names, written.names, strict=True)).get(name, name)


@dataclass(frozen=True, eq=False)
class Frames:
    """A table for each type of node and of link, and the ids of the scored type's rows."""

    nodes: dict[str, pd.DataFrame]
    edges: dict[str, pd.DataFrame]
    scored_ids: np.ndarray
    id_column: str | None


@dataclass(frozen=True, eq=False)
class Tabulator:
    """Writes out any graph made from `graph`: with links removed, nodes copied, features changed.

    A second copy of a node gets a new id.
    """

    source: Source
    graph: Graph
    spec: DataSpec

    def frames(self, graph: Graph) -> Frames:
        origin = self._index.get_indexer(graph.ids)
        nodes = {}
        ids = np.empty(len(origin), dtype=object)
        for code, own in enumerate(self.source.nodes):
            members = np.flatnonzero(graph.links.node_type == code)
            frame = self._nodes[code].iloc[origin[members] - own.start].reset_index(drop=True)
            self._change_features(frame, code, graph, members, origin[members])
            if own.id_column:
                name = _own_name(own, own.id_column)
                frame[name] = _distinct(frame[name], self._nodes[code][name])
            ids[members] = frame[name].tolist() if own.id_column else list(range(len(frame)))
            nodes[own.type] = frame
        edges = {
            link.name: self._links(code, graph, origin, ids)
            for code, link in enumerate(graph.links.schema.link_types)
            if self.source.linked
        }
        column = self.id_columns[graph.links.schema.scored]
        return Frames(nodes, edges, ids[graph.links.node_type == graph.links.schema.scored], column)

    @property
    def id_columns(self) -> list[str | None]:
        """The file's own name for each type's column of ids."""
        return [own.id_column and _own_name(own, own.id_column) for own in self.source.nodes]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.graph.ids)

    @cached_property
    def _nodes(self) -> list[pd.DataFrame]:
        return [node_frame(nodes, self.spec) for nodes in self.source.nodes]

    @cached_property
    def _edges(self) -> list[pd.DataFrame]:
        return [self._link_frame(listed.table) for listed in self.source.listed]

    def _link_frame(self, table: Table) -> pd.DataFrame:
        """A link's table may be the scored type's own, and so hold its outcomes."""
        scored = self.source.scored
        if table.file != scored.table.file:
            return table.typed()
        hidden = {
            _own_name(scored, name).casefold()
            for name in (self.spec.label, self.spec.split)
            if name
        }
        return table.typed()[[name for name in table.names if name.casefold() not in hidden]]

    def _change_features(
        self, frame: pd.DataFrame, code: int, graph: Graph, nodes: np.ndarray, origin: np.ndarray
    ) -> None:
        """Rewrites the cells whose features differ from the audited graph's."""
        if graph.features is self.graph.features or self.graph.encoder is None:
            return
        own = self.source.nodes[code]
        columns = graph.columns_of(code)
        audited = self.graph.features[own.start : own.start + own.size]
        given = graph.features[nodes]
        for encoding in self.graph.encoder.of_type(own.type):
            block, columns = np.split(columns, [len(encoding.feature_names)])
            before = dense(audited[:, block])
            after = dense(given[:, block])
            changed = np.flatnonzero((after != before[origin - own.start]).any(axis=1))
            if len(changed):
                self._write(frame, code, encoding, changed, after[changed], before)

    def _write(
        self,
        frame: pd.DataFrame,
        code: int,
        encoding: Numeric | Categorical,
        rows: np.ndarray,
        features: np.ndarray,
        audited: np.ndarray,
    ) -> None:
        """A value that some node has is copied from its cell, and any other is decoded."""
        name = _own_name(self.source.nodes[code], encoding.name)
        if name not in frame:  # one position in a column of vectors
            name, _, position = name.removesuffix("]").rpartition("[")
            vectors = np.stack(frame[name].tolist())
            vectors[rows, int(position)] = encoding.decode(features)
            frame[name] = list(vectors)
            return
        values = pd.Series(encoding.decode(features))
        known = pd.Series(encoding.decode(audited)).drop_duplicates()
        found = pd.Index(known).get_indexer(values)
        cells = self._nodes[code][name].iloc[known.index[found]].reset_index(drop=True)
        if (found == NONE).any():
            cells = cells.astype(values.dtype).where(found != NONE, values)
        column = pd.concat([frame[name].drop(index=rows), cells.set_axis(rows)])
        frame[name] = column.sort_index()

    def _links(self, code: int, graph: Graph, origin: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
        """One type's links and self-links, in the file's order and the way round that it has."""
        links = graph.links
        listed = self.source.listed[code]
        assert links.rows is not None
        chosen = np.flatnonzero(links.link_type == code)
        start = sum(each.ends.shape[1] for each in self.source.listed[:code])
        rows = links.rows[chosen] - start
        ends = links.as_listed()[:, chosen]
        if not links.directed and not links.schema.typed:
            ends = np.where(listed.ends[0, rows] > listed.ends[1, rows], ends[::-1], ends)
        if self.source.keeps_repeats:
            own = np.asarray(self.source.row_links)[start : start + listed.ends.shape[1]]
            link, repeats = matches(own[rows], own)
            alike = listed.ends[0, repeats] == listed.ends[0, rows[link]]
            ends = np.where(alike, ends[:, link], ends[::-1, link])
            rows = repeats
        # A dated self-link could be later than the copy that it would be given to.
        looped = np.flatnonzero((listed.ends[0] == listed.ends[1]) & (listed.times is None))
        loops = pd.merge(
            pd.DataFrame({"origin": listed.ends[0, looped], "row": looped}),
            pd.DataFrame({"origin": origin, "node": np.arange(len(origin))}),
        )
        rows = np.append(rows, loops["row"])
        order = np.argsort(rows, kind="stable")
        ends = np.hstack([ends, [loops["node"]] * 2])[:, order]
        frame = self._edges[code].iloc[rows[order]].reset_index(drop=True)
        for name, nodes, node_type in zip(
            listed.columns, ends, links.schema.ends_of(code), strict=True
        ):
            example = ids[links.node_type == node_type][:1]
            frame[name] = pd.Series(ids[nodes], dtype=pd.Series(example.tolist()).dtype)
        if listed.table.named:
            return frame
        return frame.rename(columns=dict(zip(listed.columns, ("source", "target"), strict=True)))


def _distinct(ids: pd.Series, audited: pd.Series) -> pd.Series:
    """The ids, with each repeat replaced by one that no audited node has."""
    repeated = ids.duplicated()
    if not repeated.any():
        return ids
    number = repeated.cumsum()
    if pd.api.types.is_integer_dtype(ids):
        return ids.astype(np.int64).mask(repeated, int(audited.max()) + number)
    return ids.mask(repeated, ids + " copy " + number.astype(str))
