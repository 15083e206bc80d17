"""What a file needs to say of the rows, of protected attributes, and of the outcomes."""

from auditor.report.text import words
from auditor.results.attributes import PROTECTED, untested
from auditor.results.audit import Audit, NodeAudit
from auditor.results.scope import Scope


def features_used(results: NodeAudit) -> str | None:
    """Returns a sentence on the protected attributes that the model is given, if there are any."""
    names = [words.quoted(name, 24) for name in results.protected_inputs]
    return (
        f"The model is given {words.listed(names, 2)}, which may be protected: ask counsel."
        if names
        else None
    )


def compared_by(results: Audit) -> list[str]:
    """Returns the columns that any finding groups by."""
    by = ([f.grouping] if isinstance(f.grouping, str) else f.grouping for f in results.findings)
    return list(dict.fromkeys(name for each in by for name in each))


def not_compared(results: Audit) -> list[str]:
    """Returns the protected attributes that were not tested, where the cases seem to be people."""
    missing = untested(compared_by(results))
    return missing * (results.decides_on_people or len(missing) < len(PROTECTED))


def protected_attributes(results: NodeAudit) -> str:
    """Returns those that were not tested, and those that are features. Empty if neither matters."""
    missing = not_compared(results)
    not_tested = f"Not tested: {words.listed(missing, 5)}." if missing else None
    return words.joined(not_tested, features_used(results))


def outcomes_of_refused(results: NodeAudit) -> str:
    """Returns how the outcomes of those who were refused are known. Empty if nobody is refused."""
    if results.scope.favourable is None or not results.scope.has_labels:
        return ""
    accounts = [each.population.left_out for each in results.findings if each.population]
    if any("assumed_outcome" in each for each in accounts):
        return "They look assumed, and not observed, so they were set aside."
    if results.default_criteria and results.default_criteria.unmeasured:
        return "Hardly any was observed, so errors could not be compared."
    if "outcomes" in results.about.attested:
        return "The owner attests that they were observed."
    missing = results.missing_outcomes
    if "sampled_refusals" in results.about.attested and missing and not missing.follow_decision:
        return "The owner attests that they are known for a random sample, which is weighted up."
    if missing and missing.follow_decision:
        return "They are missing more often than others’, and the findings allow for that."
    return (
        "They are taken as the data gives them. The owner has not said how they came to be known."
    )


def rows_picked(scope: Scope) -> str | None:
    """Returns the rows that were audited, if not all."""
    if (where := scope.where) is None:
        return None
    conditions = []
    for name, values in where.values.items():
        listed = words.listed([words.clipped(value, 24) for value in values], 3, "or")
        conditions.append(f"{words.clipped(name, 24)} is {listed}")
    rows = f"{where.rows:,} of {where.total:,}"
    return f"Only the rows where {words.listed(conditions)} were audited: {rows}."


def identifiers(results: Audit) -> dict[str, str]:
    """Returns the fact of how ids are shown, unless they are shown as they are."""
    if results.style.pseudonymised:
        return {"Identifiers": "Ids are shown under pseudonyms"}
    aliases = "Aliases stand for the ids, which are in evidence/aliases.csv"
    return {} if results.style.identifies else {"Identifiers": aliases}
