"""Features that stay in their Parquet files, and are read one row group at a time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.graph.column import Column, as_written
from auditor.graph.encoder import Encoder
from auditor.graph.graph import dense
from auditor.graph.parquet import RowGroup
from auditor.graph.table import Table, reading

PREVIEW_ROWS = 50_000
PREVIEW_VALUES = 2**23


@dataclass(frozen=True, eq=False)
class Format:
    """How a row group becomes features: as written or, given an `encoder`, as it makes them.

    `columns` maps the feature columns' names in the file to those in the spec.
    """

    file: str
    columns: dict[str, str]
    decimal: str | None
    encoder: Encoder | None = None

    def cells(self, group: RowGroup, rows: np.ndarray | None = None) -> pd.DataFrame:
        """The feature columns, under the spec's names."""
        with reading(self.file):
            return group.read(list(self.columns), rows).rename(columns=self.columns)

    def spread(self, cells: pd.DataFrame) -> list[Column]:
        """Each column, and each position of a column of vectors."""
        table = Table(self.file, cells, True, self.decimal)
        return [part for name in table.names for part in table.column(name, "data").spread()]

    def matrix(self, cells: pd.DataFrame) -> np.ndarray:
        """(rows, features), in single precision."""
        columns = {column.name: column for column in self.spread(cells)}
        if self.encoder is None:
            blocks = (as_written([column])[0] for column in columns.values())
        else:
            blocks = (dense(each.encode(columns[each.name])[0]) for each in self.encoder.columns)
        return np.vstack([block.T.astype(np.float32) for block in blocks]).T

    def read(self, group: RowGroup, rows: np.ndarray | None = None) -> np.ndarray:
        """The features of a row group, or of some of its rows."""
        return self.matrix(self.cells(group, rows))


@dataclass(frozen=True, eq=False)
class Stored:
    """`preview` holds evenly spread rows, to fit an encoder on and to screen for leaks."""

    format: Format
    groups: list[RowGroup]
    preview: pd.DataFrame

    @classmethod
    def of(cls, format: Format, groups: list[RowGroup]) -> "Stored":
        """Takes rows from every row group, as files are often sorted or partitioned by a group."""
        width = len(format.spread(format.cells(groups[0]).iloc[:100]))
        step = -(-groups[-1].stop // min(PREVIEW_ROWS, PREVIEW_VALUES // width))
        pieces = [format.cells(each, np.arange(0, each.stop - each.start, step)) for each in groups]
        return cls(format, groups, pd.concat(pieces))

    @property
    def previewed(self) -> np.ndarray:
        """The nodes whose rows are in the preview."""
        return self.preview.index.to_numpy() - 1

    @cached_property
    def columns(self) -> list[Column]:
        """The preview's columns."""
        return self.format.spread(self.preview)

    @property
    def names(self) -> list[str]:
        """A name for each feature."""
        if self.format.encoder is None:
            return [column.name for column in self.columns]
        return [name for each in self.format.encoder.columns for name in each.feature_names]

    def encoded(self, encoder: Encoder) -> "Stored":
        return replace(self, format=replace(self.format, encoder=encoder))
