"""The criteria that a classifier is audited by, with the spec's defaults filled in."""

import re

from auditor.errors import InputError
from auditor.graph.graph import KnownLabels
from auditor.measures.classification import IMPACT_RATIO, POOLED_OPPORTUNITY, STATISTICAL_PARITY
from auditor.spec.schema import Criterion, Spec
from auditor.tables.column import find, identity

NEGATIVE = r"0|-1|false|no|n|negative|(no|not|non)[ _-].*"


def pools_classes(spec: Spec, known: KnownLabels, labelled: bool) -> bool:
    """Whether pooled opportunity is added. The worst of several classes is rarely decided."""
    several = len(known.classes) > 2 and known.favourable is None
    return several and labelled and "criteria" not in spec.model_fields_set


def criteria_of(spec: Spec, known: KnownLabels, labelled: bool) -> list[Criterion]:
    """The criteria, with each `positive` spelt as its class is."""
    for name in spec.about.decisions:
        find(name, known.classes, "about.decisions")
    if not labelled and "criteria" not in spec.model_fields_set:
        return [Criterion(metric=each.name) for each in (STATISTICAL_PARITY, IMPACT_RATIO)]
    criteria = [_with_positive(criterion, known) for criterion in spec.criteria]
    if pools_classes(spec, known, labelled):
        criteria.append(Criterion(metric=POOLED_OPPORTUNITY.name))
    return criteria


def _with_positive(criterion: Criterion, known: KnownLabels) -> Criterion:
    classes = known.classes
    if criterion.positive is not None:
        if not all(kind.per_class for kind in criterion.measure.kinds):
            raise InputError(f"criteria.positive: {criterion.metric} is over all classes at once.")
        positive = classes[find(criterion.positive, classes, "criteria.positive")]
        return criterion.model_copy(update={"positive": positive})
    if not criterion.measure.names_positive or known.favourable is None or len(classes) != 2:
        return criterion
    favourable, other = classes[known.favourable], classes[1 - known.favourable]
    if re.fullmatch(NEGATIVE, identity(favourable)):
        raise InputError(
            f"criteria: {criterion.metric} could be of either class, as the favourable one is"
            f" {favourable!r}. Add `positive: {other}` to measure those who are flagged, rightly or"
            f" wrongly, or `positive: {favourable}` to measure those who are cleared."
        )
    return criterion
