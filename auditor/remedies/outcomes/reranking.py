"""What re-ranking does on held-out links. Nothing here changes the choice."""

import numpy as np

from auditor.measures.recommendation import EXPOSURE_RATIO
from auditor.remedies.rerank import NAME, Bonuses, Reranked, budget_of
from auditor.results.lists import Reranking, RerankPoint
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Recommendation
from auditor.spec.schema import Criterion
from auditor.statistics.means import mean
from auditor.tasks.recommendation.panel import Panel, Requirement, slots
from auditor.tasks.recommendation.ranking import Shortlists
from auditor.tasks.recommendation.task import Recommending


def described(
    reranked: Reranked | Skipped, panel: Panel, shortlists: Shortlists, task: Recommending
) -> Reranking | Skipped:
    """Every candidate's quality and exposure, after those of the submitted lists."""
    if isinstance(reranked, Skipped):
        return reranked
    grouping = task.catalogue.item_groupings[0]
    exposure = Requirement(grouping, Criterion(metric=EXPOSURE_RATIO.name))

    def point(candidate: Bonuses | None) -> RerankPoint:
        values = candidate.values if candidate else np.zeros(len(grouping.names))
        lists = shortlists.lists(panel.k, values)
        ratio = panel.compared(lists, exposure).ratio()
        filled = slots(lists, grouping).sum(axis=0)
        return RerankPoint(
            target=candidate.target if candidate else None,
            bonuses=dict(zip(grouping.names, values, strict=True)),
            objection=candidate.objection if candidate else None,
            chosen=candidate is not None and candidate is reranked.chosen,
            ndcg=panel.ndcg(lists).mean(),
            exposure_ratio=ratio.value if ratio else None,
            slots=dict(zip(grouping.names, filled / max(filled.sum(), 1), strict=True)),
        )

    change = None
    if reranked.bonuses is not None:
        before, after = (panel.ndcg(shortlists.lists(panel.k, b)) for b in (None, reranked.bonuses))
        change = mean(after - before, (-1, 1))
    return Reranking(
        grouping=grouping.key,
        budget=budget_of(task.spec),
        chosen_on="validation links" if task.validation.nnz else "half of the users",
        points=[point(each) for each in (None, *reranked.candidates)],
        ndcg_change=change,
    )


def recommendation(reranked: Reranked | Skipped, reranking: Reranking | Skipped) -> Recommendation:
    """The choice, with a word where the held-out links show a cost beyond its budget."""
    if isinstance(reranked, Skipped) or isinstance(reranking, Skipped):
        return Recommendation(remedy=NO_REMEDY, reason=f"No remedy was tried: {reranked.reason}.")
    if reranking.ndcg_change is None:
        return Recommendation(remedy=NO_REMEDY, reason=reranked.reason)
    contradiction = None
    was = reranking.points[0].ndcg
    if (lost := -reranking.ndcg_change.value) > reranking.budget * was:
        contradiction = (
            f"On the test links it loses {lost / was:.1%} of NDCG, where"
            f" {reranking.budget:.1%} was allowed."
        )
    return Recommendation(remedy=NAME, reason=reranked.reason, contradiction=contradiction)
