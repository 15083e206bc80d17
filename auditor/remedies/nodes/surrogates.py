"""Differentiable surrogates for the gaps between groups."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from auditor.errors import InputError
from auditor.measures.measure import RateOf
from auditor.statistics.gaps import pairwise_slopes

SMOOTHING = 0.01


def smooth_gap(means: Tensor, present: Tensor) -> Tensor:
    """The mean absolute difference over pairs of groups, smooth at 0. Both are (groups, ...)."""
    pairs = present[:, None] & present[None]
    sizes = ((means[:, None] - means[None]) ** 2 + SMOOTHING**2).sqrt() - SMOOTHING
    count = present.sum(dim=0)
    return (sizes * pairs).sum(dim=(0, 1)) / (count * (count - 1)).clamp(min=1)


def pairwise_bound(
    own: Tensor, members: Mapping[int, np.ndarray], groups: np.ndarray, weights: np.ndarray
) -> Tensor:
    """Eq. 8 for each class's `members`, summed with its weight (Liu et al. 2022, Eq. 9).

    `own` is (nodes,): each one's probability of its own class. `groups` are codes from 0.
    """
    scores = own.detach().cpu().double().numpy()
    slopes = np.zeros(len(own))
    for label, nodes in members.items():
        if (found := pairwise_slopes(scores[nodes], groups[nodes])) is not None:
            slopes[nodes] = weights[label] * found
    return own @ torch.as_tensor(slopes, dtype=own.dtype, device=own.device)


def gap_loss(scores: Tensor, labels: Any, groups: Any) -> Tensor:
    """Returns `pairwise_bound` on a team's own tensors, as `auditor.gap_loss` describes it."""
    if not isinstance(scores, Tensor) or scores.dim() not in (1, 2):
        raise InputError("scores must be a tensor of shape (nodes, classes) or (nodes,).")
    if scores.dim() == 1 or scores.shape[1] == 1:
        scores = torch.stack([1 - scores.ravel(), scores.ravel()], dim=1)
    if not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("scores must be probabilities. Pass logits.softmax(dim=1), or a sigmoid.")
    classes, codes = (_numbers(each) for each in (labels, groups))
    if not len(classes) == len(codes) == len(scores):
        raise InputError("labels and groups must have one value for each row of scores.")
    if (
        classes.dtype.kind not in "biuf"
        or (classes >= scores.shape[1]).any()
        or (classes % 1 > 0).any()
    ):
        raise InputError(f"labels must be classes from 0 to {scores.shape[1] - 1}, or −1.")
    is_known = classes >= 0
    if codes.dtype.kind in "if":
        is_known &= codes >= 0
    codes = pd.factorize(codes)[0]
    classes = np.where(is_known & (codes >= 0), classes, -1).astype(int)
    members = {label: np.flatnonzero(classes == label) for label in range(scores.shape[1])}
    own = scores.gather(1, torch.as_tensor(classes.clip(0), device=scores.device)[:, None])[:, 0]
    return pairwise_bound(own, members, codes, np.ones(len(members)))


def _numbers(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values).ravel()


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
