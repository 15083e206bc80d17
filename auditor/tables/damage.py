"""One message for a file that cannot be read, whatever its kind."""

import contextlib
import csv
import zipfile
import zlib
from collections.abc import Iterator

import pyarrow

from auditor.errors import InputError


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns the faults of a damaged file into a message that names it."""
    try:
        yield
    except (
        OSError,
        EOFError,
        zlib.error,
        csv.Error,
        zipfile.BadZipFile,
        pyarrow.ArrowException,
    ) as error:
        raise InputError(f"{name} cannot be read: {error}") from None
