"""A graph from an .npz file in the gnn-benchmark layout, or from arrays like it."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.matrices import Features, compact
from auditor.graph.merging import merge
from auditor.graph.source import NodeTable, Source, read_labels
from auditor.spec.data import DataSpec
from auditor.tables.ids import row_numbers
from auditor.tables.memory import MemoryLimit
from auditor.tables.table import Table


def from_npz(
    path: Path, spec: DataSpec, memory: MemoryLimit, *, supplied: bool, as_pyg: bool = False
) -> Source:
    """`as_pyg` reads it as PyG does the named graphs: features of 0 or 1, and no self-loops."""
    memory.require_archive(path)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            adjacency = _matrix(arrays, "adj")
            features = arrays["attr_matrix"] if "attr_matrix" in arrays else _matrix(arrays, "attr")
            labels = class_codes(arrays["labels"], f"{path.name}: labels")
    except KeyError as error:
        raise InputError(
            f"{path.name} is not in the gnn-benchmark layout: {error.args[0]}."
        ) from None
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path.name} is damaged, or is not an .npz of plain arrays.") from None
    if not adjacency.shape[0] == adjacency.shape[1] == features.shape[0] == labels.size:
        raise InputError(
            f"{path.name}: the adjacency is {adjacency.shape}, the features are "
            f"{features.shape} and the labels {labels.shape}. Each needs a row for every node."
        )
    adjacency.eliminate_zeros()
    notes = [] if (adjacency.data == 1).all() else ["The adjacency's weights were ignored."]
    ends = np.stack(adjacency.tocoo().coords)
    if as_pyg:
        features = features > 0
        ends = without_loops(ends)
    return from_arrays(path.name, ends, features, labels, spec, supplied, notes)


def without_loops(ends: np.ndarray) -> np.ndarray:
    return ends[:, ends[0] != ends[1]]


def class_codes(labels: np.ndarray, where: str) -> np.ndarray:
    """Labels as they are or, if they are one-hot, each row's class. A row of zeros has none."""
    if labels.ndim != 2 or labels.shape[1] == 1:
        return labels
    if not np.isin(labels, (0, 1)).all() or labels.sum(axis=1).max() > 1:
        raise InputError(
            f"{where} has {labels.shape[1]} values for each node and is not one-hot. An audit is"
            " of one outcome: keep one column of it, or name another with data.label."
        )
    return np.where(labels.any(axis=1), labels.argmax(axis=1), -1)


def _matrix(arrays: np.lib.npyio.NpzFile, name: str) -> sparse.csr_array:
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=tuple(arrays[f"{name}_shape"]))
    matrix.check_format(full_check=True)
    return matrix


def from_arrays(
    name: str,
    ends: np.ndarray,
    features: Features,
    labels: np.ndarray,
    spec: DataSpec,
    supplied: bool,
    notes: list[str],
) -> Source:
    size = len(labels)
    attributes = Table(name, pd.DataFrame({"labels": labels.ravel()}), named=True)
    merged = merge(size, ends, None, directed=bool(spec.directed), where=lambda _: name)
    ids = row_numbers(size)
    features = features if supplied and features.dtype == float else compact(features)
    return Source(
        description=name,
        ids=ids,
        links=merged.links,
        declared=merged.arcs_with_loops() if supplied else None,
        nodes=[NodeTable(attributes, ids, finite(features, name))],
        label="class",
        labels=read_labels(
            attributes.column(spec.label or "labels", "data.label"), spec, negative_is_blank=True
        ),
        split=attributes.column(spec.split, "data.split") if spec.split else None,
        notes=merged.notes + notes,
    )


def finite(features: Features, name: str) -> Features:
    if not np.isfinite(features if isinstance(features, np.ndarray) else features.data).all():
        cells = sparse.coo_array(features)
        row, column = (axis[np.argmin(np.isfinite(cells.data))] for axis in cells.coords)
        raise InputError(f"{name}: feature column {column} of node {row} is NaN or infinite.")
    return features
