"""A finding on a recommender's lists, with its account of who is counted and its doubts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.results.doubts import Doubt, Reason
from auditor.results.findings import Estimate, Finding
from auditor.results.record import Interval, Subject
from auditor.statistics.left_out import Suspect, are_many, fifths, suspects
from auditor.statistics.mean_bounds import mean_limits, ratio_reach
from auditor.statistics.means import Means
from auditor.statistics.population import STRAY_GROUP, Selection, are_small, select
from auditor.statistics.verdicts import finding_of
from auditor.tasks.lists.evaluation_users import EvaluationUsers, ListRequirement


@dataclass(frozen=True, eq=False)
class ListAssessment:
    """One requirement on some users' lists. Its members are users or, for exposure, items.

    `chose_remedy` is how many further users were held out, and are not among these.
    """

    evaluation: EvaluationUsers
    lists: np.ndarray
    requirement: ListRequirement
    chose_remedy: int = 0

    def finding(self, subject: Subject, doubts: list[Doubt]) -> Finding:
        """`doubts` are those on the test as a whole."""
        grouping = self.requirement.grouping
        criterion = self.requirement.criterion
        about = (grouping.key, criterion, subject, self._rows.population)
        unassessed = [f"group “{name}” has nobody with a test link" for name in self._absent]
        means = self._means
        if (ratio := means.ratio()) is None or (worst := means.worst_pair) is None:
            reason = "every group scores zero, so there is no ratio"
            if not means.pairs.size:
                reason = "fewer than two groups could be measured"
            return finding_of(*about, doubts, reason=reason, unassessed=unassessed)
        low, high = ratio.interval
        left_out = self._left_out(ratio)
        doubts = [*doubts, *left_out]
        if high >= criterion.limit:
            doubts += self._what_could_hide_a_breach(ratio)
            low = min([low, *(each.bounds[0] for each in left_out if each.bounds)])
        return finding_of(
            *about,
            doubts,
            ratio.value,
            (0 if unassessed else low, high),
            worse_off=means.names[worst[0]] if ratio.value < 1 else None,
            compared=tuple(means.names[group] for group in worst),
            beyond_chance=high < 1,
            comparisons=means.pairs.shape[1],
            unassessed=unassessed,
        )

    @cached_property
    def _means(self) -> Means:
        return self.evaluation.compared(self.lists, self.requirement)

    @cached_property
    def _groups(self) -> np.ndarray:
        """Each member's group."""
        return self.evaluation.members(self.requirement)

    @cached_property
    def _values(self) -> np.ndarray:
        """Each member's value: NaN for a user with no test link, and an item's count of slots."""
        if self.requirement.of_items:
            return np.bincount(self.lists[self.lists != NONE], minlength=len(self._groups))
        values = np.full(len(self._groups), np.nan)
        values[self.evaluation.tested] = self.evaluation.quality(
            self.lists, self.requirement.criterion.measure.quality
        )
        return values

    @cached_property
    def _small(self) -> np.ndarray:
        return self.evaluation.small(self.requirement)

    @cached_property
    def _sizes(self) -> np.ndarray:
        """Each group's members, measured or not."""
        return np.bincount(self._groups[self._groups != NONE], minlength=len(self._small))

    @property
    def _members_lacking(self) -> dict[Reason, np.ndarray]:
        return {
            "no_test_link": np.isnan(self._values),
            "unknown_group": self._groups == NONE,
            "small_group": np.append(self._small, False)[self._groups],
        }

    @cached_property
    def _members(self) -> Selection:
        return select(len(self._groups), self._members_lacking)

    @cached_property
    def _rows(self) -> Selection:
        """Of the held-out users. Exposure counts everybody who has a list."""
        lacking = self._members_lacking
        if self.requirement.of_items:
            lacking = {"no_output": (self.lists == NONE).all(axis=1)}
        size = len(self.lists) + self.chose_remedy
        lacking = {reason: np.resize(rows, size) for reason, rows in lacking.items()}
        return select(size, lacking | {"chose_remedy": np.arange(size) >= len(self.lists)})

    @cached_property
    def _absent(self) -> list[str]:
        """The groups with nobody measured, unless they have only a few members anyway."""
        measured = self._groups[(self._groups != NONE) & ~np.isnan(self._values)]
        empty = np.bincount(measured, minlength=len(self._sizes)) == 0
        if self.requirement.criterion.measure.against_demand:
            empty |= ~self._means.weights.any(axis=0)
        excused = are_small(self._sizes, self._means.reference) & (self._sizes > 0)
        return [self._means.names[group] for group in np.flatnonzero(empty & ~excused)]

    def _left_out(self, ratio: Estimate) -> list[Doubt]:
        values = self._values
        served = np.where(np.isnan(values), NONE, values > 0)
        traits: dict[Reason, list[np.ndarray]] = {
            "no_test_link": [self._groups],
            "unknown_group": [served, fifths(values)],
        }
        members = suspects(self._members, traits)
        unlisted: list[Suspect] = suspects(self._rows, {"no_output": []})
        if not members and not unlisted:
            return []
        outside = np.zeros(len(values), dtype=bool)
        for each in members:
            outside |= self._members.left_out[each.reason]
        limits = mean_limits(values, self._groups, self._members.counted, outside, len(self._sizes))
        for each in unlisted:  # every slot of the missing lists could go to any one group
            limits[1] += each.rows * self.evaluation.k / np.maximum(self._sizes, 1)
        measure = self.requirement.criterion.measure
        if measure.against_demand:  # from slots for each item to slots for each wanted link
            demand = np.maximum(self._means.weights.sum(axis=0), 1)
            unplaced = outside[self.evaluation.wanted.indices].sum()
            limits *= [self._sizes / (demand + unplaced), (self._sizes + outside.sum()) / demand]
        reach = ratio_reach(self._means, ratio, limits)
        gaps: Interval = measure.as_interval(ratio.interval)
        if not reach.could_change_verdict(gaps, self.requirement.allowed_gap):
            return []
        bounds = measure.as_interval(reach.bounds)
        doubts = [each.doubt(bounds, of_items=self.requirement.of_items) for each in members]
        return doubts + [each.doubt(bounds) for each in unlisted]

    def _what_could_hide_a_breach(self, ratio: Estimate) -> Iterator[Doubt]:
        requirement = self.requirement
        limit = requirement.criterion.limit
        if grouping := requirement.grouping.unpooled:
            apart = self.evaluation.compared(self.lists, replace(requirement, grouping=grouping))
            own = apart.ratio()
            if own and own.value < limit and own.interval[1] < max(ratio.value, limit):
                names = [apart.names[group] for group in apart.worst_pair or ()]
                yield Doubt(kind="pooled_breach", division="group", names=names, value=own.value)
        if self._absent:
            yield Doubt(kind="not_compared", division="group", names=self._absent)
        if names := [self._means.names[group] for group in self._small_groups_that_matter()]:
            yield Doubt(kind="small_group", division="group", names=names)

    def _small_groups_that_matter(self) -> Iterator[int]:
        """Those that are clearly apart, or that have many members and are not shown to pass."""
        limit = self.requirement.criterion.limit
        everyone = self.evaluation.means(self.lists, self.requirement)
        few = self._members.left_out.get("small_group")
        many = few is not None and are_many(few, self._members)
        few_members = are_small(self._sizes, everyone.reference)
        for group in np.intersect1d(np.flatnonzero(self._small), everyone.present):
            own = everyone.among(~self._small | (np.arange(len(self._small)) == group))
            if (ratio := own.ratio()) is None or group not in (own.worst_pair or ()):
                continue
            clear = ratio.value < limit and ratio.interval[1] < 1
            must_pass = many or not few_members[group]
            if (clear and self._sizes[group] >= STRAY_GROUP) or (
                must_pass and ratio.interval[0] < limit
            ):
                yield int(group)
