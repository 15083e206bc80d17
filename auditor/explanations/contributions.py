"""Exact contributions of paths to the change in one node's logits, in float64.

Walking back from the explained node, each partial path carries two (width, classes) matrices:
`on_value` multiplies the hidden value before masking, and `on_change` its change. A step whose
weight went from a0 to a1 makes them a0·on_value + (a1 − a0)·on_change and a1·on_change. A ReLU
scales the first by its gate, and the second by DeepLIFT's ratio of changes.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.explanations.pruned import Pruned, Steps
from auditor.models.gnn.network import Network

MAX_KEPT = 150_000
REMEMBERED_NODES = 20_000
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
        terms = self.contributions
        sizes = np.ptp(terms, axis=1) if terms.shape[1] > 1 else np.abs(terms[:, 0])
        kept = np.sort(np.argpartition(-sizes, count)[:count])
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_PATH})


def _joined(blocks: list[Altered]) -> Altered:
    arrays = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in _BY_PATH}
    count = sum(block.count for block in blocks)
    total = np.sum([block.total for block in blocks], axis=0)
    return Altered(**arrays, count=count, total=total)


Step = tuple[int, int, bool]  # the sender, its edge, and whether the weight changed


class Decomposition:
    """A network before and after masking, and the paths by which any node's logits differ."""

    def __init__(self, network: Network, keep: np.ndarray) -> None:
        self.before = Pruned(network, np.ones_like(keep))
        self.after = Pruned(network, keep)
        self.depth = network.depth
        self._classes = self.before.logits.shape[1]
        self._steps = functools.lru_cache(REMEMBERED_NODES)(self._steps_into)

    def paths(self, node: int) -> Altered:
        """Every altered path into the node. Their contributions add up to its change."""
        same = np.eye(self._classes)
        blocks = [self._block(np.empty((0, self._classes)), ())]
        held = 0
        for block in self._walk(len(self.before.layers) - 1, node, np.stack([0 * same, same]), ()):
            blocks.append(block)
            held += len(block.contributions)
            if held > 2 * MAX_KEPT:
                blocks = [_joined(blocks).largest(MAX_KEPT)]
                held = MAX_KEPT
        return _joined(blocks).largest(MAX_KEPT)

    def _steps_into(self, position: int, node: int) -> tuple[Steps, np.ndarray]:
        """The steps before masking, and their weights after it."""
        nodes = np.array([node])
        return self.before.steps(position, nodes), self.after.steps(position, nodes).weight

    def _walk(
        self, position: int, node: int, carried: np.ndarray, path: tuple[Step, ...]
    ) -> Iterator[Altered]:
        """`carried` is (2, width, classes): `on_value`, then `on_change`."""
        before = self.before
        layer = before.layers[position]
        if layer.relu:
            carried = carried * self._multipliers(position, node)[:, :, None]
        already = any(changed for _, _, changed in path)
        if already and (term := before.bias(position, node) @ carried[0]).any():
            yield self._block(term[None], path, bias=True)
        steps, new = self._steps(position, node)
        old = steps.weight
        typed = layer.kind == "typed"  # whose weights have blocks of zeros, which are no paths
        if position == 0:
            messages = before.parts(0, before.projected[steps.sender])
            on_value, on_change = messages[np.arange(len(old)), steps.part].astype(float) @ carried
            terms = old[:, None] * on_value + (new - old)[:, None] * on_change
            changed = old != new
            live = terms.any(axis=1) if typed else changed | already
            last = (steps.sender[live], steps.edge[live], changed[live])
            yield self._block(terms[live], path, last)
            return
        parts = before.parts(position, before.weights[position])
        through = {part: parts[:, part] @ carried for part in set(steps.part.tolist())}
        if not layer.gathers:
            yield from self._walk(position - 1, node, through[steps.part[0]], path)
            return
        columns = (steps.sender.tolist(), steps.edge.tolist(), steps.part.tolist(), old, new)
        for sender, edge, part, a0, a1 in zip(*columns, strict=True):
            on_value, on_change = through[part]
            onward = np.stack([a0 * on_value + (a1 - a0) * on_change, a1 * on_change])
            if not typed or onward.any():
                yield from self._walk(
                    position - 1, sender, onward, (*path, (sender, edge, a0 != a1))
                )

    def _multipliers(self, position: int, node: int) -> np.ndarray:
        old = self.before.inputs[position][node]
        new = self.after.inputs[position][node]
        gate = (old > 0).astype(float)
        crossed = (old > 0) != (new > 0)
        ratio = np.divide(
            np.maximum(new, 0) - old * gate, new - old, out=gate.copy(), where=crossed
        )
        return np.where(self.before.gated(position, node), np.stack([gate, ratio]), 1)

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
