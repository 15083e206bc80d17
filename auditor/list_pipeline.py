"""The order of the steps for a recommender."""

from dataclasses import replace

import numpy as np

from auditor.folder.lists import ListEvidence, signature_of
from auditor.folder.provenance import Statements
from auditor.measures.recommendation import LIST_MEASURES
from auditor.remedies.outcomes.reranking import described, recommendation
from auditor.remedies.rerank import can_judge, reranker_for
from auditor.results.findings import MeasureWords
from auditor.results.lists import ListResults
from auditor.results.record import Skipped
from auditor.tasks.recommendation import lightgcn, measuring, summary
from auditor.tasks.recommendation.explaining import explained
from auditor.tasks.recommendation.measuring import Shown
from auditor.tasks.recommendation.ranking import popular_lists
from auditor.tasks.recommendation.submitted import built_in, supplied
from auditor.tasks.recommendation.task import Recommending
from auditor.work import Work

NO_JUDGES = Skipped(reason="links that run both ways need validation links to choose a remedy by")
NO_MASK = Skipped(reason="no mask is learnt for a recommender’s training links")


def audit(
    task: Recommending, statements: Statements, work: Work
) -> tuple[ListResults, ListEvidence]:
    """Every result but the audit id, and what the folder keeps to back them."""
    spec = task.spec
    catalogue = task.catalogue
    held_out = task.held_out()
    judges = task.validating()

    # The model, and its lists.
    with work.stage("Preparing the model"):
        model = supplied(task) or built_in(
            work.run(lightgcn.train, catalogue, judges, lightgcn.with_width(spec.model), spec.seed),
            catalogue,
        )
    with work.stage("Ranking the catalogue"):
        shortlists = model.ranker.shortlists(held_out.users, held_out.had, task.k, catalogue)
        degree = catalogue.user_degree[held_out.users]
        submitted = Shown("submitted", held_out, shortlists.lists(task.k), degree)
        popular = held_out.ndcg(popular_lists(held_out.had, task.k, catalogue))
        quality = summary.model_summary(model, submitted, popular)
        trust = summary.trust(quality, bool(spec.data.split), spec.about.attested)
        submitted = replace(submitted, doubts=trust.doubts)

    # What can be done, chosen on links that do not measure it.
    with work.stage("Trying remedies"):
        rows = np.arange(len(held_out.users))
        apart = judges is not None and can_judge(judges, model.ranker, catalogue)
        if judges is None or not apart:
            choosing, rows = task.halves(held_out)
            judges = held_out.among(choosing)
        reranker = reranker_for(spec, catalogue, task.requirements, judges, model.ranker)
        if task.shares_links and not apart and not isinstance(reranker, Skipped):
            reranker = NO_JUDGES
        reranked = reranker if isinstance(reranker, Skipped) else reranker.search()
    bonuses = None if isinstance(reranked, Skipped) else reranked.bonuses
    recommended = None
    if bonuses is not None:
        recommended = replace(
            submitted, subject="recommended", lists=shortlists.lists(task.k, bonuses)
        )

    # Who is affected, now and under the remedy, and why.
    with work.stage("Measuring the gaps"):
        findings = measuring.findings(submitted, recommended, rows, task.requirements, spec.seed)
        subjects = measuring.both_subjects(submitted, recommended, rows)
        reranking = described(reranked, held_out.among(rows), shortlists.among(rows), task)
        people, remarks = explained(
            spec.explanations,
            catalogue,
            submitted.tested(),
            recommended and recommended.tested(),
            model.trained,
        )
    results = ListResults(
        audit_id="",
        **statements.with_code(task.request, model.code_files, task.pseudonyms),
        **summary.tables(catalogue, subjects),
        scope=summary.scope(task, len(held_out.tested), len(held_out.among(rows).tested)),
        model=quality,
        findings=findings,
        leading=summary.leading(findings),
        measures={
            name: MeasureWords(title=each.title, meaning=each.meaning, is_ratio=each.is_ratio)
            for name, each in LIST_MEASURES.items()
        },
        recommendation=recommendation(reranked, reranking),
        reranking=reranking,
        mitigation=NO_MASK,
        representatives=people,
        remarks=remarks,
    )
    signature = signature_of(task, model, shortlists)
    return results, ListEvidence(
        task, submitted, recommended, rows, popular, bonuses, model.trained, signature
    )
