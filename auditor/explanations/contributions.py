"""Exact contributions of paths to the change in one node's logits, in float64.

Walking back from the explained node, each partial path carries two (width, classes) matrices:
`on_value` multiplies the hidden value before masking, and `on_change` its change. A step whose
weight went from a0 to a1 makes them a0·on_value + (a1 − a0)·on_change and a1·on_change. A ReLU
scales the first by its gate, and the second by DeepLIFT's ratio of changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auditor.explanations.pruned import Pruned
from auditor.graph.graph import NONE
from auditor.models.network import Network

MAX_KEPT = 150_000
_BY_PATH = ("contributions", "nodes", "edges", "reweighted", "bias")


@dataclass(frozen=True, eq=False)
class Altered:
    """Paths into one node. Column t of each (paths, depth) array is the step t + 1 hops out.

    A bias term is a path that stops early, and its remaining `nodes` are NONE. `edges` is NONE
    where a node passes a message to itself. Past MAX_KEPT, the smallest paths are only summed.
    """

    contributions: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray
    reweighted: np.ndarray
    bias: np.ndarray
    count: int
    total: np.ndarray

    def largest(self, count: int) -> "Altered":
        if len(self.contributions) <= count:
            return self
        kept = np.sort(np.argpartition(-np.ptp(self.contributions, axis=1), count)[:count])
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_PATH})


def _joined(blocks: list[Altered]) -> Altered:
    arrays = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in _BY_PATH}
    count, total = (
        sum(block.count for block in blocks),
        np.sum([block.total for block in blocks], 0),
    )
    return Altered(**arrays, count=count, total=total)


Step = tuple[int, int, bool]  # the sender, its edge, and whether the weight changed


class Decomposition:
    def __init__(self, network: Network, keep: np.ndarray) -> None:
        self.before, self.after = Pruned(network, np.ones_like(keep)), Pruned(network, keep)
        self.depth, self._classes = network.depth, self.before.logits.shape[1]

    def paths(self, node: int) -> Altered:
        same = np.eye(self._classes)
        blocks, held = [self._block(np.empty((0, self._classes)), ())], 0
        for block in self._walk(len(self.before.layers) - 1, node, np.stack([0 * same, same]), ()):
            blocks.append(block)
            if (held := held + len(block.contributions)) > 2 * MAX_KEPT:
                blocks, held = [_joined(blocks).largest(MAX_KEPT)], MAX_KEPT
        return _joined(blocks).largest(MAX_KEPT)

    def _walk(
        self, position: int, node: int, carried: np.ndarray, path: tuple[Step, ...]
    ) -> Iterator[Altered]:
        """`carried` is (2, width, classes): `on_value`, then `on_change`."""
        before, layer = self.before, self.before.layers[position]
        if layer.relu:
            carried = carried * self._multipliers(position, node)[:, :, None]
        already = any(changed for _, _, changed in path)
        if already and (term := before.biases[position] @ carried[0]).any():
            yield self._block(term[None], path, bias=True)
        if layer.kind == "dense":
            yield from self._walk(position - 1, node, before.weights[position] @ carried, path)
            return
        others, edges = before.links.senders(node)
        old, new = (
            np.append(
                side.steps(position, node, others, edges), side.own(position, np.array([node]))
            )
            for side in (before, self.after)
        )
        senders, edges, changed = np.append(others, node), np.append(edges, NONE), old != new
        if position == 0:
            sent, kept = before.halves(0, before.projected[senders].astype(float))
            on_value, on_change = np.vstack([sent[:-1], kept[-1:]]) @ carried
            terms = old[:, None] * on_value + (new - old)[:, None] * on_change
            live = changed | already
            yield self._block(terms[live], path, (senders[live], edges[live], changed[live]))
            return
        through = [half @ carried for half in before.halves(position, before.weights[position])]
        for sender, edge, a0, a1 in zip(senders.tolist(), edges.tolist(), old, new, strict=True):
            on_value, on_change = through[edge == NONE]
            onward = np.stack([a0 * on_value + (a1 - a0) * on_change, a1 * on_change])
            yield from self._walk(position - 1, sender, onward, (*path, (sender, edge, a0 != a1)))

    def _multipliers(self, position: int, node: int) -> np.ndarray:
        old, new = self.before.inputs[position][node], self.after.inputs[position][node]
        gate = (old > 0).astype(float)
        crossed = (old > 0) != (new > 0)
        ratio = np.divide(
            np.maximum(new, 0) - old * gate, new - old, out=gate.copy(), where=crossed
        )
        return np.stack([gate, ratio])

    def _block(
        self,
        terms: np.ndarray,
        path: tuple[Step, ...],
        last: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
        *,
        bias: bool = False,
    ) -> Altered:
        steps = np.full((3, len(terms), self.depth), NONE, dtype=np.int32)
        if path:
            steps[:, :, : len(path)] = np.array(path).T[:, None]
        if last is not None:
            steps[:, :, -1] = last
        kinds = np.full(len(terms), bias)
        return Altered(
            terms, steps[0], steps[1], steps[2] == 1, kinds, len(terms), terms.sum(axis=0)
        )
