"""The audit again under other seeds, to show how much its findings move."""

import itertools
from dataclasses import dataclass

import numpy as np
import torch

from auditor.graph.dataset import prepare
from auditor.graph.source import Source
from auditor.models.model import Outputs
from auditor.results.findings import Finding, Repeat, Sensitivity
from auditor.results.record import Subject
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from auditor.spec.loader import Request
from auditor.stages.mitigating import Mitigated, mitigate
from auditor.stages.setting import Setting
from auditor.stages.submitting import submit, without_edges
from auditor.statistics.findings import assess


@dataclass(frozen=True, eq=False)
class Repeated:
    record: Repeat
    keep: np.ndarray | None


def _repeat(
    request: Request,
    source: Source,
    module: torch.nn.Module | None,
    cache: Cache | None,
    device: str,
    seed: int,
) -> Repeated:
    spec = request.spec
    setting = Setting(spec, prepare(source, spec, seed), seed, device, Runner(cache))

    def measured(outputs: Outputs, subject: Subject) -> tuple[Finding, float]:
        sample = setting.sample(outputs)
        finding = assess(sample, setting.grouping.key, spec.criteria[0], subject)
        return finding, float(np.mean(sample.labels == sample.decisions))

    submitted = submit(setting, request, source, module)
    mitigated = None
    if spec.mitigation.enabled and spec.mitigation.protocol == "held_out":
        mitigated = mitigate(setting, submitted, without_edges(setting))
    finding, accuracy = measured(submitted.outputs, "submitted")
    record = Repeat(
        seed=seed,
        accuracy=accuracy,
        submitted=finding,
        mitigated=None,
        mitigated_accuracy=None,
        removed=None,
    )
    if not isinstance(mitigated, Mitigated):
        return Repeated(record, None)
    finding, accuracy = measured(mitigated.outputs, "mitigated")
    after = {
        "mitigated": finding,
        "mitigated_accuracy": accuracy,
        "removed": mitigated.record.removed,
    }
    return Repeated(record.model_copy(update=after), mitigated.keep)


def with_repeats(
    sensitivity: Sensitivity,
    setting: Setting,
    request: Request,
    source: Source,
    module: torch.nn.Module | None,
) -> Sensitivity:
    runner = setting.runner
    portable = module.portable  # these need the team's files
    shared = (request, source, module, runner.cache, setting.device)
    repeats = runner.map(
        _repeat, shared, setting.spec.repeat_seeds, portable=portable, cached=False
    )
    removals = [~r.keep for r in repeats if r.keep is not None and not r.keep.all()]
    overlaps = [overlap(*pair) for pair in itertools.combinations(removals, 2)]
    agreement, by_chance = np.mean(overlaps, axis=0).tolist() if overlaps else (None, None)
    added = {
        "repeats": [repeat.record for repeat in repeats],
        "edge_agreement": agreement,
        "edge_agreement_by_chance": by_chance,
    }
    return sensitivity.model_copy(update=added)


def overlap(left: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """The Jaccard index of two sets of edges, and that of random sets of the same sizes."""
    both = left.mean() * right.mean()
    return (left & right).sum() / (left | right).sum(), both / (left.mean() + right.mean() - both)
