"""Delimited text as a grid of cells, numbered by row as a spreadsheet would show them."""

import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute
from pyarrow import csv as arrow_csv

from auditor.errors import InputError
from auditor.tables.memory import TEXT_GROWTH, MemoryLimit

DELIMITERS = "\t;,|"
OPENING_ROWS = 20
OPENING_CHARACTERS = 4_000_000
BLOCK = 2**24
MAX_TITLE_ROWS = 5
WRAPPED_HEADER = r'(?:[^"\n]|(?<![^\t;,|])"[^"\t]{0,80}"(?![^\t;,|\n]))*+(?=\n)'


def read_delimited(
    path: Path, encoding: str, memory: MemoryLimit
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of the table itself, as stripped text, and any lines of title above them."""
    text = _text(path, encoding, memory)
    if "\0" in text[:OPENING_CHARACTERS]:
        raise UnicodeError
    text = _with_header_on_one_line(text)
    lines = text[:OPENING_CHARACTERS].split("\n", 50 * OPENING_ROWS)[: 50 * OPENING_ROWS]
    declared = re.fullmatch(r'"?sep=(.)"?\W*', lines[0])
    delimiter = declared[1] if declared else _delimiter(lines)
    if delimiter == " ":
        text = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text)
    opening = {
        number: cells
        for number, line in enumerate(lines, 1)
        if not (declared and number == 1) and any(cells := _cells(line, delimiter))
    }
    if not opening:
        raise InputError(f"{path.name} is empty.")
    above = list(opening)[: title_rows(list(opening.values()))]
    first = list(opening)[len(above)]
    body = text.split("\n", first - 1)[-1]
    grid = _parse(path.name, body, delimiter, first, len(opening[first]))
    return grid, [" ".join(filter(None, opening[number])) for number in above]


def _with_header_on_one_line(text: str) -> str:
    """A spreadsheet quotes a heading that wraps. Its line break becomes a space."""
    wrapped = re.match(WRAPPED_HEADER, text[:OPENING_CHARACTERS])
    if not wrapped or "\n" not in wrapped[0]:
        return text
    return re.sub(r" *\n *", " ", wrapped[0]) + text[wrapped.end() :]


def title_rows(rows: list[list[str]]) -> int:
    """How many of these filled rows are a title: lone cells, in column 1, above a wider table.

    A lone cell that holds no word, or recurs below, may be a record that has lost its other cells.
    """
    count = 0
    while count < len(rows) and not any(rows[count][1:]):
        count += 1
    below = {cell for row in rows[count : count + OPENING_ROWS] for cell in row}
    worded = all(re.search(r"[^\W\d]{2}", row[0]) and row[0] not in below for row in rows[:count])
    return count if worded and count <= MAX_TITLE_ROWS and count < len(rows) - 1 else 0


def _text(path: Path, encoding: str, memory: MemoryLimit) -> str:
    """Read in blocks, as a compressed file does not say how large it will become."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    blocks: list[str] = []
    size = 0
    with opener(path, "rt", encoding=encoding) as file:
        while block := file.read(BLOCK):
            size += len(block)
            memory.require(TEXT_GROWTH * size, f"Reading {path.name}")
            blocks.append(block)
    return "".join(blocks)


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _delimiter(lines: list[str]) -> str:
    """The mark that splits the most opening rows, the first of them included if any does."""
    filled = [line[:10_000] for line in lines if line.strip()][:OPENING_ROWS]

    def rows_split(mark: str) -> tuple[int, bool]:
        split = [len(row) > 1 for row in csv.reader(filled, delimiter=mark)]
        return sum(split), any(split[:1])

    best = max(DELIMITERS, key=rows_split)
    count, splits_first = rows_split(best)
    return best if count > len(filled) / 2 or splits_first else " "


def _parse(name: str, body: str, delimiter: str, first: int, width: int) -> pd.DataFrame:
    """`first` is the row number of the first line of `body`."""
    uneven: dict[int, list[str]] = {}
    wrong: list[str] = []

    def on_uneven(row: arrow_csv.InvalidRow) -> str:
        """A row that differs only in padding is mended, and any other stops the reading."""
        cells = _cells(row.text[:100_000], delimiter)
        number = first + row.number - 1
        if any(cells[width:]) or (any(cells) and len(cells) < width):
            found = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
            wrong.append(f"row {number} has {found}, but row {first} has {width}")
            return "error"
        uneven[number] = (cells + [""] * width)[:width]
        return "skip"

    names = [str(position) for position in range(1, width + 1)]
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(body.encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except pyarrow.ArrowInvalid:
        if not wrong:
            raise
        raise InputError(
            f"{name}, {wrong[0]}. Delete any title, comment or footer rows, and put quotes round "
            f"cells that hold {delimiter!r}."
        ) from None
    numbers = np.arange(first, first + len(table) + len(uneven))
    numbers = numbers[~np.isin(numbers, list(uneven))]
    if len(table) and table[-1][-1].as_py().count("\n") > 1 and body.count('"') % 2:
        raise InputError(f"{name}, row {numbers[-1]}: a quote is opened here and never closed.")
    if '"' in body:
        _refuse_swallowed_rows(name, table, numbers, delimiter)
    padded_quotes = ' "' in body
    grid = pd.DataFrame({key: _stripped(table[key], padded_quotes) for key in names})
    grid.index = pd.Index(numbers)
    if uneven:
        mended = pd.DataFrame(
            uneven.values(), index=list(uneven), columns=names, dtype=grid.dtypes.iloc[0]
        )
        grid = pd.concat([grid, mended]).sort_index()
    return grid[(grid != "").any(axis=1)]


def _refuse_swallowed_rows(name: str, table: pyarrow.Table, numbers: np.ndarray, mark: str) -> None:
    """Two stray quotes make one cell of the rows between them. Prose has spaces after marks."""
    for cells in table.columns if table.num_columns > 1 else ():
        breaks = compute.count_substring(cells, "\n").to_numpy()
        if not breaks.any():
            continue
        marks = compute.count_substring(cells, mark).to_numpy()
        marks = marks - compute.count_substring(cells, f"{mark} ").to_numpy()
        if (swallowed := (breaks > 0) & (marks >= breaks * (table.num_columns - 1))).any():
            at = int(swallowed.argmax())
            raise InputError(
                f"{name}, row {numbers[at]}: a quote opens here and takes in the next"
                f" {breaks[at]:,} rows. Remove it, or write it as two quotes in a quoted cell."
            )


def _stripped(cells: pyarrow.ChunkedArray, padded_quotes: bool) -> pd.Series:
    if padded_quotes:  # a quote after a space is not read as opening one
        cells = compute.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1")
    return compute.utf8_trim_whitespace(cells).to_pandas()
