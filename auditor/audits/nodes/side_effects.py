"""What else a remedy moves, whether or not the spec declared it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import FALSE_POSITIVE_RATE
from auditor.remedies.nodes.watched import TITLES, watched
from auditor.results.mitigation import GroupEffect
from auditor.results.nouns import Nouns
from auditor.results.options import Option, Severity, SideEffect
from auditor.statistics import paired
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.correcting import is_clearly
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

MOST_GROUPS = 6


def with_side_effects(
    option: Option,
    before: System,
    after: System,
    requirement: Requirement,
    held_out: HeldOut,
    budget: float,
) -> Option:
    """Returns the option with what it does to each group, and what else it moves."""
    no_overrides = " Let no decision override the score." if before.without_overrides else ""
    added = {
        "title": option.title + ", and end overrides" * bool(no_overrides),
        "description": option.description + no_overrides,
        "effects": group_effects(before, after, requirement, held_out),
        "side_effects": side_effects(before, after, requirement, held_out, budget),
    }
    return option.model_copy(update=added)


def group_effects(
    before: System, after: System, requirement: Requirement, held_out: HeldOut
) -> list[GroupEffect]:
    """For each group: the test decisions put right and made wrong, and the links lost."""
    cases = held_out.remedy_cases
    codes = requirement.grouping.codes
    had, left = before.degree, after.degree
    effects = []
    for code, name in enumerate(requirement.grouping.names):
        members = (codes == code) & (np.arange(len(codes)) < before.graph.scored)
        own = cases.subset(members[cases.nodes] & (cases.labels != NONE))
        was = before.outputs.decisions[own.nodes] == own.labels
        now = after.outputs.decisions[own.nodes] == own.labels
        people = own.weight
        effects.append(
            GroupEffect(
                group=name,
                size=round(people.sum()),
                helped=round(people @ (now & ~was)),
                harmed=round(people @ (was & ~now)),
                accuracy_before=np.average(was, weights=own.weights) if len(own) else None,
                accuracy_after=np.average(now, weights=own.weights) if len(own) else None,
                links=had[members].sum(),
                links_lost=(had - left)[members].sum(),
                isolated=(members & (had > 0) & (left == 0)).sum(),
            )
        )
    return effects


def side_effects(
    before: System, after: System, requirement: Requirement, held_out: HeldOut, budget: float
) -> list[SideEffect]:
    """Under the requirement's grouping, on the cases that measure remedies."""
    plain = replace(requirement, strata=None)
    was, now = (held_out.remedy_cases.class_rows(each.outputs, plain) for each in (before, after))
    who = partial(before.nouns.members, requirement.grouping.by, requirement.grouping.threshold)
    in_people = {FALSE_POSITIVE_RATE.name: _in_people(was, now, before.nouns, who)}
    effects = [
        _criterion(each, was, now, held_out, in_people.get(each.measure.name, ""))
        for each in watched(requirement, held_out.requirements, was.favourable)
    ]
    accuracies = [
        _accuracy(code, who(name), was, now, held_out.seed, budget)
        for code, name in enumerate(was.names)
    ]
    if len(accuracies) > MOST_GROUPS:  # those that lose most
        accuracies.sort(
            key=lambda each: (each.severity == "none", (each.after or 0) - (each.before or 0))
        )
    effects += accuracies[:MOST_GROUPS]
    effects += _let_through(was, now, held_out.seed, before.nouns)
    if before.graph.links.count:
        effects.append(_isolation(before, after))
    return effects


