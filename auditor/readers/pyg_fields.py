"""The attributes of a PyG Data or HeteroData, in memory or saved, as arrays and tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.matrices import Features, compact
from auditor.graph.source import NodeTable
from auditor.readers.from_arrays import class_codes, finite
from auditor.readers.torch_file import Inert, load_saved, plain
from auditor.spec.data import DataSpec
from auditor.tables.column import Column
from auditor.tables.memory import MemoryLimit
from auditor.tables.table import Table
from auditor.tables.times import Times, read_times

MASKS = {"train_mask": "train", "val_mask": "validation", "test_mask": "test"}
WIDENED = {"float16": "float32"}  # pandas cannot index by half precision

# A Data's attributes by name. A HeteroData has such a mapping for each node type and relation.
Fields = dict[Any, Any]


def load_data(path: Path, memory: MemoryLimit) -> Fields:
    """The one graph in a file. PyG's own loader may unpickle anything, so it is not used."""
    advice = "Save only tensors, arrays, lists and text in it, or give an .npz or tables."
    loaded = load_saved(path, memory, advice)
    if isinstance(loaded, list | tuple) and loaded:
        loaded = _only_graph(loaded, path.name)
    try:
        return _unwrapped(loaded)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path.name} must hold one PyG Data with x and edge_index.") from None


def _unwrapped(saved: Any) -> Fields:
    state = saved.state if isinstance(saved, Inert) else saved
    if "_node_store_dict" in state:
        state = state["_node_store_dict"] | state["_edge_store_dict"]
    elif "_store" in state:  # PyG 1 kept its attributes without one
        return _unwrapped(state["_store"])
    fields = {}
    for key, value in state.get("_mapping", state).items():
        is_store = isinstance(value, Inert) and value.saved_as.endswith("Storage")
        if value is not None:
            fields[key] = _unwrapped(value) if is_store else plain(value)
    return fields


def _only_graph(loaded: list[Any] | tuple[Any, ...], name: str) -> Any:
    """From a list of graphs, or from a dataset's `(graphs joined, where each starts, ...)`."""
    count = len(loaded)
    if isinstance(loaded, tuple) and count > 1 and isinstance(loaded[1], dict | None):
        starts = [each for each in (loaded[1] or {}).values() if isinstance(each, torch.Tensor)]
        count = max((len(each) - 1 for each in starts), default=1)
    if count > 1:
        raise InputError(f"{name} holds {count:,} graphs, and an audit is of one. Save that one.")
    return loaded[0]


def fields_of(data: Any) -> Fields:
    """The attributes of a Data or HeteroData in memory."""
    if not hasattr(data, "stores"):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise InputError(f"data must be a PyG Data or a pandas DataFrame, not a {kind}.")
    return {key: value for key, value in data.to_dict().items() if key != "_global_store"}


def _array(value: Any) -> np.ndarray:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    value = value.detach().cpu()
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy()


