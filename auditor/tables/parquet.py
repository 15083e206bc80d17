"""A Parquet file or a folder of them as one table, with each column's type kept.

pyarrow unifies the files' schemas, or deltalake gives the table's. All rows are then read through
`File.conformed`, so a table is the same whether it is read whole or a row group at a time.
"""

import importlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from pyarrow import dataset, fs, types

from auditor.tables.damage import reading
from auditor.tables.delta import delta_table
from auditor.tables.memory import MemoryLimit

SUFFIXES = (".parquet", ".pq")
BYTES_PER_VALUE = 24
BATCH = 2**19  # rows


@dataclass(frozen=True, eq=False)
class File:
    """One file of a table. `name` is what messages call it.

    `filled` maps the table's columns to the file's own, where those hold any value. `constants`
    are the partition's values.
    """

    path: str
    name: str
    filled: dict[str, str]
    constants: dict[str, Any]

    def fragment(self, row_group: int | None = None) -> dataset.ParquetFileFragment:
        """Its metadata is large, so it is not kept."""
        groups = None if row_group is None else [row_group]
        return dataset.ParquetFileFormat().make_fragment(
            self.path, fs.LocalFileSystem(), row_groups=groups
        )

    def own_names(self, columns: list[str]) -> list[str]:
        return [self.filled[name] for name in columns if name in self.filled]

    def conformed(self, rows: Any, schema: pyarrow.Schema, columns: list[str]) -> Any:
        """Returns a table or a batch of the file's rows, in the whole table's names and types."""
        cells = {}
        for name in columns:
            kind = schema.field(name).type
            if name in self.filled:
                cells[name] = _cast(rows[self.filled[name]], kind)
            elif self.constants.get(name) is None:
                cells[name] = pyarrow.nulls(rows.num_rows, kind)
            else:
                cells[name] = pyarrow.repeat(self.constants[name], rows.num_rows).cast(kind)
        return type(rows).from_pydict(cells)


def _cast(cells: Any, kind: pyarrow.DataType) -> Any:
    """A narrower float widens as it prints, so that 0.7 still reaches a cut-off of 0.7."""
    if types.is_float32(cells.type) and types.is_float64(kind):
        cells = cells.cast("string")
    if types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    return cells.cast(kind)


