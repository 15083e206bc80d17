"""The registration of a recommender."""

import contextlib

from auditor.audits.kind import TaskKind
from auditor.audits.lists import analyses, commands
from auditor.audits.lists.evidence import read_baseline, write_evidence
from auditor.audits.lists.recomputing import ListEvidence, OldListFormats
from auditor.errors import InputError
from auditor.remedies.lists.rerank import REMEDIES
from auditor.results.lists import ListResults
from auditor.spec.schema import Spec
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.lightgcn import WIDTH
from auditor.tasks.lists.task import ListTask

NDCG_BUDGET = 0.02


def _with_defaults(spec: Spec) -> Spec:
    model = spec.model.with_defaults(architecture="lightgcn", hidden=WIDTH)
    if model.architecture != "lightgcn":
        raise InputError(f"{model.architecture} does not apply to a recommender.")
    remedies = spec.remedies.with_defaults(max_usefulness_loss=NDCG_BUDGET)
    return spec.with_sections(model=model, remedies=remedies)


LISTS = TaskKind(
    name="recommendation",
    noun="a recommender, which data.recommend names",
    results=ListResults,
    claims=lambda spec: bool(spec.data.recommend),
    output="lists",
    own_keys=("criteria.k", "groups.of", "model.recommendations", "model.embeddings"),
    with_defaults=_with_defaults,
    open=lambda request, _: contextlib.nullcontext(ListTask(ListData.of(request))),
    memory=commands.memory_needed,
    remedies=REMEDIES,
    complete=analyses.complete,
    write_evidence=write_evidence,
    evidence=ListEvidence,
    check=commands.summary,
    load=lambda shipped, _: shipped.once(read_baseline),
    apply=commands.lists,
    explain=commands.explain_user,
    over_time=commands.over_time,
    old_formats=OldListFormats(),
)
