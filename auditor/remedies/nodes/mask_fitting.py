"""Learning one value for each edge, with the model frozen (Liu et al. 2022, Eq. 8 to 10)."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auditor.measures.classification import TRUE_POSITIVES
from auditor.models.gnn.adam import Adam
from auditor.models.model import Differentiable
from auditor.remedies.nodes.mask_loss import LossWeights, Target
from auditor.remedies.nodes.surrogates import group_gaps, pairwise_bound
from auditor.results.record import Array
from auditor.work import counted

START = 2.0
RATE = 0.4
FINAL_TEMPERATURE = 0.3  # the sigmoid sharpens as it goes, so that the cut at 0 changes little
DECISION_TEMPERATURE = 0.25


@dataclass(frozen=True, eq=False)
class Mask:
    """An edge whose logit is at most 0 is removed."""

    logits: Array

    def keep(self, share: float = 1.0) -> np.ndarray:
        """Removes only this share of the edges that the mask would, the lowest logits first."""
        cut = np.flatnonzero(self.logits <= 0)
        keep = np.ones(len(self.logits), dtype=bool)
        keep[cut[np.argsort(self.logits[cut], kind="stable")[: round(share * len(cut))]]] = False
        return keep


class Objective:
    """The loss. Gaps are expectations: a node counts towards each class that it may be in."""

    def __init__(self, target: Target, weights: LossWeights, device: str) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        self._target = target
        self._weights = weights
        self._nodes = tensor(target.nodes)
        self._labels = tensor(target.labels)
        self._offsets = tensor(target.offsets)
        self._likeliest = self._labels.argmax(dim=1, keepdim=True)
        self._gaps = group_gaps(target.rates, self._labels, tensor(target.groups))
        by_rate = [target.class_weights[r.label] if r.kind.per_class else 1 for r in target.rates]
        self._rate_weights = tensor(np.array(by_rate, dtype=np.float32))
        likeliest = np.where(target.groups >= 0, target.labels.argmax(axis=1), -1)
        labels = [rate.label for rate in target.rates if rate.kind == TRUE_POSITIVES]
        self._members = {label: np.flatnonzero(likeliest == label) for label in labels}

    def __call__(self, logits: Tensor, mask: Tensor) -> Tensor:
        weights = self._weights
        logits = logits.index_select(0, self._nodes)
        logits = logits.T.contiguous()  # a softmax along a short last axis is slow
        logs = logits.log_softmax(dim=0).T
        probabilities = logs.exp()
        decisions = ((logits + self._offsets[:, None]) / DECISION_TEMPERATURE).softmax(dim=0).T
        gaps = weights.scores * self._gaps(probabilities) + weights.decisions * self._gaps(
            decisions
        )
        loss = gaps @ self._rate_weights + weights.removal * (1 - mask.mean())
        if weights.pairwise:
            loss = loss + weights.pairwise * self.pairwise(probabilities)
        return loss - weights.entropy * (self._labels * logs).sum(dim=1).mean()

    def pairwise(self, probabilities: Tensor) -> Tensor:
        """Eq. 9, with each node in its likeliest class."""
        own = probabilities.gather(1, self._likeliest)[:, 0]
        return pairwise_bound(own, self._members, self._target.groups, self._target.class_weights)


@functools.singledispatch
def objective_of(
    target: Any, weights: LossWeights, device: str
) -> Callable[[Tensor, Tensor], Tensor]:
    """Returns the loss, of logits and a mask, for this kind of target."""
    return Objective(target, weights, device)


def has_gradient(model: Differentiable) -> bool:
    mask = torch.ones(model.links.count, device=model.device, requires_grad=True)
    return model.soft_logits(mask).requires_grad


def softened(logits: Tensor, temperature: float) -> Tensor:
    """Values in (0, 1), kept clear of the subnormal numbers that slow a processor."""
    return (logits / temperature).clamp(min=-25).sigmoid()


class Masked:
    """A model under a mask that has a value for each removable edge alone."""

    def __init__(self, model: Differentiable) -> None:
        self._model = model
        self.edges = torch.as_tensor(np.flatnonzero(model.links.removable), device=model.device)

    def padded(self, values: Tensor, other: float) -> Tensor:
        """A value for every edge."""
        count = self._model.links.count
        if len(values) == count:
            return values
        return values.new_full([count], other).index_copy(0, self.edges, values)

    def logits(self, mask: Tensor) -> Tensor:
        return self._model.soft_logits(self.padded(mask, 1))


def fit_mask(model: Differentiable, target: Any, steps: int, weights: LossWeights) -> Mask:
    """A free value for each link that may be removed, which its copies share."""
    objective = objective_of(target, weights, model.device)
    masked = Masked(model)
    links = model.links
    originals, codes = np.unique(links.originals[links.removable], return_inverse=True)
    of_copies = None if links.cases is None else torch.as_tensor(codes, device=model.device)

    def by_edge(values: Tensor) -> Tensor:
        return values if of_copies is None else values.index_select(0, of_copies)

    logits = torch.full(originals.shape, START, device=model.device, requires_grad=True)
    # An edge's gradient shrinks as the graph grows, so Adam's epsilon must too.
    optimiser = Adam([logits], RATE, epsilon=1e-4 / len(logits))
    for step in counted(steps):
        mask = softened(logits, FINAL_TEMPERATURE ** (step / steps))
        optimiser.minimise(objective(masked.logits(by_edge(mask)), mask))
    return Mask(masked.padded(by_edge(logits.detach()), START).cpu().numpy())
