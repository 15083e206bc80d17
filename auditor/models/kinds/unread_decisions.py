"""Refusing to audit a score's decisions where the table shows that others were made."""

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.spec.model import DECISION_COLUMNS
from auditor.spec.schema import Spec
from auditor.tables.column import MISSING, identity
from auditor.tables.table import Table


def check_unread_decisions(table: Table, spec: Spec, decided: np.ndarray) -> None:
    """`decided` is what is being audited, for each row. The column may be in any words."""
    if spec.model.decision or spec.model.by_score_alone:
        return
    used = [spec.data.label, spec.model.score, *(name for each in spec.groups for name in each.by)]
    table = table.spelled_like(used).spelled_like([*used, *DECISION_COLUMNS])
    for name in DECISION_COLUMNS:
        if name in used or name not in table.names:
            continue
        if count := _rows_at_odds(table, name, decided):
            raise InputError(
                f"{table.file} has a column `{name}` that disagrees with what the model's outputs"
                f" give, in {count:,} of its rows or more. To audit the decisions that were made,"
                f" set model.decision: {name}. To leave them out, set model.by_score_alone: true."
            )


def _rows_at_odds(table: Table, name: str, decided: np.ndarray) -> int:
    """The rows whose decision is not the usual one for their value in that column."""
    codes, values = table.column(name, "model.decision").distinct
    filled = ~values.map(identity).isin(MISSING).to_numpy()[codes] & (decided != NONE)
    counts = np.zeros((len(values), decided.max() + 1), dtype=np.int64)
    rows = 1 if table.copies is None else table.copies[filled]
    np.add.at(counts, (codes[filled], decided[filled]), rows)
    return int(counts.sum() - counts.max(axis=1).sum())
