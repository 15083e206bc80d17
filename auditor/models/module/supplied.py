"""A team's own module, as a Model and as a Differentiable."""

import contextlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from auditor.errors import ModelError
from auditor.graph.graph import Arcs, Graph, Links
from auditor.models.module.calling import Call, Convention, Tensors
from auditor.models.module.code import Imports, their_code
from auditor.models.module.messages import Messages, message_passing
from auditor.models.module.output_parsing import Reading
from auditor.models.module.randomness import seeded

AGREEMENT = 1e-4


def agree(left: np.ndarray, right: np.ndarray, within: float = AGREEMENT) -> bool:
    """Whether two sets of logits give the same probabilities, or else the same amounts."""
    if left.shape[1] == 1:
        return bool(np.abs(left - right).max() <= within * np.abs(right).max())
    return bool(np.abs(softmax(left, axis=1) - softmax(right, axis=1)).max() < within)


def probe(links: Links) -> np.ndarray:
    """A fixed half of the edges, for checking how a model answers to deletion."""
    return np.random.default_rng(0).permutation(links.count) % 2 == 1


@dataclass(frozen=True, eq=False)
class Supplied:
    """The module is a private copy, so the team's own object is never touched.

    `masks_by_weight` says that an edge weight of zero equals deletion. `seed` fixes whatever the
    module draws at random.
    """

    module: torch.nn.Module = field(compare=False)
    imports: Imports = field(compare=False)
    graph: Graph
    convention: Convention
    reading: Reading
    device: str = "cpu"
    depth: int = 2
    masks_by_weight: bool = False
    seed: int = 0

    @property
    def links(self) -> Links:
        return self.graph.links

    @cached_property
    def arcs(self) -> Arcs:
        return self.graph.arcs or self.links.arcs().by_receiver()

    @cached_property
    def tensors(self) -> Tensors:
        return Tensors(self.graph, self.convention, self.device)

    @cached_property
    def behaviour(self) -> list[Any]:
        """Stands for the module's code in cache keys."""
        state = [
            tensor.cpu().to_dense().double().numpy()
            for tensor in self.module.state_dict().values()
            if isinstance(tensor, Tensor) and not torch.nn.parameter.is_lazy(tensor)
        ]
        code = [file.read_bytes().hex() for file in self.imports.files]
        return [*state, *code, self.logits(), self.logits(probe(self.links))]

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        logits = replace(self, graph=graph).logits()
        return logits if nodes is None else logits[nodes]

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        with torch.no_grad():
            logits = self.forward(keep).cpu().numpy()
        if not np.isfinite(logits).all():
            removed = "" if keep is None else " once some links are removed"
            raise ModelError(f"The model's output holds NaN or infinity{removed}.")
        return logits

    def forward(self, keep: np.ndarray | None = None) -> Tensor:
        """(nodes, classes), with the edges outside `keep` deleted. Unscored nodes have zeros."""
        arcs = self.arcs if keep is None else self.arcs.keeping(keep | self.links.anchors)
        return self.run(self.tensors.call(arcs))

    def soft_logits(self, mask: Tensor) -> Tensor:
        """Where a zero weight is not deletion, this scales messages, which only approximates it."""
        if not self.masks_by_weight:
            return self.scaling_messages(mask)[0]
        edge = torch.as_tensor(self.arcs.edge % (len(mask) + 1), device=self.device)
        by_arc = torch.cat([mask, mask.new_ones(1)]).index_select(0, edge)
        return self.run(self.tensors.call(self.arcs, by_arc))

    def scaling_messages(self, mask: Tensor) -> tuple[Tensor, np.ndarray]:
        """The logits, and how many messages each link carried."""
        call = self.tensors.call(self.arcs)
        messages = Messages(self.links, call.blocks, self.tensors.merged_order)
        with messages.scaled(self.module, mask):
            return self.run(call), messages.counts[:-1]

    def embeddings(self, mask: Tensor) -> Tensor:
        schema = self.links.schema
        inputs: list[Any] = []

        def record(_: Any, arguments: tuple[Any, ...]) -> None:
            given = arguments[0] if arguments else None
            if isinstance(given, dict):
                given = given.get(schema.node_types[schema.scored])
            given = given[-1] if isinstance(given, tuple) else given
            if isinstance(given, Tensor) and given.dim() == 2 and len(given) in self.row_counts:
                inputs.append(given)

        with contextlib.ExitStack() as hooks:
            for layer in message_passing(self.module):
                hooks.enter_context(layer.register_forward_pre_hook(record))
            logits = self.soft_logits(mask)
        return self._placed(inputs[-1].float()) if self.depth > 1 and inputs else logits

    def on(self, nodes: np.ndarray, links: Links) -> "Supplied":
        return replace(self, graph=self.graph.copied(nodes, links))

    @property
    def row_counts(self) -> tuple[int, int]:
        """An output has a row for each scored node, or for each node of every type."""
        return len(self.tensors.scored_rows), self.links.size

    def returned(self, call: Call) -> Any:
        """Whatever the module's forward returns."""
        fixed = contextlib.nullcontext() if self.module.training else seeded(self.seed, self.device)
        with self.imports.active(), their_code("The model's forward"), fixed:
            return self.module(*call.arguments, **call.keywords)

    def run(self, call: Call) -> Tensor:
        """(nodes, classes) of logits."""
        scores = self.reading.tensor(self.returned(call))
        if len(scores) not in call.lengths:
            thing = "link" if self.links.schema.anchors else "node"
            raise ModelError(
                f"The model's forward must return a row for each {thing} that it is given."
            )
        if self.links.schema.anchors:
            scores = scores[len(scores) - len(self.tensors.scored_rows) :]
        return self._placed(self.reading.logits(scores))

    def _placed(self, rows: Tensor) -> Tensor:
        """The module's rows in our numbering."""
        if not self.links.schema.typed:
            return rows
        if len(rows) == self.links.size:
            rows = rows[torch.as_tensor(self.tensors.scored_rows)]
        scored = torch.as_tensor(self.tensors.members[self.links.schema.scored], device=self.device)
        return rows.new_zeros(self.links.size, rows.shape[1]).index_copy(0, scored, rows)
