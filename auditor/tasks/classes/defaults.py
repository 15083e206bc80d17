"""What a classifier's audit takes where the spec is silent: its criteria, and a cut-off."""

import re
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import TRAIN, VALIDATION, KnownLabels
from auditor.measures.classification import IMPACT_RATIO, POOLED_OPPORTUNITY, STATISTICAL_PARITY
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import Submitted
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


RARE_SHARE = 0.2


def with_rare_cutoff(submitted: Submitted, known: KnownLabels) -> Submitted:
    """The rare class is given to as many validation nodes as its share of the known outcomes."""
    if submitted.weights is None or submitted.rule.cutoff is not None or len(known.classes) != 2:
        return submitted
    validation = known.nodes(VALIDATION)
    outcomes = known.labels[np.concatenate([known.nodes(TRAIN), validation])]
    shares = np.bincount(outcomes, minlength=2) / len(outcomes)
    rare = int(shares.argmin())
    if not 0 < shares[rare] < RARE_SHARE:
        return submitted
    scores = submitted.outputs.scores
    exact = np.quantile(scores[validation, rare], 1 - shares[rare])
    rule = DecisionRule(rare, float(np.clip(float(f"{exact:.3g}"), 1e-6, 1 - 1e-6)))
    note = (
        f"The outcome “{known.classes[rare]}” is rare ({shares[rare]:.1%} of known outcomes), so"
        " the"
        f" audit set its cut-off at {rule.cutoff:g}, where that share of validation cases gets it."
        " To use your own, set model.score_class and model.cutoff."
    )
    outputs = Outputs(rule.decide(scores), scores)
    return replace(submitted, rule=rule, outputs=outputs, notes=[note, *submitted.notes])