@dataclass(frozen=True, eq=False)
class RowGroup:
    """Rows from `start` up to `stop` of a table, which any process that sees the file can read."""

    file: File
    number: int
    schema: pyarrow.Schema
    start: int
    stop: int

    def read(self, columns: list[str], rows: np.ndarray | None = None) -> pyarrow.Table:
        """All of its rows, or some."""
        with reading(self.file.name):
            own = self.file.fragment(self.number).to_table(columns=self.file.own_names(columns))
            table = self.file.conformed(own, self.schema, columns)
        return table if rows is None else table.take(rows)

    def batches(self, columns: list[str]) -> Iterator[tuple[int, pyarrow.RecordBatch]]:
        """Its rows a few at a time, each batch with its first row's position in the table."""
        start = self.start
        options = {"batch_size": BATCH, "batch_readahead": 1}
        with reading(self.file.name):
            fragment = self.file.fragment(self.number)
            for batch in fragment.to_batches(columns=self.file.own_names(columns), **options):
                yield start, self.file.conformed(batch, self.schema, columns)
                start += batch.num_rows

    def numbers(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The numbers that the user knows these rows by."""
        return self.start + 1 + (np.arange(self.stop - self.start) if rows is None else rows)


@dataclass(frozen=True, eq=False)
class Footer:
    """What a file says of itself: its `filled` columns, and each row group's number of rows.

    `values` and `needed` have each column's number of values, and the bytes to read it.
    """

    schema: pyarrow.Schema
    filled: set[str]
    rows: list[int]
    values: dict[str, int]
    needed: dict[str, int]

    @classmethod
    def of(cls, path: str) -> "Footer":
        with pyarrow.parquet.ParquetFile(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        values = dict.fromkeys(schema.names, 0)
        needed = dict(values)
        filled = {each.name for each in schema if types.is_nested(each.type)}
        for chunk in (each.column(at) for each in groups for at in range(each.num_columns)):
            name = chunk.path_in_schema
            name = name if name in values else name.partition(".")[0]
            size = max(BYTES_PER_VALUE * chunk.num_values, 2 * chunk.total_uncompressed_size)
            values[name] = values.get(name, 0) + chunk.num_values
            needed[name] = needed.get(name, 0) + size
            if not (chunk.is_stats_set and chunk.statistics.null_count == chunk.num_values):
                filled.add(name)
        return cls(schema, filled, [each.num_rows for each in groups], values, needed)


@dataclass(frozen=True, eq=False)
class ParquetTable:
    """A table's files, with a schema that has every file's columns. No row is read yet."""

    schema: pyarrow.Schema
    files: dict[File, Footer]

    @property
    def rows(self) -> int:
        return sum(sum(footer.rows) for footer in self.files.values())

    @property
    def values(self) -> int:
        """The number of values, with each of a vector's counted."""
        return sum(sum(footer.values.values()) for footer in self.files.values())

    def bytes_needed(self, without: Collection[str]) -> int:
        sizes = (each for footer in self.files.values() for each in footer.needed.items())
        return sum(size for name, size in sizes if name not in without)

    @cached_property
    def row_groups(self) -> list[RowGroup]:
        """The smallest pieces in which the table can be read, in order."""
        groups = []
        start = 0
        for file, footer in self.files.items():
            for number, size in enumerate(footer.rows):
                groups.append(RowGroup(file, number, self.schema, start, start + size))
                start += size
        return [group for group in groups if group.stop > group.start]

    def read(self, columns: list[str]) -> pyarrow.Table:
        parts = []
        for file in self.files:
            with reading(file.name):
                own = file.fragment().to_table(columns=file.own_names(columns))
                parts.append(file.conformed(own, self.schema, columns))
        return pyarrow.concat_tables(parts or [self.schema.empty_table().select(columns)])


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def opened(path: Path) -> ParquetTable:
    """Returns a file, a Delta table or a folder that is partitioned as Hive does it."""
    importlib.import_module("pandas.core.arrays.arrow.extension_types")  # periods and intervals
    place = path.resolve()
    delta = delta_table(place) if path.is_dir() else None
    partitions = delta.partitions if delta else _partitions(place)
    footers = {}
    for file, constants in partitions.items():
        name = Path(path.name, os.path.relpath(file, place)).as_posix()
        with reading(name):
            footers[File(file, name, {}, constants)] = Footer.of(file)
    spelling = {} if delta else _first_spellings([each.schema.names for each in footers.values()])
    files = {
        replace(file, filled={spelling.get(own, own): own for own in footer.filled}): footer
        for file, footer in footers.items()
    }
    return ParquetTable(_plain(delta.schema) if delta else _unified(files, spelling), files)


def _partitions(place: Path) -> dict[str, dict[str, Any]]:
    """Returns each file, with the values in its folders' names as text, so that `007` stays so."""
    if not place.is_dir():
        return {str(place): {}}
    files = dataset.dataset(place, pyarrow.schema([]), format="parquet").files
    folders = {file: Path(os.path.relpath(file, place)).parent for file in files}
    parts = (part for folder in folders.values() for part in folder.parts)
    keys = dict.fromkeys(part.partition("=")[0] for part in parts if "=" in part)
    if not keys:
        return {file: {} for file in files}
    hive = dataset.partitioning(pyarrow.schema([(key, "string") for key in keys]), flavor="hive")
    return {
        file: dict.fromkeys(keys) | dataset.get_partition_keys(hive.parse(f"{folder.as_posix()}/"))
        for file, folder in folders.items()
    }


def _first_spellings(headers: list[list[str]]) -> dict[str, str]:
    """Returns, for each name that only respells an earlier one which its own files lack, that."""
    first: dict[str, str] = {}
    names = (name for header in headers for name in header)
    found = {name: first.setdefault(name.casefold().strip(), name) for name in names}
    return {
        name: earlier
        for name, earlier in found.items()
        if name != earlier and not any(name in each and earlier in each for each in headers)
    }


def _unified(files: dict[File, Footer], spelling: dict[str, str]) -> pyarrow.Schema:
    """A column that is blank in a file has no say in its type, if any other file fills it."""
    filled = {name for file in files for name in file.filled}
    keys = dict.fromkeys(key for file in files for key in file.constants)
    schema = pyarrow.schema([])
    for file, footer in files.items():
        fields = [each.with_name(spelling.get(each.name, each.name)) for each in footer.schema]
        fields = [
            pyarrow.field(each.name, pyarrow.null())
            if each.name not in file.filled and (each.name in filled or each.name in schema.names)
            else each
            for each in fields
            if each.name in filled or each.name not in keys
        ]
        with reading(f"{file.name}, with the files before it,"):
            both = [schema, _plain(pyarrow.schema(fields))]
            schema = pyarrow.unify_schemas(both, promote_options="permissive")
    in_names = [pyarrow.field(key, "string") for key in keys if key not in schema.names]
    metadata = next((footer.schema.metadata for footer in files.values()), None)
    return pyarrow.schema([*schema, *in_names], metadata)


def _plain(schema: pyarrow.Schema) -> pyarrow.Schema:
    """Returns the schema with categories as their values, and views as what they show."""

    def plain(kind: pyarrow.DataType) -> pyarrow.DataType:
        if types.is_dictionary(kind):
            return plain(kind.value_type)
        return {"string_view": pyarrow.string(), "binary_view": pyarrow.binary()}.get(
            str(kind), kind
        )

    return pyarrow.schema([(each.name, plain(each.type)) for each in schema])


def frame_of(table: pyarrow.Table) -> pd.DataFrame:
    """The rows, numbered from 1."""
    frame = pd.DataFrame({name: _series(table[name]) for name in table.column_names}, copy=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame


def read_parquet(
    path: Path, memory: MemoryLimit, without: Collection[str] = ()
) -> tuple[pd.DataFrame, str | None]:
    """The rows, numbered from 1, and the name of the column that holds a saved pandas index."""
    parts = opened(path)
    memory.require(parts.bytes_needed(without), f"Reading {path.name}")
    frame = frame_of(parts.read([name for name in parts.schema.names if name not in without]))
    saved = (parts.schema.pandas_metadata or {}).get("index_columns", [])
    if len(saved) != 1 or str(saved[0]) in without:
        return frame, None
    name = saved[0]
    if isinstance(name, dict):  # a range is kept as metadata, not as a column
        values = range(name["start"], name["stop"], name["step"])
        if len(values) != len(frame) or (values == range(len(frame)) and not name["name"]):
            return frame, None
        name = name["name"] or "__index_level_0__"
        frame[name] = values
    return frame, name


def _series(cells: pyarrow.ChunkedArray) -> pd.Series:
    kind = cells.type
    if types.is_integer(kind) or types.is_boolean(kind):  # a blank must not make them floats
        return cells.to_pandas(types_mapper=pd.ArrowDtype)
    return cells.to_pandas()
