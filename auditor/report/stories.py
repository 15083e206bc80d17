"""One explained case, in sentences."""

import itertools

from auditor.report import words
from auditor.results.explanations import (
    Comparator,
    Counterfactual,
    Path,
    PathExplanation,
    Representative,
)
from auditor.results.scope import Scope

NOTICEABLE = 0.005


def name(node: str) -> str:
    return words.clipped(node, 24)


def focus(explanation: PathExplanation, scope: Scope) -> int:
    """The class that the story is about: the true one if it is known."""
    return scope.classes.index(explanation.label or explanation.members[0].decision)


def push(path: Path, explanation: PathExplanation, scope: Scope) -> float:
    """The path's contribution to the log-odds of the focus class against its closest rival."""
    own = focus(explanation, scope)
    rivals = (at for at in range(len(scope.classes)) if at != own)
    rival = max(rivals, key=lambda at: explanation.before[at] + explanation.after[at])
    return path.contribution[own] - path.contribution[rival]


def route(path: Path) -> str:
    subject = path.nodes[-1]
    hops = [node for at, node in enumerate(path.nodes[:-1]) if node != path.nodes[at + 1]]
    origin, via = (hops[0], hops[1:]) if hops else (subject, [])
    if path.kind == "bias":
        text = f"the model’s fixed offset at {name(origin)}"
    else:
        text = "its own features" if origin == subject else f"the features of {name(origin)}"
    text += f", by way of {' and '.join(map(name, via))}" if via else ""
    if hops and len(hops) < len(path.steps) and path.kind != "bias":  # tells such paths apart
        moves = [str(at) for at, (a, b) in enumerate(itertools.pairwise(path.nodes), 1) if a != b]
        text += f", sent in round{'s' * (len(moves) > 1)} {words.listed(moves)}"
    return text


def alteration(path: Path) -> str:
    return "link removed" if "removed" in path.steps else "weight changed"


def shift_story(explanation: PathExplanation, scope: Scope) -> str:
    at, subject = focus(explanation, scope), explanation.members[0]
    before, after = explanation.before[at], explanation.after[at]
    who = f"Case {name(explanation.node)} ({words.group(subject.group, scope.groupings[0])})"
    if explanation.fidelity is None or not explanation.paths:
        return (
            f"{who} has a score of {words.percent(after, 0)} for {words.quoted(scope.classes[at])},"
            " and no path explains any move in it."
        )
    outcome = ("its true outcome, " if explanation.label else "") + words.quoted(scope.classes[at])
    decision = f"the decision stayed {words.quoted(subject.decision)}"
    if subject.decision != explanation.decision_after:
        decision = (
            f"the decision changed from {words.quoted(subject.decision)} to"
            f" {words.quoted(explanation.decision_after)}"
        )
    top = explanation.paths[0]
    cause = (
        "no longer reaches it, because a link was removed"
        if "removed" in top.steps
        else "now carries a different weight, because nearby links were removed"
    )
    return (
        f"{who} went from {words.percent(before, 0)} to {words.percent(after, 0)} for {outcome},"
        f" and {decision}. The weightiest path shown is the signal from {route(top)}, which"
        f" {cause}." + " This attribution is approximate." * (not explanation.exact)
    )


def fate(case: Representative) -> str:
    was, now = case.decision_before == case.label, case.decision_after == case.label
    if was != now:
        return "Now right" if now else "Now wrong"
    if case.decision_before != case.decision_after:
        return "Changed, still wrong"
    if abs(case.after - case.before) < NOTICEABLE:
        return "No change"
    return "Score helped" if case.after > case.before else "Score harmed"


def counterfactual_story(case: Counterfactual) -> str:
    truth = f"; the true outcome is {words.quoted(case.label)}" if case.label else ""
    opening = (
        f"The model decided {words.quoted(case.decision)} for case {name(case.node)}, with a score"
        f" of {words.percent(case.probability, 0)}{truth}."
    )
    if case.explanation is None or case.counterfactual is None:
        return f"{opening} There is no subgraph to show: {case.reason}."
    kept = {case.node, *(node for edge in case.counterfactual.edges for node in edge)}
    shown = [member.node for member in case.members[1:]]
    dropped = words.listed([name(node) for node in shown if node not in kept])
    ending = "and the decision stays"
    if case.counterfactual.decision != case.explanation.decision:
        ending = "and the decision becomes"
    parts = [
        opening,
        (
            f"With only {words.listed([name(node) for node in shown])} around it, that score is"
            f" {words.percent(case.explanation.probability, 0)}."
        ),
        (
            f"Without {dropped}, it is {words.percent(case.counterfactual.probability, 0)},"
            f" {ending} {words.quoted(case.counterfactual.decision)}."
        ),
    ]
    if case.explanation.decision != case.decision:
        parts.append(
            "This small subgraph does not reproduce the decision, so it explains only part of it."
        )
    elif not case.counterfactual.edges and case.counterfactual.decision == case.decision:
        parts.append("So its own features alone are enough for this decision.")
    elif case.counterfactual.probability > case.explanation.probability + NOTICEABLE:
        parts.append("So what was taken away pulls against the decision.")
    if case.neighbour_cap:
        parts.append(
            f"Only the {case.neighbour_cap} most influential neighbours of each case were searched."
        )
    return " ".join(parts)


def comparator_story(case: Comparator, scope: Scope) -> str:
    if case.comparator is None:
        return f"Case {name(case.node)} has no comparator: {case.reason}."
    similarity = f"similarity {words.decimal(case.similarity, 3)}, where 1 is identical"
    if not case.sides:
        return (
            f"The closest case to {name(case.node)} with another group and decision is"
            f" {name(case.comparator)} ({similarity}). No links are shown: {case.reason}."
        )
    own, other = (side.members[0] for side in case.sides)
    text = (
        f"Case {name(own.node)} ({words.group(own.group, scope.groupings[0])}) was given"
        f" {words.quoted(own.decision)}. Among other groups’ cases with another decision, the model"
        f" sees {name(other.node)} ({words.group(other.group, scope.groupings[0])}, given"
        f" {words.quoted(other.decision)}) as most like it: {similarity}."
    )
    if capped := [side for side in case.sides if side.capped]:
        parts = [
            f"{len(side.edges)} of the {side.degree:,} links of {name(side.node)}"
            for side in capped
        ]
        text += f" Only the most influential {' and '.join(parts)} were used."
    return text
