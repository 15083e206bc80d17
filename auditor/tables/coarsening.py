"""Making a long log's rows alike: scores in steps, dates as months, and people in clusters."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute, types

from auditor.tables.column import MISSING, Column
from auditor.tables.parquet import frame_of

ISO_DAY = r"^(\d{4}-\d\d)-[0-3]\d([ T].*)?$"
JUST_OVER = 1e-6
DIGITS = 4


@dataclass(frozen=True)
class Steps:
    """Numbers go down to the nearest of `edges`, and any below them all to the first.

    A number above `tie` stays above it, as only those get the second of two classes.
    """

    edges: tuple[float, ...]
    tie: float | None = None

    @classmethod
    def of_scores(
        cls, seen: np.ndarray, count: int, cutoff: float | None, tie: float | None
    ) -> "Steps":
        """About `count` round steps with as many of the `seen` in each, and one at the cut-off.

        `seen` holds the least and the greatest score, which must stay as wrong as they may be.
        """
        values = np.unique(seen)
        if len(values) > count:
            values = np.quantile(seen, np.arange(count) / count, method="lower")
        finite = np.abs(values[np.isfinite(values)])
        digits = min(DIGITS - 1 - int(np.floor(np.log10(np.median(finite) or 1))), 6)
        edges = np.floor(np.round(values * 10.0**digits, 3)) / 10.0**digits
        special = [each for each in (seen.min(), seen.max(), cutoff, tie) if each is not None]
        special += [0.0] if seen.min() < 0 < seen.max() else []  # a stray takes no others with it
        return cls(tuple(np.unique([*edges, *special]).tolist()), tie)

    def __call__(self, cells: pyarrow.Array) -> pyarrow.Array:
        values = cells.to_numpy(zero_copy_only=False)
        values = values if values.dtype.kind == "f" else values.astype(float)
        edges = np.array(self.edges)
        # In the column's own precision, the float32 nearest to 0.7 reaches 0.7.
        steps = np.searchsorted(edges.astype(values.dtype), values, side="right") - 1
        stepped = np.where(np.isnan(values), np.nan, edges[steps.clip(min=0)])
        if self.tie is not None:
            stepped[(stepped == self.tie) & (values > self.tie)] += JUST_OVER
        return pyarrow.array(stepped, from_pandas=True)


def comparable(cells: pyarrow.Array) -> pyarrow.Array:
    """Returns UUIDs, periods and bytes as the text that they are in a table that is read whole."""
    kind = cells.type
    is_bytes = types.is_binary(kind) or types.is_large_binary(kind)
    if is_bytes or types.is_fixed_size_binary(kind) or isinstance(kind, pyarrow.BaseExtensionType):
        series = frame_of(pyarrow.table({"cells": cells}))["cells"]
        return pyarrow.array(Column("", "", series).text, "string")
    return cells


def as_months(cells: pyarrow.Array) -> pyarrow.Array:
    """Returns dates as their months' first days. Any other kind of period stays as it is."""
    if types.is_timestamp(cells.type) or types.is_date(cells.type):
        return compute.floor_temporal(cells, unit="month")
    if not _is_text(cells):
        return cells
    encoded = cells.dictionary_encode()
    return compute.replace_substring_regex(encoded.dictionary, ISO_DAY, r"\1-01").take(
        encoded.indices
    )


def _is_text(cells: pyarrow.Array) -> bool:
    return bool(types.is_string(cells.type) or types.is_large_string(cells.type))


def hashed(cells: pyarrow.Array) -> np.ndarray:
    """Returns 64 bits for each cell, which depend on its value alone."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    texts = encoded.dictionary.cast("string").fill_null("\0").to_numpy(zero_copy_only=False)
    return pd.util.hash_array(texts, categorize=False)[encoded.indices.to_numpy()]


@dataclass(frozen=True)
class Clustering:
    """Rows with one value in `column` share one of `count` clusters. Others go by their place."""

    count: int
    column: str | None = None

    def __call__(self, batch: pyarrow.RecordBatch, start: int) -> np.ndarray:
        codes = pd.util.hash_array(~np.arange(start, start + len(batch)))
        if self.column:
            cells = comparable(batch[self.column])
            if types.is_integer(cells.type):
                blank = cells.is_null()
                own = pd.util.hash_array(cells.fill_null(0).to_numpy())
            else:
                cells = compute.utf8_trim_whitespace(cells.cast("string").fill_null(""))
                blank = compute.is_in(compute.utf8_lower(cells), pyarrow.array(MISSING))
                own = hashed(cells)
            codes = np.where(blank.to_numpy(zero_copy_only=False), codes, own)
        return (codes % np.uint64(self.count)).astype(np.int16)


@dataclass(frozen=True)
class Coarsening:
    """The `columns` that tell rows apart, and how each is made coarser, if it is."""

    columns: list[str]
    clustering: Clustering
    steps: dict[str, Steps] = field(default_factory=dict)
    dates: str | None = None

    @property
    def read(self) -> list[str]:
        """The columns to read from the file."""
        return list(dict.fromkeys([*self.columns, *filter(None, [self.clustering.column])]))

    def coarse(self, batch: pyarrow.RecordBatch) -> pyarrow.Table:
        """Returns those columns of these rows."""
        columns = {}
        for name in self.columns:
            cells = comparable(batch[name])
            cells = self.steps[name](cells) if name in self.steps else cells
            columns[name] = as_months(cells) if name == self.dates else cells
        return pyarrow.table(columns)
