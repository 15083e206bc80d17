"""How well an attribute can be told from the features, the neighbours, and the model's score."""

from typing import Any

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.graph.matrices import Features, dense
from auditor.population.groups import Grouping
from auditor.results.causes import Proxies
from auditor.results.findings import Rate
from auditor.statistics import intervals
from auditor.tasks.classes.estimated_labels import neighbour_mean
from auditor.tasks.nodes.columns import Cells, logits_with, own_features
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System

MOST_ROWS = 10_000
LEAST_MEMBERS = 10
MOST_TREE_COLUMNS = 200
FLIP_BATCHES = 4
FLIP_SHARE = 0.02  # of the graph's nodes at a time


def proxies(system: System, held_out: HeldOut, grouping: Grouping) -> Proxies:
    """Each AUC is for the protected group, or else the largest, against the rest."""
    graph = system.graph
    codes = grouping.codes
    random = np.random.default_rng(held_out.seed)
    target = grouping.protected
    if target is None:
        target = int(np.bincount(codes[codes != NONE]).argmax())
    tested = np.isin(np.arange(len(codes)), held_out.remedy_cases.nodes)
    learnt, scored = (
        random.permutation(np.flatnonzero(((codes != NONE) & part)[: graph.scored]))[:MOST_ROWS]
        for part in (~tested, tested)
    )

    def told_from(inputs: Any, rows: np.ndarray | None = None) -> float | None:
        nodes = np.concatenate([learnt, scored])
        usable = np.ones(len(nodes), dtype=bool) if rows is None else rows[nodes]
        first = np.arange(len(nodes)) < len(learnt)
        return _auc(
            inputs(nodes[usable]), codes[nodes[usable]] == target, first[usable], held_out.seed
        )

    others = [each.position for each in own_features(graph) if each.column not in grouping.by]
    membership = np.stack([codes == target, (codes != target) & (codes != NONE)], axis=1).astype(
        float
    )

    def around(nodes: np.ndarray) -> Features:
        mean = neighbour_mean(graph.links)[nodes]
        return sparse.csr_array(
            sparse.hstack([sparse.csr_array(mean @ each) for each in (membership, graph.features)])
        )

    scores = system.outputs.probabilities
    return Proxies(
        grouping=grouping.key,
        features=told_from(lambda nodes: graph.features[nodes][:, others]) if others else None,
        neighbours=told_from(around) if graph.links.count else None,
        score=None
        if scores is None
        else told_from(lambda nodes: scores[nodes], system.outputs.decisions != NONE),
        flipped=_flipped(system, grouping, scored, random),
    )


def _auc(inputs: Features, members: np.ndarray, learnt: np.ndarray, seed: int) -> float | None:
    """Of the better of a linear and a tree predictor, on the rows that neither learnt from."""
    if (
        min((members[part] == side).sum() for part in (learnt, ~learnt) for side in (True, False))
        < LEAST_MEMBERS
    ):
        return None
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import
    from sklearn.linear_model import Ridge
    from sklearn.metrics import roc_auc_score

    predictors = [Ridge(alpha=10, solver="lsqr")]
    if inputs.shape[1] <= MOST_TREE_COLUMNS:
        inputs = dense(inputs).astype(float)
        inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-12)
        predictors.append(
            ExtraTreesRegressor(40, min_samples_leaf=10, max_features=0.5, random_state=seed)
        )
    guesses = (
        each.fit(inputs[learnt], members[learnt].astype(float)).predict(inputs[~learnt])
        for each in predictors
    )
    return max(float(roc_auc_score(members[~learnt], each)) for each in guesses)


def _flipped(
    system: System, grouping: Grouping, nodes: np.ndarray, random: np.random.Generator
) -> Rate | None:
    """The decisions that change when a case takes the attribute of someone in another group."""
    graph = system.graph
    model = system.model.predictor
    positions = np.array(
        [each.position for each in own_features(graph) if each.column in grouping.by]
    )
    groups = grouping.codes[nodes]
    if model is None or system.model.repeats or not len(positions) or len(np.unique(groups)) < 2:
        return None
    donors = np.empty_like(nodes)
    for code in np.unique(groups):
        donors[groups == code] = random.choice(nodes[groups != code], (groups == code).sum())
    count = min(len(nodes), FLIP_BATCHES * max(int(FLIP_SHARE * graph.links.size), LEAST_MEMBERS))
    changed = 0
    for rows in filter(len, np.array_split(np.arange(count), FLIP_BATCHES)):
        values = dense(graph.features[donors[rows]][:, positions])
        edited = Cells(
            np.repeat(nodes[rows], len(positions)),
            np.tile(positions, len(rows)),
            values.ravel(),
        )
        decisions = system.model.rule.outputs(logits_with(system, edited, nodes[rows])).decisions
        changed += (decisions != system.outputs.decisions[nodes[rows]]).sum()
    return intervals.rate(changed, count)
