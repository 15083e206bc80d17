"""A graph from an .npz file in the gnn-benchmark layout, or from arrays like it."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.data.edges import merge
from auditor.data.graph import Features, compact
from auditor.data.ids import row_numbers
from auditor.data.source import Source, read_labels
from auditor.data.table import Table
from auditor.errors import InputError
from auditor.spec.schema import DataSpec


def from_npz(path: Path, spec: DataSpec, *, supplied: bool, binary: bool = False) -> Source:
    """`binary` sets every positive feature to 1, as PyG does to the named graphs."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            adjacency = _matrix(arrays, "adj")
            features = arrays["attr_matrix"] if "attr_matrix" in arrays else _matrix(arrays, "attr")
            labels = arrays["labels"]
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
    return from_arrays(
        path.name, ends, features > 0 if binary else features, labels, spec, supplied, notes
    )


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
    return Source(
        description=name,
        ids=row_numbers(size),
        links=merged.links,
        declared=merged.arcs_with_loops() if supplied else None,
        attributes=attributes,
        features=finite(compact(features), name),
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
