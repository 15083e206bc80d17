"""The stored opinion's codes, in words."""

from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.opinion import Decision

COLOURS: dict[Decision, str] = {
    "refuse": "exceeds",
    "defer": "inconclusive",
    "approve_in_part": "within",
    "approve": "within",
}
HEADINGS = {
    "not_useful": "The model is not shown to work",
    "breach": "Breach found",
    "within_in_part": "No breach found, but not everything is cleared",
    "within": "No breach found",
}
# Each follows the word "that".
ATTESTED = {
    "unseen": "the model was never trained on the audited data",
    "outcomes": "the outcomes of the refused were really observed",
    "sampled_refusals": "the refused whose outcome is known were picked at random",
    "sampled_outcomes": "those whose outcome is known were picked at random",
    "survey": "those whose group is known were picked at random",
    "links": "each link existed when the decision was made",
    "feature": "the feature {name} is known when the decision is made",
    "given": "{name} is a legitimate factor to allow for",
}
# Each follows the word "as".
CHOSEN = {
    "no_outcomes": "no outcomes are known",
    "refused_unobserved": "the refused have no outcomes",
    "rare_harm": "adverse decisions are too rare to show in points",
    "rare_favour": "favourable decisions are too rare to show in points",
    "several_classes": "there are several outcomes",
    "known_costs": "the true amounts are known",
}
SAFEGUARD = "Tick “Approve with conditions”, and have a person review what is not cleared."
FIXES = {
    "approve_with_option": "A tested fix exists.",
    "option_near_limit": "A tested fix helps.",
    "option_falls_short": "A tested fix helps.",
}
MOST_NAMED = 4
SAMPLE_REFUSALS = (
    "observe outcomes for {count} of the refused, picked at random, leave the others blank, and add"
    " “sampled_refusals” to about.attested"
)
BASELINE = "The real model was not supplied, so the audit trained a stand-in and tested that."


def heading(results: Audit) -> str:
    """Returns the opinion in a few words."""
    in_stand_in = results.access == "trained" and results.opinion.grounds == "breach"
    return HEADINGS.get(results.opinion.grounds, "Cannot say") + " in a stand-in" * in_stand_in


def headline(results: Audit) -> str:
    """Returns the decision."""
    opinion = results.opinion
    if opinion.grounds == "not_useful":
        return "Do not approve."
    if opinion.approves:
        what = "Approve for what was tested" if opinion.decision == "approve" else "Approve in part"
        return f"{what}, on conditions." if opinion.conditions else f"{what}."
    if opinion.decision == "defer":
        return "Defer: the tests do not settle it."
    what = "yet: its stand-in fails" if results.access == "trained" else "as it stands"
    helps = FIXES.get(opinion.next_step or "")
    return words.joined(f"Do not approve {what}.", None if _left_by_advice(results) else helps)


def _left_by_advice(results: Audit) -> Finding | None:
    """Returns page 1's test under the advice, if that is for another and is not shown to help."""
    told, advised = lookup.told(results), results.advised
    if advised is None or advised.before.subject_matter == told.subject_matter:
        return None
    after = next((e for e in lookup.alike(results, told) if e.subject == "recommended"), None)
    if after is None or after.verdict == "within":
        return None
    narrowing = lookup.scale(results, told.metric).narrowing
    return None if after.change and min(map(narrowing, after.change.interval)) > 0 else after


def rests_on(results: Audit) -> str:
    """Returns what an approval takes the owner's word for, or else nothing."""
    claims = [f"that {attestation(each)}" for each in results.opinion.rests_on]
    return f"This rests on the owner’s word {words.listed(claims, MOST_NAMED)}." * bool(claims)


def attestation(claim: str) -> str:
    """Returns what the owner vouches for, as it follows the word "that"."""
    kind, _, name = claim.partition(":")
    return ATTESTED[kind].format(name=words.quoted(words.column(name), 30))


def not_cleared(results: Audit, most: int) -> str:
    """Returns the groups and criteria that the findings do not speak for, or else nothing."""
    entries = results.opinion.not_cleared

    def named(reasons: tuple[str, ...]) -> list[str]:
        own = (each for each in entries if each.reason in reasons)
        by = ((words.grouping(each.grouping, results.nouns), each.group) for each in own)
        return [f"{grouping} {words.quoted(group, 24)}" for grouping, group in dict.fromkeys(by)]

    sentences = []
    suspect = named(("looks_outside",))
    if groups := list(dict.fromkeys([*suspect, *named(("too_few",))])):
        share = results.share_not_cleared
        size = "under 0.1%" if share < 0.001 else words.percent(share)
        sentences.append(
            f"Not cleared, as they are too few to judge: {words.listed(groups, most)} ({size} of"
            " those tested)."
        )
    if suspect:
        sentences.append(f"The few figures for {words.listed(suspect, 2)} are outside the limit.")
    lacking = (results.measures[each.metric].title for each in entries if each.group is None)
    if titles := [words.small(title) for title in dict.fromkeys(lacking)]:
        sentences.append(f"Not cleared, as this data cannot measure it: {words.listed(titles)}.")
    defaults = results.default_criteria
    if defaults and "refused_unobserved" in defaults.reasons:
        sentences.append(f"To clear that, {SAMPLE_REFUSALS.format(count='a tenth or more')}.")
    elif defaults and defaults.unmeasured:
        sentences.append("Some amounts are negative, so declare bias_gap with a tolerance.")
    return words.joined(*sentences)


