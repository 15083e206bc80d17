"""The parts of the results that are measured on held-out cases."""

from typing import Any

from auditor.measures import MEASURES
from auditor.results.record import Subject
from auditor.results.scope import Overrides
from auditor.statistics import copies as tallied
from auditor.statistics.gaps import by_chance, summed_gaps
from auditor.statistics.rates import curves
from auditor.tasks.nodes import findings
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.scope import accuracy_without_links, model_summary, sample_summary, scope
from auditor.tasks.nodes.sensitivity import sensitivity
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask


def measure(
    task: NodeTask, development: Development, held_out: HeldOut, systems: dict[Subject, System]
) -> dict[str, Any]:
    """Fields of `Results`: the submitted model's findings, all that qualifies them, and theirs."""
    system = development.submitted.whole
    changed = {subject: each.outputs_in_whole for subject, each in systems.items()}
    submitted, parts = findings.with_parts(held_out, findings.submitted_findings(held_out))
    leading = findings.leading(submitted, parts, pooled_first=task.pools_classes)
    requirement = held_out.requirements[leading]
    in_sample = task.spec.mitigation.protocol == "paper"
    others = findings.changed_findings(held_out, submitted, changed, mask_in_sample=in_sample)
    primary = held_out.cases.sample(held_out.outputs, held_out.primary)
    led = held_out.cases.sample(held_out.outputs, requirement)
    without_links = accuracy_without_links(development.linked, held_out.linked)
    model = model_summary(task.spec, system, held_out, without_links)
    return {
        "scope": scope(task, held_out, sample_summary(development, held_out)),
        "model": model.model_copy(update={"overrides": overrides(system, held_out, requirement)}),
        "findings": [*submitted, *others, *parts],
        "leading": leading,
        "rates": findings.rates(held_out, changed),
        "gaps": summed_gaps(primary, held_out.primary.measure),
        "chance": by_chance(primary, held_out.primary.measure, held_out.seed),
        "sensitivity": sensitivity(
            system, held_out, submitted[leading], requirement, task.spec.useful_if
        ),
        "trend": findings.trend_of(held_out, requirement, submitted[leading]),
        "curves": curves(led, system.scored_class(led.favourable)),
        "rate_kinds": rate_clauses(),
    }


def overrides(system: System, held_out: HeldOut, leading: Requirement) -> Overrides | None:
    """The test decisions that went against the stated cut-off, if any did."""
    if (followed := system.by_stated_cutoff) is None:
        return None
    cases = held_out.cases
    differs = (followed.decisions != held_out.outputs.decisions)[cases.nodes]
    if not differs.any():
        return None
    without = findings.finding_on(cases, followed, leading)
    return Overrides(count=tallied.count(differs, cases.copies), without=without)


def rate_clauses() -> dict[str, str]:
    return {kind.name: kind.clause for each in MEASURES.values() for kind in each.kinds}
