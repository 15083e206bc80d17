"""Recomputing a recommender's findings from its lists and test links."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.audits.lists.evidence import OTHER_USERS
from auditor.audits.old_formats import OldFormats
from auditor.codes import NONE
from auditor.folder.facts import differences, facts
from auditor.folder.tables import group_column, read_csv, unpooled_column
from auditor.population.groups import Grouping
from auditor.results.audit import FORMAT_VERSION
from auditor.results.doubts import Doubt
from auditor.results.findings import Finding
from auditor.results.lists import ItemGrouping, ListResults, UserGrouping
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY
from auditor.spec.schema import Spec
from auditor.statistics.means import mean
from auditor.statistics.verdicts import verdict_of
from auditor.tasks.lists import measuring, summary
from auditor.tasks.lists.data import criteria_of, requirements
from auditor.tasks.lists.evaluation_users import EvaluationUsers, ListRequirement
from auditor.tasks.lists.measuring import RankedLists

# Crossing needs the training links, and resamples depend on the order of the rows.
UNCHECKED = ("crossing_suggestions", "crossing_links")


def evidence_differences(folder: Path, results: ListResults) -> Iterator[str]:
    """Each stored fact that the evidence does not give."""
    stored = StoredLists(folder, results)
    tested = stored.table("users")
    for subject, each in stored.shown.items():
        for name, values in (("ndcg", each.evaluation.ndcg), ("recall", each.evaluation.recall)):
            error = np.abs(tested[f"{subject}:{name}"].astype(float) - values(each.lists)).max()
            where = f"the largest error in users.csv's {subject}:{name}"
            yield from differences(0.0, float(error), where)
    current = results.format_version == FORMAT_VERSION
    yield from _findings(stored) if current else _findings_of_format_2(stored)
    subjects = measuring.both_subjects(stored.submitted, stored.recommended, stored.remedy_rows)
    of_users, of_items = map(measuring.with_unpooled, stored.groupings)
    tables = {
        "user_groupings": [each.user_grouping(g) for each in subjects for g in of_users],
        "item_groupings": [each.item_grouping(g) for each in subjects for g in of_items],
        "spread": [each.spread() for each in subjects],
    }
    ignored = UNCHECKED if current else (*UNCHECKED, "equal_activity")
    for name, fresh in tables.items():
        own = facts(getattr(results, name))
        kept = [{key: value for key, value in each.items() if key not in ignored} for each in own]
        yield from differences(kept, fresh, name)
    ndcg = stored.submitted.evaluation.ndcg(stored.submitted.lists)
    lead = mean(ndcg - tested["popular:ndcg"].to_numpy(dtype=float), (-1, 1))
    assert lead is not None
    yield from differences(results.model.ndcg.value, float(ndcg.mean()), "model.ndcg")
    yield from differences(results.model.lead, lead, "model.lead")
    yield from differences(results.model.useless, lead.interval[0] <= 0, "model.useless")


def _findings(stored: "StoredLists") -> Iterator[str]:
    seed = stored.results.provenance.seed
    fresh = measuring.findings(
        stored.submitted, stored.recommended, stored.remedy_rows, stored.requirements, seed
    )
    own = facts(stored.results.findings)
    for finding in own:
        (finding.get("change") or {}).pop("interval", None)
    return differences(own, fresh, "findings")


def _findings_of_format_2(stored: "StoredLists") -> Iterator[str]:
    """That format let small groups set a value, and had no doubts."""
    remedied = stored.recommended and stored.recommended.among(stored.remedy_rows)
    fresh: list[list[object]] = []
    for shown in (stored.submitted, remedied or stored.submitted):
        for each in stored.requirements:
            means = shown.evaluation.means(shown.lists, each)
            if (ratio := means.ratio()) is None:
                fresh.append([None, None, "not_assessable"])
                continue
            low, high = ratio.interval
            interval = (low if len(means.present) == len(means.names) else 0.0, high)
            fresh.append([ratio.value, interval, verdict_of(interval, each.criterion.limit, True)])
    own = [[each.value, each.interval, each.verdict] for each in stored.results.findings]
    return differences(own, fresh, "findings")


@dataclass(frozen=True, eq=False)
class StoredLists:
    """A recommender's evidence. The users with a test link come first."""

    folder: Path
    results: ListResults

    def table(self, name: str) -> pd.DataFrame:
        return read_csv(self.folder / f"evidence/{name}.csv")

    @cached_property
    def _users(self) -> pd.DataFrame:
        users = self.table("users")
        if self.results.format_version < FORMAT_VERSION:
            return users
        return pd.concat([users, read_csv(self.folder / "evidence" / OTHER_USERS)])

    @cached_property
    def _items(self) -> pd.DataFrame:
        return self.table("items")

    @cached_property
    def shown(self) -> dict[Subject, RankedLists]:
        results = self.results
        users, items = self._users, self._items
        lists, links = self.table("lists"), self.table("test_links")
        ends = (_rows(users, links["node"]), _rows(items, links["item"]))
        wanted = sparse.csr_array((np.ones(len(links), bool), ends), (len(users), len(items)))
        evaluation = EvaluationUsers.of(wanted, wanted, results.scope.k)
        slots = (_rows(users, lists["node"]), lists["rank"].to_numpy(dtype=int) - 1)
        degree = users["degree"].to_numpy(dtype=int)
        split = results.scope.split_by == "column"
        doubts = summary.trust(results.model, split, results.about.attested).doubts
        shown: dict[Subject, RankedLists] = {}
        for subject in ("submitted", "recommended"):
            filled = np.full((len(users), evaluation.k), NONE)
            filled[slots] = _rows(items, lists[subject])
            shown[subject] = RankedLists(subject, evaluation, filled, degree, doubts)
        return shown

    @property
    def submitted(self) -> RankedLists:
        return self.shown["submitted"]

    @property
    def recommended(self) -> RankedLists | None:
        return (
            None if self.results.recommendation.remedy == NO_REMEDY else self.shown["recommended"]
        )

    @property
    def remedy_rows(self) -> np.ndarray:
        return np.flatnonzero(self._users["measures_remedy"] == "1")

    @cached_property
    def groupings(self) -> tuple[list[Grouping], list[Grouping]]:
        """Of users, and of items."""
        return (
            _groupings(self._users, self.results.user_groupings),
            _groupings(self._items, self.results.item_groupings),
        )

    @property
    def requirements(self) -> list[ListRequirement]:
        spec = Spec.model_validate(self.results.provenance.spec)
        return requirements(criteria_of(spec), *self.groupings)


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


class OldListFormats(OldFormats):
    def findings_today(self, folder: Path, results: ListResults) -> list[Finding]:
        """Format 2 kept nothing of users with no test link."""
        stored = StoredLists(folder, results)
        shown = stored.submitted
        evaluation = shown.evaluation
        untested = results.scope.without_test_link
        nothing = sparse.csr_array((untested, evaluation.wanted.shape[1]), dtype=bool)
        wanted = sparse.csr_array(sparse.vstack([evaluation.wanted, nothing]))
        lists = np.pad(shown.lists, ((0, untested), (0, 0)), constant_values=NONE)
        everyone = replace(
            shown, evaluation=EvaluationUsers.of(wanted, wanted, evaluation.k), lists=lists
        )
        findings = []
        for each in stored.requirements:
            codes = np.append(each.grouping.codes, np.full(0 if each.of_items else untested, NONE))
            findings.append(
                everyone.finding(replace(each, grouping=replace(each.grouping, codes=codes)))
            )
        return findings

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
        return {"model": facts(results.model), "user_groupings": [each.groups for each in tables]}
