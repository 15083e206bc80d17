"""What a finding means, in sentences."""

from auditor.report import words
from auditor.results.findings import Comparison, Finding
from auditor.results.scope import Scope


def title(finding: Finding) -> str:
    return f"{words.METRICS[finding.metric].lower()} by {words.grouping(finding.grouping)}"


def worse_off(pair: Comparison, scope: Scope) -> str | None:
    """Taken from the data. None for equal rates, or an outcome not known to be wanted."""
    if pair.low_rate.value == pair.high_rate.value:
        return None
    if scope.favourable is not None or pair.kind == "accuracy":
        return pair.low
    if len(scope.classes) == 2:  # being caught more often is no advantage
        return None
    if pair.kind == "tpr":
        return pair.low
    return pair.high if pair.kind == "fpr" else None


def leading(finding: Finding) -> Comparison | None:
    """The comparison to tell first: the one that proves a breach, or else the widest gap."""
    return finding.decisive if finding.verdict == "exceeds" else finding.worst


def size(pair: Comparison, metric: str) -> float:
    low, high = (rate.count / rate.total for rate in (pair.low_rate, pair.high_rate))
    return (low / high if high else 1.0) if metric == "impact_ratio" else high - low


def beyond(value: float, finding: Finding) -> bool:
    """Whether a value is outside the finding's tolerance."""
    of_ratio = finding.metric == "impact_ratio"
    return value < finding.tolerance if of_ratio else value > finding.tolerance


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
    if (pair := leading(finding)) is None or finding.worst is None:
        return f"This cannot be said: {finding.reason}."
    profile, worse = words.profile_of(scope, finding.grouping), worse_off(pair, scope)
    metric, noun = finding.metric, words.noun(finding.metric)
    amount = f"{noun} of {words.amount(size(pair, metric), metric)}"
    parts = [rates(pair, finding, scope)]
    if pair.low_rate.value == pair.high_rate.value:
        return f"The groups’ rates were equal in the test data. {parts[0]}"
    if worse is None:
        parts.append(
            f"That is a {amount}. No outcome was named as favourable, so no group is called worse"
            " off."
        )
    else:
        sure = finding.beyond_chance or pair == finding.decisive
        parts.insert(
            0,
            f"In the test data, {words.cases(worse, profile)} fare worse, with a {amount}"
            f"{'' if sure else ', though that could be chance'}.",
        )
    if (
        worse
        and profile.protected not in (None, worse)
        and profile.protected in (pair.low, pair.high)
    ):
        parts.append("In this comparison, the protected group fares better, not worse.")
    if pair != finding.worst:
        parts.append(
            f"This is the surest of {finding.comparisons:,} comparisons. The worst, a {noun} of"
            f" {words.amount(finding.value, metric)}, is less certain."
        )
    elif finding.comparisons > 1:
        parts.append(f"This is the worst of {finding.comparisons:,} comparisons.")
    return " ".join(parts)


def certainty(finding: Finding, scope: Scope) -> str:
    if finding.interval is None:
        return "There is no estimate, and that is not evidence that the groups are treated alike."
    metric, noun, test = finding.metric, words.noun(finding.metric), scope.split["test"]
    span = words.interval(finding.interval, metric) + " points" * (noun == "gap")
    parts = [f"The true {noun} is plausibly {span} (95% interval)."]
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
        real = "The groups do differ, but that" if finding.decisive else "That"
        parts.append(f"{real} range lies on both sides of the tolerance.")
        parts.append(
            f"At the same rates, roughly {finding.cases_needed:,} test cases would decide it; there"
            f" are {test:,}."
            if finding.cases_needed
            else (
                "The estimate is so near the tolerance that no practical number of cases would"
                " decide it."
            )
        )
    if finding.decisive and finding.decisive != leading(finding):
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
