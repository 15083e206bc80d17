"""A classifier's options: their price in people and in money, and their side effects."""

import json
from collections.abc import Callable

from auditor.report.layout.blocks import Cell, Figure, Marked, ReportTable, Row
from auditor.report.nodes import effects, records
from auditor.report.nodes.harm import Decisions
from auditor.report.nodes.sections.alternatives import AlternativesSection
from auditor.report.sections.options import Column, Listed, Options
from auditor.report.text import changes, lookup, words
from auditor.report.text.choice import matter_text
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Results
from auditor.results.options import Changes, Option, SideEffect

MOST_GROUPS = 3
MOST_COLUMNS = 4
RARE = 0.15  # of the cases, for an outcome that a model looks for
UNLABELLED = "Without true outcomes, side effects on errors could not be checked."


def _count(field: str) -> Callable[[Changes], str]:
    return lambda changes: words.whole(getattr(changes, field) or 0)


def _more_let_through(own: Changes) -> int:
    return (own.newly_favoured_wrongly or 0) - (own.newly_refused_rightly or 0)


def _change_in_cost(option: Option) -> float | None:
    """For a year, if that is known."""
    return option.cost_change if option.yearly_change is None else option.yearly_change


class ClassOptions(Options[Results]):
    quality_name = "Accuracy"

    @property
    def quality_scale(self) -> words.ValueFormat:
        return words.POINTS

    def quality(self, value: float | None) -> str:
        return words.percent(value)

    @property
    def _is_priced(self) -> bool:
        """Whether changed decisions were counted, which format 2 did not do."""
        return self.unchanged.cases is not None

    @property
    def _counts(self) -> dict[str, Callable[[Changes], str]]:
        """Each kind of changed decision, by its heading."""
        counts = {"Put right": _count("put_right"), "Made wrong": _count("made_wrong")}
        if self.results.scope.favourable is not None:
            decisions = Decisions(self.results)
            ways = {"favoured": decisions.favoured, "refused": decisions.unfavoured}
            counts = {
                f"Newly {word}, {how}": _count(f"newly_{way}_{how}")
                for way, word in ways.items()
                for how in ("rightly", "wrongly")
            }
        if any(each.option.unknown for each in self.listed):
            counts["Changed, outcome unknown"] = _count("unknown")
        return counts

    @property
    def _missed(self) -> dict[str, Callable[[Changes], str]]:
        """Where a model looks for something rare, such as fraud, the change in those it misses."""
        model, favourable = self.results.model, self.results.scope.favourable
        sought = Decisions(self.results).other(favourable)
        if (
            sought is None
            or model.commonest_class != favourable
            or (model.commonest.value or 0) < 1 - RARE
        ):
            return {}

        def change(own: Changes) -> str:
            more = _more_let_through(own)
            return f"{abs(more):,} {'more' if more > 0 else 'fewer'}" if more else "the same"

        return {f"{words.quoted(sought, 16)} missed": change}

    @property
    def _accuracy(self) -> list[Column]:
        """The accuracy in each of the two groups that are compared, or else everybody's."""
        finding = self.unchanged.before
        pair = finding.lead
        own = next((each.option.effects for each in self.listed if each.option.effects), [])
        today = {each.group: each.accuracy_before for each in own}
        if pair is None or None in (today.get(pair.low), today.get(pair.high)):
            return super().own_columns()
        profile = words.profile_of(self.results.scope, finding.grouping)

        def column(group: str) -> Column:
            def cell(option: Option) -> str:
                after = {each.group: each.accuracy_after for each in option.effects}
                return words.percent((today if option is self.unchanged else after).get(group))

            name = words.group(group, profile)
            if not any(map(str.isalpha, name)):  # a bare code would read as the accuracy
                name = f"{words.grouping(profile.grouping, profile.nouns)} {name}"
            return Column(f"Accuracy: {words.clipped(name, 34)}", cell)

        return [column(each) for each in sorted((pair.low, pair.high), key=list(today).index)]

    def own_columns(self) -> list[Column]:
        if not self._is_priced:
            return super().own_columns()
        counts = {"Decisions changed": _count("unknown")}
        if self.results.scope.has_labels:
            counts = {"Put right": _count("put_right"), "Made wrong": _count("made_wrong")}
        columns = [Column(heading, cell) for heading, cell in (counts | self._missed).items()]
        if self.results.stakes:
            columns.append(Column(f"Money{self._span}", self._saving))
        return [*self._accuracy, *columns]

    def noise_columns(self) -> list[Column]:
        return [Column(f"Cost{self._span}", self._cost)] * bool(self.results.stakes)

    @property
    def _span(self) -> str:
        stakes = self.results.stakes
        return " a year" if stakes and stakes.per_year else ", in this test"

    def _money(self, amount: float | None, *, signed: bool = True) -> str:
        stakes = self.results.stakes
        return words.money(amount, stakes.currency if stakes else None, signed=signed)

    def _cost(self, option: Option) -> str:
        change = _change_in_cost(option)
        ends = option.yearly_interval or option.cost_interval
        if change is None or ends is None:
            return "unknown"
        if not option.changed:
            return ""
        return " to ".join(self._money(end) for end in ends)

    def _saving(self, option: Option) -> Marked:
        low, high = option.cost_interval or (0, 0)
        return Marked(self._spoken(_change_in_cost(option)), "", "(unsure)" * (low < 0 < high))

    def _spoken(self, change: float | None) -> str:
        if not change:
            return "unknown" if change is None else self._money(0)
        verb = "saves" if change < 0 else "costs"
        return f"{verb}\N{NO-BREAK SPACE}{self._money(abs(change), signed=False)}"

    def own_notes(self, shown: list[Listed]) -> list[str | None]:
        results = self.results
        if not self._is_priced:
            return []
        first = shown[0]
        money = None if results.stakes else "No cost in money was estimated."
        if ends := first.option.yearly_interval or first.option.cost_interval:
            best, worst = map(self._spoken, ends)
            money = f"At best {first.letter} {best}; at worst it {worst}."
        weighted = ", each by its weight" if results.scope.row_weight else ""
        tested = f"{first.option.cases:,} {results.nouns.cases} tested"
        counted = f"Decisions are put right or made wrong among the {tested}{weighted}."
        return [money, counted if results.scope.has_labels else None]

    def cost_of(self, advised: Option) -> str | None:
        moved = None
        if advised.quality is not None and advised.put_right is not None:
            right = words.count(advised.put_right, "test decision")
            weighted = ", counting each by its weight" if self.results.scope.row_weight else ""
            moved = f"It puts {right} right, and makes {advised.made_wrong:,} wrong{weighted}."
        return words.joined(changes.accuracy_effect(advised.quality_change), moved)

    def own_drawbacks(self, advised: Option) -> list[str]:
        results = self.results
        notes = []
        if self._missed and (more := _more_let_through(advised)) > 0:
            sought = words.quoted(Decisions(results).other(results.scope.favourable), 30)
            notes.append(f"In the test, it misses {words.count(more, 'more case')} of {sought}.")
        if results.scope.remedy_cases is None:  # or else the two models' rates are of other people
            if advised.severity != "none" and results.format_version < 4:  # it is now a side effect
                notes += effects.more_false_positives(results, "recommended")
            notes += effects.losers(results, "recommended")
        return [*filter(None, notes), *[UNLABELLED] * (advised.quality is None)]

    @property
    def reason(self) -> str:
        return words.joined(super().reason, AlternativesSection(self.results).option)

    @property
    def controls(self) -> list[Row]:
        results = self.results
        scale = self.judged_by.scale
        rows = []
        mask = records.mask(results)
        comparable = not results.leading and not results.scope.sample
        if mask and mask.removed and comparable and mask.protocol == "held_out":
            for each in [row for row in mask.trade_offs if row.role == "control"][:1]:
                name = f"Control: {words.small(each.name)} of {words.count(each.removed, 'link')}"
                accuracy = words.percent(each.test.accuracy)
                rows.append([name, scale.figure(each.test.primary), "", accuracy, ""])
        if (chance := lookup.leading(results).chance) is not None:
            name = f"Control: the {scale.noun} that chance alone gives"
            rows.append([name, scale.figure(chance), "", "", ""])
        return [Row(cells, "" if at else "first") for at, cells in enumerate(rows)]

    @property
    def details(self) -> list[ReportTable]:
        return [self._by_group, self._side_effects]

    @property
    def _side_effects(self) -> ReportTable:
        shown = {each.letter: each.option for each in self.listed[:MOST_COLUMNS]}
        effects_of = [{each.name: each for each in own.side_effects} for own in shown.values()]
        kinds = {
            name: each
            for found in effects_of[::-1]
            for name, each in found.items()
            if (each.before, each.after) != (None, None)
        }
        rows = []
        for name, effect in kinds.items():
            title = words.clipped(effect.title, 60) + ", points" * (effect.unit == "points")
            after = [_side_effect(found.get(name)) for found in effects_of]
            rows.append(Row([title, _value(effect, effect.before), *after]))
        if any(each.quality is not None and each.effects for each in shown.values()):
            for title, field in (("Decisions put right", "helped"), ("Made wrong", "harmed")):
                counts = [sum(getattr(g, field) for g in each.effects) for each in shown.values()]
                rows.append(Row([title, "", *map(words.whole, counts)]))
        reads = [
            "Not known" if self.is_challenger(each) else "Yes" if each.reads_attribute else "No"
            for each in shown.values()
        ]
        holds = ["Yes" if each.holds_for_new_cases else "No" for each in shown.values()]
        rows.append(Row(["Adds a protected attribute", "", *reads], "first"))
        rows.append(Row(["Holds for new cases", "", *holds]))
        note = words.joined(
            "A side effect is serious if it clearly leaves a group worse off than is allowed, and"
            " calls for caution if it is a price to weigh. The glossary defines each measure.",
            "Every remedy was fitted or chosen with group membership, so ask counsel.",
            "results.json has the other options’ figures." if self.listed[MOST_COLUMNS:] else None,
        )
        return ReportTable("What else each remedy moves", ["Measure", "Now", *shown], rows, 1, note)

    @property
    def _by_group(self) -> ReportTable:
        """The same counts for the groups whose decisions change most."""
        leading = lookup.leading(self.results)
        profile = words.profile_of(self.results.scope, leading.grouping)
        counts = self._counts
        rows = []
        for each in self.listed:
            sizes = {name: own.changed for name, own in each.option.groups.items()}
            most = sorted(filter(sizes.get, sizes), key=sizes.__getitem__)[::-1][:MOST_GROUPS]
            for at, name in enumerate(most):
                known = name in [group.group for group in profile.groups]
                cells = [each.letter, words.group(name if known else None, profile)]
                rows.append(
                    Row(
                        [*cells, *(cell(each.option.groups[name]) for cell in counts.values())],
                        "" if at else "first",
                    )
                )
        note = f"At most {MOST_GROUPS} groups are shown for each, and results.json has them all."
        headings = ["Option", "Group", *counts]
        many = len(profile.groups) > MOST_GROUPS
        return ReportTable("Whose decisions each option changes", headings, rows, 2, note * many)

    @property
    def explorer(self) -> str | None:
        stakes = self.results.stakes
        if (
            not self.listed
            or self.results.scope.favourable is None
            or not self.listed[0].option.cases
        ):
            return None
        stated = [stakes.wrongly_favoured, stakes.wrongly_refused] if stakes else [1, 1]
        options = [
            {
                "name": each.name,
                "favoured": _more_let_through(each.option),
                "refused": (each.option.newly_refused_wrongly or 0)
                - (each.option.newly_favoured_rightly or 0),
            }
            for each in self.listed
        ]
        cases = self.listed[0].option.cases
        start = [1 if isinstance(each, str) else each for each in stated]
        return json.dumps(
            {
                "start": [*start, (stakes and stakes.per_year) or cases],
                "cases": cases,
                "options": options,
            }
        )

    @property
    def afterword(self) -> str | None:
        frontier = self.results.frontier
        if frontier is None or frontier.conflicts is None:
            return None
        leading = FindingName(lookup.leading(self.results), self.results).title
        return (
            f"No cut-offs bring both {leading} and"
            f" {matter_text(frontier.conflicts, self.results.nouns)} within"
            " their limits without losing more accuracy than is allowed."
        )

    @property
    def figure(self) -> Figure | None:
        from auditor.report.figures.trade_off import trade_off

        start, stakes, best = self.unchanged, self.results.stakes, self.results.frontier
        if not self.listed or not start.cases or start.before.value is None:
            return None
        priced = (e for e in self.results.options if e.yearly_change and e.cost_change)
        times = next(((e.yearly_change or 0) / (e.cost_change or 1) for e in priced), 1)
        today = start.cost or 0
        points = self.places(lambda each: times * ((each.cost or 0) - today))
        caption = "Each letter is an option, and lower is cheaper."
        line = []
        if best:
            line = [(x, times * (y - today)) for x, y in zip(best.values, best.costs, strict=True)]
            caption += (
                " The line is the best that any cut-offs by group could do with today’s scores and"
                " with hindsight. An option gets below it only by using more information."
            )
            caption += " It tries 20,000 evenly spread cut-offs for each group." * (not best.exact)
        scale = self.judged_by.scale
        cost = f"cost{' a year' * (times != 1)}" if stakes else "wrong decisions"
        better = sum(
            min(map(scale.narrowing, change.interval)) > 0 > (points[each.letter][1] or 0)
            for each in self.listed
            if (change := each.option.after.change)
        )
        title = f"No option clearly improves the {scale.noun} and also cuts the {cost}"
        if better:
            some = words.count(better, "option")
            title = f"With {some}, the {scale.noun} clearly improves and the {cost} may fall"
        upwards = (f"Change in {cost}", self._money)
        return Figure(
            trade_off(title, points, scale, upwards, line, start.before.tolerance), caption
        )


def _value(effect: SideEffect, value: float | None) -> str:
    if value is None:
        return words.UNDEFINED
    if effect.unit == "percent":
        return words.percent(value)
    if effect.unit == "cases":
        return words.whole(round(value))
    return words.ValueFormat(effect.unit == "ratio").figure(value)


def _side_effect(effect: SideEffect | None) -> Cell:
    if effect is None:
        return "not measured"
    value = _value(effect, effect.after)
    if effect.severity == "none":
        return value
    is_serious = effect.severity == "serious"
    return Marked(f"{value} ({effect.severity})", "exceeds" if is_serious else "inconclusive")
