"""Could another model do as well with a smaller gap? Searched blind, measured on test nodes."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import VALIDATION
from auditor.models.baseline import trained
from auditor.models.model import Outputs
from auditor.models.training import Weights, why_untrainable
from auditor.remedies.certificates import certify
from auditor.remedies.front import Member, Problem, as_gap, fairest, grow_front
from auditor.results.mitigation import Alternatives, Certificate, FrontPoint
from auditor.results.record import Skipped
from auditor.stages.measuring import accuracy_from
from auditor.stages.mitigating import Mitigated
from auditor.stages.setting import Setting
from auditor.stages.submitting import Submitted
from auditor.statistics.gaps import criterion_value, measure

LEAST_GAIN = 0.1  # of the submitted model's gap, for an alternative to be worth recommending


@dataclass(frozen=True, eq=False)
class Retrained:
    record: Alternatives
    weights: Weights | None
    outputs: Outputs | None


def problem_of(setting: Setting, submitted: Submitted) -> Problem:
    graph, metrics = (
        setting.dataset.graph,
        [criterion.metric for criterion in setting.spec.criteria],
    )
    start = submitted.weights or trained(
        setting.spec.model, graph, setting.dataset.known, setting.seed, setting.runner
    )
    return Problem(
        graph,
        setting.dataset.known,
        setting.grouping,
        list(metrics),
        submitted.rule,
        start,
        setting.seed,
        setting.device,
    )


def retrain(
    setting: Setting, submitted: Submitted, mitigated: Mitigated | Skipped
) -> Retrained | Skipped:
    spec, graph, known = setting.spec.alternatives, setting.dataset.graph, setting.dataset.known
    if not spec.enabled:
        return Skipped(reason="the spec does not ask for it (alternatives: true)")
    if len(known.classes) != 2:
        return Skipped(
            reason=f"the search is defined for two classes, and there are {len(known.classes)}"
        )
    if reason := why_untrainable(graph, known):
        return Skipped(reason=reason)
    if (submitted.outputs.decisions[known.nodes(VALIDATION)] < 0).any():
        return Skipped(reason="the recorded outputs do not cover the validation nodes")
    if (start := _point(setting, submitted.outputs)) is None:
        return Skipped(reason="the primary criterion is undefined on the validation nodes")
    problem = problem_of(setting, submitted)
    objectives, notes = problem.objectives()
    if not objectives:
        return Skipped(reason=notes[0].rstrip("."))
    front = setting.runner.run(grow_front, problem, spec.budget)
    budget = (
        setting.spec.mitigation.max_accuracy_loss
        if spec.max_accuracy_loss is None
        else spec.max_accuracy_loss
    )
    best = fairest(front.members, start.validation_accuracy - budget)
    gap = as_gap(start.validation_gap, setting.metric)
    chosen = best if best and best.gap < (1 - LEAST_GAIN) * gap else None

    def outputs_of(member: Member) -> Outputs:
        return submitted.rule.outputs(member.weights.network(graph, setting.device).logits())

    points = {}
    for member in front.members:
        titles = {
            "most accurate": member is front.members[0],
            "smallest gap within the accuracy budget": member is best,
            "smallest gap": member is front.members[-1],
        }
        points[member] = _point(
            setting, outputs_of(member), [t for t, held in titles.items() if held]
        )
    outputs = outputs_of(chosen) if chosen else None
    record = Alternatives(
        design=str(problem.start.design),
        objectives=objectives,
        notes=notes,
        budget=spec.budget,
        tried=front.tried,
        max_accuracy_loss=budget,
        certificates=_certificates(setting, problem),
        front=[point for point in points.values() if point],
        submitted=start,
        mitigated=_point(setting, mitigated.outputs) if isinstance(mitigated, Mitigated) else None,
        recommended=chosen and points[chosen],
        accuracy_change=outputs
        and accuracy_from(setting, submitted.outputs.decisions, outputs.decisions),
    )
    return Retrained(record, chosen.weights if chosen else None, outputs)


def _point(setting: Setting, outputs: Outputs, names: list[str] | None = None) -> FrontPoint | None:
    decided = Outputs(outputs.decisions, None)
    validation = measure(
        setting.sample(decided, nodes=setting.dataset.known.nodes(VALIDATION)), setting.metric
    )
    test = measure(setting.sample(decided), setting.metric)
    if validation.primary is None:
        return None
    return FrontPoint(
        validation_accuracy=validation.accuracy,
        validation_gap=validation.primary,
        accuracy=test.accuracy,
        gap=test.primary,
        names=names or [],
    )


def _certificates(setting: Setting, problem: Problem) -> list[Certificate]:
    models = setting.runner.run(
        certify,
        problem.graph,
        problem.known,
        problem.grouping.codes,
        problem.positive,
        problem.start.design.layers,
    )
    certificates = []
    for model in models:
        sample = setting.sample(Outputs(model.decisions, None))
        metrics = ("statistical_parity", "equal_opportunity", "equalized_odds")
        certificates.append(
            Certificate(
                criteria=model.criteria,
                residuals=model.residuals,
                forced_useless=model.forced_useless,
                accuracy=np.mean(sample.labels == sample.decisions),
                measured={metric: criterion_value(sample, metric) for metric in metrics},
            )
        )
    return certificates
