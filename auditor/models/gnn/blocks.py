"""Running a stack of known layers on a large graph, in blocks of nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auditor.errors import ModelError
from auditor.graph.excerpt import Excerpt
from auditor.graph.graph import Graph, Links
from auditor.graph.products import projected
from auditor.models.gnn.rounds import Block, Round, rounds_of
from auditor.models.gnn.stack import Stack
from auditor.work import Work

MESSAGES_AT_ONCE = 2**20
NODE_COST = 8  # a node's own values take as much room as so many messages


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
        rounds = rounds_of(stack.layers)
        sent = projected(graph, rounds[0].early_weight, work, stack.encoded)
        return cls(stack, rounds, graph.links, sent)

    def width(self, graph: Graph) -> int:
        """Returns how many values a node of an excerpt takes."""
        first = self.rounds[0].layer
        sent = first.weight.shape[1] if first.kind == "typed" else 0  # a part for each relation
        return max(len(graph.feature_names), sent)

    def for_excerpt(self, excerpt: Excerpt) -> Stack:
        """Returns the stack that scores an excerpt of this graph."""
        if not self.stack.encoder:  # then a pool's features stand for its nodes'
            return self.stack
        first = self.rounds[0]
        pools = (excerpt.shares @ self.sent).astype(np.float32)
        if first.early_weight is None:
            pools = pools @ first.layer.weight.cpu().numpy()
        return replace(self.stack, pools=pools)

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
        messages[self.links.node_type != self.links.schema.scored] = 0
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
        hidden = self.rounds[position].received(Block(self.links, rows, keep, scales), messages)
        following = self.rounds[position + 1 :]
        return following[0].sent(hidden) if following else hidden
