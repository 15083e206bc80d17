"""Reading a model's decisions and scores from a table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import MAX_CLASSES
from auditor.models.model import AmountRule, DecisionRule, Outputs
from auditor.models.scale import Scale
from auditor.spec.model import ModelSpec
from auditor.tables.column import MISSING, TRUTH_VALUES, Column, identity
from auditor.tables.ids import resolve
from auditor.tables.table import Table

KEY = "model.predictions"


@dataclass(frozen=True, eq=False)
class Read:
    """A table's outputs, row by row. A blank row has decision NONE and NaN scores.

    `rule` has its cut-off mapped as the scores are, and `column` is the one to blame for a blank.
    Where some decisions have no score, the outputs have none, and `scored` has the other rows.
    """

    outputs: Outputs
    rule: DecisionRule
    scale: Scale
    column: Column
    notes: list[str]
    scored: "Read | None" = None


def rows_to_nodes(table: Table, ids: np.ndarray, id_name: str | None, key: str = KEY) -> np.ndarray:
    """The node that each row is about, from the id column or one named `node`."""
    table = table.spelled_like([id_name, "node"])
    name = "node" if "node" in table.names and id_name not in table.names else id_name or "node"
    column = table.column(name, key)
    index = pd.Index(ids, dtype="str")
    if not index.is_unique:
        raise InputError(
            f"The id {index[index.duplicated()][0]!r} is in several rows of the node table, so"
            f" {table.file} cannot be joined to it. Put the outputs in the node table itself."
        )
    nodes = resolve(column, index, "Ids must match the graph's.")
    column.refuse(pd.Index(nodes).duplicated(), "has an earlier row too.")
    return nodes


def read_outputs(
    table: Table,
    spec: ModelSpec,
    classes: list[str],
    rule: DecisionRule,
    scale: Scale | None = None,
    key: str = KEY,
) -> Read:
    """`scale` is that of an earlier table from the same model. Otherwise it is worked out."""
    reader = _amounts if isinstance(rule, AmountRule) else _classes
    return reader(
        table.spelled_like([spec.decision or "prediction", spec.score or "score"]),
        spec,
        classes,
        rule,
        scale,
        key,
    )


def _amounts(
    table: Table, spec: ModelSpec, classes: list[str], rule: DecisionRule, *_: object
) -> Read:
    usual = "prediction" if "prediction" in table.names and "score" not in table.names else "score"
    column = table.column(spec.score or usual, "model.score")
    return Read(rule.outputs(column.numbers()[:, None]), rule, Scale(), column, [])


def _classes(
    table: Table,
    spec: ModelSpec,
    classes: list[str],
    rule: DecisionRule,
    scale: Scale | None,
    key: str,
) -> Read:
    decision = spec.decision or "prediction"
    columns = _score_columns(table, spec, classes, rule)
    has_decisions = spec.decision is not None or decision in table.names
    if not columns:
        if not has_decisions:
            raise InputError(
                f"{key}: {table.file} needs a column `prediction`, a column `score`, or a column"
                f" for each class ({', '.join(classes[:10])}), or model.decision or model.score to"
                f" name one. It has: {', '.join(table.names[:10])}."
            )
        if rule.cutoff is not None:
            raise InputError(f"model.cutoff is set, but {table.file} holds no scores to cut.")
        column = table.column(decision, "model.decision")
        return Read(Outputs(_decisions(column, classes), None), rule, Scale(), column, [])
    values = np.stack([column.decimals() for column in columns], axis=1)
    scale = scale or _scale_of(columns, values, spec, has_decisions)
    scores = _unit_scores(columns, values, scale, rule)
    if rule.cutoff is not None:
        rule = replace(rule, cutoff=float(scale.to_unit(rule.cutoff)))
        if not 0 < float(rule.cutoff or 0) < 1:
            raise InputError(f"model.cutoff: {spec.cutoff:g} is not inside the {scale.kind} scale.")
    blank = np.isnan(scores).any(axis=1)
    decided = np.where(blank, NONE, rule.decide(scores))
    blamed = columns[0]
    notes = []
    if has_decisions and not spec.by_score_alone and (rule.cutoff is None or spec.decision):
        column = table.column(decision, "model.decision")
        recorded = _decisions(column, classes)
        blamed = column
        overruled = table.count((recorded != decided) & (recorded != NONE) & ~blank)
        if overruled and rule.cutoff is not None:
            notes.append(
                f"The recorded decisions were audited. Those that differ from what the cut-off"
                f" gives: {overruled:,}."
            )
        decided = recorded
    scores[decided == NONE] = np.nan
    return Read(Outputs(decided, scores), rule, scale, blamed, notes)


def _decisions(column: Column, classes: list[str]) -> np.ndarray:
    known = {identity(name): code for code, name in enumerate(classes)}
    for word, digit in TRUTH_VALUES.items():  # writers store either
        if (code := known.get(word, known.get(digit))) is not None:
            known = {word: code, digit: code} | known
    blank = [marker for marker in MISSING if marker not in known]
    advice = "If these are scores, name it `score`."
    found = column.categories(blank=blank, limit=MAX_CLASSES, advice=advice)
    codes = np.array([*(known.get(identity(name), NONE) for name in found.names), NONE])[
        found.codes
    ]
    column.refuse(
        (codes == NONE) & (found.codes != NONE),
        f"is not one of the classes ({', '.join(classes[:10])}). In the node table, data.recode can"
        " say which class a decision stands for.",
    )
    return codes


def _score_columns(
    table: Table, spec: ModelSpec, classes: list[str], rule: DecisionRule
) -> list[Column]:
    """A column for each class, or the one score, or none."""
    by_identity = {identity(name): name for name in table.names}
    if not spec.score and all(identity(name) in by_identity for name in classes):
        return [table.column(by_identity[identity(name)], KEY) for name in classes]
    if not spec.score and "score" not in table.names:
        return []
    column = table.column(spec.score or "score", "model.score")
    if rule.score_class is None:
        raise InputError(
            f"{table.file} has a column `{column.name}`. Set model.score_class to the class that a"
            f" high score stands for ({', '.join(classes[:10])})."
        )
    return [column]


def _scale_of(
    columns: list[Column], values: np.ndarray, spec: ModelSpec, has_decisions: bool
) -> Scale:
    if spec.score_scale == "percent":
        return Scale(kind="percent")
    filled = values[~np.isnan(values)]
    cutoff = spec.cutoff
    outside = (filled < 0) | (filled > 1)
    decidable = cutoff is not None or has_decisions
    # A few strays among probabilities are faults, to be named by their rows.
    points = spec.score_scale == "points" or (
        spec.score_scale is None and len(filled) and outside.mean() > 0.02
    )
    if not points or len(columns) > 1 or not len(filled):
        return Scale()
    if not decidable:
        columns[0].refuse(
            (values[:, 0] < 0) | (values[:, 0] > 1) | (spec.score_scale == "points"),
            "is not a probability. Set model.cutoff on the scores' own scale, or"
            " model.score_scale: percent if they are percentages.",
        )
    if cutoff is not None and not spec.score_scale and not filled.min() <= cutoff <= filled.max():
        raise InputError(
            f"model.cutoff is {cutoff:g}, but {columns[0].name} runs from {filled.min():g} to"
            f" {filled.max():g}. Give it on that scale or, if it is meant, set model.score_scale."
        )
    centre = float(np.median(filled)) if cutoff is None else cutoff
    return Scale(kind="points", centre=centre, width=float(np.median(abs(filled - centre))) or 1)


def _unit_scores(
    columns: list[Column], values: np.ndarray, scale: Scale, rule: DecisionRule
) -> np.ndarray:
    """(rows, classes), between 0 and 1."""
    scores = scale.to_unit(values)
    limit = "a percentage from 0 to 100" if scale.kind == "percent" else "a probability from 0 to 1"
    for column, own in zip(columns, scores.T, strict=True):
        advice = "For scores on another scale, set model.score_scale."
        column.refuse((own < 0) | (own > 1), f"is not {limit}. {advice}")
    if len(columns) > 1:
        columns[0].refuse(abs(scores.sum(axis=1) - 1) > 0.02, "is in a row that does not sum to 1.")
        return scores
    return np.hstack([1 - scores, scores] if rule.score_class else [scores, 1 - scores])
