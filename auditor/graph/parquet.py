"""A Parquet file or a partitioned folder of them, with each column's type kept."""

from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import dataset, types

from auditor.graph.memory import MemoryLimit

SUFFIXES = (".parquet", ".pq")
BYTES_PER_VALUE = 24


def read_parquet(path: Path, memory: MemoryLimit) -> tuple[pd.DataFrame, str | None]:
    """The rows, numbered from 1, and the name of the column that holds a saved pandas index."""
    parts = dataset.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
    memory.require(sum(map(_bytes_needed, parts.get_fragments())), f"Reading {path.name}")
    table = parts.to_table()
    frame = pd.DataFrame({name: _series(table[name]) for name in table.column_names})
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if len(saved) != 1:
        return frame, None
    name = saved[0]
    if isinstance(name, dict):  # a range is kept as metadata, not as a column
        values = range(name["start"], name["stop"], name["step"])
        if len(values) != len(frame) or (values == range(len(frame)) and not name["name"]):
            return frame, None
        name = name["name"] or "__index_level_0__"
        frame[name] = values
    return frame, name


def _bytes_needed(part: dataset.ParquetFileFragment) -> int:
    groups = (part.metadata.row_group(at) for at in range(part.metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sum(
        max(BYTES_PER_VALUE * chunk.num_values, 2 * chunk.total_uncompressed_size)
        for chunk in chunks
    )


def _series(cells: pyarrow.ChunkedArray) -> pd.Series:
    if types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    if types.is_integer(kind) or types.is_boolean(kind):  # a blank must not make them floats
        return cells.to_pandas(types_mapper=pd.ArrowDtype)
    return cells.to_pandas()
