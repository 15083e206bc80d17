"""How the mask moved one case's score, in sentences and tables."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from auditor.report.layout.blocks import ReportTable, Row
from auditor.report.text import words
from auditor.results.explanations import Member, Path, PathExplanation
from auditor.results.scope import Scope

NOTICEABLE = 0.005
MAX_PATHS = 5
WORTH_A_TABLE = 0.1  # of the shift


def typed_name(member: Member) -> str:
    """Returns a node's id, with its type where the graph has several."""
    if member.type is None or not member.decision:  # one that is not scored has it in its id
        return member.node
    return f"{member.type} {member.node}"


def relation(link: str) -> str:
    """Returns a link type's own name, whichever way a signal crosses it."""
    return link.removeprefix("rev_")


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


def _statements(path: Path, members: Sequence[Member]) -> list[str]:
    """Returns a typed path's links, each as "account 1787 funds loan 5314"."""
    names = {member.node: typed_name(member) for member in members}
    statements = []
    for ends, link in zip(itertools.pairwise(path.nodes), path.links, strict=False):
        if link:
            first, second = (words.node(names.get(end, end)) for end in ends)
            if link != relation(link):
                first, second = second, first
            statements.append(f"{first} {words.clipped(relation(link), 24)} {second}")
    return list(dict.fromkeys(statements))


def route(path: Path, members: Sequence[Member] = ()) -> str:
    """Returns where a path's signal starts, and the way that it takes."""
    subject = path.nodes[-1]
    hops = [node for at, node in enumerate(path.nodes[:-1]) if node != path.nodes[at + 1]]
    origin, via = (hops[0], hops[1:]) if hops else (subject, [])
    if path.kind == "bias":
        text = f"a constant that the model adds at {words.node(origin)}"
    else:
        text = "its own features" if origin == subject else f"the features of {words.node(origin)}"
    if statements := _statements(path, members):
        text += f" ({'; '.join(statements)})"
    elif via:
        text += f", by way of {' and '.join(map(words.node, via))}"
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
    before = explanation.before[at]
    after = explanation.after[at]
    who = f"Case {words.node(explanation.node)} ({words.group_in(scope, subject.group)})"
    if not explanation.paths and abs(after - before) < NOTICEABLE:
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
    text = (
        f"{who} went from {words.percent(before, 0)} to {words.percent(after, 0)} for {outcome},"
        f" and {decision}."
    )
    if not explanation.paths:
        return f"{text} No few paths explain that move."
    top = max(explanation.paths[:MAX_PATHS], key=lambda path: abs(push(path, explanation, scope)))
    cause = (
        "no longer reaches it, because a link was removed"
        if "removed" in top.steps
        else "now carries a different weight, because nearby links were removed"
    )
    signal = route(top, explanation.members)
    text += f" The weightiest path shown is the signal from {signal}, which {cause}."
    return text if explanation.exact else f"{text} {words.APPROXIMATE}"


@dataclass(frozen=True)
class PathStory:
    """One case's paths, on a scale that adds up: the log-odds against the closest rival class."""

    case: PathExplanation
    scope: Scope

    @property
    def name(self) -> str:
        return words.node(self.case.node)

    @property
    def text(self) -> str:
        return shift_story(self.case, self.scope)

    @property
    def summary(self) -> str:
        """The case and its move, in a few words."""
        at = focus(self.case, self.scope)
        before, after = (words.percent(side[at], 0) for side in (self.case.before, self.case.after))
        group = words.group_in(self.scope, self.case.members[0].group)
        outcome = words.quoted(self.scope.classes[at])
        return f"{self.name} ({group}): {before} to {after} for {outcome}"

    @property
    def whole(self) -> float | None:
        """The whole shift. It is unknown where a score is too near zero to have been stored."""
        own = focus(self.case, self.scope)
        rival = _rival(self.case, self.scope)
        sides = (self.case.before, self.case.after)
        if not all(side[at] > 0 for side in sides for at in (own, rival)):
            return None
        before, after = (math.log(side[own]) - math.log(side[rival]) for side in sides)
        return after - before

    @property
    def pushes(self) -> list[float]:
        return [push(path, self.case, self.scope) for path in self.case.paths]

    @property
    def bundle_pushes(self) -> list[float]:
        bundles = self.case.bundles
        return [_towards_focus(each.contribution, self.case, self.scope) for each in bundles]

    @property
    def share(self) -> float | None:
        """The share of the whole shift that the chosen paths carry."""
        return sum(self.pushes) / self.whole if self.whole else None

    @property
    def bundled_share(self) -> float | None:
        """The same for the bundles."""
        return sum(self.bundle_pushes) / self.whole if self.whole and self.case.bundles else None

    def share_of(self, value: float) -> str:
        """Returns a push as a share of the whole shift."""
        if not self.whole:
            return words.UNDEFINED
        share = value / self.whole
        return (
            "against it"
            if share < 0
            else "more than all"
            if share > 1.005
            else words.percent(share, 0)
        )

    def _rows(self, named: list[tuple[str, str]], pushes: list[float]) -> list[Row]:
        """Returns a row for each push, then what is left, so that each column adds up."""
        entries = [(*names, value, "") for names, value in zip(named, pushes, strict=True)]
        if entries and self.whole is not None:
            entries.append(("All that these leave out", "", self.whole - sum(pushes), ""))
            entries.append(("The whole shift", "", self.whole, "chosen"))
        return [
            Row([first, second, words.decimal(value, signed=True), self.share_of(value)], style)
            for first, second, value, style in entries
        ]

    @property
    def table(self) -> ReportTable:
        case = self.case
        named = [
            (words.capital(route(path, case.members)), alteration(path))
            for path in case.paths[:MAX_PATHS]
        ]
        rows = self._rows(named, self.pushes[:MAX_PATHS])
        caption = f"Paths into case {self.name}, out of {case.altered:,} that were altered"
        headings = ["Signal", "Change", "Push", "Share of the shift"]
        return ReportTable(caption, headings, rows, 2, self._note)

    @property
    def bundles(self) -> ReportTable:
        """The bundles, where they account for more of the shift than the single paths do."""
        case = self.case
        left = [abs(1 - (share or 0)) for share in (self.bundled_share, self.share)]
        shown = case.bundles[:MAX_PATHS] if left[0] < left[1] - WORTH_A_TABLE else []
        named = [
            (words.capital(words.clipped(each.description, 90)), words.count(each.paths, "path"))
            for each in shown
        ]
        rows = self._rows(named, self.bundle_pushes[: len(shown)])
        caption = f"The shift of case {self.name}, with like paths taken together"
        headings = ["Paths through", "How many", "Push", "Share of the shift"]
        return ReportTable(caption, headings, rows, 2, "" if case.paths else self._note)

    @property
    def _note(self) -> str:
        towards, against = (
            words.quoted(self.scope.classes[at])
            for at in (focus(self.case, self.scope), _rival(self.case, self.scope))
        )
        note = (
            f"A positive push is towards {towards} and away from {against}, on the scale on which"
            " the model adds up evidence (log-odds)."
        )
        if any("sent in round" in route(path) for path in self.case.paths[:MAX_PATHS]):
            note += " The model passes signals along links in rounds, one step in each."
        if not self.case.exact:
            note += f" Approximate, with a residual of {words.decimal(self.case.residual)}."
        return note
