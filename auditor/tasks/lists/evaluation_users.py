"""Users with links to be found, and how well lists find them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.measures import recommendation
from auditor.measures.measure import Quality
from auditor.population.groups import Grouping
from auditor.statistics.means import Means
from auditor.statistics.population import are_small
from auditor.tasks.requirement import Required


@dataclass(frozen=True, eq=False)
class ListRequirement(Required):
    """One criterion under one grouping, of users or of items."""

    @property
    def of_items(self) -> bool:
        return self.criterion.measure.quality is None


@dataclass(frozen=True, eq=False)
class EvaluationUsers:
    """`wanted` and `had` have a row for each of `users`. Lists are (users, k), padded with NONE.

    Exposure counts every list. Quality is defined only for the users who are `tested`.
    """

    users: np.ndarray
    wanted: sparse.csr_array
    had: sparse.csr_array
    k: int

    @classmethod
    def of(cls, wanted: sparse.csr_array, had: sparse.csr_array, k: int) -> "EvaluationUsers":
        """Every user, from two (users, items) matrices."""
        return cls(np.arange(wanted.shape[0]), wanted, had, k)

    @cached_property
    def tested(self) -> np.ndarray:
        """The rows of the users who have a wanted link."""
        return np.flatnonzero(np.diff(self.wanted.indptr))

    def among(self, rows: np.ndarray) -> "EvaluationUsers":
        return replace(self, users=self.users[rows], wanted=self.wanted[rows], had=self.had[rows])

    def hits(self, lists: np.ndarray) -> np.ndarray:
        """(users, k): whether each slot holds a wanted item."""
        rows = np.repeat(np.arange(len(lists)), lists.shape[1])
        found = np.asarray(self.wanted[rows, np.maximum(lists, 0).ravel()])
        return found.reshape(lists.shape) & (lists != NONE)

    def quality(self, lists: np.ndarray, of_user: Quality | None) -> np.ndarray:
        """A value for each tested user."""
        assert of_user is not None
        return of_user(self.hits(lists)[self.tested], np.diff(self.wanted.indptr)[self.tested])

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        return self.quality(lists, recommendation.ndcg)

    def recall(self, lists: np.ndarray) -> np.ndarray:
        return self.quality(lists, recommendation.recall)

    def members(self, requirement: ListRequirement) -> np.ndarray:
        """The group of each item, or of each of these users."""
        codes = requirement.grouping.codes
        return codes if requirement.of_items else codes[self.users]

    def small(self, requirement: ListRequirement) -> np.ndarray:
        """Flags the groups with too few items, or tested users, to set a finding's value."""
        groups = self.members(requirement)
        groups = groups if requirement.of_items else groups[self.tested]
        sizes = np.bincount(groups[groups != NONE], minlength=len(requirement.grouping.names))
        return are_small(sizes, requirement.grouping.reference)

    def compared(
        self, lists: np.ndarray, requirement: ListRequirement, strata: np.ndarray | None = None
    ) -> Means:
        """The means of the groups that are not small."""
        return self.means(lists, requirement, strata).among(~self.small(requirement))

    def means(
        self, lists: np.ndarray, requirement: ListRequirement, strata: np.ndarray | None = None
    ) -> Means:
        """Every group's mean. An item's exposure is relative to an average item's, or to demand."""
        grouping = requirement.grouping
        if not requirement.of_items:
            groups = self.members(requirement)[self.tested]
            values = self.quality(lists, requirement.criterion.measure.quality)
            means = Means.by_group(values, groups, grouping.names, strata)
            return replace(means, reference=grouping.reference)
        filled = slots(lists, grouping)
        if requirement.criterion.measure.against_demand:
            members = grouping.codes[:, None] == np.arange(len(grouping.names))
            demand = self.wanted @ members.astype(float)
            worth = np.full(len(grouping.names), demand.sum() / max(filled.sum(), 1))
            return Means(filled * worth, demand, grouping.names, self.k * worth, grouping.reference)
        sizes = np.bincount(grouping.codes[grouping.codes != NONE], minlength=len(grouping.names))
        worth = sizes.sum() / sizes
        total = np.repeat(filled.sum(axis=1, keepdims=True), len(sizes), axis=1)
        return Means(filled * worth, total, grouping.names, self.k * worth, grouping.reference)


def slots(lists: np.ndarray, grouping: Grouping) -> np.ndarray:
    """(users, groups): how many of each list's items are in each group."""
    groups = np.append(grouping.codes, NONE)[lists]
    width = len(grouping.names) + 1
    cells = np.arange(len(lists))[:, None] * width + groups + 1
    return np.bincount(cells.ravel(), minlength=len(lists) * width).reshape(-1, width)[:, 1:]
