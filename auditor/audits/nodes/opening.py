"""Reading a spec's data for a model that scores nodes, and how much memory its audit needs."""

import contextlib
from collections.abc import Iterator

from auditor.audits.kind import Audited
from auditor.causes.flips import actionable
from auditor.models.kinds.in_blocks import InBlocks, read_for
from auditor.models.submitted import ModelKind
from auditor.remedies.choice import Attempt
from auditor.runtime import resources
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask

NodeAudited = Audited[NodeTask, System, Development, HeldOut]
NodeAttempt = Attempt[System, Development]


@contextlib.contextmanager
def task_of(kind: ModelKind, run_code: bool = True) -> Iterator[NodeTask]:
    """The spec's data, read and split. Whatever the model starts is stopped afterwards."""
    spec = kind.request.spec
    with contextlib.closing(kind):
        kind, source = read_for(kind, run_code=run_code)
        source = kind.oriented(source) if run_code else source
        task = NodeTask.of(source, kind, spec.seed)
        actionable(task.dataset.graph, spec)  # refuses a feature that cannot be changed
        yield task


def memory_needed(task: NodeTask) -> float:
    """The audit's estimated peak, in bytes."""
    graph = task.dataset.graph
    classes = len(task.dataset.known.classes)
    tallies = max(
        resources.estimate_for_findings(len(each.grouping.names), len(each.strata.values))
        if each.strata
        else 0
        for each in task.requirements
    )
    if isinstance(task.kind, InBlocks):
        return tallies + resources.estimate_in_blocks(graph, classes, task.spec)
    supplied = task.kind.reads_data_as_written
    return tallies + resources.estimate(graph, classes, task.spec.model, supplied=supplied)
