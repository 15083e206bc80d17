"""What the links do to a model's amounts."""

from collections import defaultdict
from functools import cached_property

from auditor.report.amounts.finding_text import AmountFinding, in_unit
from auditor.report.figures import marks
from auditor.report.figures.histograms import Axis, Panel, histograms
from auditor.report.figures.routes import Arrival, Route, Stop, routes
from auditor.report.layout.blocks import Figure, Marked
from auditor.report.sections.links import LinksPage, Person, three_of
from auditor.report.text import words
from auditor.results.amounts import AmountPaths, AmountResults, ErrorShift
from auditor.results.explanations import CellShift, Representative, Shift
from auditor.results.record import Skipped

NOTICEABLE = 0.005  # of the histogram's width


def path_story(results: AmountResults, case: AmountPaths) -> str:
    """Returns how the mask moved one amount, and through whom most of that came."""
    money = in_unit(results).amount
    nouns = results.nouns
    change = case.after - case.before
    moves = f"goes from {money(case.before)} to {money(case.after)}"
    if case.about or money(case.before) == money(case.after):
        moves = f"is about {money(case.before)}, and moves by {money(change, signed=True)}"
    text = (
        f"With some {nouns.links} hidden, the amount for {nouns.case} {words.node(case.node)}"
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
    return text if case.exact else f"{text} {words.APPROXIMATE}"


def path_figure(results: AmountResults, case: AmountPaths) -> Figure:
    parts: dict[Route, float] = defaultdict(float)
    for each in case.through:
        parts[(Stop(each.neighbour, each.removed),) if each.neighbour else ()] += each.contribution
    scale = in_unit(results)
    about = ", about" * case.about
    arrival = Arrival(
        name=case.node,
        before=case.before,
        after=case.after,
        parts=parts,
        written=lambda value, signed: scale.amount(value, signed=signed),
        ends=(f"Amount before{about}", f"Amount after{about}"),
        rise=0,
    )
    caption = words.joined(AmountLinks(results).key, None if case.exact else words.APPROXIMATE)
    return Figure(routes(arrival, path_story(results, case)), caption)


def _gain(case: Representative) -> float:
    """How much nearer to the true amount, which is at the middle."""
    return abs(case.before - 0.5) - abs(case.after - 0.5)


def _fate(case: Representative) -> int:
    return (_gain(case) > NOTICEABLE) - (_gain(case) < -NOTICEABLE)


class AmountLinks(LinksPage[AmountResults]):
    @property
    def template(self) -> str:
        return "amount_links.html"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.shift, ErrorShift)

    @property
    def lead(self) -> str:
        results = self.results
        if isinstance(results.shift, Skipped):
            return f"No {results.nouns.links} were hidden from the model: {results.shift.reason}."
        hidden = self.option.links_removed
        return (
            f"The audit hid {hidden:,} of the {results.scope.edges:,} {results.nouns.links} from"
            " the model."
        )

    @property
    def shift(self) -> Shift | None:
        return self._found.shift if self.applies else None

    def _mean_errors(self, group: str) -> list[str]:
        """Returns a group's mean error, today and then."""
        today = next(e.bias for e in self.results.amounts[0].groups if e.group == group) or 0
        both = (today, today + self.option.moves.get(group, 0))
        return [in_unit(self.results).amount(each, signed=True) for each in both]

    @property
    def _found(self) -> ErrorShift:
        assert isinstance(self.results.shift, ErrorShift)
        return self.results.shift

    def _error(self, place: float) -> str:
        """Returns the error that a place in the histogram stands for."""
        return in_unit(self.results).amount((2 * place - 1) * self._found.reach, signed=True)

    @property
    def _harmed(self) -> str | None:
        return next(iter(AmountFinding(self.results.findings[0], self.results).means), None)

    @property
    def _cells(self) -> list[CellShift]:
        cells = self._found.shift.cells
        return sorted(cells, key=lambda each: (each.group != self._harmed, -each.size))[:2]

    @property
    def histogram(self) -> tuple[str, Figure]:
        profile = self.results.scope.groupings[0]
        panels = [
            Panel.of(
                f"{words.capital(words.clipped(words.group(cell.group, profile), 24))}: on average"
                f" {', then '.join(self._mean_errors(cell.group))}",
                cell.flow,
            )
            for cell in self._cells
        ]
        first = self._cells[0]
        was, now = self._mean_errors(first.group)
        who = words.cases(first.group, profile)
        finding = f"On average, the model is off by {was} for {who} before, and by {now} after"
        axis = Axis(
            "How far the model is from the true amount",
            (self._error(0), self._error(1)),
            cut=0.5,
            cut_label="no error",
            sides=("too low", "too high"),
            below_is_wrong=False,
        )
        caption = (
            "Each bar is the share with such an error, and the outer bars hold any beyond them."
            " Small shares are stretched to show. Nearer to the middle is better."
        )
        return finding, Figure(histograms(panels, axis, self.hidden, f"{finding}."), caption)

    @property
    def marks(self) -> str:
        return "The marks show how far the model is from the true amount"

    @property
    def people(self) -> list[Person]:
        first = self._cells[0]
        followed = self._followed.node if self._followed else None
        chosen = three_of(self._found.shift, (first.label, first.group), followed, _fate, _gain)
        return [self._person(*each) for each in chosen]

    def _person(self, case: Representative, stands_for: int) -> Person:
        tone, ending = {
            1: ("remedy", Marked("After: nearer to the true amount.", "within")),
            0: ("neutral", Marked("After: much the same.", "")),
            -1: ("harm", Marked("After: further from the true amount.", "exceeds")),
        }[_fate(case)]
        errors = (self._error(case.before), self._error(case.after))
        alt = "The error in their amount goes from {} to {}.".format(*errors)
        who = words.cases(case.group, self.results.scope.groupings[0])
        return Person(
            f"{words.capital(self.results.nouns.case)} {words.node(case.node)}",
            stands_for,
            marks.move((case.before, case.after), errors, 0.5, tone, alt, is_cutoff=False),
            f"One of the {who}. Before: too {'high' if case.before > 0.5 else 'low'}.",
            ending,
        )

    @cached_property
    def _followed(self) -> AmountPaths | None:
        moved = [each for each in self.results.paths if each.through]

        nearer = {each.node for each in self._found.shift.representatives if _fate(each) > 0}

        def fitness(case: AmountPaths) -> tuple[bool, bool, bool, float]:
            change = abs(case.after - case.before)
            return case.group == self._harmed, case.node in nearer, len(case.through) > 2, change

        return max(moved, key=fitness, default=None)

    @property
    def diagram(self) -> tuple[str, Figure] | None:
        if (case := self._followed) is None:
            return None
        change = in_unit(self.results).amount(case.after - case.before, signed=True)
        who = f"{self.results.nouns.case} {words.node(case.node)}"
        return f"Why the amount for {who} moves by {change}", path_figure(self.results, case)
