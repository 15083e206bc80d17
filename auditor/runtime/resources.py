"""Fitting an audit to this machine, or refusing it early."""

import ctypes
import platform
import re

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import Graph, Links
from auditor.spec.model import ModelSpec
from auditor.spec.schema import Spec
from auditor.tables.memory import GIB, MemoryLimit

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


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
    if graph.links.schema.typed and trains:  # each relation has messages from every node
        total += 16 * nodes * len(graph.links.schema.relations) * model.layers * model.hidden
    if supplied or model.architecture == "gat":  # these hold a message for every edge
        total += 24 * edges * model.layers * max(model.hidden, classes)
    return total + (8 * nodes * features.shape[1] if supplied else 0)


def estimate_in_blocks(graph: Graph, classes: int, spec: Spec) -> float:
    """Peak bytes where the model runs in blocks, and all else on a sample."""
    features = graph.features
    held = features.nbytes if isinstance(features, np.ndarray) else 8 * features.nnz
    sent = 4 * min(len(graph.feature_names), 2 * spec.model.hidden)
    excerpt = 15_000 * spec.sample * graph.links.count / graph.links.size if spec.sample else GIB
    nodes = graph.links.size * (250 + sent + 60 * classes)
    link = 350 if graph.links.schema.typed else 50  # typed tables are kept as they were read
    return GIB + excerpt + 2 * held + link * graph.links.count + nodes


def estimate_for_findings(groups: int, strata: int) -> float:
    """Peak bytes for resampling every pair of groups within strata."""
    return 70_000 * groups * (groups + strata)


def estimate_for_means(rows: int, columns: int) -> float:
    """Peak bytes for fitting groups' means, with a column for each group and each covariate."""
    return 80 * rows * columns


def estimate_for_lists(links: Links, places: int, width: int) -> float:
    """Peak bytes for a recommender. `places` is users × groups of items × the lists' length."""
    return 0.7 * GIB + 50 * places + 300 * links.count + 50 * width * links.size


def seconds(graph: Graph, spec: Spec, *, in_blocks: bool) -> float:
    """A rough time on two cores, from the rates that the speed and scale benchmarks measure."""
    links = graph.links
    values = links.size * len(graph.feature_names) if graph.stored else 0
    whole = 10 + 4e-5 * links.size + 1e-7 * values
    if spec.model.outputs_only:
        return whole
    worked = 2 * links.count + 4 * links.size  # what one pass of a mask or an epoch goes through
    if in_blocks:
        whole += 3e-6 * links.count
        worked = min(worked, 200 * spec.sample_size)
    mitigation = spec.mitigation
    steps = 0.6 * spec.model.epochs * (spec.folds or 1)
    steps += mitigation.enabled * ((mitigation.candidates + 1) * mitigation.steps + 240)
    steps *= 1 + 0.6 * len(spec.repeat_seeds)
    steps += spec.alternatives.enabled * spec.alternatives.budget
    size = spec.model.layers / 2 * (0.75 + spec.model.hidden / 64)  # 1 for the default design
    return whole + steps * (0.02 + 1.4e-7 * worked * size)


def check_memory(needed: float, limit_gib: float | None) -> None:
    """Refuses an audit that would need more bytes than the stated limit or the machine allows."""
    allowed = MemoryLimit.of(limit_gib).allowed
    if needed > allowed:
        raise InputError(
            f"This audit needs about {needed / GIB:.1f} GiB of memory, and {allowed / GIB:.1f} GiB"
            " is available. Use a larger machine or a smaller model, or overrule this with"
            " --max-memory."
        )


def reuse_freed_blocks(largest: int) -> None:
    """glibc maps large blocks afresh each time, which can double the time of training.

    Blocks of up to `largest` bytes are reused instead. Larger ones go back to the system.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, min(largest, 2**31 - 1))
        mallopt(M_TRIM_THRESHOLD, min(4 * largest, 2**31 - 1))
