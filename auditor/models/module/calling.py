"""How a team's module is called: which tensors its forward takes, and under which names."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from auditor.errors import InputError
from auditor.graph.graph import Arcs, Graph
from auditor.graph.matrices import dense
from auditor.models.module.own_links import own_links
from auditor.models.module.relations import built_for, passed_order
from auditor.spec.model import ModelSpec

BY_POSITION = "*"
SCORED_ENDS, SCORED_FEATURES = "edge_label_index", "edge_label_attr"


@dataclass(frozen=True)
class Convention:
    """One way to call a forward. `weights` and `attributes` name a parameter, or are BY_POSITION.

    `packed` passes one Data or HeteroData, and `adjacency` a sparse adj_t for each edge_index.
    `merged` passes a typed graph as `to_homogeneous` does, with `edge_type`. `whole` keeps
    integer features as integers. `relations` are the positions of those that are passed, in order.
    `alone` passes the features and nothing else. `untyped` passes a graph of one type of node and
    of scored link as tensors. `for_scored` has its parameters for the scored links' ends or
    features.
    """

    precision: str
    whole: bool = False
    packed: bool = False
    alone: bool = False
    adjacency: bool = False
    merged: bool = False
    untyped: bool = False
    for_scored: tuple[str, ...] = ()
    weights: str | None = None
    attributes: str | None = None
    relations: tuple[int, ...] = ()

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.precision)


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool


def conventions(
    module: torch.nn.Module, graph: Graph, arcs: Arcs, spec: ModelSpec
) -> Iterator[Convention]:
    """The ways that this module might take this graph, the likeliest first."""
    schema = graph.links.schema
    every = _parameters(module)
    special = (SCORED_ENDS, SCORED_FEATURES) if schema.anchors else ()
    parameters = [each for each in every if each.name not in special]
    names = [parameter.name for parameter in parameters]
    order = passed_order(module, schema, spec.relations)
    usual = replace(_by_names(parameters, graph, arcs), relations=order)
    usual = replace(usual, for_scored=tuple(e.name for e in every if e.name in special))
    if schema.anchors and usual.merged:
        raise InputError("A module that scores links takes no edge_type. Use dictionaries by type.")
    is_single = schema.anchors and len(order) == 1 and len(schema.node_types) == 2
    if is_single and not built_for(module) and not any(e.endswith("_dict") for e in names):
        yield from (replace(usual, precision=each, untyped=True) for each in _precisions(module))
    sparse = len(names) > 1 and names[1].startswith("adj")
    integers = graph.links.schema.whole or (
        arcs.features is not None and arcs.features.dtype.kind in "iu"
    )
    for precision in _precisions(module):
        for whole in (True, False) if integers else (False,):
            for adjacency in (True, False) if sparse else (False,):
                yield replace(usual, precision=precision, whole=whole, adjacency=adjacency)
    if (usual.packed and not graph.links.schema.typed) or not graph.links.count:
        yield from (Convention(precision, alone=True) for precision in _precisions(module))


def _by_names(parameters: list[Parameter], graph: Graph, arcs: Arcs) -> Convention:
    names = [parameter.name for parameter in parameters]
    if len(names) == 1 and names != [BY_POSITION]:
        return Convention("", packed=True, weights="edge_weight", attributes="edge_attr")
    merged = graph.links.schema.typed and "edge_type" in names
    attributes = next((name for name in names if name in ("edge_attr", "edge_attr_dict")), None)
    weights = "edge_weight" if "edge_weight" in names else BY_POSITION
    third = Parameter(BY_POSITION, True) if BY_POSITION in names[:3] else None
    third = third or next(iter(parameters[2:]), None)
    if arcs.features is None:
        return Convention("", merged=merged, weights=weights)
    free = third and third.name not in ("edge_weight", "edge_type") and arcs.weights is None
    if not attributes and third and free and (third.required or re.search("attr|feat", third.name)):
        attributes = BY_POSITION
    if attributes and weights == BY_POSITION and arcs.weights is None:
        return Convention("", merged=merged, attributes=attributes)
    return Convention("", merged=merged, weights=weights, attributes=attributes)


def _parameters(module: torch.nn.Module) -> list[Parameter]:
    if schema := getattr(module.forward, "schema", None):  # TorchScript
        return [Parameter(each.name, not each.has_default_value()) for each in schema.arguments[1:]]
    return [
        Parameter(
            BY_POSITION if each.kind == each.VAR_POSITIONAL else each.name,
            each.default is each.empty,
        )
        for each in inspect.signature(module.forward).parameters.values()
        if each.kind != each.VAR_KEYWORD
    ]


def _precisions(module: torch.nn.Module) -> list[str]:
    """The precisions of its weights. Double comes first, as rounding cannot be undone."""
    tensors = (*module.parameters(), *module.buffers())
    used = [str(each.dtype).removeprefix("torch.") for each in tensors if each.is_floating_point()]
    return sorted(dict.fromkeys([*used, "float32"]), key=lambda name: name != "float64")


@dataclass(frozen=True, eq=False)
class RelationBlock:
    """One edge_index as it was passed, with our nodes for its sources and for its targets."""

    ends: Tensor
    edge: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    relation: int | None = None


@dataclass(frozen=True, eq=False)
class Call:
    """The arguments for one forward pass, and the numbers of rows that its scores may have.

    Where links are scored, the cases' rows are the last.
    """

    arguments: list[Any]
    keywords: dict[str, Any]
    blocks: list[RelationBlock]
    lengths: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Tensors:
    """One graph in a module's own terms. Within each type, nodes keep their order."""

    graph: Graph
    convention: Convention
    device: str

    @cached_property
    def members(self) -> list[np.ndarray]:
        """Our nodes of each type."""
        links = self.graph.links
        codes = range(len(links.schema.node_types))
        return [np.flatnonzero(links.node_type == code) for code in codes]

    @cached_property
    def merged_order(self) -> np.ndarray:
        """Our nodes, one type after another."""
        return np.concatenate(self.members)

    @cached_property
    def scored_rows(self) -> np.ndarray:
        """Where the scored nodes stand in that order."""
        links = self.graph.links
        return np.flatnonzero(links.node_type[self.merged_order] == links.schema.scored)

    def call(self, arcs: Arcs, scale: Tensor | None = None) -> Call:
        """`scale` multiplies each arc's weight."""
        links = self.graph.links
        if links.schema.scored_link is None:
            return replace(self._call(arcs, scale), lengths=(len(self.scored_rows), links.size))
        ends, own = own_links(self.graph, arcs)
        call = self._call(Arcs.joined([arcs, own]), None)
        relation = links.schema.link_types[links.schema.scored_link].forwards
        named = {
            SCORED_ENDS: self._tensor(self._rank[ends]),
            SCORED_FEATURES: self._attributes(own.taking(np.arange(-ends.shape[1], 0)), relation),
        }
        call.keywords.update({name: named[name] for name in self.convention.for_scored})
        if self.convention.packed:
            store = call.arguments[0]
            store = store if self.convention.untyped else store[links.schema.relations[relation]]
            store.update(named)
        listed = [len(block.edge) for block in call.blocks if block.relation == relation]
        return replace(call, lengths=(*listed, ends.shape[1]))

    def _call(self, arcs: Arcs, scale: Tensor | None) -> Call:
        """`x` is a copy, as a forward may alter it."""
        schema = self.graph.links.schema
        weights = None if arcs.weights is None else self._tensor(arcs.weights.astype(float))
        if scale is not None:
            weights = scale.to(self.convention.dtype) * (1 if weights is None else weights)
        x = {name: each.clone() for name, each in zip(schema.node_types, self._x, strict=True)}
        if not schema.typed:
            block = RelationBlock(
                self._tensor(arcs.ends), arcs.edge, self.members[0], self.members[0]
            )
            return self._passed(x[""], [block], weights, self._attributes(arcs, 0))
        if self.convention.merged:
            return self._merged(list(x.values()), arcs)
        blocks = []
        attributes = {}
        for code in self.convention.relations:
            own = arcs.taking(np.flatnonzero(arcs.relation == code))
            sources, targets = (self.members[end] for end in schema.ends_by(code))
            ends = self._tensor(self._rank[own.ends])
            blocks.append(RelationBlock(ends, own.edge, sources, targets, code))
            if (values := self._attributes(own, code)) is not None:
                attributes[tuple(schema.relations[code])] = values
        if schema.anchors:
            del x[schema.node_types[schema.scored]]
        if self.convention.untyped:
            return self._passed(x.popitem()[1], blocks, None, next(iter(attributes.values()), None))
        return self._passed(x, blocks, None, attributes or None)

    @cached_property
    def _rank(self) -> np.ndarray:
        rank = np.empty(self.graph.links.size, dtype=np.int64)
        for nodes in self.members:
            rank[nodes] = np.arange(len(nodes))
        return rank

    @cached_property
    def _x(self) -> list[Tensor]:
        graph = self.graph
        schema = graph.links.schema
        tensors = []
        for code, nodes in enumerate(self.members):
            own = graph.features[nodes][:, graph.columns_of(code)] if schema.typed else None
            values = dense(graph.features if own is None else own)
            if self.convention.whole and schema.node_types[code] in schema.whole:
                tensors.append(self._tensor(values.round().astype(np.int64)))
            else:
                tensors.append(self._tensor(values if values.dtype.kind == "f" else 1.0 * values))
        return tensors

    def _tensor(self, array: np.ndarray) -> Tensor:
        dtype = self.convention.dtype if array.dtype.kind == "f" else torch.int64
        return torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=self.device)

    def _attributes(self, arcs: Arcs, relation: int) -> Tensor | None:
        link = self.graph.links.schema.link_type_of(relation)
        if arcs.features is None or not link.columns:
            return None
        values = arcs.features[:, link.columns[0] if link.flat else list(link.columns)]
        return self._tensor(values if self.convention.whole else values.astype(float))

    def _merged(self, x: list[Tensor], arcs: Arcs) -> Call:
        width = max(each.shape[1] for each in x)
        padded = [torch.nn.functional.pad(each, (0, width - each.shape[1])) for each in x]
        order = self.merged_order
        numbers = np.argsort(self.convention.relations)
        arcs = arcs.taking(np.argsort(numbers[arcs.relation], kind="stable"))  # for `is_sorted`
        block = RelationBlock(self._tensor(np.argsort(order)[arcs.ends]), arcs.edge, order, order)
        attributes = None if arcs.features is None else self._tensor(arcs.features)
        call = self._passed(torch.cat(padded), [block], None, attributes)
        call.keywords["edge_type"] = self._tensor(numbers[arcs.relation])
        return call

    def _passed(
        self, x: Any, blocks: list[RelationBlock], weights: Tensor | None, attributes: Any
    ) -> Call:
        convention = self.convention
        edges: Any = [block.ends for block in blocks]
        if convention.adjacency:
            edges = [self._adjacency(block, weights) for block in blocks]
            weights = None
        keys = (tuple(self.graph.links.schema.relations[code]) for code in convention.relations)
        edges = dict(zip(keys, edges, strict=True)) if isinstance(x, dict) else edges[0]
        if convention.alone:
            return Call([x], {}, blocks)
        if convention.packed:
            return Call([_packed(x, edges, weights, attributes)], {}, blocks)
        call = Call([x, edges], {}, blocks)
        for name, value in ((convention.weights, weights), (convention.attributes, attributes)):
            if value is not None and name == BY_POSITION:
                call.arguments.append(value)
            elif value is not None and name:
                call.keywords[name] = value
        return call

    def _adjacency(self, block: RelationBlock, weights: Tensor | None) -> Tensor:
        values = self._tensor(np.ones(len(block.edge))) if weights is None else weights
        shape = (len(block.targets), len(block.sources))
        cells = torch.sparse_coo_tensor(block.ends.flip(0), values, shape, check_invariants=False)
        return cells.coalesce().to_sparse_csr()


def _packed(x: Any, edges: Any, weights: Tensor | None, attributes: Any) -> Data | HeteroData:
    if not isinstance(x, dict):
        return Data(x=x, edge_index=edges, edge_weight=weights, edge_attr=attributes)
    data = HeteroData()
    for name, values in (("x", x), ("edge_index", edges), ("edge_attr", attributes or {})):
        data.set_value_dict(name, values)
    return data
