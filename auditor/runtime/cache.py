"""Stage results on disk, keyed by their inputs' content and by the code that made them."""

import dataclasses
import functools
import hashlib
import os
import tempfile
import typing
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from auditor.fingerprint import fingerprint, threads, versions

MAX_BYTES = 2 * 2**30


@functools.cache
def _code() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint([[file.read_text(encoding="utf-8") for file in files], versions()])


@functools.cache
def _adapter(stage: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(typing.get_type_hints(stage, include_extras=True)["return"])


@dataclasses.dataclass(frozen=True)
class Cache:
    """An entry is JSON behind a checksum, and appears by one rename, so runs can share a cache.

    `their_code` holds the digests of the team's own files that were run.
    """

    folder: Path
    their_code: tuple[str, ...] = ()

    def key(self, stage: Callable[..., Any], *inputs: str) -> str:
        return fingerprint(
            [_code(), self.their_code, threads(), stage.__module__, stage.__name__, inputs]
        )

    def key_of(self, inputs: str) -> str:
        """For a result whose `inputs` say all that it depends on, but for our code."""
        return fingerprint([_code(), inputs])

    def get(self, stage: Callable[..., Any], key: str) -> Any | None:
        try:
            checksum, _, payload = (self.folder / key).read_bytes().partition(b"\n")
            (self.folder / key).touch()
        except OSError:
            return None
        return (
            _adapter(stage).validate_json(payload) if checksum == _checksum(key, payload) else None
        )

    def put(self, stage: Callable[..., Any], key: str, result: Any) -> None:
        payload = _adapter(stage).dump_json(result)
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.folder.chmod(0o700)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                entry = Path(scratch, key)
                entry.touch(0o600)
                entry.write_bytes(_checksum(key, payload) + b"\n" + payload)
                entry.replace(self.folder / key)
            self._evict()
        except FileNotFoundError:
            pass  # another run evicted an entry while this one was listing them
        except OSError as error:
            warnings.warn(
                f"The cache in {self.folder} was not written: {error.strerror}.", stacklevel=1
            )

    def _evict(self) -> None:
        entries = [entry for entry in os.scandir(self.folder) if entry.is_file()]
        total = 0
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime):
            if (total := total + entry.stat().st_size) > MAX_BYTES:
                Path(entry).unlink(missing_ok=True)


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).hexdigest().encode()
