"""How the leading finding, the scores and the mix of groups move over time."""

from auditor.report.layout.blocks import Cell, Figure, ReportTable, Row, Section, more
from auditor.report.text import lookup, words
from auditor.report.text.changes import TREND_CAPTION, change_over_time
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import NodeAudit
from auditor.results.findings import Finding
from auditor.results.periods import PeriodProfile

MAX_PERIODS = 24


def _names(periods: list[str]) -> str:
    return words.listed([words.clipped(name, 24) for name in dict.fromkeys(periods)])


class Periods(Section[NodeAudit]):
    id = "periods"
    title = "Periods"

    @property
    def applies(self) -> bool:
        return self.results.trend is not None

    @property
    def _leading(self) -> list[Finding]:
        alike = lookup.alike(self.results, lookup.leading(self.results))
        return [finding for finding in alike if finding.period is not None]

    @property
    def breaches(self) -> str | None:
        found = lookup.by_period(self.results)
        breached = {f.period for f in found if f.verdict == "exceeds"}
        periods = [name for name in self.results.scope.periods if name in breached]
        return f"A test fails in {_names(periods)}." if periods else None

    @property
    def lead(self) -> str:
        if not self.applies:
            return "The data was not divided into periods."
        return words.joined(self.movement, self.breaches)

    @property
    def _change(self) -> str | None:
        """Among several groups, the pair that was followed need not be the leading one."""
        if (trend := self.results.trend) is None:
            return None
        profile = words.profile_of(self.results.scope, lookup.leading(self.results).grouping)
        if trend.pair is None or len(profile.groups) < 3:
            return change_over_time(self.results, trend)
        pair = " and ".join(
            words.cases(name, profile) for name in (trend.pair.low, trend.pair.high)
        )
        return f"{change_over_time(self.results, trend)} That is for {pair}."

    @property
    def movement(self) -> str | None:
        """Whether the gap, the scores or the mix of groups change."""
        if (trend := self.results.trend) is None:
            return None
        drifted = [each.period for each in trend.periods if each.drifted]
        drift = f"The scores or the mix of groups drift in {_names(drifted)}." if drifted else None
        return words.joined(self._change, drift)

    def plot(self) -> Figure | None:
        """Draws the leading finding in each period."""
        if not any(finding.interval for finding in self._leading):
            return None
        from auditor.report.figures.intervals import trend

        return Figure(trend(self.results, self._leading), TREND_CAPTION)

    def _row(self, profile: PeriodProfile) -> Row:
        finding = next((f for f in self._leading if f.period == profile.period), None)
        measured: list[Cell] = ["not measured", "", ""]
        if finding:
            text = FindingName(finding, self.results)
            measured = [finding, text.scale.figure(finding.value), text.span]
        drifts = [words.decimal(each) for each in (profile.score_drift, profile.group_drift)]
        cells = [words.clipped(profile.period, 24), *measured, words.whole(profile.cases), *drifts]
        return Row(cells)

    @property
    def table(self) -> ReportTable:
        trend = self.results.trend
        profiles = trend.periods if trend else []
        text = FindingName(lookup.leading(self.results), self.results)
        noun = text.scale.noun.capitalize()
        headings = ["Period", "Verdict", noun, "Interval", "Cases", "Score drift", "Group drift"]
        tested = None
        if trend and trend.p_value is not None:
            tested = f"The test for change gives {words.p_value(trend.p_value)}."
        note = words.joined(
            "The verdicts allow for the number of periods. A drift is the population stability"
            " index against all other periods: 0 is none, and 0.25 is usually taken as large.",
            tested,
            more(len(profiles), MAX_PERIODS, "periods"),
        )
        rows = [self._row(profile) for profile in profiles[-MAX_PERIODS:]]
        return ReportTable(f"{text.heading}, in each period", headings, rows, 2, note)

    @property
    def other_breaches(self) -> ReportTable:
        found = [f for f in lookup.by_period(self.results) if f.verdict == "exceeds"]
        texts = [FindingName(f, self.results) for f in found if f not in self._leading]
        rows = [Row([text.heading, text.amount, text.span]) for text in texts[:MAX_PERIODS]]
        note = more(len(texts), MAX_PERIODS, "findings")
        caption = "Other findings that fail in one period"
        return ReportTable(caption, ["Finding", "Value", "Interval"], rows, 1, note)
