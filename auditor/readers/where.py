"""The rows that `data.where` picks."""

import re
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import Source
from auditor.spec.data import DataSpec
from auditor.spec.schema import Spec
from auditor.tables.column import BLANKS, Categories, find, identity, same_value
from auditor.tables.periods import read_periods
from auditor.tables.table import Table

RATING = r"(?i)(.*[_ ])?(rating|stars|liked?|is_positive|thumbs?|vote|feedback|label|clicked|sign)"


def picked_rows(source: Source, spec: Spec) -> tuple[np.ndarray, np.ndarray] | None:
    """Flags the scored nodes that `data.where` picks, and those that a blank leaves unsure.

    A row whose group is blank is picked, as its group is then unknown. None picks every row.
    """
    if not spec.data.where:
        return None
    grouped = {identity(name) for each in spec.groups for name in each.by}
    listed, picked, possible = np.ones((3, source.scored.size), dtype=bool)
    for name, values in spec.data.where.items():
        having, blank = _having(source, name, values, is_period=name == spec.data.period)
        listed &= having
        picked &= having | (blank & (identity(name) in grouped))
        possible &= having | blank
    if not listed.any():
        raise InputError("data.where: no row has a listed value in every one of those columns.")
    return picked, possible & ~picked


def _having(
    source: Source, name: str, values: list[str], *, is_period: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Flags the rows with a listed value, and the blank ones.

    A period is named as the report names it, so a month picks all of its dates.
    """
    column = source.attributes.spelled_like([name]).column(name, "data.where")
    codes, texts = column.distinct
    blank = texts.map(identity).isin(("", *BLANKS)).to_numpy()[codes]
    names = list(texts)
    if is_period and not set(map(identity, values)) <= set(map(identity, names)):
        periods = read_periods(column)
        codes, names = periods.codes, periods.names
    wanted = {identity(names[find(value, names, f"data.where.{name}")]) for value in values}
    return np.isin(codes, [at for at, each in enumerate(names) if identity(each) in wanted]), blank


def counted_links(table: Table, spec: DataSpec, used: list[str]) -> tuple[Table, list[str]]:
    """Returns a recommender's links that count, and a note. `used` are the columns it reads.

    A column that may tell likes from dislikes is asked about, unless the spec has `where`.
    """
    if "where" not in spec.model_fields_set:
        for name in table.names:
            unread = name not in used and re.fullmatch(RATING, name)
            if unread and len(values := table.column(name, "data").distinct[1]) > 1:
                raise InputError(
                    f"{table.file} has a column {name!r}, and every row would count as a link that"
                    f" the user wanted. List the values that count, as in where: {{{name}:"
                    f" [{max(values)}]}} under data. If all rows count, write where: {{}}."
                )
    kept = np.ones(len(table.frame), dtype=bool)
    for name, wanted in spec.where.items():
        codes, texts = table.spelled_like([name]).column(name, "data.where").distinct
        kept &= texts.map(same_value).isin(list(map(same_value, wanted))).to_numpy()[codes]
    if kept.all():
        return table, []
    if not kept.any():
        raise InputError(f"data.where: no row of {table.file} has those values.")
    note = f"Rows of {table.file} that data.where leaves out: {(~kept).sum():,} of {len(kept):,}."
    return replace(table, frame=table.frame[kept], saved_index=None), [note]


def narrowed(found: Categories, picked: np.ndarray | None) -> Categories:
    """The categories of the picked rows alone, in the same order."""
    if picked is None:
        return found
    present = np.unique(found.codes[picked & (found.codes != NONE)])
    codes = np.where(picked & (found.codes != NONE), np.searchsorted(present, found.codes), NONE)
    return Categories(codes, [found.names[at] for at in present], found.notes)
