"""The analyses that complete an audit of a recommender."""

from auditor.audits.kind import Audited
from auditor.remedies.choice import Attempt
from auditor.remedies.lists.rerank import Rerank
from auditor.results.lists import ListResults
from auditor.results.options import Frontier
from auditor.results.record import Skipped
from auditor.tasks.lists.explaining import explained
from auditor.tasks.lists.measuring import HeldOutUsers, with_unpooled
from auditor.tasks.lists.summary import scope, with_crossing
from auditor.tasks.lists.system import ListDevelopment, ListSystem
from auditor.tasks.lists.task import ListTask, ranked

ListAudited = Audited[ListTask, ListSystem, ListDevelopment, HeldOutUsers]
NO_MASK = Skipped(reason="no mask is learnt for a recommender’s training links")


def complete(audited: ListAudited) -> ListResults:
    """Returns the results, with each group's lists and the representative users."""
    data = audited.task.data
    catalogue = data.catalogue
    held_out = audited.held_out
    system = audited.development.submitted
    changed = audited.search.systems.get("recommended")
    subjects = held_out.ranked(audited.search.systems)
    people, remarks = explained(
        data.spec.explanations,
        catalogue,
        subjects[0].tested(),
        ranked(data, changed).tested() if changed else None,
        system.model.trained,
    )
    of_users = with_unpooled(catalogue.user_groupings)
    of_items = with_unpooled(catalogue.item_groupings)
    return ListResults(
        **audited.shared,
        scope=scope(
            data, len(held_out.cases.users.tested), len(held_out.remedy_cases.users.tested)
        ),
        model=audited.task.model_summary(system),
        user_groupings=[with_crossing(each, g, catalogue) for each in subjects for g in of_users],
        item_groupings=[each.item_grouping(g) for each in subjects for g in of_items],
        spread=[each.spread() for each in subjects],
        frontier=_frontier(audited),
        mitigation=NO_MASK,
        representatives=people,
        remarks=remarks,
    )


def _frontier(audited: ListAudited) -> Frontier | None:
    """Returns the exposure ratio at each strength of re-ranking, and the NDCG that it loses."""
    attempt = audited.search.attempts[Rerank.name]
    if not isinstance(attempt, Attempt):
        return None
    cases = audited.held_out.remedy_cases
    (exposure,) = audited.development.served
    start = cases.quality(audited.held_out.outputs) or 0
    points = [
        (estimate.value, start - (cases.quality(each.system) or 0))
        for each in attempt.trials
        if (estimate := cases.estimator(each.system, exposure).estimate)
    ]
    return Frontier(values=[v for v, _ in points], costs=[cost for _, cost in points], exact=False)
