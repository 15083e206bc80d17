"""What a change to amounts does to each group's errors."""

from auditor.models.model import Outputs
from auditor.results.nouns import Nouns
from auditor.results.options import Severity, SideEffect
from auditor.statistics.correcting import is_clearly
from auditor.tasks.amounts.target import Amounts
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.requirement import Requirement

MOST_GROUPS = 6


def errors_by_group(
    cases: Cohort,
    outputs: tuple[Outputs, Outputs],
    requirement: Requirement,
    budget: float,
    nouns: Nouns,
) -> list[SideEffect]:
    """Returns the groups whose errors grow most.

    That is serious if they clearly grow past the budget, unless the amounts move in their favour.
    """
    assert isinstance(cases.target, Amounts)
    grouping = requirement.grouping
    moves = cases.price(*outputs, requirement).moves
    gain = {"lower": -1, "higher": 1}.get(cases.target.wanted or "", 0)
    found = []
    for code, name in enumerate(grouping.names):
        own = cases.subset(grouping.codes[cases.nodes] == code)
        before, after = map(own.quality, outputs)
        if not before or after is None:
            continue
        severity: Severity = "none"
        if after > (1 + budget) * before and is_clearly(own.quality_change(*outputs, 0), 1):
            severity = "caution" if gain * moves[name] > 0 else "serious"
        who = nouns.members(grouping.by, grouping.threshold, name)
        text = f"The average error for {who} grows by {after / before - 1:.0%}."
        found.append(
            SideEffect(
                name=f"accuracy:{name}",
                title=f"Average error for {who}",
                unit="amount",
                before=before,
                after=after,
                severity=severity,
                text="" if severity == "none" else text,
            )
        )
    found.sort(key=lambda each: (each.severity != "serious", each.severity == "none"))
    return found[:MOST_GROUPS]
