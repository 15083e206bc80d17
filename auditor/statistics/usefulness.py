"""Whether a model is of any use, without which a small gap means nothing."""

from typing import Literal

from auditor.results.scope import Usefulness
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics import copies as tallied
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.population import SMALL_GROUP
from auditor.statistics.ranking import auc_skill, balanced_accuracy_skill

SKILLS = {"auc": auc_skill, "balanced_accuracy": balanced_accuracy_skill}
LEAST_LEAD = 0.01  # over chance, however surely a large sample shows a smaller one
INVERTED = 0.05  # under chance, which is more than choosing whom to approve explains
RARE_ANSWER = 0.01


def usefulness(sample: ClassRows, required: UsefulnessSpec) -> Usefulness | None:
    """By the scores' AUC, and by the decisions' balanced accuracy if that fails or is required.

    None without two kinds of outcome. Where outcomes follow the decision, a model's best work goes
    unseen, so it cannot be failed for being near chance among the rest.
    """
    known = sample.labelled()
    ranks = judged("auc", known, required.auc)
    # The AUC of two classes' decisions is their balanced accuracy.
    least = required.balanced_accuracy or (None if ranks else required.auc)
    found = judged("balanced_accuracy", known, least)
    if ranks and found and not (ranks.useful and least is not None):
        if found.useful or not ranks.useful or sample.outcomes_follow_decision:
            found = ranks
        elif least is None:  # a lead that is unsure bars a pass, but does not fail a good ranker
            found = found.model_copy(update={"useful": found.value >= found.chance + LEAST_LEAD})
    if found and not found.useful and found.required is None and sample.outcomes_follow_decision:
        return found if found.interval[1] < found.chance - INVERTED else None
    return found


def judged(
    measure: Literal["auc", "balanced_accuracy"], known: ClassRows, least: float | None
) -> Usefulness | None:
    """One measure of skill, on people whose outcomes are all known."""
    if (skill := SKILLS[measure](known)) is None:
        return None
    interval = skill.interval(known)
    enough = max(least or 0, skill.chance + LEAST_LEAD)
    return Usefulness(
        measure=measure,
        value=skill.value,
        interval=interval,
        chance=skill.chance,
        required=least,
        useful=interval[0] > skill.chance and skill.value >= enough,
    )


def is_useless(sample: ClassRows, found: Usefulness | None) -> bool:
    """Whether the model fails. Where outcomes cannot tell, one answer for nearly all does."""
    if found and (not found.useful or not sample.outcomes_follow_decision):
        return not found.useful
    others = sample.size - tallied.counts(sample.decisions, sample.copies).max()
    return bool(others < min(SMALL_GROUP, RARE_ANSWER * sample.size))


def is_shown_useful(found: Usefulness | None, useless: bool) -> bool:
    """Whether a pass may rest on it: the whole interval must reach what the owner requires."""
    if useless or found is None:
        return not useless
    return found.interval[0] > found.chance and found.interval[0] >= (found.required or 0)
