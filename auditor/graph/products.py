"""Products with a graph's features, in pieces, so that no process needs all of them at once."""

import tempfile
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, dense
from auditor.graph.stored import Format
from auditor.tables.parquet import RowGroup
from auditor.work import Work

ROWS_AT_ONCE = 2**16
Encode = Callable[[Features, np.ndarray], Features]  # of some nodes, given their types


def projected(graph: Graph, weight: np.ndarray | None, work: Work, encode: Encode) -> np.ndarray:
    """The encoded features times `weight`, or else as they are, in a memory-mapped temporary file.

    Only features in memory can be of a typed graph, and so be changed by `encode`.
    """
    size = graph.links.size
    pieces: Iterable[np.ndarray]
    if graph.stored is None:
        blocks = (slice(at, at + ROWS_AT_ONCE) for at in range(0, size, ROWS_AT_ONCE))
        types = graph.links.node_type
        encoded = (encode(graph.features[rows].astype(np.float32), types[rows]) for rows in blocks)
        pieces = (_times(each, weight) for each in encoded)
    else:
        shared = (graph.stored.format, weight)
        pieces = work.stream(_group_times, shared, graph.stored.groups, portable=True)
    with tempfile.TemporaryFile() as file:
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, np.float32).data)
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+")).reshape(size, -1)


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
