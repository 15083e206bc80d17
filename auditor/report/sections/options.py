"""The options, for every task: one table, in brief on page 1 and in full in the annex."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from auditor.report.layout.blocks import Cell, Figure, Marked, ReportTable, Row, Section
from auditor.report.sections import number_of
from auditor.report.text import changes, lookup, words
from auditor.report.text.choice import matter_text
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.findings import Change
from auditor.results.options import Option
from auditor.results.remedies import NO_REMEDY

NO_OPTIONS = ReportTable("", [], [])
MOST_ON_PAGE_1 = 2
MOST_IN_BODY = 5
MOST_DRAWBACKS = 8
SETTINGS = {"fairest": ", at its fairest", "halving": ", set to halve the gap"}
CHOSEN_BEFORE = "A was picked on separate data. If B looks better here, ask for a fresh test of B."
UNRESOLVED = {
    "exceeds": "Outside the limit",
    "inconclusive": "Not shown to be within the limit",
}


@dataclass(frozen=True)
class Column:
    """One column of the table: its heading, and what it shows of an option."""

    heading: str
    cell: Callable[[Option], Cell]


@dataclass(frozen=True)
class Listed:
    """An option under the letter that the report gives it. `roles` are keys of SETTINGS."""

    letter: str
    option: Option
    standing: str
    roles: tuple[str, ...]
    is_advice: bool
    title: str

    @property
    def name(self) -> str:
        return f"{self.letter}. {self.title}"

    @property
    def cell(self) -> Marked:
        """Its name, with how it stands."""
        is_serious = self.option.severity == "serious"
        standing = filter(None, [self.standing, "has a serious side effect" * is_serious])
        return Marked(self.name, "", f"({', '.join(standing)})")


def _against(shown: list[Listed]) -> list[str]:
    """Returns what rules each option out, and its first serious side effect."""
    notes = []
    for each in shown:
        serious = [e.text for e in each.option.side_effects if e.severity == "serious"]
        if against := words.joined(each.option.objection, *serious[:1]):
            notes.append(f"Against {each.letter}: {words.small(against)}")
    return notes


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

    def own_columns(self) -> list[Column]:
        """Returns the columns that follow the gap."""
        if self.unchanged.quality is None:
            return []
        return [Column(self.quality_name, lambda each: self.quality(each.quality))]

    def noise_columns(self) -> list[Column]:
        """Returns further intervals, for the annex."""
        return []

    def own_notes(self, shown: list[Listed]) -> list[str | None]:
        """Returns what must be said under those columns."""
        return []

    def cost_of(self, advised: Option) -> str | None:
        """Returns what the advice does to quality."""
        return None

    def own_drawbacks(self, advised: Option) -> list[str]:
        return []

    @property
    def controls(self) -> list[Row]:
        """Rows for what chance does, under the annex's first four columns of figures."""
        return []

    @property
    def frontier(self) -> tuple[list[tuple[float, float]], str]:
        """The line that the options are drawn beside, and the figure's caption."""
        return [], ""

    @property
    def figure(self) -> Figure | None:
        from auditor.report.figures.trade_off import trade_off

        if self.unchanged.quality is None:
            return None
        line, caption = self.frontier
        scale, limit = self.judged_by.scale, self.unchanged.before.tolerance
        title = f"What each option does to the {scale.noun} and the {self.quality_name.lower()}"
        points = self.places(lambda each: each.quality)
        drawn = trade_off(title, points, scale, (self.quality_name, self.quality), line, limit)
        return Figure(drawn, f"Each letter is an option. {caption}")

    def places(
        self, height: Callable[[Option], float | None]
    ) -> dict[str, tuple[float | None, float | None]]:
        """Returns today and each option, by its value of the criterion and by this height."""
        named = {"Today": self.unchanged} | {each.letter: each.option for each in self.listed}
        return {name: (each.after.value, height(each)) for name, each in named.items()}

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
                found.append((each, "ruled out" if each.objection else "not chosen", [role]))
        found.sort(key=lambda own: ("halving" not in own[2], not own[2]))
        found.sort(key=lambda own: (own[0] is not advised, not self.is_challenger(own[0])))
        listed = []
        for letter, (option, standing, roles) in zip(words.LETTERS, found, strict=False):
            is_other_setting = all(option is not each for each in results.options)
            title = words.clipped(option.title, 80) + (
                SETTINGS[roles[0]] if is_other_setting else ""
            )
            listed.append(Listed(letter, option, standing, tuple(roles), option is advised, title))
        return listed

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
        is_leading = self.unchanged.before.metric == lookup.leading(self.results).metric
        name = words.capital(scale.noun) if is_leading else self.judged_by.criterion
        return Column(
            name + ", points" * (scale.factor > 1),
            lambda each: written(each.after.value),
        )

    def _table(
        self, caption: str, shown: list[Listed], columns: list[Column], note: str
    ) -> ReportTable:
        rows = [Row([self.unchanged.title, *(each.cell(self.unchanged) for each in columns)])]
        for each in shown:
            cells = [each.cell, *(column.cell(each.option) for column in columns)]
            rows.append(Row(cells, "chosen" if each.standing == "advised" else ""))
        return ReportTable(caption, ["Option", *(c.heading for c in columns)], rows, 1, note)

    def on_page_1(self, *, in_full: bool) -> ReportTable:
        """Returns doing nothing, the advice, and what a committee would set beside it."""
        advised = [each for each in self.listed if each.is_advice]
        others = [each for each in self.listed if not each.is_advice]
        has_room = in_full or not advised
        beside = [e for e in others if self.is_challenger(e.option) or (e.roles and has_room)]
        settles = advised and advised[0].option.after.verdict == "within"
        shown = advised if settles else [*advised, *beside][:MOST_ON_PAGE_1]
        told = lookup.told(self.results).subject_matter
        if not shown or (not advised and self.unchanged.before.subject_matter != told):
            return NO_OPTIONS
        note = words.joined(
            *_against(shown[: None if in_full else 1]),
            CHOSEN_BEFORE if advised and shown[-1].standing == "not chosen" else None,
            *self.own_notes(shown),
            self._on_other_finding,
        )
        return self._table("", shown, [self._gap_column, *self.own_columns()], note)

    @property
    def _on_other_finding(self) -> str | None:
        """Why the table does not start at page 1's value, if it does not."""
        text = self.judged_by
        leading = lookup.leading(self.results)
        if text.finding.subject_matter != leading.subject_matter:
            return f"The {text.scale.noun} here is {text.title}."
        if (told := lookup.told(self.results)).is_part:
            return f"These figures are for all the data, and page 1’s for {lookup.part(told)}."
        if text.finding.value != leading.value:
            return f"Options are chosen on some of the {text.things}, and measured on others."
        return None

    @property
    def table(self) -> ReportTable:
        """The first options, for the body."""
        if not (shown := self.listed[:MOST_IN_BODY]):
            return NO_OPTIONS
        rest = len(self.listed) - len(shown)
        note = words.joined(
            self._on_other_finding,
            f"Section {number_of('options')} has the other {rest}, and the noise in each."
            if rest
            else None,
            *self.own_notes(shown),
        )
        caption = f"What each option does to {self.judged_by.title}"
        return self._table(caption, shown, [self._gap_column, *self.own_columns()], note)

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
        columns += self.noise_columns()
        finalists = len(self.results.recommendation.finalists)
        note = words.joined(
            "Gaps and changes are in points." if scale.factor > 1 else None,
            "A change is given as its 95% interval: if that holds zero, the change could be chance."
            " The choice was made beforehand, on other data.",
            f"Each is widened to allow for {finalists} finalists." if finalists > 1 else None,
            self._on_other_finding,
            None if has_quality else "Without true outcomes, its cost in errors cannot be checked.",
            "results.json has any others." if len(self.listed) == len(words.LETTERS) else None,
        )
        caption = f"Each option’s effect on {self.judged_by.title}, on the {self.results.tested_on}"
        table = self._table(caption, self.listed, columns, note)
        controls = [
            Row([*row.cells, ""][: len(table.headings)], row.style) for row in self.controls
        ]
        return ReportTable(table.caption, table.headings, [*table.rows, *controls], 1, note)

    # The words.

    @property
    def applies(self) -> bool:
        return bool(self.listed)

    @property
    def lead(self) -> str:
        advice = self.results.recommendation
        if advised := self.results.advised:
            if advice.failed_test:
                return "Option A was chosen, but should not be adopted without a further test."
            return f"The audit advises option A: {words.small(words.clipped(advised.title, 80))}."
        why = [] if self.applies else [advice.reason, advice.contradiction, *self.not_tried]
        return words.joined("No remedy is advised.", *why)

    @property
    def advice(self) -> str | None:
        """What to do."""
        return advised.description if (advised := self.results.advised) else None

    @property
    def not_tried(self) -> list[str]:
        skipped = self.results.recommendation.skipped
        return [
            f"{words.quoted(title, 80)} was not tried: {words.small(why).rstrip('.')}."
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
            aim = next(iter(advice.grounds.about if advice.grounds else ()), None)
            if aim and (aim.metric, aim.grouping) != (submitted.metric, submitted.grouping):
                served, shown = matter_text(aim, results.nouns), self.judged_by.title
                effects.insert(0, f"It was chosen for {served}, and not for {shown}.")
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
        return words.joined(*effects, advice.reason, advice.contradiction, weighed)

    @property
    def conditions(self) -> str | None:
        """What must be settled before the advice is used."""
        if (advised := self.results.advised) is None:
            return None
        legal = (
            "Option A adds no protected attribute to those that the model reads, but groups were"
            " used to choose it, so tell counsel."
        )
        if self.is_challenger(advised):
            legal = "The audit cannot tell whether it reads a protected attribute, so ask counsel."
        if advised.reads_attribute:
            group = f"each {self.results.remedied}’s group"
            legal = (
                f"Option A reads {group} when it decides, so ask counsel whether that is lawful."
            )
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
        """What counts against each of the other options in the table."""
        return _against([each for each in self.listed[:MOST_IN_BODY] if not each.is_advice])

    @property
    def others(self) -> list[tuple[str, str]]:
        """Each option that is not advised, with what it is and what ruled it out."""
        return [
            (f"{each.name}.", words.clipped(text, 500))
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
