"""A typed graph from a PyG HeteroData."""

from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import Arcs
from auditor.graph.link_table import LinkTable
from auditor.graph.merging import Merged, merge, of_types
from auditor.graph.schema import LinkType, Relation, Schema
from auditor.graph.source import NodeTable, Source, no_labels, numbered
from auditor.readers.dating import dated
from auditor.readers.pyg_fields import (
    Fields,
    ListedEdges,
    attributes_of,
    decision_times,
    listed_edges,
    node_features,
    times_in,
    whole_types,
    with_edge_times,
)
from auditor.spec.data import MAX_LINK_TYPES, MAX_NODE_TYPES, DataSpec
from auditor.tables.ids import row_numbers


def from_hetero(data: Fields, name: str, spec: DataSpec, *, supplied: bool) -> Source:
    """A relation and its exact reverse are one link type."""
    types = [key for key, store in data.items() if isinstance(key, str) and isinstance(store, dict)]
    users = [key[0] for key in data if isinstance(key, tuple) and key[1] == spec.recommend]
    if spec.recommend and len(users) != 1:
        raise InputError(f"data.recommend must name one of the edge types of {name}.")
    if users:
        spec = spec.model_copy(update={"scored": users[0]})
    if spec.scored not in types:
        raise InputError(
            f"{name} is a HeteroData. Set data.scored to the type of node that the model scores:"
            f" {', '.join(types)}. Scored links are read from tables."
        )
    if len(types) > MAX_NODE_TYPES or len(data) - len(types) > 2 * MAX_LINK_TYPES:
        raise InputError(
            f"{name}: the limits are {MAX_NODE_TYPES} types of node and {MAX_LINK_TYPES} of link."
        )
    scored = types.index(spec.scored)
    tables = [_nodes(data[each], each, f"{name}[{each}]", spec, supplied) for each in types]
    nodes, ids, node_type = numbered(tables, scored)
    listed = _relations(data, {each.type: each for each in nodes}, name, supplied)
    if decided := decision_times(data[spec.scored], spec, nodes[scored].size, name):
        listed = {key: with_edge_times(each, data[key], spec, name) for key, each in listed.items()}
    reverses = _reverses(listed)
    one_way = [key for key in listed if key not in (*reverses, *reverses.values())]
    directed = supplied and bool(one_way) if spec.directed is None else spec.directed
    link_types, parts, relations = _link_types(
        listed, {} if directed else reverses, len(ids), directed
    )
    schema = Schema(tuple(types), scored, relations, link_types, whole_types(nodes))
    schema = schema.keeping_links(spec.keep_links)
    merged = of_types(schema, node_type, parts, directed)
    notes = []
    if one_way and not directed:
        notes.append("Some edges were listed one way only, and were read as undirected.")
    if one_way and directed and reverses:
        notes.append(f"As {one_way[0].name} runs one way only, each direction counts as a link.")
    if not supplied and any({"edge_attr", "edge_weight"} & set(data[key]) for key in listed):
        notes.append("The edge attributes were ignored.")
    as_given = merged.listed if directed or not one_way else merged.arcs_with_loops()
    source = Source(
        description=name,
        ids=ids,
        links=merged.links,
        declared=as_given if supplied else None,
        nodes=nodes,
        label="",
        labels=no_labels(nodes[scored].size),
        notes=notes,
        listed=[_table(data, relations[each.forwards], listed, name) for each in link_types]
        if users
        else [],
    )
    if decided is None:
        return source
    found = {each.type: times_in(data[each.type], ["time"], each.size, name) for each in nodes}
    of_nodes = {node_type: times for node_type, times in found.items() if times}
    return dated(source, decided, of_nodes, [each.times for each in listed.values() if each.times])


def _table(
    data: Fields, key: Relation, listed: dict[Relation, ListedEdges], name: str
) -> LinkTable:
    """A relation's edges with their attributes, by which a recommender's are split."""
    ends = listed[key].ends
    own = {field: value for field, value in data[key].items() if field != "edge_index"}
    table = attributes_of(own, ends.shape[1], None, f"{name}[{key.name}]")
    columns = ["source", "target"] if key.source == key.target else [key.source, key.target]
    return LinkTable(table, columns, ends, [])


