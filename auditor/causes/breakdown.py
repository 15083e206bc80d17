"""Sharing a part of the gap among named features or kinds of neighbour, by regression."""

import numpy as np
from scipy import sparse

from auditor.causes.columns import own_features
from auditor.causes.draws import Estimator
from auditor.graph.graph import Features, Graph, dense
from auditor.results.causes import Part
from auditor.tasks.classification.estimated_labels import neighbour_mean

MOST_COLUMNS = 30
MOST_PARTS = 8


def by_feature(graph: Graph, effects: np.ndarray, estimator: Estimator) -> list[Part]:
    """`effects` is what the better side's features add to each draw, over the worse side's."""
    draws = estimator.draws
    features = own_features(graph)
    positions = [each.position for each in features]
    differences = (graph.features[draws.nodes] - graph.features[draws.partners])[:, positions]
    signed = sparse.diags_array(draws.side.astype(float)) @ differences
    return _shares(
        effects, signed, np.full(len(effects), 0.5), [each.column for each in features], estimator
    )


def by_neighbour(
    graph: Graph, levels: np.ndarray, labels: np.ndarray, classes: list[str], estimator: Estimator
) -> list[Part]:
    """`levels` is each draw's mean result, whoever's features and number of links it has."""
    draws = estimator.draws
    links = graph.links
    if links.schema.typed:
        around, names = _by_link_type(graph, draws.nodes)
    else:
        # With the case's own outcome as the base, each kind is measured against a link to its like.
        kinds = (labels[:, None] == np.arange(len(classes))).astype(float)
        around = neighbour_mean(links)[draws.nodes] @ kinds
        around *= labels[draws.nodes][:, None] != np.arange(len(classes))
        names = [f"links to cases whose outcome is “{name}”" for name in classes]
    return _shares(levels, around, draws.side, names, estimator)


def _by_link_type(graph: Graph, nodes: np.ndarray) -> tuple[Features, list[str]]:
    """The mean features that each type of link brings to each node, and to its neighbours."""
    links = graph.links
    blocks = []
    names = []
    near = neighbour_mean(links)[nodes]
    for code, link_type in enumerate(links.schema.link_types):
        along = neighbour_mean(links.keeping(links.link_type == code))
        blocks += [sparse.csr_array(mean @ graph.features) for mean in (along[nodes], near @ along)]
        names += [f"links of the type “{link_type.name}”"] * (2 * graph.features.shape[1])
    return sparse.csr_array(sparse.hstack(blocks)), names


def _shares(
    results: np.ndarray, inputs: Features, signs: np.ndarray, names: list[str], estimator: Estimator
) -> list[Part]:
    """Each name’s slopes times the sides’ difference in its inputs, the largest first."""
    draws = estimator.draws
    pools = np.eye(draws.pool.max() + 1)[draws.pool]
    centred = results - pools @ np.linalg.lstsq(pools, results, rcond=None)[0]
    squares = np.asarray((inputs * inputs).mean(axis=0)).ravel()
    strength = np.abs((inputs.T @ centred) * (inputs.T @ (signs * draws.weights))) / np.maximum(
        squares, 1e-12
    )
    kept = [
        at for at in np.argsort(-strength, kind="stable")[:MOST_COLUMNS] if strength[at] > 1e-12
    ]
    if not kept:
        return []
    values = dense(inputs[:, kept]).astype(float)
    design = values - pools @ np.linalg.lstsq(pools, values, rcond=None)[0]
    scales = np.maximum(design.std(axis=0), 1e-12)
    inverse = np.linalg.pinv((design / scales).T @ (design / scales), rcond=1e-8) / np.outer(
        scales, scales
    )
    slopes = inverse @ design.T @ centred
    scores = np.zeros((draws.nodes.max() + 1, len(kept)))
    np.add.at(scores, draws.nodes, design * (centred - design @ slopes)[:, None])
    covariance = inverse @ scores.T @ scores @ inverse
    differences = (signs * draws.weights) @ values
    parts = []
    for name in dict.fromkeys(names[at] for at in kept):
        own = np.array([names[at] == name for at in kept])
        unsure = (own * differences) @ covariance @ (own * differences)
        parts.append(estimator.part(name, signs * (values[:, own] @ slopes[own]), max(unsure, 0)))
    return sorted(parts, key=lambda part: -abs(part.value))[:MOST_PARTS]
