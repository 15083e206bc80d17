"""A user's table, whichever kind of file it came in."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.errors import InputError, suggestion
from auditor.notes import Note
from auditor.spec.loader import Request, sheet_of
from auditor.tables import parquet, workbook
from auditor.tables.column import (
    DECIMAL_COMMA,
    DECIMAL_POINT,
    THOUSANDS_OR_DECIMAL,
    Column,
    matches,
)
from auditor.tables.damage import reading
from auditor.tables.delimited import read_delimited
from auditor.tables.memory import MemoryLimit

UNNAMED_INDEX = "__index_level_0__"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by row number. Until `with_header`, its columns are named from "1".

    `saved_index` is the index of the pandas frame that the file was written from, if it had one.
    """

    file: str
    frame: pd.DataFrame
    named: bool
    declared_decimal: str | None = None
    saved_index: pd.Series | None = None
    notes: list[str] = field(default_factory=list)
    repeated: frozenset[str] = frozenset()  # folded names that head several different columns
    copies: np.ndarray | None = None  # in a tally, how many of the file's rows each one stands for

    def count(self, flags: np.ndarray) -> int:
        """How many of the file's rows are flagged."""
        return int(flags.sum() if self.copies is None else self.copies[flags].sum())

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def column(self, name: str, key: str) -> Column:
        """The column that the spec's `key` names."""
        if folded(name) in self.repeated:
            raise InputError(f"{self.file}: two columns are named {name!r}. Rename or exclude one.")
        if name in self.frame.columns:
            return Column(self.file, name, self.frame[name], self._decimal)
        if self.saved_index is not None and name == self.saved_index.name:
            return Column(self.file, name, self.saved_index)
        raise InputError(
            f"{key}: {self.file} has no column {name!r}. {suggestion(name, self.names)}"
        )

    def matching(self, wanted: list[str], key: str, never: Iterable[str | None] = ()) -> list[str]:
        """The columns that a list names. A wildcard takes the table's order, and skips `never`."""
        skipped = set(never)
        found = []
        for name in wanted:
            if name in self.frame.columns or not set(name) & set("*?"):
                found.append(name if name in self.frame.columns else self.column(name, key).name)
                continue
            matches = [ours for ours in self.names if fnmatch.fnmatchcase(ours, name)]
            if not matches:
                raise InputError(f"{key}: no column of {self.file} matches {name!r}.")
            found += [ours for ours in matches if ours not in skipped and ours not in found]
        return found

    def typed(self, text: Iterable[str | None] = ()) -> pd.DataFrame:
        """The rows for a team's own code, with numbers as numbers, except in the `text` columns."""
        columns = {name: self.column(name, "data") for name in self.names}
        kept = set(text)
        return pd.DataFrame(
            {name: column.typed(parse=name not in kept) for name, column in columns.items()},
            index=range(len(self.frame)),
        )

    def spelled_like(self, wanted: Iterable[str | None]) -> "Table":
        """Gives a column the spec's name for it, where the two differ in case or spacing alone."""
        renamed = {}
        wanted = list(wanted)
        for name in filter(None, wanted):
            alike = [ours for ours in self.names if folded(ours) == folded(name)]
            if len(alike) == 1 and alike[0] not in wanted:
                renamed[alike[0]] = name
        return replace(self, frame=self.frame.rename(columns=renamed)) if renamed else self

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark, if some column of text can only be read one way. `1,234` is not."""
        if self.declared_decimal:
            return self.declared_decimal
        for _, cells in self.frame.items():
            if not pd.api.types.is_string_dtype(cells):
                continue
            if not (has_comma := matches(cells, "(?s:.*,.*)")).any():
                continue
            commas = cells[has_comma]
            if commas.str.fullmatch(THOUSANDS_OR_DECIMAL).all():
                continue
            for mark, pattern in ((",", DECIMAL_COMMA), (".", DECIMAL_POINT)):
                if commas.str.fullmatch(pattern).all():
                    return mark
        return None

    def with_header(self) -> "Table":
        """The first row as column names. An unnamed first column is a saved index."""
        if self.named:
            return self
        cells = Column(self.file, "", self.frame.iloc[0]).text
        names = [re.sub(r"\s*\n\s*", " ", cell) for cell in cells]
        twice = set()
        body = self.frame.iloc[1:]
        where = f"{self.file}, row {self.frame.index[0]}"
        for position, name in enumerate(names):
            if not name and position and (body.iloc[:, position] != "").any():
                raise InputError(
                    f"{where}: column {position + 1} has no name. "
                    "If this row is a title above the header, delete it."
                )
            if name and not body.iloc[:, position].equals(body.iloc[:, names.index(name)]):
                twice.add(folded(name))
        repeated = (body.iloc[:, -1] == names[-1]) & (body.iloc[:, 0] == names[0])
        if len(names) > 1 and repeated.any():
            raise InputError(f"{self.file}, row {repeated.idxmax()}: the header is repeated here.")
        first = [bool(name) and names.index(name) == at for at, name in enumerate(names)]
        frame = body.set_axis(names, axis=1).loc[:, first]
        index = None if names[0] else body.iloc[:, 0].rename("index")
        return replace(self, frame=frame, named=True, saved_index=index, repeated=frozenset(twice))


def folded(name: str) -> str:
    """What two spellings of one column's name share."""
    return "_".join(name.casefold().split())


