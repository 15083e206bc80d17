"""The report of `audit trend`: one finding over several audits."""

from dataclasses import dataclass
from functools import cached_property

from auditor.report.documents.html import render
from auditor.report.documents.pdf import typeset
from auditor.report.layout.blocks import Cell, Figure, ReportTable, Row
from auditor.report.sections.doubts import because
from auditor.report.sections.task_report import TaskReport
from auditor.report.tasks import report_of
from auditor.report.text import opinion, words
from auditor.report.text.changes import TREND_CAPTION, change_over_time
from auditor.report.text.finding_name import FindingName
from auditor.results.aliases import as_shown, private
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.periods import Trend


@dataclass(frozen=True)
class TrendPage:
    """`findings` holds the leading criterion in each of `audits`, with its date as the period."""

    audits: list[Audit]
    trend: Trend
    findings: list[Finding]

    @property
    def report(self) -> TaskReport:
        return report_of(self.audits[-1])

    @property
    def texts(self) -> list[FindingName]:
        name = self.report.page.finding_text
        return [name(*pair) for pair in zip(self.findings, self.audits, strict=True)]

    @property
    def subject(self) -> str:
        title = self.texts[-1].whole.heading
        return f"{title}, over {words.count(len(self.audits), 'audit')}"

    @property
    def headline(self) -> str:
        breaches = [f.period or "" for f in self.findings if f.verdict == "exceeds"]
        exceeded = f"The test fails in {words.listed(breaches)}." if breaches else None
        return words.joined(change_over_time(self.audits[-1], self.trend, "audit"), exceeded)

    @property
    def notes(self) -> list[str]:
        notes = [f"The latest audit: {words.small(opinion.heading(self.audits[-1]))}."]
        if self.trend.p_value is not None:
            notes.append(
                f"The test for change gives {words.p_value(self.trend.p_value)}. It takes the"
                " audits’ test data as separate samples."
            )
        notes += [
            f"The audit of {each.period} is undecided, because {because(each.doubts[0])}."
            for each in self.findings
            if each.verdict == "inconclusive" and each.doubts
        ]
        if drifted := [each.period for each in self.trend.periods if each.drifted]:
            when = words.listed(drifted)
            notes.append(
                f"In {when}, the scores or the mix of groups differ from the other audits’."
            )
        if len({finding.tolerance for finding in self.findings}) > 1:
            notes.append("The limit was not the same in every audit.")
        if any(audit.scope.synthetic for audit in self.audits):
            notes.append("The data is synthetic.")
        return notes

    @cached_property
    def plot(self) -> Figure | None:
        from auditor.report.figures.intervals import trend

        if not any(finding.interval for finding in self.findings):
            return None
        return Figure(trend(self.audits[-1], self.findings), TREND_CAPTION)

    @property
    def table(self) -> ReportTable:
        drifts = any(each.group_drift is not None for each in self.trend.periods)
        rows = []
        for text, profile in zip(self.texts, self.trend.periods, strict=True):
            finding = text.finding
            worse = words.group(finding.worse_off, text.profile) if finding.worse_off else ""
            cells: list[Cell] = [finding.period or "", text.results.audit_id, finding, worse]
            cells += [text.amount, text.span, self.report.quality(text.results)]
            if drifts:
                cells += [words.decimal(profile.score_drift), words.decimal(profile.group_drift)]
            rows.append(Row(cells))
        headings = ["Date", "Audit", "Verdict", "Worse off", "Value", "Interval"]
        headings.append(self.report.page.options.quality_name)
        if not drifts:
            return ReportTable("Each audit", headings, rows, 4)
        note = (
            "A drift is the population stability index against the other audits: 0 is none, and"
            " 0.25 is usually taken as large."
        )
        return ReportTable("Each audit", [*headings, "Score drift", "Group drift"], rows, 4, note)


def trend_documents(
    audits: list[Audit], trend: Trend, findings: list[Finding], pdf: bool
) -> dict[str, bytes]:
    """Returns `trend.html`, `trend.md` and, if asked for and possible, `trend.pdf`."""
    findings = [as_shown(*pair) for pair in zip(findings, audits, strict=True)]
    page = TrendPage([private(each)[0] for each in audits], as_shown(trend, audits[-1]), findings)
    latest = page.audits[-1]
    html = render("trend.html", latest, trend=page)
    files = {
        "trend.html": html.encode(),
        "trend.md": render("trend.md", latest, trend=page).encode(),
    }
    if pdf and (typeset_pdf := typeset(html, {}, latest.about.date)):
        files["trend.pdf"] = typeset_pdf
    return files
