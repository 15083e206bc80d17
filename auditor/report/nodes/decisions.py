"""One decision of the submitted model: what it rests on, and a like case decided otherwise."""

from dataclasses import dataclass

from auditor.report.layout.blocks import ReportTable, Row
from auditor.report.nodes.path_text import NOTICEABLE
from auditor.report.text import words
from auditor.results.explanations import Comparator, Counterfactual, Neighbourhood
from auditor.results.scope import Scope

MAX_FEATURES = 6


def counterfactual_story(case: Counterfactual) -> str:
    """Returns which neighbours a decision rests on."""
    truth = f"; the true outcome is {words.quoted(case.label)}" if case.label else ""
    opening = (
        f"The model decided {words.quoted(case.decision)} for case {words.node(case.node)},"
        " with a score"
        f" of {words.percent(case.probability, 0)}{truth}."
    )
    if case.explanation is None or case.counterfactual is None:
        return f"{opening} There is no subgraph to show: {case.reason}."
    kept = {case.node, *(node for edge in case.counterfactual.edges for node in edge)}
    shown = [member.node for member in case.members[1:]]
    dropped = words.listed([words.node(node) for node in shown if node not in kept])
    ending = "and the decision stays"
    if case.counterfactual.decision != case.explanation.decision:
        ending = "and the decision becomes"
    parts = [
        opening,
        (
            f"With only {words.listed([words.node(node) for node in shown])} around it, that"
            " score is"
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
    if case.pools_left_out:
        parts.append("As the graph is large, most cases two links away were not searched.")
    if case.neighbour_cap:
        parts.append(
            f"Only the {case.neighbour_cap} most influential neighbours of each case were searched."
        )
    return " ".join(parts)


@dataclass(frozen=True)
class ComparatorStory:
    """A case beside the most similar one of another group that was decided otherwise."""

    case: Comparator
    scope: Scope

    def _group(self, side: Neighbourhood) -> str:
        return words.group_in(self.scope, side.members[0].group)

    @property
    def text(self) -> str:
        case = self.case
        if case.comparator is None:
            return f"Case {words.node(case.node)} has no comparator: {case.reason}."
        if not case.sides:
            return words.joined(
                f"The closest case to {words.node(case.node)} with another group and decision is"
                f" {words.node(case.comparator)}.",
                self._features,
                f"No links are shown: {case.reason}.",
            )
        own, other = case.sides
        return words.joined(
            f"Case {words.node(own.node)} ({self._group(own)}) was given"
            f" {words.quoted(own.members[0].decision)}. The closest case of another group that was"
            f" decided otherwise is {words.node(other.node)} ({self._group(other)}), given"
            f" {words.quoted(other.members[0].decision)}.",
            self._features,
            f"The first has {words.count(own.degree, 'link')}, and the second {other.degree:,}.",
        )

    @property
    def _features(self) -> str | None:
        case = self.case
        if not case.features_compared:
            return None
        compared = words.count(case.features_compared, "feature")
        if not (case.features_differing and case.features):
            return f"They differ in none of the {compared} compared."
        most = words.quoted(words.column(case.features[0].feature))
        return f"They differ in {case.features_differing:,} of {compared}, and most in {most}."

    def _facts(self, side: Neighbourhood) -> dict[str, str]:
        decision = self.case.sides[0].members[0].decision
        facts = {"Group": self._group(side), "Decision": words.clipped(side.members[0].decision)}
        if side.score is not None:
            facts[f"Score for {words.quoted(decision)}"] = words.percent(side.score, 0)
        facts["Links"] = words.whole(side.degree)
        if any(each.neighbour_decisions for each in self.case.sides):
            alike = side.neighbour_decisions.get(decision, 0)
            scored = sum(side.neighbour_decisions.values())
            facts[f"Neighbours decided {words.quoted(decision)}"] = f"{alike:,} of {scored:,}"
        return facts

    @property
    def table(self) -> ReportTable:
        """The two cases side by side."""
        case = self.case
        rows = []
        if case.sides:
            own, other = map(self._facts, case.sides)
            rows = [Row([fact, own[fact], other.get(fact, "")]) for fact in own]
        for at, pair in enumerate(case.features[:MAX_FEATURES]):
            cells = [words.column(pair.feature), words.clipped(pair.own), words.clipped(pair.other)]
            rows.append(Row(cells, "" if at else "first"))
        note = ""
        if case.features_compared > min(len(case.features), MAX_FEATURES):
            note = "The features that differ most, for their spread in the data, are shown."
        headings = ["What is compared", words.node(case.node), words.node(case.comparator or "")]
        return ReportTable(
            f"Case {words.node(case.node)} beside its comparator", headings, rows, 1, note
        )

    @property
    def caption(self) -> str:
        case = self.case
        parts = [f"The links of case {words.node(case.node)} and of its comparator."]
        parts += [
            f"The most influential {len(side.edges)} of the {side.degree:,} links of"
            f" {words.node(side.node)} are shown."
            for side in case.sides
            if side.capped
        ]
        parts.append("Orange circles have the adverse or the other decision.")
        if case.snx is not None:
            parts.append("The thick links do most to make the two look alike to the model.")
        return words.joined(*parts)
