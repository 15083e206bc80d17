"""The mask's loss for amounts. Importing this registers it for an `AmountTarget`."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from auditor.remedies.amounts.mask_target import AmountTarget
from auditor.remedies.nodes.mask_fitting import objective_of
from auditor.remedies.nodes.mask_loss import LossWeights
from auditor.statistics.gaps import pairwise_slopes

SMOOTHING = 1e-3


@objective_of.register
def _objective(
    target: AmountTarget, weights: LossWeights, device: str
) -> Callable[[Tensor, Tensor], Tensor]:
    """Squared error, Eq. 8 on errors within bands of amount, the criterion's gap, and removal."""
    nodes = torch.as_tensor(target.nodes, device=device)
    estimates, contrasts = (
        torch.as_tensor(each, dtype=torch.float32, device=device)
        for each in (target.estimates, target.contrasts)
    )
    bands = [np.flatnonzero(target.bands == band) for band in np.unique(target.bands)]

    def pairwise(errors: Tensor) -> Tensor:
        values = errors.detach().cpu().numpy()
        slopes = np.zeros(len(values), dtype=np.float32)
        for rows in bands:
            if (found := pairwise_slopes(values[rows], target.groups[rows])) is not None:
                slopes[rows] = found / len(bands)
        return errors @ torch.as_tensor(slopes, device=device)

    def loss(logits: Tensor, mask: Tensor) -> Tensor:
        given = target.slope * logits[:, 0].index_select(0, nodes) + target.offset
        errors = given - estimates
        means = target.kind.value(estimates, given) @ contrasts
        gap = ((means - means.mean()) ** 2 + SMOOTHING**2).sqrt().mean() * 2
        total = weights.entropy * (errors**2).mean() + (weights.scores + weights.decisions) * gap
        return total + weights.pairwise * pairwise(errors) + weights.removal * (1 - mask.mean())

    return loss
