"""What follows a recommender's findings. Each analysis returns fields of `ListResults`."""

from typing import Any

import numpy as np

from auditor.audits.kind import Audited
from auditor.remedies.choice import NOTHING_FOUND, Attempt
from auditor.remedies.lists.rerank import Rerank
from auditor.remedies.trial import Trial
from auditor.report.text.choice import grounds_text, objection_text
from auditor.results.lists import Reranking, RerankPoint
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Recommendation
from auditor.statistics.means import mean
from auditor.tasks.lists.evaluation_users import slots
from auditor.tasks.lists.explaining import explained
from auditor.tasks.lists.summary import ranked

NO_MASK = Skipped(reason="no mask is learnt for a recommender’s training links")


def remedies(audited: Audited) -> dict[str, Any]:
    """The choice, with a word where the held-out links show a cost beyond its budget."""
    attempt = audited.search.attempts[Rerank.name]
    if isinstance(attempt, Skipped) and attempt != NOTHING_FOUND:
        advice = Recommendation(remedy=NO_REMEDY, reason=f"No remedy was tried: {attempt.reason}.")
        return {"reranking": attempt, "recommendation": advice, "mitigation": NO_MASK}
    reranking = _reranking(audited, attempt.trials if isinstance(attempt, Attempt) else [])
    change = reranking.ndcg_change
    was = reranking.points[0].ndcg
    contradiction = None
    if change and -change.value > reranking.budget * was:
        contradiction = (
            f"In the test it loses {-change.value / was:.1%} of NDCG, where"
            f" {reranking.budget:.1%} was allowed."
        )
    advice = Recommendation(
        remedy=Rerank.name if change else NO_REMEDY,
        reason=grounds_text(
            audited.search.choice.grounds, cases="data that remedies are chosen by"
        ),
        contradiction=contradiction,
    )
    return {"reranking": reranking, "recommendation": advice, "mitigation": NO_MASK}


def _reranking(audited: Audited, trials: list[Trial]) -> Reranking:
    """Every candidate's quality and exposure on held-out links, after the submitted lists'."""
    development = audited.development
    rows = audited.held_out.remedy_rows
    everyone = audited.held_out.everyone
    users = everyone.among(rows)
    exposure = next(each for each in development.requirements if each.of_items)
    names = exposure.grouping.names
    recommended = audited.search.systems.get("recommended")

    def point(trial: Trial | None) -> RerankPoint:
        system = trial.system if trial else development.submitted
        lists = system.lists(everyone)[rows]
        ratio = users.compared(lists, exposure).ratio()
        filled = slots(lists, exposure.grouping).sum(axis=0)
        return RerankPoint(
            target=trial and trial.size,
            bonuses=dict(
                zip(names, system.bonuses if trial else np.zeros(len(names)), strict=True)
            ),
            objection=objection_text(trial.objection if trial else None),
            chosen=system is recommended,
            ndcg=users.ndcg(lists).mean(),
            exposure_ratio=ratio and ratio.value,
            slots=dict(zip(names, filled / max(filled.sum(), 1), strict=True)),
        )

    change = None
    if recommended:
        systems = (development.submitted, recommended)
        before, after = (users.ndcg(each.lists(everyone)[rows]) for each in systems)
        change = mean(after - before, (-1, 1))
    return Reranking(
        grouping=exposure.grouping.key,
        budget=development.spec.remedies.max_usefulness_loss,
        chosen_on="validation links" if development.on_links else "half of the users",
        points=[point(each) for each in (None, *trials)],
        ndcg_change=change,
    )


def representatives(audited: Audited) -> dict[str, Any]:
    data = audited.task.data
    system = audited.development.submitted
    changed = audited.search.systems.get("recommended")
    people, remarks = explained(
        data.spec.explanations,
        data.catalogue,
        ranked(data, system).tested(),
        changed and ranked(data, changed).tested(),
        system.model.trained,
    )
    return {"representatives": people, "remarks": remarks}
