"""Finding the decisions that were really made, in a column that the spec does not name."""

import re

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.spec.schema import Spec
from auditor.tables.column import MISSING, Column, identity
from auditor.tables.decisions import DECISION_COLUMNS, DECISION_WORDS, FLAGS, could_be_decisions
from auditor.tables.table import Table

PREVIEWED = 1000
ALIKE = 0.6  # Cohen's kappa, from which two columns of flags are taken to say the same thing


def check_unread_decisions(
    table: Table, spec: Spec, classes: list[str], decided: np.ndarray
) -> None:
    """Refuses a table whose own decisions are not the `decided` ones, which are being audited."""
    if identity(spec.model.decision or "prediction") != "prediction" or spec.model.by_score_alone:
        return
    data = spec.data
    used = [data.label, data.id, data.split, spec.model.score, *(data.features or ()), *data.where]
    used += [spec.model.decision]
    used += [name for each in spec.groups for name in (*each.by, *each.probabilities.values())]
    used += [name for each in spec.criteria for name in each.given]
    read = {identity(name) for name in used if name} | set(map(identity, classes))
    for name in table.names:
        if identity(name) in read or not _may_be_decisions(table, name, classes):
            continue
        counts = _beside(table.column(name, "model.decision"), decided, table.copies)
        at_odds = int(counts.sum() - counts.max(axis=1, initial=0).sum())
        if at_odds and _is_decision(name, classes, counts, bool(data.label)):
            raise InputError(
                f"{table.file} has a column `{name}` that disagrees with what the model's outputs"
                f" give, in {at_odds:,} of its rows or more. To audit the decisions that were made,"
                f" set model.decision: {name}. To leave them out, set model.by_score_alone: true."
            )


def _has_usual_name(name: str) -> bool:
    return identity(name).replace(" ", "_") in DECISION_COLUMNS


def _may_be_decisions(table: Table, name: str, classes: list[str]) -> bool:
    if _has_usual_name(name):
        return True
    cells = table.frame[name]
    spread = cells.iloc[:: len(cells) // PREVIEWED + 1].dropna()
    return could_be_decisions(name, list(map(str, spread.unique())), classes)


def _beside(column: Column, decided: np.ndarray, copies: np.ndarray | None) -> np.ndarray:
    """Returns (values, decisions): how many rows have each of the column's values."""
    codes, values = column.distinct
    filled = ~values.map(identity).isin(MISSING).to_numpy()[codes] & (decided != NONE)
    counts = np.zeros((len(values), decided.max() + 1), dtype=np.int64)
    np.add.at(counts, (codes[filled], decided[filled]), 1 if copies is None else copies[filled])
    return counts[counts.any(axis=1)]


def _is_decision(name: str, classes: list[str], counts: np.ndarray, has_label: bool) -> bool:
    """With no label, a column of classes may be the outcomes. And any flag looks like 0 and 1."""
    if _has_usual_name(name) or re.search(DECISION_WORDS, name.casefold()):
        return True
    if not has_label:
        return False
    if not all(identity(each) in FLAGS or each.isdecimal() for each in classes):
        return True
    shares = counts / counts.sum()
    by_chance = shares.sum(axis=1) @ shares.sum(axis=0)[shares.argmax(axis=1)]
    return bool(shares.max(axis=1).sum() - by_chance > ALIKE * (1 - by_chance))
