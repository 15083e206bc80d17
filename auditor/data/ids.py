"""Node ids: kept as written, and matched to the ids in other tables."""

import hashlib
import re

import numpy as np
import pandas as pd

from auditor.data.column import NUMBER, Column
from auditor.data.graph import NONE

LARGEST_EXACT_FLOAT = 2**53


def row_numbers(size: int) -> np.ndarray:
    return np.arange(size).astype(str).astype(object)


def read_ids(column: Column) -> np.ndarray:
    ids = column.text
    column.refuse(ids == "", "is blank, and every node needs an id.")
    column.refuse(pd.Index(ids).duplicated(), "is the id of an earlier row too.")
    if len(ids) and ids[-1].casefold() in ("total", "totals", "sum", "grand total"):
        raise column.error(len(ids) - 1, "looks like a totals row. Delete it.")
    return ids


def lookup(texts: pd.Series, ids: pd.Index) -> np.ndarray:
    """Each text's node, or NONE. `8.38e+02` means 838, but `7` never means `007`."""
    nodes = ids.get_indexer(texts)
    unmatched = np.flatnonzero(nodes == NONE)
    nodes[unmatched] = ids.get_indexer([_whole(text) for text in texts.iloc[unmatched]])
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


def pseudonyms(ids: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Stable stand-ins for the ids, in an order that only a holder of the data can rebuild."""
    secret = hashlib.sha256("\0".join(ids).encode() + edges.tobytes()).digest()
    order = np.random.default_rng(int.from_bytes(secret)).permutation(len(ids)) + 1
    return np.array([f"P{rank:0{len(str(len(ids)))}d}" for rank in order], dtype=object)
