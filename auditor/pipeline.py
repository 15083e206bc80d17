"""The order of the steps, and nothing else."""

from dataclasses import replace

from auditor.causes.sections import find_reasons
from auditor.explanations.sections import explain
from auditor.folder.evidence import Evidence
from auditor.folder.provenance import Statements
from auditor.remedies.outcomes.sections import changed_outputs, masked, measure_remedies
from auditor.remedies.search import search_remedies
from auditor.results.audit import Results
from auditor.runtime.runner import Runner
from auditor.seeds import with_other_seeds
from auditor.tasks.classification.measuring import measure
from auditor.tasks.classification.task import Classification


def audit(task: Classification, statements: Statements, runner: Runner) -> tuple[Results, Evidence]:
    """Every result but the audit id, and what the folder keeps to back them."""
    spec = task.spec

    # The model, and the split into what may be learnt from and what is held out.
    with runner.stage("Preparing the model"):
        system = task.system(runner)
        held_out = task.held_out(system, runner)
        focus = task.focus(system, held_out, runner)  # on a large graph, a sample
        development = task.development(focus, runner)

    # What can be done. Every choice is made here, before anything held out is measured.
    search = search_remedies(development, task.for_mask(development))

    # Who is affected, now and under each remedy.
    with runner.stage("Measuring the gaps"):
        changed = changed_outputs(search)
        measured = measure(task, focus, development, held_out, changed)
        at = measured.leading
        remedied = measure_remedies(search, at, held_out, focus.held_out, measured.findings)
    measured = replace(measured, sensitivity=with_other_seeds(measured.sensitivity, task, runner))

    # What the mask changed, and why the gap exists.
    cases = focus.held_out
    finding = measured.findings[at]
    explained = explain(spec.explanations, focus.system, masked(search), cases, at, finding, runner)
    reasons = find_reasons(development.linked, cases, cases.requirements[at], finding)

    sections = {**vars(measured), **vars(remedied), **vars(explained), **vars(reasons)}
    sections["remarks"] = explained.remarks | reasons.remarks
    results = Results(audit_id="", **statements.completed(task), **sections)
    return results, Evidence(task, held_out, changed, search)
