"""How table columns become features: fitted on training nodes, and kept to score new tables."""

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.matrices import Features
from auditor.tables.column import Categories, Column, identity, same_value

MAX_CATEGORIES = 1_000
MAX_ONE_HOT_WIDTH = 20_000
NUMBER_ADVICE = "Correct it, or list the column under data.categorical."


class Encoding(BaseModel, frozen=True):
    """How one column becomes features. `withheld` says that it held ids, which were taken out."""

    name: str
    node_type: str = ""
    withheld: bool = False


class Numeric(Encoding, frozen=True):
    """Standardised, unless `spread` is 0, and then perhaps a flag for missing values."""

    mean: float
    spread: float
    flags_missing: bool

    @property
    def feature_names(self) -> list[str]:
        flag = [f"{self.name} is missing"] if self.flags_missing else []
        return [self.name, *flag] if self.spread else flag

    def encode(self, column: Column) -> tuple[Features, list[str]]:
        """(rows, features), and notes on what was filled."""
        numbers = column.numbers(NUMBER_ADVICE)
        missing = np.isnan(numbers)
        values = [np.where(missing, 0, (numbers - self.mean) / self.spread)] if self.spread else []
        if self.flags_missing:
            values.append(missing.astype(float))
        note = f"Missing values of {self.name} ({missing.sum():,}) took the training mean."
        return np.array(values).T, [note] if missing.any() else []

    def decode(self, features: np.ndarray) -> np.ndarray:
        """The values that these rows of its features stand for."""
        values = self.mean + self.spread * features[:, 0].astype(float)
        return np.where(features[:, -1] > 0.5, np.nan, values) if self.flags_missing else values


class Categorical(Encoding, frozen=True):
    """One feature for each value."""

    values: list[str]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name} = {value}" for value in self.values]

    def encode(self, column: Column) -> tuple[Features, list[str]]:
        """(rows, features), and notes on what was merged or unmatched."""
        codes, texts = column.distinct
        positions = {same_value(value): at for at, value in enumerate(self.values)}
        positions |= {identity(value): at for at, value in enumerate(self.values)}
        known = [positions.get(identity(t), positions.get(same_value(t), NONE)) for t in texts]
        found = np.array(known, dtype=int)[codes]
        rows = np.flatnonzero(found != NONE)
        cells = (np.ones(len(rows)), (rows, found[rows]))
        note = f"{self.name} was encoded as {len(self.values)} categories"
        if unseen := len(found) - len(rows):
            note += f"; blank values and those not seen in training ({unseen:,}) match none"
        return sparse.csr_array(cells, shape=(len(found), len(self.values))), [note + "."]

    def decode(self, features: np.ndarray) -> np.ndarray:
        """The values that these rows of its features stand for."""
        values = np.array(self.values, dtype=object)[features.argmax(axis=1)]
        return np.where(features.any(axis=1), values, np.array(None))


class Encoder(BaseModel, frozen=True):
    """The encoded columns of every type of node, in the order of the features."""

    columns: list[Numeric | Categorical]

    def of_type(self, node_type: str) -> list[Numeric | Categorical]:
        return [column for column in self.columns if column.node_type == node_type]


def fit(
    columns: list[Column], train: np.ndarray, categorical: list[str], node_type: str
) -> tuple[list[Numeric | Categorical], list[str]]:
    """An encoding for each column that can be learnt from, and notes on the others."""
    fitted: list[Numeric | Categorical] = []
    notes = []
    idle = []
    for column in columns:
        declared = column.name in categorical
        encoding: Numeric | Categorical
        if not declared and column.looks_numeric():
            encoding = _numeric(column, train, node_type)
        else:
            advice = "If it is a name or a reference, list it under data.exclude."
            found = column.categories(limit=MAX_CATEGORIES, advice=advice)
            values = _seen_values(found, train, declared=declared)
            encoding = Categorical(name=column.name, node_type=node_type, values=values)
            notes += found.notes if values else []
        if encoding.feature_names:
            fitted.append(encoding)
        else:
            idle.append(column.name)
    width = sum(len(encoding.feature_names) for encoding in fitted)
    if width - len(columns) > MAX_ONE_HOT_WIDTH:
        raise InputError(
            f"The text columns would make {width:,} features, and the limit is "
            f"{MAX_ONE_HOT_WIDTH:,}. List the widest under data.exclude."
        )
    notes = notes[:10]
    if idle:
        notes.append(
            "Dropped as blank, constant or different for nearly every training node: "
            f"{', '.join(idle[:20])}{' and others' if len(idle) > 20 else ''}."
        )
    return fitted, notes


def _numeric(column: Column, train: np.ndarray, node_type: str) -> Numeric:
    numbers = column.numbers(NUMBER_ADVICE)[train]
    seen = numbers[pd.notna(numbers)]
    return Numeric(
        name=column.name,
        node_type=node_type,
        mean=seen.mean() if len(seen) else 0,
        spread=seen.std() if len(seen) and seen.min() < seen.max() else 0,
        flags_missing=0 < len(seen) < len(numbers),
    )


def _seen_values(found: Categories, train: np.ndarray, *, declared: bool) -> list[str]:
    in_training = np.unique(found.codes[train])
    seen = in_training[in_training != NONE]
    if len(in_training) < 2 or (not declared and len(seen) > max(20, 0.9 * len(train))):
        return []
    return [found.names[code] for code in seen]


def column_of(feature: str) -> str:
    """The table's column that an encoded feature comes from."""
    return feature.partition(" = ")[0].removesuffix(" is missing")
