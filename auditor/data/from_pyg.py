"""A graph from a PyG Data object, in memory or saved by torch.save."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage

from auditor.data.column import Column
from auditor.data.edges import merge
from auditor.data.from_arrays import finite
from auditor.data.graph import NONE, Arcs, Features, compact
from auditor.data.ids import row_numbers
from auditor.data.source import Source, read_labels
from auditor.data.table import Table
from auditor.errors import InputError
from auditor.spec.schema import DataSpec

MASKS = {"train_mask": "train", "val_mask": "validation", "test_mask": "test"}


def load_data(path: Path) -> Data:
    """PyG's own loader falls back to full unpickling, so it never sees a user's file."""
    try:
        with torch.serialization.safe_globals([Data, DataEdgeAttr, DataTensorAttr, GlobalStorage]):
            loaded = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises a different type for each kind of damage
        raise InputError(
            f"{path.name} is not a PyG Data of plain tensors and lists, and nothing else is "
            "unpickled. Write it with torch.save(data, path), or give an .npz or tables."
        ) from None
    return Data.from_dict(loaded) if isinstance(loaded, dict) else loaded


def from_pyg(data: Any, name: str, spec: DataSpec, *, supplied: bool) -> Source:
    if not isinstance(data, Data) or data.x is None or data.edge_index is None:
        raise InputError(f"{name} must be one PyG Data with x and edge_index.")
    features = finite(_features(data.x, name), name)
    size, ends = features.shape[0], data.edge_index.cpu().numpy()
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind != "i":
        raise InputError(f"{name}: edge_index must be integers of shape (2, edges).")
    if (outside := (ends < 0) | (ends >= size)).any():
        raise InputError(
            f"{name}: edge_index names node {ends[outside][0]}, but x has {size} rows."
        )
    weights = None if data.edge_weight is None else data.edge_weight.detach().cpu().numpy().ravel()
    if weights is not None and len(weights) != ends.shape[1]:
        raise InputError(f"{name}: edge_weight needs one value for each column of edge_index.")
    if data.edge_attr is not None and supplied:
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
    if data.edge_attr is not None:
        notes.append("The edge attributes were ignored.")
    as_given = _loops_last(merged.listed) if directed or not one_way else merged.arcs_with_loops()
    attributes = Table(name, _attributes(data, size), named=True)
    label = attributes.column(spec.label or "y", "data.label")
    binary = set(label.distinct[1]) in ({"-1", "1"}, {"-1.0", "1.0"})
    return Source(
        description=name,
        ids=row_numbers(size),
        links=merged.links,
        declared=as_given if supplied else None,
        attributes=attributes,
        features=features,
        label=spec.label or "class",
        labels=read_labels(label, spec, negative_is_blank=not binary),
        split=(
            attributes.column(spec.split, "data.split") if spec.split else _masks(data, attributes)
        ),
        notes=notes,
    )


def _features(x: torch.Tensor, name: str) -> Features:
    if not isinstance(x, torch.Tensor) or x.dim() != 2:
        raise InputError(f"{name}: x must be a tensor of shape (nodes, features).")
    x = x.detach().cpu().float()
    if x.layout == torch.strided:
        return compact(x.numpy())
    cells = x.to_sparse_coo().coalesce()
    return compact(sparse.csr_array((cells.values().numpy(), cells.indices().numpy()), x.shape))


def _symmetric(size: int, ends: np.ndarray, weights: np.ndarray | None) -> bool:
    values = np.ones(ends.shape[1]) if weights is None else weights + 1
    matrix = sparse.csr_array((values, ends), shape=(size, size))
    return bool(abs(matrix - matrix.T).max() < 1e-6)


def _loops_last(arcs: Arcs) -> Arcs:
    """GCNConv moves self-loops to the end, which would put a mask on the wrong edges."""
    order = np.argsort(arcs.edge == NONE, kind="stable")
    weights = None if arcs.weights is None else arcs.weights[order]
    return Arcs(arcs.ends[:, order], arcs.edge[order], weights)


def _attributes(data: Data, size: int) -> pd.DataFrame:
    columns = {}
    for key, value in data.to_dict().items():
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            value = value.detach().cpu().numpy()
        if isinstance(value, np.ndarray) and value.shape in ((size,), (size, 1)):
            columns[key] = value.ravel()
        elif isinstance(value, list | tuple | pd.Series) and len(value) == size:
            columns[key] = pd.Series(list(value)).astype("str")
    return pd.DataFrame(columns, index=range(size))


def _masks(data: Data, attributes: Table) -> Column | None:
    if not (present := [mask for mask in MASKS if mask in data]):
        return None
    parts = np.full(len(attributes.frame), "", dtype=object)
    for mask in present:
        if mask not in attributes.names:
            raise InputError(
                f"{attributes.file}: {mask} must hold one true or false for each node."
            )
        chosen = attributes.frame[mask].to_numpy(dtype=bool)
        if (parts[chosen] != "").any():
            raise InputError(f"{attributes.file}: {mask} overlaps another mask.")
        parts[chosen] = MASKS[mask]
    return Column(attributes.file, "masks", pd.Series(parts, dtype="str"))
