"""The options before a committee, each with its price, and the frontier that they stand beside."""

from dataclasses import replace
from typing import Any

import numpy as np

from auditor.audits.kind import Audited
from auditor.audits.nodes.outcomes.recommendation import outcome_of
from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.remedies.nodes.watched import watched
from auditor.results.options import Frontier, FurtherOption, Option, Stakes
from auditor.results.remedies import NO_REMEDY, Matter
from auditor.statistics.frontier import CutoffProblem, can_be_solved
from auditor.statistics.gaps import criterion_value
from auditor.statistics.missing import follow_decision
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.prices import priced

POINTS = 25


def option_outputs(audited: Audited) -> dict[str, Outputs]:
    """Returns the outputs of each remedy, and each further candidate, that changes a decision."""
    search = audited.search
    tried = {e.remedy.name: e for e in search.tried if e.development is audited.development}
    nodes = audited.held_out.remedy_cases.nodes
    before = audited.held_out.outputs.decisions[nodes]
    outputs = {name: each.applied.outputs for name, each in (tried | search.further).items()}
    return {name: each for name, each in outputs.items() if (each.decisions[nodes] != before).any()}


def priced_options(audited: Audited) -> dict[str, Any]:
    """Fields of `Results`. All are measured on the cases that had no say in any remedy."""
    held_out = audited.held_out
    search = audited.search
    stated = audited.task.spec.stakes
    stakes = stated and Stakes(**stated.model_dump())
    leading = held_out.requirements[audited.fields["leading"]]

    def price(name: str, after: Outputs) -> Option:
        return priced(
            name, held_out.remedy_cases, (held_out.outputs, after), leading.grouping, stakes
        )

    with audited.runner.stage("Measuring the gaps"):
        changed = option_outputs(audited)
        prices = {
            name: price(name, each)
            for name, each in ({NO_REMEDY: held_out.outputs} | changed).items()
        }
        further = {
            name: FurtherOption(
                outcome=outcome_of(each, search, leading, held_out), price=prices.pop(name)
            )
            for name, each in search.further.items()
            if name in prices
        }
        frontier = _frontier(audited, leading) if search.tried else None
    return {
        "stakes": stakes,
        "options": list(prices.values()),
        "further_options": further,
        "frontier": frontier,
    }


def _frontier(audited: Audited, leading: Requirement) -> Frontier | None:
    held_out: HeldOut = audited.held_out
    cases = held_out.remedy_cases
    measure = leading.measure
    sample = cases.sample(held_out.outputs, leading)
    if (
        not can_be_solved(sample, measure)
        or (cases.labels == NONE).all()
        or follow_decision(sample)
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


def _conflict(problem: CutoffProblem, leading: Requirement, audited: Audited) -> Matter | None:
    """Returns a criterion that cut-offs can meet, as they can the leading one, but not with it."""
    sample = problem.sample
    people = np.ones(len(sample)) if sample.weights is None else sample.weights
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
