"""What qualifies the verdicts so much that page 1 must say it."""

from auditor.report import verdicts, words
from auditor.results.audit import Results


def caveats(results: Results) -> list[str]:
    return [*_on_the_model(results), *_on_the_data(results), *_on_the_groups(results)]


def _on_the_model(results: Results) -> list[str]:
    model, notes = results.model, []
    lead = (
        f"The model is right for {words.percent(model.accuracy.value)} of test cases, and always"
        f" answering {words.quoted(model.commonest_class)} is right for"
        f" {words.percent(model.commonest.value)}."
    )
    if model.no_better_than_commonest:
        notes.append(f"{lead} A model that tells cases apart poorly can show small gaps.")
        if model.access != "trained":
            notes.append("Check that the outcomes and features are in the model’s own order.")
    elif model.lead.interval[0] <= 0:
        notes.append(f"{lead} Its lead could be chance.")
    return notes


def _on_the_data(results: Results) -> list[str]:
    scope, notes = results.scope, []
    if scope.leaks:
        leaks = words.listed([words.quoted(leak.feature) for leak in scope.leaks], 2)
        notes.append(
            f"The outcome can be read almost exactly from {leaks}. Check that this is known at"
            " decision time."
        )
    if results.model.access != "trained" and not scope.split_supplied:
        notes.append("No split was supplied, so the model may have been trained on the test cases.")
    if scope.favourable is None and len(scope.classes) == 2:
        notes.append("If people want one of the two outcomes, name it as data.favourable.")
    return notes


def _on_the_groups(results: Results) -> list[str]:
    """At most one of each kind, so that the page holds them."""
    scope, sensitivity, unknown = results.scope, results.sensitivity, []
    for bounds in sensitivity.unknown:
        finding = next(f for f in results.findings if f.grouping == bounds.grouping)
        if finding.verdict == "within" and verdicts.beyond(bounds.worst, finding):
            unknown.append(
                f"The {words.grouping(bounds.grouping)} of"
                f" {words.count(bounds.unknown, 'test case')} is unknown. With them, that"
                f" {words.noun(finding.metric)} could be as bad as"
                f" {words.amount(bounds.worst, finding.metric)}."
            )
    pooled = [
        f"With no values pooled, {verdicts.title(finding)} exceeds the tolerance."
        f" {verdicts.rates(finding.decisive, finding, scope)}"
        for finding in sensitivity.unpooled
        if finding.verdict == "exceeds" and finding.decisive
    ]
    return pooled[:1] + unknown[:1]
