"""Small synthetic inputs, by whose answers a team's model is recognised again."""

from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from auditor.graph.frames import Frames, Tabulator
from auditor.graph.graph import Graph, Links
from auditor.graph.schema import Schema

NODES = 6  # of each type
LEAST_SHARING = 20  # rows that must hold a text for it to be copied, so that it names nobody
GOLDEN_RATIO = (1 + 5**0.5) / 2
Tables = dict[str, dict[str, list[Any]]]


class GraphShape(BaseModel, frozen=True):
    """A graph's types and columns, with none of its content."""

    types: Schema
    features: int
    feature_types: tuple[int, ...] | None
    directed: bool
    weighted: bool
    link_features: int | None

    @classmethod
    def of(cls, graph: Graph) -> Self:
        links, types = graph.links, graph.feature_types
        return cls(
            types=links.schema,
            features=len(graph.feature_names),
            feature_types=None if types is None else tuple(types.tolist()),
            directed=links.directed,
            weighted=links.weights is not None,
            link_features=None if links.features is None else links.features.shape[1],
        )


class Probe(BaseModel, frozen=True):
    """A model's `answers`. A command's tables are kept, and a module's graph's `shape`."""

    answers: list[float]
    nodes: Tables = {}
    edges: Tables = {}
    shape: GraphShape | None = None  # format 3 kept none

    def matches(self, other: "Probe") -> bool:
        """Returns whether two models gave the same answers, but for rounding."""
        same_size = len(self.answers) == len(other.answers)
        return same_size and bool(np.allclose(self.answers, other.answers, rtol=1e-3, atol=1e-4))


def _spread(*shape: int) -> np.ndarray:
    """Values between 0 and 1 with no pattern, which no library's random numbers can change."""
    return (np.arange(1, np.prod(shape) + 1) ** 2 * GOLDEN_RATIO % 1).reshape(shape)


def _ends(link_type: int) -> np.ndarray:
    """(2, links) of positions within two types. The nodes differ in their numbers of links."""
    sources, targets = np.triu_indices(NODES, 1)
    return np.stack([sources, targets])[:, (sources * targets + link_type) % 3 != 1]


def synthetic_graph(shape: GraphShape) -> Graph:
    """Returns a small graph of this shape, which is always the same."""
    schema = shape.types
    types = sorted(range(len(schema.node_types)), key=lambda code: code != schema.scored)
    node_type = np.repeat(types, NODES).astype(np.int16)
    parts = []
    for code in range(len(schema.link_types)):
        one_each = np.stack([np.roll(np.arange(NODES), code), np.arange(NODES)])
        starts = NODES * np.array([[types.index(end)] for end in schema.ends_of(code)])
        parts.append(starts + (one_each if code in schema.anchors else _ends(code)))
    link_type = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    order = np.lexsort(np.hstack(parts)[::-1])
    count = len(order)
    features = _spread(len(node_type), shape.features)
    feature_types = None if shape.feature_types is None else np.array(shape.feature_types)
    if feature_types is not None:
        features *= node_type[:, None] == feature_types
    small = Links(
        len(node_type),
        np.hstack(parts)[:, order],
        0.5 + _spread(count) if shape.weighted else None,
        shape.directed,
        features=None if shape.link_features is None else _spread(count, shape.link_features),
        schema=schema,
        node_codes=node_type if schema.typed else None,
        link_codes=link_type[order] if schema.typed else None,
    )
    ids = np.arange(small.size).astype(str).astype(object)
    arcs = small.arcs().by_receiver()
    names = [f"feature {at}" for at in range(shape.features)]
    return Graph(ids, small, features, names, arcs, feature_types)


def synthetic_tables(tabulator: Tabulator) -> tuple[Tables, Tables]:
    """Returns node and link tables with the audited columns, and values typical of them."""
    source = tabulator.source
    real = tabulator.frames(tabulator.graph)
    nodes = {name: _typical(frame, NODES) for name, frame in real.nodes.items()}
    ids = []
    for own, column in zip(source.nodes, tabulator.id_columns, strict=True):
        numbered = column is None or real.nodes[own.type][column].dtype.kind in "iu"
        ids.append([at if numbered else f"synthetic {at}" for at in range(NODES)])
        if column:
            nodes[own.type][column] = ids[-1]
    edges = {}
    for code, (name, frame) in enumerate(real.edges.items()):
        edges[name] = _typical(frame, _ends(code).shape[1])
        listed = source.listed[code]
        columns = listed.columns if listed.table.named else ("source", "target")
        types = source.links.schema.ends_of(code)
        for column, node_type, ends in zip(columns, types, _ends(code), strict=True):
            edges[name][column] = [ids[node_type][end] for end in ends]
    return nodes, edges


def _typical(frame: pd.DataFrame, rows: int) -> dict[str, list[Any]]:
    """Rounded quantiles of each column of numbers, and the commonest values of any other."""
    columns: dict[str, list[Any]] = {}
    for name, shares in zip(frame, _spread(frame.shape[1], rows), strict=True):
        cells = frame[name].dropna()
        if cells.dtype.kind in "iuf" and len(cells):
            values = np.quantile(cells, 0.1 + 0.8 * shares, method="lower")
            kind = float if cells.dtype.kind == "f" else int
            columns[name] = [kind(float(f"{value:.2g}")) for value in values]
            continue
        counts = (cells if cells.dtype.kind == "b" else cells.astype(str)).value_counts()
        common = counts.index[counts >= LEAST_SHARING].tolist() or ["synthetic"]
        columns[name] = [common[int(share * len(common))] for share in shares]
    return columns


def frames_of(nodes: Tables, edges: Tables, scored: str, id_column: str | None) -> Frames:
    """Returns synthetic tables as a command is sent them."""
    tables = [{name: pd.DataFrame(own) for name, own in kind.items()} for kind in (nodes, edges)]
    ids = nodes[scored].get(id_column or "", list(range(NODES)))
    return Frames(tables[0], tables[1], np.array(ids, dtype=object), id_column)
