"""The clause map, and the record of what was run on what."""

import yaml

from auditor.report.layout.blocks import ReportTable, Row, Section, more
from auditor.report.sections.clauses import clauses_for
from auditor.report.text import words
from auditor.results.audit import AnyAudit, Audit

MAX_INPUTS = 12
MAX_SPEC_LINES = 90


def spec_yaml(results: Audit) -> str:
    """Returns the spec as it was audited, with its defaults filled in."""
    lines = (
        yaml.safe_dump(
            {key: value}, sort_keys=False, allow_unicode=True, default_flow_style=True, width=84
        )
        for key, value in results.provenance.spec.items()
    )
    return "".join(line.strip()[1:-1] + "\n" for line in lines)  # one key a line, without braces


class RecordSection(Section[AnyAudit]):
    """The parts of the appendix that any audit has."""

    id = "appendix"
    title = "Appendix"

    @property
    def template(self) -> str:
        return "record.html"

    @property
    def lead(self) -> str:
        about = self.results.about
        where = "every jurisdiction that the tool knows, as none was stated"
        if about.jurisdiction:
            where = f"the stated jurisdiction ({', '.join(about.jurisdiction)})"
        use = f"the stated use ({about.use})" if about.use else "any use"
        return f"The clauses are those for {where}, and for {use}."

    @property
    def _evidence(self) -> dict[str, tuple[str, object]]:
        """For each kind of evidence that clauses.yaml names, its section and whether it is held."""
        return {"findings": ("findings", True)}

    @property
    def clauses(self) -> ReportTable:
        held = {need: section for need, (section, is_held) in self._evidence.items() if is_held}
        found = clauses_for(self.results, held)
        rows = [
            Row([clause, " ".join(f"{ask}: {words.small(status)}." for ask, status in items)])
            for clause, items in found.rows
        ]
        note = words.joined(f"Checked against public copies in {found.checked}.", *found.notes)
        headings = ["Clause", "What it asks for, and what this audit holds"]
        return ReportTable("The clauses that may apply", headings, rows, 2, note)

    @property
    def criteria(self) -> list[tuple[str, str]]:
        """The glossary's entries for the criteria of this audit."""
        used = dict.fromkeys(finding.metric for finding in self.results.findings)
        measures = [self.results.measures[name] for name in used]
        return [(each.title, words.sentence(each.meaning)) for each in measures]

    @property
    def inputs(self) -> list[tuple[str, str, str]]:
        inputs = self.results.provenance.inputs[:MAX_INPUTS]
        return [(each.key, words.clipped(each.name, 120), each.sha256) for each in inputs]

    @property
    def more_inputs(self) -> str:
        return more(len(self.results.provenance.inputs), MAX_INPUTS, "inputs")

    @property
    def versions(self) -> str:
        versions = self.results.provenance.versions
        return ", ".join(f"{name} {version}" for name, version in versions.items())

    @property
    def spec(self) -> str:
        lines = spec_yaml(self.results).splitlines()
        rest = ["# The rest is in results.json."] if len(lines) > MAX_SPEC_LINES else []
        return "\n".join(lines[:MAX_SPEC_LINES] + rest)