def chosen_criteria(results: Audit) -> str | None:
    """Returns which criteria the audit chose, and why, if the spec declares none."""
    if (defaults := results.default_criteria) is None:
        return None
    titles = (results.measures[each.metric].title for each in lookup.findings(results))
    chosen = words.listed([words.small(title) for title in dict.fromkeys(titles)], MOST_NAMED)
    why = words.listed([CHOSEN[each] for each in defaults.reasons], MOST_NAMED)
    return f"No test was declared, so the audit chose {chosen}{f', as {why}' if why else ''}."


def fix(results: Audit, catch: str) -> str | None:
    """Returns what the advice is and does, if the opinion turns on it. `catch` is why no pass."""
    advised, step = results.advised, results.opinion.next_step
    if advised is None or step not in (*FIXES, "option_failed"):
        return None
    told = f"Option A: {words.small(words.clipped(advised.title, 80))}."
    if step == "option_failed":
        fault = "had a serious side effect" if advised.severity == "serious" else "fell short"
        return f"{told} It {fault} in the final test."
    if advised.before.value is not None and advised.after.value is not None:
        scale = lookup.scale(results, advised.before.metric)
        was = scale.amount if scale.of == "amount" else scale.figure
        moves = f"from {was(advised.before.value)} to {scale.amount(advised.after.value)}"
        where = "On the part of the data that tested it, it" if results.remedies_on_fewer else "It"
        is_told = advised.before.subject_matter == lookup.told(results).subject_matter
        what = f"the {scale.noun}" if is_told else FindingName(advised.before, results).title
        told += f" {where} takes {what} {moves}."
    if left := _left_by_advice(results):
        text = FindingName(left, results)
        return f"{told} It is no fix for the harm here: {text.title} is then {text.amount}."
    after = lookup.findings(results, "recommended")
    others = [each for each in after if each.subject_matter != advised.after.subject_matter]
    unproven = sum(each.verdict != "within" for each in others)
    also = f" It leaves {words.count(unproven, 'other test')} undecided." if unproven else ""
    outcome = {
        "approve_with_option": "Every test then passes.",
        "option_near_limit": f"That is inside the limit overall, but {catch}.{also}",
    }
    return words.joined(told, outcome.get(step, "Not every test is then shown to pass."))


def next_step(results: Audit, *, has_price: bool) -> str | None:
    """Returns what the committee should ask for."""
    opinion = results.opinion
    once = f"It may be used once {_all_of(results)}." if opinion.conditions else None
    if opinion.approves:
        again = "Audit again when the model or the data changes."
        return words.joined(once, SAFEGUARD if opinion.not_cleared else again)
    if results.access == "trained" and opinion.grounds in ("breach", "undecided"):
        retest = "Test option A on it too." * (opinion.next_step in FIXES)
        box = "As that model is untested, the box to tick is “Defer”."
        return words.joined(f"Do not approve until {_all_of(results)}.", retest, box)
    if opinion.next_step in FIXES and _left_by_advice(results):
        return "The owner must find a remedy for the harm here, or justify the gap in writing."
    match opinion.next_step:
        case "improve_model":
            return "The owner must improve the model, and have it audited again."
        case "approve_with_option":
            in_place = "option A is in place" + " and its price accepted" * has_price
            return f"Signing does not adopt the fix. Approve once {_all_of(results, in_place)}."
        case "option_near_limit" | "option_falls_short":
            retested = "the owner has retested it and justified any gap left"
            return f"Adopt option A only once {_all_of(results, retested)}."
        case "option_failed":
            return "The owner must find a better remedy, or justify the gap."
        case "find_what_changed":
            return f"The owner must find what changed in {onset(results)}, and undo or justify it."
        case "find_remedy":
            return "No remedy is advised. The owner must find one, or justify the gap in writing."
        case "settle_doubts":
            return "Settle the doubt, and audit again."
    return "Audit again with more data, unless the committee accepts the uncertainty in writing."


def onset(results: Audit) -> str | None:
    """Returns when the gap widened, as that follows the word "in"."""
    trend = results.trend
    if not (trend and trend.widens and trend.onset):
        return None
    period = words.clipped(trend.onset, 24)
    return period if trend.onsets in (None, (trend.onset,) * 2) else f"or around {period}"


def _all_of(results: Audit, *first: str) -> str:
    """Returns these terms, and then the opinion's conditions, as they follow the word "once"."""
    is_stand_in = any(each.kind == "audit_real_model" for each in results.opinion.conditions)
    terms = [*first, "the real model has passed an audit" * is_stand_in, _cleared(results)]
    *others, last = filter(None, terms)
    return f"{', '.join(others)}, and {last}" if others else last


def _cleared(results: Audit) -> str:
    """Returns what counsel must have done, or else nothing."""
    used = []
    for each in results.opinion.conditions:
        names = [words.quoted(name, 24) for name in each.names]
        if each.kind == "counsel_on_features":
            used.append(words.listed(names, 1))
        elif each.kind == "counsel_on_group":
            used.append(f"each {results.remedied}’s group")
        elif each.kind == "counsel_on_proxy" and names[0] not in used:
            used.append(f"{names[0]}, which gives a group away")
    return f"counsel has cleared the use of {' and '.join(used)}" * bool(used)
