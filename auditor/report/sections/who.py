"""Who is affected, as far as every kind of audit tells it alike."""

from collections import Counter

from auditor.report.layout.blocks import ReportTable, Section
from auditor.report.sections import account, doubts
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit, Audit

MAX_TOLD = 3
MAX_DOUBTS = 10
TALLY = {
    "exceeds": ("exceeds tolerance", "exceed tolerance"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "not_assessable": ("is not assessable", "are not assessable"),
    "within": ("is within tolerance", "are within tolerance"),
}


def tally(results: Audit) -> str:
    """Returns how many findings on the submitted model have each verdict."""
    counts = Counter[str](finding.verdict for finding in lookup.findings(results))
    total = counts.total()
    if len(counts) == 1:
        which = {1: "The one finding", 2: "Both findings"}.get(total, f"All {total} findings")
        return f"{which} on the submitted model {TALLY[next(iter(counts))][total > 1]}."
    parts = [f"{counts[v]} {forms[counts[v] > 1]}" for v, forms in TALLY.items() if counts[v]]
    return f"Of {total} findings on the submitted model, {words.listed(parts, 4)}."


class WhoIsAffected(Section[AnyAudit]):
    """What the section holds in any kind of audit."""

    id = "affected"
    title = "Who is affected"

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
