"""Who is affected, as far as every kind of audit tells it alike."""

from auditor.report.layout.blocks import ReportTable, Section
from auditor.report.sections import account, doubts, tests
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.findings import Finding

MAX_TOLD = 3
MAX_DOUBTS = 10


class WhoIsAffected(Section[AnyAudit]):
    """What the section holds in any kind of audit."""

    id = "affected"
    title = "Who is affected"
    finding_text: type[FindingName] = FindingName

    @property
    def lead(self) -> str:
        results = self.results
        found = tests.tests_of(results)
        inside = [
            f"{FindingName(each, results).whole.heading} fails in"
            f" {lookup.when(results, lookup.breaches_inside(results, each))}."
            for each in found
            if each.is_part
        ]
        return words.joined(f"{tests.heading(found)}.", *inside[:1])

    def _tell(self, finding: Finding) -> str:
        return self.finding_text(finding, self.results).in_full

    @property
    def told(self) -> list[tuple[str, str]]:
        """The worst findings, each with its heading and what it means in people."""
        parts = [each for each in tests.tests_of(self.results) if each.is_part]
        found = parts[:1] + lookup.in_telling_order(self.results)[:MAX_TOLD]
        texts = [FindingName(finding, self.results) for finding in found]
        return [(f"{e.heading}: {e.verdict.lower()}.", self._tell(e.finding)) for e in texts]

    @property
    def doubts(self) -> list[str]:
        """Every doubt, with what would settle it."""
        return [each.text for each in doubts.told(self.results)][:MAX_DOUBTS]

    @property
    def counted(self) -> str | None:
        return None if self.account.rows else account.summary(self.results)

    @property
    def account(self) -> ReportTable:
        return account.table(self.results)

    @property
    def certainty(self) -> str:
        """How sure the finding on page 1 is."""
        return FindingName(lookup.told(self.results), self.results).certainty

    @property
    def not_assessed(self) -> str:
        """The comparisons that could not be made, and the groupings that were not."""
        results = self.results
        found = lookup.in_telling_order(results)
        missing = list(dict.fromkeys(reason for each in found for reason in each.unassessed))
        periods = [f for f in lookup.alike(results, lookup.told(results)) if f.period]
        thin = sum(each.verdict != "within" for each in periods)
        covered = dict.fromkeys(words.grouping(each.grouping, results.nouns) for each in found)
        return words.joined(
            opinion.not_cleared(results, len(results.opinion.not_cleared)),
            words.sentence(words.listed(missing, 2)) if missing else None,
            f"Taken singly, {thin} of the {len(periods)} periods could not be cleared."
            if thin and results.opinion.approves
            else None,
            *self.also_left_out,
            f"No grouping other than {words.listed(list(covered), 4)} was assessed.",
        )

    @property
    def also_left_out(self) -> list[str | None]:
        """What else the task did not assess."""
        return []
