"""A classifier's own figures on held-out cases: each group's rates, and any overrides."""

from collections.abc import Mapping
from dataclasses import replace

from auditor.measures import MEASURES
from auditor.models.model import Outputs
from auditor.results.findings import GroupingRates
from auditor.results.record import Subject
from auditor.results.scope import Overrides
from auditor.statistics import copies as tallied
from auditor.statistics.ranking import rarer_class
from auditor.statistics.rates import group_rates
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement


def rates(held_out: HeldOut, changed: Mapping[Subject, Outputs]) -> list[GroupingRates]:
    """Returns every group's rates, for the submitted model and each changed system."""
    by_grouping = {id(each.grouping): replace(each, strata=None) for each in held_out.requirements}
    subjects: dict[Subject, Outputs] = {"submitted": held_out.outputs, **changed}
    found = []
    for subject, outputs in subjects.items():
        cases = held_out.cases if subject == "submitted" else held_out.cases_for(outputs)
        for each in by_grouping.values():
            rows = cases.class_rows(outputs, each)
            rarer = rarer_class(rows)
            found.append(
                GroupingRates(
                    grouping=each.grouping.key,
                    subject=subject,
                    groups=group_rates(rows),
                    ranked_class=None if rarer is None else cases.classes[rarer],
                )
            )
    return found


def overrides(system: System, held_out: HeldOut, leading: Requirement) -> Overrides | None:
    """The test decisions that went against the stated cut-off, if any did."""
    if (followed := system.by_stated_cutoff) is None:
        return None
    cases = held_out.cases
    differs = (followed.decisions != held_out.outputs.decisions)[cases.nodes]
    if not differs.any():
        return None
    without = cases.finding(followed, leading)
    return Overrides(count=tallied.count(differs, cases.copies), without=without)


def rate_clauses() -> dict[str, str]:
    of_classes = [each for each in MEASURES.values() if each.reads == "classes"]
    return {
        kind.name: kind.clause
        for each in of_classes
        for kind in (*each.kinds, *each.without_outcomes)
    }
