"""Sparse products whose gradients never need an edges-by-hidden tensor."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auditor.graph.graph import Features, Links

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


def _csr(indptr: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.sparse_csr_tensor(indptr, indices, values, shape, check_invariants=False)


def _index(array: np.ndarray, device: str) -> Tensor:
    return torch.as_tensor(array, dtype=torch.int32, device=device)


class FeatureMatrix:
    """Features on a device, ready for repeated products with a trainable weight."""

    def __init__(self, features: Features, device: str) -> None:
        self._features, self._device = features, device
        self.matrix = self._tensor(features)

    def _tensor(self, features: Features) -> Tensor:
        if isinstance(features, np.ndarray):
            return torch.as_tensor(features, device=self._device)
        rows = features.tocsr()
        values = torch.as_tensor(rows.data, device=self._device)
        indptr, indices = _index(rows.indptr, self._device), _index(rows.indices, self._device)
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
    """A graph's sparsity patterns on a device: by receiver, and in the edges' own order."""

    def __init__(self, links: Links, device: str) -> None:
        self.links = links
        self.device = device
        self._by_relation: dict[int, tuple[Adjacency, Tensor]] = {}
        incoming = links.incoming
        self.by_receiver = _index(incoming.indptr, device), _index(incoming.indices, device)
        self.edge_of_arc = _index(incoming.data, device)
        starts = np.searchsorted(links.edges[0], np.arange(links.size + 1))
        self.by_edge = _index(starts, device), _index(links.edges[1], device)
        self.weights = (
            None
            if links.weights is None
            else torch.as_tensor(links.weights, dtype=torch.float32, device=device)
        )

    @cached_property
    def node_type(self) -> Tensor:
        return torch.as_tensor(self.links.node_type, device=self.device).long()

    def of_relation(self, relation: int) -> "tuple[Adjacency, Tensor]":
        """One relation's arcs as a directed graph of their own, and each one's edge."""
        if relation not in self._by_relation:
            links = self.links
            incoming = links.incoming
            receivers = np.repeat(np.arange(links.size), links.degree)
            own = np.flatnonzero(links.relation_into(receivers, incoming.data) == relation)
            own = own[np.argsort(incoming.indices[own], kind="stable")]
            ends = np.stack([incoming.indices[own], receivers[own]])
            arcs = Links(
                links.size, ends, directed=True, schema=links.schema, node_codes=links.node_codes
            )
            edge = _index(incoming.data[own], self.device)
            self._by_relation[relation] = Adjacency(arcs, self.device), edge
        return self._by_relation[relation]

    def whole(self) -> Tensor:
        """The mask that keeps every edge."""
        return torch.ones(self.links.count, device=self.device)


class Aggregation:
    """Sums each node's senders, every edge scaled by its value. Differentiable in both."""

    def __init__(self, adjacency: Adjacency, values: Tensor) -> None:
        self.adjacency, self.values = adjacency, values
        self._shape = (adjacency.links.size,) * 2
        by_arc = values.detach().index_select(0, adjacency.edge_of_arc)
        self.matrix = _csr(*adjacency.by_receiver, by_arc, self._shape)
        self.by_edge = _csr(*adjacency.by_edge, values.detach(), self._shape)

    def __call__(self, messages: Tensor) -> Tensor:
        return _Aggregate.apply(
            self.values,
            messages.contiguous(),
            self.matrix,
            self.by_edge,
            self.adjacency.links.directed,
        )

    @cached_property
    def degree(self) -> Tensor:
        """(nodes, 1)."""
        return self(self.values.new_ones(self._shape[0], 1))


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: Tensor, messages: Tensor, matrix: Tensor, by_edge: Tensor, directed: bool
    ) -> Tensor:
        ctx.save_for_backward(messages)
        ctx.by_edge, ctx.directed = by_edge, directed
        ctx.transposed = by_edge if directed else matrix
        return matrix @ messages

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient, (messages,) = gradients[0].contiguous(), ctx.saved_tensors
        by_value = by_message = None
        if ctx.needs_input_grad[0]:
            source, target = messages, gradient
            if not ctx.directed:  # one value serves both directions
                source, target = torch.cat([source, target], 1), torch.cat([target, source], 1)
            by_value = torch.sparse.sampled_addmm(ctx.by_edge, source, target.T, beta=0).values()
        if ctx.needs_input_grad[1]:
            by_message = ctx.transposed @ gradient
        return by_value, by_message, None, None, None
