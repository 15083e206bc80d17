"""Recomputing a recommender's findings from its lists and test links."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.audits.evidence import Evidence
from auditor.audits.lists.evidence import OTHER_USERS, SUBJECTS
from auditor.audits.old_formats import OldFormats
from auditor.codes import NONE
from auditor.folder.facts import differences, facts
from auditor.folder.tables import group_column, read_csv, unpooled_column
from auditor.population.groups import Grouping
from auditor.results.doubts import Doubt
from auditor.results.findings import Finding
from auditor.results.lists import ItemGrouping, ListResults, UserGrouping
from auditor.spec.schema import Spec
from auditor.statistics.assess import verdict_of
from auditor.statistics.estimator import Estimator
from auditor.statistics.list_rows import ListRows
from auditor.statistics.ratio_estimator import RatioEstimator, mean
from auditor.statistics.rows import Rows
from auditor.tasks.lists.data import criteria_of, requirements
from auditor.tasks.lists.evaluation_users import EvaluationUsers, Lister, UserCases
from auditor.tasks.lists.measuring import HeldOutUsers, with_unpooled
from auditor.tasks.lists.summary import trust
from auditor.tasks.requirement import Requirement

UNCHECKED = ("crossing_suggestions", "crossing_links")  # they need the training links


@dataclass(frozen=True, eq=False)
class StoredLists:
    """One system's lists, as (users, k)."""

    items: np.ndarray

    def lists(self, users: EvaluationUsers) -> np.ndarray:
        return self.items[users.users]


class ListEvidence(Evidence[ListResults, Lister]):
    """A recommender's evidence. The users with a test link come first."""

    def _table(self, name: str) -> pd.DataFrame:
        return read_csv(self.folder / "evidence" / name)

    @cached_property
    def _users(self) -> pd.DataFrame:
        users = self._table("users.csv")
        if self.results.format_version > 2:
            return pd.concat([users, self._table(OTHER_USERS)])
        return users

    @cached_property
    def _items(self) -> pd.DataFrame:
        return self._table("items.csv")

    @cached_property
    def _lists(self) -> pd.DataFrame:
        return self._table("lists.csv")

    def outputs(self, name: str) -> StoredLists | None:
        lists = self._lists
        if name not in lists:
            return None
        filled = np.full((len(self._users), self.results.scope.k), NONE)
        slots = (_rows(self._users, lists["node"]), lists["rank"].to_numpy(dtype=int) - 1)
        filled[slots] = _rows(self._items, lists[name])
        return StoredLists(filled)

    @cached_property
    def _groupings(self) -> tuple[list[Grouping], list[Grouping]]:
        """Of users, and of items."""
        return (
            _groupings(self._users, self.results.user_groupings),
            _groupings(self._items, self.results.item_groupings),
        )

    @cached_property
    def held_out(self) -> HeldOutUsers:
        results = self.results
        users, items, links = self._users, self._items, self._table("test_links.csv")
        ends = (_rows(users, links["node"]), _rows(items, links["item"]))
        wanted = sparse.csr_array((np.ones(len(links), bool), ends), (len(users), len(items)))
        everyone = EvaluationUsers.of(wanted, wanted, results.scope.k)
        trusted = trust(results.model, results.scope.split_by == "column", results.about.attested)
        spec = Spec.model_validate(results.provenance.spec)
        return HeldOutUsers(
            cases=UserCases.of(everyone, trusted),
            remedy_cases=UserCases(
                everyone, np.flatnonzero(users["measures_remedy"] == "1"), trusted
            ),
            requirements=requirements(criteria_of(spec), *self._groupings),
            outputs=self._required("submitted"),
            seed=results.provenance.seed,
            degree=users["degree"].to_numpy(dtype=int),
        )

    def own_differences(self) -> Iterator[str]:
        results = self.results
        everyone = self.held_out.cases.everyone
        tested = self._table("users.csv")
        for subject in SUBJECTS:
            lists = self._required(subject).lists(everyone)
            for name, values in (
                ("ndcg", everyone.ndcg(lists)),
                ("recall", everyone.recall(lists)),
            ):
                error = np.abs(tested[f"{subject}:{name}"].astype(float) - values).max()
                where = f"the largest error in users.csv's {subject}:{name}"
                yield from differences(0.0, float(error), where)
        subjects = self.held_out.ranked(self.changed)
        of_users, of_items = map(with_unpooled, self._groupings)
        tables = {
            "user_groupings": [each.user_grouping(g) for each in subjects for g in of_users],
            "item_groupings": [each.item_grouping(g) for each in subjects for g in of_items],
            "spread": [each.spread() for each in subjects],
        }
        ignored = UNCHECKED if results.format_version > 2 else (*UNCHECKED, "equal_activity")
        for name, fresh in tables.items():
            own = facts(getattr(results, name))
            kept = [{key: value for key, value in e.items() if key not in ignored} for e in own]
            yield from differences(kept, fresh, name)
        ndcg = self.held_out.cases.ndcg(self.held_out.outputs)
        lead = mean(ndcg - tested["popular:ndcg"].to_numpy(dtype=float), (-1, 1))
        assert lead is not None
        yield from differences(results.model.ndcg.value, float(ndcg.mean()), "model.ndcg")
        yield from differences(results.model.lead, lead, "model.lead")
        yield from differences(results.model.useless, lead.interval[0] <= 0, "model.useless")

    # Format 2 let small groups set a value, had no doubts, and kept no user without a test link.

    @property
    def as_read_today(self) -> HeldOutUsers:
        if self.results.format_version > 2:
            return self.held_out
        today = ListEvidence(self.folder, self.results)
        count = self.results.scope.without_test_link
        untested = pd.DataFrame({"node": [f"\0{at}" for at in range(count)], "degree": "0"})
        vars(today)["_users"] = pd.concat([self._users, untested]).fillna("")
        return today.held_out

    def estimator_then(self, rows: Rows, requirement: Requirement, looks: int) -> Estimator:
        if self.results.format_version > 2 or not isinstance(rows, ListRows):
            return super().estimator_then(rows, requirement, looks)
        return _NoneSmall(rows, requirement.measure)

    def figures_then(self, estimator: Estimator, stored: Finding) -> dict[str, Any]:
        if self.results.format_version > 2 or (ratio := estimator.estimate) is None:
            return super().figures_then(estimator, stored)
        interval = (0.0 if estimator.small.any() else ratio.interval[0], ratio.interval[1])
        verdict = verdict_of(interval, self.requirement_of(stored).criterion, [])
        return {"value": ratio.value, "interval": interval, "verdict": verdict}


