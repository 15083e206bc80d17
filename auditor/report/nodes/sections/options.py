"""The options, priced in people and in money, and where they stand against the frontier."""

import json
from dataclasses import dataclass
from functools import cached_property

from auditor.report.layout.blocks import Cell, Figure, Marked, ReportTable, Row
from auditor.report.nodes.harm import Decisions
from auditor.report.sections import number_of
from auditor.report.sections.advice import SEVERITY_STATUS
from auditor.report.text import lookup, words
from auditor.report.text.choice import matter_text
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Results
from auditor.results.options import Changes, Option
from auditor.results.remedies import NO_REMEDY, RemedyOutcome

ROLES = {"fairest": "the fairest found", "halving": "the cheapest that halves the gap"}
SEVERITY_WORDS = {"none": "None found", "caution": "Caution", "serious": "Serious"}
MOST_GROUPS = 3
MOST_IN_BODY = 5


def change_in_cost(price: Option) -> float | None:
    """For a year, if that is known."""
    return price.cost_change if price.yearly_change is None else price.yearly_change


@dataclass(frozen=True)
class Priced:
    """One option under the letter that the report gives it. `roles` are keys of ROLES."""

    letter: str
    outcome: RemedyOutcome
    price: Option
    standing: str
    roles: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        marks = [self.standing, *(ROLES[role] for role in self.roles)]
        return f"{self.letter}. {self.outcome.title} ({', '.join(filter(None, marks))})"


