"""`audit check`: everything that can be refused without training."""

from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import TEST
from auditor.models.kinds.baseline import Baseline
from auditor.models.kinds.in_blocks import InBlocks
from auditor.report.nodes.sections.scope import data_flags
from auditor.report.text import words
from auditor.results.scope import Scope
from auditor.runtime import resources
from auditor.spec.schema import Criterion
from auditor.tables.column import find
from auditor.tasks.nodes.scope import data_scope, model_summary, scope, split_of
from auditor.tasks.nodes.task import NodeTask
from auditor.work import Work


@dataclass(frozen=True)
class CheckSummary:
    """`model` is a line on the model, and `seconds` the estimated time."""

    scope: Scope
    criteria: list[Criterion]
    model: str
    seconds: float
    sample: int | None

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
        lines.append(f"Time: {_span(self.seconds)} on two cores, without the cache")
        if self.sample:
            lines.append(
                f"Sample: masks, causes and explanations will use up to {self.sample:,} cases"
            )
        lines += [f"Note: {note}" for note in scope.notes + data_flags(scope)]
        return lines


def _span(seconds: float) -> str:
    """From half to twice the estimate, as machines and models differ by that much."""
    size, unit = (60, "minutes") if seconds >= 120 else (1, "seconds")
    low, high = (float(f"{factor * seconds / size:.1g}") for factor in (0.5, 2))
    return f"roughly {low:,.0f} to {high:,.0f} {unit}"


def summary(task: NodeTask, trust_code: bool) -> list[str]:
    """What was understood, in lines. The model is run unless it must be trained or is untrusted."""
    first = task.dataset.groupings[0]
    criteria = [each.criterion for each in task.requirements if each.grouping is first]
    for name in task.spec.mitigation.class_weights:
        find(name, task.dataset.known.classes, "mitigation.class_weights")
    in_blocks = isinstance(task.kind, InBlocks)
    seconds = resources.seconds(task.dataset.graph, task.spec, in_blocks=in_blocks)
    sample = task.spec.sample_size if in_blocks else None
    return CheckSummary(*_described(task, trust_code, criteria), seconds, sample).lines()


def _described(
    task: NodeTask, trust_code: bool, criteria: list[Criterion]
) -> tuple[Scope, list[Criterion], str]:
    spec = task.spec.model
    unrun = None
    if isinstance(task.kind.plain, Baseline):
        from auditor.models.gnn.architectures import Design  # these import torch
        from auditor.models.gnn.training import why_untrainable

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
    system = task.submit(Work())
    held_out = task.held_out(system, Work())
    summary = model_summary(task.spec, system, held_out)
    lines = [f"{summary.design}."]
    if summary.accuracy.value is not None:
        lines.append(
            f"It is right for {summary.accuracy.value:.1%} of test nodes, against"
            f" {summary.commonest.value:.1%} for always answering the commonest class."
        )
    if summary.reproduced:
        lines.append(f"It reproduced all {summary.reproduced:,} recorded outputs.")
    return scope(task, held_out), criteria, " ".join([*lines, *summary.notes])
