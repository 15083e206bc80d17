"""Reading a delimited text or Parquet file into columns."""

import csv
import gzip
import itertools
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow

from auditor.data.column import DECIMAL_COMMA, THOUSANDS_OR_DECIMAL, Column
from auditor.errors import InputError, suggestion

DELIMITERS = "\t;,|"
CHUNK_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by row number. Until `with_header`, its columns are named from "1"."""

    file: str
    frame: pd.DataFrame
    named: bool
    declared_decimal: str | None = None

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def column(self, name: str, key: str) -> Column:
        if name not in self.frame.columns:
            raise InputError(
                f"{key}: {self.file} has no column {name!r}. {suggestion(name, self.names)}"
            )
        return Column(self.file, name, self.frame[name], self._decimal)

    def spelled_like(self, wanted: Iterable[str | None]) -> "Table":
        """Gives a column the spec's name for it, where the two differ in letter case alone."""
        renamed = {}
        wanted = list(wanted)
        for name in filter(None, wanted):
            alike = [ours for ours in self.names if ours.casefold() == name.casefold()]
            if len(alike) == 1 and alike[0] not in wanted:
                renamed[alike[0]] = name
        return replace(self, frame=self.frame.rename(columns=renamed))

    @cached_property
    def _decimal(self) -> str | None:
        """A comma, if some column can only be read so. `1,234` alone settles nothing."""
        if self.declared_decimal:
            return self.declared_decimal
        for _, cells in self.frame.select_dtypes("str").items():
            commas = cells[cells.str.contains(",", regex=False).fillna(False)]
            decimals = commas.str.fullmatch(DECIMAL_COMMA)
            if decimals.all() and not commas.str.fullmatch(THOUSANDS_OR_DECIMAL).all():
                return ","
        return None

    def with_header(self) -> "Table":
        """The first row as column names. An unnamed first column is a saved index, and goes."""
        if self.named:
            return self
        names, body = list(self.frame.iloc[0]), self.frame.iloc[1:]
        where = f"{self.file}, row {self.frame.index[0]}"
        for position, name in enumerate(names):
            if not name and position and (body.iloc[:, position] != "").any():
                raise InputError(
                    f"{where}: column {position + 1} has no name. "
                    "If this row is a title above the header, delete it."
                )
            if name and names.index(name) < position:
                raise InputError(f"{where}: two columns are named {name!r}.")
        if body.empty:
            return replace(self, frame=body.set_axis(names, axis=1), named=True)
        repeated = (body.iloc[:, -1] == names[-1]) & (body.iloc[:, 0] == names[0])
        if len(names) > 1 and repeated.any():
            raise InputError(f"{self.file}, row {repeated.idxmax()}: the header is repeated here.")
        frame = body.set_axis(names, axis=1).loc[:, [bool(name) for name in names]]
        return replace(self, frame=frame, named=True)


def read_table(path: Path, *, encoding: str = "utf-8-sig", decimal: str | None = None) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} is a workbook. Save the sheet as CSV.")
    try:
        if suffix in (".parquet", ".pq"):
            return Table(path.name, _parquet(path), named=True, declared_decimal=decimal)
        return Table(path.name, _delimited(path, encoding), named=False, declared_decimal=decimal)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, "
            "or name its encoding in data.encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"data.encoding: {encoding!r} is not a known encoding.") from None
    except (OSError, EOFError, zlib.error, pyarrow.ArrowException) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None


def _parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    for name, cells in frame.items():
        if not pd.api.types.is_numeric_dtype(cells):
            frame[name] = cells.astype("str")
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _delimited(path: Path, encoding: str) -> pd.DataFrame:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, newline="") as file:
        rows = _rows(path.name, file)
        chunks = []
        while chunk := dict(itertools.islice(rows, CHUNK_ROWS)):
            chunks.append(pd.DataFrame(chunk.values(), index=list(chunk), dtype="str"))
    if not chunks:
        raise InputError(f"{path.name} is empty.")
    return pd.concat(chunks).rename(columns=lambda position: str(position + 1))


def _rows(name: str, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """The filled rows with their numbers, cells stripped, all of one width."""
    head = list(itertools.islice(lines, 20))
    if any("\0" in line for line in head):
        raise UnicodeError
    delimiter = _delimiter(head)
    text = itertools.chain(head, lines)
    reader = csv.reader(
        (line.strip() for line in text) if delimiter == " " else text,
        delimiter=delimiter,
        skipinitialspace=True,
    )
    first = width = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if not width:
                first, width = reader.line_num, len(cells)
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"{name}, row {reader.line_num} has {len(cells)} cells, but row {first} has "
                    f"{width}. Delete any title, comment or footer rows, and put quotes round "
                    f"cells that hold {delimiter!r}."
                )
            yield reader.line_num, cells[:width]
    except csv.Error as error:
        raise InputError(f"{name}, row {reader.line_num}: {error}. Is a quote left open?") from None


def _delimiter(head: list[str]) -> str:
    """The mark that splits the most opening rows, the first of them included if any does."""
    filled = [line for line in head if line.strip()]

    def rows_split(mark: str) -> tuple[bool, int]:
        widths = [
            len(row) for row in csv.reader((line[:10_000] for line in filled), delimiter=mark)
        ]
        return bool(widths) and widths[0] > 1, sum(width > 1 for width in widths)

    best = max(DELIMITERS, key=rows_split)
    return best if rows_split(best)[1] > len(filled) / 2 or rows_split(best)[0] else " "
