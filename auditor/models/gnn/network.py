"""A GNN as a plain list of layers: the fast path for training, masking and exact paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from auditor.graph.graph import Links
from auditor.graph.matrices import Features
from auditor.models.gnn.sparse import Adjacency, Aggregation, FeatureMatrix, Gathers, TypedArcs


@dataclass(frozen=True, eq=False)
class Layer:
    """Multiplies by `weight` (in, out), gathers from senders, adds `bias`, then maybe a ReLU.

    gcn        symmetric normalisation with self-loops, using any edge weights
    mean       the senders' mean; `weight` is (in, 2 out), its second half for the node itself
    sum        the senders' sum, plus `own_scale` times the node itself
    attention  one GAT head; `attention` is (out, 2), for the sender and the receiver
    dense      no gathering
    typed      the sum of a gcn, mean or sum for each of `relations`, and of the node itself

    A typed layer's `weight` has a part for each of its relations, then one for each row of `bias`,
    which has a row for each type of node or one for all. Its ReLU leaves out `ungated`, which is
    (types, out).
    """

    kind: Literal["gcn", "mean", "sum", "attention", "dense", "typed"]
    weight: Tensor
    bias: Tensor
    relu: bool = False
    dropout: bool = False
    own_scale: float = 1.0
    attention: Tensor | None = None
    relations: Gathers = ()
    ungated: Tensor | None = None

    @property
    def gathers(self) -> bool:
        """Whether it is a round of message passing."""
        return bool(self.relations) if self.kind == "typed" else self.kind != "dense"

    def to(self, device: str) -> "Layer":
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        moved: Any = {name: tensor.to(device) for name, tensor in tensors.items()}
        return replace(self, **moved)


class Propagation:
    """Applies layers on one graph under one mask. A zero in the mask equals deleting the edge."""

    def __init__(self, adjacency: Adjacency, mask: Tensor) -> None:
        self._adjacency = adjacency
        self._mask = mask
        self._by_arcs: dict[TypedArcs, Aggregation] = {}

    @cached_property
    def _plain(self) -> Aggregation:
        pooled = self._adjacency.pooled
        return Aggregation(self._adjacency, self._mask if pooled is None else self._mask * pooled)

    @cached_property
    def _weighted(self) -> Aggregation:
        weights = self._adjacency.weights
        return (
            self._plain if weights is None else Aggregation(self._adjacency, self._mask * weights)
        )

    @cached_property
    def _normaliser(self) -> Tensor:
        return (self._weighted.degree + 1).rsqrt()

    @cached_property
    def _folded(self) -> tuple[Aggregation, Tensor]:
        """A GCN's edges with its normalisation in their values, and each node's own weight.

        A mask's gradient then needs one pass over the hidden values, where scaling needs several.
        """
        adjacency = self._adjacency
        values = self._mask if adjacency.weights is None else self._mask * adjacency.weights
        first, second = adjacency.ends
        degree = values.new_ones(adjacency.links.size).index_add(0, second, values)
        if not adjacency.links.directed:
            degree = degree.index_add(0, first, values)
        scale = degree.rsqrt()
        values = values * scale.index_select(0, first) * scale.index_select(0, second)
        return Aggregation(adjacency, values), 1 / degree[:, None]

    def run(
        self,
        layers: Sequence[Layer],
        projected: Tensor,
        dropout: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """`projected` is the input already multiplied by the first layer's weight."""
        hidden = projected
        for position, layer in enumerate(layers):
            messages = hidden @ layer.weight if position else hidden
            if layer.kind == "typed":
                hidden = self._typed(layer, messages)
            else:
                hidden = self._gather(layer, messages) + layer.bias
            if layer.relu and layer.ungated is not None:
                hidden = hidden.where(layer.ungated[self._adjacency.node_type], hidden.relu())
            elif layer.relu:
                hidden = hidden.relu()
            if layer.dropout and dropout:
                hidden = dropout(hidden)
        return hidden

    def _gather(self, layer: Layer, messages: Tensor) -> Tensor:
        if layer.kind == "gcn" and not len(self._mask):
            return messages
        if layer.kind == "gcn" and self._mask.requires_grad:
            around, own = self._folded
            return around(messages).addcmul(own, messages)
        if layer.kind == "gcn":
            scaled = messages * self._normaliser
            return (self._weighted(scaled) + scaled) * self._normaliser
        if layer.kind == "mean":
            sent, own = messages.chunk(2, dim=1)
            return self._plain(sent) / self._plain.degree.clamp(min=1) + own
        if layer.kind == "sum":
            return self._plain(messages) + layer.own_scale * messages
        if layer.attention is not None:
            return self._attend(messages, messages @ layer.attention)
        return messages

    def _typed(self, layer: Layer, messages: Tensor) -> Tensor:
        arcs = self._adjacency.typed(layer.relations, len(layer.bias))
        if arcs not in self._by_arcs:
            self._by_arcs[arcs] = arcs.aggregation(self._mask)
        bias = layer.bias[self._adjacency.node_type] if len(layer.bias) > 1 else layer.bias
        return self._by_arcs[arcs](messages.reshape(-1, layer.bias.shape[1])) + bias

    def _attend(self, messages: Tensor, scores: Tensor) -> Tensor:
        indptr, source = self._adjacency.by_receiver
        target = torch.repeat_interleave(indptr.diff().long())
        mask = self._mask.index_select(0, self._adjacency.edge_of_arc)
        own = leaky_relu(scores.sum(dim=1), 0.2)
        sent = leaky_relu(
            scores[:, 0].index_select(0, source) + scores[:, 1].index_select(0, target), 0.2
        )
        live = sent.detach().masked_fill(mask == 0, -torch.inf)
        largest = own.detach().scatter_reduce(0, target, live, "amax")
        own = (own - largest).exp()
        sent = (sent - largest.index_select(0, target)).clamp(max=0).exp() * mask
        gathered = sent[:, None] * messages.index_select(0, source)
        total = own.index_add(0, target, sent)[:, None]
        return (own[:, None] * messages).index_add(0, target, gathered) / total


