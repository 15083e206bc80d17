"""Sparse products whose gradients never need an edges-by-hidden tensor."""

import warnings
from functools import cached_property, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from auditor.graph.graph import Links
from auditor.graph.matrices import Features

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")

VECTOR = 8  # the sampled product is slow on a width that is no multiple of this
Gathers = tuple[tuple[int, str], ...]  # relations, each with whether it is a gcn, a mean or a sum


def _csr(indptr: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.sparse_csr_tensor(indptr, indices, values, shape, check_invariants=False)


def _index(array: np.ndarray, device: str) -> Tensor:
    return torch.as_tensor(array, dtype=torch.int32, device=device)


def _values(array: np.ndarray | None, device: str) -> Tensor | None:
    return None if array is None else torch.as_tensor(array, dtype=torch.float32, device=device)


class FeatureMatrix:
    """Features on a device, ready for repeated products with a trainable weight."""

    def __init__(self, features: Features, device: str) -> None:
        self._features = features
        self._device = device
        self.matrix = self._tensor(features)

    def _tensor(self, features: Features) -> Tensor:
        if isinstance(features, np.ndarray):
            return torch.as_tensor(features, device=self._device)
        rows = features.tocsr()
        values = torch.as_tensor(rows.data, device=self._device)
        indptr = _index(rows.indptr, self._device)
        indices = _index(rows.indices, self._device)
        return _csr(indptr, indices, values, rows.shape)

    @cached_property
    def transposed(self) -> Tensor:
        return self._tensor(self._features.T)

    def __matmul__(self, weight: Tensor) -> Tensor:
        return _Project.apply(weight.contiguous(), self)


class _Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: FeatureMatrix) -> Tensor:
        ctx.features = features
        return features.matrix @ weight

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.features.transposed @ gradients[0].contiguous(), None


class Adjacency:
    """A graph's sparsity patterns on a device: by receiver, and in the edges' own order.

    `receivers` says that only so many of the first nodes receive anything.
    """

    def __init__(self, links: Links, device: str, receivers: int | None = None) -> None:
        self.links = links
        self.device = device
        self.shape = (receivers or links.size, links.size)
        self._typed: dict[tuple[Gathers, int], TypedArcs] = {}
        incoming = links.incoming
        rows = incoming.indptr[: self.shape[0] + 1]
        self.by_receiver = _index(rows, device), _index(incoming.indices, device)
        self.edge_of_arc = _index(incoming.data, device)
        starts = np.searchsorted(links.edges[0], np.arange(links.size + 1))
        self.by_edge = _index(starts, device), _index(links.edges[1], device)
        self.weights = _values(links.strength, device)
        self.pooled = _values(links.pooled, device)

    @cached_property
    def ends(self) -> Tensor:
        """(2, edges)."""
        return torch.as_tensor(np.ascontiguousarray(self.links.edges), device=self.device).long()

    @cached_property
    def node_type(self) -> Tensor:
        return torch.as_tensor(self.links.node_type, device=self.device).long()

    def typed(self, gathers: Gathers, own_parts: int) -> "TypedArcs":
        """The arcs of a typed layer with these relations, and so many parts for a node itself."""
        if (gathers, own_parts) not in self._typed:
            self._typed[gathers, own_parts] = TypedArcs(self.links, gathers, own_parts, self.device)
        return self._typed[gathers, own_parts]

    def whole(self) -> Tensor:
        """The mask that keeps every edge."""
        return torch.ones(self.links.count, device=self.device)


