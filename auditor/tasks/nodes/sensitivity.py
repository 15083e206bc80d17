"""The findings under other thresholds, cut-offs and populations, and with unknown groups filled."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from auditor.codes import NONE
from auditor.models.model import DecisionRule, Outputs
from auditor.population.groups import by_degree
from auditor.results.findings import Finding, Scenario, Sensitivity, UnknownBounds, Variation
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics.usefulness import usefulness
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

QUANTILES = (0.2, 0.35, 0.5, 0.65, 0.8)
CUTOFFS = (0.3, 0.4, 0.5, 0.6, 0.7)
ODDS = (1 / 3, 3)  # what a scenario multiplies the odds of a group or an outcome by


def sensitivity(
    system: System,
    held_out: HeldOut,
    leading: Finding,
    requirement: Requirement,
    useful_if: UsefulnessSpec,
) -> Sensitivity:
    """`leading` is the finding on `requirement`. Thresholds and cut-offs vary the primary one."""
    first = [each for each in held_out.requirements if each.criterion is held_out.primary.criterion]
    by_degrees = [
        each
        for each in first
        if each.grouping.by == ["degree"] and each.grouping.threshold is not None
    ]
    return Sensitivity(
        degree=_over_thresholds(system, held_out, by_degrees[0]) if by_degrees else [],
        cutoff=_over_cutoffs(system, held_out),
        unknown=[bounds for each in first if (bounds := _unknown_bounds(held_out, each))],
        unpooled=[
            held_out.cases.finding(held_out.outputs, replace(each, grouping=each.grouping.unpooled))
            for each in held_out.requirements
            if each.grouping.unpooled
        ],
        scenarios=scenarios(held_out, requirement, leading, useful_if),
    )


def _over_thresholds(
    system: System, held_out: HeldOut, requirement: Requirement
) -> list[Variation]:
    degree = requirement.grouping.degree
    used = requirement.grouping.threshold
    assert degree is not None and used is not None
    scored = degree[: system.graph.scored]
    thresholds = {used, *map(float, np.quantile(scored, QUANTILES, method="lower"))}
    variations = []
    for threshold in sorted(value for value in thresholds if value < scored.max()):
        regrouped = replace(requirement, grouping=by_degree(degree, threshold))
        finding = held_out.cases.finding(held_out.outputs, regrouped)
        variations.append(Variation(setting=threshold, used=threshold == used, finding=finding))
    return variations


def _over_cutoffs(system: System, held_out: HeldOut) -> list[Variation]:
    """Each setting is in the user's own units of score."""
    cases = held_out.cases
    scores = held_out.outputs.probabilities
    if scores is None or len(cases.classes) != 2:
        return []
    used = system.cutoff(system.scored_class(cases.favourable))
    scale = system.model.scale
    cutoffs = list(CUTOFFS)
    if not min(CUTOFFS) <= used <= max(CUTOFFS):  # the same steps in odds, around the one in use
        odds = [used / (1 - used) * each / (1 - each) for each in CUTOFFS if each != 0.5]
        cutoffs = [float(f"{each / (1 + each):.3g}") for each in odds]
    settings = {round(float(system.as_recorded(scale.to_score(each))), 6) for each in cutoffs}
    in_use = round(float(scale.to_score(used)), 6)
    variations = []
    for setting in sorted({in_use, *settings}):
        cutoff = used if setting == in_use else float(scale.to_unit(setting))
        decisions = DecisionRule(system.scored_class(cases.favourable), cutoff).decide(scores)
        finding = cases.finding(Outputs(decisions, scores), held_out.primary)
        same = cutoff == used and bool((decisions == held_out.outputs.decisions)[cases.nodes].all())
        variations.append(Variation(setting=setting, used=same, finding=finding))
    return variations


def _unknown_bounds(held_out: HeldOut, requirement: Requirement) -> UnknownBounds | None:
    """No way of assigning the unknown nodes to groups gives a value outside these."""
    estimator = held_out.cases.estimator(held_out.outputs, requirement)
    unknown = estimator.population.left_out.get("unknown_group")
    if not unknown or not estimator.pairs:
        return None
    reach = estimator.reach(["unknown_group"])
    best, worst = map(requirement.measure.as_gap, reach.estimates)
    return UnknownBounds(grouping=requirement.grouping.key, unknown=unknown, best=best, worst=worst)


def scenarios(
    held_out: HeldOut, requirement: Requirement, finding: Finding, useful_if: UsefulnessSpec
) -> list[Scenario]:
    """The finding and the model's usefulness, with one group or one outcome rarer or commoner.

    Most criteria cannot move under such a shift, and those scenarios are left out.
    """
    if finding.lead is None or finding.value is None or requirement.grouping.chances is not None:
        return []
    cases = held_out.cases
    grouping = requirement.grouping
    group = finding.worse_off or finding.lead.low
    groups = grouping.codes[cases.nodes]
    outcome = cases.favourable
    if outcome is None:
        outcome = int(np.bincount(cases.labels[cases.labels != NONE], minlength=1).argmax())
    shifts: list[tuple[Literal["group_share", "base_rate"], str, np.ndarray, int]] = [
        ("group_share", group, groups, grouping.names.index(group)),
        ("base_rate", cases.classes[outcome], cases.labels, outcome),
    ]
    weights = cases.weight
    found = []
    for change, name, codes, code in shifts:
        known = codes != NONE
        now = np.average(codes[known] == code, weights=weights[known]) if known.any() else 0
        for odds in ODDS if 0 < now < 1 else ():
            share = now * odds / (now * odds + 1 - now)
            factors = np.select([codes == code, known], [share / now, (1 - share) / (1 - now)], 1)
            shifted = cases.reweighted(factors)
            estimate = shifted.estimator(held_out.outputs, requirement).estimate
            if estimate and math.isclose(estimate.value, finding.value, abs_tol=1e-9):
                continue
            sample = shifted.class_rows(held_out.outputs, requirement)
            useful = usefulness(sample, useful_if)
            found.append(
                Scenario(
                    change=change,
                    of=name,
                    share_now=now,
                    share=share,
                    finding=shifted.finding(held_out.outputs, requirement),
                    accuracy=sample.accuracy,
                    usefulness=useful and useful.value,
                )
            )
    return found
