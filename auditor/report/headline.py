"""The report's first sentence and its colour, which follow the worst thing that was found."""

from auditor.report import lookup, words
from auditor.report.doubts import BECAUSE
from auditor.report.findings import FindingText
from auditor.results.audit import Results
from auditor.results.gate import is_unassessed


def status(results: Results) -> str:
    """Returns the worst verdict on the submitted model. A useless model is never a pass."""
    verdicts = [finding.verdict for finding in lookup.findings(results)]
    failed = results.model.useless or results.model.one_answer
    if failed or lookup.breaches_in_parts(results):
        return "exceeds"
    if any(map(is_unassessed, lookup.by_period(results))):
        verdicts.append("inconclusive")
    return lookup.worst(verdicts)


def headline(results: Results) -> str:
    """Returns the leading verdict, and with it any that is worse."""
    if failure := _failure(results):
        text = f"The model {failure}, so no result here counts as a pass."
        if breaches := _breaches(results):
            text += f" {words.capital(breaches)} also outside the tolerance."
        return text
    if lookup.hidden_breaches(results):
        return _in_parts(results)
    return f"{_leading(results)}{_worse(results)}."


def _in_parts(results: Results) -> str:
    breaches = lookup.hidden_breaches(results)
    first = breaches[0]
    text = FindingText(first, results)
    when = lookup.when(results, breaches)
    if first.worse_off and all(each.worse_off == first.worse_off for each in breaches):
        worse = words.cases(first.worse_off, text.profile)
        return f"The model disadvantages {worse} by more than the tolerance allows in {when}."
    return f"The {text.scale.noun} by {text.grouping} is outside the tolerance in {when}."


def _failure(results: Results) -> str | None:
    model = results.model
    useful = model.usefulness
    if model.one_answer:
        return "gives every case the same answer"
    if not model.useless:
        return None
    if useful is None and results.format_version > 2:
        return "gives nearly every case the same answer"
    if useful is None:
        return f"is no better than always answering {words.quoted(model.commonest_class)}"
    if useful.required is not None:
        return "falls short of the usefulness that was required"
    if useful.useful:
        return "gives nearly every case the same answer"
    if useful.measure != "auc" and model.has_scores:
        return "makes decisions that are hardly better than chance"
    return "is not shown to tell outcomes apart better than chance"


def _leading(results: Results) -> str:
    finding = lookup.leading(results)
    text = FindingText(finding, results)
    if finding.cancelling:
        return f"The outcomes’ gaps by {text.grouping} are too wide to be all within the tolerance"
    if finding.verdict == "exceeds" and finding.worse_off:
        worse = words.cases(finding.worse_off, text.profile)
        return f"The model disadvantages {worse} by more than the tolerance allows"
    subject = f"{text.scale.noun} by {text.grouping}"
    if finding.verdict == "inconclusive" and finding.doubts:
        return f"The {subject} cannot be passed, because {BECAUSE[finding.doubts[0].kind]}"
    return {
        "exceeds": f"The {subject} is outside the tolerance",
        "within": f"The {subject} is within the tolerance",
        "inconclusive": f"The test data cannot show whether the {subject} is within the tolerance",
        "not_assessable": f"The {subject} could not be assessed",
    }[finding.verdict]


def _breaches(results: Results) -> str | None:
    """Returns the findings that exceed, as a sentence's subject with its verb."""
    whole = [f for f in lookup.findings(results) if f.verdict == "exceeds"]
    found = whole or lookup.breaches_in_parts(results)
    if not found:
        return None
    first = FindingText(found[0], results).title
    if len(found) == 1:
        return f"{first} is"
    return f"{first} and {words.count(len(found) - 1, 'other finding')} are"


def _worse(results: Results) -> str:
    """Returns a clause for any verdict that is worse than the leading one."""
    verdict = lookup.leading(results).verdict
    if verdict == "exceeds":
        return ""
    if breaches := _breaches(results):
        return f"; {breaches} outside {'the tolerance' if verdict == 'not_assessable' else 'it'}"
    undecided = sum(finding.verdict != "within" for finding in lookup.findings(results))
    if verdict == "within" and undecided:
        verb = "is" if undecided == 1 else "are"
        return f", but {words.count(undecided, 'other finding')} {verb} undecided"
    return ""
