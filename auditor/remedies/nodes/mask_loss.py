"""What a mask or a link rule is fitted to, and the weights of its loss."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import TEST, TRAIN, VALIDATION
from auditor.measures.measure import RateOf
from auditor.results.record import Skipped
from auditor.statistics.gaps import summed_gaps
from auditor.tables.column import find
from auditor.tasks.nodes.development import Development
from auditor.tasks.requirement import Requirement


@dataclass(frozen=True)
class LossWeights:
    """Of cross-entropy, l1, the gaps in scores and in decisions, and the share of links removed."""

    entropy: float
    pairwise: float
    scores: float
    decisions: float
    removal: float


# In the order in which `mitigation.candidates` takes them.
SETTINGS = {
    "Balanced mask": LossWeights(entropy=4, pairwise=1, scores=1.5, decisions=1.5, removal=0.5),
    "Gentle mask": LossWeights(entropy=8, pairwise=1, scores=1, decisions=0.5, removal=1),
    "Strong mask": LossWeights(entropy=2, pairwise=1, scores=2, decisions=2, removal=0.4),
    "Decision mask": LossWeights(entropy=2, pairwise=0.5, scores=1, decisions=3, removal=0.25),
    "Sparse mask": LossWeights(entropy=2, pairwise=1, scores=2, decisions=1, removal=1.5),
    "Strongest mask": LossWeights(entropy=0.5, pairwise=1, scores=4, decisions=4, removal=0.25),
}
ARTICLE_L2 = LossWeights(entropy=1, pairwise=0, scores=1, decisions=0, removal=0)


@dataclass(frozen=True, eq=False)
class Target:
    """`labels` is (nodes, classes), known or estimated. It and `groups` follow `nodes`.

    `class_weights` is λ in Eq. 9, and `offsets` moves the logits to the decision cut-off.
    """

    nodes: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    rates: list[RateOf]
    class_weights: np.ndarray
    offsets: np.ndarray


def fitted_nodes(requirement: Requirement, development: Development) -> np.ndarray:
    """The nodes whose scores and groups a fit may see, with estimated labels.

    The model has memorised its training nodes, so their gaps are not the ones to close. But a
    selection rate needs no label, and would be scored on just what it was fitted to.
    """
    if development.in_sample:
        return development.validation.nodes
    left_out = [TRAIN] if requirement.measure.needs_outcomes else [TEST, VALIDATION]
    if development.spec.data.sees_earlier_labels:  # so a test case's score rests on test labels
        left_out.append(TEST)
    split = development.known.split[: development.submitted.graph.scored]
    return np.flatnonzero(~np.isin(split, left_out))


def target_for(requirement: Requirement, development: Development) -> Target | Skipped:
    """What removing links should achieve for this requirement, or why nothing can be fitted."""
    known = development.known
    system = development.submitted
    judged = development.validation.class_rows(system.outputs, requirement)
    nodes = fitted_nodes(requirement, development)
    defined = (
        len(judged.labelled()) and summed_gaps(judged, requirement.measure).decision_gap is not None
    )
    if not defined or not len(nodes):
        return Skipped(reason="there are too few validation nodes to choose a mask by")
    if not system.graph.links.removable.any():
        return Skipped(reason="the graph has no edges to remove")
    if development.in_sample:
        labels = np.eye(len(known.classes), dtype=np.float32)[development.validation.labels]
    else:
        labels = development.estimated_labels[nodes]
    class_weights = np.ones(len(known.classes))
    for name, weight in development.spec.mitigation.class_weights.items():
        class_weights[find(name, known.classes, "mitigation.class_weights")] = weight
    rates = requirement.measure.fitted_rates(len(known.classes), known.favourable)
    offsets = system.model.rule.offsets(len(known.classes))
    return Target(nodes, labels, requirement.grouping.codes[nodes], rates, class_weights, offsets)
