"""Evidence CSV files, in which no text can run as a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow.compute
import pyarrow.csv

from auditor.tables.column import NUMBER

ROWS_AT_ONCE = 2**18
RISKY = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(values: Any) -> Any:
    """Puts an apostrophe before text that opens like a formula, or with an apostrophe."""
    return np.fromiter(map(_escaped, values), dtype=object, count=len(values))


def named(names: Sequence[str], codes: np.ndarray) -> np.ndarray:
    """Each code's name as text, and a blank for NONE."""
    return as_text([*names, ""])[codes]


def _escaped(value: Any) -> str | None:
    if not isinstance(value, str):
        return None if pd.isna(value) else str(value)
    return f"'{value}" if value.startswith(RISKY) and not re.fullmatch(NUMBER, value) else value


def write_csv(file: Path, columns: Mapping[str, Any]) -> None:
    """Writes a table into a folder that is not yet published."""
    with file.open("wb") as content:
        _write(content, columns)


def csv_bytes(columns: Mapping[str, Any]) -> bytes:
    """Returns a table as a CSV file's content."""
    content = io.BytesIO()
    _write(content, columns)
    return content.getvalue()


def _write(content: BinaryIO, columns: Mapping[str, Any]) -> None:
    """A missing value is left blank."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(as_text(list(columns)))
    content.write(header.getvalue().encode())
    for start in range(0, max(map(len, columns.values()), default=0), ROWS_AT_ONCE):
        block = [_cells(values[start : start + ROWS_AT_ONCE]) for values in columns.values()]
        quoting = "needed" if any(map(_needs_quotes, block)) else "none"
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pyarrow.table(block, names=list(columns)), content, options)


def _needs_quotes(cells: pyarrow.Array) -> bool:
    """Arrow quotes either all text or none, and plain lines are easier on people's scripts."""
    if cells.type != "string":
        return False
    found = pyarrow.compute.match_substring_regex(cells.unique(), '[",\r\n]')
    return bool(pyarrow.compute.any(found).as_py())


def _cells(values: Any) -> pyarrow.Array:
    cells = pyarrow.array(values, from_pandas=True)
    return pyarrow.compute.if_else(cells, "True", "False") if cells.type == "bool" else cells


def read_csv(file: Path) -> pd.DataFrame:
    """Every cell as the text that `as_text` was given."""
    frame = pd.read_csv(file, dtype="str", keep_default_na=False, encoding="utf-8")
    return frame.assign(**{name: frame[name].str.removeprefix("'") for name in frame})


def frame_of(columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Returns the columns as a frame, with each text as `as_text` was given it."""

    def plain(values: np.ndarray) -> Any:
        if values.dtype != object:
            return values
        texts = pyarrow.array(values, "large_string", from_pandas=True)
        if pyarrow.compute.starts_with(texts, "'").true_count:
            texts = pyarrow.compute.replace_substring_regex(texts, "^'", "")
        return pd.array(texts, dtype="str")

    return pd.DataFrame({name: plain(values) for name, values in columns.items()}, copy=False)


def group_column(grouping: str | list[str]) -> str:
    return "group:" + (grouping if isinstance(grouping, str) else "+".join(grouping))


def unpooled_column(grouping: str | list[str]) -> str:
    """The column of each row's own value, where `protected` pooled some."""
    return "unpooled:" + group_column(grouping).removeprefix("group:")


def write_key(file: Path, pseudonyms: np.ndarray, real: np.ndarray) -> None:
    first = np.unique(pseudonyms, return_index=True)[1]
    file.touch(0o600)
    write_csv(file, {"pseudonym": as_text(pseudonyms[first]), "node": as_text(real[first])})
