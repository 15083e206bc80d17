"""What the audit needs from a model that it can run, and how scores become decisions."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from scipy.special import softmax

from auditor.data.graph import Links


class Classifier(Protocol):
    """A frozen model, bound to one graph. A mask holds one value in [0, 1] for each edge."""

    @property
    def links(self) -> Links: ...

    @property
    def device(self) -> str: ...

    @property
    def depth(self) -> int:
        """How many hops a node's output can reach."""

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        """(nodes, classes), with the edges outside `keep` really deleted."""

    def soft_logits(self, mask: torch.Tensor) -> torch.Tensor:
        """(nodes, classes), differentiable in the mask."""

    def embeddings(self, mask: torch.Tensor) -> torch.Tensor:
        """What enters the last round of message passing; with one round, the logits."""

    def on(self, nodes: np.ndarray, links: Links) -> "Classifier":
        """The same model on another graph, whose node i is a copy of `nodes[i]`."""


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
