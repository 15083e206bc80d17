"""The side effects that are watched whatever the spec declares, and when one is serious."""

from collections.abc import Sequence

import numpy as np

from auditor.measures import classification
from auditor.spec.schema import Criterion
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

TITLES = {
    classification.FALSE_POSITIVE_RATE.name: "False-positive gap",
    classification.IMPACT_RATIO.name: "Impact ratio",
    classification.CALIBRATION_GAP.name: "Calibration gap at equal scores",
}
SERIOUS_ACCURACY_LOSS = 0.05
SERIOUS_ISOLATION = 0.05  # of a group


def watched(
    requirement: Requirement, declared: Sequence[Requirement], favourable: int | None
) -> list[Requirement]:
    """Returns the watched criteria under one requirement's grouping, at any declared tolerance."""
    limits = {
        each.measure.name: each.criterion.limit
        for each in declared
        if each.grouping is requirement.grouping
        and each.strata is None
        and each.measure.positive in (None, favourable)
    }
    criteria = [Criterion(metric=name, tolerance=limits.get(name)) for name in TITLES]
    return [Requirement(requirement.grouping, each, each.measure) for each in criteria]


def newly_isolated(before: System, after: System) -> np.ndarray:
    """Flags the cases that had links, and are left with none."""
    scored = before.graph.scored
    return (after.degree[:scored] == 0) & (before.graph.links.degree[:scored] > 0)


def isolates_many(lost: np.ndarray, requirement: Requirement) -> bool:
    """Returns whether the flagged cases are a serious share of any group."""
    groups = requirement.grouping.codes[: len(lost)] + 1
    shares = np.bincount(groups, lost) / np.maximum(np.bincount(groups), 1)
    return bool(shares.max() > SERIOUS_ISOLATION)
