"""Whether a model is of any use, without which a small gap means nothing."""

from typing import Literal

from auditor.results.scope import Usefulness
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics.missing import follow_decision
from auditor.statistics.ranking import Skill, auc_skill, balanced_accuracy_skill
from auditor.statistics.sample import Sample


def usefulness(sample: Sample, required: UsefulnessSpec) -> Usefulness | None:
    """By AUC or, with decisions alone, balanced accuracy. None without two kinds of outcome.

    Where outcomes follow the decision, a model's best work goes unseen, so it cannot be failed
    for being near chance among the rest.
    """
    found = _on_known_outcomes(sample, required)
    if found and not found.useful and found.required is None and follow_decision(sample):
        return None
    return found


def _on_known_outcomes(sample: Sample, required: UsefulnessSpec) -> Usefulness | None:
    known = sample.labelled()
    by_scores = auc_skill(known)
    by_decisions = balanced_accuracy_skill(known)
    if by_decisions is None:
        return None
    if by_scores is None:  # the AUC of two classes' decisions is their balanced accuracy
        least = required.balanced_accuracy or required.auc
        return _judged("balanced_accuracy", by_decisions, least, known)
    ranks = _judged("auc", by_scores, required.auc, known)
    if ranks.useful and required.balanced_accuracy is not None:
        return _judged("balanced_accuracy", by_decisions, required.balanced_accuracy, known)
    return ranks


def _judged(
    measure: Literal["auc", "balanced_accuracy"], skill: Skill, least: float | None, sample: Sample
) -> Usefulness:
    interval = skill.interval(sample.clusters)
    return Usefulness(
        measure=measure,
        value=skill.value,
        interval=interval,
        chance=skill.chance,
        required=least,
        useful=interval[0] > skill.chance and skill.value >= (least or 0),
    )
