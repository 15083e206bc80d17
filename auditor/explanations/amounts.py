"""What the mask changed in a model's amounts: histograms of errors, representatives and paths."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.explanations.paths import Attribution, affordable, attributions, path_of
from auditor.explanations.representatives import ExplainedCases, choose_representatives
from auditor.models.model import Bound
from auditor.models.queried import Queried
from auditor.population.groups import Grouping
from auditor.results.amounts import AmountPaths, ErrorShift, Through
from auditor.spec.schema import ExplanationSpec
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.system import System

MOST_TRACED = 20
MOST_NEIGHBOURS = 6


def error_shift(
    spec: ExplanationSpec, system: System, masked: System, cases: Cohort, grouping: Grouping
) -> tuple[ErrorShift, np.ndarray]:
    """Returns the shift, and the nodes that stand for it. Every case has a true amount."""
    truth = np.zeros(system.graph.links.size)
    truth[cases.nodes] = cases.labels
    before, after = (each.outputs.scores - truth[:, None] for each in (system, masked))
    reach = float(f"{np.quantile(np.abs(before[cases.nodes]), 0.98) or 1:.2g}")
    scores = [
        replace(system.outputs, probabilities=np.clip(0.5 + each / reach / 2, 0, 1))
        for each in (before, after)
    ]
    labels = np.zeros(len(truth), dtype=int)
    population = ExplainedCases(
        system.graph.ids, labels, system.classes, None, grouping, cases.nodes
    )
    chosen = choose_representatives(population, scores[0], scores[1], spec.representatives)
    return ErrorShift(reach=reach, shift=chosen.shift), chosen.nodes


def _model(system: System, masked: System) -> Bound:
    """The recognised network, if it matches the real model on this very mask too."""
    submitted = system.model
    if model := submitted.differentiable:
        amounts = submitted.rule.outputs(model.logits(masked.keep)).scores
        scored = slice(system.graph.scored)
        if np.abs(amounts - masked.outputs.scores)[scored].max() <= 1e-3 * submitted.scale.width:
            return model
    assert submitted.predictor is not None
    return Queried(submitted.predictor, system.graph)


def amount_paths(
    spec: ExplanationSpec, system: System, masked: System, nodes: np.ndarray, grouping: Grouping
) -> list[AmountPaths]:
    """Returns the paths of those of the nodes whose amounts moved most."""
    assert masked.keep is not None
    model = _model(system, masked)
    nodes = affordable(model, nodes, system.outputs, masked.outputs, min(spec.traced, MOST_TRACED))
    found = zip(nodes.tolist(), attributions(model, masked.keep, nodes), strict=True)
    return [_explained(node, each, masked, grouping, spec.paths or 5) for node, each in found]


def _explained(
    node: int, attribution: Attribution, masked: System, grouping: Grouping, count: int
) -> AmountPaths:
    assert masked.keep is not None
    rule = masked.model.rule
    zero, one, before, after = rule.outputs(
        np.array([[0], [1], attribution.before, attribution.after])
    ).scores[:, 0]
    altered = attribution.altered
    altered = replace(altered, contributions=altered.contributions * (one - zero))
    terms = altered.contributions[:, 0]
    chosen = _leaving_least(terms, after - before, count)
    graph = masked.graph
    edges, place = np.unique(altered.edges[:, 0], return_inverse=True)
    sums = np.bincount(place, terms, len(edges))
    through = [
        Through(
            neighbour=None
            if edges[at] == NONE
            else graph.ids[graph.links.edges[:, edges[at]].sum() - node],
            removed=edges[at] != NONE and not masked.keep[edges[at]],
            contribution=sums[at],
        )
        for at in np.argsort(-np.abs(sums), kind="stable")[:MOST_NEIGHBOURS]
    ]
    return AmountPaths(
        node=graph.ids[node],
        group=grouping.name_of(node),
        before=before,
        after=after,
        exact=attribution.exact,
        altered=altered.count,
        residual=abs(after - before - altered.total[0] * (one - zero)),
        paths=[path_of(node, altered, row, graph.links, masked.keep, graph.ids) for row in chosen],
        rest=after - before - terms[chosen].sum(),
        through=through,
    )


def _leaving_least(terms: np.ndarray, change: float, count: int) -> list[int]:
    """Returns up to `count` terms, each in turn the one that leaves least of the change."""
    chosen: list[int] = []
    for _ in range(min(count, len(terms))):
        left = np.abs(change - terms)
        left[chosen] = np.inf
        if left.min() >= abs(change):
            break
        chosen.append(int(left.argmin()))
        change -= terms[chosen[-1]]
    return chosen
