"""Users with links to be found, and how well lists find them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping
from auditor.measures.recommendation import EXPOSURE_RATIO, NDCG_RATIO
from auditor.spec.schema import Criterion
from auditor.statistics.means import Means
from auditor.statistics.population import are_small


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
    """`wanted` and `had` have a row for each of `users`. Lists are (users, k), padded with NONE.

    Exposure counts every list. Quality is defined only for the users who are `tested`.
    """

    users: np.ndarray
    wanted: sparse.csr_array
    had: sparse.csr_array
    k: int

    @classmethod
    def of(cls, wanted: sparse.csr_array, had: sparse.csr_array, k: int) -> "Panel":
        """Every user, from two (users, items) matrices."""
        return cls(np.arange(wanted.shape[0]), wanted, had, k)

    @cached_property
    def tested(self) -> np.ndarray:
        """The rows of the users who have a wanted link."""
        return np.flatnonzero(np.diff(self.wanted.indptr))

    def among(self, rows: np.ndarray) -> "Panel":
        return replace(self, users=self.users[rows], wanted=self.wanted[rows], had=self.had[rows])

    def hits(self, lists: np.ndarray) -> np.ndarray:
        """(users, k): whether each slot holds a wanted item."""
        rows = np.repeat(np.arange(len(lists)), lists.shape[1])
        found = np.asarray(self.wanted[rows, np.maximum(lists, 0).ravel()])
        return found.reshape(lists.shape) & (lists != NONE)

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        """For each tested user."""
        discounts = 1 / np.log2(np.arange(self.k) + 2)
        wanted = np.diff(self.wanted.indptr)[self.tested]
        ideal = np.cumsum(discounts)[np.minimum(wanted, self.k) - 1]
        return np.minimum(self.hits(lists)[self.tested] @ discounts / ideal, 1)

    def recall(self, lists: np.ndarray) -> np.ndarray:
        """For each tested user."""
        return self.hits(lists)[self.tested].sum(axis=1) / np.diff(self.wanted.indptr)[self.tested]

    def quality(self, lists: np.ndarray, requirement: Requirement) -> np.ndarray:
        """Whichever of the two the requirement is about."""
        is_ndcg = requirement.criterion.measure is NDCG_RATIO
        return self.ndcg(lists) if is_ndcg else self.recall(lists)

    def members(self, requirement: Requirement) -> np.ndarray:
        """The group of each item, or of each of the panel's users."""
        codes = requirement.grouping.codes
        return codes if requirement.of_items else codes[self.users]

    def small(self, requirement: Requirement) -> np.ndarray:
        """Flags the groups with too few items, or tested users, to set a finding's value."""
        groups = self.members(requirement)
        groups = groups if requirement.of_items else groups[self.tested]
        sizes = np.bincount(groups[groups != NONE], minlength=len(requirement.grouping.names))
        return are_small(sizes, requirement.grouping.reference)

    def compared(
        self, lists: np.ndarray, requirement: Requirement, strata: np.ndarray | None = None
    ) -> Means:
        """The means of the groups that are not small."""
        return self.means(lists, requirement, strata).among(~self.small(requirement))

    def means(
        self, lists: np.ndarray, requirement: Requirement, strata: np.ndarray | None = None
    ) -> Means:
        """Every group's mean. An item's exposure is relative to an average item's."""
        grouping = requirement.grouping
        if not requirement.of_items:
            groups = self.members(requirement)[self.tested]
            means = Means.by_group(self.quality(lists, requirement), groups, grouping.names, strata)
            return replace(means, reference=grouping.reference)
        sizes = np.bincount(grouping.codes[grouping.codes != NONE], minlength=len(grouping.names))
        worth = sizes.sum() / sizes
        filled = slots(lists, grouping)
        total = np.repeat(filled.sum(axis=1, keepdims=True), len(sizes), axis=1)
        return Means(filled * worth, total, grouping.names, self.k * worth, grouping.reference)


def slots(lists: np.ndarray, grouping: Grouping) -> np.ndarray:
    """(users, groups): how many of each list's items are in each group."""
    groups = np.append(grouping.codes, NONE)[lists]
    width = len(grouping.names) + 1
    cells = np.arange(len(lists))[:, None] * width + groups + 1
    return np.bincount(cells.ravel(), minlength=len(lists) * width).reshape(-1, width)[:, 1:]