def _nodes(store: Fields, node_type: str, name: str, spec: DataSpec, supplied: bool) -> NodeTable:
    if "x" in store:
        features = node_features(store["x"], name, supplied)
    elif "num_nodes" in store:
        features = np.ones((int(store["num_nodes"]), 1), dtype=np.float32)
    else:
        raise InputError(f"{name} needs x or num_nodes.")
    size = features.shape[0]
    label = (spec.label or "y") if node_type == spec.scored else None
    return NodeTable(
        attributes_of(store, size, label, name), row_numbers(size), features, node_type
    )


def _relations(
    data: Fields, nodes: dict[str, NodeTable], name: str, supplied: bool
) -> dict[Relation, ListedEdges]:
    """Each relation's edges, in the one numbering."""
    listed = {}
    for key in (key for key in data if isinstance(key, tuple)):
        where = f"{name}[{', '.join(map(str, key))}]"
        if len(key) != 3 or not {key[0], key[2]} <= set(nodes):
            raise InputError(f"{where} joins a type of node that has no x or num_nodes.")
        source = nodes[key[0]]
        target = nodes[key[2]]
        edges = listed_edges(data[key], (source.size, target.size), where, features=supplied)
        if supplied and edges.weights is not None:
            raise InputError(
                f"{where} has edge_weight, and a typed model is given only edge_attr. Store it as"
                " that, or delete it if the model does not use it."
            )
        starts = np.array([[source.start], [target.start]])
        listed[Relation(*key)] = replace(edges, ends=edges.ends + starts)
    return listed


def _reverses(listed: dict[Relation, ListedEdges]) -> dict[Relation, Relation]:
    """The relation that mirrors each one that has a mirror, which may be itself."""
    found: dict[Relation, Relation] = {}
    for key in sorted(listed, key=lambda key: key.name.startswith("rev_")):
        taken = (*found, *found.values())
        facing = [each for each in listed if (each.target, each.source) == (key.source, key.target)]
        facing.sort(key=lambda each: (each != key.reversed(), each != key))
        mirrors = (
            each for each in facing if each not in taken and listed[key].mirrors(listed[each])
        )
        if key not in taken and (mirror := next(mirrors, None)):
            found[key] = mirror
    return found


def _link_types(
    listed: dict[Relation, ListedEdges],
    reverses: dict[Relation, Relation],
    size: int,
    directed: bool,
) -> tuple[tuple[LinkType, ...], list[Merged], tuple[Relation, ...]]:
    relations = list(listed)
    leading = [key for key in listed if key in reverses or key not in reverses.values()]
    names = [key.name for key in leading]
    types = []
    parts = []
    width = 0
    for key in leading:
        edges = listed[key]
        reverse = reverses.get(key, key if directed or key.source == key.target else key.reversed())
        if reverse not in relations:
            relations.append(reverse)
        one_sided = reverse == key and not directed
        part = merge(
            size,
            edges.ends,
            None,
            directed=not one_sided,
            where=str,
            features=edges.features,
            times=edges.times.values if edges.times else None,
        )
        codes = relations.index(key), relations.index(reverse)
        if key in reverses and reverse != key:
            part = _with_mirror(part, edges, listed[reverse], codes)
        count = 0 if edges.features is None else edges.features.shape[1]
        name = key.name if names.count(key.name) == 1 else "_".join(key)
        types.append(LinkType(name, *codes, tuple(range(width, width + count)), flat=edges.flat))
        width += count
        parts.append(replace(part, notes=[]))
    return tuple(types), parts, tuple(relations)


def _with_mirror(
    part: Merged, edges: ListedEdges, mirror: ListedEdges, codes: tuple[int, int]
) -> Merged:
    """The links with their reverse relation's rows listed too, each tied to its own link."""
    count = edges.ends.shape[1]
    edge = np.empty(count, dtype=np.int64)
    edge[mirror.sorted_rows(mirror.ends[::-1])[1]] = part.listed.edge[
        edges.sorted_rows(edges.ends)[1]
    ]
    forwards = replace(part.listed, relation=np.full(count, codes[0]))
    times = mirror.times.values if mirror.times else None
    backwards = Arcs(mirror.ends, edge, None, mirror.features, np.full(count, codes[1]), times)
    return replace(part, listed=Arcs.joined([forwards, backwards]))
