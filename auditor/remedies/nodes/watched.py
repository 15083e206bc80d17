"""The side effects that are watched whatever the spec declares."""

from collections.abc import Iterable, Sequence

from auditor.measures import classification
from auditor.spec.schema import Criterion
from auditor.tasks.requirement import Requirement

TITLES = {
    classification.FALSE_POSITIVE_RATE.name: "False-positive gap",
    classification.IMPACT_RATIO.name: "Impact ratio",
    classification.CALIBRATION_GAP.name: "Calibration gap at equal scores",
}


def watched(
    requirement: Requirement,
    declared: Sequence[Requirement],
    favourable: int | None,
    names: Iterable[str] = TITLES,
) -> list[Requirement]:
    """Returns the watched criteria under one requirement's grouping, at any declared tolerance."""
    limits = {
        each.measure.name: each.criterion.limit
        for each in declared
        if each.grouping is requirement.grouping
        and each.strata is None
        and each.measure.positive in (None, favourable)
    }
    criteria = [Criterion(metric=name, tolerance=limits.get(name)) for name in names]
    return [Requirement(requirement.grouping, each, each.measure) for each in criteria]
