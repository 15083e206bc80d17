"""The stored opinion's codes, in words."""

from auditor.report.text import lookup, words
from auditor.results.audit import Audit
from auditor.results.opinion import Decision, Opinion

COLOURS: dict[Decision, str] = {
    "refuse": "exceeds",
    "defer": "inconclusive",
    "approve_in_part": "within",
    "approve": "within",
}
HEADINGS = {
    "not_useful": "The model is not shown to work",
    "breach": "Breach found",
    "within": "No breach found",
}
BASELINE = "The audit tested its own stand-in, so the real model needs an audit too."
ONLY_A_BASELINE = "This audit tested its own stand-in."
REAL_MODEL = "the real model has passed an audit"
MORE_DATA = (
    "Allow its use only after an audit with more data, or if the committee accepts the uncertainty"
    " in writing."
)


def heading(opinion: Opinion) -> str:
    """Returns the opinion in a few words."""
    return HEADINGS.get(opinion.grounds, "Cannot say")


def decision_text(results: Audit, failure: str, catch: str) -> str:
    """Returns the decision with its next step and its conditions.

    `failure` says how a useless model fails, and `catch` why advice near its limit is no pass.
    """
    opinion = results.opinion
    if opinion.grounds == "not_useful":
        text = f"Do not approve. {failure}, so nothing here counts as a pass."
    elif opinion.decision == "approve":
        terms = f", once {_all_of(results)}" if opinion.conditions else ""
        text = f"Approve on the tests below{terms}. Audit again when the model or the data changes."
    elif opinion.decision == "refuse":
        text = f"Do not approve as it stands. {_next_step(results, catch)}"
    else:
        text = f"Defer: this is no pass. {_next_step(results, catch)}"
    if not any(each.kind == "audit_real_model" for each in opinion.conditions):
        return text
    return words.joined(text, ONLY_A_BASELINE if REAL_MODEL in text else BASELINE)


def _next_step(results: Audit, catch: str) -> str:
    opinion = results.opinion
    match opinion.next_step:
        case "approve_with_option":
            terms = _all_of(results, "option A is in place")
            return f"Approve once {terms}. With A, every finding is within its limit."
        case "option_near_limit" | "option_falls_short":
            short = "is not shown to bring everything within the limits"
            if opinion.next_step == "option_near_limit":
                short = f"meets the limit on average, but {catch}"
            terms = _all_of(results, "the owner has closed or justified what remains")
            return f"Option A is the best found: it {short}. Put it into use only once {terms}."
        case "option_failed":
            is_serious = results.advised and results.advised.severity == "serious"
            return (
                f"Option A {'had a serious side effect' if is_serious else 'fell short'} in the"
                " final test, so the owner must find a better remedy, or justify the gap."
            )
        case "find_what_changed":
            return (
                f"The owner should find what changed in {onset(results)}, and undo or justify it."
            )
        case "find_remedy":
            return (
                "The audit has no remedy to advise. The owner must find one, or justify the gap in"
                " writing."
            )
        case "settle_doubts":
            return "Settle the doubt below, and audit again."
    if lookup.told(results).verdict == "within":
        return f"One test is undecided, though the main one is within its limit. {MORE_DATA}"
    return MORE_DATA


def onset(results: Audit) -> str | None:
    """Returns when the gap widened, as that follows the word "in"."""
    trend = results.trend
    if not (trend and trend.widens and trend.onset):
        return None
    period = words.clipped(trend.onset, 24)
    return period if trend.onsets in (None, (trend.onset,) * 2) else f"or around {period}"


def _all_of(results: Audit, *first: str) -> str:
    """Returns these terms, and then the opinion's conditions, as they follow the word "once"."""
    terms = list(first)
    used = []
    for each in results.opinion.conditions:
        names = [words.quoted(name, 24) for name in each.names]
        match each.kind:
            case "audit_real_model":
                terms.append(REAL_MODEL)
            case "counsel_on_features":
                used.append(words.listed(names, 1))
            case "counsel_on_group":
                used.append(f"each {results.remedied}’s group")
            case "counsel_on_proxy":
                used.append(f"{names[0]}, which gives a group away")
    if used:
        terms.append(f"counsel has cleared the use of {' and '.join(used)}")
    *others, last = terms
    return f"{', '.join(others)}, and {last}" if others else last
