"""A source's graph, with its features as the user wrote them or as an encoder makes them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.errors import InputError
from auditor.graph import encoder as encoding
from auditor.graph.encoder import Encoder
from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, compact, dense
from auditor.graph.source import NodeTable, Source
from auditor.graph.stored import Stored
from auditor.tables.column import Column, as_written

MAX_NOTES = 12
UNCOUNTED = (
    "Any missing number took the mean, and any category outside the rows that the features were"
    " scaled by matches none. Such cells were not counted."
)


@dataclass(frozen=True, eq=False)
class Block:
    """The features of one type of node."""

    matrix: Features
    names: list[str]


def written_graph(source: Source) -> Graph:
    """The graph with its features unchanged, as a supplied model expects them."""
    if stored := source.scored.stored:
        return replace(_on_disk(source, stored), arcs=source.declared)
    return replace(
        _graph(source, [_written(nodes) for nodes in source.nodes]), arcs=source.declared
    )


def fit_encoder(source: Source, train: np.ndarray) -> tuple[Encoder, list[str]]:
    """Every statistic of the scored type comes from the training nodes, or from a preview.

    A log has no training nodes, and its features are only looked at, so there all rows serve.
    """
    if stored := source.scored.stored:
        rows = np.arange(len(stored.preview))
        fitted, notes = encoding.fit(stored.columns, rows, source.scored.categorical, "")
        basis = (
            f"Features were scaled, filled and put in categories by {len(rows):,} of their rows."
        )
        return Encoder(columns=fitted), [basis, *notes]
    columns = []
    notes = []
    for nodes in source.nodes:
        rows = train if nodes is source.scored and len(train) else np.arange(nodes.size)
        fitted, remarks = encoding.fit(columns_of(nodes), rows, nodes.categorical, nodes.type)
        columns += fitted
        notes += remarks
    return Encoder(columns=columns), notes


def encoded_graph(source: Source, encoder: Encoder) -> tuple[Graph, list[str]]:
    """The graph with its features encoded, and notes on what was filled or unmatched."""
    if stored := source.scored.stored:
        present = {column.name for column in stored.columns}
        if absent := [each.name for each in encoder.columns if each.name not in present]:
            raise InputError(f"The audited model reads {absent[0]!r}, which is not a feature here.")
        return replace(_on_disk(source, stored.encoded(encoder)), encoder=encoder), [UNCOUNTED]
    blocks = []
    notes = []
    for nodes in source.nodes:
        columns = {column.name: column for column in columns_of(nodes)}
        parts = [sparse.csc_array((nodes.size, 0), dtype=np.float32)]
        names = []
        for each in encoder.of_type(nodes.type):
            if each.withheld:
                raise InputError(
                    f"The feature {each.name} holds ids, which a pseudonymised audit does not keep,"
                    " so its model cannot score new data. Audit again with that column excluded."
                )
            matrix, remarks = each.encode(columns.get(each.name) or _unlisted(nodes, each.name))
            parts.append(sparse.csc_array(matrix, dtype=np.float32))
            names += each.feature_names
            notes += remarks
        blocks.append(Block(sparse.csr_array(sparse.hstack(parts)), names))
    if len(notes) > MAX_NOTES:
        notes[10:] = [f"{len(notes) - 10} further columns were encoded or filled likewise."]
    graph = _graph(source, blocks)
    return replace(graph, features=compact(graph.features), encoder=encoder), notes


def _on_disk(source: Source, stored: Stored) -> Graph:
    none = np.empty((len(source.ids), 0), np.float32)
    return Graph(source.ids, source.links, none, stored.names, stored=stored)


def _written(nodes: NodeTable) -> Block:
    if not isinstance(nodes.features, list):
        return Block(nodes.features, [f"feature {at}" for at in range(nodes.features.shape[1])])
    if not nodes.features:
        return Block(np.empty((nodes.size, 0)), [])
    return Block(*as_written(nodes.features))


def columns_of(nodes: NodeTable) -> list[Column]:
    if isinstance(nodes.features, list):
        return [part for column in nodes.features for part in column.spread()]
    matrix = dense(nodes.features).astype(float)
    return [
        Column(nodes.table.file, f"feature {at}", pd.Series(v)) for at, v in enumerate(matrix.T)
    ]


def _unlisted(nodes: NodeTable, name: str) -> Column:
    """A column that a saved encoder reads, and that this spec does not count as a feature."""
    table = nodes.table.spelled_like([name])
    if name not in table.names:
        raise InputError(f"{table.file} has no column {name!r}, which the audited model reads.")
    return table.column(name, "data")


def _graph(source: Source, blocks: list[Block]) -> Graph:
    if not source.links.schema.typed:
        return Graph(source.ids, source.links, blocks[0].matrix, blocks[0].names)
    names = []
    placed = []
    for nodes, block in zip(source.nodes, blocks, strict=True):
        if not block.names:
            block = Block(np.ones((nodes.size, 1)), ["constant"])
        cells = sparse.coo_array(
            block.matrix if sparse.issparse(block.matrix) else block.matrix.astype(float)
        )
        shape = (len(source.ids), len(block.names))
        placed.append(sparse.csc_array((cells.data, (cells.row + nodes.start, cells.col)), shape))
        own = "" if nodes is source.scored else f"{nodes.type}."
        names += [own + name for name in block.names]
    types = np.repeat(np.arange(len(placed)), [block.shape[1] for block in placed])
    features = sparse.csr_array(sparse.hstack(placed), dtype=float)
    if features.nnz > 0.05 * np.prod(features.shape):
        features = features.toarray()
    return Graph(source.ids, source.links, features, names, feature_types=types)
