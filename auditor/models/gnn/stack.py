"""A stack of known layers as a Model."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, compact, dense
from auditor.models.gnn.network import Layer, Network
from auditor.models.gnn.sparse import FeatureMatrix


@dataclass(frozen=True, eq=False)
class Stack:
    """A Model that starts from the features themselves.

    In a typed graph, `encoder` has the layers that each node goes through alone, before any
    message is sent. An excerpt's pools cannot go through those, so `pools` is what they send.
    """

    layers: list[Layer]
    encoder: list[Layer] = field(default_factory=list)
    pools: np.ndarray | None = None

    def to(self, device: str) -> "Stack":
        return replace(self, layers=[layer.to(device) for layer in self.layers])

    def encoded(self, features: Features, node_type: np.ndarray) -> Features:
        """Returns what the first round of messages reads of these nodes."""
        for layer in self.encoder:
            features = alone(layer, dense(features).astype(np.float32), node_type)
        return features

    def network(self, graph: Graph) -> Network:
        first = self.layers[0].weight
        inputs = self.encoded(graph.features, graph.links.node_type)
        inputs = inputs if inputs.dtype == np.float32 else compact(inputs)
        projected = FeatureMatrix(inputs, str(first.device)) @ first
        if self.pools is not None:
            projected[len(projected) - len(self.pools) :] = torch.as_tensor(self.pools)
        return Network(self.layers, projected, graph.links)

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        logits = self.network(graph).logits()
        return logits if nodes is None else logits[nodes]


def parts_of(layer: Layer) -> np.ndarray:
    """Returns a typed layer's weight as (in, parts, out)."""
    return layer.weight.cpu().numpy().reshape(len(layer.weight), -1, layer.bias.shape[1])


def own_parts(layer: Layer, node_type: np.ndarray) -> np.ndarray:
    """Returns the part of a typed layer's weight that each node's own values go through."""
    return len(layer.relations) + node_type * (len(layer.bias) > 1)


def alone(
    layer: Layer, hidden: np.ndarray, node_type: np.ndarray, around: np.ndarray | float = 0
) -> np.ndarray:
    """Returns a typed layer's output, from the nodes' own values and what they gathered."""
    weight = parts_of(layer)
    parts = own_parts(layer, node_type)
    own = np.empty((len(hidden), weight.shape[2]), np.float32)
    for part in np.unique(parts):
        own[parts == part] = hidden[parts == part] @ weight[:, part]
    return activated(layer, own + around, node_type)


def activated(layer: Layer, summed: np.ndarray, node_type: np.ndarray) -> np.ndarray:
    """Returns a typed layer's sums with each type's bias, and through its ReLU."""
    values = summed + layer.bias.cpu().numpy()[node_type * (len(layer.bias) > 1)]
    if not layer.relu:
        return values
    ungated = False if layer.ungated is None else layer.ungated.cpu().numpy()[node_type]
    return np.where(ungated, values, values.clip(min=0))
