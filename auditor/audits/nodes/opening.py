"""Reading a spec's data for a model that scores nodes, and how much memory its audit needs."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from auditor.audits.kind import Audited
from auditor.causes.flips import actionable
from auditor.graph.source import Source
from auditor.models.kinds.in_blocks import InBlocks, read_for
from auditor.models.submitted import ModelKind
from auditor.remedies.choice import Attempt
from auditor.runtime import resources
from auditor.spec.data import GroupSpec
from auditor.statistics.covariates import most_columns
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.requirement import Requirement

NodeAudited = Audited[NodeTask, System, Development, HeldOut]
NodeAttempt = Attempt[System, Development]
# It may refuse the data before any groups are made, and returns the groups to make.
Check = Callable[[Source], list[GroupSpec]]


@contextlib.contextmanager
def opened_source(
    kind: ModelKind, run_code: bool, check: Check | None
) -> Iterator[tuple[ModelKind, Source]]:
    """The model's kind and the spec's data. Whatever the model starts is stopped afterwards."""
    with contextlib.closing(kind):
        kind, source = read_for(kind, run_code=run_code)
        source = kind.oriented(source) if run_code else source
        if check:
            kind.request = kind.request.changed(groups=check(source))
        yield kind, source


@contextlib.contextmanager
def task_of(
    kind: ModelKind, run_code: bool = True, check: Check | None = None
) -> Iterator[NodeTask]:
    """The spec's data, read and split."""
    spec = kind.request.spec
    with opened_source(kind, run_code, check) as (kind, source):
        task = NodeTask.of(source, kind, spec.seed)
        actionable(task.dataset.graph, spec)  # refuses a feature that cannot be changed
        yield task


def memory_needed(task: NodeTask) -> float:
    """The audit's estimated peak, in bytes."""
    graph = task.dataset.graph
    classes = len(task.dataset.known.classes)
    tallies = max(_for_finding(each, graph.scored, classes) for each in task.requirements)
    if isinstance(task.kind, InBlocks):
        return tallies + resources.estimate_in_blocks(graph, classes, task.spec)
    supplied = task.kind.reads_data_as_written
    graphs = [graph, graph.real] if graph.real else [graph]
    needs = (
        resources.estimate(e, classes, task.spec.model, supplied=supplied and e is graph)
        for e in graphs
    )
    return tallies + sum(needs)


def _for_finding(requirement: Requirement, rows: int, classes: int) -> float:
    groups = len(requirement.grouping.names)
    needed = 0.0
    if requirement.strata:
        needed += resources.estimate_for_findings(groups, len(requirement.strata.values))
    if requirement.measure.reads == "amounts" or requirement.grouping.chances is not None:
        rates = len(requirement.measure.kinds) * classes
        needed += resources.estimate_for_means(rows, rates * (groups + _covariates(requirement)))
    return needed


def _covariates(requirement: Requirement) -> int:
    """Returns at most how many columns a comparison of means allows for."""
    if requirement.factors is not None:
        return most_columns(requirement.factors.numeric)
    return len(requirement.grouping.names) if requirement.strata else 0


def memory_to_monitor(task: NodeTask) -> float:
    """The monitor's estimated peak, in bytes. It fits means in each period, for classes too."""
    periods = task.dataset.periods
    assert periods is not None
    rows = np.bincount(periods.codes + 1)[1:].max(initial=0)
    classes = len(task.dataset.known.classes)
    needed = 0.0
    for each in task.requirements:
        groups = len(each.grouping.names)
        series = groups**2 * len(each.measure.kinds) * classes
        own = resources.estimate_for_means(rows, groups + _covariates(each))
        own += 100 * series * len(periods.names)
        own += 60 * len(periods.codes) * (groups if each.strata else 1)
        needed = max(needed, own)
    return memory_needed(task) + needed
