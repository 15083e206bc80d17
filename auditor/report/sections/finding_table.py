"""The table of every finding."""

from auditor.report.layout.blocks import Cell, ReportTable, Row, Section, more
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.findings import Finding

MAX_FINDINGS = 40
HEADINGS = ["Test", "Model", "Verdict", "Value", "95% interval", "Limit"]


class EveryFinding(Section[AnyAudit]):
    """What the section holds in any kind of audit."""

    id = "findings"
    title = "Every finding"

    @property
    def lead(self) -> str:
        count = len(lookup.findings(self.results))
        findings = "finding" if count == 1 else f"{count} findings"
        return f"These are the figures behind the {findings} on the submitted model."

    def _row(self, finding: Finding, with_chance: bool) -> Row:
        text = FindingName(finding, self.results)
        value = text.scale.figure(finding.value) + (" †" if finding.below_four_fifths else "")
        tolerance = text.scale.limit(finding.tolerance)
        if finding.default_tolerance:
            tolerance += " (default)"
        cells: list[Cell] = [text.heading, words.SUBJECTS[finding.subject], finding]
        cells += [value, text.span, tolerance]
        if with_chance:
            cells.append("" if finding.chance is None else text.scale.figure(finding.chance))
        return Row(cells, "first" if finding.subject == "submitted" else "further")

    @property
    def table(self) -> ReportTable:
        results = self.results
        submitted = lookup.findings(results)
        found = [f for each in submitted for f in lookup.alike(results, each)]
        found = [finding for finding in found if lookup.is_listed(finding)]
        shown = found
        if len(found) > MAX_FINDINGS:
            shown = lookup.worst_first(submitted)[:MAX_FINDINGS]
        masked = any(finding.subject == "mitigated" for finding in shown)
        with_chance = any(finding.chance is not None for finding in shown)
        notes = {
            "Gaps are in points.": any(lookup.scale(results, f.metric).factor > 1 for f in shown),
            f"Amounts are in {words.stated(results.about.unit, 16)}.": bool(results.about.unit),
            "A verdict comes from the whole interval, and a doubt can hold it back.": True,
            "“By chance” is the average value with cases shuffled between groups.": with_chance,
            self._on_the_mask: masked,
            "† The unrounded estimate is below four-fifths.": any(
                finding.below_four_fifths for finding in shown
            ),
            more(len(found), len(shown), "findings"): True,
        }
        note = words.joined(*(text for text, needed in notes.items() if needed))
        rows = [self._row(finding, with_chance) for finding in shown]
        headings = HEADINGS + ["By chance"] * with_chance
        return ReportTable(f"Every finding, on the {results.tested_on}", headings, rows, 3, note)

    @property
    def template(self) -> str:
        return "every_finding.html"

    @property
    def _on_the_mask(self) -> str:
        return ""
