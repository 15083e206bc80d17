"""Finding one's way in the results of a classifier."""

from auditor.report.text.lookup import findings, worst_first
from auditor.results.audit import Results
from auditor.results.findings import GroupingRates, Rate
from auditor.results.mitigation import Mitigation
from auditor.results.record import Subject


def rates(
    results: Results, grouping: str | list[str], subject: Subject = "submitted"
) -> GroupingRates | None:
    """Returns one model's rates under one grouping, if they were measured."""
    tables = (t for t in results.rates if t.subject == subject and t.grouping == grouping)
    return next(tables, None)


def rate(
    results: Results,
    grouping: str | list[str],
    subject: Subject,
    group: str,
    kind: str,
    label: str | None,
) -> float | None:
    """Returns one of a group's rates, or None too for a kind that the tables do not hold."""
    table = rates(results, grouping, subject)
    own = next((each for each in table.groups if each.group == group), None) if table else None
    if own is None:
        return None
    found = getattr(next((each for each in own.classes if each.label == label), own), kind, None)
    return found.value if isinstance(found, Rate) else None


def mask(results: Results) -> Mitigation | None:
    """Returns the mask's record, if one was learnt."""
    return results.mitigation if isinstance(results.mitigation, Mitigation) else None


def in_sample(results: Results) -> bool:
    """Returns whether the mask saw the labels that it is scored on."""
    mitigation = mask(results)
    return mitigation is not None and mitigation.protocol == "paper"


def class_order(results: Results, grouping: str | list[str]) -> list[str]:
    """Returns the favourable class, then those that a grouping's findings name, then the rest."""
    own = [f for f in worst_first(findings(results)) if f.grouping == grouping]
    named = [pair.label for f in own for pair in (f.worst, f.lead, f.decisive) if pair]
    ordered = dict.fromkeys([results.scope.favourable, *named, *results.scope.classes])
    return [label for label in ordered if label is not None]


def sampled(results: Results) -> str:
    """Returns the word that marks cases as those of a sample, with its space, or else nothing."""
    return "sampled " if results.scope.sample else ""
