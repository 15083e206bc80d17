"""Differentiable stand-ins for the gaps between groups."""

from collections.abc import Callable

import torch
from torch import Tensor

from auditor.statistics.sample import RateOf

SMOOTHING = 0.01


def smooth_gap(means: Tensor, present: Tensor) -> Tensor:
    """The mean absolute difference over pairs of groups, smooth at 0. Both are (groups, ...)."""
    pairs = present[:, None] & present[None]
    sizes = ((means[:, None] - means[None]) ** 2 + SMOOTHING**2).sqrt() - SMOOTHING
    count = present.sum(dim=0)
    return (sizes * pairs).sum(dim=(0, 1)) / (count * (count - 1)).clamp(min=1)


def group_gaps(rates: list[RateOf], classes: Tensor, groups: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from (nodes, classes) probabilities to each rate's gap.

    `classes` is (nodes, classes), one-hot or soft. A negative group is left out.
    """
    everyone = torch.ones_like(classes[:, 0])
    populations = [
        {"tpr": classes[:, rate.label], "fpr": 1 - classes[:, rate.label]}.get(rate.kind, everyone)
        for rate in rates
    ]
    inside = torch.stack(populations, dim=1) * (groups >= 0)[:, None]
    groups = groups.clamp(min=0)
    empty = inside.new_zeros(int(groups.max()) + 1, len(rates))
    sizes = empty.index_add(0, groups, inside)
    labels = torch.tensor([rate.label for rate in rates], device=classes.device)

    def gaps(probabilities: Tensor) -> Tensor:
        if rates[0].kind == "accuracy":
            values = (probabilities * classes).sum(dim=1, keepdim=True)
        else:
            values = probabilities.index_select(1, labels)
        means = empty.index_add(0, groups, inside * values) / sizes.clamp(min=0.5)
        return smooth_gap(means, sizes >= 0.5)

    return gaps
