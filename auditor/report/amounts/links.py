"""What the mask shows of a model that gives amounts."""

from functools import cached_property

from auditor.report.amounts.body import AmountSection
from auditor.report.amounts.finding_text import AmountFinding, in_unit
from auditor.report.layout.blocks import Figure, ReportTable, Row
from auditor.report.text import words
from auditor.results.amounts import AmountPaths, AmountResults, ErrorShift
from auditor.results.record import Skipped

MOST_MOVED = 6


def path_story(results: AmountResults, case: AmountPaths) -> str:
    """Returns how the mask moved one amount, and through whom most of that came."""
    money = in_unit(results).amount
    nouns = results.nouns
    change = case.after - case.before
    moves = f"goes from {money(case.before)} to {money(case.after)}"
    if case.about:
        moves = f"is about {money(case.before)}, and moves by {money(change, signed=True)}"
    text = (
        f"With the mask, the amount for {nouns.case} {words.node(case.node)}"
        f" ({words.group_in(results.scope, case.group)}) {moves}."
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
                    self.money(each.after - each.before, signed=True),
                ]
            )
            for each in cases[:MOST_MOVED]
        ]
        return ReportTable(
            "The representatives whose amounts the mask moves most",
            [
                words.capital(results.nouns.case),
                "Group",
                "Before" + ", about" * any(each.about for each in cases),
                "Change",
            ],
            rows,
            2,
            "These are the extremes, and most amounts move less.",
        )
