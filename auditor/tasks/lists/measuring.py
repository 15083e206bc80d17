"""Findings and their tables, from lists and test links alone, so that `verify` can repeat them."""

from dataclasses import dataclass, field, replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.recommendation import NDCG_RATIO, RECALL_RATIO
from auditor.population.groups import Grouping
from auditor.results.doubts import Doubt
from auditor.results.findings import Change, Estimate, Finding
from auditor.results.lists import ItemGroup, ItemGrouping, Spread, UserGroup, UserGrouping
from auditor.results.record import Subject
from auditor.spec.schema import Criterion
from auditor.statistics.means import mean
from auditor.tasks.lists.evaluation_users import EvaluationUsers, ListRequirement, slots
from auditor.tasks.lists.findings import ListAssessment

ACTIVITY_BANDS = 5


@dataclass(frozen=True, eq=False)
class RankedLists:
    """One subject's lists for some users. `degree` counts each of its users' training links.

    `doubts` are those on the test as a whole, and `chose_remedy` counts the users set aside.
    """

    subject: Subject
    evaluation: EvaluationUsers
    lists: np.ndarray
    degree: np.ndarray
    doubts: list[Doubt] = field(default_factory=list)
    chose_remedy: int = 0

    def among(self, rows: np.ndarray) -> "RankedLists":
        evaluation = self.evaluation.among(rows)
        return replace(
            self, evaluation=evaluation, lists=self.lists[rows], degree=self.degree[rows]
        )

    def tested(self) -> "RankedLists":
        """The users who have a test link."""
        return self.among(self.evaluation.tested)

    def measuring_remedy(self, rows: np.ndarray) -> "RankedLists":
        """These users, with the others set aside for having chosen the remedy."""
        return replace(self.among(rows), chose_remedy=len(self.lists) - len(rows))

    def finding(self, requirement: ListRequirement) -> Finding:
        assessment = ListAssessment(self.evaluation, self.lists, requirement, self.chose_remedy)
        return assessment.finding(self.subject, self.doubts)

    def user_grouping(self, grouping: Grouping) -> UserGrouping:
        """Of the users who have a test link."""
        codes = grouping.codes[self.evaluation.users[self.evaluation.tested]]
        degree = self.degree[self.evaluation.tested]
        ndcg = self.evaluation.ndcg(self.lists)
        recall = self.evaluation.recall(self.lists)
        tenths = np.ceil((10 * ndcg).round(9)).astype(int)
        groups = [
            UserGroup(
                group=name,
                users=own.sum(),
                mean_degree=degree[own].mean() if own.any() else None,
                ndcg=mean(ndcg[own]),
                recall=mean(recall[own]),
                histogram=np.bincount(tenths[own], minlength=11).tolist(),
            )
            for name, own in zip(grouping.names, _members(codes, grouping), strict=True)
        ]
        return UserGrouping(
            grouping=grouping.key,
            subject=self.subject,
            threshold=grouping.threshold,
            unknown=(codes == NONE).sum(),
            groups=groups,
            reference=grouping.reference_name,
            unpooled=grouping.is_unpooled,
            equal_activity={} if "degree" in grouping.by else self._at_equal_activity(grouping),
        )

    def item_grouping(self, grouping: Grouping) -> ItemGrouping:
        """Shares are of the items whose group is known."""
        filled = slots(self.lists, grouping)
        total = filled.sum(axis=1)
        wanted = grouping.codes[self.evaluation.wanted.indices]
        groups = []
        for code, own in enumerate(_members(grouping.codes, grouping)):
            share = None
            if total.any():  # a ratio of sums, as the mean of its linear approximation
                ratio = filled[:, code].sum() / total.sum()
                share = mean(ratio + (filled[:, code] - ratio * total) / total.mean())
            groups.append(
                ItemGroup(
                    group=grouping.names[code],
                    items=own.sum(),
                    catalogue=own.sum() / (grouping.codes != NONE).sum(),
                    test_links=(wanted == code).sum() / max((wanted != NONE).sum(), 1),
                    slots=share,
                )
            )
        return ItemGrouping(
            grouping=grouping.key,
            subject=self.subject,
            threshold=grouping.threshold,
            unknown=(grouping.codes == NONE).sum(),
            reference=grouping.reference_name,
            unpooled=grouping.is_unpooled,
            groups=groups,
        )

    def spread(self) -> Spread:
        items = self.evaluation.wanted.shape[1]
        counts = np.sort(np.bincount(self.lists[self.lists != NONE], minlength=items))
        weights = (2 * np.arange(1, items + 1) - items - 1) / items
        gini = weights @ counts / counts.sum() if counts.any() else None
        return Spread(subject=self.subject, coverage=(counts > 0).mean(), gini=gini)

    def _at_equal_activity(self, grouping: Grouping) -> dict[str, Estimate]:
        degree = self.degree[self.evaluation.tested]
        cuts = np.quantile(degree, np.arange(1, ACTIVITY_BANDS) / ACTIVITY_BANDS)
        bands = np.searchsorted(np.unique(cuts), degree)
        found = {}
        for measure in (NDCG_RATIO, RECALL_RATIO):
            requirement = ListRequirement(grouping, Criterion(metric=measure.name))
            if ratio := self.evaluation.compared(self.lists, requirement, bands).ratio():
                found[measure.name] = ratio
        return found


