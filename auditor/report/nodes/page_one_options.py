"""Page 1's small table: doing nothing, the advice, and what a committee would set beside it."""

from functools import cached_property

from auditor.report.layout.blocks import Cell, ReportTable, Row
from auditor.report.nodes.harm import Decisions
from auditor.report.nodes.sections.options import Options, Priced, change_in_cost
from auditor.report.sections.paper import NO_OPTIONS
from auditor.report.text import lookup, words
from auditor.results.remedies import SideEffect

SHORT_ROLES = {"fairest": "the fairest found", "halving": "aims to halve the gap"}
MOST_SHOWN = 2
RULED_OUT = {  # by the kind of objection
    **dict.fromkeys(["loses", "loses_share", "errs"], "fails a check on the model’s quality"),
    **dict.fromkeys(["worsens", "pushes"], "widens another gap"),
    **dict.fromkeys(["may_worsen", "may_push"], "may widen another gap"),
    "side_effect": "is ruled out by a side effect",
    "chance": "its gain could be chance",
    "levels_down": "helps nobody",
}


class PageOneOptions(Options):
    def brief_table(self, *, whole_only: bool, fewer_words: bool = False) -> ReportTable:
        """`whole_only` says that page 1 is about one part, and these figures are not."""
        if not self._shown:
            return NO_OPTIONS
        results = self.results
        leading = lookup.leading(results)
        noun = self._scale.noun
        first = self._shown[0]
        priced = [self.cost_heading] if self.cost_heading else []
        judged = results.scope.has_labels
        counted = ["Decisions put right", "Made wrong"] if judged else ["Decisions changed"]
        nothing = ["Change nothing", self._scale.figure(first.outcome.before.value)]
        nothing += ["0" for _ in counted] + [self.money(0) for _ in priced]
        advice = words.small(words.clipped(first.outcome.description, 260))
        on_all = first.outcome.before.value == leading.value
        note = words.joined(
            f"A: {advice}" if self._is_advice(first) else None,
            *self._harms(self._shown, fewer_words),
            self._saving(first) if priced else "No cost in money was estimated.",
            f"Counts are of {first.price.cases:,} {results.nouns.cases} tested."
            if judged
            else None,
            None if on_all else f"The {noun} differs here, as half were kept for choosing.",
            "These figures are for all periods and groups together." if whole_only else None,
        )
        headings = ["Option", f"{noun.capitalize()} left", *counted, *priced]
        return ReportTable("", headings, [Row([*nothing]), *map(self._row, self._shown)], 1, note)

    @property
    def _scale(self) -> words.ValueFormat:
        return lookup.scale(self.results, lookup.leading(self.results).metric)

    def _is_advice(self, option: Priced) -> bool:
        chosen = option.outcome.remedy == self.results.recommendation.remedy
        return chosen and option is self.listed[0]

    @cached_property
    def _shown(self) -> list[Priced]:
        """Advice that settles the matter stands alone."""
        advised = [each for each in self.listed if self._is_advice(each)]
        if advised and advised[0].outcome.after.verdict == "within":
            return advised
        beside = [each for each in self.listed if each.roles and not self._is_advice(each)]
        beside.sort(key=lambda each: "halving" not in each.roles)
        return [*advised, *beside][:MOST_SHOWN]

    def _row(self, option: Priced) -> Row:
        outcome, price = option.outcome, option.price
        mark = option.standing if self._is_advice(option) else SHORT_ROLES[option.roles[-1]]
        if outcome.severity == "serious" and option.standing != words.FAILED_TEST:
            mark = f"{mark}, but has" if self._is_advice(option) else "has"
            mark += " a serious side effect"
        elif outcome.severity == "serious":
            mark += ": a serious side effect"
        elif outcome.objection:
            mark += f", but {RULED_OUT.get(outcome.ruled_out_by or '', 'is ruled out')}"
        first = self._shown[0]
        again = option is not first and outcome.title == first.outcome.title
        title = f"{outcome.title}, set otherwise" if again else outcome.title
        judged = self.results.scope.has_labels
        counts = [price.put_right, price.made_wrong] if judged else [price.unknown]
        cells: list[Cell] = [f"{option.letter}. {title} ({mark})"]
        cells += [self._scale.figure(outcome.after.value), *map(words.whole, counts)]
        if self.cost_heading:
            cells.append(self._spoken(change_in_cost(price)))
        return Row(cells, "chosen" if option.standing == "advised" else "")

    def _harms(self, shown: list[Priced], fewer_words: bool) -> list[str | None]:
        """Returns what is against each option. A side effect that they share is told once."""
        favouring = [_serious(each, "false_positive_rate") for each in shown]
        if not (all(favouring) and self.results.scope.favourable):
            return [_harm(each) for each in shown[: 1 if fewer_words else None]]
        moves = [
            (effect, option.letter)
            for effect, option in zip(favouring, shown, strict=True)
            if effect
        ]
        ends = ", and ".join(f"to {words.POINTS.figure(e.after)} with {name}" for e, name in moves)
        return [
            f"Side effect: the gap in how many are wrongly {Decisions(self.results).favoured}"
            f" grows from {words.points(moves[0][0].before)} {ends}."
        ]

    def _spoken(self, change: float | None) -> str:
        if change is None:
            return "unknown"
        verb = "saves" if change < 0 else "costs"
        return f"{verb}\N{NO-BREAK SPACE}{self.money(abs(change), signed=False)}"

    def _saving(self, option: Priced) -> str | None:
        ends = option.price.yearly_interval or option.price.cost_interval
        return ends and (
            f"At best {option.letter} {self._spoken(ends[0])}; at worst it {self._spoken(ends[1])}."
        )


def _serious(option: Priced, name: str | None = None) -> SideEffect | None:
    """Returns the option's first serious side effect, or the one of that name."""
    effects = (each for each in option.outcome.side_effects if each.severity == "serious")
    return next((each for each in effects if name in (None, each.name)), None)


def _harm(option: Priced) -> str | None:
    """Returns an option's serious side effect, or else what rules it out."""
    if serious := _serious(option):
        return f"{option.letter}’s side effect: {words.small(serious.text)}"
    objection = option.outcome.objection
    return objection and f"Against {option.letter}: {words.small(objection)}"