def _is_sparse(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout != torch.strided


def node_features(x: Any, name: str, supplied: bool, is_batch: bool = False) -> Features:
    """(nodes, features). A supplied model gets them in their own precision.

    An audit makes them sparse where that pays, which it does not for one pass over a batch.
    """
    if _is_sparse(x) and x.dim() == 2:
        cells = x.to_sparse_coo().coalesce()
        matrix = sparse.csr_array((_array(cells.values()), _array(cells.indices())), x.shape)
    else:
        matrix = _array(x)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: x must hold numbers, in the shape (nodes, features).")
    is_kept = supplied and (is_batch or matrix.dtype != np.float32)
    return finite(matrix if is_kept else compact(matrix), name)


@dataclass(frozen=True, eq=False)
class ListedEdges:
    """Edges as PyG lists them: (2, edges) of source and target, and (edges, columns)."""

    ends: np.ndarray
    weights: np.ndarray | None
    features: np.ndarray | None
    flat: bool = False
    times: Times | None = None

    def mirrors(self, other: "ListedEdges") -> bool:
        """Whether the other list holds exactly these edges, each reversed."""
        if self.ends.shape != other.ends.shape or (self.features is None) != (
            other.features is None
        ):
            return False
        ours = self.sorted_rows(self.ends)[0]
        theirs = other.sorted_rows(other.ends[::-1])[0]
        return ours.shape == theirs.shape and bool((np.abs(ours - theirs) < 1e-6).all())

    def sorted_rows(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's ends and values as one sorted column, and the order that sorts them."""
        own = (self.features, self.weights, self.times.values if self.times else None)
        values = [each.T for each in own if each is not None]
        rows = np.vstack([ends, *values])
        order = np.lexsort(rows[::-1])
        return rows[:, order], order


def times_in(data: Fields, keys: Iterable[str | None], size: int, name: str) -> Times | None:
    """Returns the first of these attributes that has a value for each of so many nodes or edges."""
    table = attributes_of({key: data[key] for key in keys if key in data}, size, None, name)
    return read_times(table.column(table.names[0], "data")) if table.names else None


def with_edge_times(
    edges: ListedEdges, data: Fields, spec: DataSpec, name: str, *, nodes_have_time: bool = False
) -> ListedEdges:
    """Returns the edges with their times, under the spec's name or one of PyG's."""
    keys = [spec.time] if spec.time else ["edge_time", None if nodes_have_time else "time"]
    return replace(edges, times=times_in(data, keys, edges.ends.shape[1], name))


def decision_times(data: Fields, spec: DataSpec, size: int, name: str) -> Times | None:
    """Returns when each case was decided: as the spec says, or else its own `time`."""
    found = times_in(data, [spec.decided_at or "time"], size, name)
    if found is None and (spec.decided_at or spec.time) and not spec.recommend:
        raise InputError(f"data.decided_at must name an attribute of {name} with each case’s time.")
    return None if spec.recommend else found


def listed_edges(data: Fields, sizes: tuple[int, int], name: str, *, features: bool) -> ListedEdges:
    """`sizes` counts the nodes that sources and targets may name."""
    weights = _array(data["edge_weight"]).ravel() if "edge_weight" in data else None
    if "edge_index" in data:
        ends = _array(data["edge_index"])
    elif _is_sparse(data.get("adj_t")):
        cells = data["adj_t"].to_sparse_coo().coalesce()
        ends = _array(cells.indices())[::-1]
        values = _array(cells.values())
        weights = None if (values == 1).all() else values
    else:
        raise InputError(f"{name} needs edge_index, or adj_t as one of torch's own sparse tensors.")
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise InputError(f"{name}: edge_index must be integers of shape (2, edges).")
    for nodes, size in zip(ends, sizes, strict=True):
        if (outside := (nodes < 0) | (nodes >= size)).any():
            raise InputError(
                f"{name}: edge_index names node {nodes[outside][0]}, but x has {size} rows."
            )
    count = ends.shape[1]
    if weights is not None and weights.shape != (count,):
        raise InputError(f"{name}: edge_weight needs one value for each column of edge_index.")
    if not features or "edge_attr" not in data:
        return ListedEdges(ends.astype(np.int64), weights, None)
    values = _array(data["edge_attr"])
    usable = values.ndim in (1, 2) and values.dtype.kind in "biuf" and len(values) == count
    if not usable or not np.isfinite(values).all():
        raise InputError(f"{name}: edge_attr needs a row of finite numbers for each edge.")
    flat = values.ndim == 1
    return ListedEdges(ends.astype(np.int64), weights, values[:, None] if flat else values, flat)


def whole_types(nodes: list[NodeTable]) -> tuple[str, ...]:
    """The types whose features are integers, as an embedding layer takes them."""
    return tuple(
        each.type
        for each in nodes
        if not isinstance(each.features, list) and each.features.dtype.kind in "iu"
    )


def attributes_of(data: Fields, size: int, label: str | None, name: str) -> Table:
    """Every attribute with one value for each node, each in its own type."""
    columns: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, torch.Tensor) and not _is_sparse(value):
            value = _array(value)
        if isinstance(value, np.ndarray) and key == label:
            value = class_codes(value, f"{name}: {key}")
        if isinstance(value, np.ndarray) and value.shape in ((size,), (size, 1)):
            kind = str if value.dtype.kind == "S" else WIDENED.get(value.dtype.name, value.dtype)
            columns[key] = value.ravel().astype(kind)
        elif isinstance(value, list | tuple | pd.Series | pd.Categorical) and len(value) == size:
            cells = [cell.tolist() if isinstance(cell, torch.Tensor) else cell for cell in value]
            blanks = any(cell is None for cell in cells)
            columns[key] = pd.Series(cells, dtype=object if blanks else None)
    return Table(name, pd.DataFrame(columns, index=range(size)), named=True)


def masks_of(data: Fields, attributes: Table) -> Column | None:
    """The split that train_mask, val_mask and test_mask make, if there are any."""
    if not (present := [mask for mask in MASKS if mask in data]):
        return None
    parts = np.full(len(attributes.frame), "", dtype=object)
    for mask in present:
        problem = f"{attributes.file}: {mask} must hold one true or false for each node."
        if mask not in attributes.names:
            raise InputError(problem)
        values = attributes.column(mask, mask).numbers()
        if not np.isin(values, (0, 1)).all():
            raise InputError(problem)
        if (parts[values == 1] != "").any():
            raise InputError(f"{attributes.file}: {mask} overlaps another mask.")
        parts[values == 1] = MASKS[mask]
    return Column(attributes.file, "masks", pd.Series(parts, dtype="str"))
