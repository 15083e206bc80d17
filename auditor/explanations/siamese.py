"""Edge masks that explain why two graphs are similar (after Chen et al. 2021).

This works for any pair of graphs and any differentiable similarity. Both graphs' masks are held
in one vector, the left graph's edges first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from auditor.models.gnn.adam import Adam
from auditor.results.explanations import MaskQuality

STEPS = 80
RATE = 0.15
SPARSITY = 0.1
ASCENT_RATE = 0.5
ADJACENT_SLACK = 0.5
KEPT_SHARE = 0.5

Constraint = Callable[[Tensor], Tensor]  # holds where every entry is at most 0


def cosine(left: Tensor, right: Tensor) -> Tensor:
    return torch.cosine_similarity(left, right, dim=0)


@dataclass(frozen=True, eq=False)
class Pair:
    """`edges` holds each graph's (2, edges). `embed` maps a mask to the (2, width) embeddings."""

    edges: tuple[np.ndarray, np.ndarray]
    embed: Callable[[Tensor], Tensor]
    similarity: Callable[[Tensor, Tensor], Tensor] = cosine

    @property
    def sizes(self) -> list[int]:
        return [side.shape[1] for side in self.edges]

    @cached_property
    def whole(self) -> Tensor:
        return self.embed(torch.ones(sum(self.sizes))).detach()

    def loss(self, mask: Tensor) -> Tensor:
        """How far masking moves the pair's similarity."""
        return (self.similarity(*self.embed(mask)) - self.similarity(*self.whole)).abs()

    def self_loss(self, mask: Tensor) -> Tensor:
        """How far masking moves each graph's similarity to itself."""
        sides = zip(self.whole, self.embed(mask), strict=True)
        return (
            torch.stack([self.similarity(w, w) - self.similarity(w, m) for w, m in sides])
            .abs()
            .sum()
        )

    def adjacent(self) -> Tensor:
        """(2, pairs): the edges that share a node."""
        ends = np.hstack([2 * side + at for at, side in enumerate(self.edges)]).T
        shared = (ends[:, None, :, None] == ends[None, :, None, :]).any(axis=(2, 3))
        return torch.as_tensor(np.stack(np.nonzero(np.triu(shared, 1))))

    def harden(self, mask: Tensor) -> Tensor:
        """The stronger half of each graph's edges."""
        ranks = [
            side.argsort(descending=True, stable=True).argsort() for side in mask.split(self.sizes)
        ]
        return torch.cat([rank < KEPT_SHARE * len(rank) for rank in ranks])


def learn(
    start: Tensor, loss: Callable[[Tensor], Tensor], constraint: Constraint | None = None
) -> Tensor:
    """Descends on a sparse mask and ascends on the constraint's multipliers."""
    logits = torch.logit(start, eps=1e-3).requires_grad_()
    optimiser = Adam([logits], RATE)
    multipliers = torch.zeros(())
    for _ in range(STEPS):
        mask = logits.sigmoid()
        total = loss(mask).cpu() + SPARSITY * mask.mean()
        if constraint is not None:
            excess = constraint(mask)
            multipliers = (multipliers + ASCENT_RATE * excess.detach()).clamp(min=0)
            total = total + multipliers @ excess
        optimiser.minimise(total)
    return logits.detach().sigmoid()


def self_masks(pair: Pair) -> Tensor:
    """Stage 1. The domain constraint is that adjacent edges get close values."""
    first, second = pair.adjacent()

    def too_far_apart(mask: Tensor) -> Tensor:
        return (mask.index_select(0, first) - mask.index_select(0, second)).abs() - ADJACENT_SLACK

    return learn(torch.full((sum(pair.sizes),), 0.5), pair.self_loss, too_far_apart)


def snx(pair: Pair, own: Tensor) -> Tensor:
    """Stage 2, bounded above by the self-masks."""
    return learn(own, pair.loss, lambda mask: mask - own)


def quality(pair: Pair, mask: Tensor, own: Tensor) -> MaskQuality:
    """Measured on the edges shown. Conformity is their Jaccard overlap with the self-mask's."""
    kept = pair.harden(mask)
    own_kept = pair.harden(own)
    with torch.no_grad():
        return MaskQuality(
            faithfulness_loss=float(pair.loss(kept.float())),
            conformity=float((kept & own_kept).sum() / (kept | own_kept).sum()),
            violation=float((mask - own).max().clamp(min=0)),
        )
