"""From table columns to a feature matrix, with every statistic taken from training nodes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.column import Column
from auditor.graph.graph import NONE, Features, compact

MAX_CATEGORIES = 1_000
MAX_ONE_HOT_WIDTH = 20_000


@dataclass(frozen=True, eq=False)
class Encoded:
    matrix: Features
    names: list[str]
    notes: list[str]


def as_written(columns: list[Column]) -> Encoded:
    """The numbers unscaled and in order, as a supplied model expects them."""
    advice = "A supplied model gets the columns unchanged, so encode and fill them first."
    columns = [part for column in columns for part in column.spread()]
    values = [column.numbers(advice) for column in columns]
    for column, numbers in zip(columns, values, strict=True):
        column.refuse(np.isnan(numbers), f"is missing. {advice}")
    return Encoded(np.stack(values, axis=1), [column.name for column in columns], [])


def encode(columns: list[Column], train: np.ndarray, size: int, categorical: list[str]) -> Encoded:
    columns = [part for column in columns for part in column.spread()]
    parts = [
        (
            _scaled(column, train)
            if column.name not in categorical and column.looks_numeric()
            else _one_hot(column, train, declared=column.name in categorical)
        )
        for column in columns
    ]
    names = [name for part in parts for name in part.names]
    if len(names) - len(columns) > MAX_ONE_HOT_WIDTH:
        raise InputError(
            f"The text columns would make {len(names):,} features, and the limit is "
            f"{MAX_ONE_HOT_WIDTH:,}. List the widest under data.exclude."
        )
    notes = [note for part in parts for note in part.notes]
    if len(notes) > 12:
        notes[10:] = [
            f"{len(notes) - 10} further columns were encoded, filled or dropped likewise."
        ]
    if idle := [column.name for column, part in zip(columns, parts, strict=True) if not part.names]:
        notes.append(
            "Dropped as blank, constant or different for nearly every training node: "
            f"{', '.join(idle[:20])}{' and others' if len(idle) > 20 else ''}."
        )
    blocks = [sparse.csc_array(part.matrix, dtype=np.float32) for part in parts if part.names]
    matrix = sparse.csr_array(sparse.hstack(blocks)) if blocks else np.empty((size, 0))
    return Encoded(compact(matrix), names, notes)


def _scaled(column: Column, train: np.ndarray) -> Encoded:
    numbers = column.numbers("Correct it, or list the column under data.categorical.")
    missing = np.isnan(numbers)
    seen = numbers[train][~missing[train]]
    values, names, notes = [], [], []
    if len(seen) and seen.min() < seen.max():
        values.append(np.where(missing, 0, (numbers - seen.mean()) / seen.std()))
        names.append(column.name)
    if len(seen) and missing[train].any():
        values.append(missing.astype(float))
        names.append(f"{column.name} is missing")
    if names and missing.any():
        notes.append(f"Missing values of {column.name} ({missing.sum():,}) took the training mean.")
    return Encoded(np.array(values).T, names, notes)


def _one_hot(column: Column, train: np.ndarray, *, declared: bool) -> Encoded:
    advice = "If it is a name or a reference, list it under data.exclude."
    categories = column.categories(limit=MAX_CATEGORIES, advice=advice)
    in_training = np.unique(categories.codes[train])
    seen = in_training[in_training != NONE]
    if len(in_training) < 2 or (not declared and len(seen) > max(20, 0.9 * len(train))):
        return Encoded(np.empty((0, 0)), [], [])
    rows = np.flatnonzero(np.isin(categories.codes, seen))
    cells = (np.ones(len(rows)), (rows, np.searchsorted(seen, categories.codes[rows])))
    note = f"{column.name} was encoded as {len(seen)} categories"
    if unseen := len(categories.codes) - len(rows):
        note += f"; blank values and those not seen in training ({unseen:,}) match none"
    return Encoded(
        sparse.csr_array(cells, shape=(len(categories.codes), len(seen))),
        [f"{column.name} = {categories.names[code]}" for code in seen],
        [*categories.notes, note + "."],
    )
