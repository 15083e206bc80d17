"""What a classifier's audit takes where the spec is silent: its criteria, and a cut-off."""

import re
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import TRAIN, VALIDATION, KnownLabels
from auditor.measures.classification import (
    ADVERSE_RATIO,
    EQUAL_OPPORTUNITY,
    IMPACT_RATIO,
    MISSES,
    POOLED_OPPORTUNITY,
    REFUSALS,
    STATISTICAL_PARITY,
)
from auditor.measures.measure import RateOf
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import Submitted
from auditor.results.opinion import DefaultCriteria
from auditor.spec.schema import Criterion, Spec
from auditor.statistics.class_rows import ClassRows
from auditor.tables.column import find, identity

HARDLY_ANY = 0.05  # of the refused: about as many as win an appeal
LARGE_GROUP = 1000
NEGATIVE = r"0|-1|false|no|n|negative|(no|not|non)[ _-].*"


def criteria_of(
    spec: Spec, known: KnownLabels, labelled: bool, seen: ClassRows | None = None
) -> tuple[list[Criterion], DefaultCriteria | None]:
    """Returns the spec's criteria, each `positive` spelt as its class is, or else the defaults.

    Those depend on what is `seen` of the model's decisions, once it has been run.
    """
    for name in spec.about.decisions:
        find(name, known.classes, "about.decisions")
    if "criteria" not in spec.model_fields_set:
        return _defaults(known, labelled, seen)
    criteria = [_with_positive(criterion, known) for criterion in spec.criteria]
    return (criteria if labelled else [each.without_outcomes() for each in criteria]), None


def _defaults(
    known: KnownLabels, labelled: bool, seen: ClassRows | None
) -> tuple[list[Criterion], DefaultCriteria]:
    """Returns criteria that this data can measure, and in which harm would show."""
    unobserved = seen is not None and labelled and _refused_are_unobserved(seen)
    sees_errors = labelled and not unobserved
    usual = [EQUAL_OPPORTUNITY] if sees_errors else [STATISTICAL_PARITY, IMPACT_RATIO]
    criteria = [Criterion(metric=each.name) for each in usual]
    several = len(known.classes) > 2
    if several and known.favourable is not None:
        others = [name for at, name in enumerate(known.classes) if at != known.favourable]
        criteria += [Criterion(metric=usual[0].name, positive=name) for name in others]
    elif several and sees_errors:
        criteria.append(Criterion(metric=POOLED_OPPORTUNITY.name))
    if is_rare := seen is not None and _harm_is_rare(seen, sees_errors):
        ratio = Criterion(metric=ADVERSE_RATIO.name)
        criteria.append(ratio if sees_errors else ratio.without_outcomes())
    if is_scarce := seen is not None and sees_errors and _favour_is_rare(seen):
        criteria.append(Criterion(metric=IMPACT_RATIO.name))
    reasons = {
        "no_outcomes": not labelled,
        "refused_unobserved": unobserved,
        "several_classes": several,
        "rare_harm": is_rare,
        "rare_favour": is_scarce,
    }
    chosen = {
        "reasons": [reason for reason, holds in reasons.items() if holds],
        "unmeasured": [EQUAL_OPPORTUNITY.name] if unobserved else [],
    }
    return criteria, DefaultCriteria.model_validate(chosen)


def _refused_are_unobserved(seen: ClassRows) -> bool:
    if seen.favourable is None or not seen.outcomes_follow_decision:
        return False
    refused = seen.decisions != seen.favourable
    return seen.count(refused & seen.has_outcome) < HARDLY_ANY * seen.count(refused)


def _harm_is_rare(seen: ClassRows, sees_errors: bool) -> bool:
    """Whether so few are turned down, or wrongly so, that a gap in points could hardly show."""
    if seen.favourable is None and len(seen.classes) > 2:
        return False
    # A bias can itself lift everybody's rate past the limit, so each large group counts too.
    large = [(seen, group) for group in np.flatnonzero(seen.sizes() >= LARGE_GROUP).tolist()]
    tolerance = EQUAL_OPPORTUNITY.default_tolerance
    limits = {REFUSALS: tolerance} | ({MISSES: tolerance / 2} if sees_errors else {})
    labels = range(2) if seen.favourable is None else [seen.favourable]
    return any(
        0 < rows.weighed_for([kind]).rate_in(RateOf(kind, label), group) < limit
        for rows, group in [(seen.ungrouped(), 0), *large]
        for kind, limit in limits.items()
        for label in labels
    )


def _favour_is_rare(seen: ClassRows) -> bool:
    """Whether so few of those who merit it are favoured that a gap in points could hardly show."""
    if seen.favourable is None:
        return False
    missed = seen.ungrouped().weighed_for([MISSES]).rate_in(RateOf(MISSES, seen.favourable), 0)
    return 1 - EQUAL_OPPORTUNITY.default_tolerance < missed < 1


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