def _criterion(
    watching: Requirement, was: ClassRows, now: ClassRows, held_out: HeldOut, in_people: str
) -> SideEffect:
    own = [each for each in held_out.requirements if each.grouping is watching.grouping]
    kinds = {kind for each in own for kind in each.measure.kinds}
    is_declared = kinds.issuperset(watching.measure.kinds)
    measure, limit = watching.measure, watching.criterion.limit
    title = TITLES[measure.name]
    if measure.within == "score" and was.probabilities is None:
        before = after = None
    else:
        before, after = (criterion_value(each, measure) for each in (was, now))
    severity: Severity = "none"
    text = ""
    if before is not None and after is not None and measure.as_gap(after) > measure.as_gap(before):
        change = paired.criterion_change(was, now, measure, held_out.seed)
        worsens = is_clearly(change, -1 if measure.is_ratio else 1)
        past = measure.as_gap(after) > measure.as_gap(limit)
        crosses = past and measure.as_gap(before) <= measure.as_gap(limit)
        severity = "caution" if worsens or crosses else "none"
        if worsens and past and measure.is_ratio and was.favourable is not None:
            severity = "serious"
        moves = (
            f"falls from {before:.2f} to {after:.2f}"
            if measure.is_ratio
            else f"widens from {100 * before:.1f} to {100 * after:.1f} points"
        )
        opening = in_people or f"The {title.lower()}"
        text = f"{opening} {moves}{'' if worsens else ', which could be chance'}."
        text += " No test limits that." * (not is_declared)
    return SideEffect(
        name=measure.name,
        title=title,
        unit="ratio" if measure.is_ratio else "points",
        before=before,
        after=after,
        severity=severity,
        text="" if severity == "none" else text,
    )


def _in_people(was: ClassRows, now: ClassRows, nouns: Nouns, who: Callable[[str], str]) -> str:
    """Returns the change in one group's wrongly favoured, a rise first, and then the gap's name."""
    if was.favourable is None:
        return ""
    unmerited = was.has_outcome & (was.labels != was.favourable) & (was.groups != NONE)
    moves = 1.0 * (now.decisions == was.favourable) - (was.decisions == was.favourable)
    counts = np.bincount(was.groups[unmerited], (was.weight * moves)[unmerited]).round()
    if not counts.any():
        return ""
    at = counts.argmax() if counts.max() > 0 else counts.argmin()
    moved = f"{abs(counts[at]):,.0f} {'more' if counts[at] > 0 else 'fewer'} {who(was.names[at])}"
    decided = f"wrongly {nouns.decision(was.classes[was.favourable]) or 'favoured'}"
    return f"In the test, {moved} are {decided}. The gap in who is {decided}"


def _accuracy(
    code: int, who: str, was: ClassRows, now: ClassRows, seed: int, budget: float
) -> SideEffect:
    name = was.names[code]
    was, now = (each.subset(each.groups == code) for each in (was, now))
    before = was.accuracy
    after = now.accuracy
    severity: Severity = "none"
    text = ""
    falls = before is not None and after is not None and after < before
    change = paired.accuracy_change(was, now, seed) if falls else None
    if change and is_clearly(change, -1):
        severity = "serious" if -change.value > budget else "caution"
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


def _let_through(was: ClassRows, now: ClassRows, seed: int, nouns: Nouns) -> list[SideEffect]:
    """Returns how many are rightly refused. Clearly fewer, as when frauds get by, is a price."""
    if was.favourable is None or len(was.classes) != 2 or not was.has_outcome.any():
        return []
    outcome = was.classes[1 - was.favourable]
    unmerited = was.has_outcome & (was.labels != was.favourable)
    was, now = (each.subset(unmerited) for each in (was, now))
    before, after = (round(e.weight @ (e.decisions != e.favourable)) for e in (was, now))
    falls = after < before and is_clearly(paired.accuracy_change(was, now, seed), -1)
    stopped = nouns.decision(outcome) or "refused"
    told = f"Of those tested whose outcome was “{outcome}”, {before:,} are now {stopped}"
    return [
        SideEffect(
            name="rightly_refused",
            title=f"Rightly {stopped}",
            unit="cases",
            before=before,
            after=after,
            severity="caution" if falls else "none",
            text=f"{told}, and only {after:,} would be." * falls,
        )
    ]


def _isolation(before: System, after: System) -> SideEffect:
    """Over every scored node, since all of them would be affected."""
    scored = before.graph.scored
    was = before.degree[:scored] == 0
    now = after.degree[:scored] == 0
    count = int((now & ~was).sum())
    nouns = before.nouns
    return SideEffect(
        name="isolated",
        title=f"With no {nouns.links} left",
        unit="cases",
        before=was.sum(),
        after=now.sum(),
        severity="caution" if count else "none",
        text=f"{count:,} of {scored:,} {nouns.cases} would lose every {nouns.link}."
        if count
        else "",
    )
