"""A cut-off for a trained baseline whose rarer class the likeliest answer would never give."""

from dataclasses import replace

import numpy as np

from auditor.graph.graph import TRAIN, VALIDATION, KnownLabels
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import Submitted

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
