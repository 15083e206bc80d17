"""What else a remedy moves, whether or not the spec declared it."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure
from auditor.remedies.nodes.watched import (
    SERIOUS_ACCURACY_LOSS,
    TITLES,
    isolates_many,
    newly_isolated,
    watched,
)
from auditor.results.findings import Change
from auditor.results.mitigation import GroupEffect
from auditor.results.options import Option, Severity, SideEffect
from auditor.statistics import paired
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

MOST_GROUPS = 6


def with_side_effects(
    option: Option, before: System, after: System, requirement: Requirement, held_out: HeldOut
) -> Option:
    """Returns the option with what it does to each group, and what else it moves."""
    no_overrides = " Let no decision override the score." if before.without_overrides else ""
    added = {
        "description": option.description + no_overrides,
        "effects": group_effects(before, after, requirement, held_out),
        "side_effects": side_effects(before, after, requirement, held_out),
    }
    return option.model_copy(update=added)


def group_effects(
    before: System, after: System, requirement: Requirement, held_out: HeldOut
) -> list[GroupEffect]:
    """For each group: the test decisions put right and made wrong, and the links lost."""
    cases = held_out.remedy_cases
    codes = requirement.grouping.codes
    links = before.graph.links
    left = after.degree
    effects = []
    for code, name in enumerate(requirement.grouping.names):
        members = (codes == code) & (np.arange(len(codes)) < before.graph.scored)
        own = cases.subset(members[cases.nodes] & (cases.labels != NONE))
        was = before.outputs.decisions[own.nodes] == own.labels
        now = after.outputs.decisions[own.nodes] == own.labels
        people = np.ones(len(own)) if own.weights is None else own.weights
        effects.append(
            GroupEffect(
                group=name,
                size=round(people.sum()),
                helped=round(people @ (now & ~was)),
                harmed=round(people @ (was & ~now)),
                accuracy_before=np.average(was, weights=own.weights) if len(own) else None,
                accuracy_after=np.average(now, weights=own.weights) if len(own) else None,
                links=links.degree[members].sum(),
                links_lost=(links.degree - left)[members].sum(),
                isolated=(members & (links.degree > 0) & (left == 0)).sum(),
            )
        )
    return effects


def side_effects(
    before: System, after: System, requirement: Requirement, held_out: HeldOut
) -> list[SideEffect]:
    """Under the requirement's grouping, on the cases that measure remedies."""
    plain = replace(requirement, strata=None)
    was, now = (held_out.remedy_cases.class_rows(each.outputs, plain) for each in (before, after))
    effects = [
        _criterion(
            TITLES[each.measure.name], each.measure, each.criterion.limit, was, now, held_out.seed
        )
        for each in watched(requirement, held_out.requirements, was.favourable)
    ]
    grouping = requirement.grouping
    accuracies = [
        _accuracy(
            code,
            before.nouns.members(grouping.by, grouping.threshold, name),
            was,
            now,
            held_out.seed,
        )
        for code, name in enumerate(was.names)
    ]
    if len(accuracies) > MOST_GROUPS:  # those that lose most
        accuracies.sort(
            key=lambda each: (each.severity == "none", (each.after or 0) - (each.before or 0))
        )
    effects += accuracies[:MOST_GROUPS]
    if before.graph.links.count:
        effects.append(_isolation(before, after, requirement))
    return effects


def _clearly(change: Change | None, sign: int) -> bool:
    return change is not None and all(sign * end > 0 for end in change.interval)


def _criterion(
    title: str, measure: Measure, limit: float, was: ClassRows, now: ClassRows, seed: int
) -> SideEffect:
    if measure.within == "score" and was.probabilities is None:
        before = after = None
    else:
        before, after = (criterion_value(each, measure) for each in (was, now))
    severity: Severity = "none"
    text = ""
    if before is not None and after is not None and measure.as_gap(after) > measure.as_gap(before):
        worsens = _clearly(
            paired.criterion_change(was, now, measure, seed), -1 if measure.is_ratio else 1
        )
        past = measure.as_gap(after) > measure.as_gap(limit)
        crosses = past and measure.as_gap(before) <= measure.as_gap(limit)
        severity = "serious" if worsens and past else "caution" if worsens or crosses else "none"
        moves = (
            f"falls from {before:.2f} to {after:.2f}"
            if measure.is_ratio
            else f"widens from {100 * before:.1f} to {100 * after:.1f} points"
        )
        text = f"The {title.lower()} {moves}{'' if worsens else ', which could be chance'}."
    return SideEffect(
        name=measure.name,
        title=title,
        unit="ratio" if measure.is_ratio else "points",
        before=before,
        after=after,
        severity=severity,
        text="" if severity == "none" else text,
    )


def _accuracy(code: int, who: str, was: ClassRows, now: ClassRows, seed: int) -> SideEffect:
    name = was.names[code]
    was, now = (each.subset(each.groups == code) for each in (was, now))
    before = was.accuracy
    after = now.accuracy
    severity: Severity = "none"
    text = ""
    if (
        before
        and after is not None
        and after < before
        and _clearly(paired.accuracy_change(was, now, seed), -1)
    ):
        severity = "serious" if before - after > SERIOUS_ACCURACY_LOSS else "caution"
        text = f"Accuracy for {who} falls from {before:.1%} to {after:.1%}."
    title = f"Accuracy for {who}"
    return SideEffect(
        name=f"accuracy:{name}",
        title=title,
        unit="percent",
        before=before,
        after=after,
        severity=severity,
        text=text,
    )


def _isolation(before: System, after: System, requirement: Requirement) -> SideEffect:
    """Over every scored node, since all of them would be affected."""
    links = before.graph.links
    scored = before.graph.scored
    was = links.degree[:scored] == 0
    now = after.degree[:scored] == 0
    lost = newly_isolated(before, after)
    count = int(lost.sum())
    nouns = before.nouns
    return SideEffect(
        name="isolated",
        title=f"With no {nouns.links} left",
        unit="cases",
        before=was.sum(),
        after=now.sum(),
        severity="serious" if isolates_many(lost, requirement) else "caution" if count else "none",
        text=f"{count:,} of {scored:,} {nouns.cases} would lose every {nouns.link}."
        if count
        else "",
    )
