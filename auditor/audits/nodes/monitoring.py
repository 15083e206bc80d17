"""`audit monitor`: a log of later decisions, held to what an audit fixed."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic

import numpy as np

from auditor.audits.apply_checks import checked_groups
from auditor.audits.kind import Shipped
from auditor.audits.nodes.adoption import adoption_of
from auditor.audits.nodes.breakdowns import breakdowns
from auditor.audits.nodes.drift import drift_since
from auditor.audits.nodes.log_reading import (
    earlier_periods,
    held_to_audit,
    refuse_other_units,
    refuse_repeats,
)
from auditor.audits.nodes.opening import Check, memory_to_monitor
from auditor.audits.nodes.predictions import NodeResults, Predictions
from auditor.codes import NONE
from auditor.graph.source import Source
from auditor.results.monitoring import LogReview, Watched
from auditor.runtime import resources
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.statistics.intervals import ALPHA
from auditor.statistics.watching import Follower, has_its_outcomes
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.requirement import Requirement
from auditor.work import Work


@dataclass(frozen=True)
class Watch(Generic[NodeResults]):
    """How one target of the node task is monitored.

    `expected` gives the decisions that a remedy would make of the log, or None if it cannot.
    """

    open: Callable[
        [Request, Shipped[NodeResults, System], Check], contextlib.AbstractContextManager[NodeTask]
    ]
    evidence: Callable[[Path, NodeResults], Predictions[NodeResults]]
    check_scores: Callable[[Shipped[NodeResults, System], System], None]
    expected: Callable[[Shipped[NodeResults, System], Request, System], np.ndarray | None] = (
        lambda *_: None
    )

    def __call__(
        self, shipped: Shipped[NodeResults, System], request: Request, remedy: str | None
    ) -> LogReview:
        """Returns what the log shows."""
        request = held_to_audit(request, shipped.results)

        def check(source: Source) -> list[GroupSpec]:
            return checked_groups(source, request.spec.groups, shipped.signature, shipped.results)

        with self.open(request, shipped, check) as task:
            resources.check_memory(memory_to_monitor(task), request.max_memory)
            system = task.submit(Work())
            everybody = task.everybody(system, remedied=bool(remedy))
        evidence = self.evidence(shipped.folder, shipped.results)
        earlier = _earlier_periods(task, everybody, system, evidence)
        self.check_scores(shipped, system)
        names = everybody.period_names
        later = [at for at, name in enumerate(names) if name not in earlier]
        periods = {names[at]: everybody.in_period(at) for at in later}
        cases = _among(everybody, [*later, NONE])
        primary = task.requirements[0]
        with_outcomes = [
            name
            for name, own in periods.items()
            if has_its_outcomes(own.rows(system.outputs, primary).kept())
        ]
        adoption = None
        if remedy:
            scored = system.where_scored
            own = cases.subset(scored.outputs.decisions[cases.nodes] != NONE)
            adoption = adoption_of(remedy, scored, self.expected(shipped, request, scored), own)
        audited = evidence.held_out
        groupings = [each.grouping for each in task.requirements]
        return LogReview(
            periods=list(periods),
            earlier=earlier,
            rows=len(cases) + len(cases.others or ()),
            undated=(np.asarray(everybody.periods) == NONE).sum(),
            watched=watched(task.requirements, cases, system, has_remedy=bool(remedy)),
            adoption=adoption,
            drift=drift_since(primary, periods, system, audited, shipped.results),
            breakdowns=list(breakdowns(periods, with_outcomes, system.outputs, groupings, audited)),
        )


def watched(
    requirements: list[Requirement], cases: Cohort, system: System, *, has_remedy: bool
) -> list[Watched]:
    """Returns each finding's course. Decisions that follow a remedy are not overrides."""
    is_stated = system.where_scored.model.rule.cutoff is not None
    unaltered = system.before_overrides if is_stated and not has_remedy else None
    return [
        Follower(each.grouping.key, each.criterion, ALPHA / len(requirements)).watched(
            cases.rows(system.outputs, each), cases.rows(unaltered, each) if unaltered else None
        )
        for each in requirements
    ]


def _earlier_periods(
    task: NodeTask, everybody: Cohort, system: System, evidence: Predictions
) -> list[str]:
    """Returns the periods that are not since the audit, having refused a log that is not sound."""
    assert task.dataset.periods is not None
    table = task.source.attributes
    refuse_repeats(table.frame, task.dataset.periods, table.file)
    outputs = system.where_scored.outputs
    given = outputs.decisions if outputs.probabilities is None else outputs.scores[:, -1]
    logged = {
        name: given[everybody.nodes[everybody.periods == at]]
        for at, name in enumerate(everybody.period_names)
    }
    if not everybody.classes:
        audited = evidence.held_out
        refuse_other_units(logged, audited.outputs.scores[audited.cases.nodes, 0])
    where = evidence.results.scope.where
    named = where.values.get(str(task.spec.data.period), []) if where else []
    return earlier_periods(logged, evidence.scores_by_period(), named)


def _among(cases: Cohort, periods: list[int]) -> Cohort:
    own = cases.subset(np.isin(np.asarray(cases.periods), periods))
    return replace(own, others=cases.others and _among(cases.others, periods))
