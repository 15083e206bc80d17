"""The options, for every task: one table, in brief on page 1 and in full in the annex."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.report.layout.blocks import Cell, Figure, Marked, ReportTable, Row, Section, more
from auditor.report.sections import number_of
from auditor.report.text import changes, lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.findings import Change
from auditor.results.options import Option, Severity, SideEffect
from auditor.results.remedies import NO_REMEDY

NO_OPTIONS = ReportTable("", [], [])
MOST_ON_PAGE_1 = 2
MOST_IN_BODY = 5
MOST_DRAWBACKS = 8
LONGEST_DESCRIPTION = 260  # letters, on page 1
ROLES = {"fairest": "the fairest found", "halving": "the cheapest that halves the gap"}
SHORT_ROLES = {"fairest": "the fairest found", "halving": "aims to halve the gap"}
SEVERITIES: dict[Severity, Marked] = {
    "none": Marked("None found", "within"),
    "caution": Marked("Caution", "inconclusive"),
    "serious": Marked("Serious", "exceeds"),
}
RULED_OUT = {  # by the kind of objection
    **dict.fromkeys(["loses", "loses_share", "errs"], "fails a check on the model’s quality"),
    **dict.fromkeys(["worsens", "pushes"], "widens another gap"),
    **dict.fromkeys(["may_worsen", "may_push"], "may widen another gap"),
    "side_effect": "is ruled out by a side effect",
    "chance": "its gain could be chance",
    "levels_down": "helps nobody",
}
UNRESOLVED = {
    "exceeds": "Outside the tolerance",
    "inconclusive": "Not shown to be within tolerance",
}


@dataclass(frozen=True)
class Column:
    """One column of the table: its heading, and what it shows of an option."""

    heading: str
    cell: Callable[[Option], Cell]


@dataclass(frozen=True)
class Listed:
    """An option under the letter that the report gives it. `roles` are keys of ROLES."""

    letter: str
    option: Option
    standing: str
    roles: tuple[str, ...]
    is_advice: bool

    @property
    def name(self) -> str:
        marks = filter(None, [self.standing, *(ROLES[role] for role in self.roles)])
        return f"{self.letter}. {words.clipped(self.option.title, 50)} ({', '.join(marks)})"


def described(option: Option) -> str:
    """Returns what an option does, for page 1. Half of a list of cut-offs would mislead."""
    if len(option.description) <= LONGEST_DESCRIPTION:
        return option.description
    return f"Section {number_of('remedies')} says what to do."


def serious_effect(option: Option, name: str | None = None) -> SideEffect | None:
    """Returns the option's first serious side effect, or the one of that name."""
    effects = (each for each in option.side_effects if each.severity == "serious")
    return next((each for each in effects if name in (None, each.name)), None)


def _first_price(option: Option) -> str | None:
    return next((each.text for each in option.side_effects if each.severity == "caution"), None)


