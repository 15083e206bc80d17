"""Counting the rows of a Parquet table that are alike, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow

from auditor.tables.coarsening import Coarsening, comparable, hashed
from auditor.tables.parquet import RowGroup, frame_of
from auditor.tables.table import folded

MERGED_FROM = 1_000_000  # lines that may wait
SAMPLED_GROUPS = 20
SAMPLED_ROWS = 10_000  # of each
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Lines:
    """A line for each kind of row, in the order in which they first occur.

    `cells` has its values, `keys` a 64-bit hash of them and of its cluster, `copies` its number
    of rows, and `first` the position of the first.
    """

    cells: pyarrow.Table
    clusters: np.ndarray
    keys: np.ndarray
    copies: np.ndarray
    first: np.ndarray

    @classmethod
    def of(cls, batch: pyarrow.RecordBatch, start: int, coarsening: Coarsening) -> "Lines":
        """Returns a line for each row."""
        cells = coarsening.coarse(batch)
        clusters = coarsening.clustering(batch, start)
        keys = keys_of(cells, pd.util.hash_array(clusters))
        rows = np.arange(start, start + len(batch))
        return cls(cells, clusters, keys, np.ones(len(batch), np.int64), rows)

    def __len__(self) -> int:
        return len(self.keys)


def keys_of(cells: pyarrow.Table, keys: np.ndarray) -> np.ndarray:
    """Returns the keys with each row's values mixed in."""
    for column in cells.columns:
        keys = keys * MIXER + hashed(column.combine_chunks())
    return keys


def merged(parts: list[Lines]) -> Lines:
    """Returns one line for each kind of row among these, which follow one another in the table."""

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])

    codes, keys = pd.factorize(joined("keys"))
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    cells = pyarrow.concat_tables(part.cells for part in parts).take(first)
    copies = np.bincount(codes, joined("copies")).astype(np.int64)
    return Lines(cells, joined("clusters")[first], keys, copies, joined("first")[first])


def running_total(parts: Iterable[Lines]) -> Iterator[Lines]:
    """Yields the parts merged so far, whenever enough wait, and all of them last."""
    waiting: list[Lines] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting[1:])) > MERGED_FROM:
            waiting = [merged(waiting)]
            yield waiting[0]
    yield merged(waiting)


def tally_of_group(coarsening: Coarsening, group: RowGroup) -> Lines:
    """Returns one row group's lines."""
    batches = group.batches(coarsening.read)
    *_, lines = running_total(Lines.of(batch, start, coarsening) for start, batch in batches)
    return lines


def spread_rows(
    coarsening: Coarsening, score: str | None, stride: int, group: RowGroup
) -> pyarrow.Table:
    """Returns every so-manyth row, and each batch's with the least and the greatest `score`."""
    found = []
    for start, batch in group.batches(coarsening.columns):
        rows = np.arange(-start % stride, len(batch), stride)
        found.append(coarsening.coarse(batch.take(rows)))
        scores = batch[score].to_numpy(zero_copy_only=False).astype(float) if score else np.empty(0)
        if not np.isnan(scores).all():
            found.append(
                coarsening.coarse(batch.take([np.nanargmin(scores), np.nanargmax(scores)]))
            )
    return pyarrow.concat_tables(found)


@dataclass(frozen=True, eq=False)
class Tally:
    """A table's lines, and how to find each one's rows again. `id` and `score` name columns."""

    lines: Lines
    groups: list[RowGroup]
    coarsening: Coarsening
    id: str | None
    score: str | None

    def some_cells(self, name: str) -> pd.Series:
        """Returns a column as it was recorded, from the start of evenly spread row groups."""
        own = next(each for each in self.coarsening.columns if folded(each) == folded(name))
        groups = self.groups[:: 1 + len(self.groups) // SAMPLED_GROUPS]
        batches = [next(group.batches([own]))[1][:SAMPLED_ROWS] for group in groups]
        return frame_of(pyarrow.Table.from_batches(batches))[own]

    def rows(self) -> Iterator[tuple[np.ndarray, pyarrow.Array, pyarrow.Array]]:
        """Yields, a batch at a time, each row's line, its id, and its score as it was recorded."""
        index = pd.Index(self.lines.keys)
        columns = list(dict.fromkeys([*self.coarsening.read, *filter(None, [self.id])]))
        for group in self.groups:
            for start, batch in group.batches(columns):
                own = Lines.of(batch, start, self.coarsening)
                ids = comparable(batch[self.id]) if self.id else pyarrow.array(own.first)
                scores = batch[self.score] if self.score else pyarrow.nulls(len(batch), "double")
                yield index.get_indexer(pd.Index(own.keys)), ids, scores
