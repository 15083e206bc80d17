"""What page 1 says of a classifier besides its findings and their doubts."""

import math

from auditor.report.nodes.sections.model import ModelSection
from auditor.report.sections import doubts
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.findings import GroupRates

CALIBRATION_GAP = 0.05
STANDARD_ERRORS = 3
ON_OUTCOMES = ("unknown_outcome", "assumed_outcome")


def on_the_model(results: Results) -> list[str]:
    """Returns what must be said of the model and its outcomes, apart from the doubts."""
    return [*_on_its_use(results), *_on_the_outcomes(results)]


def _on_its_use(results: Results) -> list[str]:
    model = results.model
    if model.useless or model.one_answer:
        notes = [
            f"{ModelSection(results).lead} A model that tells cases apart poorly"
            " can show small gaps."
        ]
        if model.usefulness and model.usefulness.measure != "auc" and model.has_scores:
            notes.append("Its scores rank cases better than its decisions do: check the cut-off.")
        elif model.access != "trained" and not model.one_answer:
            notes.append("Check that the outcomes and features are in the model’s own order.")
        return notes
    if model.untrained:
        return ["No weights file was given, so the model was audited as its factory built it."]
    if model.usefulness is None and results.format_version > 1 and results.scope.has_labels:
        return ["Whether the model is useful could not be judged."]
    if model.usefulness is None and model.lead and model.lead.interval[0] <= 0:
        return [f"{ModelSection(results).lead} Its lead could be chance."]
    return []


def _on_the_outcomes(results: Results) -> list[str]:
    scope = results.scope
    notes = []
    in_doubt = any(each.doubt.reason in ON_OUTCOMES for each in doubts.told(results))
    if not in_doubt and (shares := doubts.unknown_by_decision(results)):
        notes.append(
            f"Missing outcomes follow the decision ({shares}), so accuracy can be far off."
        )
    if scope.left_out and results.findings[0].population is None:  # it kept no account
        lacking = "outcome" if results.format_version == 1 else "recorded output"
        notes.append(
            f"No finding counts the {words.count(scope.left_out, 'case')} with no {lacking}."
        )
    if scope.favourable is None and len(scope.classes) == 2:
        notes.append("If people want one of the two outcomes, name it as data.favourable.")
    return notes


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


def failure(results: Results) -> str | None:
    """Returns how the model is of no use, as it follows "The model", if it is."""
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
