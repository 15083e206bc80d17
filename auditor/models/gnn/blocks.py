"""A stack of known layers as a Model, and running it on a large graph in blocks of nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.errors import ModelError
from auditor.graph.graph import Graph, Links
from auditor.graph.matrices import compact
from auditor.graph.products import projected
from auditor.models.gnn.network import Layer, Network
from auditor.models.gnn.sparse import FeatureMatrix
from auditor.work import Work

MESSAGES_AT_ONCE = 2**20
NODE_COST = 8  # a node's own values take as much room as so many messages


@dataclass(frozen=True, eq=False)
class Stack:
    """A Model whose first layer reads the features themselves."""

    layers: list[Layer]

    def network(self, graph: Graph) -> Network:
        first = self.layers[0].weight
        features = graph.features if graph.features.dtype == np.float32 else compact(graph.features)
        return Network(self.layers, FeatureMatrix(features, str(first.device)) @ first, graph.links)

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        logits = self.network(graph).logits()
        return logits if nodes is None else logits[nodes]


@dataclass(frozen=True, eq=False)
class Round:
    """One round of messages, and the dense layers that follow it.

    Messages are gathered on the narrower side of the layer's weight.
    """

    layer: Layer
    dense: list[Layer]

    @property
    def early_weight(self) -> np.ndarray | None:
        """The weight, if it is applied before gathering."""
        weight = self.layer.weight.cpu().numpy()
        return weight if weight.shape[1] < len(weight) else None

    def sent(self, hidden: np.ndarray) -> np.ndarray:
        """What nodes with these values send."""
        return hidden if self.early_weight is None else hidden @ self.early_weight

    def received(self, around: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The nodes' next values, from what they gathered and what they sent themselves."""
        weight = self.layer.weight.cpu().numpy()
        late = self.early_weight is None
        if self.layer.kind == "mean":
            half = weight.shape[1] // 2
            hidden = around @ weight[:, :half] if late else around[:, :half]
            hidden += own @ weight[:, half:] if late else own[:, half:]
        else:
            hidden = (around + own) @ weight if late else around + own
        for position, layer in enumerate([self.layer, *self.dense]):
            hidden = hidden @ layer.weight.cpu().numpy() if position else hidden
            hidden += layer.bias.cpu().numpy()
            hidden = hidden.clip(min=0) if layer.relu else hidden
        return hidden


@dataclass(frozen=True, eq=False)
class Blocks:
    """A stack bound to a whole graph. `sent` is each node's first message, memory-mapped."""

    stack: Stack
    rounds: list[Round]
    links: Links
    sent: np.ndarray

    @classmethod
    def of(cls, stack: Stack, graph: Graph, work: Work) -> "Blocks":
        """Reads every feature once."""
        rounds: list[Round] = []
        for layer in stack.layers:
            if layer.gathers:
                rounds.append(Round(layer, []))
            else:
                rounds[-1].dense.append(layer)
        return cls(stack, rounds, graph.links, projected(graph, rounds[0].early_weight, work))

    @property
    def symmetric(self) -> bool:
        """Whether the first layer scales a message by both ends' degrees."""
        return self.rounds[0].layer.kind == "gcn"

    def logits(
        self,
        keep: np.ndarray | None = None,
        nodes: np.ndarray | None = None,
        work: Work | None = None,
    ) -> np.ndarray:
        """(nodes, classes) for these nodes or for all, with the links outside `keep` deleted."""
        work = work or Work()
        scales = self._scales(keep)
        messages = self.sent
        for position, wanted in enumerate(self._wanted(nodes)):
            blocks = list(self._blocks(wanted))
            shared = (position, messages, keep, scales)
            values = work.stream(self._values, shared, blocks, portable=False)
            for at, (rows, block) in enumerate(zip(blocks, values, strict=True)):
                if not at:
                    messages = np.zeros((self.links.size, block.shape[1]), np.float32)
                messages[rows] = block
        logits = messages if nodes is None else messages[nodes]
        if not np.isfinite(logits).all():
            raise ModelError("The model's output holds NaN or infinity.")
        return logits

    def _scales(self, keep: np.ndarray | None) -> np.ndarray:
        """What a GCN layer multiplies by at each end of a message."""
        links = self.links
        if keep is None:
            degree = links.weighted_degree.astype(float)
        else:
            degree = np.zeros(links.size)
            step = max(MESSAGES_AT_ONCE, links.size)
            for start in range(0, links.count, step):
                kept = start + np.flatnonzero(keep[start:][:step])
                degree += links.keeping(kept).weighted_degree
        return (1 / np.sqrt(1 + degree)).astype(np.float32)

    def _wanted(self, nodes: np.ndarray | None) -> list[np.ndarray]:
        """The nodes whose values are needed after each round."""
        if nodes is None:
            return [np.arange(self.links.size, dtype=np.int32)] * len(self.rounds)
        wanted = [np.unique(nodes)]
        for _ in self.rounds[1:]:
            wanted.insert(0, np.union1d(wanted[0], self.links.incoming[wanted[0]].indices))
        return wanted

    def _blocks(self, nodes: np.ndarray) -> Iterator[np.ndarray]:
        block = np.cumsum(self.links.degree[nodes] + NODE_COST) // MESSAGES_AT_ONCE
        yield from np.split(nodes, 1 + np.flatnonzero(np.diff(block)))

    def _values(
        self,
        position: int,
        messages: np.ndarray,
        keep: np.ndarray | None,
        scales: np.ndarray,
        rows: np.ndarray,
    ) -> np.ndarray:
        """What these nodes send in the next round or, after the last, their logits."""
        layer = self.rounds[position].layer
        arriving = self.links.incoming[rows]
        edges = arriving.data
        shares = np.ones(len(edges), np.float32) if keep is None else keep[edges].astype(np.float32)
        if layer.kind == "gcn" and self.links.weights is not None:
            shares *= self.links.weights[edges]
        gather = sparse.csr_array((shares, arriving.indices, arriving.indptr), arriving.shape)
        gather.eliminate_zeros()
        own = messages[rows]
        if layer.kind == "gcn":
            gather.data *= scales[gather.indices]
            around = scales[rows, None] * (gather @ messages)
            own *= scales[rows, None] ** 2
        elif layer.kind == "mean":
            around = gather @ messages / np.diff(gather.indptr).clip(min=1).astype("f4")[:, None]
        else:
            around = gather @ messages
            own *= layer.own_scale
        hidden = self.rounds[position].received(around, own)
        following = self.rounds[position + 1 :]
        return following[0].sent(hidden) if following else hidden
