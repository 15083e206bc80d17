"""The analyses that complete an audit of amounts."""

from dataclasses import replace

import numpy as np

from auditor.audits.nodes.opening import NodeAudited
from auditor.audits.nodes.removal import advised_removal, of_the_advice
from auditor.causes.shapley import COULD_BE_CHANCE, is_within_chance, split_gap
from auditor.causes.trials import Questioner
from auditor.codes import NONE
from auditor.measures.amounts import BIAS_GAP, COST, FAVOURED, MEAN_GAP
from auditor.models.failures import unless_model_fails
from auditor.models.model import Outputs
from auditor.remedies.amounts.correction import group_means
from auditor.remedies.amounts.harms import errors_by_group
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.results.amounts import AmountPaths, AmountResults, ErrorShift
from auditor.results.causes import Causes
from auditor.results.explanations import TURNED_OFF
from auditor.results.options import Frontier, Option
from auditor.results.record import Skipped
from auditor.tasks.amounts.measuring import amounts_by_group, numeric_factors
from auditor.tasks.amounts.system import amounts_of, giving
from auditor.tasks.amounts.usefulness import amount_model
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.scope import data_scope
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

SHARES = (0, 0.25, 0.5, 0.75, 1)  # of the way to equal means


def complete(audited: NodeAudited) -> AmountResults:
    """Returns the results, with each group's amounts, the mask's explanations and the causes."""
    task, held_out = audited.task, audited.held_out
    fewer = len(held_out.remedy_cases) < len(held_out.cases)
    scope = data_scope(task, held_out.cases.nodes)
    measured = {
        "remedy_cases": len(held_out.remedy_cases) if fewer else None,
        "unreproduced": held_out.cases.trust.unreproduced,
    }
    submitted = audited.development.submitted.model
    shift, paths = _explanations(audited)
    return AmountResults(
        **audited.shared,
        scope=scope.model_copy(update=measured),
        model=amount_model(submitted, held_out.cases),
        numeric_factors=numeric_factors(held_out),
        amounts=amounts_by_group(held_out),
        frontier=frontier(audited) if audited.search.tried else None,
        shift=shift,
        paths=paths,
        causes=_causes(audited),
    )


def frontier(audited: NodeAudited) -> Frontier | None:
    """Returns the criterion and the mean size of the errors, as the groups' means are levelled."""
    cases, requirement = audited.held_out.remedy_cases, audited.requirement
    system = audited.development.submitted.whole
    found = group_means(cases.rows(system.outputs, requirement), requirement)
    if found is None or cases.quality(system.outputs) is None:
        return None
    by_group = np.append(found.shortfalls(found.overall), 0)  # the last is for those in no group
    added = by_group[requirement.grouping.codes]
    values, costs = [], []
    for share in SHARES:
        outputs = giving(system, amounts_of(system) + share * added).outputs
        if estimate := cases.estimator(outputs, requirement).estimate:
            values.append(estimate.value)
            costs.append(cases.quality(outputs) or 0)
    return Frontier(values=values, costs=costs, exact=False)


def with_side_effects(
    option: Option,
    before: System,
    after: System,
    requirement: Requirement,
    held_out: HeldOut,
    budget: float,
) -> Option:
    """Returns the option with what it does to each group's errors."""
    outputs = (before.outputs, after.outputs)
    found = errors_by_group(held_out.remedy_cases, outputs, requirement, budget, before.nouns)
    return option.model_copy(update={"side_effects": found})


class AmountQuestioner(Questioner):
    """Here `labels` are the true amounts."""

    def results(self, nodes: np.ndarray, outputs: Outputs) -> np.ndarray:
        return self.rate.kind.value(np.nan_to_num(self.labels[nodes]), outputs.scores[:, 0])


def _causes(audited: NodeAudited) -> Causes | Skipped:
    """Returns the leading gap in parts. A ratio that cannot be split gives way to its gap."""
    if skipped := audited.why_no_causes:
        return skipped
    requirement, finding = audited.requirement, audited.leading
    if is_within_chance(audited.held_out, requirement):
        return COULD_BE_CHANCE
    if finding.lead and (
        gap := {FAVOURED.name: MEAN_GAP, COST.name: BIAS_GAP}.get(finding.lead.kind)
    ):
        requirement = replace(requirement, measure=gap)
        lead = finding.lead.model_copy(update={"kind": gap.kinds[0].name})
        finding = finding.model_copy(update={"lead": lead})
    system = audited.development.submitted
    with audited.runner.stage("Looking for causes"):
        about = (system, audited.held_out, requirement, finding, AmountQuestioner)
        return unless_model_fails(split_gap, *about)


def _explanations(audited: NodeAudited) -> tuple[ErrorShift | Skipped, list[AmountPaths]]:
    """Returns what the mask changed: in the errors, and along paths."""
    spec = audited.task.spec.explanations
    mask = audited.search.attempts[EdgeMask.name]
    grouping = audited.held_out.primary.grouping
    cases = audited.held_out.remedy_cases.labelled()
    cases = cases.subset(grouping.codes[cases.nodes] != NONE)
    advised = advised_removal(audited)
    masked = advised or (mask if isinstance(mask, Skipped) else mask.applied)
    if isinstance(masked, Skipped) or not spec.enabled:
        return (masked if isinstance(masked, Skipped) else TURNED_OFF), []
    if not masked.links_removed or not len(cases):
        return Skipped(reason="no mask clearly beat changing nothing"), []
    from auditor.explanations.amounts import amount_paths, error_shift  # this imports torch

    system = audited.development.submitted
    with audited.runner.stage("Tracing paths"):
        shift, nodes = error_shift(spec, system, masked, cases, grouping)
        if advised:
            shift = shift.model_copy(update={"shift": of_the_advice(shift.shift)})
        if not spec.paths:
            return shift, []
        paths = unless_model_fails(amount_paths, spec, system, masked, nodes, grouping)
    return shift, [] if isinstance(paths, Skipped) else paths
