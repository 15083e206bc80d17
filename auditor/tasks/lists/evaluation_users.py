"""Users with links to be found, how well lists find them, and the rows that they give."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.measures import recommendation
from auditor.measures.measure import Quality
from auditor.results.findings import Change
from auditor.results.options import Price
from auditor.statistics.list_rows import Audience, ItemRows, ListRows, UserRows, slots
from auditor.statistics.ratio_estimator import mean
from auditor.statistics.rows import Trust
from auditor.tasks.cases import Cases
from auditor.tasks.requirement import Requirement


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


class Lister(Protocol):
    """A recommender's outputs."""

    def lists(self, users: EvaluationUsers) -> np.ndarray:
        """Returns (users, k) of items."""


@dataclass(frozen=True, eq=False)
class UserCases(Cases[Lister]):
    """The users of `everyone` at the positions `measured`. Any others chose the remedy."""

    everyone: EvaluationUsers
    measured: np.ndarray
    trust: Trust = field(default_factory=Trust)

    @classmethod
    def of(cls, everyone: EvaluationUsers, trust: Trust | None = None) -> "UserCases":
        return cls(everyone, np.arange(len(everyone.users)), trust or Trust())

    def __len__(self) -> int:
        return len(self.measured)

    @cached_property
    def users(self) -> EvaluationUsers:
        return self.everyone.among(self.measured)

    def lists(self, outputs: Lister) -> np.ndarray:
        """Returns these users' lists."""
        return outputs.lists(self.everyone)[self.measured]

    def rows(self, outputs: Lister, requirement: Requirement) -> ListRows:
        everyone = self.everyone
        grouping = requirement.grouping
        members = np.arange(len(grouping.codes)) if requirement.measure.of_items else everyone.users
        shared = requirement.columns(members)
        shared.update(clusters=members, trust=self.trust)
        if requirement.measure.of_items:
            lists = self.lists(outputs)
            segments = {
                " & ".join(each.by): (each.likeliest[self.users.users], each.names)
                for each in requirement.audiences
            }
            audience = Audience(lists, self.users.wanted, len(everyone.users) - len(self), segments)
            return ItemRows(**shared, values=audience.filled, audience=audience)
        values = np.full(len(members), np.nan)
        values[everyone.tested] = everyone.quality(
            outputs.lists(everyone), requirement.measure.quality
        )
        chose = ~np.isin(np.arange(len(members)), self.measured)
        return UserRows(**shared, values=values).setting_aside(chose, "chose_remedy")

    def ndcg(self, outputs: Lister) -> np.ndarray:
        """Returns the NDCG of each of these users who has a link to be found."""
        return self.users.ndcg(self.lists(outputs))

    def quality(self, outputs: Lister) -> float | None:
        """Returns the mean NDCG."""
        values = self.ndcg(outputs)
        return float(values.mean()) if len(values) else None

    def quality_change(self, before: Lister, after: Lister, seed: int) -> Change | None:
        found = mean(self.ndcg(after) - self.ndcg(before), (-1, 1))
        return Change(value=found.value, interval=found.interval) if found else None

    def price(self, before: Lister, after: Lister, requirement: Requirement) -> Price:
        """Where the requirement is on items, returns the move in each group's share of slots."""
        if not requirement.measure.of_items:
            return Price()
        grouping = requirement.grouping
        was, now = (
            slots(self.lists(each), grouping.codes, len(grouping.names)).sum(axis=0)
            for each in (before, after)
        )
        moves = now / max(now.sum(), 1) - was / max(was.sum(), 1)
        return Price(moves=dict(zip(grouping.names, moves, strict=True)))

    def differ(self, before: Lister, after: Lister) -> bool:
        return not np.array_equal(self.lists(before), self.lists(after))
