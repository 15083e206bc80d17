"""`audit check`: everything that can be refused without training."""

from dataclasses import dataclass

import numpy as np

from auditor.commands.run import memory_needed, task_of
from auditor.commands.tasks import part_of
from auditor.errors import InputError
from auditor.folder.provenance import Statements
from auditor.graph.column import find
from auditor.graph.graph import TEST
from auditor.graph.memory import GIB
from auditor.models.baseline import Baseline
from auditor.models.kinds import kind_of
from auditor.report import words
from auditor.report.sections.scope import data_flags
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

    def lines(self) -> list[str]:
        """What `audit check` prints."""
        scope = self.scope
        direction = "directed" if scope.directed else "undirected"
        direction += ", weighted" if scope.weighted else ""
        split = ", ".join(f"{count:,} {name}" for name, count in scope.split.items() if count)
        lines = [
            f"Data: {scope.source}",
            (
                f"Graph: {scope.nodes:,} nodes, {scope.edges:,}"
                f" {direction} edges, {scope.features:,} features"
            ),
            (
                f"Label: {scope.label or 'none'} ({', '.join(scope.classes)}); favourable:"
                f" {scope.favourable or 'none'}"
            ),
            f"Split: {split} ({'supplied' if scope.split_supplied else 'random'})",
        ]
        for each in scope.groupings:
            sizes = [f"{group.group} {group.size:,}" for group in each.groups]
            sizes += [f"unknown {each.unknown:,}"] if each.unknown else []
            threshold = "" if each.threshold is None else f" (low is at most {each.threshold:g})"
            lines.append(
                f"Groups by {words.grouping(each.grouping)}{threshold}: {', '.join(sizes)}"
            )
        lines.append("Criteria: " + ", ".join(f"{c.metric} at {c.limit:g}" for c in self.criteria))
        lines.append(f"Model: {self.model}")
        lines.append(f"Memory: up to about {self.memory / GIB:.1f} GiB")
        lines += [f"Note: {note}" for note in scope.notes + data_flags(scope)]
        return lines


def check(request: Request, trust_code: bool) -> list[str]:
    """Reads the data and, unless it must be trained or is not trusted, runs the model."""
    return part_of(request.spec.task, "check")(request, trust_code)


def check_classifier(request: Request, trust_code: bool) -> list[str]:
    """What was understood, in lines."""
    Statements.of(request)
    kind = kind_of(request)
    with task_of(kind, run_code=trust_code) as task:
        first = task.dataset.groupings[0]
        criteria = [each.criterion for each in task.requirements if each.grouping is first]
        for name in task.spec.mitigation.class_weights:
            find(name, task.dataset.known.classes, "mitigation.class_weights")
        return Understood(*_described(task, trust_code, criteria), memory_needed(task)).lines()


def _described(
    task: Classification, trust_code: bool, criteria: list[Criterion]
) -> tuple[Scope, list[Criterion], str]:
    spec = task.spec.model
    unrun = None
    if isinstance(task.kind.plain, Baseline):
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
