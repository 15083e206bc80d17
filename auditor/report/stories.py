"""One explained case, in sentences."""

import itertools
import math
from dataclasses import dataclass

from auditor.report import words
from auditor.report.blocks import Row, Table
from auditor.results.explanations import (
    Comparator,
    Counterfactual,
    Path,
    PathExplanation,
    Representative,
)
from auditor.results.scope import Scope

NOTICEABLE = 0.005
MAX_PATHS = 5


def name(node: str) -> str:
    """Returns a case's id, short enough for a sentence."""
    return words.clipped(node, 24)


def focus(explanation: PathExplanation, scope: Scope) -> int:
    """Returns the class that the story is about: the true one if it is known."""
    return scope.classes.index(explanation.label or explanation.members[0].decision)


def _rival(explanation: PathExplanation, scope: Scope) -> int:
    own = focus(explanation, scope)
    rivals = (at for at in range(len(scope.classes)) if at != own)
    return max(rivals, key=lambda at: explanation.before[at] + explanation.after[at])


def _towards_focus(contribution: list[float], explanation: PathExplanation, scope: Scope) -> float:
    return contribution[focus(explanation, scope)] - contribution[_rival(explanation, scope)]


def push(path: Path, explanation: PathExplanation, scope: Scope) -> float:
    """Returns the path's part in the log-odds of the focus class against its closest rival."""
    return _towards_focus(path.contribution, explanation, scope)


def route(path: Path) -> str:
    """Returns where a path's signal starts, and the way that it takes."""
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
        text += f", sent in {'rounds' if len(moves) > 1 else 'round'} {words.listed(moves)}"
    return text


def alteration(path: Path) -> str:
    """Returns what the mask did to a path."""
    return "link removed" if "removed" in path.steps else "weight changed"


def shift_story(explanation: PathExplanation, scope: Scope) -> str:
    """Returns how a case's score moved, and its weightiest path."""
    at = focus(explanation, scope)
    subject = explanation.members[0]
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
    text = (
        f"{who} went from {words.percent(before, 0)} to {words.percent(after, 0)} for {outcome},"
        f" and {decision}. The weightiest path shown is the signal from {route(top)}, which"
        f" {cause}."
    )
    return text if explanation.exact else f"{text} This attribution is approximate."


@dataclass(frozen=True)
class PathStory:
    """One case's paths, on a scale that adds up: the log-odds against the closest rival class."""

    case: PathExplanation
    scope: Scope

    @property
    def name(self) -> str:
        return name(self.case.node)

    @property
    def text(self) -> str:
        return shift_story(self.case, self.scope)

    @property
    def summary(self) -> str:
        """The case and its move, in a few words."""
        at = focus(self.case, self.scope)
        before, after = (words.percent(side[at], 0) for side in (self.case.before, self.case.after))
        group = words.group(self.case.members[0].group, self.scope.groupings[0])
        outcome = words.quoted(self.scope.classes[at])
        return f"{self.name} ({group}): {before} to {after} for {outcome}"

    @property
    def whole(self) -> float | None:
        """The whole shift. It is unknown where a score is too near zero to have been stored."""
        own, rival = focus(self.case, self.scope), _rival(self.case, self.scope)
        sides = (self.case.before, self.case.after)
        if not all(side[at] > 0 for side in sides for at in (own, rival)):
            return None
        before, after = (math.log(side[own]) - math.log(side[rival]) for side in sides)
        return after - before

    @property
    def share(self) -> float | None:
        """The share of the whole shift that the chosen paths carry."""
        if not self.whole:
            return None
        return sum(push(path, self.case, self.scope) for path in self.case.paths) / self.whole

    def _row(self, signal: str, change: str, value: float, style: str = "") -> Row:
        share = words.percent(value / self.whole, 0) if self.whole else words.UNDEFINED
        return Row([signal, change, words.decimal(value, signed=True), share], style)

    @property
    def table(self) -> Table:
        case = self.case
        shown = case.paths[:MAX_PATHS]
        pushes = [push(path, case, self.scope) for path in shown]
        rows = [
            self._row(f"{number}. {words.capital(route(path))}", alteration(path), value)
            for number, (path, value) in enumerate(zip(shown, pushes, strict=True), 1)
        ]
        if rows and self.whole is not None:
            rows.append(self._row("All that these leave out", "", self.whole - sum(pushes)))
            rows.append(self._row("The whole shift", "", self.whole, "chosen"))
        towards, against = (
            words.quoted(self.scope.classes[at])
            for at in (focus(case, self.scope), _rival(case, self.scope))
        )
        note = f"A positive push is towards {towards} and away from {against}, in log-odds."
        if not case.exact:
            note += f" Approximate, with a residual of {words.decimal(case.residual)}."
        caption = f"Paths into case {self.name}, out of {case.altered:,} altered"
        return Table(caption, ["Signal", "Change", "Push", "Share of the shift"], rows, 2, note)


def fate(case: Representative) -> str:
    """Returns what the mask did for a representative."""
    was, now = case.decision_before == case.label, case.decision_after == case.label
    if was != now:
        return "Now right" if now else "Now wrong"
    if case.decision_before != case.decision_after:
        return "Changed, still wrong"
    if abs(case.after - case.before) < NOTICEABLE:
        return "No change"
    return "Score helped" if case.after > case.before else "Score harmed"


def counterfactual_story(case: Counterfactual) -> str:
    """Returns which neighbours a decision rests on."""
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
    """Returns which case of another group is most like this one, though decided otherwise."""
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


@dataclass(frozen=True)
class ComparatorStory:
    """A case beside the most similar one of another group that was decided otherwise."""

    case: Comparator
    scope: Scope

    @property
    def text(self) -> str:
        return comparator_story(self.case, self.scope)

    @property
    def caption(self) -> str:
        case = self.case
        text = f"The links of case {name(case.node)} and of its comparator."
        if case.snx is None:
            return text
        return (
            f"{text} Similarity on these links alone is {words.decimal(case.shown_similarity, 3)},"
            " and keeping only the thick ones moves it by"
            f" {words.decimal(case.snx.faithfulness_loss, 3)} (faithfulness loss). Conformity is"
            f" {words.percent(case.snx.conformity, 0)}, and the largest constraint violation left"
            f" is {words.decimal(case.snx.violation, 3)}."
        )
