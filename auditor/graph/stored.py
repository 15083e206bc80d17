"""Features that stay in their Parquet files, and are read one row group at a time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow

from auditor.graph.encoder import Encoder, Numeric
from auditor.graph.matrices import dense
from auditor.tables.column import LARGEST, Column, as_written
from auditor.tables.damage import reading
from auditor.tables.parquet import RowGroup, frame_of
from auditor.tables.table import Table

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

    def table(self, group: RowGroup, rows: np.ndarray | None = None) -> pyarrow.Table:
        """The feature columns, under the spec's names."""
        with reading(self.file):
            return group.read(list(self.columns), rows).rename_columns(list(self.columns.values()))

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
        table = self.table(group, rows)
        plain = self._plain(table)
        return (
            self.matrix(frame_of(table).set_axis(group.numbers(rows))) if plain is None else plain
        )

    def _plain(self, table: pyarrow.Table) -> np.ndarray | None:
        """The same matrix all at once, if every cell is a finite float that needs only scaling."""
        encodings = self.encoder.columns if self.encoder else []
        scaled = [
            each for each in encodings if isinstance(each, Numeric) and not each.flags_missing
        ]
        if len(scaled) < len(encodings) or not all(
            map(pyarrow.types.is_floating, table.schema.types)
        ):
            return None
        table = table.select([each.name for each in scaled]) if self.encoder else table
        matrix = np.empty(table.shape[::-1], np.float32)
        for at, column in enumerate(table.columns):
            values = column.to_numpy().astype(float)
            if not np.abs(values).max() <= LARGEST:
                return None
            matrix[at] = (values - scaled[at].mean) / scaled[at].spread if scaled else values
        return matrix.T


@dataclass(frozen=True, eq=False)
class Stored:
    """`preview` holds evenly spread rows, to fit an encoder on and to screen for leaks."""

    format: Format
    groups: list[RowGroup]
    preview: pd.DataFrame

    @classmethod
    def of(cls, format: Format, groups: list[RowGroup]) -> "Stored":
        """Takes rows from every row group, as files are often sorted or partitioned by a group."""
        width = len(format.spread(frame_of(format.table(groups[0]).slice(0, 100))))
        step = -(-groups[-1].stop // min(PREVIEW_ROWS, PREVIEW_VALUES // width))
        rows = {group: np.arange(0, group.stop - group.start, step) for group in groups}
        # Joined one at a time, as a wide table in many small pieces takes far more room.
        table = format.table(groups[0], rows[groups[0]])
        for group in groups[1:]:
            table = pyarrow.concat_tables([table, format.table(group, rows[group])])
            table = table.combine_chunks() if table.column(0).num_chunks > 16 else table
        numbers = np.concatenate([group.numbers(some) for group, some in rows.items()])
        return cls(format, groups, frame_of(table).set_axis(numbers))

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