def _members(codes: np.ndarray, grouping: Grouping) -> np.ndarray:
    return codes == np.arange(len(grouping.names))[:, None]


def changed_finding(
    before: RankedLists, after: RankedLists, requirement: ListRequirement, seed: int
) -> Finding:
    """The finding on the changed lists, with its change from the submitted ones on those users."""
    finding = after.finding(requirement)
    was, now = (
        each.evaluation.compared(each.lists, requirement).resampled(seed)
        for each in (before, after)
    )
    if np.isnan(now[0] - was[0]) or np.isnan(now[1:] - was[1:]).all():
        return finding
    interval = np.nanquantile(now[1:] - was[1:], [0.025, 0.975]).tolist()
    return finding.model_copy(update={"change": Change(value=now[0] - was[0], interval=interval)})


def findings(
    submitted: RankedLists,
    recommended: RankedLists | None,
    rows: np.ndarray,
    requirements: list[ListRequirement],
    seed: int,
) -> list[Finding]:
    """Those of the submitted lists, then of the recommended, which are measured on `rows`.

    Last come any breaches among the values that `protected` pooled.
    """
    first = [submitted.finding(each) for each in requirements]
    second = [each.model_copy(update={"subject": "recommended"}) for each in first]
    if recommended is not None:
        pair = (submitted.among(rows), recommended.measuring_remedy(rows))
        second = [changed_finding(*pair, each, seed) for each in requirements]
    unpooled = [
        submitted.finding(replace(each, grouping=grouping)).model_copy(update={"unpooled": True})
        for each, pooled in zip(requirements, first, strict=True)
        if (grouping := each.grouping.unpooled) and pooled.verdict != "exceeds"
    ]
    return first + second + [each for each in unpooled if each.verdict == "exceeds"]


def with_unpooled(groupings: list[Grouping]) -> list[Grouping]:
    """The groupings, then each value on its own wherever `protected` pooled some."""
    return groupings + [each.unpooled for each in groupings if each.unpooled]


def both_subjects(
    submitted: RankedLists, recommended: RankedLists | None, rows: np.ndarray
) -> list[RankedLists]:
    """What the tables describe. With no remedy, the recommended lists are the submitted ones."""
    unchanged = replace(submitted, subject="recommended")
    return [submitted, recommended.among(rows) if recommended else unchanged]


def crossing(grouping: Grouping, users: np.ndarray, others: np.ndarray) -> float | None:
    """Of the pairs whose two groups are known, the share whose groups differ."""
    ours, theirs = np.append(grouping.codes, NONE)[[users, others]]
    known = (ours != NONE) & (theirs != NONE)
    return float((ours != theirs)[known].mean()) if known.any() else None
