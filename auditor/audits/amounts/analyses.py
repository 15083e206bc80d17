"""What follows the findings on amounts. Each analysis returns fields of `AmountResults`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.audits.kind import Audited
from auditor.audits.nodes.outcomes.mask import at_random
from auditor.causes.shapley import split_gap
from auditor.causes.trials import Questioner
from auditor.codes import NONE
from auditor.measures.amounts import AMOUNT, FAVOURED, MEAN_GAP
from auditor.measures.measure import RateOf
from auditor.models.failures import unless_model_fails
from auditor.models.model import Outputs
from auditor.remedies.choice import Attempt
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.report.text.choice import grounds_text, objection_text
from auditor.results.amounts import AmountOption
from auditor.results.explanations import TURNED_OFF
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Recommendation
from auditor.tasks.amounts.usefulness import error_change, mean_error
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.findings import changed_finding, finding_on
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System

RANDOM_REMOVAL = "random_removal"


def option_systems(audited: Audited) -> dict[str, System]:
    """Returns each remedy's best candidate that changes an amount, and a control for the mask."""
    submitted = audited.development.submitted
    systems = {each.remedy.name: each.applied for each in audited.search.tried}
    if (masked := systems.get(EdgeMask.name)) and masked.links_removed:
        keep = at_random(
            submitted.graph.links.removable, masked.links_removed, audited.held_out.seed
        )
        if not isinstance(control := unless_model_fails(submitted.keeping, keep), Skipped):
            systems[RANDOM_REMOVAL] = control
    nodes = audited.held_out.remedy_cases.nodes
    return {
        name: e
        for name, e in systems.items()
        if (e.amounts[nodes] != submitted.amounts[nodes]).any()
    }


def measured_option(held_out: HeldOut, leading: Requirement, outputs: Outputs) -> dict[str, Any]:
    """Returns the fields of an `AmountOption` that `verify` can work out again."""
    cases = held_out.remedy_cases
    moved = (outputs.scores - held_out.outputs.scores)[cases.nodes, 0]
    codes = leading.grouping.codes[cases.nodes]
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    return {
        "before": finding_on(cases, held_out.outputs, leading),
        "after": changed_finding(held_out, outputs, leading, "recommended"),
        "error": mean_error(cases, outputs),
        "error_change": error_change(cases, held_out.outputs, outputs),
        "moves": {
            name: float(np.average(moved[codes == code], weights=weights[codes == code]))
            for code, name in enumerate(leading.grouping.names)
            if (codes == code).any()
        },
    }


def remedies(audited: Audited) -> dict[str, Any]:
    search = audited.search
    leading = audited.held_out.requirements[audited.fields["leading"]]
    eligible = [each.name for each in search.eligible]
    options = []
    with audited.runner.stage("Measuring the gaps"):
        for name, system in option_systems(audited).items():
            stated: dict[str, Any] = {"title": "As many hidden at random", "role": "control"}
            if isinstance(attempt := search.attempts.get(name), Attempt):
                stated = {
                    "title": attempt.remedy.title,
                    "role": "remedy" if name in eligible else "comparison",
                    "description": attempt.best.candidate.describe(system),
                    "objection": objection_text(attempt.best.objection, system.nouns),
                    "reads_attribute": attempt.best.candidate.reads_attribute,
                }
            measured = measured_option(audited.held_out, leading, system.outputs)
            options.append(
                AmountOption(remedy=name, links_removed=system.links_removed, **stated, **measured)
            )
    chosen = search.choice.attempt.remedy.name if search.choice.attempt else NO_REMEDY
    advice = Recommendation(
        remedy=chosen,
        reason=grounds_text(search.choice.grounds, audited.development.submitted.nouns),
        contradiction=next(
            (_against(each, audited) for each in options if each.remedy == chosen), None
        ),
        skipped={
            e.title: found.reason
            for e in search.eligible
            if isinstance(found := search.attempts[e.name], Skipped)
        },
    )
    return {"options": options, "recommendation": advice}


def _against(option: AmountOption, audited: Audited) -> str | None:
    """How the held-out cases go against the advice, if they do."""
    leading = audited.held_out.requirements[audited.fields["leading"]]
    as_gap = leading.measure.as_gap
    faults = []
    was, now = option.before.value, option.after.value
    if was is not None and now is not None and as_gap(now) >= max(as_gap(was), leading.allowed_gap):
        faults.append("does not narrow the gap")
    budget = audited.task.spec.mitigation.max_accuracy_loss
    if (change := option.error_change) and change.value > budget * (
        (option.error or 0) - change.value
    ):
        faults.append("adds more to the errors than is allowed")
    return (
        f"In the test the remedy {' and '.join(faults)}. The choice was not made again."
        if faults
        else None
    )


@dataclass(frozen=True, eq=False)
class AmountQuestioner(Questioner):
    """Here `labels` are the true amounts."""

    def results(self, nodes: np.ndarray, outputs: Outputs) -> np.ndarray:
        return self.rate.kind.value(self.labels[nodes], outputs.scores[:, 0])


def causes(audited: Audited) -> dict[str, Any]:
    """The leading gap in parts, in the amount's unit. For a scoring ratio, the gap in amounts."""
    if not audited.task.spec.causes:
        return {"causes": Skipped(reason="the spec turns this off")}
    held_out = audited.held_out
    requirement = held_out.requirements[audited.fields["leading"]]
    finding = audited.fields["findings"][audited.fields["leading"]]
    if finding.lead and finding.lead.kind == FAVOURED.name:
        requirement = replace(requirement, measure=MEAN_GAP)
        finding = finding.model_copy(
            update={"lead": finding.lead.model_copy(update={"kind": AMOUNT.name})}
        )
    truth = np.zeros(len(held_out.labels))
    if held_out.cases.amounts is not None:
        truth[held_out.cases.nodes] = np.nan_to_num(held_out.cases.amounts)

    def questioner(system: System, rate: RateOf, _: np.ndarray) -> Questioner:
        return AmountQuestioner(system, rate, truth)

    with audited.runner.stage("Looking for causes"):
        system = audited.development.submitted
        return {
            "causes": unless_model_fails(
                split_gap, system, held_out, requirement, finding, questioner
            )
        }


def explanations(audited: Audited) -> dict[str, Any]:
    """What the mask changed."""
    spec = audited.task.spec.explanations
    mask = audited.search.attempts[EdgeMask.name]
    grouping = audited.held_out.primary.grouping
    cases = audited.held_out.remedy_cases
    cases = cases.subset((cases.labels != NONE) & (grouping.codes[cases.nodes] != NONE))
    if isinstance(mask, Skipped) or not spec.enabled:
        return {"shift": mask if isinstance(mask, Skipped) else TURNED_OFF, "paths": []}
    if not mask.applied.links_removed or not len(cases):
        return {"shift": Skipped(reason="no mask clearly beat changing nothing"), "paths": []}
    from auditor.explanations.amounts import amount_paths, error_shift  # this imports torch

    system = audited.development.submitted
    with audited.runner.stage("Tracing paths"):
        shift, nodes = error_shift(spec, system, mask.applied, cases, grouping)
        paths = (
            unless_model_fails(amount_paths, spec, system, mask.applied, nodes, grouping)
            if spec.paths
            else []
        )
    return {"shift": shift, "paths": [] if isinstance(paths, Skipped) else paths}
