"""One round of messages into a block of nodes, with the layers that follow it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.graph.graph import Links
from auditor.models.gnn.network import Layer
from auditor.models.gnn.stack import activated, alone, own_parts, parts_of


@dataclass(frozen=True, eq=False)
class Block:
    """The nodes `rows`, and the links that are kept. `scales` is a GCN's, for every node."""

    links: Links
    rows: np.ndarray
    keep: np.ndarray | None
    scales: np.ndarray

    def arriving(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Returns each node's row of `Links.incoming`, and 1 or 0 for each of its links."""
        arriving = self.links.incoming[self.rows]
        if self.keep is None:
            return arriving, np.ones(arriving.nnz, np.float32)
        return arriving, self.keep[arriving.data].astype(np.float32)


def _gather(arriving: sparse.csr_array, shares: np.ndarray) -> sparse.csr_array:
    """Returns the matrix that adds up the senders, without those whose share is zero."""
    cells = (shares, arriving.indices.copy(), arriving.indptr.copy())
    gather = sparse.csr_array(cells, arriving.shape)
    gather.eliminate_zeros()
    return gather


def _counts(gather: sparse.csr_array) -> np.ndarray:
    return np.diff(gather.indptr).clip(min=1).astype(np.float32)[:, None]


@dataclass(frozen=True, eq=False)
class Round:
    """A layer that gathers, and the `dense` ones after it.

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

    def received(self, block: Block, messages: np.ndarray) -> np.ndarray:
        """The block's next values, from what every node sends."""
        around, own = self._gathered(block, messages)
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

    def _gathered(self, block: Block, messages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the nodes get from their senders, and from themselves."""
        arriving, shares = block.arriving()
        kind = self.layer.kind
        if kind == "gcn" and block.links.weights is not None:
            shares *= block.links.weights[arriving.data]
        gather = _gather(arriving, shares)
        own = messages[block.rows]
        if kind == "mean":
            return gather @ messages / _counts(gather), own
        if kind != "gcn":
            return gather @ messages, own * np.float32(self.layer.own_scale)
        gather.data *= block.scales[gather.indices]
        scales = block.scales[block.rows, None]
        return scales * (gather @ messages), own * scales**2


class TypedRound(Round):
    """A mean or a sum for each relation."""

    def received(self, block: Block, messages: np.ndarray) -> np.ndarray:
        layer = self.layer
        weight = parts_of(layer)
        late = self.early_weight is None
        arriving, shares = block.arriving()
        receivers = np.repeat(block.rows, np.diff(arriving.indptr))
        relations = block.links.relation_into(receivers, arriving.data)
        around = np.zeros((len(block.rows), weight.shape[2]), np.float32)
        for part, (relation, kind) in enumerate(layer.relations):
            gather = _gather(arriving, shares * (relations == relation))
            if gather.nnz:
                summed = gather @ messages
                summed = summed @ weight[:, part] if late else self._parts(summed)[:, part]
                around += summed / _counts(gather) if kind == "mean" else summed
        types = block.links.node_type[block.rows]
        own = messages[block.rows]
        if late:
            hidden = alone(layer, own, types, around)
        else:
            own = self._parts(own)[np.arange(len(own)), own_parts(layer, types)]
            hidden = activated(layer, own + around, types)
        for following in self.dense:
            hidden = alone(following, hidden, types)
        return hidden

    def _parts(self, messages: np.ndarray) -> np.ndarray:
        return messages.reshape(len(messages), -1, self.layer.bias.shape[1])


def rounds_of(layers: list[Layer]) -> list[Round]:
    """Returns the layers, of which the first gathers, in rounds."""
    rounds: list[Round] = []
    for layer in layers:
        if layer.gathers:
            rounds.append((TypedRound if layer.kind == "typed" else Round)(layer, []))
        else:
            rounds[-1].dense.append(layer)
    return rounds
