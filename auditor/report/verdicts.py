"""What a finding means, in sentences."""

from auditor.report import words
from auditor.results.audit import Results
from auditor.results.findings import Comparison, Finding
from auditor.results.record import Subject
from auditor.results.scope import Scope


def title(finding: Finding) -> str:
    return f"{words.METRICS[finding.metric].lower()} by {words.grouping(finding.grouping)}"


def worse_off(pair: Comparison, scope: Scope) -> str | None:
    """Taken from the data. None for equal rates, or an outcome not known to be wanted."""
    if pair.low_rate.value == pair.high_rate.value:
        return None
    if scope.favourable is not None or pair.kind in ("tpr", "accuracy"):
        return pair.low
    return pair.high if pair.kind == "fpr" else None


def rates(pair: Comparison, finding: Finding, scope: Scope) -> str:
    profile, label = words.profile_of(scope, finding.grouping), words.quoted(pair.label)
    opening = {
        "tpr": f"Where the true outcome is {label}, the model said so",
        "fpr": f"Where the true outcome is not {label}, the model still said {label}",
        "selection": f"The model decided {label}",
        "accuracy": "The model was right",
    }
    return (
        f"{opening[pair.kind]} for {words.share(pair.low_rate)} of"
        f" {words.cases(pair.low, profile)}, against {words.share(pair.high_rate)} of"
        f" {words.cases(pair.high, profile)}."
    )


def who(finding: Finding, scope: Scope) -> str:
    if (pair := finding.worst) is None or finding.interval is None:
        return f"This cannot be said: {finding.reason}."
    profile, worse = words.profile_of(scope, finding.grouping), worse_off(pair, scope)
    size = f"{words.noun(finding.metric)} of {words.amount(finding.value, finding.metric)}"
    parts = [rates(pair, finding, scope)]
    if pair.low_rate.value == pair.high_rate.value:
        return f"The groups’ rates were equal in the test data. {parts[0]}"
    if worse is None:
        parts.append(
            f"That is a {size}. No outcome was named as favourable, so no group is called worse"
            " off."
        )
    else:
        doubt = "" if finding.beyond_chance else ", though that could be chance"
        parts.insert(
            0, f"In the test data, {words.cases(worse, profile)} fare worse, with a {size}{doubt}."
        )
    if finding.comparisons > 1:
        parts.append(f"This is the worst of {finding.comparisons:,} comparisons.")
    if worse and profile.protected not in (None, worse):
        parts.append("Here the protected group fares better, not worse.")
    return " ".join(parts)


def certainty(finding: Finding, scope: Scope) -> str:
    if finding.interval is None:
        return "There is no estimate, and that is not evidence that the groups are treated alike."
    metric, noun, test = finding.metric, words.noun(finding.metric), scope.split["test"]
    span = words.interval(finding.interval, metric) + " points" * (noun == "gap")
    parts = [
        f"On {words.count(test, 'test case')}, the true {noun} is plausibly {span} (95% interval)."
    ]
    if finding.verdict == "exceeds":
        parts.append("All of that range is outside the tolerance.")
    elif finding.verdict == "within":
        parts.append(
            "All of that range is inside the tolerance, which does not mean that the groups are"
            " equal."
        )
    elif finding.unassessed:
        parts.append("Some comparisons could not be made, so no size of gap can be ruled out.")
    else:
        parts.append("That range lies on both sides of the tolerance.")
        parts.append(
            f"Roughly {finding.cases_needed:,} test cases would decide it, if the estimate held."
            if finding.cases_needed
            else (
                "The estimate is so near the tolerance that no practical number of cases would"
                " decide it."
            )
        )
    if finding.decisive and finding.decisive != finding.worst:
        parts.append(
            "The firmest evidence of a gap is another comparison."
            f" {rates(finding.decisive, finding, scope)}"
        )
    if finding.verdict != "exceeds" and finding.chance is not None and finding.comparisons > 1:
        parts.append(
            f"Chance alone would give a worst {noun} of about"
            f" {words.amount(finding.chance, metric)}."
        )
    return " ".join(parts)


