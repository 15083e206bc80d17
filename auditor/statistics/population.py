"""Selecting the rows that a measure counts, and accounting for all the others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from auditor.results.doubts import Population, Reason
from auditor.statistics import copies as tallied

REASONS: tuple[Reason, ...] = get_args(Reason)
SMALL_GROUP = 30
STRAY_GROUP = 5


@dataclass(frozen=True, eq=False)
class Selection:
    """`counted` flags the rows that count. `left_out` flags each other row under one reason."""

    counted: np.ndarray
    left_out: dict[Reason, np.ndarray]
    copies: np.ndarray | None = None  # these two are as in `Rows`
    weights: np.ndarray | None = None

    def count(self, flags: np.ndarray) -> int:
        return tallied.count(flags, self.copies)

    def among(self, reasons: Collection[Reason]) -> np.ndarray:
        """Flags the rows that are left out for any of these reasons."""
        flags = np.zeros_like(self.counted)
        for reason in self.left_out.keys() & set(reasons):
            flags |= self.left_out[reason]
        return flags

    @property
    def population(self) -> Population:
        return Population(
            total=self.count(np.ones_like(self.counted)),
            counted=self.count(self.counted),
            left_out={reason: self.count(rows) for reason, rows in self.left_out.items()},
        )


def select(
    size: int,
    lacking: Mapping[Reason, np.ndarray],
    copies: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Selection:
    """Selects, of `size` rows, those to which no reason applies. Every measure's rows come here."""
    counted = np.ones(size, dtype=bool)
    left_out = {}
    for reason in sorted(lacking, key=REASONS.index):
        rows = lacking[reason] & counted
        if rows.any():
            left_out[reason] = rows
            counted &= ~rows
    return Selection(counted, left_out, copies, weights)


def are_small(sizes: np.ndarray, reference: int | None = None) -> np.ndarray:
    """Flags the groups that are too small, beside the others, to set a finding's value.

    Those have under 30 members and under half as many as the second largest, or else under five
    and under a tenth as many as the largest. The reference group is never small.
    """
    ranked = np.sort(np.concatenate([sizes, 0 * sizes[..., :1], 0 * sizes[..., :1]], axis=-1))
    largest, second = ranked[..., -1:], ranked[..., -2:-1]
    least = np.maximum(np.minimum(SMALL_GROUP, second / 2), np.minimum(STRAY_GROUP, largest / 10))
    small = sizes < np.maximum(least, 1)
    if reference is not None:
        small[..., reference] = sizes[..., reference] == 0
    return small
