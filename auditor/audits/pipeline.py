"""The order of the steps, for every task."""

from pathlib import Path
from typing import Any

from auditor.audits.header import AuditHeader, with_ids_in_text
from auditor.audits.kind import Audited, TaskKind
from auditor.folder.saved_remedies import SIGNATURE, write_record, write_tensors
from auditor.remedies.search import search_remedies
from auditor.results.audit import Audit
from auditor.runtime.runner import Runner
from auditor.tasks.task import Task


def audit(kind: TaskKind, task: Task, header: AuditHeader, runner: Runner) -> tuple[Audit, Audited]:
    """Returns every result but the audit id, and what they were worked from."""
    with runner.stage("Preparing the model"):
        system = task.submit(runner)
        development, held_out = task.split(system, runner)

    # Every choice is made here, before anything held out is measured.
    search = search_remedies(kind.remedies, development)

    with runner.stage("Measuring the gaps"):
        fields: dict[str, Any] = kind.measure(task, development, held_out, search.systems)
    audited = Audited(task, development, held_out, search, fields, runner)
    for analysis in kind.analyses:
        fields.update(analysis(audited))
    results = kind.results(audit_id="", **header.completed(task, kind.output), **fields)
    return with_ids_in_text(results, task.source), audited


def write(folder: Path, kind: TaskKind, results: Audit, audited: Audited) -> None:
    """Writes evidence/ and remedy/."""
    for name in ("evidence", "remedy"):
        (folder / name).mkdir()
    kind.write_evidence(folder, results, audited)
    system = audited.development.submitted
    write_record(folder, SIGNATURE, audited.task.signature(system.whole), whole=True)
    for each in audited.search.tried:
        on_sample = each.development.submitted is not system.whole
        if each.remedy.holds_for_new_cases or not on_sample:  # or else there is nothing to apply
            write_record(folder, each.remedy.name, each.best.candidate)
            write_tensors(folder, each.remedy.name, each.best.candidate.tensors)
    for name, each in audited.search.further.items():
        write_record(
            folder, name, each.best.candidate.model_copy(update={"remedy": each.remedy.name})
        )
        write_tensors(folder, name, each.best.candidate.tensors)
