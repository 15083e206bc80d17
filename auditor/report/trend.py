"""The report of `audit trend`: one finding over several audits."""

from dataclasses import dataclass
from functools import cached_property

from auditor.report import words
from auditor.report.blocks import Cell, Figure, Row, Table
from auditor.report.findings import FindingText
from auditor.report.headline import headline
from auditor.report.html import render
from auditor.report.pdf import typeset
from auditor.report.sections.periods import TREND_CAPTION, change_over_time
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.periods import Trend


@dataclass(frozen=True)
class TrendPage:
    """`findings` holds the leading criterion in each of `audits`, with its date as the period."""

    audits: list[Results]
    trend: Trend
    findings: list[Finding]

    @property
    def texts(self) -> list[FindingText]:
        return [FindingText(*pair) for pair in zip(self.findings, self.audits, strict=True)]

    @property
    def subject(self) -> str:
        title = FindingText(self.findings[-1], self.audits[-1]).whole.heading
        return f"{title}, over {words.count(len(self.audits), 'audit')}"

    @property
    def headline(self) -> str:
        breaches = [f.period or "" for f in self.findings if f.verdict == "exceeds"]
        exceeded = f"The tolerance is exceeded in {words.listed(breaches)}." if breaches else None
        return words.joined(change_over_time(self.trend, "audit"), exceeded)

    @property
    def notes(self) -> list[str]:
        notes = [f"The latest audit: {words.small(headline(self.audits[-1]))}"]
        if self.trend.p_value is not None:
            notes.append(
                f"The test for change gives {words.p_value(self.trend.p_value)}. It takes the"
                " audits’ test cases as separate samples."
            )
        if drifted := [each.period for each in self.trend.periods if each.drifted]:
            notes.append(f"The scores or the mix of groups drift in {words.listed(drifted)}.")
        if len({finding.tolerance for finding in self.findings}) > 1:
            notes.append("The tolerance was not the same in every audit.")
        if any(audit.scope.synthetic for audit in self.audits):
            notes.append("The data is synthetic.")
        return notes

    @cached_property
    def plot(self) -> Figure | None:
        from auditor.report.figures.findings import trend

        if not any(finding.interval for finding in self.findings):
            return None
        return Figure(trend(self.audits[-1], self.findings), TREND_CAPTION)

    @property
    def table(self) -> Table:
        rows = []
        for text, profile in zip(self.texts, self.trend.periods, strict=True):
            finding = text.finding
            worse = words.group(finding.worse_off, text.profile) if finding.worse_off else ""
            cells: list[Cell] = [finding.period or "", text.results.audit_id, finding, worse]
            cells += [text.amount, text.span, words.percent(text.results.model.accuracy.value)]
            cells += [words.decimal(profile.score_drift), words.decimal(profile.group_drift)]
            rows.append(Row(cells))
        headings = ["Date", "Audit", "Verdict", "Worse off", "Value", "Interval", "Accuracy"]
        note = (
            "A drift is the population stability index against the other audits: 0 is none, and"
            " 0.25 is usually taken as large."
        )
        return Table("Each audit", [*headings, "Score drift", "Group drift"], rows, 4, note)


def trend_documents(
    audits: list[Results], trend: Trend, findings: list[Finding], pdf: bool
) -> dict[str, bytes]:
    """Returns `trend.html`, `trend.md` and, if asked for and possible, `trend.pdf`."""
    page = TrendPage(audits, trend, findings)
    latest = audits[-1]
    html = render("trend.html", latest, trend=page)
    files = {
        "trend.html": html.encode(),
        "trend.md": render("trend.md", latest, trend=page).encode(),
    }
    if pdf and (typeset_pdf := typeset(html, {}, latest.about.date)):
        files["trend.pdf"] = typeset_pdf
    return files
