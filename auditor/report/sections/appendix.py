"""The clause map, the method's figures, and the record of what was run on what."""

import yaml

from auditor.report import lookup, words
from auditor.report.blocks import AnyAudit, Row, Section, Table, more
from auditor.report.clauses import clauses_for, evidence_of
from auditor.results.audit import Audit, Results
from auditor.results.findings import Gaps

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


class Record(Section[AnyAudit]):
    """The parts of the appendix that any audit has."""

    id = "appendix"
    title = "Appendix"

    @property
    def lead(self) -> str:
        about = self.results.about
        where = "every jurisdiction that the tool knows, as none was stated"
        if about.jurisdiction:
            where = f"the stated jurisdiction ({', '.join(about.jurisdiction)})"
        use = f"the stated use ({about.use})" if about.use else "any use"
        return f"The clauses are those for {where}, and for {use}."

    @property
    def _evidence(self) -> dict[str, str]:
        """The section that holds each kind of evidence that clauses.yaml names."""
        raise NotImplementedError

    @property
    def clauses(self) -> Table:
        found = clauses_for(self.results, self._evidence)
        rows = [
            Row([clause, " ".join(f"{ask}: {words.small(status)}." for ask, status in items)])
            for clause, items in found.rows
        ]
        note = words.joined(f"Checked against public copies in {found.checked}.", *found.notes)
        headings = ["Clause", "What it asks for, and what this audit holds"]
        return Table("The clauses that may apply", headings, rows, 2, note)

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


class Appendix(Record[Results]):
    """The appendix of a classifier."""

    @property
    def _evidence(self) -> dict[str, str]:
        return evidence_of(self.results)

    @property
    def sums(self) -> Table:
        """The paper's measures of the gap."""
        results = self.results
        named: list[tuple[str, Gaps]] = []
        if results.gaps.l1 is not None or results.gaps.tpr_gap is not None:
            named.append(("Submitted, on the test cases", results.gaps))
            named.append(("By chance, on the test cases", results.chance))
        mask = lookup.mask(results)
        in_sample = lookup.in_sample(results)
        for each in mask.trade_offs if mask else []:
            if each.chosen or each.role == "control" or (in_sample and each.role == "unchanged"):
                name = f"{each.name} (chosen)" if each.chosen else each.name
                named.append((f"{name}, in-sample" if in_sample else name, each.test))
        rows = [
            Row([name, *(words.decimal(value, 3) for value in (gaps.l1, gaps.l2, gaps.tpr_gap))])
            for name, gaps in named
        ]
        note = "These sums cover every true outcome."
        if mask:
            note += " A mask that aims at one outcome or another criterion can widen them."
        caption = f"Gaps summed over classes, by {words.grouping(results.findings[0].grouping)}"
        return Table(caption, ["Model", "l1", "l2", "True-positive rates"], rows, 1, note)
