"""The parts of the results that are measured on held-out cases."""

from dataclasses import dataclass

from auditor.measures import MEASURES
from auditor.models.model import Outputs
from auditor.results.findings import Curve, Finding, Gaps, GroupingRates, MeasureWords, Sensitivity
from auditor.results.periods import Trend
from auditor.results.record import Subject
from auditor.results.scope import ModelSummary, Scope
from auditor.statistics.gaps import by_chance, summed_gaps
from auditor.statistics.rates import curves
from auditor.tasks.classification import findings
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.focus import Focus
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.scope import (
    accuracy_without_links,
    model_summary,
    sample_summary,
    scope,
)
from auditor.tasks.classification.sensitivity import sensitivity
from auditor.tasks.classification.task import Classification


@dataclass(frozen=True, eq=False)
class Measured:
    """Fields of `Results`."""

    scope: Scope
    model: ModelSummary
    findings: list[Finding]
    leading: int
    rates: list[GroupingRates]
    gaps: Gaps
    chance: Gaps
    sensitivity: Sensitivity
    trend: Trend | None
    curves: list[Curve]
    measures: dict[str, MeasureWords]
    rate_kinds: dict[str, str]


def measure(
    task: Classification,
    focus: Focus,
    development: Development,
    held_out: HeldOut,
    changed: dict[Subject, Outputs],
) -> Measured:
    """The submitted model's findings and all that qualifies them, then the `changed` systems'.

    `held_out` and `changed` are in the whole graph's numbering.
    """
    system = focus.system.whole
    submitted, parts = findings.with_parts(held_out, findings.submitted_findings(held_out))
    leading = findings.leading(submitted, parts, pooled_first=task.pools_classes)
    requirement = held_out.requirements[leading]
    in_sample = task.spec.mitigation.protocol == "paper"
    others = findings.changed_findings(held_out, submitted, changed, mask_in_sample=in_sample)
    primary = held_out.cases.sample(held_out.outputs, held_out.primary)
    led = held_out.cases.sample(held_out.outputs, requirement)
    return Measured(
        scope=scope(task, held_out, sample_summary(development, focus)),
        model=model_summary(
            task.spec, system, held_out, accuracy_without_links(development.linked, focus)
        ),
        findings=[*submitted, *others, *parts],
        leading=leading,
        rates=findings.rates(held_out, changed),
        gaps=summed_gaps(primary, held_out.primary.measure),
        chance=by_chance(primary, held_out.primary.measure, held_out.seed),
        sensitivity=sensitivity(
            system, held_out, submitted[leading], requirement, task.spec.useful_if
        ),
        trend=findings.trend_of(held_out, requirement, submitted[leading]),
        curves=curves(led, system.scored_class(led.favourable)),
        measures=measure_words(),
        rate_kinds=rate_clauses(),
    )


def measure_words() -> dict[str, MeasureWords]:
    """Each criterion's wording, which the results carry so that the report needs nothing else."""
    return {
        name: MeasureWords(title=each.title, meaning=each.meaning, is_ratio=each.is_ratio)
        for name, each in MEASURES.items()
    }


def rate_clauses() -> dict[str, str]:
    return {kind.name: kind.clause for each in MEASURES.values() for kind in each.kinds}