class _NoneSmall(RatioEstimator):
    @cached_property
    def small(self) -> np.ndarray:
        return self.sizes == 0


def _rows(table: pd.DataFrame, ids: pd.Series) -> np.ndarray:
    found = pd.Index(table["node"]).get_indexer(ids)
    if (found == NONE).any():
        raise KeyError(ids[found == NONE].iloc[0])
    return found


def _groupings(
    table: pd.DataFrame, stored: list[UserGrouping] | list[ItemGrouping]
) -> list[Grouping]:
    own = [each for each in stored if each.subject == "submitted"]
    unpooled = {str(each.grouping): _grouping(table, each) for each in own if each.unpooled}
    return [
        replace(_grouping(table, each), unpooled=unpooled.get(str(each.grouping)))
        for each in own
        if not each.unpooled
    ]


def _grouping(table: pd.DataFrame, stored: UserGrouping | ItemGrouping) -> Grouping:
    names = [each.group for each in stored.groups]
    by = [stored.grouping] if isinstance(stored.grouping, str) else stored.grouping
    column = unpooled_column(by) if stored.unpooled else group_column(by)
    return Grouping(
        by,
        pd.Index(names).get_indexer(table[column]),
        names,
        threshold=stored.threshold,
        reference=None if stored.reference is None else names.index(stored.reference),
        is_unpooled=stored.unpooled,
    )


class OldListFormats(OldFormats[ListResults]):
    def warned_of(self, results: ListResults, finding: Finding) -> list[Doubt]:
        unsplit = results.model.access != "trained" and results.scope.split_by != "column"
        return [Doubt(kind="may_have_trained")] if unsplit else []

    def audited_spec(self, results: ListResults) -> dict[str, Any]:
        spec = super().audited_spec(results)
        spec["data"]["where"] = {}
        spec.pop("useful_if", None)
        return spec

    def repeatable(self, results: ListResults, version: int) -> dict[str, Any]:
        tables = [t for t in results.user_groupings if t.subject == "submitted" and not t.unpooled]
        return {
            "model": results.model.model_dump(exclude={"unreproduced"}),
            "user_groupings": [each.groups for each in tables],
        }
