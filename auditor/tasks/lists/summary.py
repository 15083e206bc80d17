"""The parts of a recommender's results that describe its data, its model and its groups."""

import numpy as np

from auditor.codes import NONE
from auditor.population.groups import Grouping
from auditor.results.lists import ListModel, ListScope, UserGrouping
from auditor.statistics.ratio_estimator import mean
from auditor.statistics.rows import Trust
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.measuring import (
    RankedLists,
    crossing,
)
from auditor.tasks.lists.ranking import popular_lists
from auditor.tasks.lists.submitted import Recommender

TOO_GOOD = 0.8  # in NDCG or recall. Lists so good have seldom been made blind.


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
    quality = max(each.value if each else 0 for each in (model.ndcg, model.recall))
    return Trust(
        tuple(attested),
        may_have_trained=unsplit,
        useful=not model.useless,
        unreproduced=model.unreproduced,
        suspect_quality=quality if model.access != "trained" and quality >= TOO_GOOD else None,
    )


def with_crossing(shown: RankedLists, grouping: Grouping, catalogue: Catalogue) -> UserGrouping:
    """Returns a grouping's table and, where people are suggested, how often groups mix."""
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


def popular_ndcg(data: ListData) -> np.ndarray:
    """Each tested user's NDCG under the most popular items."""
    return data.held_out.ndcg(popular_lists(data.held_out.had, data.k, data.catalogue))
