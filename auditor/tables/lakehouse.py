"""Folders of Parquet files in which a log says which files are the table."""

import importlib.util
from pathlib import Path
from urllib.parse import unquote, urlparse

from auditor.errors import InputError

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
