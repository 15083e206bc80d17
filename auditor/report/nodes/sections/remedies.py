"""The remedies that were tried, each beside its controls and what it makes worse."""

from functools import cached_property

from auditor.report.layout.blocks import Cell, Marked, ReportTable, Row, Section
from auditor.report.nodes import effects, records
from auditor.report.nodes.finding_text import FindingText
from auditor.report.nodes.sections.alternatives import AlternativesSection
from auditor.report.nodes.sections.options import SEVERITY_WORDS, Options
from auditor.report.sections.advice import SEVERITY_STATUS, advised, over_periods, unresolved
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.findings import Change
from auditor.results.remedies import RemedyOutcome, SideEffect

MOST_COLUMNS = 4
UNLABELLED = "Without true outcomes, side effects on errors could not be checked."


def helped(remedy: RemedyOutcome, results: Results) -> str | None:
    """Returns how many test decisions a remedy puts right, and how many it makes wrong."""
    if remedy.accuracy is None or not remedy.groups:
        return None
    right = words.count(sum(group.helped for group in remedy.groups), "test decision")
    wrong = sum(group.harmed for group in remedy.groups)
    cases = results.scope.remedy_cases
    among = f"Among the {cases:,} rows that played no part in choosing it, it" if cases else "It"
    weighted = ", counting each by its weight" if results.scope.row_weight else ""
    return f"{among} puts {right} right, and makes {wrong:,} wrong{weighted}."


def conditions(remedy: RemedyOutcome) -> str:
    """Returns what must be settled before a remedy is used."""
    if remedy.reads_attribute:
        legal = (
            "It reads each person’s group when it decides, so ask counsel whether that is lawful."
        )
    else:
        legal = (
            "It reads no protected attribute, but groups were used to choose it, so tell counsel."
        )
    scope = None if remedy.holds_for_new_cases else "It holds for this graph only."
    return words.joined(legal, scope)


def drawbacks(results: Results) -> list[str]:
    """Returns all that counts against the recommended remedy, the worst first."""
    if (remedy := records.recommended(results)) is None:
        return []
    graded = {
        severity: [each.text for each in remedy.side_effects if each.severity == severity]
        for severity in ("serious", "caution")
    }
    notes = [f"Serious: {words.small(text)}" for text in graded["serious"]]
    same_cases = results.scope.remedy_cases is None  # or else the two models' rates are of others
    if same_cases and remedy.severity != "none":
        notes += effects.more_false_positives(results, "recommended")
    notes += unresolved(results)
    notes += graded["caution"]
    if same_cases:
        notes += effects.losers(results, "recommended")
    if remedy.accuracy is None:
        notes.append(UNLABELLED)
    return [note for note in notes if note]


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
    return Marked(f"{value} ({effect.severity})", SEVERITY_STATUS[effect.severity])


def _change(moved: Change | None, scale: words.ValueFormat) -> str:
    return scale.span(moved.interval, signed=True) if moved else words.UNDEFINED