class TypedArcs:
    """A typed layer as one sparse product. Part p of node v's message is row v × parts + p."""

    def __init__(self, links: Links, gathers: Gathers, own_parts: int, device: str) -> None:
        nodes = np.arange(links.size)
        incoming = links.incoming
        receivers = np.repeat(nodes, links.degree)
        relations = links.relation_into(receivers, incoming.data)
        own = len(gathers) + links.node_type * (own_parts > 1)
        blocks = [(nodes, nodes, np.full(links.size, links.count), own)]
        for part, (relation, kind) in enumerate(gathers):
            at = np.flatnonzero(relations == relation)
            ends = (incoming.indices[at], receivers[at])
            blocks.append((*ends, incoming.data[at], np.full(len(at), part)))
            if kind == "gcn":
                at = nodes[links.node_type == links.schema.ends_by(relation)[1]]
                blocks.append((at, at, np.full(len(at), links.count), np.full(len(at), part)))
        sender, receiver, edge, parts = np.hstack([np.stack(each) for each in blocks]).astype(int)
        width = len(gathers) + own_parts
        order = np.argsort(sender * width + parts, kind="stable")
        rows = (sender * width + parts)[order]
        arcs = Links(links.size * width, np.stack([rows, receiver[order]]), directed=True)
        self.adjacency = Adjacency(arcs, device, links.size)
        self._edge = torch.as_tensor(edge[order], device=device)
        self._pooled = _values(links.pooled, device)
        self._sending = torch.as_tensor(rows, device=device)
        self._receiving = torch.as_tensor((receiver * width + parts)[order], device=device)
        kinds = np.array([kind for _, kind in gathers] + ["own"] * own_parts)[parts[order]]
        self._mean = torch.as_tensor(kinds == "mean", device=device)
        self._gcn = torch.as_tensor(kinds == "gcn", device=device)

    def aggregation(self, mask: Tensor) -> "Aggregation":
        """Each relation normalised by its own degrees under the mask."""
        mask = mask if self._pooled is None else mask * self._pooled
        values = torch.cat([mask, mask.new_ones(1)]).index_select(0, self._edge)
        degree = values.new_zeros(self.adjacency.shape[1]).index_add(0, self._receiving, values)
        degree = degree.clamp(min=1)
        receiving = degree.index_select(0, self._receiving)
        symmetric = (receiving * degree.index_select(0, self._sending)).sqrt()
        divisor = receiving.where(self._mean, symmetric.where(self._gcn, 1))
        return Aggregation(self.adjacency, values / divisor)


class Aggregation:
    """Sums each node's senders, every edge scaled by its value. Differentiable in both."""

    def __init__(self, adjacency: Adjacency, values: Tensor) -> None:
        self.adjacency = adjacency
        self.values = values
        self._shape = adjacency.shape
        by_arc = values.detach().index_select(0, adjacency.edge_of_arc)
        self.matrix = _csr(*adjacency.by_receiver, by_arc, self._shape)
        self.by_edge = _csr(*adjacency.by_edge, values.detach(), self._shape[::-1])
        # A baseline on a whole graph keeps the plain product, so that audits rerun to the digit.
        in_any_order = values.requires_grad or adjacency.pooled is not None
        self.times = _bagged if in_any_order else torch.matmul

    def __call__(self, messages: Tensor) -> Tensor:
        return _Aggregate.apply(self.values, messages.contiguous(), self)

    @cached_property
    def degree(self) -> Tensor:
        """(nodes, 1)."""
        return self(self.values.new_ones(self._shape[0], 1))


def _side_by_side(blocks: tuple[Tensor, ...]) -> Tensor:
    """Padded with zeros to whole vectors."""
    spare = -sum(block.shape[1] for block in blocks) % VECTOR
    return torch.cat([*blocks, blocks[0].new_zeros(len(blocks[0]), spare)], dim=1)


def _bagged(matrix: Tensor, dense: Tensor) -> Tensor:
    """The sparse product as an embedding bag, which is up to three times quicker on wide rows."""
    if dense.shape[1] <= 2 * VECTOR:
        return matrix @ dense
    return embedding_bag(
        matrix.col_indices(),
        dense.detach(),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values(),
        include_last_offset=True,
    )


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, messages: Tensor, aggregation: Aggregation) -> Tensor:
        ctx.save_for_backward(messages)
        ctx.by_edge = aggregation.by_edge
        ctx.directed = aggregation.adjacency.links.directed
        ctx.transposed = aggregation.by_edge if ctx.directed else aggregation.matrix
        ctx.times = aggregation.times
        return aggregation.times(aggregation.matrix, messages)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient = gradients[0].contiguous()
        (messages,) = ctx.saved_tensors
        by_value = by_message = None
        if ctx.needs_input_grad[0]:
            pairs = [(messages, gradient)]
            if not ctx.directed:  # one value serves both directions
                pairs.append((gradient, messages))
            if messages.shape[1] % VECTOR:
                sources, targets = zip(*pairs, strict=True)
                pairs = [(_side_by_side(sources), _side_by_side(targets))]
            products = [torch.sparse.sampled_addmm(ctx.by_edge, a, b.T, beta=0) for a, b in pairs]
            by_value = reduce(torch.add, (each.values() for each in products))
        if ctx.needs_input_grad[1]:
            by_message = ctx.times(ctx.transposed, gradient)
        return by_value, by_message, None
