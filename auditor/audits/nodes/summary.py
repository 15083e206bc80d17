"""`audit check`: everything that can be refused without training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditor.audits.kind import Understood
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import TEST
from auditor.models.kinds.baseline import Baseline
from auditor.models.kinds.in_blocks import InBlocks
from auditor.results.scope import Scope
from auditor.runtime import resources
from auditor.spec.schema import Criterion
from auditor.tables.column import find
from auditor.tasks.nodes.scope import data_scope, model_summary, split_of
from auditor.tasks.nodes.system import System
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
        how = "supplied" if scope.split_supplied else "by time" if scope.split_by_time else "random"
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
            f"Split: {split} ({how})",
        ]
        for each in scope.groupings:
            sizes = [f"{group.group} {group.size:,}" for group in each.groups]
            sizes += [f"unknown {each.unknown:,}"] if each.unknown else []
            if each.estimated:
                sizes = ["estimated, with these surveyed", *sizes]
            threshold = "" if each.threshold is None else f" (low is at most {each.threshold:g})"
            by = each.grouping if isinstance(each.grouping, str) else " and ".join(each.grouping)
            lines.append(f"Groups by {by}{threshold}: {', '.join(sizes)}")
        lines.append("Criteria: " + ", ".join(f"{c.metric} at {c.limit:g}" for c in self.criteria))
        lines.append(f"Model: {self.model}")
        lines.append(f"Time: {_span(self.seconds)} on two cores, without the cache")
        if self.sample:
            lines.append(
                f"Sample: masks, causes and explanations will use up to {self.sample:,} cases"
            )
        if scope.undeclared_times:
            columns = " and ".join(scope.undeclared_times)
            lines.append(
                f"Doubt: {columns} hold dates, so give time and decided_at, or attest links"
            )
        lines += [f"Note: {note}" for note in scope.notes]
        return lines


def _span(seconds: float) -> str:
    """From half to twice the estimate, as machines and models differ by that much."""
    size, unit = (60, "minutes") if seconds >= 120 else (1, "seconds")
    low, high = (float(f"{factor * seconds / size:.1g}") for factor in (0.5, 2))
    return f"roughly {low:,.0f} to {high:,.0f} {unit}"


def summary(task: NodeTask, trust_code: bool) -> Understood:
    """What was understood of a classifier, in lines."""
    known = task.dataset.known
    for name in task.spec.mitigation.class_weights:
        find(name, known.classes, "mitigation.class_weights")

    def described(system: System) -> str:
        model = model_summary(task.spec, system, task.held_out(system, Work()))
        lines = [f"{model.design}."]
        if model.accuracy.value is not None:
            lines.append(
                f"It is right for {model.accuracy.value:.1%} of test nodes, against"
                f" {model.commonest.value:.1%} for always answering the commonest class."
            )
        return " ".join([*lines, *on_recorded(system), *model.notes])

    return lines_of(
        task,
        trust_code,
        described,
        None if known.favourable is None else known.classes[known.favourable],
    )


def on_recorded(system: System) -> list[str]:
    """Returns a line on how the model compares with the owner's recorded outputs, if it was."""
    if not (count := system.model.reproduced):
        return []
    if system.model.further_calls:
        return [f"It is random, and {count:,} recorded outputs look like another of its calls."]
    return [f"It reproduced all {count:,} recorded outputs."]


def lines_of(
    task: NodeTask, trust_code: bool, described: Callable[[System], str], favourable: str | None
) -> Understood:
    """The model is run, and `described`, unless it must be trained or is untrusted."""
    first = task.dataset.groupings[0]
    requirements = task.requirements
    in_blocks = isinstance(task.kind, InBlocks)
    seconds = resources.seconds(task.dataset.graph, task.spec, in_blocks=in_blocks)
    tested = np.flatnonzero(split_of(task) == TEST)
    if (model := _why_unrun(task, trust_code)) is None:
        system = task.submit(Work())
        model = described(system)
        requirements = task.held_out(system, Work()).requirements
        tested = tested[system.outputs.decisions[tested] != NONE]
    criteria = [each.criterion for each in requirements if each.grouping is first]
    found = data_scope(task, tested).model_copy(update={"favourable": favourable})
    sample = task.spec.sample_size if in_blocks else None
    return Understood(CheckSummary(found, criteria, model, seconds, sample).lines(), found)


def _why_unrun(task: NodeTask, trust_code: bool) -> str | None:
    spec = task.spec.model
    if isinstance(task.kind.plain, Baseline):
        from auditor.models.gnn.architectures import Design  # these import torch
        from auditor.models.gnn.training import why_untrainable

        task.kind.rule(task.dataset.known.classes)
        if reason := why_untrainable(task.dataset.graph, task.dataset.known):
            raise InputError(f"No model can be trained: {reason}.")
        return f"a {Design.of(spec)} will be trained"
    if task.kind.runs_code and not trust_code:
        return (
            f"{spec.factory or ' '.join(spec.command)}, not run; add --trust-code to check it too"
        )
    return None
