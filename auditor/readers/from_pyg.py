"""A graph from a PyG Data or HeteroData."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.merging import merge
from auditor.graph.schema import Schema
from auditor.graph.source import NodeTable, Source, no_labels, read_labels
from auditor.readers.dating import dated
from auditor.readers.from_hetero import from_hetero
from auditor.readers.pyg_fields import (
    Fields,
    ListedEdges,
    attributes_of,
    decision_times,
    listed_edges,
    masks_of,
    node_features,
    times_in,
    whole_types,
    with_edge_times,
)
from auditor.spec.data import DataSpec
from auditor.tables.ids import row_numbers


def from_pyg(data: Fields, name: str, spec: DataSpec, *, supplied: bool, labelled: bool) -> Source:
    """`supplied` says that the team's own module will be run on this graph."""
    if any(isinstance(key, tuple) for key in data):
        source = from_hetero(data, name, spec, supplied=supplied)
        data = data[source.scored.type]
    else:
        source = _plain(data, name, spec, supplied, is_batch=not labelled)
    table = source.attributes
    if not labelled or (not spec.label and "y" not in data):
        return source
    label = table.column(spec.label or "y", "data.label")
    binary = set(label.distinct[1]) - {""} == {"-1", "1"}
    return replace(
        source,
        label=spec.label or "class",
        labels=read_labels(label, spec, negative_is_blank=not binary),
        split=table.column(spec.split, "data.split") if spec.split else masks_of(data, table),
    )


def _plain(data: Fields, name: str, spec: DataSpec, supplied: bool, is_batch: bool) -> Source:
    if "x" not in data or not {"edge_index", "adj_t"} & set(data):
        raise InputError(f"{name} must be one PyG Data with x, and edge_index or adj_t.")
    if stray := spec.filled("scored", "keep_links"):
        raise InputError(f"data.{stray[0]} applies to a HeteroData, and {name} has no types.")
    features = node_features(data["x"], name, supplied, is_batch)
    size = features.shape[0]
    edges = listed_edges(data, (size, size), name, features=supplied)
    own_times = times_in(data, ["time"], size, name)
    if decided := decision_times(data, spec, size, name):
        edges = with_edge_times(edges, data, spec, name, nodes_have_time=bool(own_times))
    one_way = not _symmetric(size, edges)
    directed = supplied and one_way if spec.directed is None else spec.directed
    merged = merge(
        size,
        edges.ends,
        edges.weights,
        directed=directed,
        where=lambda at: f"{name}, edge {at}",
        features=edges.features,
        times=edges.times.values if edges.times else None,
    )
    notes = list(merged.notes)
    if one_way and not directed:
        notes.append("Some edges were listed one way only, and were read as undirected.")
    if "edge_attr" in data and not supplied:
        notes.append("The edge attributes were ignored.")
    as_given = merged.listed if directed or not one_way else merged.arcs_with_loops()
    ids = row_numbers(size)
    nodes = [NodeTable(attributes_of(data, size, spec.label or "y", name), ids, features)]
    link_type = replace(merged.links.schema.link_types[0], flat=edges.flat)
    schema = Schema(link_types=(link_type,), whole=whole_types(nodes))
    source = Source(
        description=name,
        ids=ids,
        links=replace(merged.links, schema=schema),
        declared=as_given if supplied else None,
        nodes=nodes,
        label="",
        labels=no_labels(size),
        notes=notes,
    )
    if decided is None:
        return source
    of_links = [edges.times] if edges.times else []
    return dated(source, decided, {"": own_times} if own_times else {}, of_links)


def _symmetric(size: int, edges: ListedEdges) -> bool:
    if edges.features is not None or edges.times:
        return edges.mirrors(edges)
    weights = edges.weights
    values = np.ones(edges.ends.shape[1]) if weights is None else weights.astype(float) + 1
    matrix = sparse.csr_array((values, edges.ends), shape=(size, size))
    return bool(abs(matrix - matrix.T).max() < 1e-6)
