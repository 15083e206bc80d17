"""Fitting an audit to this machine, or refusing it early."""

import ctypes
import platform
import re

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import Graph
from auditor.graph.memory import GIB, MemoryLimit
from auditor.spec.model import ModelSpec

LARGEST_REUSED_BLOCK = 2**25
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


def check_device(device: str) -> None:
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d+))?", device)):
        raise InputError(f"--device is {device!r}, but it should be cpu, cuda or cuda:N.")
    if device == "cpu":
        return
    import torch

    if int(match[1] or 0) >= torch.cuda.device_count():
        raise InputError(f"--device is {device}, but torch {torch.__version__} sees no such GPU.")


def estimate(graph: Graph, classes: int, model: ModelSpec, *, supplied: bool) -> float:
    """Peak bytes, erring high: nearly twice what the scale benchmark measures."""
    nodes = graph.links.size
    edges = graph.links.count
    features = graph.features
    stored = features.nbytes if isinstance(features, np.ndarray) else 8 * features.nnz
    trains = bool(edges) or not model.outputs_only
    hidden = 30 * model.layers * model.hidden if trains else 0
    total = GIB + 3 * stored + 250 * edges + nodes * (400 + hidden + 150 * classes)
    if supplied or model.architecture == "gat":  # these hold a message for every edge
        total += 24 * edges * model.layers * max(model.hidden, classes)
    return total + (8 * nodes * features.shape[1] if supplied else 0)


def check_memory(needed: float, limit_gib: float | None) -> None:
    """Refuses an audit that would need more bytes than the stated limit or the machine allows."""
    allowed = MemoryLimit.of(limit_gib).allowed
    if needed > allowed:
        raise InputError(
            f"This audit needs about {needed / GIB:.1f} GiB of memory, and {allowed / GIB:.1f} GiB"
            " is available. Use a larger machine or a smaller model, or overrule this with"
            " --max-memory."
        )


def reuse_large_blocks(graph: Graph, model: ModelSpec) -> None:
    """glibc maps each block over 32 MiB afresh, which doubles a large graph's training time."""
    large = 4 * graph.links.size * model.hidden > LARGEST_REUSED_BLOCK
    if large and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