class Options(Section[AnyAudit]):
    """What a committee can choose among. A task says how its quality and its prices are written."""

    id = "remedies"
    title = "Options"
    quality_name = "Quality"

    # What a task may add.

    @property
    def quality_scale(self) -> words.ValueFormat:
        """How a change in quality is written."""
        return words.ValueFormat(is_ratio=True)

    def quality(self, value: float | None) -> str:
        return self.quality_scale.amount(value)

    def own_columns(self, *, in_brief: bool) -> list[Column]:
        """Returns the columns that follow the gap."""
        if self.unchanged.quality is None:
            return []
        return [Column(self.quality_name, lambda each: self.quality(each.quality))]

    def own_notes(self, shown: list[Listed], *, in_brief: bool) -> list[str | None]:
        """Returns what must be said under those columns."""
        return []

    def cost_of(self, advised: Option) -> str | None:
        """Returns what the advice does to quality."""
        return None

    def own_drawbacks(self, advised: Option) -> list[str]:
        return []

    def harms(self, shown: list[Listed], *, in_full: bool) -> list[str | None]:
        """Returns, for page 1, each option's serious side effect or else what rules it out."""
        notes: list[str | None] = []
        for each in shown[: None if in_full else 1]:
            if serious := serious_effect(each.option):
                notes.append(f"{each.letter}’s side effect: {words.small(serious.text)}")
            elif each.is_advice and (price := _first_price(each.option)):
                notes.append(f"{each.letter}’s price: {words.small(price)}")
            elif each.option.objection:
                notes.append(f"Against {each.letter}: {words.small(each.option.objection)}")
        return notes

    @property
    def controls(self) -> list[Row]:
        """Rows for what chance does, under the annex's first four columns of figures."""
        return []

    @property
    def figure(self) -> Figure | None:
        return None

    @property
    def afterword(self) -> str | None:
        return None

    @property
    def explorer(self) -> str | None:
        """What the page's script needs in order to price the options again, as JSON."""
        return None

    @property
    def details(self) -> list[ReportTable]:
        """Further tables for the annex."""
        return []

    def is_challenger(self, option: Option) -> bool:
        return option.remedy in self.results.provenance.spec.get("challengers", {})

    # The options, in their order.

    @property
    def unchanged(self) -> Option:
        return next(each for each in self.results.options if each.remedy == NO_REMEDY)

    @cached_property
    def listed(self) -> list[Listed]:
        """The advice is first. Candidates that do the same are listed once, and idle ones not."""
        results = self.results
        advised = results.advised
        found: list[tuple[Option, str, list[str]]] = [
            (each, self._standing(each), [])
            for each in results.options
            if each is advised
            or (each.remedy != NO_REMEDY and (each.changed or each.unknown is None))
        ]
        for role, each in results.further_options.items():
            key = (each.remedy, each.groups, each.moves)
            same = [own for own in found if (own[0].remedy, own[0].groups, own[0].moves) == key]
            if same:
                same[0][2].append(role)
            else:
                found.append((each, "", [role]))
        found.sort(key=lambda own: (own[0] is not advised, "halving" not in own[2], not own[2]))
        return [
            Listed(letter, option, standing, tuple(roles), option is advised)
            for letter, (option, standing, roles) in zip(words.LETTERS, found, strict=False)
        ]

    def _standing(self, option: Option) -> str:
        if option is self.results.advised:
            return words.FAILED_TEST if self.results.recommendation.failed_test else "advised"
        if option.remedy in self.results.recommendation.failed:
            return words.FAILED_TEST
        if option.role == "control":
            return "control"
        if option.role == "comparison":
            return "for comparison" if option.holds_for_new_cases else "for this data only"
        return "ruled out" if option.objection else "not chosen"

    # The table.

    @property
    def judged_by(self) -> FindingName:
        """The finding whose value the table gives."""
        return FindingName(self.unchanged.before, self.results)

    @property
    def _gap_column(self) -> Column:
        scale = self.judged_by.scale
        written = scale.amount if scale.of == "amount" else scale.figure
        return Column(f"{scale.noun.capitalize()} left", lambda each: written(each.after.value))

    def _table(
        self,
        caption: str,
        named: Sequence[tuple[str, Listed]],
        columns: list[Column],
        note: str,
        texts: int = 1,
    ) -> ReportTable:
        rows = [Row([self.unchanged.title, *(each.cell(self.unchanged) for each in columns)])]
        for name, each in named:
            cells = [name, *(column.cell(each.option) for column in columns)]
            rows.append(Row(cells, "chosen" if each.standing == "advised" else ""))
        return ReportTable(caption, ["Option", *(c.heading for c in columns)], rows, texts, note)

    def on_page_1(self, *, in_full: bool) -> ReportTable:
        """Returns doing nothing, the advice, and what a committee would set beside it."""
        advised = [each for each in self.listed if each.is_advice]
        beside = [each for each in self.listed if each.roles and not each.is_advice]
        settles = advised and advised[0].option.after.verdict == "within"
        if not (shown := advised if settles else [*advised, *beside][:MOST_ON_PAGE_1]):
            return NO_OPTIONS
        told = lookup.told(self.results)
        note = words.joined(
            *(f"A: {words.small(described(each.option))}" for each in advised),
            *self.harms(shown, in_full=in_full),
            *self.own_notes(shown, in_brief=True),
            self._on_other_finding,
            "These figures are for all periods and groups together." if told.is_part else None,
        )
        named = [(self._short_name(each, shown[0]), each) for each in shown]
        return self._table("", named, [self._gap_column, *self.own_columns(in_brief=True)], note)

    @property
    def _on_other_finding(self) -> str | None:
        """Why the table does not start at the leading finding's value, if it does not."""
        text = self.judged_by
        leading = lookup.leading(self.results)
        if text.finding.subject_matter != leading.subject_matter:
            return f"The {text.scale.noun} here is {text.title}."
        if text.finding.value != leading.value:
            return f"The {text.scale.noun} differs here, as half were kept for choosing."
        return None

    def _short_name(self, listed: Listed, first: Listed) -> str:
        option = listed.option
        mark = listed.standing if listed.is_advice else SHORT_ROLES[listed.roles[-1]]
        if option.severity == "serious" and listed.standing == words.FAILED_TEST:
            mark += ": a serious side effect"
        elif option.severity == "serious":
            mark = f"{mark}, but has" if listed.is_advice else "has"
            mark += " a serious side effect"
        elif option.objection:
            kind = option.ruled_out_by.kind if option.ruled_out_by else ""
            mark += f", but {RULED_OUT.get(kind, 'is ruled out')}"
        again = listed is not first and option.title == first.option.title
        return f"{listed.letter}. {option.title}{', set otherwise' * again} ({mark})"

    @property
    def table(self) -> ReportTable:
        """The first options, for the body."""
        if not (shown := self.listed[:MOST_IN_BODY]):
            return NO_OPTIONS
        watched = [
            Column("Side effects", lambda e: SEVERITIES[e.severity] if e.side_effects else "")
        ]
        watched *= any(each.option.side_effects for each in shown)
        rest = len(self.listed) - len(shown)
        note = words.joined(
            self._on_other_finding,
            f"Section {number_of('options')} has the other {rest}." if rest else None,
            *self.own_notes(shown, in_brief=False),
        )
        columns = [*watched, self._gap_column, *self.own_columns(in_brief=False)]
        named = [(each.name, each) for each in shown]
        caption = f"What each option does to {self.judged_by.title}"
        return self._table(caption, named, columns, note, 1 + len(watched))

    @property
    def with_intervals(self) -> ReportTable:
        """Every option with the noise in its changes, and the controls, for the annex."""
        scale = self.judged_by.scale

        def span(change: Change | None, of: words.ValueFormat) -> str:
            return of.span(change.interval, signed=True) if change else ""

        columns = [self._gap_column, Column("Its change", lambda e: span(e.after.change, scale))]
        if has_quality := any(each.option.quality is not None for each in self.listed):
            columns.append(Column(self.quality_name, lambda each: self.quality(each.quality)))
            columns.append(
                Column("Its change", lambda e: span(e.quality_change, self.quality_scale))
            )
        count = len(self.results.options) - 1
        finalists = len(self.results.recommendation.finalists)
        note = words.joined(
            "Gaps and changes are in points." if scale.factor > 1 else None,
            "A change is given as its 95% interval: if that holds zero, the change could be chance."
            " The choice was made beforehand, on other data.",
            f"Each is widened to allow for {finalists} finalists." if finalists > 1 else None,
            self._on_other_finding,
            None if has_quality else "Without true outcomes, its cost in errors cannot be checked.",
            more(count, len(self.listed), "options") if count > len(words.LETTERS) else None,
        )
        caption = f"Each option’s effect on {self.judged_by.title}, on the {self.results.tested_on}"
        table = self._table(caption, [(e.name, e) for e in self.listed], columns, note)
        controls = [Row(row.cells[: len(table.headings)], row.style) for row in self.controls]
        return ReportTable(table.caption, table.headings, [*table.rows, *controls], 1, note)

    # The words.

    @property
    def applies(self) -> bool:
        return bool(self.listed)

    @property
    def lead(self) -> str:
        advice = self.results.recommendation
        if advised := self.results.advised:
            opening = "The audit advises option A."
            if advice.failed_test:
                opening = "Option A was chosen, but should not be adopted without a further test."
            return f"{opening} {advised.description}"
        why = [] if self.applies else [advice.reason, advice.contradiction, *self.not_tried]
        return words.joined("No remedy is recommended.", *why)

    @property
    def not_tried(self) -> list[str]:
        skipped = self.results.recommendation.skipped
        return [
            f"{title} was not tried: {words.small(why).rstrip('.')}."
            for title, why in skipped.items()
        ]

    @property
    def reason(self) -> str:
        """Why the choice was made, and what the advice then did in the test."""
        results = self.results
        advice = results.recommendation
        effects: list[str | None] = []
        if advised := results.advised:
            submitted = lookup.alike(results, advised.before)[0]
            effects = [changes.effect(results, submitted, advised.after), self.cost_of(advised)]
            aims = [(e.metric, e.grouping) for e in advice.grounds.about] if advice.grounds else []
            if aims and (submitted.metric, submitted.grouping) not in aims:
                effects.insert(0, f"The leading finding is another: {self.judged_by.title}.")
        weighed = None
        if hidden := lookup.hidden_breaches(results):
            whole = "periods" if hidden[0].period else "rows"
            how = (
                "leave groups.protected out"
                if hidden[0].unpooled
                else "pick its rows with data.where"
            )
            weighed = (
                f"Remedies were weighed on all {whole} together. To weigh them on the breach,"
                f" {how}."
            )
        return words.joined(advice.reason, *effects, advice.contradiction, weighed)

    @property
    def conditions(self) -> str | None:
        """What must be settled before the advice is used."""
        if (advised := self.results.advised) is None:
            return None
        legal = (
            "It adds no protected attribute to those that the model reads, but groups were used to"
            " choose it, so tell counsel."
        )
        if self.is_challenger(advised):
            legal = "The audit cannot tell whether it reads a protected attribute, so ask counsel."
        if advised.reads_attribute:
            group = f"each {self.results.remedied}’s group"
            legal = f"It reads {group} when it decides, so ask counsel whether that is lawful."
        scope = None if advised.holds_for_new_cases else "It holds for this graph only."
        return words.joined(legal, scope)

    @property
    def drawbacks(self) -> list[str]:
        """All that counts against the advice, the worst first."""
        results = self.results
        if (advised := results.advised) is None:
            return []
        effects = advised.side_effects
        notes = [f"Serious: {words.small(e.text)}" for e in effects if e.severity == "serious"]
        for verdict, opening in UNRESOLVED.items():
            left = [f for f in lookup.findings(results, "recommended") if f.verdict == verdict]
            if titles := [FindingName(finding, results).title for finding in left]:
                notes.append(f"{opening} with this remedy: {words.listed(titles, 2)}.")
        notes += self.own_drawbacks(advised)
        notes += [each.text for each in effects if each.severity == "caution"]
        return notes[:MOST_DRAWBACKS]

    @property
    def further(self) -> list[str]:
        """What the fairest option and the halving one are, and what counts against each."""
        notes = []
        for each in self.listed:
            if self.is_challenger(each.option) and each.option.objection:
                notes.append(f"Against {each.letter}: {words.small(each.option.objection)}")
            if each.roles and each.standing != "advised":
                roles = " and ".join(ROLES[role] for role in each.roles)
                serious = serious_effect(each.option)
                opening = f"{each.letter} is {roles}, as judged before the test."
                notes.append(
                    words.joined(opening, each.option.objection, serious.text if serious else None)
                )
        return notes

    @property
    def others(self) -> list[tuple[str, str]]:
        """Each option that is not advised, with what it is and what ruled it out."""
        return [
            (f"{each.letter}. {each.option.title}.", words.clipped(text, 500))
            for each in self.listed
            if not each.is_advice
            and (text := words.joined(each.option.description, each.option.objection))
        ]


class EveryOption(Section[AnyAudit]):
    """The annex's part of the same."""

    id = "options"
    title = "Every remedy that was considered"

    @property
    def applies(self) -> bool:
        return Options(self.results).applies

    @property
    def lead(self) -> str:
        count = sum(self.results.recommendation.tried.values())
        tried = f"The audit tried {words.count(count, 'candidate')}." if count else None
        if self.applies:
            return words.joined(tried, "Each remedy’s best is here, unless it changes nothing.")
        return f"{tried} No remedy’s best changes anything." if tried else "No remedy was tried."
