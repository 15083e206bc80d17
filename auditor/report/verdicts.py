"""What a finding means, in sentences."""

from auditor.report import words
from auditor.results.audit import Results
from auditor.results.findings import Comparison, Finding, Rate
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
        f"{opening[pair.kind]} for {words.share(pair.low_rate)} of {words.cases(pair.low, profile)}, "
        f"against {words.share(pair.high_rate)} of {words.cases(pair.high, profile)}."
    )


def who(finding: Finding, scope: Scope) -> str:
    if (pair := finding.worst) is None:
        return f"This cannot be said: {finding.reason}."
    profile, worse = words.profile_of(scope, finding.grouping), worse_off(pair, scope)
    size = f"{words.noun(finding.metric)} of {words.amount(finding.value, finding.metric)}"
    if pair.low_rate.value == pair.high_rate.value:
        return f"The groups’ rates were equal in the test data. {rates(pair, finding, scope)}"
    if worse is None:
        opening = f"There is a {size}. No outcome was named as favourable, so no group is called worse off."
    else:
        opening = words.sentence(
            f"in the test data, {words.cases(worse, profile)} fare worse, with a {size}"
        )
    parts = [opening, rates(pair, finding, scope)]
    if finding.comparisons > 1:
        parts.append(f"This is the worst of {finding.comparisons:,} comparisons.")
    if worse and profile.protected not in (None, worse):
        parts.append(
            "It runs the other way from what was expected: the protected group fares better."
        )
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
        if finding.decisive and finding.decisive != finding.worst:
            parts.append(
                f"The firmest evidence is another comparison. {rates(finding.decisive, finding, scope)}"
            )
    elif finding.verdict == "within":
        parts.append(
            "All of that range is inside the tolerance, which does not mean that the groups are equal."
        )
    elif finding.unassessed:
        parts.append("Some comparisons could not be made, so no size of gap can be ruled out.")
    else:
        parts.append("That range lies on both sides of the tolerance.")
        parts.append(
            f"Roughly {finding.cases_needed:,} test cases would decide it, if the estimate held."
            if finding.cases_needed
            else "The estimate is so near the tolerance that no practical number of cases would decide it."
        )
    if finding.verdict != "exceeds" and finding.chance is not None and finding.comparisons > 1:
        parts.append(
            f"Chance alone would give a worst {noun} of about {words.amount(finding.chance, metric)}."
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
    return f"The {noun} goes from {words.figure(before.value, metric)} to {words.amount(after.value, metric)}, {reading}."


def rate_under(results: Results, subject: Subject, finding: Finding, group: str) -> Rate:
    """The rate that the finding's worst comparison is about, for another subject."""
    pair = finding.worst
    assert pair is not None
    table = next(t for t in results.rates if (t.subject, t.grouping) == (subject, finding.grouping))
    rates_ = next(each for each in table.groups if each.group == group)
    if pair.kind == "accuracy":
        return rates_.accuracy
    return getattr(next(each for each in rates_.classes if each.label == pair.label), pair.kind)


def side_effects(results: Results, subject: Subject) -> list[str]:
    """What a reader must know before taking a smaller gap as good news."""
    before, notes = results.findings[0], []
    if (pair := before.worst) and (worse := worse_off(pair, results.scope)):
        better, sign = (pair.high, 1) if worse == pair.low else (pair.low, -1)
        old, new = (
            {name: rate_under(results, each, before, name).value or 0.0 for name in (worse, better)}
            for each in ("submitted", subject)
        )
        gained, lost = sign * (new[worse] - old[worse]), sign * (old[better] - new[better])
        if lost > abs(gained) or lost > max(0.005, gained / 2):
            profile = words.profile_of(results.scope, before.grouping)
            extent = "mostly" if lost > gained else "partly"
            notes.append(
                f"Where this gap closes, it is {extent} because {words.cases(better, profile)} do worse: "
                f"their rate goes from {words.percent(old[better])} to {words.percent(new[better])}."
            )
    passed = {
        (str(f.grouping), f.metric)
        for f in results.findings
        if f.subject == "submitted" and f.verdict != "exceeds"
    }
    broken = [
        title(f)
        for f in results.findings
        if f.subject == subject and f.verdict == "exceeds" and (str(f.grouping), f.metric) in passed
    ]
    if broken:
        notes.append(f"It puts {words.listed(broken, 2)} outside tolerance.")
    return notes
