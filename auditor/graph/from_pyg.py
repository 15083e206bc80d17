"""A graph from a PyG Data object, in memory or saved by torch.save."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.column import Column
from auditor.graph.edges import merge
from auditor.graph.from_arrays import class_codes, finite
from auditor.graph.graph import Features, compact
from auditor.graph.ids import row_numbers
from auditor.graph.memory import MemoryLimit
from auditor.graph.saved import StandIn, load_saved, plain
from auditor.graph.source import Source, read_labels
from auditor.graph.table import Table
from auditor.spec.data import DataSpec

MASKS = {"train_mask": "train", "val_mask": "validation", "test_mask": "test"}

Fields = dict[str, Any]  # a Data's attributes, by name


def load_data(path: Path, memory: MemoryLimit) -> Fields:
    """The one graph in a file. PyG's own loader falls back to full unpickling, so it is not used."""
    advice = "Save only tensors, arrays, lists and text in it, or give an .npz or tables."
    loaded = load_saved(path, memory, advice)
    if isinstance(loaded, list | tuple) and loaded:
        loaded = _only_graph(loaded, path.name)
    try:
        if isinstance(loaded, StandIn):  # PyG 1 kept its attributes without a store
            loaded = (
                loaded.state["_store"].state["_mapping"]
                if "_store" in loaded.state
                else loaded.state
            )
        return {key: plain(value) for key, value in loaded.items() if value is not None}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path.name} must hold one PyG Data with x and edge_index.") from None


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
    """The attributes of a Data in memory."""
    if not hasattr(data, "to_dict"):
        raise InputError(f"data must be a PyG Data, not a {type(data).__name__}.")
    return dict(data.to_dict())


def from_pyg(data: Fields, name: str, spec: DataSpec, *, supplied: bool) -> Source:
    """`supplied` says that the team's own module will be run on this graph."""
    if "x" not in data or not {"edge_index", "adj_t"} & set(data):
        raise InputError(f"{name} must be one PyG Data with x, and edge_index or adj_t.")
    features = finite(_features(data["x"], name, supplied), name)
    size = features.shape[0]
    ends, weights = _edges(data, size, name)
    if "edge_attr" in data and supplied:
        raise InputError(
            f"{name} has edge_attr, which the audit cannot pass to a model. Store it as "
            "edge_weight if it is a weight, or delete it if the model does not use it."
        )
    one_way = not _symmetric(size, ends, weights)
    directed = supplied and one_way if spec.directed is None else spec.directed
    merged = merge(size, ends, weights, directed=directed, where=lambda at: f"{name}, edge {at}")
    notes = list(merged.notes)
    if one_way and not directed:
        notes.append("Some edges were listed one way only, and were read as undirected.")
    if "edge_attr" in data:
        notes.append("The edge attributes were ignored.")
    as_given = merged.listed if directed or not one_way else merged.arcs_with_loops()
    attributes = Table(name, _attributes(data, size, spec.label or "y", name), named=True)
    label = attributes.column(spec.label or "y", "data.label")
    binary = set(label.distinct[1]) - {""} == {"-1", "1"}
    split = attributes.column(spec.split, "data.split") if spec.split else _masks(data, attributes)
    return Source(
        description=name,
        ids=row_numbers(size),
        links=merged.links,
        declared=as_given if supplied else None,
        attributes=attributes,
        features=features,
        label=spec.label or "class",
        labels=read_labels(label, spec, negative_is_blank=not binary),
        split=split,
        notes=notes,
    )


def _array(value: Any) -> np.ndarray:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    value = value.detach().cpu()
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy()


def _is_sparse(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout != torch.strided


def _features(x: Any, name: str, supplied: bool) -> Features:
    """A supplied model gets them in their own precision."""
    if _is_sparse(x) and x.dim() == 2:
        cells = x.to_sparse_coo().coalesce()
        matrix = sparse.csr_array((_array(cells.values()), _array(cells.indices())), x.shape)
    else:
        matrix = _array(x)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: x must hold numbers, in the shape (nodes, features).")
    return matrix if supplied and matrix.dtype != np.float32 else compact(matrix)


def _edges(data: Fields, size: int, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """(2, edges) of source and target, and any weights."""
    weights = _array(data["edge_weight"]).ravel() if "edge_weight" in data else None
    if "edge_index" in data:
        ends = _array(data["edge_index"])
    elif _is_sparse(data["adj_t"]):
        cells = data["adj_t"].to_sparse_coo().coalesce()
        ends = _array(cells.indices())[::-1]
        values = _array(cells.values())
        weights = None if (values == 1).all() else values
    else:
        raise InputError(f"{name}: adj_t must be one of torch's own sparse tensors.")
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise InputError(f"{name}: edge_index must be integers of shape (2, edges).")
    if (outside := (ends < 0) | (ends >= size)).any():
        raise InputError(
            f"{name}: edge_index names node {ends[outside][0]}, but x has {size} rows."
        )
    if weights is not None and weights.shape != (ends.shape[1],):
        raise InputError(f"{name}: edge_weight needs one value for each column of edge_index.")
    return ends.astype(np.int64), weights


def _symmetric(size: int, ends: np.ndarray, weights: np.ndarray | None) -> bool:
    values = np.ones(ends.shape[1]) if weights is None else weights.astype(float) + 1
    matrix = sparse.csr_array((values, ends), shape=(size, size))
    return bool(abs(matrix - matrix.T).max() < 1e-6)


def _attributes(data: Fields, size: int, label: str, name: str) -> pd.DataFrame:
    """Every attribute with one value for each node, each in its own type."""
    columns: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, torch.Tensor) and not _is_sparse(value):
            value = _array(value)
        if isinstance(value, np.ndarray) and key == label:
            value = class_codes(value, f"{name}: {key}")
        if isinstance(value, np.ndarray) and value.shape in ((size,), (size, 1)):
            columns[key] = value.ravel().astype(str) if value.dtype.kind == "S" else value.ravel()
        elif isinstance(value, list | tuple | pd.Series | pd.Categorical) and len(value) == size:
            cells = [cell.tolist() if isinstance(cell, torch.Tensor) else cell for cell in value]
            columns[key] = pd.Series(cells, dtype=object if None in cells else None)
    return pd.DataFrame(columns, index=range(size))


def _masks(data: Fields, attributes: Table) -> Column | None:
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
