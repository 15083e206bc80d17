"""The order of the steps, for every task."""

from dataclasses import replace
from pathlib import Path

from auditor.audits.advice import FinalTest
from auditor.audits.header import AuditHeader, measure_words
from auditor.audits.kind import Audited, SharedFields, TaskKind
from auditor.audits.opinion import with_opinion
from auditor.folder.saved_remedies import SIGNATURE, write_record, write_tensors
from auditor.remedies.search import search_remedies
from auditor.results.audit import AnyAudit
from auditor.runtime.runner import Runner
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT
from auditor.tasks.held_out import HeldOutT
from auditor.tasks.signature import InputSignature
from auditor.tasks.task import TaskT


def audit(
    kind: TaskKind[TaskT, SystemT, DevelopmentT, HeldOutT, AnyAudit],
    task: TaskT,
    header: AuditHeader,
    runner: Runner,
) -> tuple[AnyAudit, Audited[TaskT, SystemT, DevelopmentT, HeldOutT]]:
    """Returns every result but the audit id, and what they were worked from."""
    with runner.stage("Preparing the model"):
        development, held_out = task.split(task.submit(runner), runner)
        challengers = kind.challengers(kind, header.request, task, development)

    with runner.stage("Measuring the gaps"):
        test = FinalTest.of(development, held_out, kind.with_side_effects)

    # The search learns only whether it is needed, and puts the finalists in order by itself.
    remedies = {**kind.remedies, **challengers}
    search = search_remedies(remedies, development, is_called_for=test.calls_for_remedy)

    with runner.stage("Measuring the gaps"):
        test = test.of_finalists(search)
        held_out, findings, leading = test.held_out, test.findings, test.leading
        search, recommendation = test.advise(search)
        changed = {subject: each.outputs_in_whole for subject, each in search.systems.items()}
        findings = replace(findings, changed=held_out.changed_findings(changed, search.in_sample))
        systems, options = test.options(search)
        shared = SharedFields(
            audit_id="",
            about=header.about,
            style=header.style,
            provenance=header.provenance(task),
            measures=measure_words(kind.output),
            findings=findings.every,
            leading=leading,
            default_criteria=held_out.default_criteria,
            share_not_cleared=findings.share_not_cleared,
            trend=held_out.trend(held_out.requirements[leading], findings.submitted[leading]),
            recommendation=recommendation,
            options=[each for name, each in options.items() if name not in search.further],
            further_options={name: options[name] for name in search.further if name in options},
        )
    audited = Audited(task, development, held_out, search, systems, shared, runner)
    return with_opinion(kind.complete(audited)), audited


def write(
    folder: Path,
    kind: TaskKind[TaskT, SystemT, DevelopmentT, HeldOutT, AnyAudit],
    results: AnyAudit,
    audited: Audited[TaskT, SystemT, DevelopmentT, HeldOutT],
) -> InputSignature:
    """Writes evidence/ and remedy/, and returns the signature that is among them."""
    for name in ("evidence", "remedy"):
        (folder / name).mkdir()
    kind.write_evidence(folder, results, audited)
    system = audited.development.submitted
    signature = audited.task.signature(system.whole)
    write_record(folder, SIGNATURE, signature, whole=True)
    for each in audited.search.tried:
        on_sample = each.development.submitted is not system.whole
        if each.remedy.is_saved and (each.remedy.holds_for_new_cases or not on_sample):
            write_record(folder, each.remedy.name, each.best.candidate)
            write_tensors(folder, each.remedy.name, each.best.candidate.tensors)
    for name, each in audited.search.further.items():
        write_record(
            folder, name, each.best.candidate.model_copy(update={"remedy": each.remedy.name})
        )
        write_tensors(folder, name, each.best.candidate.tensors)
    return signature
