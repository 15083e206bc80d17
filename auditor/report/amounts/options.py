"""The options for a model that gives amounts, and what the mask shows."""

from functools import cached_property

from auditor.report.amounts.body import AmountSection
from auditor.report.amounts.finding_text import AmountFinding, in_unit
from auditor.report.layout.blocks import Figure, ReportTable, Row
from auditor.report.sections.advice import advised
from auditor.report.sections.paper import NO_OPTIONS
from auditor.report.text import lookup, words
from auditor.results.amounts import AmountOption, AmountPaths, AmountResults, ErrorShift
from auditor.results.record import Skipped

MOST_MOVED = 6


def advised_option(results: AmountResults) -> AmountOption | None:
    return next(
        (each for each in results.options if each.remedy == results.recommendation.remedy), None
    )


class AmountRemedies(AmountSection):
    id = "remedies"
    title = "Options"

    @property
    def applies(self) -> bool:
        return bool(self.results.options)

    @property
    def lead(self) -> str:
        advice = self.results.recommendation
        if option := advised_option(self.results):
            return advised(option.description, self.results)
        skipped = [f"{title}: {why}." for title, why in advice.skipped.items()]
        return words.joined(
            "No remedy is recommended.", *([] if self.applies else [advice.reason, *skipped])
        )

    @property
    def reason(self) -> str:
        advice = self.results.recommendation
        option = advised_option(self.results)
        legal = "Groups were used to choose it, so tell counsel."
        if option and option.reads_attribute:
            legal = "It reads each person’s group, so ask counsel whether that is lawful."
        return words.joined(advice.reason, advice.contradiction, legal if option else None)

    @cached_property
    def _lettered(self) -> dict[str, AmountOption]:
        ordered = sorted(
            self.results.options, key=lambda each: each is not advised_option(self.results)
        )
        return dict(zip(words.LETTERS, ordered, strict=False))

    def _name(self, letter: str, option: AmountOption) -> str:
        standing = {"comparison": "for this data only", "control": "control"}.get(option.role)
        standing = standing or ("ruled out" if option.objection else "not chosen")
        if option is advised_option(self.results):
            standing = words.FAILED_TEST if self.results.recommendation.contradiction else "advised"
        return f"{letter}. {option.title} ({standing})"

    def _table(self, shown: dict[str, AmountOption], *, in_full: bool) -> ReportTable:
        text = AmountFinding(lookup.leading(self.results), self.results)
        first = next(iter(shown.values()))
        group = next(iter(text.means), "")
        was = (
            None
            if first.error is None or not first.error_change
            else first.error - first.error_change.value
        )
        rows = [
            Row(
                [
                    "Change nothing",
                    text.scale.amount(first.before.value),
                    self.money(0),
                    self.money(was),
                    *["", ""] * in_full,
                ]
            )
        ]
        for letter, each in shown.items():
            cells = [self._name(letter, each), text.scale.amount(each.after.value)]
            cells += [self.money(each.moves.get(group), signed=True), self.money(each.error)]
            moved = [(text.scale, each.after.change), (in_unit(self.results), each.error_change)]
            cells += [
                scale.span(change.interval if change else None, signed=True)
                for scale, change in moved
            ] * in_full
            rows.append(Row(cells, "chosen" if each is advised_option(self.results) else ""))
        noun = text.scale.noun.capitalize()
        headings = [
            "Option",
            f"{noun} left",
            f"Average change for {text.members(group)}"
            + " (surveyed)" * bool(text.profile.estimated),
            "Average error",
        ]
        if not in_full:
            told = []
            if option := advised_option(self.results):
                told = [f"A: {words.small(words.clipped(option.description, 210))}"]
                for other in list(text.means)[1:]:
                    move = self.money(option.moves.get(other), signed=True)
                    told.append(f"The average change for {text.members(other)} is {move}.")
            if first.before.value != text.finding.value:
                told.append(f"The {text.scale.noun} differs here, as half were kept for choosing.")
            return ReportTable(
                "",
                headings,
                rows,
                1,
                words.joined(*told),
            )
        note = (
            "The last two columns are 95% intervals: if one holds zero, that change could be"
            " chance."
        )
        return ReportTable(
            f"What each option does to {text.title}",
            [*headings, f"{noun}: change", "Errors: change"],
            rows,
            1,
            note,
        )

    @property
    def table(self) -> ReportTable:
        return self._table(self._lettered, in_full=True)

    @property
    def for_page_1(self) -> ReportTable:
        shown = [each for each in self._lettered.items() if each[1].role == "remedy"]
        return self._table(dict(shown[:3]), in_full=False) if shown else NO_OPTIONS

    @property
    def others(self) -> list[tuple[str, str]]:
        return [
            (f"{letter}.", words.clipped(words.joined(each.description, each.objection), 500))
            for letter, each in self._lettered.items()
            if each.description and each is not advised_option(self.results)
        ]