def read_table(
    path: Path,
    *,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    memory: MemoryLimit | None = None,
    without: Collection[str] = (),
) -> Table:
    """Reads text, a workbook, or Parquet `without` some columns. `book.xlsx#name` picks a sheet."""
    memory = memory or MemoryLimit.of()
    name = path.name
    path, sheet = sheet_of(path)
    suffix = path.suffix.lower()
    if suffix == ".numbers":
        raise InputError(f"{name} is an Apple Numbers file. Export it as CSV or as a workbook.")
    try:
        with reading(name):
            if parquet.is_parquet(path):
                frame, index = parquet.read_parquet(path, memory, without)
                saved = None if index is None else frame[index]
                if index == UNNAMED_INDEX:
                    saved = frame.pop(index).rename("index")
                return Table(name, frame, True, decimal, saved)
            if suffix in workbook.SUFFIXES:
                frame, titles = workbook.read_sheet(path, sheet, memory)
            else:
                frame, titles = read_delimited(path, encoding, memory)
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, "
            "or name its encoding in data.encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"data.encoding: {encoding!r} is not a known encoding.") from None
    notes: list[str] = [
        Note(f"In {name}, ", [title[:80]], " was read as a title and skipped.") for title in titles
    ]
    return Table(name, frame, False, decimal, notes=notes)


def table_from(frame: pd.DataFrame, name: str, decimal: str | None) -> Table:
    """Returns a data frame's table, as if it had been saved as Parquet. The frame is unchanged."""
    index = frame.index
    levels = [each for each in index.names if each is not None and each not in frame.columns]
    cells = frame.reset_index(levels) if levels else frame
    cells = cells.set_axis([str(each) for each in cells.columns], axis=1)
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"{name}: two columns are named {twice!r}. Rename or drop one.")
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    for column, kind in cells.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype):
            cells[column] = np.asarray(cells[column])
    if index.nlevels > 1 or (index.name is None and index.equals(pd.RangeIndex(len(index)))):
        return Table(name, cells, True, decimal)
    saved = pd.Series(index.array, cells.index, name=str(index.name or "index"))
    return Table(name, cells, True, decimal, saved)


def table_of(request: Request, written: str, without: Collection[str] = ()) -> Table:
    """The table that a spec names, read with the spec's settings."""
    data = request.spec.data
    if written in request.frames:
        return table_from(request.frames[written], written, data.decimal)
    return read_table(
        request.path(written),
        encoding=data.encoding,
        decimal=data.decimal,
        memory=MemoryLimit.of(request.max_memory),
        without=without,
    )