class Remedies(Section[Results]):
    id = "remedies"
    title = "Options"

    @property
    def applies(self) -> bool:
        return bool(self.results.recommendation.tried)

    @property
    def lead(self) -> str:
        if remedy := records.recommended(self.results):
            return advised(remedy.description, self.results)
        if self.applies:
            return "No remedy is recommended."
        return f"No remedy is recommended. {self.results.recommendation.reason}"

    @property
    def reason(self) -> str:
        advice = self.results.recommendation
        option = AlternativesSection(self.results).option
        return words.joined(advice.reason, advice.contradiction, over_periods(self.results), option)

    @property
    def _shown(self) -> dict[str, RemedyOutcome]:
        """The remedies by the letter that the tables give them, the recommended one first."""
        if self.results.options:
            return {each.letter: each.outcome for each in self.options.listed}
        advice = self.results.recommendation  # from before options were priced
        tried = sorted(advice.tried, key=lambda each: each.remedy != advice.remedy)
        return dict(zip(words.LETTERS, tried, strict=False))

    @cached_property
    def options(self) -> Options:
        return Options(self.results)

    def _standing(self, remedy: RemedyOutcome) -> str:
        if remedy is records.recommended(self.results):
            return "recommended"
        if not remedy.eligible:
            return "for comparison only" if remedy.holds_for_new_cases else "this graph only"
        return "ruled out" if remedy.objection else "not chosen"

    def _row(self, letter: str, remedy: RemedyOutcome, scale: words.ValueFormat) -> Row:
        standing = self._standing(remedy)
        cells: list[Cell] = [
            f"{letter}. {words.clipped(remedy.title, 50)} ({standing})",
            Marked(SEVERITY_WORDS[remedy.severity], SEVERITY_STATUS[remedy.severity]),
            scale.figure(remedy.after.value),
            _change(remedy.after.change, scale),
            words.percent(remedy.accuracy),
            _change(remedy.accuracy_change, words.POINTS),
        ]
        return Row(cells, "chosen" if standing == "recommended" else "")

    def _controls(self, scale: words.ValueFormat) -> list[Row]:
        before = self.results.recommendation.tried[0].before
        rows = []
        mask = records.mask(self.results)
        comparable = not self.results.leading and not self.results.scope.sample
        if mask and mask.removed and comparable and mask.protocol == "held_out":
            for each in [row for row in mask.trade_offs if row.role == "control"][:1]:
                name = f"Control: {words.small(each.name)} of {words.count(each.removed, 'link')}"
                accuracy = words.percent(each.test.accuracy)
                rows.append([name, "", scale.figure(each.test.primary), "", accuracy, ""])
        chance = lookup.leading(self.results).chance if before.chance is None else before.chance
        if chance is not None:
            name = f"Control: the {scale.noun} that chance alone gives"
            rows.append([name, "", scale.figure(chance), "", "", ""])
        return [Row(cells, "" if at else "first") for at, cells in enumerate(rows)]

    @property
    def trade_offs(self) -> ReportTable:
        text = FindingText(lookup.leading(self.results), self.results)
        scale = text.scale
        accuracy = self.results.model.accuracy.value
        unchanged = ["Change nothing", "", scale.figure(text.finding.value), ""]
        rows = [Row([*unchanged, words.percent(accuracy), ""])]
        rows += [self._row(letter, remedy, scale) for letter, remedy in self._shown.items()]
        headings = ["Remedy", "Side effects", scale.noun.capitalize(), "Its change"]
        cases = self.results.scope.remedy_cases
        note = words.joined(
            "Gaps and changes are in points. A change is given as its 95% interval: if that holds"
            " zero, the change could be chance. The choice was made beforehand, on other cases.",
            f"The first row is for all test cases. The remedies, and their changes, are measured"
            f" on the {cases:,} that played no part in the choice."
            if cases
            else None,
        )
        caption = f"What each remedy does to {text.title}, on the test cases"
        rows += self._controls(scale)
        if accuracy is None:
            rows = [Row(row.cells[: len(headings)], row.style) for row in rows]
            return ReportTable(caption, headings, rows, 2, f"{note} {UNLABELLED}")
        return ReportTable(caption, [*headings, "Accuracy", "Its change"], rows, 2, note)

    @property
    def side_effects(self) -> ReportTable:
        shown = dict(list(self._shown.items())[:MOST_COLUMNS])
        effects_of = [{each.name: each for each in r.side_effects} for r in shown.values()]
        kinds = {
            name: each
            for found in effects_of[::-1]
            for name, each in found.items()
            if (each.before, each.after) != (None, None)
        }
        rows = []
        for name, effect in kinds.items():
            title = words.clipped(effect.title, 60) + (
                ", points" if effect.unit == "points" else ""
            )
            after = [_side_effect(found.get(name)) for found in effects_of]
            rows.append(Row([title, _value(effect, effect.before), *after]))
        if any(remedy.accuracy is not None and remedy.groups for remedy in shown.values()):
            for title, field in (("Decisions put right", "helped"), ("Made wrong", "harmed")):
                counts = [sum(getattr(g, field) for g in r.groups) for r in shown.values()]
                rows.append(Row([title, "", *map(words.whole, counts)]))
        reads = ["Yes" if remedy.reads_attribute else "No" for remedy in shown.values()]
        holds = ["Yes" if remedy.holds_for_new_cases else "No" for remedy in shown.values()]
        rows.append(Row(["Reads a protected attribute", "", *reads], "first"))
        rows.append(Row(["Holds for new cases", "", *holds]))
        note = (
            "A side effect is serious if it clearly worsens and ends past its usual limit. It calls"
            " for caution if it does only one of those. The glossary defines each measure."
        )
        note += " Every remedy was fitted or chosen with group membership, so ask counsel."
        if len(self._shown) > MOST_COLUMNS:
            note += " results.json has the other options’ figures."
        return ReportTable("What else each remedy moves", ["Measure", "Now", *shown], rows, 1, note)

    @property
    def conditions(self) -> str | None:
        remedy = records.recommended(self.results)
        return conditions(remedy) if remedy else None

    @property
    def drawbacks(self) -> list[str]:
        return drawbacks(self.results)[:8]

    @property
    def others(self) -> list[tuple[str, str]]:
        """Each remedy that is not recommended, with what it is and what ruled it out."""
        advice = self.results.recommendation
        found = [
            (
                f"{letter}. {each.title}.",
                words.clipped(words.joined(each.description, each.objection), 500),
            )
            for letter, each in self._shown.items()
            if each is not records.recommended(self.results)
        ]
        return found + [
            (f"{title}.", f"Not tried: {words.small(reason).rstrip('.')}.")
            for title, reason in advice.skipped.items()
        ]


class RemedyDetails(Section[Results]):
    """The annex's part of the same."""

    id = "options"
    title = "Every remedy that was considered"

    @property
    def applies(self) -> bool:
        return bool(self.results.recommendation.tried)

    @property
    def lead(self) -> str:
        advice = self.results.recommendation
        if not self.applies:
            return words.joined(
                "No remedy was tried.",
                *(f"{title}: {why}." for title, why in advice.skipped.items()),
            )
        count = sum(each.candidates for each in advice.tried)
        return (
            f"The audit tried {words.count(count, 'candidate')}. Each remedy’s best is here,"
            " unless it changes no decision."
        )
