"""Opening a file that `torch.save` wrote, without running anything in it.

torch's restricted loader builds tensors and plain containers. Each further type that is allowed
is built as an inert object of our own, so neither NumPy nor PyG ever sees a user's pickle.
"""

import contextlib
import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from auditor.errors import InputError, described
from auditor.tables.memory import MemoryLimit


class Inert:
    """Holds what a pickled object would have been built from."""

    saved_as = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


_NUMPY = [
    *(
        f"numpy.{core}.multiarray.{name}"
        for core in ("core", "_core")
        for name in ("_reconstruct", "scalar")
    ),
    "numpy.ndarray",
    "numpy.dtype",
]
_PYG = [
    *(f"torch_geometric.data.data.{name}" for name in ("Data", "DataEdgeAttr", "DataTensorAttr")),
    *(f"torch_geometric.data.storage.{name}Storage" for name in ("Base", "Global", "Node", "Edge")),
    "torch_geometric.data.storage.AttrType",
    "torch_geometric.data.hetero_data.HeteroData",
    "torch_geometric.data.feature_store.TensorAttr",
    "torch_geometric.data.graph_store.EdgeAttr",
]
# What training scripts commonly keep beside their weights.
_SETTINGS = [
    "argparse.Namespace",
    "types.SimpleNamespace",
    *(f"datetime.{name}" for name in ("date", "datetime", "timedelta")),
    *(f"pathlib.{name}" for name in ("PosixPath", "WindowsPath")),
    "torch.torch_version.TorchVersion",
]
_FACTORIES = [f"builtins.{name}" for name in ("list", "dict", "int", "float")]  # of a defaultdict
_BY_NAME = "builtins.getattr"  # how early releases of Python 3.11 pickle a member of an enum


def _plain_dict(*_: Any) -> dict[Any, Any]:
    return {}


ALLOWED: list[tuple[Any, str]] = [
    (_plain_dict, "collections.defaultdict"),
    *(
        (type(name.rpartition(".")[2], (Inert,), {"saved_as": name}), name)
        for name in (*_NUMPY, *_PYG, *_SETTINGS, *_FACTORIES, _BY_NAME)
    ),
]


def load_saved(path: Path, memory: MemoryLimit, advice: str) -> Any:
    """What the file holds. `advice` says how else to write it, if it holds a type not allowed."""
    memory.require_archive(path)
    if _is_torchscript(path):
        raise InputError(
            f"{path.name} is a TorchScript program, which is code. To audit it, let the factory"
            " return torch.jit.load(path), and leave model.weights out."
        )
    try:
        with _only_inert(), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage
        found = re.search(r"GLOBAL (\S+)", str(error))
        if found:
            problem = f"holds a {found[1]}, which is not plain data"
        elif isinstance(error, pickle.UnpicklingError):
            problem = "is not a file of plain data that torch.save wrote with its default protocol"
        else:
            problem = f"is damaged, or is not plain data from torch.save ({described(error)[:120]})"
        raise InputError(
            f"{path.name} {problem}, and nothing else is unpickled. {advice}"
        ) from None


@contextlib.contextmanager
def _only_inert() -> Iterator[None]:
    """torch's list of allowed types is global, and importing PyG puts its real classes on it."""
    others = torch.serialization.get_safe_globals()
    torch.serialization.clear_safe_globals()
    torch.serialization.add_safe_globals(list(ALLOWED))
    try:
        yield
    finally:
        torch.serialization.clear_safe_globals()
        torch.serialization.add_safe_globals(others)


def _is_torchscript(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def plain(value: Any) -> Any:
    """The value with NumPy's inert objects made into arrays and numbers, from their bytes alone."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not isinstance(value, Inert):
        return value
    if value.saved_as.endswith(".scalar"):
        kind, content = value.arguments
        return np.frombuffer(content, _dtype(kind))[0]
    if not value.saved_as.endswith("._reconstruct"):
        return value
    _, shape, kind, by_column, content = value.state
    if isinstance(content, list):
        cells = np.fromiter(plain(content), dtype=object, count=len(content))
        return cells.reshape(shape)
    cells = np.frombuffer(content, _dtype(kind))
    return cells.reshape(shape, order="F" if by_column else "C").astype(
        cells.dtype.newbyteorder("=")
    )


def _dtype(kind: Inert) -> np.dtype:
    code = kind.arguments[0]
    if code[0] in "Mm":  # dates and durations keep their unit apart
        code += f"[{kind.state[8][1][0].decode()}]"
    return np.dtype(code).newbyteorder(kind.state[1])
