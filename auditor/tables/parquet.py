"""A Parquet file or a partitioned folder of them, with each column's type kept."""

import importlib
import importlib.util
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from pyarrow import dataset, fs, types

from auditor.errors import InputError
from auditor.tables.memory import MemoryLimit

SUFFIXES = (".parquet", ".pq")
BYTES_PER_VALUE = 24
BATCH = 2**19  # rows


@dataclass(frozen=True, eq=False)
class RowGroup:
    """Rows from `start` up to `stop` of a table, which any process that sees the file can read."""

    file: str
    number: int
    partition: dataset.Expression
    schema: pyarrow.Schema
    start: int
    stop: int

    def read(self, columns: list[str], rows: np.ndarray | None = None) -> pyarrow.Table:
        """All of its rows, or some. The file's metadata is large, so it is not kept."""
        table = self._fragment().to_table(self.schema, columns)
        return table if rows is None else table.take(rows)

    def batches(self, columns: list[str]) -> Iterator[tuple[int, pyarrow.RecordBatch]]:
        """Its rows a few at a time, each batch with its first row's position in the table."""
        start = self.start
        options = {"batch_size": BATCH, "batch_readahead": 1}
        for batch in self._fragment().to_batches(self.schema, columns, **options):
            yield start, batch
            start += len(batch)

    def _fragment(self) -> dataset.ParquetFileFragment:
        return dataset.ParquetFileFormat().make_fragment(
            self.file, fs.LocalFileSystem(), self.partition, row_groups=[self.number]
        )

    def numbers(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The numbers that the user knows these rows by."""
        return self.start + 1 + (np.arange(self.stop - self.start) if rows is None else rows)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def opened(path: Path) -> dataset.Dataset:
    """The table's files, and a schema with every file's columns. No row is read yet."""
    importlib.import_module("pandas.core.arrays.arrow.extension_types")  # periods and intervals
    if not path.is_dir():
        return dataset.dataset(path, format="parquet")
    path = path.resolve()
    files = delta_files(path)
    files = dataset.dataset(path, format="parquet").files if files is None else files
    folders = (part for file in files for part in Path(os.path.relpath(file, path)).parent.parts)
    keys = dict.fromkeys(part.partition("=")[0] for part in folders if "=" in part)
    schemas = [pyarrow.parquet.read_schema(file) for file in files]
    schema = pyarrow.unify_schemas(
        [_plain(each) for each in schemas] or [pyarrow.schema([])], promote_options="permissive"
    )
    # A folder's name is text, so `007` stays as it is written.
    in_names = pyarrow.schema([(key, pyarrow.string()) for key in keys if key not in schema.names])
    return dataset.dataset(
        files,
        pyarrow.schema([*schema, *in_names], schema.metadata),
        format="parquet",
        partitioning=dataset.partitioning(in_names, flavor="hive") if in_names else None,
        partition_base_dir=str(path),
    )


def _plain(schema: pyarrow.Schema) -> pyarrow.Schema:
    """Categories as their values, as one file may hold as categories what another holds as text."""
    fields = (f.with_type(f.type.value_type) if types.is_dictionary(f.type) else f for f in schema)
    return pyarrow.schema(fields, schema.metadata)


def respelt(table: dataset.Dataset) -> dict[str, str]:
    """The columns that only respell an earlier one, which their own files lack, and its name."""
    first: dict[str, str] = {}
    found = {name: first.setdefault(name.casefold().strip(), name) for name in table.schema.names}
    found = {name: earlier for name, earlier in found.items() if name != earlier}
    for file in table.get_fragments() if found else ():
        own = set(file.physical_schema.names)
        found = {name: earlier for name, earlier in found.items() if not {name, earlier} <= own}
    return found


def row_groups(table: dataset.Dataset) -> list[RowGroup]:
    """The smallest pieces in which the table can be read, in order."""
    groups = []
    start = 0
    schema = table.schema
    for file in table.get_fragments():
        path = str(Path(file.path).resolve())
        for group in file.row_groups:
            stop = start + group.num_rows
            groups.append(RowGroup(path, group.id, file.partition_expression, schema, start, stop))
            start = stop
    return [group for group in groups if group.stop > group.start]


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
    needed = sum(_bytes_needed(part, without) for part in parts.get_fragments())
    memory.require(needed, f"Reading {path.name}")
    frame = frame_of(parts.to_table([name for name in parts.schema.names if name not in without]))
    for name, earlier in respelt(parts).items():
        frame[earlier] = frame[earlier].combine_first(frame.pop(name))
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


def chunks(file: dataset.ParquetFileFragment) -> Iterator[Any]:
    """What the file says of each column in each of its row groups."""
    groups = (file.metadata.row_group(at) for at in range(file.metadata.num_row_groups))
    return (group.column(at) for group in groups for at in range(group.num_columns))


def _bytes_needed(file: dataset.ParquetFileFragment, without: Collection[str]) -> int:
    return sum(
        max(BYTES_PER_VALUE * chunk.num_values, 2 * chunk.total_uncompressed_size)
        for chunk in chunks(file)
        if chunk.path_in_schema.partition(".list.")[0] not in without
    )


def _series(cells: pyarrow.ChunkedArray) -> pd.Series:
    if types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    if types.is_integer(kind) or types.is_boolean(kind):  # a blank must not make them floats
        return cells.to_pandas(types_mapper=pd.ArrowDtype)
    return cells.to_pandas()


EXPORT = "Export its current rows as plain Parquet."
HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}


def delta_files(folder: Path) -> list[str] | None:
    """Returns a Delta table's current files, or None for a plain folder. Others are refused."""
    for place in (folder, *folder.parents[:3]):
        if (place / ".hoodie").is_dir() or any((place / "metadata").glob("*.metadata.json")):
            raise InputError(
                f"{folder.name} is in a Hudi or Iceberg table, with old files. {EXPORT}"
            )
        if place != folder and (place / "_delta_log").is_dir():
            raise InputError(f"{folder.name} is part of the Delta table {place.name}. Name that.")
    if not (folder / "_delta_log").is_dir():
        return None
    if importlib.util.find_spec("deltalake") is None:
        raise InputError(f"{folder.name} is a Delta table: pip install 'gnn-audit[delta]'")
    import deltalake

    try:
        table = deltalake.DeltaTable(folder)
        files = [
            unquote(urlparse(uri).path) if uri.startswith("file:") else uri
            for uri in table.file_uris()
        ]
    except deltalake.exceptions.DeltaError as error:
        raise InputError(f"{folder.name} cannot be read as a Delta table: {error}") from None
    protocol = table.protocol()
    if protocol.min_reader_version == 2 or set(protocol.reader_features or ()) - HARMLESS_FEATURES:
        raise InputError(
            f"The Delta table {folder.name} marks rows as deleted, or maps columns. {EXPORT}"
        )
    if not all(Path(file).is_relative_to(folder) for file in files):
        raise InputError(f"The Delta table {folder.name} has files outside its folder. {EXPORT}")
    return sorted(files)
