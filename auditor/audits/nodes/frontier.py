"""The best that cut-offs for each group could do, beside which the options are drawn."""

from dataclasses import replace

import numpy as np

from auditor.audits.nodes.opening import NodeAudited
from auditor.codes import NONE
from auditor.remedies.nodes.watched import watched
from auditor.results.options import Frontier
from auditor.results.remedies import Matter
from auditor.statistics.frontier import CutoffProblem, can_be_solved
from auditor.statistics.gaps import criterion_value
from auditor.tasks.requirement import Requirement

POINTS = 25


def frontier(audited: NodeAudited) -> Frontier | None:
    """Returns the least cost of any cut-offs at each gap, where that can be solved."""
    held_out = audited.held_out
    leading = audited.requirement
    cases = held_out.remedy_cases
    measure = leading.measure
    sample = cases.class_rows(held_out.outputs, leading)
    if (
        not can_be_solved(sample, measure)
        or (cases.labels == NONE).all()
        or sample.outcomes_follow_decision
    ):
        return None
    if (value := criterion_value(sample, measure)) is None:
        return None
    scored = audited.development.submitted.whole.scored_class(cases.favourable)
    problem = CutoffProblem(sample, scored, cases.stakes)
    widest = min(1.25 * max(measure.as_gap(value), leading.allowed_gap), 1)
    gaps = np.linspace(widest / 100, widest, POINTS).tolist()
    solutions, exact = problem.solve(measure, gaps)
    if not solutions:
        return None
    breached = measure.as_gap(value) > leading.allowed_gap
    return Frontier(
        values=[measure.as_gap(gap) for gap in gaps[-len(solutions) :]],
        costs=[each.cost for each in solutions],
        exact=exact,
        conflicts=_conflict(problem, leading, audited) if breached else None,
    )


def _conflict(problem: CutoffProblem, leading: Requirement, audited: NodeAudited) -> Matter | None:
    """Returns a criterion that cut-offs can meet, as they can the leading one, but not with it."""
    sample = problem.sample
    people = sample.weight
    errors = replace(problem, stakes=people / people[sample.labels != NONE].sum())
    budget = 1 - (sample.accuracy or 0) + audited.task.spec.mitigation.max_accuracy_loss
    declared = audited.held_out.requirements
    own = [each for each in declared if each.grouping is leading.grouping and each.strata is None]

    def can_hold(*together: Requirement) -> bool | None:
        least = errors.least_cost_of([(each.measure, each.allowed_gap) for each in together])
        return None if least is None else least <= budget

    if not can_hold(leading):
        return None
    for other in [*own, *watched(leading, declared, sample.favourable)]:
        solvable = other is not leading and can_be_solved(sample, other.measure)
        if solvable and can_hold(other) and not can_hold(leading, other):
            return other.matter
    return None
