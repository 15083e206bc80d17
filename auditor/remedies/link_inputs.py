"""What a link rule knows of a link: the model's view of its two ends, and no label or group."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from auditor.graph.graph import Links
from auditor.tasks.classification.estimated_labels import neighbour_mean
from auditor.tasks.classification.system import System


@dataclass(frozen=True, eq=False)
class LinkInputs:
    """`nodes` is (nodes, inputs), `pairs` is (links, inputs), and `ends` is (2, links).

    A link that runs both ways alike has its more thinly connected end first.
    """

    nodes: Any
    pairs: Any
    ends: Any


def lent(links: Links, values: np.ndarray) -> np.ndarray:
    """The values, with each node that is not scored given the mean of the nearest that are."""
    known = links.node_type == links.schema.scored
    if known.all():
        return values
    values = values.copy()
    mean = neighbour_mean(links)
    for _ in links.schema.node_types:
        share = mean @ known.astype(np.float32)
        reached = ~known & (share > 0)
        values[reached] = (mean @ (values * known[:, None]))[reached] / share[reached, None]
        known = known | reached
    return values


def link_inputs(links: Links, scores: np.ndarray, alone: np.ndarray) -> LinkInputs:
    """From the model's probabilities with all the links and with none, each (nodes, classes)."""
    scores = lent(links, scores)
    alone = lent(links, alone)
    around = neighbour_mean(links) @ scores
    degree = np.log1p(links.degree)[:, None] - 1.5
    ends = links.edges
    if not links.directed:
        sided = np.array([each.forwards != each.backwards for each in links.schema.link_types])
        rank = links.degree + scores.max(axis=1).round(4) / 2
        ends = np.where(sided[links.link_type] | (rank[ends[0]] <= rank[ends[1]]), ends, ends[::-1])
    first, second = ends
    agreements = [
        np.einsum("ij,ij->i", left[first], right[second])
        for left in (scores, alone)
        for right in (scores, alone)
    ]
    types = np.eye(len(links.schema.link_types), dtype=np.float32)[links.link_type]
    own = np.einsum("ij,ij->i", scores, alone)[:, None]
    nodes = np.hstack([scores, alone, around, degree, own, scores.max(axis=1, keepdims=True)])
    pairs = np.hstack([2 * np.stack(agreements, axis=1) - 1, types])
    return LinkInputs(nodes.astype(np.float32), pairs.astype(np.float32), ends)


def inputs_of(system: System) -> LinkInputs:
    """Runs the model once with no removable link."""
    scores = system.submitted.outputs.scores.astype(np.float32)
    return link_inputs(system.graph.links, scores, softmax(system.logits_alone, axis=1))


def link_logits(weights: dict[str, Any], inputs: LinkInputs) -> Any:
    """The scorer, on arrays or on tensors. It has one hidden layer."""
    first = (inputs.nodes @ weights["first"])[inputs.ends[0]]
    second = (inputs.nodes @ weights["second"])[inputs.ends[1]]
    hidden = first + second + inputs.pairs @ weights["pair"]
    return hidden.clip(min=0) @ weights["out"] + weights["bias"]
