"""Stage results on disk, keyed by their inputs' content and by the code that made them."""

import dataclasses
import functools
import hashlib
import os
import platform
import tempfile
import typing
import warnings
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, TypeAdapter
from scipy import sparse

MAX_BYTES = 2 * 2**30
LIBRARIES = (
    "gnn-audit",
    "torch",
    "torch_geometric",
    "numpy",
    "scipy",
    "pandas",
    "cvxpy",
    "highspy",
)


def versions() -> dict[str, str]:
    names = (*LIBRARIES, "matplotlib", "weasyprint")
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


@functools.cache
def _code() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint([[file.read_text(encoding="utf-8") for file in files], versions()])


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    _feed(digest.update, value)
    return digest.hexdigest()


def _feed(update: Callable[[Any], None], value: Any) -> None:
    update(f"<{type(value).__name__}>".encode())
    if isinstance(value, torch.Tensor):
        _feed(update, [str(value.device), value.detach().cpu().numpy()])
    elif isinstance(value, np.ndarray):
        update(f"{value.dtype}{value.shape}".encode())
        update("\0".join(value).encode() if value.dtype == object else np.ascontiguousarray(value))
    elif isinstance(value, sparse.csr_array):
        _feed(update, [value.shape, value.indptr, value.indices, value.data])
    elif isinstance(value, BaseModel):
        update(value.model_dump_json().encode())
    elif dataclasses.is_dataclass(value):
        fields = [
            getattr(value, field.name) for field in dataclasses.fields(value) if field.compare
        ]
        _feed(update, [*fields, getattr(value, "behaviour", None)])
    elif isinstance(value, dict):
        _feed(update, list(value.items()))
    elif isinstance(value, list | tuple):
        update(f"{len(value)}".encode())
        for item in value:
            _feed(update, item)
    elif value is None or isinstance(value, str | int | float | np.generic):
        update(repr(value).encode())
    else:
        raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")


@functools.cache
def _adapter(stage: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(typing.get_type_hints(stage, include_extras=True)["return"])


@dataclasses.dataclass(frozen=True)
class Cache:
    """An entry is JSON behind a checksum, and appears by one rename, so runs can share a cache."""

    folder: Path

    def key(self, stage: Callable[..., Any], *inputs: str) -> str:
        # Sums are ordered by thread, so the thread count reaches the last digits of a result.
        return fingerprint(
            [_code(), torch.get_num_threads(), stage.__module__, stage.__name__, inputs]
        )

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
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                (entry := Path(scratch, key)).write_bytes(_checksum(key, payload) + b"\n" + payload)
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
