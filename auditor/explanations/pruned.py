"""A network's values in float64, everywhere or in one node's neighbourhood."""

import numpy as np
from scipy import sparse

from auditor.models.network import Network


class Pruned:
    """A network's layers evaluated in float64, on the edges in `keep`."""

    def __init__(self, network: Network, keep: np.ndarray) -> None:
        self.layers, self.links, self.keep = network.layers, network.links, keep.copy()
        self.weights = [layer.weight.cpu().double().numpy() for layer in self.layers]
        self.biases = [layer.bias.cpu().double().numpy() for layer in self.layers]
        links = self.links
        self._strength = (
            np.ones(links.count, np.float32) if links.weights is None else links.weights
        )
        self._degrees = np.zeros((2, links.size))
        self._count(np.flatnonzero(keep), 1)
        self.projected = network.projected.cpu().numpy()
        self.inputs = [self._everywhere(0, self.projected.astype(float))]
        for position in range(1, len(self.layers)):
            hidden = self._activate(position - 1, self.inputs[-1])
            self.inputs.append(self._everywhere(position, hidden @ self.weights[position]))
        self.logits = self._activate(-1, self.inputs[-1])

    def _count(self, edges: np.ndarray, sign: int) -> None:
        for receivers in self.links.edges[int(self.links.directed) :, edges]:
            np.add.at(self._degrees[0], receivers, float(sign))
            np.add.at(self._degrees[1], receivers, sign * self._strength[edges].astype(float))

    def steps(
        self, position: int, receivers: np.ndarray | int, senders: np.ndarray, edges: np.ndarray
    ) -> np.ndarray:
        """The weight of each message in this layer."""
        kept, kind = self.keep[edges], self.layers[position].kind
        if kind == "gcn":
            degrees = (self._degrees[1, receivers] + 1) * (self._degrees[1, senders] + 1)
            return kept * self._strength[edges] / np.sqrt(degrees)
        return kept / (np.maximum(self._degrees[0, receivers], 1) if kind == "mean" else 1.0)

    def own(self, position: int, nodes: np.ndarray) -> np.ndarray:
        """The weight of each node's message to itself."""
        layer = self.layers[position]
        if layer.kind == "gcn":
            return 1 / (self._degrees[1, nodes] + 1)
        return np.full(len(nodes), layer.own_scale)

    def halves(self, position: int, messages: np.ndarray) -> list[np.ndarray]:
        """What goes to other nodes, and what a node keeps."""
        return np.hsplit(messages, 2) if self.layers[position].kind == "mean" else [messages] * 2

    def _activate(self, position: int, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0) if self.layers[position].relu else values

    def _everywhere(self, position: int, messages: np.ndarray) -> np.ndarray:
        if self.layers[position].kind == "dense":
            return messages + self.biases[position]
        nodes, incoming = np.arange(self.links.size, dtype=np.int32), self.links.incoming
        steps = self.steps(
            position, np.repeat(nodes, self.links.degree), incoming.indices, incoming.data
        )
        sent, kept = self.halves(position, messages)
        gathered = (
            sparse.csr_array((steps, incoming.indices, incoming.indptr), incoming.shape) @ sent
        )
        return gathered + self.own(position, nodes)[:, None] * kept + self.biases[position]

    def restoring(self, node: int, edges: np.ndarray) -> np.ndarray:
        """One node's logits with some deleted edges put back, from its neighbourhood alone."""
        self.keep[edges] = True
        self._count(edges, 1)
        try:
            return self._at(len(self.layers) - 1, np.array([node]))[0]
        finally:
            self.keep[edges] = False
            self._count(edges, -1)

    def _at(self, position: int, nodes: np.ndarray) -> np.ndarray:
        if self.layers[position].kind == "dense":
            summed = self._at(position - 1, nodes) @ self.weights[position]
            return self._activate(position, summed + self.biases[position])
        rows = self.links.incoming[nodes]
        steps = self.steps(
            position, np.repeat(nodes, np.diff(rows.indptr)), rows.indices, rows.data
        )
        needed, local = np.unique(np.concatenate([nodes, rows.indices]), return_inverse=True)
        if position:
            messages = self._at(position - 1, needed) @ self.weights[position]
        else:
            messages = self.projected[needed].astype(float)
        sent, kept = self.halves(position, messages)
        gather = sparse.csr_array(
            (steps, local[len(nodes) :], rows.indptr), (len(nodes), len(needed))
        )
        summed = gather @ sent + self.own(position, nodes)[:, None] * kept[local[: len(nodes)]]
        return self._activate(position, summed + self.biases[position])
