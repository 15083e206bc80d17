"""Ranking the whole catalogue for each user, less what they already have."""

import itertools
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.tasks.lists.catalogue import Catalogue

BLOCK_CELLS = 2**23
SCORED_USERS = 5_000


@dataclass(frozen=True, eq=False)
class Shortlists:
    """Each user's best k items from every group of items, in the order that settles ties.

    All three are (users, groups × k). An empty place has the item NONE and a score of minus
    infinity. No bonus for a group can bring in an item that is not here.
    """

    items: np.ndarray
    scores: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray, scores: np.ndarray, catalogue: Catalogue) -> "Shortlists":
        order = np.argsort(catalogue.tie_rank[items], axis=1)
        scores = np.take_along_axis(scores, order, axis=1)
        items = np.where(np.isfinite(scores), np.take_along_axis(items, order, axis=1), NONE)
        return cls(items, scores, catalogue.item_groupings[0].codes.astype(np.int16)[items])

    def among(self, rows: np.ndarray) -> "Shortlists":
        return Shortlists(self.items[rows], self.scores[rows], self.groups[rows])

    def top_scores(self, k: int) -> np.ndarray:
        """The scores in some users' lists."""
        scores = np.sort(self.scores[:: 1 + len(self.scores) // SCORED_USERS], axis=1)[:, -k:]
        return scores[np.isfinite(scores)].astype(float)

    def lists(self, k: int, bonuses: np.ndarray | None = None) -> np.ndarray:
        """(users, k). A group's bonus decides which items get in, and their scores the order."""
        if bonuses is None:
            best = np.argsort(-self.scores, kind="stable")[:, :k]
        else:
            raised = self.scores + np.append(bonuses, 0)[self.groups]
            best = _highest(raised, k)
            order = np.argsort(-np.take_along_axis(self.scores, best, axis=1), kind="stable")
            best = np.take_along_axis(best, order, axis=1)
        return np.take_along_axis(self.items, best, axis=1)


def _highest(values: np.ndarray, k: int) -> np.ndarray:
    """(rows, k): where each row's highest values are, in order of place. Ties go to the first."""
    if values.shape[1] <= k:
        return np.broadcast_to(np.arange(values.shape[1]), values.shape)
    least = np.partition(values, -k, axis=1)[:, -k, None]
    above = values > least
    tied = values == least
    room = k - above.sum(axis=1, keepdims=True)
    return np.nonzero(above | (tied & (tied.cumsum(axis=1, dtype=np.int32) <= room)))[1].reshape(
        -1, k
    )


class Ranker(Protocol):
    """Anything that scores items for users."""

    def shortlists(
        self, users: np.ndarray, had: sparse.csr_array, k: int, catalogue: Catalogue
    ) -> Shortlists:
        """`had` has a row for each of `users`, and flags the items to leave out."""


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A score is a dot product. A row of NaN is a user with no list, or an item in none."""

    users: np.ndarray
    items: np.ndarray

    def shortlists(
        self, users: np.ndarray, had: sparse.csr_array, k: int, catalogue: Catalogue
    ) -> Shortlists:
        codes = catalogue.item_groupings[0].codes
        known = np.flatnonzero(~np.isnan(self.items[:, 0]))
        order = known[np.lexsort((catalogue.tie_rank[known], codes[known]))]
        starts = np.append(np.unique(codes[order], return_index=True)[1], len(order))
        # Rounding varies along a matrix product, so equal items are scored once, to tie exactly.
        distinct, copies = np.unique(self.items[order], axis=0, return_inverse=True)
        repeats = len(distinct) < len(order)
        costs = np.ascontiguousarray(-(distinct if repeats else self.items[order]).T)
        had = had[:, order]
        items = np.zeros((len(users), k * (len(starts) - 1)), dtype=np.int32)
        scores = np.full(items.shape, -np.inf, dtype=costs.dtype)
        listed = np.flatnonzero(~np.isnan(self.users[users, 0]))
        for rows in np.array_split(listed, 1 + len(listed) * len(order) // BLOCK_CELLS):
            block = self.users[users[rows]] @ costs
            block = block.take(copies.ravel(), axis=1) if repeats else block
            block[had[rows].nonzero()] = np.inf
            for group, (start, stop) in enumerate(itertools.pairwise(starts)):
                count = min(k, stop - start)
                best = start + np.argpartition(block[:, start:stop], count - 1)[:, :count]
                places = slice(group * k, group * k + count)
                items[rows, places] = order[best]
                scores[rows, places] = -np.take_along_axis(block, best, axis=1)
        return Shortlists.of(items, scores, catalogue)


@dataclass(frozen=True, eq=False)
class Listed:
    """Recorded lists, as a user, an item and a score for each row."""

    user: np.ndarray
    item: np.ndarray
    score: np.ndarray

    def shortlists(
        self, users: np.ndarray, had: sparse.csr_array, k: int, catalogue: Catalogue
    ) -> Shortlists:
        grouping = catalogue.item_groupings[0]
        count = len(grouping.names) + 1
        row = np.full(catalogue.users.size, NONE)
        row[users] = np.arange(len(users))
        row = row[self.user]
        kept = np.flatnonzero(row != NONE)
        kept = kept[~np.asarray(had[row[kept], self.item[kept]])] if len(kept) else kept
        cell = row[kept] * count + grouping.codes[self.item[kept]] + 1
        order = np.lexsort((catalogue.tie_rank[self.item[kept]], -self.score[kept], cell))
        cell = cell[order]
        place = np.arange(len(cell)) - np.searchsorted(cell, cell)
        best = place < k
        items = np.zeros((len(users) * count, k), dtype=np.int32)
        scores = np.full(items.shape, -np.inf)
        items[cell[best], place[best]] = self.item[kept[order][best]]
        scores[cell[best], place[best]] = self.score[kept[order][best]]
        return Shortlists.of(
            items.reshape(len(users), -1), scores.reshape(len(users), -1), catalogue
        )


def popular_lists(had: sparse.csr_array, k: int, catalogue: Catalogue) -> np.ndarray:
    """(users, k): the items with the most training links, of those that each user lacks."""
    order = np.lexsort((catalogue.tie_rank, -catalogue.item_degree))
    counts = np.diff(had.indptr)
    lists = np.full((had.shape[0], k), NONE)
    for rows in np.array_split(np.argsort(counts), 1 + len(counts) // 500):
        top = order[: k + counts[rows].max(initial=0)]
        taken = had[rows][:, top].toarray()
        first = np.argsort(taken, kind="stable")[:, :k]
        found = np.where(np.take_along_axis(taken, first, axis=1), NONE, top[first])
        lists[rows, : found.shape[1]] = found
    return lists
