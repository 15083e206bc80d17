"""Matrices of features, dense or sparse."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

Features: TypeAlias = np.ndarray | sparse.csr_array


def compact(features: Features) -> Features:
    """float32, and sparse if mostly zero."""
    if features.dtype == np.float16:  # scipy has no such type
        features = features.astype(np.float32)
    filled = features.nnz if isinstance(features, sparse.csr_array) else np.count_nonzero(features)
    if filled < 0.5 * features.shape[0] * features.shape[1]:
        return sparse.csr_array(features, dtype=np.float32)
    return np.ascontiguousarray(dense(features), dtype=np.float32)


def dense(features: Features) -> np.ndarray:
    return features if isinstance(features, np.ndarray) else features.toarray()
