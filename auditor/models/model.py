"""What the audit needs from a model, and how scores become decisions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self, runtime_checkable

import numpy as np
from scipy.special import softmax

from auditor.codes import NONE
from auditor.graph.graph import Graph, Links

if TYPE_CHECKING:
    from torch import Tensor


class Model(Protocol):
    """Anything that scores the nodes of a graph like the audited one."""

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        """Logits of shape (nodes, classes), for these nodes or else for all."""


class Bound(Protocol):
    """A frozen model bound to one graph, whose links can be removed."""

    @property
    def links(self) -> Links: ...

    @property
    def depth(self) -> int:
        """How many hops a node's output can reach."""

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        """(nodes, classes), with the edges outside `keep` really deleted."""

    def on(self, nodes: np.ndarray, links: Links) -> Self:
        """The same model on another graph, whose node i is a copy of `nodes[i]`."""


@runtime_checkable
class Differentiable(Bound, Protocol):
    """A bound model with a gradient for a mask, which has a value for each edge."""

    @property
    def device(self) -> str: ...

    def soft_logits(self, mask: "Tensor") -> "Tensor":
        """(nodes, classes), differentiable in the mask."""

    def embeddings(self, mask: "Tensor") -> "Tensor":
        """What enters the last round of message passing; with one round, the logits."""


@dataclass(frozen=True)
class DecisionRule:
    """The likeliest class or, given a cut-off, `score_class` from that probability up."""

    score_class: int | None = None
    cutoff: float | None = None

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.score_class is None or self.cutoff is None:
            return probabilities.argmax(axis=-1)
        reached = probabilities[..., self.score_class] >= self.cutoff
        return np.where(reached, self.score_class, 1 - self.score_class)

    def offsets(self, classes: int) -> np.ndarray:
        """Added to the logits, these make the decision their argmax."""
        offsets = np.zeros(classes, dtype=np.float32)
        if self.score_class is not None and self.cutoff is not None:
            offsets[self.score_class] = np.log((1 - self.cutoff) / self.cutoff)
        return offsets

    def outputs(self, logits: np.ndarray) -> "Outputs":
        probabilities = softmax(logits.astype(np.float64), axis=1)
        return Outputs(self.decide(probabilities), probabilities)

    def logits(self, outputs: "Outputs") -> np.ndarray:
        """Logits that give these outputs."""
        return np.log(np.maximum(outputs.scores, 1e-30))


@dataclass(frozen=True)
class AmountRule(DecisionRule):
    """A model's one output is an amount, or that less `centre` over `spread`.

    Its outputs hold the amounts as their one column of scores.
    """

    centre: float = 0
    spread: float = 1

    def outputs(self, logits: np.ndarray) -> "Outputs":
        amounts = self.centre + self.spread * logits.astype(np.float64)
        return Outputs(np.where(np.isnan(amounts[:, 0]), NONE, 0), amounts)

    def logits(self, outputs: "Outputs") -> np.ndarray:
        return (outputs.scores - self.centre) / self.spread


RULES = {"amount": AmountRule}  # by `model.output`, where that is not a class's score


@dataclass(frozen=True, eq=False)
class Outputs:
    """A decision for each node and, unless only decisions were recorded, (nodes, classes)."""

    decisions: np.ndarray
    probabilities: np.ndarray | None

    @property
    def scores(self) -> np.ndarray:
        if self.probabilities is None:
            raise ValueError("only decisions were recorded")
        return self.probabilities
