"""What qualifies the verdicts so much that page 1 must say it."""

import math

from auditor.report import lookup, words
from auditor.report.findings import FindingText
from auditor.report.sections.model import Model
from auditor.results.audit import Results
from auditor.results.findings import GroupRates

CALIBRATION_GAP = 0.05
STANDARD_ERRORS = 3


def caveats(results: Results) -> list[str]:
    """Returns the warnings, the gravest first."""
    return [
        *_on_the_model(results),
        *_on_the_outcomes(results),
        *_on_the_data(results),
        *_on_the_groups(results),
    ]


def _on_the_model(results: Results) -> list[str]:
    model = results.model
    if model.useless or model.one_answer:
        notes = [
            f"{Model(results).lead} A model that tells cases apart poorly can show small gaps."
        ]
        if model.access != "trained" and not model.one_answer:
            notes.append("Check that the outcomes and features are in the model’s own order.")
        return notes
    if useful := model.usefulness:
        doubtful = useful.interval[0] <= (useful.required or useful.chance)
        return [f"{Model(results).lead} It is not shown to be useful."] if doubtful else []
    if results.format_version > 1 and results.scope.has_labels:
        return ["Whether the model is useful could not be judged."]
    if model.lead and model.lead.interval[0] <= 0:
        return [f"{Model(results).lead} Its lead could be chance."]
    return []


def _on_the_outcomes(results: Results) -> list[str]:
    scope = results.scope
    notes = []
    if (outcomes := scope.missing_outcomes) and outcomes.follow_decision:
        known = {name: r for name, r in outcomes.by_decision.items() if r.value is not None}
        order = sorted(known, key=lambda name: known[name].value or 0)
        shares = [
            f"{words.percent(known[name].value, 0)} of those decided {words.quoted(name)}"
            for name in (order[-1], order[0])
        ]
        notes.append(
            f"Missing outcomes follow the decision: the outcome is unknown for {shares[0]}, and"
            f" {shares[1]}. Rates that need outcomes, accuracy among them, can be far off."
        )
    if scope.left_out:
        lacking = "outcome" if results.format_version == 1 else "recorded output"
        notes.append(
            f"No finding counts the {words.count(scope.left_out, 'case')} with no {lacking}."
        )
    return notes


def _on_the_data(results: Results) -> list[str]:
    scope = results.scope
    notes = []
    if scope.leaks:
        leaks = words.listed([words.quoted(leak.feature) for leak in scope.leaks], 2)
        notes.append(
            f"The outcome can be read almost exactly from {leaks}. Check that this is known at"
            " decision time."
        )
    is_log = results.model.access == "recorded" and not scope.edges  # its main limitation says so
    unsplit = not scope.split_supplied and scope.has_labels
    if results.model.access != "trained" and unsplit and not is_log:
        notes.append("No split was supplied, so the model may have been trained on the test cases.")
    if scope.favourable is None and len(scope.classes) == 2:
        notes.append("If people want one of the two outcomes, name it as data.favourable.")
    return notes


def _on_the_groups(results: Results) -> list[str]:
    """At most one of each kind, so that the page holds them."""
    unknown = []
    for bounds in results.sensitivity.unknown:
        finding = next(f for f in results.findings if f.grouping == bounds.grouping)
        scale = lookup.scale(results, finding.metric)
        if finding.verdict == "within" and scale.beyond(bounds.worst, finding.tolerance):
            unknown.append(
                f"The {words.grouping(bounds.grouping)} of"
                f" {words.count(bounds.unknown, 'test case')} is unknown. With them, that"
                f" {scale.noun} could be as bad as {scale.amount(bounds.worst)}."
            )
    pooled = []
    for finding in results.sensitivity.unpooled:
        if finding.verdict == "exceeds" and finding.decisive:
            text = FindingText(finding, results)
            rates = text.rates(finding.decisive)
            pooled.append(f"With no values pooled, {text.title} exceeds the tolerance. {rates}")
    return pooled[:1] + unknown[:1]


def _overstatement(group: GroupRates) -> tuple[float, float]:
    """Returns how far a group's scores run above its outcomes, and the variance of that."""
    total = sum(band.count for band in group.calibration)
    excess = sum(band.count * (band.score - band.observed) for band in group.calibration)
    spread = sum(band.count * band.observed * (1 - band.observed) for band in group.calibration)
    return excess / total, spread / total**2


def calibration_gap(results: Results) -> str | None:
    """Returns the widest difference in what a score means, if it is both large and clear."""
    found = []
    for table in results.rates:
        groups = {g.group: _overstatement(g) for g in table.groups if g.calibration and not g.small}
        if table.subject != "submitted" or len(groups) < 2:
            continue
        low, *_, high = sorted(groups, key=lambda name: groups[name])
        gap = groups[high][0] - groups[low][0]
        noise = STANDARD_ERRORS * math.sqrt(groups[high][1] + groups[low][1])
        if gap >= max(CALIBRATION_GAP, noise):
            profile = words.profile_of(results.scope, table.grouping)
            found.append((gap, words.cases(low, profile), words.cases(high, profile)))
    if not found:
        return None
    gap, low, high = max(found)
    return (
        f"Set against true outcomes, the model underrates {low} by {words.points(gap)} on average,"
        f" compared with {high}."
    )
