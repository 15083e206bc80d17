"""Users with links to be found, and how well lists find them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping
from auditor.measures.recommendation import EXPOSURE_RATIO, NDCG_RATIO
from auditor.spec.schema import Criterion
from auditor.statistics.means import Means


@dataclass(frozen=True, eq=False)
class Requirement:
    """One criterion under one grouping, of users or of items."""

    grouping: Grouping
    criterion: Criterion

    @property
    def of_items(self) -> bool:
        return self.criterion.measure is EXPOSURE_RATIO

    @property
    def allowed_gap(self) -> float:
        return 1 - self.criterion.limit

    def __str__(self) -> str:
        name = self.criterion.metric.removesuffix("_ratio").replace("ndcg", "NDCG")
        columns = ["number of links" if each == "degree" else each for each in self.grouping.by]
        return f"the {name} ratio by {' and '.join(columns)}"


@dataclass(frozen=True, eq=False)
class Panel:
    """`wanted` and `had` have a row for each of `users`. Lists are (users, k), padded with NONE."""

    users: np.ndarray
    wanted: sparse.csr_array
    had: sparse.csr_array
    k: int

    @classmethod
    def of(cls, wanted: sparse.csr_array, had: sparse.csr_array, k: int) -> "Panel":
        """The users who have a wanted link, from two (all users, items) matrices."""
        users = np.flatnonzero(np.diff(wanted.indptr))
        return cls(users, wanted[users], had[users], k)

    def among(self, rows: np.ndarray) -> "Panel":
        return replace(self, users=self.users[rows], wanted=self.wanted[rows], had=self.had[rows])

    def hits(self, lists: np.ndarray) -> np.ndarray:
        """(users, k): whether each slot holds a wanted item."""
        rows = np.repeat(np.arange(len(lists)), lists.shape[1])
        found = np.asarray(self.wanted[rows, np.maximum(lists, 0).ravel()])
        return found.reshape(lists.shape) & (lists != NONE)

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        discounts = 1 / np.log2(np.arange(self.k) + 2)
        ideal = np.cumsum(discounts)[np.minimum(np.diff(self.wanted.indptr), self.k) - 1]
        return np.minimum(self.hits(lists) @ discounts / ideal, 1)

    def recall(self, lists: np.ndarray) -> np.ndarray:
        return self.hits(lists).sum(axis=1) / np.diff(self.wanted.indptr)

    def means(
        self, lists: np.ndarray, requirement: Requirement, strata: np.ndarray | None = None
    ) -> Means:
        """What the requirement compares. An item's exposure is relative to an average item's."""
        grouping = requirement.grouping
        if not requirement.of_items:
            is_ndcg = requirement.criterion.measure is NDCG_RATIO
            values = self.ndcg(lists) if is_ndcg else self.recall(lists)
            return Means.by_group(values, grouping.codes[self.users], grouping.names, strata)
        sizes = np.bincount(grouping.codes[grouping.codes != NONE], minlength=len(grouping.names))
        worth = sizes.sum() / sizes
        filled = slots(lists, grouping)
        total = np.repeat(filled.sum(axis=1, keepdims=True), len(sizes), axis=1)
        return Means(filled * worth, total, grouping.names, self.k * worth)


def slots(lists: np.ndarray, grouping: Grouping) -> np.ndarray:
    """(users, groups): how many of each list's items are in each group."""
    groups = np.append(grouping.codes, NONE)[lists]
    return np.stack([(groups == code).sum(axis=1) for code in range(len(grouping.names))], axis=1)
