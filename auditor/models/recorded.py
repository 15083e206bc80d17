"""Decisions or scores that a model's owner recorded in a table."""

from typing import Any, Self

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.graph.column import Column, find, identity
from auditor.graph.graph import NONE, TEST, Graph, KnownLabels
from auditor.graph.ids import resolve
from auditor.graph.source import MAX_CLASSES, Source
from auditor.graph.table import Table, table_of
from auditor.models.model import DecisionRule, Outputs
from auditor.models.submitted import ModelKind, Submitted
from auditor.spec.loader import Request
from auditor.work import Work

REPRODUCED_WITHIN = 1e-3


class Recorded(ModelKind):
    """Outputs alone, without the model that gave them."""

    @classmethod
    def of(cls, request: Request, in_memory: Any) -> Self | None:
        return cls(request) if request.spec.model.predictions else None

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        rule = self.rule(known.classes)
        outputs = read_recorded(self.request, source.ids, known, rule)
        kind = "decisions" if outputs.probabilities is None else "scores"
        return Submitted("recorded", f"recorded {kind}, without the model", rule, outputs)


def check_reproduced(ours: Outputs, theirs: Outputs, ids: np.ndarray) -> str:
    """A note that the model gives its owner's recorded outputs. Refuses it if it does not."""
    nodes = np.flatnonzero(theirs.decisions != NONE)
    if theirs.probabilities is None:
        errors = (ours.decisions != theirs.decisions)[nodes].astype(float)
    else:
        errors = np.abs(ours.scores - theirs.probabilities)[nodes].max(axis=1)
    if (wrong := errors > REPRODUCED_WITHIN).any():
        raise InputError(
            f"The model does not reproduce model.predictions: {wrong.sum():,} of {len(nodes):,} "
            f"nodes differ, node {ids[nodes[errors.argmax()]]!r} by {errors.max():.3g}. Check the "
            "weights, the order and scaling of data.features, model.classes and data.directed."
        )
    return f"The model reproduced the owner’s {len(nodes):,} recorded outputs to within 0.001."


def read_recorded(
    request: Request, ids: np.ndarray, known: KnownLabels, rule: DecisionRule
) -> Outputs:
    """Nodes without a row get decision NONE and NaN scores. Every test node must have one."""
    data = request.spec.data
    key = "model.predictions"
    classes = known.classes
    needed = np.flatnonzero(known.split == TEST)
    table = table_of(request, str(request.spec.model.predictions)).with_header()
    id_name = "node" if "node" in table.names and data.id not in table.names else data.id or "node"
    id_column = table.column(id_name, key)
    nodes = resolve(id_column, pd.Index(ids, dtype="str"), "Ids must match the graph's.")
    id_column.refuse(pd.Index(nodes).duplicated(), "has an earlier row too.")
    if len(absent := np.setdiff1d(needed, nodes)):
        raise InputError(
            f"{table.file} has no row for {len(absent):,} of the test nodes, such as "
            f"{ids[absent[0]]!r}. Add them, or mark the nodes to be audited with data.split."
        )
    scores = _scores(table, classes, rule)
    if "prediction" in table.names and (scores is None or rule.cutoff is None):
        decided = _decisions(table.column("prediction", key), classes)
    elif scores is not None:
        decided = rule.decide(scores)
    else:
        raise InputError(
            f"{key}: {table.file} needs a column `prediction`, a column `score`, or a column for "
            f"each class ({', '.join(classes[:10])}). It has: {', '.join(table.names[:10])}."
        )
    if scores is None and rule.cutoff is not None:
        raise InputError(f"model.cutoff is set, but {table.file} holds no scores to cut.")
    decisions, probabilities = np.full(len(ids), NONE), np.full((len(ids), len(classes)), np.nan)
    decisions[nodes] = decided
    if scores is None:
        return Outputs(decisions, None)
    probabilities[nodes] = scores
    return Outputs(decisions, probabilities)


def _decisions(column: Column, classes: list[str]) -> np.ndarray:
    found = column.categories(limit=MAX_CLASSES, advice="If these are scores, name it `score`.")
    known = [identity(name) for name in classes]
    valid = np.array([identity(name) in known for name in found.names] + [False])
    column.refuse(~valid[found.codes], f"is not one of the classes ({', '.join(classes[:10])}).")
    return np.array([find(name, classes, "model.predictions") for name in found.names])[found.codes]


def _scores(table: Table, classes: list[str], rule: DecisionRule) -> np.ndarray | None:
    by_identity = {identity(name): name for name in table.names}
    if all(identity(name) in by_identity for name in classes):
        columns = [
            table.column(by_identity[identity(name)], "model.predictions") for name in classes
        ]
        scores = np.stack([_probabilities(column) for column in columns], axis=1)
        columns[0].refuse(abs(scores.sum(axis=1) - 1) > 0.02, "is in a row that does not sum to 1.")
        return scores
    if "score" not in table.names:
        return None
    if rule.score_class is None:
        raise InputError(
            f"{table.file} has a column `score`. Set model.score_class to the class that it is "
            f"the probability of ({', '.join(classes[:10])})."
        )
    score = _probabilities(table.column("score", "model.predictions"))
    return np.stack([1 - score, score] if rule.score_class else [score, 1 - score], axis=1)


def _probabilities(column: Column) -> np.ndarray:
    values = column.numbers()
    column.refuse(~((values >= 0) & (values <= 1)), "is not a probability between 0 and 1.")
    return values
