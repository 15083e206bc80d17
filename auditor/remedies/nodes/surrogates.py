"""Differentiable surrogates for the gaps between groups."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor

from auditor.measures.measure import RateOf

SMOOTHING = 0.01


def smooth_gap(means: Tensor, present: Tensor) -> Tensor:
    """The mean absolute difference over pairs of groups, smooth at 0. Both are (groups, ...)."""
    pairs = present[:, None] & present[None]
    sizes = ((means[:, None] - means[None]) ** 2 + SMOOTHING**2).sqrt() - SMOOTHING
    count = present.sum(dim=0)
    return (sizes * pairs).sum(dim=(0, 1)) / (count * (count - 1)).clamp(min=1)


def group_gaps(rates: list[RateOf], classes: Tensor, groups: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from (nodes, classes) probabilities to each rate's gap.

    `classes` is (nodes, classes), one-hot or soft, and zero where the outcome is unknown.
    A negative group is left out.
    """
    known = (classes.sum(dim=1) > 0.5).to(classes.dtype)
    grouped = (groups >= 0).to(classes.dtype)
    groups = groups.clamp(min=0)
    count = int(groups.max()) + 1
    by_kind = [
        (kind, torch.tensor([rate.label for rate in run], device=classes.device))
        for kind, run in itertools.groupby(rates, lambda rate: rate.kind)
    ]
    truths = [classes[:, labels] if kind.per_class else known[:, None] for kind, labels in by_kind]

    def gaps(probabilities: Tensor) -> Tensor:
        found = []
        for (kind, labels), truly in zip(by_kind, truths, strict=True):
            if kind.per_class:
                given = probabilities.index_select(1, labels)
            else:
                given = (probabilities * classes).sum(dim=1, keepdim=True)
            eligible = grouped * known if kind.needs_outcomes else grouped
            counted = kind.counted(truly, given) * eligible[:, None]
            empty = counted.new_zeros(count, len(labels))
            sizes = empty.index_add(0, groups, counted)
            sums = empty.index_add(0, groups, counted * kind.value(truly, given))
            found.append(smooth_gap(sums / sizes.clamp(min=0.5), sizes >= 0.5))
        return torch.cat(found)

    return gaps
