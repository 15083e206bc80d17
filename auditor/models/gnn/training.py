"""Training a built-in design on the training nodes, keeping its best epoch on validation nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from auditor.errors import InputError
from auditor.graph.graph import TRAIN, VALIDATION, Graph, KnownLabels
from auditor.models.gnn.adam import Adam
from auditor.models.gnn.architectures import Design, Parameters
from auditor.models.gnn.network import Network, Propagation
from auditor.models.gnn.sparse import Adjacency, FeatureMatrix
from auditor.models.gnn.stack import Stack
from auditor.results.record import Array
from auditor.work import counted

LEARNING_RATE = 0.01
WEIGHT_DECAY = 5e-4
# Full-size first steps on wide, unscaled features can switch off every hidden unit for good.
WARM_UP = 20
CLEAR_GAIN = 0.999


@dataclass(frozen=True, eq=False)
class Weights:
    """A built-in Model: a state dict for the design's stock PyG class."""

    design: Design
    state: dict[str, Array]
    epoch: int

    def tensors(self, device: str = "cpu") -> Parameters:
        return {name: torch.tensor(array, device=device) for name, array in self.state.items()}

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        logits = self.network(graph, "cpu").logits()
        return logits if nodes is None else logits[nodes]

    def network(self, graph: Graph, device: str) -> Network:
        layers = self.design.assemble(self.tensors(device))
        relations = len(graph.links.schema.relations)
        width = graph.features.shape[1]
        if len(layers[0].weight) != width or len(layers[0].relations) not in (0, relations):
            raise InputError(
                "The audited model was trained on other features or types of link than this"
                " data has. Give the same ones, in the same order."
            )
        return Stack(layers).network(graph)


class Trainer:
    """One design on one graph, with seeded dropout."""

    def __init__(
        self, graph: Graph, known: KnownLabels, design: Design, seed: int, device: str
    ) -> None:
        self.design = design
        self.device = device
        self._known = known
        self._width = graph.features.shape[1]
        self._relations = len(graph.links.schema.relations)
        self._generator = torch.Generator().manual_seed(seed)
        self._features = FeatureMatrix(graph.features, device)
        adjacency = Adjacency(graph.links, device)
        self._propagation = Propagation(adjacency, adjacency.whole())
        self._nodes = {
            part: torch.as_tensor(known.nodes(part), device=device) for part in (TRAIN, VALIDATION)
        }
        self._labels = torch.as_tensor(known.labels, device=device)
        self._loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
        if known.amounts is not None:
            centre, spread = known.usual_amount
            standardised = (known.amounts[:, None] - centre) / spread
            self._labels = torch.as_tensor(standardised, dtype=torch.float32, device=device)
            self._loss = mse_loss

    def initial(self) -> Parameters:
        classes = len(self._known.classes)
        drawn = self.design.initial(self._width, classes, self._generator, self._relations)
        return {name: tensor.to(self.device).requires_grad_() for name, tensor in drawn.items()}

    def first_layer(self, parameters: Parameters) -> Tensor:
        """Its output before any dropout, which a training pass and a validation pass can share."""
        layer = self.design.assemble(parameters)[0]
        return self._propagation.run([layer], self._features @ layer.weight)

    def logits(
        self, parameters: Parameters, *, dropout: bool, first: Tensor | None = None
    ) -> Tensor:
        hidden = self.first_layer(parameters) if first is None else first
        layer, *rest = self.design.assemble(parameters)
        hidden = self._halve(hidden) if dropout and layer.dropout else hidden
        if not rest:
            return hidden
        return self._propagation.run(
            rest, hidden @ rest[0].weight, self._halve if dropout else None
        )

    def loss(self, logits: Tensor, part: int) -> Tensor:
        nodes = self._nodes[part]
        return self._loss(logits.index_select(0, nodes), self._labels[nodes])

    def snapshot(self, parameters: Parameters, epoch: int) -> Weights:
        state = {name: tensor.detach().cpu().numpy().copy() for name, tensor in parameters.items()}
        return Weights(self.design, state, epoch)

    def _halve(self, hidden: Tensor) -> Tensor:
        scales = torch.rand(hidden.shape, generator=self._generator).lt_(0.5).mul_(2)
        return hidden * scales.to(hidden.device)


def why_untrainable(graph: Graph, known: KnownLabels) -> str | None:
    if not graph.feature_names:
        return "there are no usable feature columns"
    if not len(known.nodes(TRAIN)) or not len(known.nodes(VALIDATION)):
        return "the split has too few training and validation nodes"
    return None


def train(
    graph: Graph,
    known: KnownLabels,
    design: Design,
    seed: int,
    device: str,
    patience: int | None = None,
) -> Weights:
    """The best epoch's weights. With `patience`, it stops after so many with no clear gain."""
    if reason := why_untrainable(graph, known):
        raise InputError(f"No model can be trained: {reason}.")
    trainer = Trainer(graph, known, design, seed, device)
    parameters = trainer.initial()
    optimiser = Adam(parameters.values(), LEARNING_RATE, decay=WEIGHT_DECAY, warm_up=WARM_UP)
    best = None
    least = torch.inf
    gained = 0
    for epoch in counted(design.epochs + 1):
        first = trainer.first_layer(parameters)
        with torch.no_grad():
            loss = float(
                trainer.loss(trainer.logits(parameters, dropout=False, first=first), VALIDATION)
            )
        if epoch and loss < least:
            gained = epoch if loss < CLEAR_GAIN * least else gained
            best = trainer.snapshot(parameters, epoch)
            least = loss
        if epoch == design.epochs or (patience and epoch > max(gained, WARM_UP) + patience):
            break
        optimiser.minimise(
            trainer.loss(trainer.logits(parameters, dropout=True, first=first), TRAIN)
        )
    if best is None:
        raise InputError("Training gave no finite loss. Are some features extremely large?")
    return best
