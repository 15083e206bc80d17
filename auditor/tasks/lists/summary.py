"""The parts of a recommender's results that describe its data, its model and its groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from auditor.codes import NONE
from auditor.population.groups import Grouping
from auditor.results.findings import Finding
from auditor.results.lists import ListModel, ListScope, UserGrouping
from auditor.results.record import Subject
from auditor.statistics.means import mean
from auditor.statistics.trust import Trust
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.measuring import (
    RankedLists,
    both_subjects,
    crossing,
    findings,
    with_unpooled,
)
from auditor.tasks.lists.ranking import popular_lists
from auditor.tasks.lists.submitted import Recommender
from auditor.tasks.lists.task import HeldOutUsers, ListDevelopment, ListSystem, ListTask


def scope(data: ListData, measured: int, for_remedy: int) -> ListScope:
    """`measured` users have a test link, and `for_remedy` of them measure the remedy."""
    spec = data.spec.data
    catalogue = data.catalogue
    return ListScope(
        source=data.source.description,
        synthetic=spec.synthetic,
        link=str(spec.recommend),
        user_type=catalogue.users.type,
        item_type=catalogue.items.type,
        users=catalogue.users.size,
        items=catalogue.items.size,
        split=data.split,
        split_by="column" if spec.split else "time" if spec.time else "random",
        k=data.k,
        measured=measured,
        without_test_link=catalogue.users.size - measured,
        remedy_users=for_remedy if for_remedy < measured else None,
        notes=data.notes,
    )


def model_summary(model: Recommender, shown: RankedLists, popular: np.ndarray) -> ListModel:
    """`popular` is each tested user's NDCG under the most popular items."""
    ndcg = shown.evaluation.ndcg(shown.lists)
    lead = mean(ndcg - popular, (-1, 1))
    assert lead is not None
    lengths = (shown.lists[shown.evaluation.tested] != NONE).sum(axis=1)
    return ListModel(
        access=model.access,
        design=model.design,
        ndcg=mean(ndcg),
        recall=mean(shown.evaluation.recall(shown.lists)),
        popular_ndcg=mean(popular),
        lead=lead,
        useless=lead.interval[0] <= 0,
        without_list=(lengths == 0).sum(),
        short_lists=((lengths > 0) & (lengths < shown.evaluation.k)).sum(),
        notes=model.notes,
    )


def trust(model: ListModel, supplied_split: bool, attested: list[str]) -> Trust:
    """What is known of the test as a whole."""
    unsplit = model.access != "trained" and not supplied_split
    return Trust(tuple(attested), may_have_trained=unsplit, useful=not model.useless)


def tables(catalogue: Catalogue, subjects: list[RankedLists]) -> dict[str, Any]:
    """Fields of `ListResults`."""
    of_users = with_unpooled(catalogue.user_groupings)
    of_items = with_unpooled(catalogue.item_groupings)
    return {
        "user_groupings": [_with_crossing(s, g, catalogue) for s in subjects for g in of_users],
        "item_groupings": [each.item_grouping(g) for each in subjects for g in of_items],
        "spread": [each.spread() for each in subjects],
    }


def _with_crossing(shown: RankedLists, grouping: Grouping, catalogue: Catalogue) -> UserGrouping:
    table = shown.user_grouping(grouping)
    if not catalogue.one_type:
        return table
    users = shown.evaluation.users
    rows, others = catalogue.train[users].nonzero()
    shares = {
        "crossing_suggestions": crossing(
            grouping, users.repeat(shown.evaluation.k), shown.lists.ravel()
        ),
        "crossing_links": crossing(grouping, users[rows], others),
    }
    return table.model_copy(update=shares)


def leading(findings: list[Finding]) -> int:
    """The first breach, or else the first finding with a value."""
    own = [at for at, each in enumerate(findings) if each.subject == "submitted"]
    return min(own, key=lambda at: (findings[at].verdict != "exceeds", findings[at].value is None))


def ranked(data: ListData, system: ListSystem, subject: Subject = "submitted") -> RankedLists:
    """One system's lists for every user."""
    users = data.held_out
    return RankedLists(subject, users, system.lists(users), data.catalogue.user_degree[users.users])


def popular_ndcg(data: ListData) -> np.ndarray:
    """Each tested user's NDCG under the most popular items."""
    return data.held_out.ndcg(popular_lists(data.held_out.had, data.k, data.catalogue))


def measure(
    task: ListTask,
    development: ListDevelopment,
    held_out: HeldOutUsers,
    systems: dict[Subject, ListSystem],
) -> dict[str, Any]:
    """Fields of `ListResults`: the findings on the submitted and the recommended lists."""
    data = task.data
    rows = held_out.remedy_rows
    submitted = ranked(data, development.submitted)
    model = model_summary(development.submitted.model, submitted, popular_ndcg(data))
    doubts = trust(model, bool(data.spec.data.split), data.spec.about.attested).doubts
    submitted = replace(submitted, doubts=doubts)
    recommended = None
    if changed := systems.get("recommended"):
        recommended = replace(ranked(data, changed, "recommended"), doubts=doubts)
    found = findings(submitted, recommended, rows, data.requirements, data.spec.seed)
    users = held_out.everyone
    return {
        "scope": scope(data, len(users.tested), len(users.among(rows).tested)),
        "model": model,
        "findings": found,
        "leading": leading(found),
        **tables(data.catalogue, both_subjects(submitted, recommended, rows)),
    }
