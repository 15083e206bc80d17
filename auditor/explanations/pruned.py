"""A network's values in float64, everywhere or in one node's neighbourhood."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.models.gnn.network import Network


@dataclass(frozen=True, eq=False)
class Steps:
    """The messages into some nodes in one layer, those from the nodes themselves last.

    `row` is the receiver's position among them, `edge` is NONE for a node's own message, and
    `part` says which part of the layer's weight the message went through.
    """

    row: np.ndarray
    sender: np.ndarray
    edge: np.ndarray
    part: np.ndarray
    weight: np.ndarray


class Pruned:
    """A network's layers evaluated in float64, on the edges in `keep`.

    `inputs` holds each layer's values before its ReLU.
    """

    def __init__(self, network: Network, keep: np.ndarray) -> None:
        self.layers = network.layers
        self.links = links = network.links
        self.keep = keep.copy()
        self.weights = [layer.weight.cpu().double().numpy() for layer in self.layers]
        self.biases = [layer.bias.cpu().double().numpy() for layer in self.layers]
        self.projected = network.projected.cpu().numpy()
        self._pooled = np.ones(links.count, "f4") if links.pooled is None else links.pooled
        self._strength = self._pooled if links.weights is None else links.weights
        typed = any(layer.relations for layer in self.layers)
        self._degree = np.zeros(links.size)
        self._weighted_degree = np.zeros(links.size)
        self._degree_by_relation = np.zeros(
            (len(links.schema.relations) if typed else 0, links.size)
        )
        self._count(np.flatnonzero(keep), 1)
        nodes = np.arange(links.size, dtype=np.int32)
        self.inputs: list[np.ndarray] = []
        hidden = self.projected.astype(float)
        for position in range(len(self.layers)):
            messages = hidden @ self.weights[position] if position else hidden
            steps = self.steps(position, nodes)
            self.inputs.append(self._summed(position, nodes, steps, steps.sender, messages))
            hidden = self._activated(position, nodes, self.inputs[-1])
        self.logits = hidden

    def steps(self, position: int, nodes: np.ndarray) -> Steps:
        """Every message that these nodes get in this layer, with weight 0 if its edge is gone."""
        layer = self.layers[position]
        rows = np.arange(len(nodes), dtype=np.int32)
        none = np.full(len(nodes), NONE, dtype=np.int32)
        blocks = []
        if layer.gathers:
            row, sender, edge = self._incoming(nodes)
            receiver = nodes[row]
            if layer.kind != "typed":
                weight = self.edge_weights(position, receiver, sender, edge)
                blocks.append((row, sender, edge, np.zeros(len(row), np.int8), weight))
            relations = self.links.relation_into(receiver, edge) if layer.relations else None
        for part, (relation, kind) in enumerate(layer.relations):
            degree = self._degree_by_relation[relation]
            at = np.flatnonzero(relations == relation)
            scale = _normalisation(kind, degree, receiver[at], sender[at])
            weight = self.keep[edge[at]] * self._pooled[edge[at]] * scale
            blocks.append((row[at], sender[at], edge[at], np.full(len(at), part), weight))
            if kind == "gcn":
                at = rows[self.links.node_type[nodes] == self.links.schema.ends_by(relation)[1]]
                weight = 1 / (degree[nodes[at]] + 1)
                blocks.append((at, nodes[at], none[at], np.full(len(at), part), weight))
        own_part = len(layer.relations) + self._bias_row(position, nodes) + (layer.kind == "mean")
        blocks.append((rows, nodes, none, own_part, self.own_weights(position, nodes)))
        return Steps(*map(np.concatenate, zip(*blocks, strict=True)))

    def edge_weights(
        self, position: int, receivers: np.ndarray, senders: np.ndarray, edges: np.ndarray
    ) -> np.ndarray:
        """The weight of each message along an edge, in a layer that is not typed."""
        kind = self.layers[position].kind
        if kind != "gcn":
            scale = _normalisation(kind, self._degree, receivers, senders)
            return self.keep[edges] * self._pooled[edges] * scale
        scale = _normalisation(kind, self._weighted_degree, receivers, senders)
        return self.keep[edges] * self._strength[edges] * scale

    def own_weights(self, position: int, nodes: np.ndarray) -> np.ndarray:
        """The weight of each node's message to itself."""
        layer = self.layers[position]
        if layer.kind == "gcn":
            return 1 / (self._weighted_degree[nodes] + 1)
        return np.full(len(nodes), layer.own_scale)

    def parts(self, position: int, messages: np.ndarray) -> np.ndarray:
        """(rows, parts, out), from rows that have been through all of the layer's weight."""
        return messages.reshape(len(messages), -1, self.biases[position].shape[-1])

    def bias(self, position: int, nodes: np.ndarray | int) -> np.ndarray:
        """The bias of each node's type."""
        bias = self.biases[position]
        return bias if bias.ndim == 1 else bias[self._bias_row(position, nodes)]

    def gated(self, position: int, nodes: np.ndarray | int) -> np.ndarray | bool:
        """Which of each node's values go through a ReLU."""
        layer = self.layers[position]
        if layer.ungated is None:
            return layer.relu
        return ~layer.ungated.cpu().numpy()[self.links.node_type[nodes]]

    def restoring(self, node: int, edges: np.ndarray) -> np.ndarray:
        """One node's logits with some deleted edges put back, from its neighbourhood alone."""
        self.keep[edges] = True
        self._count(edges, 1)
        try:
            return self._at(len(self.layers) - 1, np.array([node]))[0]
        finally:
            self.keep[edges] = False
            self._count(edges, -1)

    def _count(self, edges: np.ndarray, sign: float) -> None:
        counts = sign * self._pooled[edges].astype(float)
        for receivers in self.links.edges[int(self.links.directed) :, edges]:
            np.add.at(self._degree, receivers, counts)
            np.add.at(self._weighted_degree, receivers, sign * self._strength[edges].astype(float))
            if len(self._degree_by_relation):
                relations = self.links.relation_into(receivers, edges)
                np.add.at(self._degree_by_relation, (relations, receivers), counts)

    def _incoming(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if len(nodes) == 1:
            sender, edge = self.links.senders(nodes[0])
            return np.zeros(len(edge), dtype=np.int32), sender, edge
        rows = self.links.incoming[nodes]
        row = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(rows.indptr))
        return row, rows.indices, rows.data

    def _bias_row(self, position: int, nodes: np.ndarray | int) -> np.ndarray:
        by_type = self.biases[position].ndim == 2 and len(self.biases[position]) > 1
        return self.links.node_type[nodes] * int(by_type)

    def _activated(self, position: int, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.where(self.gated(position, nodes), np.maximum(values, 0), values)

    def _summed(
        self, position: int, nodes: np.ndarray, steps: Steps, rows: np.ndarray, messages: np.ndarray
    ) -> np.ndarray:
        """`rows` gives each step's sender's row in `messages`."""
        parts = self.parts(position, messages)
        columns = rows.astype(np.int64) * parts.shape[1] + steps.part
        shape = (len(nodes), len(parts) * parts.shape[1])
        gather = sparse.coo_array((steps.weight, (steps.row, columns)), shape)
        return gather.tocsr() @ parts.reshape(shape[1], -1) + self.bias(position, nodes)

    def _at(self, position: int, nodes: np.ndarray) -> np.ndarray:
        steps = self.steps(position, nodes)
        needed, rows = np.unique(steps.sender, return_inverse=True)
        if position:
            messages = self._at(position - 1, needed) @ self.weights[position]
        else:
            messages = self.projected[needed].astype(float)
        return self._activated(
            position, nodes, self._summed(position, nodes, steps, rows, messages)
        )


def _normalisation(
    kind: str, degree: np.ndarray, receivers: np.ndarray, senders: np.ndarray
) -> np.ndarray:
    if kind == "gcn":
        return 1 / np.sqrt((degree[receivers] + 1) * (degree[senders] + 1))
    return 1 / np.maximum(degree[receivers], 1) if kind == "mean" else np.ones(len(receivers))
