"""Whether the verdict survives other settings, other seeds and another population."""

from collections import Counter

from auditor.report.layout.blocks import Cell, ReportTable, Row, Section, more
from auditor.report.nodes.finding_text import FindingText
from auditor.report.nodes.sections.model import USEFULNESS
from auditor.report.sections import number_of
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.findings import Finding, Scenario, Variation

MAX_ROWS = 12
MAX_NOTES = 4


class Robustness(Section[Results]):
    id = "sensitivity"
    title = "Sensitivity"

    @property
    def _first(self) -> FindingText:
        return FindingText(self.results.findings[0], self.results)

    @property
    def _fixed(self) -> bool:
        """Whether the model and its test cases are the same under any seed."""
        scope = self.results.scope
        given = scope.split_supplied or scope.split["test"] == scope.nodes
        return self.results.model.access != "trained" and given

    @property
    def variations(self) -> list[Finding]:
        """The first finding under each other setting that could have changed it."""
        sensitivity = self.results.sensitivity
        by_degree = sensitivity.degree if self._first.finding.grouping == "degree" else []
        tried = [each.finding for each in (*by_degree, *sensitivity.cutoff) if not each.used]
        repeats = [] if self._fixed else sensitivity.repeats
        seed = self.results.provenance.seed
        return tried + [repeat.submitted for repeat in repeats if repeat.seed != seed]

    @property
    def doubt(self) -> str | None:
        """How the verdict came out under the other settings, if ever otherwise."""
        first = self._first
        counts = Counter[str](finding.verdict for finding in self.variations)
        if not counts.keys() - {first.finding.verdict}:
            return None
        parts = [f"“{words.VERDICTS[v].lower()}” under {n}" for v, n in sorted(counts.items())]
        none = "" if counts["within"] else ", and never “passes”"
        settings = words.count(counts.total(), "other setting")
        subject = f" on {first.title}" if self.results.leading else ""
        return (
            f"Of {settings} tried in section {number_of('sensitivity')}, the verdict{subject} is"
            f" {words.listed(parts, 4)}{none}."
        )

    @property
    def lead(self) -> str:
        first = self._first
        if not (tried := self.variations):
            return f"No other threshold, cut-off or seed was tried for {first.title}."
        same = sum(finding.verdict == first.finding.verdict for finding in tried)
        return (
            f"The verdict on {first.title} (“{first.verdict.lower()}”) is the same under {same} of"
            f" {words.count(len(tried), 'other setting')} tried."
        )

    def _settings(self, name: str, variations: list[Variation]) -> list[Row]:
        rows: list[Row] = []
        for each in variations:
            text = FindingText(each.finding, self.results)
            setting = f"{name} {words.significant(each.setting)}" + (" (used)" if each.used else "")
            style = "chosen" if each.used else "" if rows else "first"
            rows.append(Row([setting, each.finding, text.amount, text.span], style))
        return rows

    @property
    def settings(self) -> ReportTable:
        sensitivity = self.results.sensitivity
        outcome = words.quoted(self.results.model.score_class)
        rows = self._settings("Groups by number of links, divided after", sensitivity.degree)
        rows += self._settings(f"Decided {outcome} from a score of", sensitivity.cutoff)
        note = "Other cut-offs were not tried: that needs scores for exactly two outcomes."
        return ReportTable(
            f"{self._first.criterion} under other settings",
            ["Setting", "Verdict", "Value", "95% interval"],
            rows,
            2,
            "" if sensitivity.cutoff else note,
        )

    def _scenario(self, scenario: Scenario) -> Row:
        text = FindingText(scenario.finding, self.results)
        who = f"cases that are truly {words.quoted(scenario.of)}"
        if scenario.change == "group_share":
            who = words.cases(scenario.of, text.profile)
        shares = f"{words.percent(scenario.share, 0)}, not {words.percent(scenario.share_now, 0)}"
        quality = [words.percent(scenario.accuracy), words.decimal(scenario.usefulness)]
        return Row([f"{words.capital(who)}: {shares}", scenario.finding, text.amount, *quality])

    @property
    def scenarios(self) -> ReportTable:
        scenarios = self.results.sensitivity.scenarios
        text = FindingText(lookup.leading(self.results), self.results)
        useful = self.results.model.usefulness
        measure = words.capital(USEFULNESS[useful.measure]) if useful else "Usefulness"
        note = words.joined(
            "The test cases are reweighted. That assumes that nothing else about them changes.",
            more(len(scenarios), MAX_ROWS, "scenarios"),
        )
        return ReportTable(
            f"If the population shifts: {text.title}",
            ["Share of the population", "Verdict", "Value", "Accuracy", measure],
            [self._scenario(each) for each in scenarios[:MAX_ROWS]],
            2,
            note,
        )

    @property
    def unknown(self) -> list[str]:
        """How far cases of unknown group could move the estimate."""
        first = self._first
        return [
            f"The {words.grouping(each.grouping)} of {words.count(each.unknown, 'test case')} is"
            f" unknown. Whichever groups they belong to, {words.small(first.criterion)} by"
            f" {words.grouping(each.grouping)} would be {first.scale.amount(each.best)} at best and"
            f" {first.scale.amount(each.worst)} at worst."
            for each in self.results.sensitivity.unknown[:MAX_NOTES]
        ]

    @property
    def unpooled(self) -> list[tuple[str, str]]:
        found = lookup.worst_first(self.results.sensitivity.unpooled)
        texts = [FindingText(finding, self.results) for finding in found[:MAX_NOTES]]
        return [
            (f"{text.heading}, with no values pooled: {text.verdict.lower()}.", text.who)
            for text in texts
        ]

    @property
    def spread(self) -> str:
        """How far the seed moves the finding and the mask."""
        sensitivity = self.results.sensitivity
        scale = self._first.scale
        values = [r.submitted.value for r in sensitivity.repeats if r.submitted.value is not None]
        if self._fixed:
            text = "The model and its test cases were given, so no seed can move its findings."
        elif values:
            text = (
                f"Across the seeds, the {scale.noun} runs from {scale.figure(min(values))} to"
                f" {scale.amount(max(values))}."
            )
        else:
            text = (
                "The audit used one seed, so it does not show how much another split or training"
                " run would move the finding."
            )
        if sensitivity.edge_agreement is None:
            return text
        return (
            f"{text} Of the links that either of two seeds removed, both removed"
            f" {words.percent(sensitivity.edge_agreement, 0)} on average; random removal would give"
            f" {words.percent(sensitivity.edge_agreement_by_chance, 0)}."
        )

    @property
    def repeats(self) -> ReportTable:
        repeats = self.results.sensitivity.repeats
        scale = self._first.scale
        rows = []
        for each in repeats[:MAX_ROWS]:
            cells: list[Cell] = [str(each.seed)]
            if not self._fixed:
                value = scale.amount(each.submitted.value)
                cells += [each.submitted, value, words.percent(each.accuracy)]
            if each.mitigated:
                cells.append(scale.amount(each.mitigated.value))
                cells += [words.percent(each.mitigated_accuracy), words.whole(each.removed or 0)]
            elif self._fixed:
                continue
            else:
                cells += ["not run"] * 3
            rows.append(Row(cells))
        headings = ["Seed"] if self._fixed else ["Seed", "Verdict", "Value", "Accuracy"]
        headings += ["Mitigated value", "Mitigated accuracy", "Links removed"]
        note = more(len(repeats), MAX_ROWS, "seeds")
        if self.results.scope.sample:
            apart = "The mitigated figures are from a sample, and do not compare with the others."
            note = words.joined(apart, note)
        words_in = 1 if self._fixed else 2
        return ReportTable("The audit repeated with other seeds", headings, rows, words_in, note)
