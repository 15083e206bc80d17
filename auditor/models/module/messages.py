"""Scaling the messages that a module's PyG layers pass, each by the mask of its own link.

A forward may sort, merge, flip or add edges before a layer sees them. So each message is matched
to its link by the nodes that it joins, as the layer itself is given them.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from auditor.codes import NONE
from auditor.graph.graph import Links
from auditor.models.module.calling import RelationBlock


def message_passing(module: torch.nn.Module) -> list[MessagePassing]:
    return [layer for layer in module.modules() if isinstance(layer, MessagePassing)]


def blocks_among(blocks: list[RelationBlock], values: Any) -> list[RelationBlock]:
    """The blocks whose very tensors are among a layer's arguments."""
    given = [
        each
        for value in values
        for each in (value.values() if isinstance(value, dict) else [value])
    ]
    return [block for value in given for block in blocks if value is block.ends]


class Messages:
    """Follows one forward pass. `counts` is how many messages each link has carried."""

    def __init__(self, links: Links, blocks: list[RelationBlock], merged_order: np.ndarray) -> None:
        self._links = links
        self._blocks = blocks
        self._merged_order = merged_order
        self._scope: list[RelationBlock] = []
        self._current: np.ndarray | None = None
        self.counts = np.zeros(links.count + 1)

    @contextlib.contextmanager
    def scaled(self, module: torch.nn.Module, mask: Tensor) -> Iterator[None]:
        """While this is open, each message is multiplied by its link's value in the mask."""
        values = torch.cat([mask, mask.new_ones(1)])

        def scale(layer: MessagePassing, _: Any, messages: Any) -> Any:
            edge = self._current
            if edge is None or not isinstance(messages, Tensor):
                return None
            if messages.shape[layer.node_dim] != len(edge):
                return None
            shape = [1] * messages.dim()
            shape[layer.node_dim] = -1
            rows = torch.as_tensor(edge % len(values), device=mask.device)
            return messages * values.index_select(0, rows).to(messages.dtype).view(shape)

        with contextlib.ExitStack() as hooks:
            for layer in message_passing(module):
                hooks.enter_context(layer.register_forward_pre_hook(self._enter, with_kwargs=True))
                hooks.enter_context(layer.register_propagate_forward_pre_hook(self._propagate))
                hooks.enter_context(layer.register_message_forward_hook(scale))
            yield

    def _enter(self, _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._scope = blocks_among(self._blocks, [*arguments, *keywords.values()])

    def _propagate(self, layer: MessagePassing, inputs: tuple[Any, ...]) -> None:
        ends = inputs[0]
        listed = isinstance(ends, Tensor) and ends.layout == torch.strided
        self._current = self._edges(ends, layer.flow) if listed else None
        if self._current is not None:
            self.counts += np.bincount(self._current % len(self.counts), minlength=len(self.counts))

    def _edges(self, ends: Tensor, flow: str) -> np.ndarray | None:
        """The link behind each of a layer's edges, or NONE."""
        scope = blocks_among(self._blocks, [ends]) or self._scope
        if len(scope) > 1:  # such as HGTConv, which joins its relations end to end
            edge = np.concatenate([block.edge for block in scope])
            return edge if len(edge) == ends.shape[1] else None
        block = scope[0] if scope else None
        count = len(block.edge) if block else 0
        if block and torch.equal(ends[:, :count], block.ends) and torch.equal(*ends[:, count:]):
            return np.append(block.edge, np.full(ends.shape[1] - count, NONE))
        sources, targets = (block.sources, block.targets) if block else [self._merged_order] * 2
        local = ends.cpu().numpy()
        if (local.max(axis=1, initial=-1) >= (len(sources), len(targets))).any():
            return None
        pairs = np.stack([sources[local[0]], targets[local[1]]])
        return self._between(pairs if flow == "source_to_target" else pairs[::-1], block)

    def _between(self, pairs: np.ndarray, block: RelationBlock | None) -> np.ndarray:
        """The link from each sender to its receiver. Parallel links are taken in turn."""
        links = self._links
        edge = np.unique(block.edge[block.edge != NONE]) if block else np.arange(links.count)
        ends = links.edges[:, edge]
        if not links.directed:
            ends = np.sort(ends, axis=0)
            pairs = np.sort(pairs, axis=0)
        keys = ends[0] * links.size + ends[1]
        order = np.argsort(keys, kind="stable")
        wanted = pairs[0] * links.size + pairs[1]
        first = np.searchsorted(keys[order], wanted)
        count = np.searchsorted(keys[order], wanted, side="right") - first
        turn = np.empty(len(wanted), dtype=np.int64)
        turn[np.argsort(wanted, kind="stable")] = np.arange(len(wanted))
        found = np.append(edge[order], NONE)[first + turn % np.maximum(count, 1)]
        return np.where(count > 0, found, NONE)
