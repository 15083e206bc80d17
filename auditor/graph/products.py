"""Products with a graph's features, in pieces, so that no process needs all of them at once."""

import tempfile

import numpy as np
from scipy import sparse

from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, dense
from auditor.graph.stored import Format
from auditor.tables.parquet import RowGroup
from auditor.work import Work

ROWS_AT_ONCE = 2**16


def projected(graph: Graph, weight: np.ndarray | None, work: Work) -> np.ndarray:
    """The features times `weight`, or else as they are, in a memory-mapped temporary file."""
    size = graph.links.size
    width = len(graph.feature_names) if weight is None else weight.shape[1]
    with tempfile.TemporaryFile() as file:
        result = np.asarray(np.memmap(file, np.float32, "w+", shape=(size, width)))
    if graph.stored is None:
        for start in range(0, size, ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            result[rows] = _times(graph.features[rows].astype(np.float32), weight)
        return result
    groups = graph.stored.groups
    products = work.stream(_group_times, (graph.stored.format, weight), groups, portable=True)
    for group, product in zip(groups, products, strict=True):
        result[group.start : group.stop] = product
    return result


def _times(features: Features, weight: np.ndarray | None) -> np.ndarray:
    return dense(features) if weight is None else features @ weight


def _group_times(format: Format, weight: np.ndarray | None, group: RowGroup) -> np.ndarray:
    return _times(format.read(group), weight)


def mixed(graph: Graph, shares: sparse.csr_array, work: Work) -> Features:
    """`shares` times the features: each row is a weighted sum of some nodes' features."""
    if graph.stored is None:
        return shares @ graph.features
    by_node = shares.tocsc()
    pieces = [(group, by_node[:, group.start : group.stop]) for group in graph.stored.groups]
    needed = [piece for piece in pieces if piece[1].nnz]
    result = np.zeros((shares.shape[0], len(graph.feature_names)), np.float32)
    for rows, sums in work.stream(_group_mixed, (graph.stored.format,), needed, portable=True):
        result[rows] += sums
    return result


def _group_mixed(
    format: Format, piece: tuple[RowGroup, sparse.csc_array]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to which one row group adds anything, and what it adds."""
    group, shares = piece
    nodes = np.flatnonzero(np.diff(shares.indptr))
    by_row = shares[:, nodes].tocsr()
    rows = np.flatnonzero(np.diff(by_row.indptr))
    return rows, (by_row[rows] @ format.read(group, nodes)).astype(np.float32)