@dataclass(frozen=True)
class Options:
    """What a committee can choose among, the recommended option first."""

    results: Results

    def _standing(self, remedy: RemedyOutcome) -> str:
        if remedy.remedy == self.results.recommendation.remedy:
            return words.FAILED_TEST if self.results.recommendation.contradiction else "advised"
        if not remedy.eligible:
            return "for comparison" if remedy.holds_for_new_cases else "for this data only"
        return "ruled out" if remedy.objection else "not chosen"

    @cached_property
    def listed(self) -> list[Priced]:
        """Candidates that change the same decisions are listed once."""
        results = self.results
        advice = results.recommendation
        prices = {each.remedy: each for each in results.options}
        tried = sorted(advice.tried, key=lambda each: each.remedy != advice.remedy)
        found: list[tuple[RemedyOutcome, Option, str, list[str]]] = [
            (e, prices[e.remedy], self._standing(e), []) for e in tried if e.remedy in prices
        ]
        for role, each in results.further_options.items():
            same = [
                own
                for own in found
                if (own[0].remedy, own[1].groups) == (each.outcome.remedy, each.price.groups)
            ]
            if same:
                same[0][3].append(role)
            else:
                found.append((each.outcome, each.price, "", [role]))
        found.sort(
            key=lambda own: (
                own[0].remedy != advice.remedy or not own[2],
                "halving" not in own[3],
                not own[3],
            )
        )
        return [
            Priced(letter, outcome, price, standing, tuple(roles))
            for letter, (outcome, price, standing, roles) in zip(words.LETTERS, found, strict=False)
        ]

    @property
    def unchanged(self) -> Option | None:
        return next((each for each in self.results.options if each.remedy == NO_REMEDY), None)

    def money(self, amount: float | None, *, signed: bool = True) -> str:
        stakes = self.results.stakes
        return words.money(amount, stakes.currency if stakes else None, signed=signed)

    @property
    def cost_heading(self) -> str | None:
        stakes = self.results.stakes
        if stakes is None:
            return None
        return "Cost a year" if stakes.per_year else "Cost, in this test"

    def cost(self, price: Option) -> str:
        """Returns an option's change in cost, for a year if that is known."""
        change = change_in_cost(price)
        ends = price.yearly_interval or price.cost_interval
        if change is None or ends is None:
            return "unknown"
        low, high = (words.money(end, None, signed=True) for end in ends)
        return self.money(change) + f" ({low}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high})"

    def _counts(self, changes: Changes) -> list[Cell]:
        counts = [
            changes.newly_favoured_rightly,
            changes.newly_favoured_wrongly,
            changes.newly_refused_rightly,
            changes.newly_refused_wrongly,
        ]
        if self.results.scope.favourable is None:
            counts = [changes.put_right, changes.made_wrong]
        if any(each.price.unknown for each in self.listed):
            counts.append(changes.unknown)
        return [words.whole(count or 0) for count in counts]

    @property
    def _count_headings(self) -> list[str]:
        headings = ["Put right", "Made wrong"]
        if self.results.scope.favourable is not None:
            decisions = Decisions(self.results)
            ways = (f"Newly {decisions.favoured}", f"Newly {decisions.unfavoured}")
            headings = [f"{way}, {how}" for way in ways for how in ("rightly", "wrongly")]
        return headings + ["Changed, outcome unknown"] * any(e.price.unknown for e in self.listed)

    @property
    def table(self) -> ReportTable:
        """Every option in one row."""
        text = FindingName(lookup.leading(self.results), self.results)
        priced = [self.cost_heading] if self.cost_heading else []
        rows = []
        for each in self.listed[:MOST_IN_BODY]:
            severity = each.outcome.severity
            cells: list[Cell] = [
                each.name,
                Marked(SEVERITY_WORDS[severity], SEVERITY_STATUS[severity]),
            ]
            cells += [text.scale.figure(each.outcome.after.value), *self._counts(each.price)]
            cells += [self.cost(each.price) for _ in priced]
            rows.append(Row(cells, "chosen" if each.standing == "advised" else ""))
        was = self.listed[0].outcome.before.value if self.listed else None
        note = words.joined(
            f"With no change, the {text.scale.noun} is {text.scale.amount(was)}.",
            f"Section {number_of('options')} has the other {len(self.listed) - MOST_IN_BODY}."
            if len(self.listed) > MOST_IN_BODY
            else None,
            "A cost is the change from today, with its 95% interval: below zero is a saving."
            if priced
            else "With stakes in the spec, each option is priced in money too.",
            "Each row counts for as many people as its weight says."
            if self.results.scope.row_weight
            else None,
        )
        headings = [
            "Option",
            "Side effects",
            f"{text.scale.noun.capitalize()} left",
            *self._count_headings,
            *priced,
        ]
        return ReportTable("Each option, in changed decisions", headings, rows, 2, note)

    @property
    def explorer(self) -> str | None:
        """What the script needs in order to price the options again, as JSON."""
        stakes = self.results.stakes
        if (
            not self.listed
            or self.results.scope.favourable is None
            or not self.listed[0].price.cases
        ):
            return None
        stated = [stakes.wrongly_favoured, stakes.wrongly_refused] if stakes else [1, 1]
        options = [
            {
                "name": each.name,
                "favoured": (each.price.newly_favoured_wrongly or 0)
                - (each.price.newly_refused_rightly or 0),
                "refused": (each.price.newly_refused_wrongly or 0)
                - (each.price.newly_favoured_rightly or 0),
            }
            for each in self.listed
        ]
        cases = self.listed[0].price.cases
        start = [1 if isinstance(each, str) else each for each in stated]
        return json.dumps(
            {
                "start": [*start, (stakes and stakes.per_year) or cases],
                "cases": cases,
                "options": options,
            }
        )

    @property
    def by_group(self) -> ReportTable:
        """The same counts for the groups whose decisions change most."""
        leading = lookup.leading(self.results)
        profile = words.profile_of(self.results.scope, leading.grouping)
        rows = []
        for each in self.listed:
            sizes = {
                n: g.put_right + g.made_wrong + g.unknown for n, g in each.price.groups.items()
            }
            most = sorted(filter(sizes.get, sizes), key=sizes.__getitem__)[::-1][:MOST_GROUPS]
            for at, name in enumerate(most):
                known = name in [group.group for group in profile.groups]
                cells = [each.letter, words.group(name if known else None, profile)]
                rows.append(
                    Row([*cells, *self._counts(each.price.groups[name])], "" if at else "first")
                )
        note = f"At most {MOST_GROUPS} groups are shown for each, and results.json has them all."
        headings = ["Option", "Group", *self._count_headings]
        many = len(profile.groups) > MOST_GROUPS
        return ReportTable("Whose decisions each option changes", headings, rows, 2, note * many)

    @property
    def further(self) -> list[str]:
        """What the fairest option and the halving one are, and what counts against each."""
        notes = []
        for each in self.listed:
            if each.roles and each.standing != "advised":
                roles = " and ".join(ROLES[role] for role in each.roles)
                serious = [e.text for e in each.outcome.side_effects if e.severity == "serious"]
                opening = f"{each.letter} is {roles}, as judged before the test."
                notes.append(words.joined(opening, each.outcome.objection, *serious[:1]))
        return notes

    @property
    def conflict(self) -> str | None:
        frontier = self.results.frontier
        if frontier is None or frontier.conflicts is None:
            return None
        leading = FindingName(lookup.leading(self.results), self.results).title
        return (
            f"No cut-offs bring both {leading} and"
            f" {matter_text(frontier.conflicts, self.results.nouns)} within"
            " tolerance without losing more accuracy than is allowed."
        )

    @cached_property
    def frontier(self) -> Figure | None:
        from auditor.report.nodes.figures.frontier import frontier

        results = self.results
        drawn = [each for each in self.listed if each.outcome.after.value is not None]
        start = self.unchanged
        if not drawn or start is None or not start.cases or drawn[0].outcome.before.value is None:
            return None
        points = {"Now": (drawn[0].outcome.before.value, start.cost)}
        points |= {each.letter: (each.outcome.after.value or 0, each.price.cost) for each in drawn}
        best = results.frontier
        caption = "The best cut-offs are not drawn: that needs two outcomes and one plain rate."
        if best:
            caption = (
                "The line is the best that any cut-offs by group could do with today’s scores, with"
                " the outcomes in view. An option gets below it only by using more information."
            )
            caption += (
                "" if best.exact else " It tries 20,000 evenly spread cut-offs for each group."
            )
        return Figure(frontier(results, points), caption)
