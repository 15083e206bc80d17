"""A Delta table's current files. Other kinds of table that keep old files are refused."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import dataset

from auditor.errors import InputError

EXPORT = "Export its current rows as plain Parquet."
HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}


@dataclass(frozen=True)
class DeltaTable:
    """The schema in a Delta table's log, and each current file with its partition's values."""

    schema: pyarrow.Schema
    partitions: dict[str, dict[str, Any]]


def delta_table(folder: Path) -> DeltaTable | None:
    """Returns the folder as a Delta table, or None for a plain folder. Others are refused."""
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
        protocol = table.protocol()
        features = set(protocol.reader_features or ())
        if protocol.min_reader_version == 2 or features - HARMLESS_FEATURES:
            raise InputError(
                f"The Delta table {folder.name} marks rows as deleted, or maps columns. {EXPORT}"
            )
        current = table.to_pyarrow_dataset()
    except deltalake.exceptions.DeltaError as error:
        raise InputError(f"{folder.name} cannot be read as a Delta table: {error}") from None
    keys = table.metadata().partition_columns
    partitions = {}
    for each in sorted(current.get_fragments(), key=lambda each: each.path):
        file = Path(os.path.normpath(folder / each.path))
        if ":/" in each.path or not file.is_relative_to(folder):
            raise InputError(
                f"The Delta table {folder.name} has files outside its folder. {EXPORT}"
            )
        values = dataset.get_partition_keys(each.partition_expression)
        partitions[str(file)] = {key: values.get(key) for key in keys}
    return DeltaTable(current.schema, partitions)