def narrowing(finding: Finding, value: float) -> float:
    """A change in a criterion, signed so that positive is towards equality."""
    return value if finding.metric == "impact_ratio" else -value


def effect(before: Finding, after: Finding) -> str:
    """What a change to the model did to one finding."""
    if after.change is None or before.value is None:
        return "Its effect on the primary criterion could not be measured."
    metric, noun = after.metric, words.noun(after.metric)
    if after.change.value == 0:
        return f"The {noun} stays at {words.amount(after.value, metric)}, so it did not help."
    least, most = sorted(narrowing(after, end) for end in after.change.interval)
    if least > 0:
        reading = "an improvement larger than chance would explain"
    elif narrowing(after, after.change.value) > 0:
        reading = "an improvement that could be chance"
    else:
        reading = "so it did not help" if most >= 0 else "so it made matters worse"
    return (
        f"The {noun} goes from {words.figure(before.value, metric)} to"
        f" {words.amount(after.value, metric)}, {reading}."
    )


def rate_under(results: Results, subject: Subject, pair: Comparison, group: str) -> float | None:
    """The rate that a comparison under the first grouping is about, for any subject."""
    table = next(each for each in results.rates if each.subject == subject)
    found = next(each for each in table.groups if each.group == group)
    if pair.kind == "accuracy":
        return found.accuracy.value
    return getattr(
        next(each for each in found.classes if each.label == pair.label), pair.kind
    ).value


def side_effects(results: Results, subject: Subject) -> list[str]:
    """What a reader must know before taking a smaller gap as good news."""
    notes = []
    if (pair := results.findings[0].worst) and (worse := worse_off(pair, results.scope)):
        notes += _levelling_down(results, subject, pair, worse)
        notes += _more_false_positives(results, subject, pair, worse)
    rank = {"within": 0, "inconclusive": 1, "not_assessable": 1, "exceeds": 2}
    old, new = (
        [f for f in results.findings if f.subject == each] for each in ("submitted", subject)
    )
    worsened = [
        f"{title(after)} (now {words.VERDICTS[after.verdict].lower()})"
        for before, after in zip(old, new, strict=True)
        if rank[after.verdict] > rank[before.verdict]
    ]
    return notes + [f"The verdict gets worse for {words.listed(worsened, 2)}."] * bool(worsened)


def _levelling_down(results: Results, subject: Subject, pair: Comparison, worse: str) -> list[str]:
    better, sign = (pair.high, 1) if worse == pair.low else (pair.low, -1)
    subjects: tuple[Subject, Subject] = ("submitted", subject)
    old, new = (
        {g: rate_under(results, each, pair, g) or 0.0 for g in (worse, better)} for each in subjects
    )
    gained, lost = sign * (new[worse] - old[worse]), sign * (old[better] - new[better])
    if not (lost > abs(gained) or lost > max(0.005, gained / 4, -gained)):
        return []
    losers = words.cases(better, results.scope.groupings[0])
    return [
        f"The narrowing is {'mostly' if lost > gained else 'partly'} because {losers} now do worse:"
        f" their rate goes from {words.percent(old[better])} to {words.percent(new[better])}."
    ]


def _more_false_positives(
    results: Results, subject: Subject, pair: Comparison, worse: str
) -> list[str]:
    """A gap can be closed by handing out the outcome more freely, merited or not."""
    if pair.kind not in ("tpr", "selection"):
        return []
    mistaken = pair.model_copy(update={"kind": "fpr"})
    old, new = (
        rate_under(results, "submitted", mistaken, worse),
        rate_under(results, subject, mistaken, worse),
    )
    if old is None or new is None or new - old < 0.02:
        return []
    return [
        f"More {words.cases(worse, results.scope.groupings[0])} are also given"
        f" {words.quoted(pair.label)} wrongly: {words.percent(new)} of those who do not merit it,"
        f" up from {words.percent(old)}."
    ]
