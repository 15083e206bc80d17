"""Node ids: kept as written, and matched to the ids in other tables."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.tables.column import MISSING, NUMBER, Column

ID_NAME = r"(?i)(.*[_ .])?(id|node)"
LARGEST_EXACT_FLOAT = 2**53
ROWS_AT_ONCE = 2**22
FOOTERS = ("total", "totals", "sum", "grand total", "average", "mean")


def row_numbers(size: int) -> np.ndarray:
    return np.fromiter(map(str, range(size)), dtype=object, count=size)


def read_ids(column: Column, *, may_repeat: bool = False) -> np.ndarray:
    ids = column.text
    column.refuse(ids == "", "is blank, and every node needs an id.")
    if not may_repeat:
        column.refuse(pd.Index(ids).duplicated(), "is the id of an earlier row too.")
    if len(ids) and ids[-1].casefold() in FOOTERS:
        raise column.error(len(ids) - 1, "looks like a totals row. Delete it.")
    return ids


def is_blank(column: Column, ids: np.ndarray, also: Collection[str] = ()) -> np.ndarray:
    """Flags the references to nothing: blanks, and markers such as NULL that are nobody's id."""
    codes, texts = column.distinct
    marked = texts.str.casefold().isin([*MISSING, *also]) & ~texts.isin(ids)
    return marked.to_numpy()[codes]


def lookup(texts: pd.Series, ids: pd.Index) -> np.ndarray:
    """Each text's node, or NONE. `8.38e+02` means 838, but `7` never means `007`."""
    nodes = ids.get_indexer(texts)
    unmatched = np.flatnonzero(nodes == NONE)
    wanted = [_whole(text) for text in texts.iloc[unmatched]]
    nodes[unmatched] = ids.get_indexer(wanted)
    if (nodes == NONE).any():  # the node table may be the one that wrote 12 as 12.0
        plain = ids.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        if plain.is_unique:
            nodes[unmatched] = plain.get_indexer(wanted)
    return nodes


def _whole(text: str) -> str:
    if re.fullmatch(NUMBER, text) and re.search("[.eE]", text):
        number = float(text)
        # A spreadsheet's 1.23457E+11 has lost digits, and could name the wrong node.
        digits = len(re.sub(r"\D", "", re.split("[eE]", text)[0]))
        if number.is_integer() and abs(number) < min(LARGEST_EXACT_FLOAT, 10**digits):
            return str(int(number))
    return text


def resolve(column: Column, ids: pd.Index, advice: str) -> np.ndarray:
    codes, texts = column.distinct
    nodes = lookup(texts, ids)[codes]
    column.refuse(nodes == NONE, f"is not a node. {advice}")
    return nodes


def whole_number_ends(columns: list[Column], ids: pd.Index) -> np.ndarray | None:
    """(2, rows) of nodes, if the ends are stored as whole numbers and every one is a node's id."""
    plain = ids.str.fullmatch(r"0|-?[1-9]\d{0,17}").all()
    if not plain or not all(pd.api.types.is_signed_integer_dtype(each.cells) for each in columns):
        return None
    numbers = pd.Index(ids.astype("int64[pyarrow]").to_numpy(dtype=np.int64))
    in_order = (numbers == np.arange(len(numbers))).all()
    index = pd.RangeIndex(len(numbers)) if in_order else numbers
    ends = np.empty((2, len(columns[0].cells)), np.int32)
    for nodes, column in zip(ends, columns, strict=True):
        if column.cells.hasnans:
            return None
        for start in range(0, len(nodes), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            nodes[rows] = index.get_indexer(column.cells.iloc[rows].to_numpy(dtype=np.int64))
    return None if (ends == NONE).any() else ends