def path_story(results: AmountResults, case: AmountPaths) -> str:
    """Returns how the mask moved one amount, and through whom most of that came."""
    money = in_unit(results).amount
    nouns = results.nouns
    change = case.after - case.before
    text = (
        f"With the mask, the amount for {nouns.case} {words.node(case.node)}"
        f" ({words.group_in(results.scope, case.group)}) goes from {money(case.before)} to"
        f" {money(case.after)}."
    )
    same_way = [each for each in case.through if each.neighbour and each.contribution * change > 0]
    if same_way:
        top = same_way[0]
        part = f"{money(abs(top.contribution))} of the {money(abs(change))}"
        if abs(top.contribution) > abs(change):
            way = "rise" if change > 0 else "fall"
            part = f"A {way} of {money(abs(top.contribution))}, partly offset by the rest,"
        text += f" {part} came through the {nouns.link} to {words.node(top.neighbour or '')}."
    return text if case.exact else f"{text} This attribution is approximate."


def path_figure(results: AmountResults, case: AmountPaths) -> Figure:
    from auditor.report.amounts.figures import routes

    parts: dict[str, float] = {}
    for each in case.through:
        name = "Their own record, weighed anew"
        if each.neighbour:
            name = (
                f"Through {words.node(each.neighbour)},"
                f" {'now hidden' if each.removed else 'weighed anew'}"
            )
        parts[name] = parts.get(name, 0) + each.contribution
    change = case.after - case.before
    if abs(rest := change - sum(parts.values())) > 1e-4 * abs(change):
        parts["All other routes"] = rest
    scale = in_unit(results)
    caption = (
        f"The model passes what it knows of others along each {results.nouns.link}. A bar is what"
        " one route adds to the change, and the bars add up to the whole of it."
    )
    return Figure(
        routes(parts, scale, f"Where a change of {scale.amount(change, signed=True)} came from"),
        caption,
    )


class AmountLinks(AmountSection):
    id = "links"

    @property
    def title(self) -> str:
        return f"What the {self.results.nouns.links} do"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.shift, ErrorShift)

    @property
    def lead(self) -> str:
        results = self.results
        if isinstance(results.shift, Skipped):
            return f"No {results.nouns.links} were hidden from the model: {results.shift.reason}."
        hidden = max(
            (each.links_removed for each in results.options if each.role != "remedy"), default=0
        )
        return (
            f"The audit searched for the {results.nouns.links} that widen the gap, and hid"
            f" {hidden:,} of {results.scope.edges:,} from the model. That list is called the mask."
        )

    @property
    def _harmed(self) -> str | None:
        return next(iter(AmountFinding(self.results.findings[0], self.results).means), None)

    @property
    def histogram(self) -> Figure:
        from auditor.report.figures.shift import before_and_after

        found = self.results.shift
        assert isinstance(found, ErrorShift)
        cell = max(found.shift.cells, key=lambda each: (each.group == self._harmed, each.size))
        was, now = (
            self.money((2 * each - 1) * found.reach, signed=True)
            for each in (cell.mean_before, cell.mean_after)
        )
        who = words.cases(cell.group, self.results.scope.groupings[0])
        caption = (
            f"These are the {who}. Right of zero, the model is too high. Each pair of bars counts"
            " those with such an error, before and after, and the outer bars hold any beyond them."
            " On the right are a few representatives, picked to move as everybody does."
        )
        title = f"With the mask, their mean error goes from about {was} to {now}"
        ends = (-found.reach, found.reach)
        return Figure(
            before_and_after(
                cell, title, "The model’s amount less the true one", ends, self.results.nouns.cases
            ),
            caption,
        )

    @cached_property
    def _followed(self) -> AmountPaths | None:
        moved = [each for each in self.results.paths if each.through]
        return max(
            moved,
            key=lambda each: (each.group == self._harmed, abs(each.after - each.before)),
            default=None,
        )

    @property
    def story(self) -> str | None:
        return path_story(self.results, self._followed) if self._followed else None

    @property
    def diagram(self) -> Figure | None:
        return path_figure(self.results, self._followed) if self._followed else None

    @property
    def most_moved(self) -> ReportTable:
        results = self.results
        cases = sorted(results.paths, key=lambda each: -abs(each.after - each.before))
        rows = [
            Row(
                [
                    words.node(each.node),
                    words.group_in(results.scope, each.group),
                    self.money(each.before),
                    self.money(each.after),
                    self.money(each.after - each.before, signed=True),
                ]
            )
            for each in cases[:MOST_MOVED]
        ]
        return ReportTable(
            "The representatives whose amounts the mask moves most",
            [words.capital(results.nouns.case), "Group", "Before", "With the mask", "Change"],
            rows,
            2,
            "These are the extremes, and most amounts move less.",
        )
