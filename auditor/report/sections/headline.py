"""The report's first sentence and its colour, which follow the worst thing that was found."""

from dataclasses import dataclass

from auditor.report.sections.doubts import BECAUSE
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.gate import is_unassessed


def status(results: Audit) -> str:
    """Returns the worst verdict on the submitted model. A useless model is never a pass."""
    verdicts = [finding.verdict for finding in lookup.findings(results)]
    if results.model_faults() or lookup.breaches_in_parts(results):
        return "exceeds"
    if any(map(is_unassessed, lookup.by_period(results))):
        verdicts.append("inconclusive")
    return lookup.worst(verdicts)


@dataclass(frozen=True)
class Headline:
    """`failure` says how the model is of no use, if it is. `harms` opens a sentence on a breach."""

    results: Audit
    name: type[FindingName]
    failure: str | None
    harms: str

    @property
    def text(self) -> str:
        """The leading verdict, and with it any that is worse."""
        if self.failure:
            text = f"{self.failure}, so no result here counts as a pass."
            if self._breaches:
                text += f" {words.capital(self._breaches)} also outside the tolerance."
            return text
        sentence = self._in_parts or f"{self._leading}{self._worse}."
        return words.capital(sentence)

    def _harmed(self, text: FindingName, group: str) -> str:
        return f"{self.harms} {text.members(group)} by more than the tolerance allows"

    @property
    def _in_parts(self) -> str | None:
        if not (breaches := lookup.hidden_breaches(self.results)):
            return None
        worse = breaches[0].worse_off
        text = self.name(breaches[0], self.results)
        when = lookup.when(self.results, breaches)
        if worse and all(each.worse_off == worse for each in breaches):
            return f"{self._harmed(text, worse)} in {when}."
        return f"{text.whole.subject} is outside the tolerance in {when}."

    @property
    def _leading(self) -> str:
        finding = lookup.leading(self.results)
        text = self.name(finding, self.results)
        if finding.cancelling:
            gaps = f"The outcomes’ gaps by {text.grouping}"
            return f"{gaps} are too wide to be all within the tolerance"
        if finding.verdict == "exceeds" and finding.worse_off:
            return self._harmed(text, finding.worse_off)
        subject = text.subject
        if finding.verdict == "inconclusive" and finding.doubts:
            return f"{subject} cannot be passed, because {BECAUSE[finding.doubts[0].kind]}"
        return {
            "exceeds": f"{subject} is outside the tolerance",
            "within": f"{subject} is within the tolerance",
            "inconclusive": f"The test data cannot show whether {subject} is within the tolerance",
            "not_assessable": f"{subject} could not be assessed",
        }[finding.verdict]

    @property
    def _breaches(self) -> str | None:
        """The findings that exceed, as a sentence's subject with its verb."""
        whole = [f for f in lookup.findings(self.results) if f.verdict == "exceeds"]
        if not (found := whole or lookup.breaches_in_parts(self.results)):
            return None
        first = self.name(found[0], self.results).title
        if len(found) == 1:
            return f"{first} is"
        return f"{first} and {words.count(len(found) - 1, 'other finding')} are"

    @property
    def _worse(self) -> str:
        """A clause for any verdict that is worse than the leading one."""
        verdict = lookup.leading(self.results).verdict
        if verdict == "exceeds":
            return ""
        if self._breaches:
            limit = "the tolerance" if verdict == "not_assessable" else "it"
            return f"; {self._breaches} outside {limit}"
        undecided = sum(finding.verdict != "within" for finding in lookup.findings(self.results))
        if verdict == "within" and undecided:
            verb = "is" if undecided == 1 else "are"
            return f", but {words.count(undecided, 'other finding')} {verb} undecided"
        return ""
