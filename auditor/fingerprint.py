"""Digests of values in memory, and the versions that results depend on."""

import dataclasses
import hashlib
import platform
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy import sparse

LIBRARIES = (
    "gnn-audit",
    "torch",
    "torch_geometric",
    "numpy",
    "scipy",
    "pandas",
    "cvxpy",
    "highspy",
    "matplotlib",
    "weasyprint",
)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in LIBRARIES
    }


def threads() -> int:
    """Sums are ordered by thread, so this reaches the last digits of what torch computes."""
    return sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 1


def fingerprint(value: Any) -> str:
    """A digest of the value's content. A dataclass's `behaviour` stands for its code."""
    digest = hashlib.sha256()
    _feed(digest.update, value)
    return digest.hexdigest()


def frame_digest(frame: Any) -> str:
    """A digest of a data frame's names and values. Its cells may hold vectors."""
    from pandas.util import hash_pandas_object

    def hashed(cells: Any) -> np.ndarray:
        if cells.dtype == object:
            cells = cells.map(lambda cell: str(np.asarray(cell).tolist()))
        return hash_pandas_object(cells).to_numpy()

    return fingerprint([[str(name), hashed(cells)] for name, cells in frame.items()])


def _feed(update: Callable[[Any], None], value: Any) -> None:
    update(f"<{type(value).__name__}>".encode())
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        _feed(
            update,
            [
                str(value.device),
                value.detach().cpu().double().numpy()
                if value.dtype.itemsize == 2
                else value.detach().cpu().numpy(),
            ],
        )
    elif isinstance(value, np.ndarray):
        update(f"{value.dtype}{value.shape}".encode())
        update("\0".join(value).encode() if value.dtype == object else np.ascontiguousarray(value))
    elif isinstance(value, sparse.csr_array):
        _feed(update, [value.shape, value.indptr, value.indices, value.data])
    elif isinstance(value, BaseModel):
        update(value.model_dump_json().encode())
    elif dataclasses.is_dataclass(value):
        fields = [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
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
