"""The parts of a recommender's results that describe its data, its model and its groups."""

from typing import Any

import numpy as np

from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping
from auditor.results.findings import Finding
from auditor.results.lists import ListModel, ListScope, UserGrouping
from auditor.statistics.means import mean
from auditor.statistics.trust import Trust
from auditor.tasks.recommendation.catalogue import Catalogue
from auditor.tasks.recommendation.measuring import Shown, crossing, with_unpooled
from auditor.tasks.recommendation.submitted import Recommender
from auditor.tasks.recommendation.task import Recommending


def scope(task: Recommending, measured: int, for_remedy: int) -> ListScope:
    """`measured` users have a test link, and `for_remedy` of them measure the remedy."""
    data = task.spec.data
    catalogue = task.catalogue
    return ListScope(
        source=task.source.description,
        synthetic=data.synthetic,
        link=str(data.recommend),
        user_type=catalogue.users.type,
        item_type=catalogue.items.type,
        users=catalogue.users.size,
        items=catalogue.items.size,
        split=task.split,
        split_by="column" if data.split else "time" if data.time else "random",
        k=task.k,
        measured=measured,
        without_test_link=catalogue.users.size - measured,
        remedy_users=for_remedy if for_remedy < measured else None,
        notes=task.notes,
    )


def model_summary(model: Recommender, shown: Shown, popular: np.ndarray) -> ListModel:
    """`popular` is each tested user's NDCG under the most popular items."""
    ndcg = shown.panel.ndcg(shown.lists)
    lead = mean(ndcg - popular, (-1, 1))
    assert lead is not None
    lengths = (shown.lists[shown.panel.tested] != NONE).sum(axis=1)
    return ListModel(
        access=model.access,
        design=model.design,
        ndcg=mean(ndcg),
        recall=mean(shown.panel.recall(shown.lists)),
        popular_ndcg=mean(popular),
        lead=lead,
        useless=lead.interval[0] <= 0,
        without_list=(lengths == 0).sum(),
        short_lists=((lengths > 0) & (lengths < shown.panel.k)).sum(),
        notes=model.notes,
    )


def trust(model: ListModel, supplied_split: bool, attested: list[str]) -> Trust:
    """What is known of the test as a whole."""
    unsplit = model.access != "trained" and not supplied_split
    return Trust(tuple(attested), may_have_trained=unsplit, useful=not model.useless)


def tables(catalogue: Catalogue, subjects: list[Shown]) -> dict[str, Any]:
    """Fields of `ListResults`."""
    of_users = with_unpooled(catalogue.user_groupings)
    of_items = with_unpooled(catalogue.item_groupings)
    return {
        "user_groupings": [_with_crossing(s, g, catalogue) for s in subjects for g in of_users],
        "item_groupings": [each.item_grouping(g) for each in subjects for g in of_items],
        "spread": [each.spread() for each in subjects],
    }


def _with_crossing(shown: Shown, grouping: Grouping, catalogue: Catalogue) -> UserGrouping:
    table = shown.user_grouping(grouping)
    if not catalogue.one_type:
        return table
    users = shown.panel.users
    rows, others = catalogue.train[users].nonzero()
    shares = {
        "crossing_suggestions": crossing(
            grouping, users.repeat(shown.panel.k), shown.lists.ravel()
        ),
        "crossing_links": crossing(grouping, users[rows], others),
    }
    return table.model_copy(update=shares)


def leading(findings: list[Finding]) -> int:
    """The first breach, or else the first finding with a value."""
    own = [at for at, each in enumerate(findings) if each.subject == "submitted"]
    return min(own, key=lambda at: (findings[at].verdict != "exceeds", findings[at].value is None))
