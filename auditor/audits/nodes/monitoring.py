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
from auditor.audits.nodes.drift import drift_since
from auditor.audits.nodes.opening import Check, memory_to_monitor
from auditor.audits.nodes.predictions import NodeResults, Predictions
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import Source
from auditor.measures.measure import Measure
from auditor.results.audit import NodeAudit
from auditor.results.findings import Estimate
from auditor.results.monitoring import LogReview, Watched
from auditor.runtime import resources
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.statistics.intervals import ALPHA
from auditor.statistics.rows import Rows
from auditor.statistics.sequential import Series, first_crossing, series_of
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.requirement import Requirement
from auditor.work import Work

COMPLETE = 0.9  # of a period's outcomes


def held_to_audit(request: Request, results: NodeAudit) -> Request:
    """Returns the log's spec with the audit's groups, criteria and way of reading outputs."""
    spec = request.spec
    audited = results.provenance.spec
    if not spec.data.period:
        raise InputError("audit monitor needs data.period, the column that dates each decision.")
    if not spec.model.outputs_only:
        raise InputError(
            "audit monitor reads a log: name it under model.predictions, with no model."
        )
    groups = []
    for stated, profile in zip(audited["groups"], results.scope.groupings, strict=True):
        fixed = (
            {} if profile.threshold is None else {"threshold": profile.threshold, "quantile": None}
        )
        names = profile.values or [each.group for each in profile.groups]
        groups.append(GroupSpec(**stated | fixed).keeping(names))
    if any("degree" in each.by for each in groups) and not spec.data.edges:
        raise InputError("The audit groups by degree, so the log's spec needs data.edges too.")
    own = [f for f in results.findings if f.subject == "submitted" and not f.is_part]
    criteria = [
        Criterion(metric=f.metric, tolerance=f.tolerance, given=f.given, positive=f.positive)
        for f in own
        if f.grouping == own[0].grouping
    ]
    reading = {
        key: value
        for key, value in audited["model"].items()
        if key in ("score_class", "cutoff") and not spec.model.filled(key)
    }
    if results.scope.classes[1:]:
        reading["classes"] = results.scope.classes
    model = spec.model.model_copy(update=reading | {"output": audited["model"]["output"]})
    data = spec.data.model_copy(
        update={"favourable": audited["data"].get("favourable"), "split": None}
    )
    about = spec.about.model_copy(update={"attested": [], "decisions": {}})
    return request.changed(
        groups=groups, criteria=criteria, model=model, data=data, about=about, sample=False
    )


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

        def check(source: Source) -> None:
            checked_groups(source, request.spec.groups, shipped.signature, shipped.results)

        with self.open(request, shipped, check) as task:
            resources.check_memory(memory_to_monitor(task), request.max_memory)
            system = task.submit(Work())
            everybody = task.everybody(system)
        self.check_scores(shipped, system)
        names = everybody.period_names
        first = _first_after_audit(names, shipped.results, str(request.spec.data.period))
        periods = {name: everybody.in_period(at) for at, name in enumerate(names) if at >= first}
        cases = _among(everybody, list(range(first, len(names))))
        level = ALPHA / len(task.requirements)
        adoption = None
        if remedy:
            adoption = adoption_of(remedy, system, self.expected(shipped, request, system), cases)
        audited = self.evidence(shipped.folder, shipped.results).held_out
        return LogReview(
            periods=list(periods),
            earlier=names[:first],
            rows=len(cases) + len(cases.others or ()),
            undated=(np.asarray(everybody.periods) == NONE).sum(),
            watched=[_watched(each, cases, periods, system, level) for each in task.requirements],
            adoption=adoption,
            drift=drift_since(task.requirements[0], periods, system, audited, shipped.results),
        )


def _first_after_audit(names: list[str], results: NodeAudit, column: str) -> int:
    picked = results.scope.where.values.get(column, []) if results.scope.where else []
    audited = {*results.scope.periods, *picked}
    first = max((at + 1 for at, name in enumerate(names) if name in audited), default=0)
    if first == len(names):
        raise InputError(
            f"The log ends in {names[-1]}, which the audit covered. It has nothing later."
        )
    return first


def _among(cases: Cohort, periods: list[int]) -> Cohort:
    own = cases.subset(np.isin(np.asarray(cases.periods), periods))
    return replace(own, others=cases.others and _among(cases.others, periods))


def _is_complete(rows: Rows) -> bool:
    return bool(
        len(rows) and rows.has_outcome.mean() >= COMPLETE and not rows.outcomes_follow_decision
    )


def _watched(
    requirement: Requirement,
    cases: Cohort,
    periods: dict[str, Cohort],
    system: System,
    level: float,
) -> Watched:
    measure = requirement.measure
    samples = {name: own.rows(system.outputs, requirement).kept() for name, own in periods.items()}
    waiting = [
        name for name, each in samples.items() if measure.needs_outcomes and not _is_complete(each)
    ]
    names = [name for name in samples if name not in waiting]
    pooled = _among(cases, [cases.period_names.index(name) for name in names])
    finding = (pooled if names else cases).finding(system.outputs, requirement)
    used = [samples[name] for name in names]
    tolerance = requirement.allowed_gap
    every = series_of(used, measure, tolerance) if names else []
    thin = [name for at, name in enumerate(names) if not any(each.weights[at] for each in every)]
    widest = (
        series_of(used, measure, tolerance, cautious=False)
        if names and used[0].chances is not None
        else []
    )
    running = _running(names, [*every, *widest], measure, tolerance)
    running = {name: each for name, each in running.items() if name not in thin}
    watched = Watched(finding=finding, running=running, waiting=waiting, thin=thin)
    if (crossing := first_crossing(every, tolerance, level)) is None:
        return watched
    series = crossing.series
    side = used[0].worse_side(series.rate.kind)
    worse_off = side and used[0].names[series.higher if side == "high" else series.lower]
    return watched.model_copy(
        update={
            "raised": names[crossing.raised],
            "since": names[crossing.since],
            "worse_off": worse_off,
        }
    )


def _running(
    names: list[str], every: list[Series], measure: Measure, tolerance: float
) -> dict[str, Estimate]:
    """The worst gap up to each period. Its lower end allows for all the comparisons."""
    if not every:
        return {}
    least = np.fmax.reduce([each.running(tolerance, 2 * ALPHA / len(every))[0] for each in every])
    _, gaps, most = np.fmax.reduce([each.running(tolerance, ALPHA) for each in every])
    ends = np.clip([least, gaps, most], 0, 1 if measure.unit == "share" else np.inf)
    return {
        name: Estimate(value=measure.as_gap(gap), interval=measure.as_interval((low, high)))
        for name, (low, gap, high) in zip(names, ends.T, strict=True)
        if not np.isnan(gap)
    }
