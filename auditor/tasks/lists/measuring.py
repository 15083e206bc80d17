"""The tables of a recommender's groups, from lists and test links alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.recommendation import NDCG_RATIO, RECALL_RATIO
from auditor.population.groups import Grouping
from auditor.results.findings import Estimate
from auditor.results.lists import ItemGroup, ItemGrouping, Spread, UserGroup, UserGrouping
from auditor.results.record import Subject
from auditor.statistics.list_rows import UserRows, slots
from auditor.statistics.ratio_estimator import RatioEstimator, mean
from auditor.tasks.held_out import HeldOutCases
from auditor.tasks.lists.evaluation_users import EvaluationUsers, Lister, UserCases

ACTIVITY_BANDS = 5


@dataclass(frozen=True, eq=False)
class RankedLists:
    """One subject's lists for some users. `degree` counts each of its users' training links."""

    subject: Subject
    evaluation: EvaluationUsers
    lists: np.ndarray
    degree: np.ndarray

    def among(self, rows: np.ndarray) -> "RankedLists":
        evaluation = self.evaluation.among(rows)
        return replace(
            self, evaluation=evaluation, lists=self.lists[rows], degree=self.degree[rows]
        )

    def tested(self) -> "RankedLists":
        """The users who have a test link."""
        return self.among(self.evaluation.tested)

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
        filled = slots(self.lists, grouping.codes, len(grouping.names))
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
        users = self.evaluation.users[self.evaluation.tested]
        found = {}
        for measure in (NDCG_RATIO, RECALL_RATIO):
            rows = UserRows(
                groups=grouping.codes[users],
                names=grouping.names,
                clusters=users,
                reference=grouping.reference,
                strata=bands,
                values=self.evaluation.quality(self.lists, measure.quality),
            )
            if ratio := RatioEstimator(rows, measure).estimate:
                found[measure.name] = ratio
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutUsers(HeldOutCases[Lister]):
    """Every user with their test links. `degree` counts each one's training links."""

    cases: UserCases
    remedy_cases: UserCases
    degree: np.ndarray

    def ranked(self, changed: Mapping[Subject, Lister]) -> list[RankedLists]:
        """Returns the submitted lists, then each changed system's for the users who measure it."""
        everyone = self.cases.everyone
        subjects: dict[Subject, Lister] = {"submitted": self.outputs, **changed}
        submitted, *others = (
            RankedLists(subject, everyone, outputs.lists(everyone), self.degree)
            for subject, outputs in subjects.items()
        )
        return [submitted, *(each.among(self.remedy_cases.measured) for each in others)]


def _members(codes: np.ndarray, grouping: Grouping) -> np.ndarray:
    return codes == np.arange(len(grouping.names))[:, None]


def with_unpooled(groupings: list[Grouping]) -> list[Grouping]:
    """The groupings, then each value on its own wherever `protected` pooled some."""
    return groupings + [each.unpooled for each in groupings if each.unpooled]


def crossing(grouping: Grouping, users: np.ndarray, others: np.ndarray) -> float | None:
    """Of the pairs whose two groups are known, the share whose groups differ."""
    ours, theirs = np.append(grouping.codes, NONE)[[users, others]]
    known = (ours != NONE) & (theirs != NONE)
    return float((ours != theirs)[known].mean()) if known.any() else None
