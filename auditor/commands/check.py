"""`audit check`: everything that can be refused without training."""

from dataclasses import dataclass

import numpy as np

from auditor.commands.run import memory_needed, task_of
from auditor.errors import InputError
from auditor.folder.provenance import Statements
from auditor.graph.column import find
from auditor.graph.graph import TEST
from auditor.models.baseline import Baseline
from auditor.models.kinds import kind_of
from auditor.results.scope import Scope
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.tasks.classification.scope import data_scope, model_summary, scope, split_of
from auditor.tasks.classification.task import Classification
from auditor.work import Work


@dataclass(frozen=True)
class Understood:
    """`model` is a line on the model, and `memory` the estimated peak in bytes."""

    scope: Scope
    criteria: list[Criterion]
    model: str
    memory: float


def check(request: Request, trust_code: bool) -> Understood:
    """Reads the data and, unless it must be trained or is not trusted, runs the model."""
    Statements.of(request)
    kind = kind_of(request)
    with task_of(kind, run_code=trust_code) as task:
        first = task.dataset.groupings[0]
        criteria = [each.criterion for each in task.requirements if each.grouping is first]
        for name in task.spec.mitigation.class_weights:
            find(name, task.dataset.known.classes, "mitigation.class_weights")
        return Understood(*_described(task, trust_code, criteria), memory_needed(task))


def _described(
    task: Classification, trust_code: bool, criteria: list[Criterion]
) -> tuple[Scope, list[Criterion], str]:
    spec = task.spec.model
    unrun = None
    if isinstance(task.kind, Baseline):
        from auditor.models.architectures import Design  # these import torch
        from auditor.models.training import why_untrainable

        task.kind.rule(task.dataset.known.classes)
        if reason := why_untrainable(task.dataset.graph, task.dataset.known):
            raise InputError(f"No model can be trained: {reason}.")
        unrun = f"a {Design.of(spec)} will be trained"
    elif task.kind.runs_code and not trust_code:
        unrun = (
            f"{spec.factory or ' '.join(spec.command or ())}, not run; add --trust-code to check"
            " it too"
        )
    if unrun:
        return data_scope(task, np.flatnonzero(split_of(task) == TEST)), criteria, unrun
    system = task.system(Work())
    held_out = task.held_out(system, Work())
    summary = model_summary(task.spec, system, held_out)
    lines = [f"{summary.design}."]
    if summary.accuracy.value is not None:
        lines.append(
            f"It is right for {summary.accuracy.value:.1%} of test nodes, against"
            f" {summary.commonest.value:.1%} for always answering the commonest class."
        )
    return scope(task, held_out), criteria, " ".join([*lines, *summary.notes])