@dataclass(frozen=True, eq=False)
class Network:
    """A Differentiable. The weights are frozen, so the first layer's product is computed once."""

    layers: list[Layer]
    projected: Tensor
    links: Links

    @property
    def device(self) -> str:
        return str(self.projected.device)

    @property
    def depth(self) -> int:
        return sum(layer.gathers for layer in self.layers)

    @property
    def has_exact_paths(self) -> bool:
        return self.depth <= 3 and all(layer.kind != "attention" for layer in self.layers)

    @cached_property
    def _adjacency(self) -> Adjacency:
        return Adjacency(self.links, self.device)

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        if keep is not None:
            return Network(self.layers, self.projected, self.links.keeping(keep)).logits()
        with torch.no_grad():
            return self.soft_logits(self._adjacency.whole()).cpu().numpy()

    def logits_with(
        self, nodes: np.ndarray, features: Features, keep: np.ndarray | None
    ) -> np.ndarray:
        """As `logits`, where `nodes` have other `features`, which the first layer reads."""
        rows = FeatureMatrix(features, self.device) @ self.layers[0].weight
        projected = self.projected.index_copy(0, torch.as_tensor(nodes, device=self.device), rows)
        if keep is not None:
            return Network(self.layers, projected, self.links).logits(keep)
        with torch.no_grad():
            return self._scored(projected, self._adjacency.whole()).cpu().numpy()

    def soft_logits(self, mask: Tensor) -> Tensor:
        return self._scored(self.projected, mask)

    def _scored(self, projected: Tensor, mask: Tensor) -> Tensor:
        logits = Propagation(self._adjacency, mask).run(self.layers, projected)
        schema = self.links.schema
        if not schema.typed:
            return logits
        return logits * (self._adjacency.node_type == schema.scored)[:, None]

    def embeddings(self, mask: Tensor) -> Tensor:
        last = max(at for at, layer in enumerate(self.layers) if layer.gathers)
        layers = self.layers[:last] or self.layers
        return Propagation(self._adjacency, mask).run(layers, self.projected)

    def on(self, nodes: np.ndarray, links: Links) -> "Network":
        return Network(self.layers, self.projected[torch.as_tensor(nodes)], links)
