"""The rows of a recommender: its users, for quality, or its items, for exposure."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateOf
from auditor.results.doubts import Reason
from auditor.statistics.left_out import fifths
from auditor.statistics.population import SMALL_GROUP, Selection, select
from auditor.statistics.rows import Possible, Rows


@dataclass(frozen=True, eq=False)
class UserSums:
    """Each group's mean is a column's sum in `values` over its sum in `weights`.

    Both are (users, groups), and users are independent. `largest` is the most that one user can
    add to each group's sum.
    """

    values: np.ndarray
    weights: np.ndarray
    largest: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """NaN for a group with nobody in it."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.values.sum(axis=0) / self.weights.sum(axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListRows(Rows):
    """`values` has a number for each row, or NaN for one that cannot be measured."""

    values: np.ndarray

    @abstractmethod
    def sums(self, measure: Measure) -> UserSums:
        """Returns what each user adds to each group's mean."""

    def terms(self, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
        return ~np.isnan(self.values), np.nan_to_num(self.values)

    def possible(self, rate: RateOf) -> Possible:
        lowest, highest = (np.nan_to_num(self.values, nan=end) for end in (0, 1))
        return Possible(np.ones(len(self), dtype=bool), lowest, highest)

    def traits(self) -> Iterator[np.ndarray]:
        yield np.where(np.isnan(self.values), NONE, self.values > 0)
        yield fifths(self.values)

    @property
    def scores(self) -> np.ndarray:
        return self.values

    def lacking(self, needs_outcomes: bool) -> dict[Reason, np.ndarray]:
        return super().lacking(needs_outcomes) | {"no_test_link": np.isnan(self.values)}


class UserRows(ListRows):
    """Each user's value is their list's quality, from 0 to 1. It needs a test link."""

    def sums(self, measure: Measure) -> UserSums:
        """With strata, each group takes one mix of those that all groups are in."""
        tested = self.subset(~np.isnan(self.values))
        weights = (tested.groups[:, None] == np.arange(len(self.names))).astype(float)
        if tested.strata is not None:
            counts = np.stack([np.bincount(tested.strata, each) for each in weights.T], axis=1)
            shared = (counts[:, counts.any(axis=0)] > 0).all(axis=1)
            mix = counts.sum(axis=1) * shared
            weights *= (mix[:, None] / np.maximum(counts, 1))[tested.strata]
        return UserSums(tested.values[:, None] * weights, weights, weights.max(axis=0, initial=0))


@dataclass(frozen=True, eq=False)
class Audience:
    """Some users' `lists`, as (users, k) padded with NONE, and the (users, items) they `wanted`.

    So many further users were held out, but `chose_remedy`. `segments` has each grouping of the
    users: their codes, and the groups' names.
    """

    lists: np.ndarray
    wanted: sparse.csr_array
    chose_remedy: int = 0
    segments: dict[str, tuple[np.ndarray, list[str]]] = field(default_factory=dict)

    @property
    def filled(self) -> np.ndarray:
        """How many slots each item fills."""
        shown = self.lists[self.lists != NONE]
        return np.bincount(shown, minlength=self.wanted.shape[1]).astype(float)

    @property
    def selection(self) -> Selection:
        """Exposure counts everybody who has a list."""
        unlisted = np.append((self.lists == NONE).all(axis=1), [False] * self.chose_remedy)
        chose = np.arange(len(unlisted)) >= len(self.lists)
        return select(len(chose), {"no_output": unlisted.astype(bool), "chose_remedy": chose})


@dataclass(frozen=True, eq=False, kw_only=True)
class ItemRows(ListRows):
    """Each item's value is the number of slots that it fills in the `audience`'s lists."""

    audience: Audience

    def kept(self) -> Self:
        """Lists name items by position, so an item that is set aside stays, with no group."""
        if self.dropped is None:
            return self
        return replace(self, groups=np.where(self.dropped == NONE, self.groups, NONE), dropped=None)

    def by_audience(self) -> Iterator[tuple[str, str, Self]]:
        whole = self.audience
        for grouping, (codes, names) in () if self.is_part else whole.segments.items():
            for code, name in enumerate(names):
                if len(users := np.flatnonzero(codes == code)) >= SMALL_GROUP:
                    own = Audience(whole.lists[users], whole.wanted[users])
                    yield (
                        grouping,
                        name,
                        replace(self, audience=own, values=own.filled, is_part=True),
                    )

    def in_stratum(self, name: str, among: str | None = None) -> tuple[Self, int]:
        seen = {(grouping, group): rows for grouping, group, rows in self.by_audience()}
        if among is None or (among, name) not in seen:
            return super().in_stratum(name, among)
        return seen[among, name], len(seen)

    def sums(self, measure: Measure) -> UserSums:
        """An item's exposure is relative to an average item's, or else to what users wanted."""
        lists = self.audience.lists
        filled = slots(lists, self.groups, len(self.names))
        if measure.against_demand:
            members = self.groups[:, None] == np.arange(len(self.names))
            demand = self.audience.wanted @ members.astype(float)
            worth = np.full(len(self.names), demand.sum() / max(filled.sum(), 1))
            return UserSums(filled * worth, demand, lists.shape[1] * worth)
        worth = self.sizes().sum() / np.maximum(self.sizes(), 1)
        total = np.repeat(filled.sum(axis=1, keepdims=True), len(self.names), axis=1)
        return UserSums(filled * worth, total, lists.shape[1] * worth)


def slots(lists: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Returns (users, groups): how many of each list's items are in each of `count` groups."""
    own = np.append(groups, NONE)[lists]
    cells = np.arange(len(lists))[:, None] * (count + 1) + own + 1
    return np.bincount(cells.ravel(), minlength=len(lists) * (count + 1)).reshape(-1, count + 1)[
        :, 1:
    ]
